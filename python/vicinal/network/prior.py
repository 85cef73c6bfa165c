"""What kind of network to expect: the poster's H(M)."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from numbers import Real
from typing import Any

import numpy as np
from scipy import sparse

from vicinal.arrays import Floats, Indices
from vicinal.errors import InputError, Span, check_choice, checking
from vicinal.network.genes import Genes

PRESETS: dict[str, dict[str, Any]] = {
    "sparse": {},
    "hubs": {"hubs": True},
    "low-degree": {"degree_penalty": 0.3},
    "triangles": {"triangles": 0.7},
    "trees": {"trees": 3.0},
    "modules": {"modules": True},
}
_LARGEST = 10**9


@dataclass(frozen=True, eq=False)
class NetworkPrior:
    """A prior on edge sets. Its terms combine; costs are in units of log-odds.

    Parameters
    ----------
    density : float, optional
        The chance that a pair is an edge. By default it is learned, so noise gives no edges.
    hubs : bool or float
        Well-connected genes attract more edges, in proportion to their degree plus a number a.
        ``True`` learns a; the smaller a given a, the stronger the hubs.
    degree_penalty : float
        An edge costs this much for each edge that its two genes already have.
    max_degree : int, optional
        The most edges of one gene. At most, and by default, a third of the samples.
    triangles : float
        The cost of each edge that lies in no triangle, which favours clustering.
    trees : float
        The cost of each edge that closes a cycle.
    modules : bool or sequence
        Edges have one density inside modules and another between them, both learned. Give each
        gene's module (``None`` for a gene in none), or ``True`` to learn the modules too.
    forced, forbidden : pairs of genes, or adjacency matrix
        Edges that are always, or never, present. Genes are given by name or by position.
    edge_odds : mapping from pairs to floats, or matrix
        Factors on the prior odds of single edges. Pairs left out, or not stored in a sparse
        matrix, have the factor 1.

    Examples
    --------
    >>> from vicinal import GaussianNetwork
    >>> chain = np.random.default_rng(0).normal(size=(200, 3)).cumsum(axis=1)
    >>> model = GaussianNetwork(prior=NetworkPrior(forced=[(0, 2)])).fit(chain)
    >>> model.edges_.tolist()
    [[0, 1], [0, 2], [1, 2]]
    """

    density: float | None = None
    hubs: bool | float = False
    degree_penalty: float = 0.0
    max_degree: int | None = None
    triangles: float = 0.0
    trees: float = 0.0
    modules: bool | Sequence[Any] = False
    forced: Any = ()
    forbidden: Any = ()
    edge_odds: Any = None

    def __post_init__(self) -> None:
        check_choice("density", self.density, [Span(0, 1, above=True, below=True), None])
        check_choice("hubs", self.hubs, [True, False, Span(0, _LARGEST, above=True)])
        for name in ("degree_penalty", "triangles", "trees"):
            check_choice(name, getattr(self, name), [Span(0, _LARGEST)])
        check_choice("max_degree", self.max_degree, [Span(1, whole=True), None])

    @classmethod
    def of(cls, prior: NetworkPrior | str | Iterable[str] | None, **more: Any) -> NetworkPrior:
        """A prior as it is, or from presets: sparse, hubs, low-degree, triangles, trees, modules.

        Further keywords set its fields.
        """
        if isinstance(prior, NetworkPrior):
            return replace(prior, **more)
        settings: dict[str, Any] = {}
        with checking("prior"):
            names = [prior] if isinstance(prior, str) else list(() if prior is None else prior)
        for name in names:
            check_choice("a prior", name, PRESETS)
            settings |= PRESETS[name]
        return cls(**settings | more)

    def describe(self) -> str:
        """The terms that are in use, in a few words."""
        words = ["sparse"]
        for term in fields(self):
            value, name = getattr(self, term.name), term.name.replace("_", " ")
            if value is True:
                words.append(f"{name} (learned)")
            elif isinstance(value, Real):
                words += [f"{name} {float(value):g}"] if value else []
            elif value is not term.default:
                words.append(f"{name} (given)")
        return ", ".join(words)

    def terms(self, genes: Genes, n_samples: int) -> PriorTerms:
        """The prior as the core takes it."""
        with checking("the prior"):
            (pairs, log_odds), modules = self._pair_odds(genes), self._module_numbers(genes)
        return PriorTerms(
            density=self.density,
            learn_hubs=self.hubs is True,
            concentration=None if isinstance(self.hubs, bool) else self.hubs,
            degree_penalty=self.degree_penalty,
            max_degree=min(self.max_degree or n_samples, n_samples // 3),
            triangles=self.triangles,
            trees=self.trees,
            learn_modules=self.modules is True,
            modules=modules,
            pairs=pairs,
            log_odds=log_odds,
        )

    def _module_numbers(self, genes: Genes) -> list[int] | None:
        if isinstance(self.modules, bool):
            return None
        labels = list(self.modules)
        if len(labels) != len(genes.names):
            raise InputError(f"modules has {len(labels)} labels for {len(genes.names)} genes")
        numbers: dict[Any, int] = {}
        own = (labels[gene] for gene in genes.usable)
        keys = (object() if label is None or label != label else label for label in own)
        return [numbers.setdefault(key, len(numbers)) for key in keys]

    def _pair_odds(self, genes: Genes) -> tuple[Indices, Floats]:
        forced = np.sort(genes.required(self.forced, "the forced edges"))
        forbidden = np.sort(genes.inner(genes.pairs(self.forbidden, "the forbidden edges")))
        if both := {*map(tuple, forced.tolist())} & {*map(tuple, forbidden.tolist())}:
            first, second = (genes.names[genes.usable[end]] for end in min(both))
            raise InputError(f"the edge of {first!r} and {second!r} is both forced and forbidden")
        weighted, odds = _read_odds(self.edge_odds, genes)
        pairs = np.concatenate([forced, forbidden, np.sort(genes.inner(weighted))])
        odds = np.concatenate([np.full(len(forced), math.inf), np.zeros(len(forbidden)), odds])
        _, first_places = np.unique(pairs @ [len(genes.names) + 1, 1], return_index=True)
        kept = first_places[pairs[first_places, 0] >= 0]
        with np.errstate(divide="ignore"):
            return pairs[kept], np.log(odds[kept])


@dataclass(frozen=True)
class PriorTerms:
    """A `NetworkPrior` on the usable genes of one data set."""

    density: float | None
    learn_hubs: bool
    concentration: float | None
    degree_penalty: float
    max_degree: int
    triangles: float
    trees: float
    learn_modules: bool
    modules: list[int] | None
    pairs: Indices
    log_odds: Floats

    def charging(self, pairs: Indices, charges: Floats) -> PriorTerms:
        """With these taken off the log-odds of these pairs, whose lower end comes first."""
        pairs = np.concatenate([self.pairs, pairs])
        _, firsts, places = np.unique(pairs @ [1 << 32, 1], return_index=True, return_inverse=True)
        log_odds = np.bincount(places, np.concatenate([self.log_odds, -charges]), len(firsts))
        return replace(self, pairs=pairs[firsts], log_odds=log_odds.astype(np.float64))


def _read_odds(odds: Any, genes: Genes) -> tuple[Indices, Floats]:
    size = len(genes.names)
    if odds is None or isinstance(odds, Mapping):
        pairs = genes.listed(list(odds or ()), "the edge odds")
        values = np.array(list(odds.values()) if odds else [], dtype=np.float64)
    elif np.shape(odds) != (size, size):
        raise InputError(f"edge_odds must be {size} by {size}, not of shape {np.shape(odds)}")
    elif sparse.issparse(odds):
        stored = odds.tocoo()
        pairs, values = np.column_stack(stored.coords).astype(np.int64), stored.data
    else:
        matrix = np.asarray(odds, dtype=np.float64)
        pairs, values = np.argwhere(matrix != 1), matrix[matrix != 1]
    apart = pairs[:, 0] != pairs[:, 1]
    pairs, values = pairs[apart], values[apart]
    if not (values >= 0).all():
        raise InputError(f"edge odds must be 0 or more, not {values[~(values >= 0)][0]}")
    codes = np.sort(pairs) @ [size, 1]
    order = np.argsort(codes, kind="stable")
    clash = (np.diff(codes[order]) == 0) & ~np.isclose(values[order][1:], values[order][:-1])
    if clash.any():
        first, second = (genes.names[end] for end in pairs[order[1:][clash][0]])
        raise InputError(f"the pair of {first!r} and {second!r} has two different edge odds")
    return pairs, values
