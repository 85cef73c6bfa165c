"""From observations to a network, by the method that a `GaussianNetwork` is set to."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from vicinal._core import network as _core
from vicinal.arrays import Floats, Singles
from vicinal.network import leverage, posterior, rivals
from vicinal.network.genes import Genes
from vicinal.network.observations import Observations
from vicinal.network.parameters import SAMPLERS
from vicinal.network.posterior import Posterior
from vicinal.network.prior import NetworkPrior
from vicinal.network.problem import Network, Problem, default_edge_cost
from vicinal.runtime import control, draw_seed

if TYPE_CHECKING:
    from vicinal.network.estimator import GaussianNetwork


@dataclass(frozen=True)
class Outcome:
    """The selected network, and a score for each pair of the usable genes."""

    network: Network
    scores: Singles
    score_name: str | None = None
    acceptance: Floats | None = None
    posterior: Posterior | None = None

    def doubts(self) -> Iterator[str]:
        if self.posterior and not (chains := self.posterior.diagnostics).converged:
            yield (
                f"the chains disagree (R-hat {chains.r_hat:.2f}, error of an edge's probability "
                f"{chains.probability_error:.2f}); "
                f"run more than {chains.edge_counts.shape[1]} sweeps"
            )
        if not self.network.converged:
            yield "the fit stopped short of its tolerance: some genes are almost collinear"


def pose(settings: GaussianNetwork, observations: Observations, names: Sequence[Any]) -> Problem:
    genes, n_samples = Genes(names, observations.usable), observations.effective_samples
    cost = settings.edge_cost
    if cost == "auto" or settings.method in SAMPLERS:
        cost = default_edge_cost("greedy", n_samples, len(genes.usable))
    prior = NetworkPrior.of(settings.prior).terms(genes, max(int(n_samples), 6))
    if (samples := observations.samples) and samples.is_sparse:
        values = samples.values[genes.usable]
        prior = prior.charging(*leverage.charges(values, observations.correlation, n_samples))
    return Problem(
        observations=observations,
        genes=genes,
        prior=prior,
        n_samples=n_samples,
        edge_cost=cost,
        inverse=settings.inverse,
        likelihood=settings.likelihood,
        tol=settings.tol,
        n_jobs=settings.n_jobs,
    )


def given(problem: Problem, edges: Any) -> Outcome:
    """A user's graph, whose edges are scored by the size of their partial correlations."""
    graph = problem.genes.required(edges, "the edges")
    network = problem.with_gaps_filled(graph).fit(graph)
    scores = np.zeros(problem.correlation.shape, dtype=np.float32)
    first, second = network.inner_edges.T
    scores[first, second] = scores[second, first] = abs(network.edge_partial_correlations)
    return Outcome(network, scores)


def infer(settings: GaussianNetwork, problem: Problem) -> Outcome:
    """Every method starts from the greedy network."""
    network, log_odds = problem.search()
    if settings.method in SAMPLERS:
        return _sample(settings, network, log_odds)
    found = Outcome(network, log_odds, "log_odds")
    if settings.method == "anneal":
        found = _anneal(settings, network)
    if problem.observations.is_whitened:
        rivals.discount(found.scores, found.network)
    return found


def _anneal(settings: GaussianNetwork, start: Network) -> Outcome:
    problem, sweeps = start.problem, settings.n_sweeps
    if sweeps == "auto":
        sweeps = posterior.default_sweeps("anneal", len(problem.correlation)) // 2
    work, seed = control(problem.n_jobs, "Annealing"), draw_seed(settings.random_state)
    fit, scores, acceptance = _core.anneal(
        work, problem, start.inner_edges, settings.n_chains, sweeps, seed
    )
    return Outcome(Network(problem, **fit), scores, "log_odds", np.array(acceptance))


def _sample(settings: GaussianNetwork, start: Network, log_odds: Singles) -> Outcome:
    problem, method, cost = start.problem, settings.method, settings.edge_cost
    if cost == "auto":
        cost = default_edge_cost(method, problem.n_samples, len(problem.correlation))
    found = posterior.sample(
        replace(problem, edge_cost=cost),
        start.inner_edges,
        method,
        chains=settings.n_chains,
        sweeps=None if settings.n_sweeps == "auto" else settings.n_sweeps,
        slab=None if settings.slab_scale == "auto" else settings.slab_scale,
        seed=draw_seed(settings.random_state),
    )
    # Pairs that no chain ever visited still have an order: that of the greedy search.
    unseen = 1e-7 / (1 + np.logaddexp(0, -log_odds)) if method != "gibbs" else 0
    scores = np.where(found.probabilities > 0, found.probabilities, unseen)
    np.fill_diagonal(scores, 0)
    if method != "gibbs":  # whose cost is no term of H(E)
        problem = replace(problem, edge_cost=cost)
    network = problem.fit(posterior.select(problem, found.probabilities))
    return Outcome(network, scores, "probability", found.diagnostics.acceptance, found)
