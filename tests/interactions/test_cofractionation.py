import numpy as np
import polars as pl
import pytest

from tests.reference import proteomics as reference
from vicinal import InputError
from vicinal.datasets import simulate_cofractionation
from vicinal.interactions import Cofractionation, Study, prepare
from vicinal.interactions.evidence.cofractionation import series_in
from vicinal.interactions.pairs import pair_ends


@pytest.fixture(scope="module")
def experiments():
    tables = simulate_cofractionation(120, n_experiments=3, n_fractions=21).tables
    return [tables[f"experiment_{number}"] for number in (1, 2, 3)]


def prepared(folder, *tables, n_jobs=1):
    files = [folder / f"{number}.tsv" for number in range(len(tables))]
    for table, file in zip(tables, files, strict=True):
        table.write_csv(file, separator="\t")
    return prepare(Study(evidence=[Cofractionation(name="cf", file=files)]), n_jobs=n_jobs)


def all_rows(study):
    return study.attributes.rows(study.space.block(0, study.space.size))


def test_the_kernel_and_the_crowding_agree_with_the_oracle(tmp_path, experiments, simd_path):
    study = prepared(tmp_path, *experiments)
    kernel, n = study.attributes.kernels["cf"][0], len(study.proteins)
    profiles = [
        np.split(row, np.cumsum(kernel.sizes)[:-1]) for row in kernel.profiles.astype(float)
    ]
    a, b = pair_ends(study.space.block(0, study.space.size))
    pairs = zip(a, b, strict=True)
    expected = np.array([reference.coelution(profiles[i], profiles[j]) for i, j in pairs])
    square = np.full((n, n), -np.inf)
    square[a, b] = square[b, a] = expected[:, 0]
    crowding = 0.4 * -np.sort(-square)[:, n // 8 // 5 : n // 8].mean(axis=1)
    expected[:, 0] -= crowding[a] + crowding[b]
    np.testing.assert_allclose(all_rows(study)[:, :3], expected, atol=1e-4)


def test_neither_threads_nor_the_other_pairs_change_a_value(tmp_path, experiments):
    one, two = (prepared(tmp_path, *experiments, n_jobs=n_jobs) for n_jobs in (1, 2))
    few = one.space.block(0, one.space.size)[::37]
    np.testing.assert_array_equal(all_rows(one)[::37], two.attributes.rows(few))


def as_maxquant(table):
    fractions = sorted(table.columns[1:])
    table = table.select(
        pl.col("protein").alias("Majority protein IDs"),
        pl.sum_horizontal(fractions).alias("Intensity"),
        *(pl.col(name).alias(f"Intensity {name}") for name in fractions),
        Reverse=pl.lit(""),
    )
    decoy = pl.lit("REV__1").alias("Majority protein IDs")
    return pl.concat([table, table.head(1).with_columns(decoy, Reverse=pl.lit("+"))])


AMOUNTS = pl.exclude("protein")


@pytest.mark.parametrize(
    "saved",
    [
        as_maxquant,
        lambda table: table.select("protein", *sorted(table.columns[1:])),
        lambda table: table.with_columns(AMOUNTS.replace(0, None)),
        lambda table: table.with_columns(AMOUNTS.replace(0, None).log(2)),
        lambda table: table.with_columns(AMOUNTS * 1e6, F22=0).reverse(),
    ],
    ids=["MaxQuant", "text order", "gaps", "log2", "other unit and an empty fraction"],
)
def test_other_ways_to_save_an_experiment_give_the_same(tmp_path, experiments, saved):
    expected = all_rows(prepared(tmp_path, *experiments))
    found = all_rows(prepared(tmp_path, *map(saved, experiments)))
    np.testing.assert_allclose(found, expected, atol=1e-3)


def test_the_experiments_of_one_file_are_told_apart(tmp_path, experiments):
    first, second = (
        table.select("protein", AMOUNTS.name.suffix(f"_rep{number}"))
        for number, table in enumerate(experiments[:2])
    )
    both = first.join(second, on="protein", how="full", coalesce=True)
    found = prepared(tmp_path, both.select("protein", *sorted(both.columns[1:])))
    expected = prepared(tmp_path, *experiments[:2])
    np.testing.assert_allclose(all_rows(found), all_rows(expected), atol=1e-4)


def test_the_wells_of_a_plate_are_one_experiment_as_are_volumes():
    assert series_in([f"{half / 2} ml" for half in range(30)]) == {"": list(range(30))}
    wells = [f"P1{row}{column:02}" for row in "ABC" for column in range(1, 13)]
    assert series_in(wells) == {"": list(range(36))}


def test_what_is_no_elution_is_refused(tmp_path, experiments):
    with pytest.raises(InputError, match=r"0\.tsv: this has negative values"):
        prepared(tmp_path, experiments[0].with_columns(AMOUNTS - 5))
    with pytest.raises(InputError, match="needs 5 fractions with proteins in them, and this has 3"):
        prepared(tmp_path, experiments[0].select("protein", "F9", "F10", "F11"))


def test_fractions_out_of_order_are_noticed(tmp_path):
    table = simulate_cofractionation(200, n_experiments=1).tables["experiment_1"]
    mixed = table.select("protein", *sorted(table.columns[1:], key=lambda name: name[::-1]))
    mixed.columns = ["protein", *(f"{row}{column}" for row in "abcde" for column in "klmnopqrst")]
    with pytest.warns(UserWarning, match="'ak', 'al'.*hardly more like the next"):
        prepared(tmp_path, mixed)


def test_a_fasta_header_as_an_id_is_shown_and_found_by_its_accession(tmp_path, experiments):
    header = pl.format("{}|organism=Plasmodium_berghei|product=a,putative", "protein")
    proteins = prepared(tmp_path, experiments[0].with_columns(protein=header)).proteins
    first = experiments[0]["protein"][0]
    assert proteins.names[proteins.index(first)] == first


def test_genes_and_complexes_are_shown_by_their_names(experiments):
    ids = experiments[0]["protein"].to_list()
    table = experiments[0].with_columns(pl.col("protein") + ";" + pl.col("protein") + "B")
    genes = pl.DataFrame({"Entry": ids[:60], "Gene names": [f"G{at} OLD{at}" for at in range(60)]})
    members = [";".join(ids[at : at + 3]) for at in range(0, 30, 3)]
    titles = [f"Factor {letter}" for letter in "abcdefghij"]
    known = pl.DataFrame({"ComplexID": range(10), "ComplexName": titles, "subunits": members})
    source = Cofractionation(name="cf", data=table)
    study = prepare(Study(evidence=[source], ids=[genes], complexes=known, prevalence=0.05))
    assert study.proteins.names == [*(f"G{at}" for at in range(60)), *ids[60:]]
    assert study.known_complexes.names == titles
