import networkx as nx
import numpy as np
import pytest

from benches.network.cases import aupr, case, f1
from vicinal.network import GaussianNetwork, NetworkPrior, simulate_network
from vicinal.network.simulate import FAMILIES

pytestmark = pytest.mark.filterwarnings("ignore:the chains disagree")


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("likelihood", ["full", "pseudo"])
def test_enough_samples_give_the_true_graph(family, likelihood):
    X, truth = simulate_network(80, 4000, family)
    model = GaussianNetwork(likelihood=likelihood).fit(X)
    assert f1(model.adjacency_, truth) > 0.97
    assert aupr(model.edge_scores_, truth) > 0.99


@pytest.mark.parametrize("n_samples", [8, 30, 200])
@pytest.mark.parametrize("likelihood", ["full", "pseudo"])
def test_noise_gives_almost_no_edges(n_samples, likelihood):
    X = np.random.default_rng(0).normal(size=(n_samples, 1000))
    assert len(GaussianNetwork(likelihood=likelihood).fit(X).edges_) <= 5


def test_gibbs_finds_almost_nothing_in_noise():
    X = np.random.default_rng(0).normal(size=(100, 200))
    assert len(GaussianNetwork("gibbs", random_state=0).fit(X).edges_) <= 2


def test_scores_are_exact_changes_of_h_between_chordal_graphs():
    X = np.random.default_rng(0).normal(size=(300, 6)).cumsum(axis=1)
    model = GaussianNetwork(prior="sparse").fit(X)
    chain = {(k, k + 1) for k in range(5)}
    assert set(map(tuple, model.edges_.tolist())) == chain
    for pair in [*chain, (0, 2), (2, 4)]:
        change = model.log_probability(chain | {pair}) - model.log_probability(chain - {pair})
        assert model.edge_scores_[pair] == pytest.approx(change, abs=1e-3)


def test_the_search_removes_an_edge_that_later_ones_explain():
    random = np.random.default_rng(0)
    causes = random.normal(size=(2000, 4))
    effects = causes.sum(axis=1, keepdims=True) + random.normal(size=(2000, 2))
    X = np.column_stack([effects, causes])
    assert np.abs(np.triu(np.corrcoef(X.T), 1)).argmax() == 1
    assert not GaussianNetwork().fit(X).adjacency_[0, 1]


@pytest.mark.parametrize("method", ["greedy", "anneal", "metropolis"])
def test_both_inverses_give_the_same_network(method):
    X, _ = simulate_network(16, 600, "random")
    default, jacobi = (
        GaussianNetwork(method, inverse=inverse, n_sweeps=60, random_state=0).fit(X)
        for inverse in ("low-rank", "jacobi")
    )
    np.testing.assert_allclose(jacobi.precision_, default.precision_, atol=1e-5)


def test_annealing_beats_greedy_on_a_rugged_landscape(real_data):
    X, _ = case("ecoli70", seed=1)
    annealed = GaussianNetwork("anneal", n_sweeps=60, n_chains=2, random_state=0).fit(X)
    assert annealed.log_probability() > GaussianNetwork().fit(X).log_probability() + 1
    assert annealed.log_probability() == pytest.approx(annealed.log_probability(annealed.edges_))


def degree_spread(graph):
    degrees = np.array([degree for _, degree in graph.degree])
    return degrees.var() / degrees.mean()


def cycles_per_edge(graph):
    return len(nx.cycle_basis(graph)) / len(graph.edges)


@pytest.mark.parametrize("method", ["greedy", "gibbs"])
@pytest.mark.parametrize(
    ("setting", "statistic", "sign"),
    [
        ({"density": 0.005}, nx.density, -1),
        ({"degree_penalty": 0.5}, degree_spread, -1),
        ({"triangles": 2.0}, nx.transitivity, 1),
        ({"trees": 4.0}, cycles_per_edge, -1),
        ({"hubs": 0.3}, degree_spread, 1),
    ],
)
def test_each_prior_moves_its_own_statistic(method, setting, statistic, sign):
    X, _ = simulate_network(60, 150, "cluster")
    plain, moved = (
        GaussianNetwork(method, prior, n_sweeps=40, random_state=0).fit(X).adjacency_
        for prior in (NetworkPrior(density=0.05), NetworkPrior(**{"density": 0.05} | setting))
    )
    before, after = statistic(nx.Graph(plain)), statistic(nx.Graph(moved))
    assert sign * (after - before) > 0.1 * before


@pytest.mark.parametrize("method", ["greedy", "gibbs"])
@pytest.mark.parametrize("given", [True, False])
def test_the_module_prior_draws_edges_into_modules(method, given):
    X, _ = simulate_network(100, 250, "cluster")
    blocks = np.arange(100) // 20
    plain, moved = (
        GaussianNetwork(method, prior, n_sweeps=40, random_state=0).fit(X)
        for prior in ("sparse", NetworkPrior(modules=blocks if given else True))
    )
    between = blocks[:, None] != blocks
    assert moved.adjacency_[between].sum() < plain.adjacency_[between].sum()
    assert moved.adjacency_[~between].sum() > plain.adjacency_[~between].sum()
    assert (moved.modules_[:, None] == moved.modules_)[between].mean() < 0.05


@pytest.mark.parametrize("method", ["greedy", "anneal", "metropolis", "hybrid", "gibbs"])
def test_forced_and_forbidden_edges_and_the_cap_always_hold(method):
    X, truth = simulate_network(20, 500)
    real, false = np.argwhere(np.triu(truth))[:3], np.argwhere(np.triu(~truth, 1))[-1:]
    prior = NetworkPrior(forced=false, forbidden=real, max_degree=3)
    found = GaussianNetwork(method, prior, n_sweeps=30, random_state=0).fit(X).adjacency_
    assert found[*false.T].all() and not found[*real.T].any()
    assert found.sum(axis=0).max() == 3 < truth.sum(axis=0).max()


def test_prior_odds_bring_out_weak_edges():
    X, truth = simulate_network(100, 60, "random")
    hinted = truth | (np.add.outer(np.arange(100), np.arange(100)) % 30 == 0)
    informed = GaussianNetwork(prior=NetworkPrior(edge_odds=np.where(hinted, 20, 1))).fit(X)
    assert f1(informed.adjacency_, truth) > f1(GaussianNetwork().fit(X).adjacency_, truth) + 0.15


def test_the_path_runs_from_sparse_to_dense():
    model = GaussianNetwork().fit(simulate_network(60, 200)[0])
    path = model.path()
    sizes = [len(network.edges) for network in path]
    assert sizes == sorted(sizes) and sizes[0] < len(model.edges_) < sizes[-1]
    assert [network.edge_cost for network in model.path([3, 1])] == [3, 1]


def test_bootstrap_stability_tells_true_edges_from_false():
    X, truth = simulate_network(40, 400)
    X[:, 5], X[0, 5] = 0, 1  # constant in a third of the resamples
    truth[5] = truth[:, 5] = False
    shares = GaussianNetwork(random_state=0).fit(X).stability(X, 40)
    assert shares[truth].mean() > 0.85 and shares[~truth].mean() < 0.02
    assert ((shares > 0.1) & (shares < 0.9)).any()
