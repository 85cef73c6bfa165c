"""Maps, networks and studies prepare their matrix alike."""

import json

import anndata
import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from benches.network.nuisances import reads, tree, triplicates
from vicinal import GaussianNetwork, InputError, SimilarityMap
from vicinal.cli import app
from vicinal.interactions import Profiles, Reading
from vicinal.interactions.proteins import Proteins
from vicinal.io.sample_tables import read_sample_table
from vicinal.workflows.map import make_map
from vicinal.workflows.network import infer_network

RANDOM = np.random.default_rng(0)
GENES, SAMPLES = [f"G{gene}" for gene in range(90)], [f"{k}-a" for k in range(60)]
MODULES, FACTORS = np.arange(90) % 3, RANDOM.normal(size=(60, 3))
SHEET = pd.DataFrame(
    {"Batch": np.arange(60) % 2 + 1, "weight": FACTORS[:, 0], "drug": ["none"] * 30 + ["A"] * 30},
    pd.Index(SAMPLES, name="sample"),
)
SHIFTS = np.outer(SHEET["Batch"] - 1.5, RANDOM.normal(0, 4, 90))
COUNTS = reads(FACTORS[:, MODULES] + SHIFTS + RANDOM.normal(0, 0.3, (60, 90)), RANDOM, level=5)
COUNTS[:, 0] = np.arange(60) == 7
TABLE = pd.DataFrame(COUNTS.T, GENES, SAMPLES)


def read(path):
    return pd.read_csv(path, sep="\t")


def run(*arguments):
    result = CliRunner().invoke(app, [*map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.fixture
def files(tmp_path):
    TABLE.to_csv(tmp_path / "m.csv", index_label="gene")
    SHEET.iloc[::-1].to_csv(tmp_path / "s.csv")
    return tmp_path / "m.csv", tmp_path / "s.csv", tmp_path / "out"


def test_a_map_follows_modules_and_neither_depth_nor_batch(files):
    matrix, sheet, out = files
    said = run("map", matrix, "--samples", sheet, "--out", out, "--fast", "--clusters", 3)
    assert "for counts" in said and "1 gene with too few reads" in said and "of Batch" in said
    clusters = read(out / "genes.tsv").set_index("gene")["cluster"][GENES]
    assert np.isnan(clusters["G0"]) and adjusted_rand_score(MODULES[1:], clusters[1:]) > 0.9
    traits = read(out / "traits.tsv").set_index("cluster")
    assert traits.columns.tolist() == ["weight", "drug=none"]
    assert traits["weight"].idxmax() == clusters["G3"] and traits["weight"].max() > 0.8


@pytest.mark.parametrize("source", ["table", "obs"])
def test_the_command_and_python_find_the_same_network(files, source):
    matrix, sheet, out = files
    options = {"samples": sheet}
    if source == "obs":
        matrix, options = matrix.with_suffix(".h5ad"), {}
        anndata.AnnData(TABLE.T, SHEET).write_h5ad(matrix)
    infer_network(matrix, out, **options)
    with pytest.warns(UserWarning, match="no edges: G0"):
        model = GaussianNetwork().fit(TABLE.T, covariates=SHEET[["Batch"]])
    edges = read(out / "edges.tsv")[["gene_a", "gene_b"]].map(GENES.index).to_numpy()
    assert sorted(edges.tolist()) == sorted(model.edges_.tolist()) and len(edges) > 60
    assert np.mean(MODULES[edges[:, 0]] == MODULES[edges[:, 1]]) > 0.8
    assert read(out / "genes.tsv").set_index("gene")["set_aside"]["G0"].startswith("too few")
    partners = read(out / "partners.tsv").query("gene == 'G1'")
    best = np.argsort(-abs(model.association_scores_[1]))[:10]
    assert partners["partner"].tolist() == [GENES[gene] for gene in best]
    np.testing.assert_allclose(partners["association"], model.association_scores_[1, best], 1e-4)
    assert read(out / "traits.tsv").set_index("gene")["weight"]["G3"] > 0.6


def test_the_choice_of_columns_and_of_treatment_can_be_overridden(files):
    matrix, sheet, out = files
    said = run("network", matrix, "--samples", sheet, "--remove", "weight", "--out", out)
    assert "Removed the effect of weight." in said
    assert "weight" not in read(out / "traits.tsv")
    flags = ["--remove", "none", "--treat-as", "prepared", "--independent", "--json"]
    summary = json.loads(run("network", matrix, "--samples", sheet, "--out", out, *flags))
    assert summary["effective_samples"] == 60 and "counts" not in summary["reading"]
    with pytest.raises(InputError, match=r"s.csv: .*no column 'wieght'; it has 'weight'"):
        infer_network(matrix, out, samples=sheet, remove=["wieght"])


def test_a_map_of_cells_keeps_every_cell_and_says_cells(files, open_page):
    matrix, sheet, out = files
    model = SimilarityMap(n_clusters=2, fast=True, random_state=0)
    summary = make_map(matrix, out, model, of="cells", top_genes=20, samples=sheet, remove=["none"])
    assert "holds 60 cells" in summary.lines()[1] and summary.as_dict()["n_cells"] == 60
    cells = read(out / "cells.tsv")
    assert cells["cell"].tolist() == SAMPLES and len(read(out / "genes.tsv")) == 20
    assert adjusted_rand_score(cells["Batch"], cells["cluster"]) == 1
    text = open_page(out / "map.html").inner_text("body")
    assert "Each dot is a cell" in text and "xperiment" not in text.split("Settings")[1]


def test_a_study_correlates_prepared_profiles(files):
    matrix, sheet, _ = files

    def typical(**keys):
        reading = Reading(Proteins(GENES, GENES, {}))
        source = Profiles(name="rna", file=matrix, mutual_rank=False, **keys)
        found = np.corrcoef(source.measure(reading)[0].profiles[1:])
        return np.mean((found > 0.4) == (MODULES[1:, None] == MODULES[1:])), reading

    right, reading = typical(samples=sheet)
    assert right > 0.95 and typical(treat_as="prepared")[0] < 0.7
    assert reading.set_aside["with too few reads or values"] == 1
    assert "Removed the effect of Batch." in reading.report("rna", "profiles", []).preparation


def test_samples_are_found_in_any_column_and_as_r_spells_them(tmp_path):
    (path := tmp_path / "s.csv").write_text("age;id\n1,5;1-a\nNA;2-a\n3;other\n")
    assert read_sample_table(path, ["X2.a", "X1.a"]) == {"age": [None, 1.5]}
    with pytest.raises(InputError, match="1 of the matrix's 2 samples have no row here: 'b'"):
        read_sample_table(path, ["1-a", "b"])
    ids = [f"s{age}" for age in range(20)]
    path.write_text("id,age\n" + "".join(f"{own},{own[1:]}\n" for own in ids).replace(",7", ",?7"))
    with pytest.raises(InputError, match="line 9, column 'age'"):
        read_sample_table(path, ids)
    assert read_sample_table(path, ids, ["?7"])["age"][6:9] == [6, None, 8]
    path.write_text("id,batch\na,1\nb,1\na,2\n")
    with pytest.raises(InputError, match=r"line 4.*'a' has a row already"):
        read_sample_table(path, ["a", "b"])


def test_regulators_and_annotations_reach_the_tables_and_the_page(tmp_path, open_page):
    random = np.random.default_rng(0)
    X, truth = tree(90, 300, random, 0.7)
    X[:, 0] /= 10
    X = triplicates(X, random)
    pd.DataFrame(X, columns=GENES).to_csv(tmp_path / "m.csv", index=False)
    (tmp_path / "tf.txt").write_text("regulator\ng1\nG0\nabsent\n")
    family = [GENES[gene] for gene in [1, *np.flatnonzero(truth[1])]]
    sets = ["T1", "family", *family], ["T2", "others", *GENES[50:]]
    (tmp_path / "t.gmt").write_text("\n".join(map("\t".join, sets)))
    inputs = {"regulators": tmp_path / "tf.txt", "annotations": tmp_path / "t.gmt"}
    with pytest.warns(UserWarning, match="1 regulators are not in the matrix: 'absent'"):
        summary = infer_network(tmp_path / "m.csv", out := tmp_path / "out", top_genes=89, **inputs)
    assert (summary.n_genes, summary.n_regulators) == (90, 2) and summary.effective_samples == 100
    regulation = read(out / "regulation.tsv")
    assert regulation.columns.tolist() == ["regulator", "target", "score"]
    assert regulation["score"].is_monotonic_decreasing
    assert regulation.query("regulator == 'G1'")["target"].iloc[0] in family
    edges = read(out / "edges.tsv")
    assert (
        edges[["gene_a", "gene_b"]]
        .isin(family)
        .all(axis=1)
        .equals(edges["shared_term"].isin(["T1", "family"]))
    )
    first, second = edges[["gene_a", "gene_b"]].map(GENES.index).iloc[0]
    assert edges["correlation"][0] == pytest.approx(np.corrcoef(X.T)[first, second], abs=0.03)
    page = open_page(out / "report.html")
    assert page.locator("#regulation tbody tr").count() == 10
    assert page.locator("#direct .legend span").count() > 2
