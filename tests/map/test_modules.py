"""Modules of genes: their grain, the background, memberships, eigengenes and names."""

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from scipy.cluster.hierarchy import average
from scipy.spatial.distance import pdist
from sklearn.metrics import adjusted_rand_score

from benches.map.truths import Case, members_of
from tests.map.test_command import TRACE, read, save_matrix
from vicinal import SimilarityMap
from vicinal.annotations import GeneSets, enriched_terms
from vicinal.map import nesting
from vicinal.map.profiles import unit_length
from vicinal.map.seeding import _average_linkage
from vicinal.preparation import prepare
from vicinal.workflows.map import make_map


def planted(sizes, n_noise, n_samples, loadings=(0.8, 0.9)):
    rng = np.random.default_rng(0)
    labels = np.repeat([*range(len(sizes)), -1], [*sizes, n_noise])
    profiles = rng.normal(size=(len(sizes), n_samples))
    shares = (rng.uniform(*loadings, len(labels)) * (labels >= 0))[:, None]
    noise = rng.normal(size=(len(labels), n_samples))
    return shares * profiles[labels] + np.sqrt(1 - shares**2) * noise, labels, profiles


def fit(values, **options):
    return SimilarityMap(**{"fast": True, "method": "sparse", "random_state": 0} | options).fit(
        values
    )


@pytest.mark.parametrize(
    ("sizes", "n_noise", "n_samples", "loadings"),
    [
        ([15] * 45, 0, 50, (0.8, 0.9)),
        ([50] * 3, 450, 20, (0.9, 0.95)),
        ([400, 100, 20], 200, 60, (0.5, 0.95)),
        ([60], 400, 40, (0.8, 0.9)),
        ([20] * 20, 300, 60, (0.7, 0.95)),
    ],
)
def test_modules_of_any_size_are_found_and_noise_is_left_out(sizes, n_noise, n_samples, loadings):
    values, labels, _ = planted(sizes, n_noise, n_samples, loadings)
    model = fit(values)
    assert model.n_clusters_ == len(sizes)
    assert adjusted_rand_score(labels, model.labels_) > 0.93
    assert np.sum(model.labels_[labels < 0] >= 0) <= 0.05 * n_noise
    assert model.memberships_.sum(axis=1) == pytest.approx(1)


NOISE = {
    "few samples": lambda rng: rng.normal(size=(800, 8)),
    "many samples": lambda rng: rng.normal(size=(400, 300)),
    "heavy tails": lambda rng: rng.standard_t(3, (600, 40)),
    "sparse counts": lambda rng: np.log1p(rng.poisson(0.15, (500, 30))),
    "triplicates": lambda rng: (
        rng.normal(size=(600, 12)).repeat(3, 1) + rng.normal(0, 0.3, (600, 36))
    ),
    "a batch": lambda rng: rng.normal(size=(600, 30)) + rng.normal(size=(600, 2)).repeat(15, 1),
    "a time course": lambda rng: rng.normal(size=(600, 20)).cumsum(axis=1),
}


@pytest.mark.parametrize("kind", NOISE)
def test_unrelated_genes_are_one_cluster(kind):
    values = NOISE[kind](np.random.default_rng(0))
    assert fit(values[values.std(axis=1) > 0]).n_clusters_ == 1


def test_counts_with_depth_and_batches_are_one_cluster():
    rng = np.random.default_rng(0)
    levels = rng.normal(4, 1.5, (800, 1)) + rng.normal(0, 0.7, 36) + rng.normal(0, 0.2, (800, 36))
    counts = rng.poisson(np.exp(levels + rng.normal(0, 0.4, (800, 3)).repeat(12, 1)))
    for batches in (None, {"batch": np.repeat(list("abc"), 12)}):
        assert fit(prepare(counts, covariates=batches).values).n_clusters_ == 1


def test_steady_genes_are_no_module_when_many_others_rise():
    rng = np.random.default_rng(0)
    changes = 0.4 * rng.normal(size=(4, 40)).repeat([90, 70, 50, 30], axis=0)
    logs = rng.normal(4, 1, (600, 1)) + rng.normal(0, 0.35, (600, 40)) + rng.normal(0, 0.5, 40)
    counts = rng.poisson(np.exp(logs + np.pad(changes, [(0, 360), (0, 0)])))
    assert np.mean(fit(prepare(counts).values).labels_[240:] < 0) > 0.9


NUISANCES = {
    "a batch": lambda rng, x: x + rng.normal(0, 0.5, (len(x), 2)).repeat(20, 1),
    "a time course": lambda rng, x: x + rng.normal(0, 0.15, x.shape).cumsum(axis=1),
    "triplicates": lambda rng, x: x.repeat(3, 1) + rng.normal(0, 0.3, (len(x), 120)),
}


@pytest.mark.parametrize("kind", NUISANCES)
def test_a_nuisance_neither_splits_modules_nor_makes_them_of_noise(kind):
    values, labels, _ = planted([200, 100, 50], 300, 40, (0.7, 0.95))
    model = fit(NUISANCES[kind](np.random.default_rng(1), values))
    assert model.n_clusters_ == 3
    assert np.mean(model.labels_[labels < 0] < 0) > 0.9


@pytest.mark.parametrize(
    ("name", "least"), [("LCL proteins; complexes", 0.17), ("E. coli; regulons", 0.26)]
)
def test_real_modules_match_known_groups(real_data, name, least):
    """The best of Leiden, ICA and WGCNA scores 0.14 and 0.22."""
    case = Case.of(name)
    assert case.score(members_of(fit(case.values).labels_)) > least


def test_memberships_are_as_sure_as_they_are_right():
    values, labels, _ = planted([150] * 4, 600, 25, (0.5, 0.7))
    model = fit(values)
    assert model.n_clusters_ == 4
    planted_as = [np.bincount(labels[model.labels_ == c] + 1).argmax() - 1 for c in range(4)]
    stated = model.memberships_ - model.background_[:, None] / 4
    is_right = labels[:, None] == planted_as
    for low, high in [(0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1)]:
        inside = (low < stated) & (stated <= high)
        assert is_right[inside].mean() == pytest.approx(stated[inside].mean(), abs=0.08)


def test_a_gene_with_one_read_is_not_sure_of_a_module():
    values, _, profiles = planted([40] * 3, 100, 30)
    lone = np.eye(30)[profiles.argmax(axis=1).repeat(4)]
    assert np.all(fit(np.vstack([lone, values])).labels_[:12] == -1)


def test_neither_the_seed_nor_the_order_of_genes_matters():
    values = planted([30] * 8, 200, 16, (0.6, 0.9))[0]
    model, order = fit(values), np.random.default_rng(0).permutation(len(values))
    assert_array_equal(fit(values, random_state=1, n_jobs=1).memberships_, model.memberships_)
    assert adjusted_rand_score(model.labels_[order], fit(values[order]).labels_) > 0.98


def test_the_tree_is_scipys():
    rows = unit_length(np.random.default_rng(0).normal(size=(200, 12)).repeat([40] + [1] * 199, 0))
    expected = average(pdist(rows.astype(float), "cosine"))[:, 2]
    assert np.sort(_average_linkage(rows)[:, 2]) == pytest.approx(expected, abs=1e-5)


def test_genes_beyond_the_sample_find_their_modules(monkeypatch):
    monkeypatch.setattr(nesting, "_MOST_GENES", 300)
    values, labels, _ = planted([100] * 3, 500, 40)
    assert adjusted_rand_score(labels, fit(values).labels_) > 0.95


@pytest.mark.parametrize("options", [{"n_clusters": 3}, {"grouping": "clusters"}])
def test_clusters_hold_every_row(options):
    assert fit(planted([40] * 3, 60, 20)[0], **options).labels_.min() == 0


def test_an_eigengene_is_the_first_principal_component():
    values, _, profiles = planted([60, 30], 50, 30)
    model = fit(10 + values * np.arange(1, 141)[:, None])
    for cluster, eigengene in enumerate(model.eigengenes_):
        rows = values[model.labels_ == cluster]
        rows = (rows - rows.mean(axis=1, keepdims=True)) / rows.std(axis=1, keepdims=True)
        assert abs(eigengene @ np.linalg.svd(rows)[2][0]) == pytest.approx(np.sqrt(30))
        assert np.corrcoef(eigengene, profiles[cluster])[0, 1] > 0.97


def test_unassigned_genes_are_in_the_background_of_enrichment():
    sets = GeneSets.from_pairs((f"g{n}", "in" if n < 4 else "out") for n in range(10))
    (found,) = enriched_terms([0] * 4 + [-1] * 6, sets)
    assert (found.term, found.p_value) == ("in", pytest.approx(1 / 210))


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    values, _, profiles = planted([80, 40], 200, 30)
    genes, samples = [f"g{n}" for n in range(320)], [f"s{n}" for n in range(30)]
    traits = {"sample": samples, "weight": 20 - profiles[1], "sex": ["F", "M", None] * 10}
    pl.DataFrame(traits).write_csv(folder / "s.csv")
    sets = {"T1\ta few": genes[:10], "T2\tmost": genes[80:110], "T3\tall": genes}
    (folder / "a.gmt").write_text("".join("\t".join([t, *own]) + "\n" for t, own in sets.items()))
    return folder, save_matrix(folder / "m.tsv", values, genes, samples), profiles


def test_the_folder_holds_eigengenes_traits_and_fair_names(files, open_page):
    folder, matrix, profiles = files
    out = folder / "genes"
    summary = make_map(matrix, out, samples=folder / "s.csv", annotations=folder / "a.gmt")
    genes = read(out / "genes.tsv")
    assert summary.n_unassigned == genes["cluster"].null_count() == pytest.approx(200, abs=5)
    assert genes["x"].null_count() == 0 and genes["membership"][120:].median() < 0.01
    assert np.corrcoef(read(out / "eigengenes.tsv")["cluster_2"], profiles[1])[0, 1] > 0.97
    assert read(out / "traits.tsv")["weight"][1] < -0.97
    assert "a few" in read(out / "enrichment.tsv")["name"]
    assert read(out / "clusters.tsv")["term_name"].to_list() == [None, "most"]
    assert (out / "heatmap.png").read_bytes().startswith(b"\x89PNG")
    page = open_page(out / "map.html")
    assert len(page.evaluate(TRACE, "genes")["x"]) == 320
    assert page.evaluate("document.getElementById('heatmap-1').data[0].y") == ["1", "2 most"]


def test_samples_take_the_colours_of_their_table(files, open_page):
    folder, matrix, profiles = files
    make_map(matrix, folder / "samples", of="samples", samples=folder / "s.csv")
    page = open_page(folder / "samples/map.html")
    page.select_option("#colour", "property sex")
    assert page.locator("#keys span").all_inner_texts() == ["sex: F (10)", "sex: M (10)"]
    page.select_option("#colour", "property weight")
    shades = page.evaluate(TRACE, "genes")["marker"]["color"]
    assert shades == pytest.approx(20 - profiles[1], abs=0.01)
