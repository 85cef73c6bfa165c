from itertools import combinations
from math import isnan, log
from typing import ClassVar

import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.reference import pair_attributes as reference
from vicinal import InputError
from vicinal._core import runtime
from vicinal.interactions import (
    Annotations,
    Categories,
    Domains,
    Evidence,
    GeneOntology,
    Numbers,
    Profiles,
    Scores,
    Screen,
)
from vicinal.interactions.attributes import Property


def table(rows):
    return pl.DataFrame(rows, orient="row")


def assert_matches(study, ids, expected):
    for a, b in combinations(ids, 2):
        assert study.row(b, a) == pytest.approx(expected(a, b), rel=1e-4, abs=2e-5, nan_ok=True)


def draw(rng, firsts, seconds, count):
    return [(str(rng.choice(firsts)), str(rng.choice(seconds))) for _ in range(count)]


def grouped(rows):
    return {protein: {term for own, term in rows if own == protein} for protein, _ in rows}


def profiles(ids, n_points, seed=0):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(len(ids), n_points)) * 1e6
    values[rng.random(values.shape) < np.linspace(0, 0.8, len(ids))[:, None]] = np.nan
    values[3] = 7
    return values, pd.DataFrame(values, index=ids).add_prefix("c")


@pytest.mark.parametrize("seed", range(2))
def test_screens_follow_their_definitions(small, ids, seed):
    rows = draw(np.random.default_rng(seed), ids[:12], ids[:25], 60)
    study = small(Screen(name="s", data=table(rows), model="matrix"))
    assert_matches(study, ids, reference.Screen(rows).attributes)


def test_annotations_follow_their_definitions(small, ids):
    rows = draw(np.random.default_rng(0), ids[:25], list("abcdefgh"), 70)
    study = small(Annotations(name="s", data=table(rows)))
    assert_matches(study, ids, lambda a, b: reference.annotations(grouped(rows), a, b))


def test_domains_follow_their_definitions(small, ids):
    rng, names = np.random.default_rng(0), [f"PF{k}" for k in range(12)]
    rows, binding = draw(rng, ids[:25], names, 50), draw(rng, names, names, 10)
    versioned = table([(f"{a}.12", b) for a, b in binding])
    study = small(Domains(name="s", data=table(rows), pairs=versioned))
    assert_matches(study, ids, lambda a, b: reference.domains(grouped(rows), set(binding), a, b))


def test_profiles_follow_their_definitions(small, ids, simd_path):
    ids = ids[:17]  # few enough for every rank to be exact
    values, frame = profiles(ids, 21)
    by_id = dict(zip(ids, values.tolist(), strict=True))
    assert_matches(
        small(Profiles(name="s", data=frame)),
        ids,
        lambda a, b: {
            "correlation": reference.pearson(by_id[a], by_id[b]),
            "mutual_rank": reference.mutual_rank(by_id, a, b),
        },
    )


def test_interpolated_mutual_ranks_are_close(small):
    ids = [f"P{index:02}" for index in range(100)] + [f"Q{index:03}" for index in range(500)]
    values = np.random.default_rng(0).normal(size=(600, 40))
    source = Profiles(name="s", data=pd.DataFrame(values, index=ids).add_prefix("c"))
    study = small(source, proteins=pl.DataFrame({"id": ids})).study
    ranks = np.argsort(
        np.argsort(-pd.DataFrame(values.T).corr(min_periods=5).to_numpy(), axis=1), axis=1
    )
    exact = np.sqrt(ranks * ranks.T)[np.triu_indices(600, 1)]
    found = study.attributes.rows(study.space.block(0, study.space.size))[:, 1]
    assert np.abs(found / exact - 1).max() < 0.15


def test_a_value_depends_on_nothing_but_its_pair(small, ids):
    rng = np.random.default_rng(1)
    study = small(
        Screen(name="a", data=table(draw(rng, ids, ids, 90)), model="matrix"),
        Annotations(name="b", data=table(draw(rng, ids, list("abcdefgh"), 90))),
        Profiles(name="c", data=profiles(ids, 50)[1]),
    ).study
    keys = study.space.block(0, study.space.size)
    whole, some = study.attributes.rows(keys, 1), rng.integers(len(keys), size=80)
    for path in runtime.simd_paths():
        runtime.use_simd_path(path)
        np.testing.assert_array_equal(study.attributes.rows(keys[some], 3), whole[some])
        np.testing.assert_array_equal(
            study.attributes.rows(np.sort(keys[some])), whole[np.sort(some)]
        )


def test_attributes_ignore_the_labels(small, ids):
    source = Screen(name="s", data=table(draw(np.random.default_rng(0), ids, ids, 60)))
    one, other = small(source).study, small(source, known=table([ids[4:6], ids[7:9]])).study
    keys = one.space.block(0, one.space.size)
    np.testing.assert_array_equal(one.attributes.rows(keys), other.attributes.rows(keys))


def test_found_tested_and_untested_differ(small, ids):
    baits, preys = table([["P00"], ["P01"]]), table([["P02"], ["P03"]])
    study = small(Screen(name="s", data=table([("P00", "P02")]), baits=baits, preys=preys))
    assert study.row("P00", "P02")["found"] == 1
    assert study.row("P01", "P03")["found"] == 0
    assert isnan(study.row("P00", "P01")["found"])
    assert isnan(study.row("P00", "P09")["found"])


def test_a_pair_listed_twice_keeps_its_best_score(small):
    rows = table([("P00", "P02", -3.0), ("P02", "P00", 0.0), ("P03", "P04", None)])
    largest, smallest = (
        small(Scores(name="s", data=rows, values=3, best=b)) for b in ("largest", "smallest")
    )
    assert largest.row("P00", "P02") == {"column_3": 0}
    assert smallest.row("P00", "P02") == {"column_3": -3}
    assert largest.row("P05", "P06") == {"column_3": 0}
    assert isnan(smallest.row("P05", "P06")["column_3"])
    assert isnan(largest.row("P03", "P04")["column_3"])


def test_a_matrix_may_be_either_way_round(small, ids, tmp_path):
    _, frame = profiles(ids, 12)
    frame.to_csv(tmp_path / "rows.csv")
    frame.T.to_csv(tmp_path / "columns.csv", sep=";", decimal=",")
    rows, columns = (
        small(Profiles(name="s", file=tmp_path / f"{n}.csv")) for n in ("rows", "columns")
    )
    assert rows.row("P00", "P01") == columns.row("P00", "P01")


def test_sets_come_from_hierarchies_cells_and_thresholds(small, write):
    nested = small(
        Annotations(
            name="s", file=write("P00\t1.1,3\nP01\t1.2\nP02\t2\n"), split=",", hierarchy="."
        )
    )
    assert nested.row("P00", "P01")["shared"] == pytest.approx(log(3 / 2))
    bound = small(
        Annotations(
            name="s", file=write("id\tx\ty\nP00\t.01\t1\nP01\t.02\t1\nP02\t1\t1\n"), below=0.05
        )
    )
    assert bound.row("P00", "P01")["shared"] == pytest.approx(log(3 / 2))
    assert bound.row("P00", "P02")["shared"] == 0
    assert isnan(bound.row("P00", "P03")["shared"])


def test_go_propagates_and_leaves_out_what_restates_interactions(small, write):
    terms = {"GO:1": "", "GO:2": "is_a: GO:1\n", "GO:3": "is_a: GO:1\n", "GO:4": ""}
    stanzas = (
        f"[Term]\nid: {t}\nname: x\nnamespace: biological_process\n{rest}\n"
        for t, rest in terms.items()
    )
    rows = [
        ("P00", "GO:2", "IDA"),
        ("P01", "GO:3", "IMP"),
        ("P02", "GO:4", "IDA"),
        ("P02", "GO:2", "IPI"),
    ]
    gaf = "".join(
        f"DB\tX{p}\tS{p}\t\t{t}\tPMID:1\t{code}\t\tP\t\t{p}\tgene\ttaxon:1\t1\tDB\n"
        for p, t, code in rows
    )
    ontology = write("format-version: 1.2\n\n" + "".join(stanzas), "go.obo")
    study = small(
        GeneOntology(name="go", file=write(gaf, "a.gaf"), ontology=ontology, aspects="process")
    )
    assert study.row("P00", "P01")["process_shared"] == pytest.approx(log(3 / 2))
    assert study.row("P00", "P02")["process_shared"] == 0
    assert study.reports["go"].set_aside == {"evidence IPI": 1}


def test_text_among_numbers_is_declared_or_refused(small, write):
    file = write("orf\tcopies\nP00\t10\nP01\tnot visualized\nP02\t500\nP02\t1500\n")
    with pytest.raises(InputError, match=r"table.tsv, line 3, column 'copies'.*not visualized"):
        small(Numbers(name="s", file=file))
    with pytest.raises(InputError, match="no row is left"):
        small(Numbers(name="s", file=write("orf\tcopies\n", "empty.tsv")))
    study = small(Numbers(name="s", file=file, missing="not visualized", log=True))
    assert study.row("P00", "P02") == {"difference": 2, "smaller_value": 1, "larger_value": 3}
    assert isnan(study.row("P00", "P01")["difference"])


def test_categories(small):
    rows = [("P00", "x"), ("P01", "X"), ("P02", "y")]
    study = small(Categories(name="s", data=table(rows)))
    assert study.row("P00", "P01") == {"same": 1, "count_x": 2, "count_y": 0}
    assert study.row("P00", "P02") == {"same": 0, "count_x": 1, "count_y": 1}
    with pytest.raises(InputError, match="'P00' is both 'x' and 'y'"):
        small(Categories(name="s", data=table([*rows, ("P00", "y")])))


@pytest.mark.parametrize(("kind", "attribute"), [(Categories, "same"), (Annotations, "shared")])
def test_labels_that_look_alike_are_one_and_a_failed_lookup_is_none(small, kind, attribute):
    rows = [("P00", "p\xe9ri noyau"), ("P01", "Pe\u0301ri\xa0noyau"), ("P04", "other")]
    study = small(kind(name="s", data=table([*rows, ("P02", "#N/A"), ("P03", "#N/A")])))
    assert study.row("P00", "P01")[attribute] > 0 == study.row("P00", "P04")[attribute]
    assert study.reports["s"].set_aside == {"without a value": 2}


def test_a_user_can_add_a_kind(small):
    class Position(Evidence):
        kind: ClassVar[str] = "position"
        step: float

        def measure(self, reading):
            return [
                Property(
                    "distance", self.step * reading.resolve(reading.proteins.ids), "difference"
                )
            ]

    study = small({"name": "s", "kind": "position", "step": 2})
    assert study.row("P03", "P10") == {"distance": 14}
