import json

import anndata
import networkx as nx
import numpy as np
import pandas as pd
import pytest

from vicinal import GaussianNetwork, InputError, predict
from vicinal.network import simulate_network
from vicinal.network.ranking import top_pairs
from vicinal.workflows.folders import claim_folder
from vicinal.workflows.network import PriorFiles, infer_network

X, TRUTH = simulate_network(30, 150)
HOSTILE = "</script><img src=x onerror=alert(1)>"
NAMES = [HOSTILE, "NA", "=1+1"] + [f"G{gene}" for gene in range(3, 30)]
TABLE = pd.DataFrame(X, columns=NAMES)
FITTED = GaussianNetwork().fit(TABLE)
EXPECTED = {(NAMES[i], NAMES[j]) for i, j in FITTED.edges_}

STUDY = """
prevalence = "1:75"
proteins = { file = "proteins.tsv" }
known = { file = "known.csv" }

[[evidence]]
name = "direct_coupling"
independent = true  # though half of its edges stand in for known pairs here
kind = "scores"
file = "network/edges.tsv"
values = ["partial_correlation"]
"""


def read(path):
    return pd.read_csv(path, sep="\t", keep_default_na=False)


def edges_in(folder):
    graph = nx.read_graphml(folder / "network.graphml")
    return {tuple(sorted(edge, key=NAMES.index)) for edge in graph.edges}


def write(path, text):
    path.write_text(text)
    return path


@pytest.fixture
def matrix(tmp_path):
    TABLE.T.to_csv(tmp_path / "matrix.tsv", sep="\t", index_label="gene")
    return tmp_path / "matrix.tsv"


def test_the_command_writes_what_the_estimator_finds(command, matrix, tmp_path):
    said = command("network", matrix, "--out", tmp_path / "out").stdout
    assert "30 genes (the file's rows) by 150 samples" in said
    assert edges_in(tmp_path / "out") == EXPECTED
    edges = read(tmp_path / "out" / "edges.tsv")
    assert edges["log_odds"].is_monotonic_decreasing
    plain = edges[edges["gene_a"].isin(NAMES[3:])]
    assert len(plain) > 5
    for row in plain.itertuples():
        pair = NAMES.index(row.gene_a), NAMES.index(row.gene_b)
        assert row.partial_correlation == pytest.approx(FITTED.partial_correlations_[pair], 1e-5)
        assert row.correlation == pytest.approx(np.corrcoef(X.T)[pair], 1e-5)
    assert not edges["gene_a"].str.startswith("=").any()
    assert (read(tmp_path / "out" / "candidates.tsv")["log_odds"] < 0.1).all()


def test_a_sampler_with_every_extra_and_its_page(command, matrix, tmp_path, open_page):
    rival = write(tmp_path / "rival.csv", "G3,G4\ng5,G6\n")
    extras = ["--bootstrap", 5, "--path", "--compare", rival, "--prior", "trees", "--json"]
    said = command("network", matrix, "--out", tmp_path / "out", "--method", "gibbs", *extras)
    summary = json.loads(said.stdout)
    assert summary["sampling"]["converged"]
    assert summary["comparison"][1]["edges"] == 2
    assert summary["comparison"][1]["log_odds_to_selected"] < -100
    assert read(tmp_path / "out" / "edges.tsv")[["probability", "stability"]].max().min() == 1
    assert read(tmp_path / "out" / "path.tsv")["edge_cost"].nunique() > 5

    page = open_page(tmp_path / "out" / "report.html")
    assert page.locator("#chains .scatterlayer .trace").count() == 4
    page.fill("#direct input", HOSTILE)
    degree = read(tmp_path / "out" / "genes.tsv")["degree"][0]
    assert page.inner_text("#direct .toolbar .note").startswith(f"{HOSTILE}: {degree} link")
    assert page.inner_text("#correlated .toolbar .note").startswith(HOSTILE)
    assert page.locator("#links tbody tr").count() == degree
    assert page.locator("img").count() == 0


def test_noise_gives_an_empty_network_and_a_page(tmp_path, open_page):
    noise = pd.DataFrame(np.random.default_rng(1).normal(size=(100, 30)), columns=NAMES)
    noise.to_csv(tmp_path / "noise.csv", index=False)
    assert infer_network(tmp_path / "noise.csv", tmp_path / "out").n_edges == 0
    assert "No pair of genes" in open_page(tmp_path / "out" / "report.html").inner_text("header")


@pytest.mark.parametrize("form", ["columns", "turned", "anndata", "correlations"])
def test_every_form_of_the_matrix_gives_the_same(tmp_path, form):
    path, options = tmp_path / "matrix.csv", {}
    if form == "columns":
        TABLE.to_csv(path, index=False)
    elif form == "turned":
        TABLE.rename("sample {}".format).to_csv(path)
        options = {"genes_in": "columns"}
    elif form == "anndata":
        anndata.AnnData(TABLE.rename(str)).write_h5ad(path := path.with_suffix(".h5ad"))
    else:
        TABLE.corr().to_csv(path)
        with pytest.raises(InputError, match=r"symmetric.*seems to hold correlations.*-of N"):
            infer_network(path, tmp_path / "out")
        TABLE.corr().iloc[:, ::-1].to_csv(path)
        options = {"correlation_samples": len(X)}
    infer_network(path, tmp_path / "out", **options)
    assert edges_in(tmp_path / "out") == EXPECTED


def test_a_predict_run_informs_the_network(matrix, tmp_path):
    near_misses = np.argwhere(np.triu((FITTED.edge_scores_ > -3) & ~FITTED.adjacency_))
    first, second = next((NAMES[i], NAMES[j]) for i, j in near_misses if i > 2)
    with claim_folder(tmp_path / "run", "predict") as run:
        rows = f"rank\tprotein_a\tprotein_b\tprobability\n1\t{second}\t{first}\t0.9\n2\tX\tY\t0.8\n"
        write(run.file("ranked.tsv"), rows)
        run.finish({})
    summary = infer_network(matrix, tmp_path / "out", knowledge=PriorFiles(odds=tmp_path / "run"))
    assert summary.n_prior_pairs == 1
    assert (first, second) in edges_in(tmp_path / "out") - EXPECTED


def test_a_study_reads_the_edges_and_its_run_informs_a_network(tmp_path):
    X, _ = simulate_network(150, 400)
    names = [f"P{gene}" for gene in range(150)]
    pd.DataFrame(X, columns=names).to_csv(tmp_path / "all.csv", index=False)
    pd.DataFrame(X[:25], columns=names).to_csv(tmp_path / "few.csv", index=False)
    write(tmp_path / "proteins.tsv", "\n".join(["id", *names]))
    infer_network(tmp_path / "all.csv", tmp_path / "network")
    read(tmp_path / "network" / "edges.tsv").iloc[::2, :2].to_csv(
        tmp_path / "known.csv", index=False
    )
    predict(write(tmp_path / "study.toml", STUDY), tmp_path / "run")
    plain = infer_network(tmp_path / "few.csv", tmp_path / "plain")
    knowledge = PriorFiles(odds=tmp_path / "run")
    informed = infer_network(tmp_path / "few.csv", tmp_path / "informed", knowledge=knowledge)
    assert informed.n_prior_pairs > 100 and informed.n_edges > plain.n_edges + 10


def test_files_of_forced_forbidden_and_given_edges_and_of_modules(matrix, tmp_path):
    real = min(edge for edge in EXPECTED if edge[0].startswith("G"))
    knowledge = PriorFiles(
        forced=write(tmp_path / "forced.tsv", "from\tto\nG28\tG29\n"),
        forbidden=write(tmp_path / "forbidden.tsv", "{}\t{}\nG3\tabsent\n".format(*real)),
        modules=write(tmp_path / "modules.csv", "gene,complex\nG3,a\nG4,a\n"),
    )
    infer_network(matrix, tmp_path / "out", knowledge=knowledge)
    assert ("G28", "G29") in edges_in(tmp_path / "out") - EXPECTED
    assert real not in edges_in(tmp_path / "out")
    assert read(tmp_path / "out" / "genes.tsv")["module"].nunique() == 29
    refit = infer_network(matrix, tmp_path / "refit", graph=tmp_path / "out" / "edges.tsv")
    assert refit.method == "given" and edges_in(tmp_path / "refit") == edges_in(tmp_path / "out")


def test_only_the_most_variable_genes_are_kept(matrix, tmp_path):
    infer_network(matrix, tmp_path / "out", top_genes=8)
    kept = nx.read_graphml(tmp_path / "out" / "network.graphml")
    assert set(kept) == set(TABLE.var().nlargest(8).index)


@pytest.mark.parametrize(
    ("field", "text", "message"),
    [
        ("forced", "a,b\nG3,G4\nG5,G99\n", "line 3, column 'b': 'G99' is not among the genes"),
        ("odds", "a,b,Probability\nG3,G4,1.5\n", "line 2.*from 0 to 1"),
        ("odds", "a,b,score\nG3,G4,1\n", "'probability' or 'odds'"),
        ("odds", "a,b,odds\nP1,P2,3\n", "none of these pairs"),
        ("modules", "gene,module\nG3,a\nG3,b\n", "line 3.*another module"),
    ],
)
def test_a_bad_file_is_named_and_leaves_nothing(matrix, tmp_path, field, text, message):
    knowledge = PriorFiles(**{field: write(tmp_path / "bad.csv", text)})
    with pytest.raises(InputError, match=f"bad.csv.*{message}"):
        infer_network(matrix, tmp_path / "out", knowledge=knowledge)
    assert not (tmp_path / "out").exists()


def test_top_pairs_are_those_of_a_full_sort():
    matrix = np.random.default_rng(0).normal(size=(600, 600))
    pairs = np.column_stack(np.triu_indices(600, 1))
    expected = pairs[np.argsort(-np.abs(matrix[*pairs.T]))[:500]]
    np.testing.assert_array_equal(top_pairs(matrix, 500, np.abs), expected)
