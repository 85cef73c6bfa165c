from dataclasses import replace

import numpy as np
import pytest
from sklearn.exceptions import ConvergenceWarning

from tests.network import oracles
from tests.network.oracles import GRAPHS, PAIRS, SIZE, N, S
from tests.reference import network as reference
from vicinal.network import GaussianNetwork, NetworkPrior, posterior, simulate_network

COST, SLAB = 1.0, 0.5
# Sampling noise is about half of this; without the Hastings ratio the error is 0.2 or more.
TOLERANCE = 0.02
HYBRID = 0.04  # its moves alone mix more slowly
PRIORS = {
    "sparse": NetworkPrior(),
    "density": NetworkPrior(density=0.3),
    "low degree": NetworkPrior(degree_penalty=0.8),
    "degree cap": NetworkPrior(max_degree=2),
    "triangles": NetworkPrior(triangles=1.2),
    "trees": NetworkPrior(trees=2.0),
    "hubs": NetworkPrior(hubs=0.3),
    "learned hubs": NetworkPrior(hubs=True),
    "modules": NetworkPrior(modules=[0, 0, 1, 1]),
    "learned modules": NetworkPrior(modules=True),
    "single edges": NetworkPrior(
        forced=[(0, 3)], forbidden=[(1, 2)], edge_odds={(0, 2): 0.1, (1, 3): 5.0}
    ),
    "combined": NetworkPrior(hubs=1.0, triangles=1.5, trees=1.0, modules=[0, 1, 1, 1]),
}
each_prior = pytest.mark.parametrize("prior", PRIORS.values(), ids=PRIORS)


def run(method, prior, sweeps, relax=True, slab=SLAB, **settings):
    """The greedy start, and each sampled graph's place in GRAPHS."""
    start = GaussianNetwork(prior=prior, **settings).fit_correlation(S, N).network_
    found = posterior.sample(
        replace(start.problem, edge_cost=COST, n_jobs=1),
        start.inner_edges,
        method,
        chains=2,
        sweeps=sweeps // 2,
        slab=slab,
        seed=0,
        relax=relax,
    )
    bits = np.zeros(SIZE**2)
    bits[[i * SIZE + j for i, j in PAIRS]] = 2 ** np.arange(len(PAIRS))
    owners = np.repeat(np.arange(sweeps), found.diagnostics.edge_counts.ravel())
    return start, np.bincount(owners, bits[found.draws], minlength=sweeps).astype(int), found


@each_prior
def test_metropolis_samples_exp_of_minus_h(prior):
    _, graphs, _ = run("metropolis", prior, 30_000)
    assert oracles.distance(graphs, oracles.profile_likelihoods(), prior, COST) < TOLERANCE


def test_metropolis_on_jacobi_inverses_samples_the_same():
    prior = PRIORS["combined"]
    _, graphs, _ = run("metropolis", prior, 30_000, inverse="jacobi")
    assert oracles.distance(graphs, oracles.profile_likelihoods(), prior, COST) < TOLERANCE


@each_prior
def test_the_hybrid_move_alone_samples_the_g_wishart_posterior(prior):
    start, graphs, _ = run("hybrid", prior, 40_000, relax=False)
    assert oracles.distance(graphs, oracles.flat_evidences(start.diagonal), prior, COST) < HYBRID


def test_hybrid_dynamics_with_relaxation_samples_the_same():
    prior = PRIORS["sparse"]
    start, graphs, _ = run("hybrid", prior, 40_000)
    assert oracles.distance(graphs, oracles.flat_evidences(start.diagonal), prior, COST) < HYBRID


@each_prior
def test_gibbs_samples_the_spike_and_slab_posterior(prior):
    _, graphs, found = run("gibbs", prior, 40_000)
    assert oracles.distance(graphs, oracles.slab_evidences(SLAB), prior, COST) < TOLERANCE
    shares = [(graphs >> bit & 1).mean() for bit in range(len(PAIRS))]
    np.testing.assert_allclose([found.probabilities[p] for p in PAIRS], shares, atol=0.012)


def test_gibbs_learns_the_scale_of_the_slab():
    _, graphs, _ = run("gibbs", PRIORS["sparse"], 60_000, slab=None)
    evidences = oracles.slab_evidences(None)
    assert oracles.distance(graphs, evidences, PRIORS["sparse"], COST) < TOLERANCE


@pytest.mark.parametrize("hastings", [True, False])
def test_the_plain_metropolis_passes_only_with_the_hastings_ratio(hastings):
    prior = PRIORS["sparse"]
    chain = reference.Metropolis(
        S.tolist(), N, COST, lambda edges: oracles.log_prior(prior, edges), hastings=hastings
    )
    places = {edges: place for place, edges in enumerate(GRAPHS)}
    graphs = [places[edges] for edges in chain.run(100_000)]
    distance = oracles.distance(graphs, oracles.profile_likelihoods(), prior, COST)
    assert distance < TOLERANCE if hastings else distance > 5 * TOLERANCE


@pytest.mark.parametrize("method", ["metropolis", "hybrid", "gibbs"])
def test_samplers_find_a_clear_network_and_say_that_they_converged(method):
    X, truth = simulate_network(30, 1500, "random")
    model = GaussianNetwork(method, random_state=0, n_sweeps=300).fit(X)
    assert (model.adjacency_ != truth).sum() / 2 <= 2
    assert model.diagnostics_.converged
    assert ((model.acceptance_ > 0.05) & (model.acceptance_ < 1)).all()
    sizes = [len(edges) for edges in model.sampled_networks()]
    assert sizes == model.diagnostics_.edge_counts.ravel().tolist()
    assert model.edge_probabilities_.sum() / 2 == pytest.approx(np.mean(sizes), rel=0.02)


def test_chains_lengthen_until_rivals_for_an_edge_have_mixed():
    random = np.random.default_rng(0)
    X = random.normal(size=(200, 8)).repeat(5, axis=1) + random.normal(0, 0.3, (200, 40))
    X[:, 1::5] = X[:, ::5] + random.normal(0, 0.05, (200, 8))
    with pytest.warns(ConvergenceWarning):
        GaussianNetwork("gibbs", n_sweeps=175, random_state=0).fit(X)
    model = GaussianNetwork("gibbs", random_state=0).fit(X)
    other = GaussianNetwork("gibbs", random_state=1).fit(X)
    assert model.diagnostics_.converged
    likely = model.edge_probabilities_ > 0.05
    assert np.std((model.edge_probabilities_ - other.edge_probabilities_)[likely]) < 0.08


def test_chains_stopped_early_are_reported():
    X, _ = simulate_network(60, 200)
    with pytest.warns(ConvergenceWarning, match="the chains disagree"):
        model = GaussianNetwork("hybrid", n_sweeps=6, random_state=0).fit(X)
    halves = model.diagnostics_.edge_counts.reshape(8, 3).astype(float)
    ratio = halves.mean(axis=1).var(ddof=1) / halves.var(axis=1, ddof=1).mean()
    assert model.diagnostics_.r_hat == pytest.approx(np.sqrt(2 / 3 + ratio))
