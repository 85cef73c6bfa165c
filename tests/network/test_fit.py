import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benches.network.cases import case
from tests.network import oracles
from tests.reference import network as reference
from vicinal.network import GaussianNetwork, NetworkPrior, jacobi_inverse, simulate_network

each_inverse = pytest.mark.parametrize("inverse", ["low-rank", "jacobi"])


@each_inverse
def test_the_marks_data_give_the_published_fits(real_data, inverse):
    marks = pd.read_csv(real_data / "networks" / "marks.tsv", sep="\t")
    butterfly = {
        ("mechanics", "vectors"): 0.3316,
        ("mechanics", "algebra"): 0.2352,
        ("vectors", "algebra"): 0.3266,
        ("algebra", "analysis"): 0.4514,
        ("algebra", "statistics"): 0.3639,
        ("analysis", "statistics"): 0.2563,
    }
    model = GaussianNetwork(inverse=inverse).fit(marks, edges=butterfly)
    assert model.network_.deviance == pytest.approx(0.8957120, abs=1e-6)
    assert model.network_.degrees_of_freedom == 4
    found = model.network_.edge_partial_correlations
    np.testing.assert_allclose(found, list(butterfly.values()), atol=5e-5)
    cycle = model.evaluate([(k, (k + 1) % 5) for k in range(5)])
    assert (cycle.deviance, cycle.degrees_of_freedom) == (pytest.approx(20.271653, abs=1e-5), 5)
    searched = GaussianNetwork(inverse=inverse, edge_cost=np.log(88) / 2).fit(marks)
    np.testing.assert_array_equal(searched.adjacency_, model.adjacency_)


@each_inverse
@given(size=st.integers(2, 45), degree=st.floats(0, 6), seed=st.integers(0, 99))
def test_the_inverse_matches_the_data_on_every_edge(inverse, size, degree, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(40, size)) + 2 * random.normal(size=(40, 1))
    graph = nx.to_numpy_array(nx.gnp_random_graph(size, degree / size, seed)) != 0
    model = GaussianNetwork(inverse=inverse).fit(X, edges=graph)
    free = graph | np.eye(size, dtype=bool)
    fitted, observed = np.linalg.inv(model.precision_), np.corrcoef(X.T)
    np.testing.assert_allclose(fitted[free], observed[free], atol=1e-4)
    assert not model.precision_[~free].any()
    misfit = (observed * model.precision_).sum() - np.linalg.slogdet(model.precision_)[1]
    expected = -20 * (misfit + size * np.log(2 * np.pi))
    assert model.network_.log_likelihood == pytest.approx(expected)


def test_log_probabilities_equal_the_plain_version_on_every_graph():
    prior = NetworkPrior(hubs=0.5, triangles=0.7, trees=0.4, degree_penalty=0.2, modules="aabb")
    model = GaussianNetwork(prior=prior, edge_cost=1.5).fit_correlation(oracles.S, oracles.N)
    found = [model.log_probability(edges) for edges in oracles.GRAPHS]
    priors = [oracles.log_prior(prior, edges) - 1.5 * len(edges) for edges in oracles.GRAPHS]
    np.testing.assert_allclose(found, oracles.profile_likelihoods() + priors, atol=1e-6)
    assert model.log_probability() == pytest.approx(max(found))


def test_jacobi_agrees_with_the_plain_version_and_a_warm_start_saves_steps():
    X, truth = simulate_network(20, 100)
    M = GaussianNetwork().fit(X, edges=truth).precision_
    V, cold = jacobi_inverse(M, tol=1e-9)
    plain, steps = reference.jacobi(M.tolist(), reference.identity(20))
    np.testing.assert_allclose(V, plain, atol=1e-7)
    assert cold < steps / 3
    M[0, 0] += 1e-6
    moved, warm = jacobi_inverse(M, V, tol=1e-9)
    np.testing.assert_allclose(moved, np.linalg.inv(M), atol=1e-8)
    assert warm < cold


@given(size=st.integers(1, 30), decades=st.integers(0, 7), seed=st.integers(0, 99))
def test_jacobi_converges_for_any_positive_definite_matrix(size, decades, seed):
    random = np.random.default_rng(seed)
    axes = np.linalg.qr(random.normal(size=(size, size)))[0]
    M = axes * np.logspace(0, -decades, size) @ axes.T
    V, _ = jacobi_inverse(M, random.normal(size=M.shape))
    np.testing.assert_allclose(V, np.linalg.inv(M), atol=1e-6 * 10**decades)


def test_jacobi_refuses_an_indefinite_matrix():
    with pytest.raises(ValueError, match="not positive definite"):
        jacobi_inverse([[1, 2], [2, 1]])


@pytest.mark.parametrize("name", ["ecoli70", "arth150", "sachs", "sp500"])
def test_jacobi_converges_on_real_data_where_the_plain_step_diverges(real_data, name):
    if name == "sachs":
        X = np.log(pd.read_csv(real_data / "networks" / "sachs.tsv", sep="\t"))
    elif name == "sp500":
        prices = pd.read_csv(real_data / "networks" / "sp500_prices.tsv", sep="\t")
        X = np.diff(np.log(prices), axis=0)
    else:
        X, _ = case(name)
    M = GaussianNetwork(rank_transform=False).fit(X).precision_
    assert np.linalg.eigvals(M / M.diagonal()[:, None]).real.max() > 2
    np.testing.assert_allclose(jacobi_inverse(M)[0], np.linalg.inv(M), atol=1e-7)


def test_both_inverses_give_the_same_network_on_strong_correlations(real_data):
    X, _ = case("ecoli70")
    default, jacobi = GaussianNetwork().fit(X), GaussianNetwork(inverse="jacobi").fit(X)
    np.testing.assert_allclose(
        jacobi.partial_correlations_, default.partial_correlations_, atol=1e-5
    )
