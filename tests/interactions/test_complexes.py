import json
from itertools import permutations

import numpy as np
import polars as pl
import pytest
from scipy import sparse
from scipy.cluster.hierarchy import linkage
from scipy.spatial.distance import squareform
from typer.testing import CliRunner

import vicinal
from vicinal.annotations.gene_sets import incidence
from vicinal.cli import app
from vicinal.evaluation.complexes import against_reference
from vicinal.interactions.pairs import BetweenSets, pair_ends
from vicinal.interactions.results.complexes.finding import Complexes, complexes_at
from vicinal.interactions.results.complexes.grouping import average_linkage
from vicinal.interactions.results.complexes.links import RankedPairs
from vicinal.interactions.results.complexes.table import complex_table
from vicinal.stats.matching import agreement, as_reference

QUICK = {"n_estimators": 24, "folds": 3}


def matrix(sets, n=30):
    return incidence([(row, p) for row, own in enumerate(sets) for p in own], (len(sets), n))


def found_in(truth, n, baits=None, seed=0):
    """The complexes of a noisy ranking, in which pairs that share a complex tend to come first."""
    everyone = np.ones(n, dtype=bool)
    space = BetweenSets(everyone if baits is None else np.isin(np.arange(n), baits), everyone)
    keys, members = space.block(0, space.size), matrix(truth, n)
    scores = np.random.default_rng(seed).normal(size=len(keys))
    scores += 7 * (members.T @ members).toarray()[pair_ends(keys)]
    keys, scores = keys[np.argsort(-scores)], -np.sort(-scores)
    pairs = RankedPairs(keys, scores, 0.9 * (scores > 3.5), np.zeros(len(keys), bool), space, n)
    found = complexes_at(pairs, 4 * space.size / n).members
    return sorted(np.flatnonzero(row).tolist() for row in found.toarray())


def test_average_linkage_joins_at_the_heights_that_scipy_does():
    rng = np.random.default_rng(0)
    weights = rng.random(40 * 39 // 2) * (rng.random(40 * 39 // 2) < 0.4)
    merges = average_linkage(sparse.csr_array(squareform(weights)), 0.1)
    expected = 1 - linkage(1 - weights, "average")[:, 2]
    assert [mean for mean, *_ in merges] == pytest.approx(expected[expected >= 0.1])


def test_complexes_may_be_large_and_may_share_a_member():
    truth = [[*range(6)], [*range(5, 11)], [20, 21, 22], [*range(30, 90)]]
    found = found_in(truth, 200)
    assert all(own in found for own in truth) and len(found) <= len(truth) + 3


def test_preys_of_the_same_baits_form_a_complex_though_no_score_links_them():
    truth = [[0, 1, *range(10, 18)], [2, 3, *range(18, 24)], [4, *range(30, 36)]]
    assert found_in(truth, 300, baits=range(8)) == truth


def test_the_measures_follow_their_definitions():
    found = [{0, 1, 2, 3}, {2, 3, 4}, {10, 11, 12}, {20, 21, 22}]
    reference = [{0, 1, 2, 3, 4}, {0, 1, 5}, {12, 13, 14}]
    overlap = [[len(a & b) ** 2 / len(a) / len(b) for b in reference] for a in found]
    best = max(
        sum(overlap[a][b] for b, a in enumerate(order)) for order in permutations(range(4), 3)
    )
    fit = agreement(matrix(found), matrix(reference))
    assert (fit.precision, fit.recall, fit.f1) == pytest.approx((2 / 4, 2 / 3, 4 / 7))
    assert fit.mmr == pytest.approx(best / 3)
    assert agreement(matrix([]), matrix(reference)).f1 == 0
    kept = as_reference(matrix([range(9), range(10), [20, 21], [0, 1, 2]]))
    assert kept.sum(axis=1).tolist() == [10, 3]


def statuses(sets, study):
    table = complex_table(Complexes(0.5 * matrix(sets), 1, 1), study)
    whole = table.group_by("complex", maintain_order=True)
    added = pl.col("protein").filter("new_member")
    return whole.agg(pl.col("status", "known_as").first(), added).drop("complex").rows()


def test_status_against_known_complexes_even_those_too_large_to_learn(small, ids):
    known = pl.DataFrame({"protein": ids[:24], "complex": ["BIG"] * 20 + ["SMALL"] * 4})
    study = small(known=None, complexes={"data": known, "max_size": 10}, prevalence=0.9).study
    assert statuses([[0, 1, 2], [20, 21, 22, 25], [0, 20, 26]], study) == [
        ("known", "BIG", []),
        ("known with new members", "SMALL", ["P25"]),
        ("new", None, ["P00", "P20", "P26"]),
    ]


def test_status_against_known_pairs(small):
    study = small(known=pl.DataFrame({"a": ["P00", "P01"], "b": ["P01", "P02"]})).study
    assert statuses([[0, 1, 2], [0, 1, 2, 3], [0, 1, 4, 5, 6]], study) == [
        ("known", None, []),
        ("known with new members", None, ["P03"]),
        ("new", None, ["P00", "P01", "P04", "P05", "P06"]),
    ]


def test_complexes_with_a_known_pair_earn_nothing_in_the_untrained_figures(small):
    reference = matrix([[0, 1, 2, 3], [10, 11, 12], [20, 21, 22]])
    found = matrix([[1, 2, 3], [10, 11, 12], [25, 26, 27]])
    figures = against_reference(found, reference, small().study)
    assert figures.select("complexes", "n_found", "n_reference", "f1").rows() == [
        ("all", 3, 3, pytest.approx(2 / 3)),
        ("not trained on", 2, 2, 0.5),
    ]


def planted(signal):
    """Fifty complexes of five among 400 proteins. Half are known, and profiles may show them."""
    rng, ids = np.random.default_rng(0), [f"P{index:03}" for index in range(400)]
    module = np.r_[np.arange(250) // 5, 50 + np.arange(150)]
    values = signal * rng.normal(size=(200, 40))[module] + rng.normal(size=(400, 40))
    values += np.outer(rng.normal(size=400), rng.normal(size=40)) / 2  # a batch
    truth = pl.DataFrame({"protein": ids[:250], "complex": [f"K{own}" for own in module[:250]]})
    profiles = pl.DataFrame(values).insert_column(0, pl.Series("id", ids))
    study = vicinal.Study(
        prevalence=500 / 79_800,
        proteins=pl.DataFrame({"id": ids}),
        complexes=truth[:125],
        training=QUICK,
        evidence=[{"name": "profiles", "kind": "profiles", "data": profiles}],
    )
    return study, truth


def test_a_run_finds_the_complexes_that_it_was_not_given(tmp_path):
    study, truth = planted(1.6)
    summary = vicinal.predict(study, tmp_path / "run", top=10)
    table = pl.read_csv(tmp_path / "run/complexes.tsv", separator="\t")
    assert min(summary.complexes["known"], summary.complexes["new"]) >= 22
    assert table["complex_confidence"].is_sorted(descending=True)
    assert table["confidence"].is_between(0, 1).all()

    truth.write_csv(tmp_path / "truth.csv")
    flags = ["--complexes", str(tmp_path / "truth.csv"), "--json"]
    result = CliRunner().invoke(app, ["evaluate", str(tmp_path / "run"), *flags])
    untrained = json.loads(result.stdout)["complexes"][1]
    assert untrained["n_reference"] == 25 and min(untrained["f1"], untrained["mmr"]) > 0.85

    vicinal.predict(study, tmp_path / "run", top=15_000, precision=0.9, n_partners=2)
    assert table.equals(pl.read_csv(tmp_path / "run/complexes.tsv", separator="\t"))


def test_a_study_is_judged_on_its_own_held_out_complexes(tmp_path):
    summary = vicinal.evaluate(planted(1.6)[0], tmp_path / "out", folds=2)
    (row,) = summary.as_dict()["complexes"]
    assert row["complexes"] == "held out" and row["recall"] > 0.9
    assert row["precision"] == pytest.approx(0.5, abs=0.1)  # it knows half of them
    assert "MMR" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


def test_without_a_signal_there_is_no_complex(tmp_path):
    summary = vicinal.predict(planted(0)[0], tmp_path / "run")
    assert "No complex was found." in summary.lines()
    table = pl.read_csv(tmp_path / "run/complexes.tsv", separator="\t")
    assert table.is_empty() and table.columns[:4] == ["complex", "protein", "name", "confidence"]
