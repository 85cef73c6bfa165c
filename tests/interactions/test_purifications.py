import numpy as np
import polars as pl
import pytest

from tests.reference import proteomics as reference
from vicinal import InputError
from vicinal.datasets import simulate_purifications
from vicinal.interactions import Purifications, Study, prepare
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.label_free import rank_without_labels
from vicinal.interactions.pairs import pair_ends, pair_keys


@pytest.fixture(scope="module")
def simulated():
    return simulate_purifications(200, n_baits=12, n_controls=4)


def prepared(folder, rows, design, *, header=True, **keys):
    rows.write_csv(folder / "inter.dat", separator="\t", include_header=header)
    if design is not None:
        design.write_csv(folder / "bait.dat", separator="\t", include_header=header)
    design = None if design is None else folder / "bait.dat"
    source = Purifications(name="ap", file=folder / "inter.dat", design=design)
    return prepare(Study(evidence=[source], **keys))


def all_rows(study):
    return study.attributes.rows(study.space.block(0, study.space.size))


def wide(rows, heading="{}"):
    table = rows.pivot("run", index="prey", values="count")
    return table.rename({run: heading.format(run) for run in table.columns[1:]})


def test_attributes_by_hand(tmp_path):
    runs = ["a1", "a2", "b1", "c1", "c2"]
    counts = {"A": [90, 80, 5, 0, 0], "B": [2, 0, 70, 0, 0], "X": [8, 2, 0, 1, 0], "Y": [4] * 5}
    rows = pl.DataFrame([[prey, *own] for prey, own in counts.items()], ["id", *runs], orient="row")
    design = pl.DataFrame({"run": runs, "bait": [*"AAB", None, None], "type": [*"TTTCC"]})
    study = prepared(tmp_path, rows, design)
    assert study.space.size == 5
    keys = pair_keys([0, 0, 1, 0], [2, 3, 2, 1])
    found = dict(zip(study.attributes.names, study.attributes.rows(keys).T, strict=True))
    # A is a better prey of B than B is of A, and X never came down with B.
    cases = [([8, 2], [1, 0]), ([4, 4], [4, 4]), ([0], [1, 0]), ([5], [0, 0])]
    expected = [reference.fold(*own) for own in cases]
    np.testing.assert_allclose(found["ap.fold"], expected, atol=1e-5)
    np.testing.assert_allclose(found["ap.share_of_run"], [5 / 10, 4 / 10, 0, 5 / 9], atol=1e-5)


def as_saint_results(rows, design):
    table = wide(rows).fill_null(0)
    controls = pl.concat_str(design.filter(type="C")["run"].to_list(), separator="|")
    parts = [
        table.select(
            Bait=pl.lit(bait),
            Prey="prey",
            Spec=pl.concat_str(own["run"].to_list(), separator="|"),
            ctrlCounts=controls,
        )
        for (bait,), own in design.filter(type="T").group_by("bait")
    ]
    return pl.concat(parts)


def test_every_form_of_the_files_gives_the_same(tmp_path, simulated):
    rows, design = simulated.tables["interactions"], simulated.tables["design"]
    expected = all_rows(prepared(tmp_path, rows, design))
    in_words = design.select("bait", control=pl.col("type") == "C", sample="run")
    for study in (
        prepared(tmp_path, rows.reverse(), design, header=False),
        prepared(tmp_path, rows.select("prey", "count", "bait", "run", note=1), in_words),
        prepared(tmp_path, rows.with_columns(empty=None), design, header=False),
        prepared(tmp_path, wide(rows), design),
        prepared(tmp_path, wide(rows).rename(lambda name: name.replace("_", ".")), design),
        prepared(tmp_path, wide(rows, "D:/raw/{}.raw"), design),
        prepared(tmp_path, as_saint_results(rows, design), None),
    ):
        np.testing.assert_allclose(all_rows(study), expected, rtol=1e-4, atol=1e-5)


def test_intensities_need_no_unit(tmp_path, simulated):
    rows, design = simulated.tables["interactions"], simulated.tables["design"]
    small, large = (
        all_rows(prepared(tmp_path, wide(rows.with_columns(pl.col("count") * unit)), design))
        for unit in (0.37, 1e6)
    )
    np.testing.assert_allclose(small, large, rtol=1e-3, atol=1e-4)


def test_baits_of_another_species_join_the_proteins(tmp_path):
    rows = pl.DataFrame(
        {"run": [*"aabbcc"], "bait": ["NSP1"] * 2 + ["E"] * 2 + ["M"] * 2, "prey": ["P1", "P2"] * 3}
    ).with_columns(count=5)
    listed = pl.DataFrame({"protein": ["P1", "P2", "P3"]})
    old_names = pl.DataFrame({"protein": ["P1", "P3"], "alias": ["OLD1", "NSP1"]})
    study = prepared(tmp_path, rows, None, proteins=listed, ids=[old_names])
    assert study.proteins.ids == ["E", "M", "NSP1", "P1", "P2", "P3"]
    assert study.space.size == 6


def test_baits_are_held_out_whole_and_never_taken_for_the_labels(tmp_path, simulated):
    rows, design = simulated.tables["interactions"], simulated.tables["design"]
    study = prepared(tmp_path, rows, design, known=simulated.truth, prevalence=0.05)
    folds, keys = PairFolds.make(study, 0), study.space.block(0, study.space.size)
    a, b = pair_ends(keys)
    for bait in study.proteins.resolve(design.filter(type="T")["bait"].unique()):
        own = keys[(a == bait) | (b == bait)]
        with_preys = own[~np.all(study.space.first[np.array(pair_ends(own))], axis=0)]
        (fold,) = np.unique(folds.of(with_preys))
        assert not folds.trains(own, fold).any()


def test_a_design_that_does_not_fit_is_refused(tmp_path, simulated):
    rows, design = simulated.tables["interactions"], simulated.tables["design"]
    with pytest.raises(InputError, match="needs a `design`"):
        prepared(tmp_path, wide(rows), None)
    with pytest.raises(InputError, match=r"line 38.*'X' is neither T"):
        prepared(tmp_path, rows, design.with_columns(pl.col("type").replace("C", "X")))
    with pytest.raises(InputError, match=r"line 1.*'#DIV/0!' is not a finite number"):
        damaged = rows.with_columns(rows["count"].cast(pl.String).scatter(0, "#DIV/0!"))
        prepared(tmp_path, damaged, design, header=False)
    with pytest.raises(InputError, match="runs that the data lack: 'control_2'"):
        prepared(tmp_path, rows.filter(pl.col("run") != "control_2"), design)
    with pytest.raises(InputError, match=r"the design lacks.*'control_2'"):
        prepared(tmp_path, rows, design.filter(pl.col("run") != "control_2"))


def test_a_design_without_roles_knows_a_control_by_its_name(tmp_path, simulated):
    rows, design = simulated.tables["interactions"], simulated.tables["design"]
    expected = all_rows(prepared(tmp_path, rows, design))
    np.testing.assert_array_equal(all_rows(prepared(tmp_path, rows, design.drop("type"))), expected)


@pytest.mark.parametrize(
    ("baits", "related", "is_partner"),
    [
        ([f"V{at}" for at in range(8)], None, False),
        ([f"V{at}" for at in range(8)], True, True),
        ([f"V{at}" for at in range(4)], None, True),
        ([f"KRAS_G{at}D" for at in range(8)], None, True),
    ],
)
def test_what_every_bait_has_is_sticky_unless_they_are_related(baits, related, is_partner):
    runs = [*baits, "c1", "c2"]
    ids = ["X", "KRAS", *(f"P{at}" for at in range(20))]
    table = pl.DataFrame({"id": ids} | {run: [30 * (run in baits), *[3] * 21] for run in runs})
    design = pl.DataFrame({"run": runs, "bait": [*baits, "IgG", "IgG"]})
    source = Purifications(name="ap", data=table, design=design, related_baits=related)
    study = prepare(Study(evidence=[source]))
    key = pair_keys(*(study.proteins.resolve([own]) for own in (baits[0], "X")))
    assert (study.attributes.rows(key)[0, 0] > 2) == is_partner


def test_subunits_that_bring_each_other_down_are_not_sticky():
    baits = [f"S{at}" for at in range(8)]
    runs = [*baits, "c1", "c2"]
    table = pl.DataFrame({"id": [*baits, "X"]} | {run: [9 * (run in baits)] * 9 for run in runs})
    design = pl.DataFrame({"run": runs, "bait": [*baits, "IgG", "IgG"]})
    study = prepare(Study(evidence=[Purifications(name="ap", data=table, design=design)]))
    assert (all_rows(study)[:, 0] > 2).all()


def test_a_single_bait_in_triplicate_has_its_partners_called():
    simulated = simulate_purifications(400, n_baits=1, n_controls=3, intensities=True, seed=3)
    tables = simulated.tables
    source = Purifications(name="ap", data=tables["interactions"], design=tables["design"])
    study = prepare(Study(evidence=[source]))
    model, keys = rank_without_labels(study), study.space.block(0, study.space.size)
    called = keys[model.score_pairs(keys) >= model.estimated_cutoff(0.95)]
    is_true = np.isin(called, pair_keys(*map(study.proteins.resolve, simulated.truth)))
    assert is_true.all() and 2 * len(called) >= len(simulated.truth)
