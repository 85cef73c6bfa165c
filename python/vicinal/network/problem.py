"""One data set under one prior, and the networks fitted to it."""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from vicinal._core import network as _core
from vicinal.arrays import Floats, Indices, Mask, Singles
from vicinal.errors import NoMaximumError
from vicinal.network.association import Association
from vicinal.network.genes import Genes
from vicinal.network.observations import Observations
from vicinal.network.prior import PriorTerms
from vicinal.runtime import control

NO_EDGES: Indices = np.empty((0, 2), dtype=np.int64)

_TYPICAL_COUPLING = 0.15
_GIBBS_COST = 0.2
# Under likelihood="auto", the full likelihood is searched up to this many genes, and edges x genes.
_FULL_GENES = 2500
_FULL_WORK = 5_000_000
_COLLINEAR_PRECISION = 1e5
_SINGULAR_PRECISION = 1e7
# Gaps are refilled until the edges move by this many standard errors, within a limit on the rounds
# and on rounds x genes².
_EM_CHANGE = 0.05
_EM_ROUNDS = 30
_EM_WORK = 40_000_000


def default_edge_cost(method: str, n_samples: float, n_genes: int) -> float:
    """What an edge's free parameter costs.

    Metropolis and hybrid dynamics pay the usual ½ ln n. The most probable network is sparser than a
    typical one, so a search for it pays less. Gibbs integrates the parameter out.
    """
    if method == "gibbs":
        return _GIBBS_COST
    spread = 1 if method in ("metropolis", "hybrid") else _TYPICAL_COUPLING
    # Small samples flatter the best of many pairs: Fisher's variance is 1 / (n - 3), not 1 / n.
    flattery = 3 * math.log(math.comb(n_genes, 2)) / (n_samples - 3)
    return math.log1p(n_samples * spread**2) / 2 + flattery


@dataclass(frozen=True)
class Problem:
    """What every search needs. The core reads these attributes by name."""

    observations: Observations
    genes: Genes
    prior: PriorTerms
    n_samples: float
    edge_cost: float
    inverse: str
    likelihood: str
    tol: float
    n_jobs: int | None

    @property
    def correlation(self) -> Floats:
        return self.observations.correlation

    @cached_property
    def association_scores(self) -> Singles:
        """Among all genes."""
        return self.spread(Association(self.correlation).whole(), 0)

    def fit(self, edges: Indices) -> Network:
        """Maximum likelihood on edges between places among the usable genes."""
        with suppress(NoMaximumError):
            network = Network(self, **_core.fit(control(self.n_jobs), self, edges))
            if network.diagonal.max() < _SINGULAR_PRECISION:
                return network
        raise NoMaximumError(
            "the likelihood has no maximum on this graph: it is too dense for "
            f"{self.observations.n_samples:,.0f} samples, or a gene is an exact sum of its "
            "neighbours"
        )

    def greedy(self, start: Indices = NO_EDGES) -> tuple[Network, Singles]:
        """A local minimum of H(E), and every pair's score there."""
        size = len(self.correlation)
        # Whitening bends weak correlations a little, and the full likelihood would fit that too.
        is_full = size <= _FULL_GENES and not self.observations.is_whitened
        automatic = _FULL_WORK // size if is_full else None
        limit = {"auto": automatic, "full": size**2, "pseudo": None}[self.likelihood]
        fit, scores = _core.greedy(control(self.n_jobs, "Searching"), self, start, limit)
        return Network(self, **fit), scores

    def search(self) -> tuple[Network, Singles]:
        """`greedy`, after mending what the data lack. The network knows the mended problem."""
        problem = self
        if not self.observations.is_collinear():
            with suppress(NoMaximumError):
                problem = self.with_gaps_filled()
                network, scores = problem.greedy()
                if network.diagonal.max() < _COLLINEAR_PRECISION:
                    return network, scores
        return replace(problem, observations=problem.observations.with_ridge()).greedy()

    def with_gaps_filled(self, edges: Indices | None = None) -> Problem:
        """Expectation-maximisation, on these edges or else with a quick search now and then."""
        if self.observations.gappy_values is None:
            return self
        rough = replace(self, likelihood="pseudo", inverse="low-rank", tol=1e-2)
        # Until the gaps are filled they shrink the correlations, which already discounts them.
        discount = self.observations.effective_samples / self.observations.n_samples
        rough = replace(rough, n_samples=self.n_samples / discount)
        start = NO_EDGES if edges is None else edges
        for turn in range(np.clip(_EM_WORK // len(self.correlation) ** 2, 1, _EM_ROUNDS)):
            # An edge dropped before its correlation has recovered would never return.
            searching = edges is None and turn % 4 == 0
            network = rough.greedy(start)[0] if searching else rough.fit(start)
            start = network.inner_edges
            before = rough.correlation[*start.T]
            refilled = rough.observations.refilled(network.inner_precision())
            rough = replace(rough, observations=refilled, n_samples=self.n_samples)
            change = np.abs(rough.correlation[*start.T] - before) / (1 - before**2)
            settled = change.sum() * math.sqrt(self.n_samples) <= _EM_CHANGE * len(change)
            if settled and (searching or edges is not None):
                break
        return replace(self, observations=rough.observations)

    def spread(self, matrix: Singles, fill: float) -> Singles:
        """From the usable genes to all."""
        usable, size = self.genes.usable, len(self.genes.names)
        if len(usable) == size:
            return matrix
        whole = np.full((size, size), fill, dtype=matrix.dtype)
        whole[np.ix_(usable, usable)] = matrix
        return whole


@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """An edge set with its maximum-likelihood precision matrix, for standardised genes.

    Attributes
    ----------
    edges : array of shape (n_edges, 2)
        Columns of the input, the lower first.
    edge_partial_correlations : array of shape (n_edges,)
    adjacency, precision, partial_correlations : arrays of shape (p, p)
        Built on first use.
    log_probability : float
        -H(E). Differences between networks on the same data are log posterior odds.
    log_likelihood, deviance, degrees_of_freedom
        The last two test the network against the complete graph.
    edge_cost : float
        What each edge was charged in H(E), besides the prior.
    n_iter : int
    converged : bool
    """

    problem: Problem
    inner_edges: Indices
    couplings: Floats
    diagonal: Floats
    misfit: float
    energy: float
    n_iter: int
    converged: bool
    modules: list[int] | None

    def __repr__(self) -> str:
        return f"<Network: {len(self.edges)} edges, log-probability {self.log_probability:.2f}>"

    @property
    def edges(self) -> Indices:
        return self.problem.genes.usable[self.inner_edges]

    @property
    def edge_partial_correlations(self) -> Floats:
        return -self.couplings / np.sqrt(self.diagonal[self.inner_edges].prod(axis=1))

    @property
    def edge_cost(self) -> float:
        return self.problem.edge_cost

    @property
    def log_probability(self) -> float:
        return -self.energy

    @property
    def log_likelihood(self) -> float:
        constant = len(self.diagonal) * math.log(2 * math.pi)
        return -self.problem.n_samples / 2 * (self.misfit + constant)

    @property
    def deviance(self) -> float:
        size, n_samples = len(self.diagonal), self.problem.n_samples
        if n_samples <= size:
            return math.inf
        return n_samples * (self.misfit - size - np.linalg.slogdet(self.problem.correlation)[1])

    @property
    def degrees_of_freedom(self) -> int:
        return math.comb(len(self.diagonal), 2) - len(self.inner_edges)

    @cached_property
    def adjacency(self) -> Mask:
        return self._dense(np.ones(len(self.couplings), dtype=bool), False)

    @cached_property
    def precision(self) -> Floats:
        matrix, usable = self._dense(self.couplings, 1), self.problem.genes.usable
        matrix[usable, usable] = self.diagonal
        return matrix

    @cached_property
    def partial_correlations(self) -> Floats:
        return self._dense(self.edge_partial_correlations, 1)

    def inner_precision(self) -> sparse.csr_array:
        """M among the usable genes."""
        upper = sparse.coo_array((self.couplings, self.inner_edges.T), (len(self.diagonal),) * 2)
        return (upper + upper.T + sparse.diags_array(self.diagonal)).tocsr()

    def _dense(self, values: NDArray[Any], diagonal: float) -> NDArray[Any]:
        matrix = np.zeros((len(self.problem.genes.names),) * 2, dtype=values.dtype)
        first, second = self.edges.T
        matrix[first, second] = matrix[second, first] = values
        np.fill_diagonal(matrix, diagonal)
        return matrix
