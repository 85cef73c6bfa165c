"""Nuisances make no edges, and leave the true ones."""

import anndata
import numpy as np
import pandas as pd
import pytest
from scipy import linalg

from benches.network.cases import case
from benches.network.nuisances import NUISANCES, batches, reads, sparse_reads, tree, triplicates
from benches.network.truths import Groups, expression
from vicinal import GaussianNetwork
from vicinal.network.ranking import top_pairs
from vicinal.network.samples import whitened
from vicinal.network.simulate import FAMILIES
from vicinal.stats.correlation import standardize, unit_rows

pytestmark = pytest.mark.filterwarnings("ignore:these genes are", "ignore:the chains disagree")


@pytest.mark.parametrize("nuisance", NUISANCES)
@pytest.mark.parametrize("shape", [(30, 100), (240, 100), (90, 500)])
def test_independent_genes_get_no_edges(nuisance, shape):
    random = np.random.default_rng(0)
    X = NUISANCES[nuisance](random.normal(size=shape), random)
    assert len(GaussianNetwork().fit(X).edges_) <= 3


@pytest.mark.parametrize("method", ["anneal", "metropolis", "hybrid", "gibbs"])
@pytest.mark.parametrize("nuisance", ["triplicates", "sparse counts"])
def test_every_method_knows_of_the_nuisance(method, nuisance):
    random = np.random.default_rng(0)
    X = NUISANCES[nuisance](random.normal(size=(90, 100)), random)
    model = GaussianNetwork(method, n_sweeps=12, n_chains=2, random_state=0)
    assert len(model.fit(X).edges_) <= 3


@pytest.mark.parametrize("nuisance", [name for name in NUISANCES if "sparse" not in name])
def test_true_edges_outlast_the_nuisance(nuisance):
    random = np.random.default_rng(0)
    X, truth = tree(300, 150, random, 0.7)
    found = GaussianNetwork().fit(NUISANCES[nuisance](X, random)).edges_.T
    # The neighbours of a gene that is barely measured are rightly linked with each other.
    assert truth[*found].sum() > 100 and (truth | truth @ truth)[*found].mean() > 0.85


def test_true_edges_are_found_in_sparse_counts():
    random = np.random.default_rng(0)
    X, truth = tree(150, 1500, random)
    counts = reads(1.6 * X, random, level=-1.7)
    found = truth[*GaussianNetwork().fit(counts).edges_.T]
    assert np.mean(counts == 0) > 0.7 and found.sum() > 25 and found.mean() > 0.6


def test_no_edge_rests_on_a_few_cells():
    random = np.random.default_rng(0)
    counts = sparse_reads(random.normal(size=(400, 60)), random)
    counts[:, :4] = 0
    counts[7, :2] = 20  # one cell
    counts[:10, 2], counts[8:18, 3] = 1, 1  # two cells of ten each
    counts[8:10, 2:4] = 9
    model = GaussianNetwork().fit(counts)
    assert {0, 1} <= set(model.constant_) and not {2, 3} & set(model.constant_)
    assert not len(model.edges_)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("shape", [(60, 2000), (100, 30), (300, 200)])
def test_independent_samples_are_left_alone(family, shape):
    X, _ = case(family, *shape)
    model = GaussianNetwork().fit(X)
    assert model.effective_samples_ == len(X) and not model.preparation_


def test_neither_a_strong_network_nor_modules_are_taken_for_a_nuisance():
    random = np.random.default_rng(0)
    assert not GaussianNetwork().fit(tree(300, 200, random, 0.85)[0]).preparation_
    modules = np.arange(120) % 4
    X = random.normal(size=(40, 4))[:, modules] + random.normal(0, 0.5, (40, 120))
    first, second = GaussianNetwork().fit(reads(X, random)).edges_.T
    assert len(first) > 100 and np.mean(modules[first] == modules[second]) > 0.85


def test_exact_copies_change_nothing():
    X, _ = case("scale-free", 12, 50)
    once, thrice = GaussianNetwork().fit(X), GaussianNetwork().fit(np.repeat(X, 3, axis=0))
    np.testing.assert_allclose(thrice.edge_scores_, once.edge_scores_, atol=1e-4)
    assert (thrice.n_samples_, thrice.effective_samples_) == (150, 50)
    ratings = np.random.default_rng(0).integers(3, size=(200, 3))
    assert GaussianNetwork().fit(ratings).effective_samples_ == 200


def test_the_effective_number_of_replicates_is_that_of_their_sources():
    random = np.random.default_rng(0)
    X = np.repeat(random.normal(size=(30, 2000)), 3, axis=0) + random.normal(0, 0.02, (90, 2000))
    assert GaussianNetwork().fit(X).effective_samples_ == pytest.approx(30, rel=0.1)


def test_technical_replicates_of_few_genes_are_merged():
    random = np.random.default_rng(0)
    X, truth = tree(40, 300, random)
    model = GaussianNetwork().fit(triplicates(X, random))
    assert 100 <= model.effective_samples_ <= 103 and model.adjacency_[truth].mean() > 0.9


def test_a_time_course_of_few_genes_is_worth_what_bartlett_says():
    random = np.random.default_rng(0)
    X = NUISANCES["a time course"](random.normal(size=(3000, 8)), random)
    expected = 3000 * (1 - 0.9**2) / (1 + 0.9**2)
    assert GaussianNetwork().fit(X).effective_samples_ == pytest.approx(expected, rel=0.2)
    sorted_rows = tree(8, 300, random)[0]
    assert (
        GaussianNetwork().fit(sorted_rows[np.argsort(sorted_rows[:, 0])]).effective_samples_ == 300
    )


@pytest.mark.parametrize("shape", [(40, 15), (15, 40)])
def test_whitening_is_its_formula(shape):
    values = standardize(np.random.default_rng(0).normal(size=shape).cumsum(axis=1))
    Z = unit_rows(values)
    K = Z.T @ Z
    root = linalg.sqrtm(K + np.trace(K) / len(K) * np.eye(len(K)))
    np.testing.assert_allclose(whitened(values), unit_rows(Z @ np.linalg.inv(root)), atol=1e-9)


def test_genes_that_lack_the_same_correlated_samples_get_no_edges():
    random = np.random.default_rng(0)
    X = triplicates(random.normal(size=(200, 100)), random)
    X[random.random(len(X)) < 0.9, :50] = np.nan
    assert len(GaussianNetwork().fit(X).edges_) <= 1


def test_known_batches_are_removed_among_few_genes():
    random = np.random.default_rng(0)
    clean = tree(10, 90, random)[0]
    X = batches(clean, random, 3)
    table = pd.DataFrame({"Batch": np.arange(90) % 3, "age": random.random(90)}).rename(str)
    expected = GaussianNetwork().fit(clean).adjacency_
    assert (GaussianNetwork().fit(X).adjacency_ != expected).sum() > 10
    for model in (
        GaussianNetwork().fit(X, covariates=table["Batch"].astype(str)),
        GaussianNetwork().fit(anndata.AnnData(X, table)),
    ):
        assert (model.adjacency_ == expected).all() and model.effective_samples_ == 88


def test_resampling_replicates_makes_no_stable_edges():
    random = np.random.default_rng(0)
    X = triplicates(random.normal(size=(60, 100)), random)
    assert GaussianNetwork(random_state=0).fit(X).stability(X, 10).max() <= 0.5


def test_an_edge_with_an_equal_rival_has_no_more_than_even_odds():
    random = np.random.default_rng(0)
    X = random.normal(size=(300, 400))
    X[:, 1] = X[:, 0] + 0.02 * X[:, 1]
    X[:, 2] += 1.5 * X[:, 0]  # It follows 0 or 1, and the data cannot say which.
    X[:, 4] += 1.5 * X[:, 3]
    model = GaussianNetwork(correlated_samples=True).fit(X)
    assert model.adjacency_[2, :2].sum() == 1 and model.edge_scores_[2, :2].max() < 1
    assert model.edge_scores_[3, 4] > 20


@pytest.mark.parametrize(
    ("name", "share", "ranking"), [("ecoli", 0.8, 0.75), ("lcl_protein", 0.8, 0.12)]
)
def test_edges_of_real_data_lie_within_operons_and_complexes(real_data, name, share, ranking):
    X, groups = expression(name)[0], Groups.of(name)
    model = GaussianNetwork().fit(X)
    true, false, joins = groups.judge(model.edges_)
    profiles = np.nan_to_num(standardize(X.T)).astype(np.float32)
    strongest = top_pairs(profiles @ profiles.T, len(model.edges_), np.abs)
    assert true / (true + false) > share and joins > groups.judge(strongest)[2]
    assert groups.balanced_ap(model.association_scores_) > ranking
