"""Which of a list of regulators control which genes. Direction comes from the list alone."""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import linalg, sparse

from vicinal.arrays import Floats, Indices, Singles
from vicinal.errors import InputError, checking
from vicinal.network.association import fisher_z, level
from vicinal.network.ranking import best_in_rows, row_blocks
from vicinal.network.samples import MIN_SAMPLES, Samples, whitened
from vicinal.stats.correlation import standardize, unit_rows

_RIDGE = 2.0
_PARTNERS = 5
_OWN_SHARE = 0.3
"""Of a gene's evidence; the rest comes from its partners."""
_ROUNDS = 10


def scores(
    profiles: Floats, regulators: Sequence[Any], names: Sequence[Any], samples: Samples
) -> Singles:
    """Regulators by genes. A regulator that was not measured scores 0, as each does with itself."""
    places = _places(regulators, names)
    values = standardize(profiles) if samples.is_whitened else samples.values
    usable = np.flatnonzero(np.isfinite(values).sum(axis=1) >= MIN_SAMPLES)
    is_known = np.isin(places, usable)
    if not is_known.any():
        raise InputError("none of the regulators is among the genes that vary; are the ids alike?")
    if absent := [str(name) for name, known in zip(regulators, is_known, strict=True) if not known]:
        more = f" and {len(absent) - 10:,} more" * (len(absent) > 10)
        message = f"these regulators are absent or barely measured: {', '.join(absent[:10])}{more}"
        warnings.warn(message, stacklevel=3)
    values = values[usable]
    genes = whitened(values) if samples.is_whitened else unit_rows(np.nan_to_num(values))
    own, rows = np.unique(np.searchsorted(usable, places[is_known]), return_inverse=True)
    found = np.zeros((len(places), len(names)), dtype=np.float32)
    found[np.ix_(np.flatnonzero(is_known), usable)] = _rank_targets(genes, own)[rows]
    return found


def _places(regulators: Sequence[Any], names: Sequence[Any]) -> Indices:
    """Each regulator's column, by name or by position; -1 if it has none."""
    if isinstance(regulators, str):
        raise InputError(f"regulators must be a list of genes, not the text {regulators!r}")
    known: dict[Any, int] = {place: place for place in range(len(names))}
    known |= {name: place for place, name in enumerate(names)}
    with checking("regulators"):
        return np.array([known.get(name, -1) for name in regulators], dtype=np.int64)


def _rank_targets(genes: Floats, regulators: Indices) -> Floats:
    selves = np.arange(len(regulators)), regulators
    causes = genes[regulators]
    inverse = linalg.inv(causes @ causes.T + _RIDGE * np.eye(len(causes)))
    slopes = inverse @ causes @ genes.T
    # A regulator is regressed on the others, not on itself.
    slopes[:, regulators] = -inverse / inverse.diagonal()
    slopes[selves] = 0
    evidence = np.square(slopes)
    # A regulator often lies in the operon that it controls, whose genes are then its partners.
    evidence[selves] = evidence.max(axis=1)
    shared, partners = evidence.T, _partners(genes)
    for _ in range(_ROUNDS):
        shared = _OWN_SHARE * evidence.T + (1 - _OWN_SHARE) * (partners @ shared)
    strength = np.sqrt(shared.T)
    found = np.hypot(_above_usual(strength), _above_usual(strength.T).T)
    # Pairs below both means still have an order.
    found += 1e-3 * strength / max(strength.max(), 1e-12)
    found[selves] = 0
    return found


def _above_usual(rows: Floats) -> Floats:
    return np.nan_to_num(standardize(rows)).clip(0)


def _partners(genes: Floats) -> sparse.csr_array:
    """Weights that sum to 1 on the genes most correlated with each."""
    size, singles = len(genes), genes.astype(np.float32)
    count = min(_PARTNERS, size)
    nearest, likeness = np.empty((size, count), np.int64), np.empty((size, count), np.float32)
    for rows in row_blocks(size):
        block = fisher_z(singles[rows] @ singles.T, rows.start).clip(0)
        nearest[rows], likeness[rows] = best_in_rows(block, count)
    levels = level(likeness)
    weights = (likeness**2 / levels[:, None] / levels[nearest]) ** 2
    starts = np.arange(0, nearest.size + 1, count)
    graph = sparse.csr_array((weights.ravel(), nearest.ravel(), starts), shape=(size, size))
    graph = graph.maximum(graph.T)
    return sparse.diags_array(1 / np.maximum(graph.sum(axis=1), 1e-12)) @ graph
