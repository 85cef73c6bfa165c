import _thread
import pickle
import threading
import time

import anndata
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.utils.estimator_checks import parametrize_with_checks

from benches.network.cases import f1
from vicinal import GaussianNetwork, InputError, NetworkPrior
from vicinal._core import runtime
from vicinal.network import simulate_network

pytestmark = pytest.mark.filterwarnings("ignore:the chains disagree")
each_method = pytest.mark.parametrize(
    "method", ["greedy", "anneal", "metropolis", "hybrid", "gibbs"]
)
X, TRUTH = simulate_network(25, 300)
NAMES = [f"g{gene}" for gene in range(25)]


def quick(method="greedy", **settings):
    return GaussianNetwork(method, n_sweeps=12, n_chains=2, random_state=0, **settings)


def is_positive_definite(model):
    return np.linalg.eigvalsh(model.precision_)[0] > 0 and np.isfinite(model.edge_scores_).all()


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([GaussianNetwork()])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@each_method
def test_threads_and_vector_instructions_change_nothing(method, simd_path):
    found = quick(method, n_jobs=3).fit(X)
    runtime.use_simd_path("portable")
    expected = quick(method, n_jobs=1).fit(X)
    np.testing.assert_array_equal(found.edge_scores_, expected.edge_scores_)
    np.testing.assert_array_equal(found.precision_, expected.precision_)


def test_threads_change_nothing_where_the_work_is_shared_out():
    random = np.random.default_rng(0)
    wide = random.normal(size=(60, 8)) @ random.normal(size=(8, 1600)) / 3
    wide += random.normal(size=wide.shape)
    one, many = (quick(n_jobs=n_jobs, likelihood="pseudo", tol=1e-2).fit(wide) for n_jobs in (1, 3))
    np.testing.assert_array_equal(many.precision_, one.precision_)


@pytest.mark.parametrize(
    "convert",
    [
        lambda X: X * np.logspace(-200, 200, 25),
        lambda X: X + 1e6,
        lambda X: np.asfortranarray(X, dtype=np.float32),
        lambda X: np.repeat(X, 2, axis=1)[:, ::2],
        sparse.csr_matrix,
        pd.DataFrame,
        pl.DataFrame,
        lambda X: anndata.AnnData(sparse.csr_matrix(X)),
    ],
)
def test_any_scale_layout_or_container_gives_the_same(convert):
    np.testing.assert_allclose(
        quick().fit(convert(X)).precision_, quick().fit(X).precision_, atol=1e-5
    )


def test_the_rank_transform_undoes_any_increasing_function():
    model = quick(rank_transform=True)
    assert f1(model.fit(np.exp(4 * X)).adjacency_, TRUTH) > 0.9
    np.testing.assert_array_equal(model.edge_scores_, model.fit(X).edge_scores_)


@each_method
def test_more_genes_than_samples(method):
    random = np.random.default_rng(0)
    wide = random.normal(size=(12, 3)) @ random.normal(size=(3, 60))
    model = quick(method).fit(wide + 0.3 * random.normal(size=wide.shape))
    assert is_positive_definite(model) and 0 < model.adjacency_.sum(axis=0).max() <= 4


@each_method
@pytest.mark.parametrize("n_samples", [20, 300])
def test_a_gene_that_is_the_sum_of_two_others(method, n_samples):
    model = quick(method).fit(np.column_stack([X, X[:, 3] + X[:, 9]])[:n_samples])
    assert is_positive_definite(model)
    assert model.adjacency_[25, [3, 9]].all()


@pytest.mark.parametrize("gaps", [False, True])
def test_constant_and_duplicate_genes_are_named_and_change_nothing_else(gaps):
    table = pd.DataFrame(X, columns=NAMES)
    table.insert(0, "flat", 0.1)
    table["copy"], table["empty"] = (5 - 3 * table["g2"]).round(3), np.nan
    if gaps:
        table.loc[:20, "copy"] = np.nan
    with pytest.warns(UserWarning) as warned:
        model = quick().fit(table)
    assert [str(w.message).split(": ")[1] for w in warned] == ["flat, empty", "copy (of g2)"]
    assert (model.constant_.tolist(), model.duplicates_) == ([0, 27], {26: 3})
    assert is_positive_definite(model)
    np.testing.assert_allclose(model.precision_[1:26, 1:26], quick().fit(X).precision_, atol=1e-6)


def test_gaps_neither_weaken_edges_nor_add_indirect_ones():
    random = np.random.default_rng(0)
    chain = random.normal(size=(1000, 8)).cumsum(axis=1)
    gappy = np.where(random.random(chain.shape) < 0.2, np.nan, chain)
    found, whole = quick().fit(gappy), quick().fit(chain)
    np.testing.assert_array_equal(found.adjacency_, whole.adjacency_)
    np.testing.assert_allclose(found.partial_correlations_, whole.partial_correlations_, atol=0.05)


@pytest.mark.parametrize("together", [False, True])
def test_barely_measured_genes_get_no_chance_edges(together):
    random = np.random.default_rng(0)
    noise = random.normal(size=(200, 100))
    noise[:, :50][np.broadcast_to(random.random((200, 1 if together else 50)), (200, 50)) < 0.9] = (
        np.nan
    )
    assert len(quick().fit(noise).edges_) <= 1


def test_a_correlation_or_covariance_matrix_gives_what_its_samples_do():
    for matrix in (np.corrcoef(X.T), np.cov(X.T)):
        found = quick().fit_correlation(matrix, len(X))
        np.testing.assert_allclose(found.precision_, quick().fit(X).precision_, atol=1e-6)


def test_an_indefinite_correlation_matrix_is_repaired():
    wide, truth = simulate_network(150, 120)
    wide[np.random.default_rng(0).random(wide.shape) < 0.05] = np.nan
    pairwise = pd.DataFrame(wide).corr()
    assert np.linalg.eigvalsh(pairwise)[0] < -0.05
    model = quick().fit_correlation(pairwise, 110)
    assert is_positive_definite(model) and f1(model.adjacency_, truth) > 0.6


def test_edges_by_name_position_or_matrix_and_pickling():
    model = pickle.loads(pickle.dumps(quick().fit(X, names=NAMES)))
    named = [(NAMES[j], NAMES[i]) for i, j in model.edges_]
    for edges in (named, model.edges_, model.adjacency_, sparse.csr_array(model.adjacency_)):
        assert model.log_probability(edges) == pytest.approx(model.log_probability())


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: quick("glasso").fit(X), "method must be one of 'greedy'"),
        (lambda: quick(prior="hub").fit(X), "a prior must be one of"),
        (lambda: quick(edge_cost=np.nan).fit(X), "edge_cost must be a number"),
        (lambda: NetworkPrior(density=1), "density must be a number from above 0 to below 1"),
        (lambda: quick().fit(np.ones((9, 3))), "two different genes that vary"),
        (lambda: quick().fit(sparse.csr_array((9, 60_000))), "more than the limit"),
        (lambda: quick().fit(X, edges=[("g1", "g2")]), "'g1', which is not among the genes"),
        (lambda: quick().fit(X, edges=[(1, 1)]), "to itself"),
        (lambda: quick().fit(X[:6], edges=~np.eye(25, dtype=bool)), "has no maximum"),
        (lambda: quick(prior=NetworkPrior(modules=[0, 1])).fit(X), "2 labels for 25 genes"),
        (lambda: quick(prior=NetworkPrior(edge_odds={(0, 1): -1})).fit(X), "0 or more"),
        (
            lambda: quick(prior=NetworkPrior(edge_odds={(0, 1): 2, (1, 0): 3})).fit(X),
            "two different edge odds",
        ),
        (
            lambda: quick(prior=NetworkPrior(forced=[(0, 1)], forbidden=[(1, 0)])).fit(X),
            "both forced and forbidden",
        ),
        (lambda: quick().fit_correlation(X, 300), "must be square"),
        (lambda: quick().fit_correlation([[1, 0.5], [0.2, 1]], 30), "mirror image"),
        (lambda: quick().fit_correlation([[1, 2], [2, 1]], 30), "outside -1 to 1"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()


@pytest.mark.parametrize("method", ["anneal", "gibbs"])
def test_ctrl_c_stops_a_run(method):
    threading.Timer(0.2, _thread.interrupt_main).start()
    start = time.perf_counter()
    with pytest.raises(KeyboardInterrupt):
        GaussianNetwork(method, n_sweeps=10**8).fit(X)
    assert time.perf_counter() - start < 3


@pytest.mark.parametrize("noise", ["lognormal", "standard_cauchy", "exponential"])
def test_independent_genes_with_long_tails_get_no_edges(noise):
    wild = getattr(np.random.default_rng(0), noise)(size=(200, 400))
    model = GaussianNetwork().fit(wild)
    assert model.ranked_ and len(model.edges_) <= 1
    assert len(GaussianNetwork(rank_transform=False).fit(wild).edges_) > 1
    assert not GaussianNetwork().fit(wild, edges=[(0, 1)]).ranked_
    assert not GaussianNetwork().fit(X).ranked_
