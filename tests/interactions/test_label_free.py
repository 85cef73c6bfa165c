import numpy as np
import polars as pl
import pytest

import vicinal
from vicinal import InputError
from vicinal.datasets import simulate_cofractionation, simulate_purifications, simulate_study
from vicinal.interactions import Cofractionation, Purifications, Screen, Study, prepare
from vicinal.interactions.learning.label_free import chances_against_decoys, rank_without_labels
from vicinal.interactions.learning.trust import running_precision
from vicinal.interactions.pairs import pair_keys
from vicinal.workflows.demo import demo
from vicinal.workflows.predict.lookup import explain, partners, score_pairs


def source_of(simulated, folder):
    tables = simulated.tables
    if "design" in tables:
        return Purifications(name="ap", data=tables["interactions"], design=tables["design"])
    simulated.write(folder)
    return Cofractionation(name="cf", file=sorted(folder.glob("experiment_*.tsv")))


def called(simulated, *sources, precision):
    """Whether each pair that passes is true."""
    study = prepare(Study(evidence=sources))
    model, keys = rank_without_labels(study), study.space.block(0, study.space.size)
    chances = model.probability(scores := model.score_pairs(keys))
    order = np.argsort(-scores)
    passes = running_precision(chances[order], np.ones(len(keys))) >= precision
    truth = pair_keys(*(study.proteins.resolve(ids).clip(0) for ids in simulated.truth))
    return np.isin(keys[order][passes & (model.verdict == "signal")], truth)


CASES = [
    (simulate_cofractionation, {}),
    (simulate_purifications, {}),
    (simulate_purifications, {"n_controls": 0}),
    (simulate_purifications, {"n_controls": 2}),
    (simulate_purifications, {"n_replicates": 1}),
    (simulate_purifications, {"n_batches": 3}),
    (simulate_purifications, {"n_batches": 3, "intensities": True}),
    (simulate_purifications, {"control_depth": 0.3, "intensities": True}),
    (simulate_purifications, {"sticky": 0.03}),
]


@pytest.mark.parametrize(("simulate", "design"), CASES)
def test_the_stated_false_discovery_rate_holds(tmp_path, simulate, design):
    studies = (simulate(400, seed=seed, **design) for seed in range(3))
    found = np.hstack([called(own, source_of(own, tmp_path), precision=0.9) for own in studies])
    assert len(found) > 100
    assert found.mean() > 0.85


@pytest.mark.parametrize(
    ("simulate", "design"),
    [
        *CASES,
        (simulate_cofractionation, {"n_experiments": 1}),
        (simulate_purifications, {"n_baits": 1, "n_controls": 3}),
        (simulate_purifications, {"n_baits": 3, "control_depth": 0.3, "intensities": True}),
    ],
)
def test_nothing_is_called_without_a_signal(tmp_path, simulate, design):
    for seed in range(2):
        simulated = simulate(400, signal=False, seed=seed, **design)
        assert not len(called(simulated, source_of(simulated, tmp_path), precision=0.5))


def test_two_experiments_find_more_than_either(tmp_path):
    eluted, purified = simulate_cofractionation(400, n_experiments=2), simulate_purifications(400)
    sources = [source_of(own, tmp_path) for own in (eluted, purified)]
    both = called(eluted, *sources, precision=0.8)
    assert both.mean() > 0.7
    assert both.sum() > max(called(eluted, own, precision=0.8).sum() for own in sources)


def test_the_probability_is_that_of_a_known_mixture():
    rng = np.random.default_rng(0)
    scores = np.r_[rng.normal(size=99_000), rng.normal(4, size=1000)]
    chances, has_signal = chances_against_decoys(scores, rng.normal(size=500_000))
    at = np.array([2.0, 3.15, 4.0])
    odds = np.exp(4 * at - 8) / 99
    assert has_signal
    np.testing.assert_allclose(chances.probability(at), odds / (1 + odds), atol=0.12)


@pytest.mark.parametrize("kind", ["cofractionation", "purifications"])
def test_a_demo_without_labels_answers_every_question(tmp_path, kind):
    summary = demo(tmp_path / "demo", kind=kind)
    run, (first, second) = summary.run.out, summary.example
    assert summary.true_precision > 0.88
    assert "false discovery rate of 5%" in " ".join(summary.lines())
    assert "decoys" in (run / "report.html").read_text(encoding="utf-8")
    assert partners(run, first).partners[0]["protein_b"] == second
    assert explain(run, first, second).pair["interacts"]
    score_pairs(run, run / "ranked.tsv", tmp_path / "scores.tsv")
    ranked, again = (
        pl.read_csv(own, separator="\t") for own in (run / "ranked.tsv", tmp_path / "scores.tsv")
    )
    assert again.equals(ranked.select(again.columns))
    if kind == "purifications":
        baits = pl.read_csv(tmp_path / "demo/design.tsv", separator="\t")["bait"]
        assert set(ranked["protein_a"]) <= set(baits)
    assert ranked["interacts"].sum() == summary.run.n_predicted
    with pytest.raises(InputError, match="this needs known interactions"):
        vicinal.evaluate(summary.study_file, tmp_path / "evaluation")


def test_the_proteins_default_to_those_that_pairs_name():
    tables = simulate_study(200).tables
    screen = Screen(name="y2h", data=tables["two_hybrid"])
    study = prepare(Study(prevalence=0.05, known=tables["known"], evidence=[screen]))
    assert set(study.proteins.ids) == set(tables["two_hybrid"].to_numpy().ravel())
    with pytest.raises(InputError, match="only the kinds 'cofractionation' and 'purifications'"):
        Study(evidence=[screen])
    with pytest.raises(InputError, match="prevalence: this is required with known"):
        Study(known=tables["known"], evidence=[screen])


def test_sources_that_call_a_protein_by_different_ids_share_it(tmp_path):
    eluted, tables = simulate_cofractionation(150), simulate_purifications(150, n_baits=8).tables
    renamed = pl.col("bait").str.replace("SIM", "gene")
    rows = tables["interactions"].with_columns(renamed, pl.col("prey").str.replace("SIM", "gene"))
    source = Purifications(name="ap", data=rows, design=tables["design"].with_columns(renamed))
    ids = pl.DataFrame({"protein": [f"SIM{number:05}" for number in range(1, 151)]})
    ids = ids.with_columns(symbol=pl.col("protein").str.replace("SIM", "gene"))
    study = prepare(Study(ids=[ids], evidence=[source_of(eluted, tmp_path), source]))
    assert 140 < len(study.proteins) <= 150
