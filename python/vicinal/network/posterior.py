"""Running the samplers, and reading edge probabilities and convergence from their chains."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vicinal._core import network as _core
from vicinal.arrays import Codes, Floats, Indices, Singles
from vicinal.network.problem import Problem
from vicinal.runtime import control

MAX_R_HAT = 1.1
MAX_PROBABILITY_ERROR = 0.05
LEAST_PROBABILITY = 0.25
"""No edge below this is selected, however few there are above it."""

_MAX_EXTENSION = 6
_GIBBS_WORK = 40_000_000
"""Sweeps times genes squared, some seconds' worth. Small networks may run on for that long."""
_LEAPFROG_STEPS = 16


@dataclass(frozen=True)
class Diagnostics:
    """How far the chains of a sampler can be trusted.

    Attributes
    ----------
    r_hat : float
        The split R-hat of the number of edges: 1 when all halves of all chains agree.
    probability_error : float
        The typical (root mean square) standard error of an edge's probability, from the spread
        between chains, over the pairs with a probability above 0.05.
    acceptance : array of shape (n_chains,)
        The share of proposed flips that were accepted. Gibbs rejects nothing; its figure is the
        share of visits that changed a gene's edges.
    edge_counts : array of shape (n_chains, n_sweeps)
        The number of edges after each sweep past the warm-up.
    """

    r_hat: float
    probability_error: float
    acceptance: Floats
    edge_counts: Codes

    @property
    def converged(self) -> bool:
        """Whether R-hat is at most 1.1 and the error of the probabilities at most 0.05."""
        return self.r_hat <= MAX_R_HAT and self.probability_error <= MAX_PROBABILITY_ERROR


@dataclass(frozen=True)
class Posterior:
    """What the chains found, among the usable genes."""

    probabilities: Singles
    diagnostics: Diagnostics
    draws: Codes
    """The edges after every sweep of every chain, each as ``i * size + j``."""

    def graphs(self) -> list[Indices]:
        edges = np.column_stack(np.divmod(self.draws.astype(np.int64), len(self.probabilities)))
        return np.split(edges, np.cumsum(self.diagnostics.edge_counts)[:-1])


def default_sweeps(method: str, size: int) -> int:
    """Fewer as the genes grow: a sweep costs their cube, and its edge count varies less."""
    if method == "gibbs":
        return int(np.clip(7000 // size, 32, 2000))
    return int(np.clip(40_000 // size, 100, 4000))


def sample(
    problem: Problem,
    start: Indices,
    method: str,
    *,
    chains: int,
    sweeps: int | None,
    slab: float | None,
    seed: int,
    relax: bool = True,
) -> Posterior:
    """Run the chains: for ``sweeps`` sweeps, or for ``None`` until they agree."""
    size = len(problem.correlation)
    planned = sweeps or default_sweeps(method, size)
    affordable = _GIBBS_WORK // size**2 if method == "gibbs" else 0
    most = sweeps or max(_MAX_EXTENSION * planned, affordable)
    settings = {
        "method": method,
        "chains": chains,
        "max_sweeps": most,
        "target_r_hat": MAX_R_HAT,
        "seed": seed,
        "steps": _LEAPFROG_STEPS,
        "relax": relax,
        "slab": slab,
    }
    while True:
        found = _run(problem, start, settings | {"warm_up": planned // 3, "sweeps": planned})
        done = found.diagnostics.edge_counts.shape[1]
        if found.diagnostics.converged or 2 * done > most:
            return found
        # The number of edges settles before rivals for one edge have often changed places. The
        # error falls as the root of the length.
        excess = found.diagnostics.probability_error / MAX_PROBABILITY_ERROR
        planned = min(most, int(2 * done * max(1, excess**2)))


def _run(problem: Problem, start: Indices, settings: dict[str, Any]) -> Posterior:
    size, chains = len(problem.correlation), settings["chains"]
    runner = control(problem.n_jobs, "Sampling")
    traces, r_hat = _core.sample(runner, problem, start, settings)
    estimates = [_probabilities(trace, size) for trace in traces]
    mean = sum(estimates[1:], estimates[0]) / np.float32(chains)
    likely = mean > 0.05
    spread = np.array([estimate[likely] for estimate in estimates]).var(axis=0, ddof=1)
    diagnostics = Diagnostics(
        r_hat=r_hat,
        probability_error=float(np.sqrt(spread.sum() / max(len(spread), 1) / chains)),
        acceptance=np.array([trace["acceptance"] for trace in traces]),
        edge_counts=np.array([trace["edge_counts"] for trace in traces]),
    )
    return Posterior(mean, diagnostics, np.concatenate([trace["edges"] for trace in traces]))


def select(problem: Problem, probabilities: Singles) -> Indices:
    """The likeliest edges, as many as give the highest expected F1."""
    pairs = np.argwhere(probabilities > LEAST_PROBABILITY)
    pairs = pairs[pairs[:, 0] < pairs[:, 1]]
    pairs = pairs[np.argsort(-probabilities[*pairs.T], kind="stable")]
    chances = probabilities[*pairs.T].astype(np.float64)
    expected = probabilities.sum(dtype=np.float64) / 2
    f1 = 2 * np.cumsum(chances) / (np.arange(1, len(pairs) + 1) + expected)
    pairs = pairs[: np.argmax(np.append(0, f1))]
    # Each sampled graph keeps to the cap on degrees, but their union need not.
    room = np.full(len(probabilities), problem.prior.max_degree)
    if (np.bincount(pairs.ravel(), minlength=len(room)) <= room).all():
        return pairs
    kept = []
    for pair, chance in zip(pairs, chances, strict=False):
        if chance == 1 or room[pair].min() > 0:
            room[pair] -= 1
            kept.append(pair)
    return np.array(kept)


def _probabilities(trace: dict[str, Any], size: int) -> Singles:
    if trace["probabilities"] is not None:
        return trace["probabilities"]
    codes, visits = np.unique(trace["edges"], return_counts=True)
    shares = np.zeros((size, size), dtype=np.float32)
    first, second = np.divmod(codes, size)
    shares[first, second] = shares[second, first] = visits / len(trace["edge_counts"])
    return shares
