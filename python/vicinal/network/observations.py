"""From measurements to a correlation matrix on which the likelihood has a maximum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg, sparse

from vicinal.arrays import Floats, Indices, Mask
from vicinal.errors import InputError, NoMaximumError
from vicinal.network.ranking import Products
from vicinal.network.samples import MIN_SAMPLES, Samples
from vicinal.stats.correlation import paired_correlations, unit_rows

DUPLICATE = 1 - 1e-5
"""Genes correlated more than this are one measurement, perhaps rescaled or rounded."""

RIDGE = 1e-3
"""The share of noise added where some genes are exact combinations of others."""

# Below every tolerance, but it lets a search reach an exact combination, and so reveal it.
_TRACE_RIDGE = 1e-9
_BLOCK = 256


@dataclass(frozen=True)
class Observations:
    """The correlations of the usable genes, and what became of the others."""

    correlation: Floats
    n_samples: float
    """How many independent samples they are worth, before gaps are discounted."""
    usable: Indices
    duplicates: dict[int, int]
    gappy_values: Floats | None = None
    """The usable genes' standardised values, if they have gaps."""
    samples: Samples | None = None
    """Of all genes; there are none behind a given correlation matrix."""

    @property
    def is_whitened(self) -> bool:
        return self.samples is not None and self.samples.is_whitened

    @cached_property
    def plain_correlation(self) -> Floats | Products:
        """As it was before anything that the samples share was taken out."""
        if self.samples is None or self.samples.plain is self.samples.values:
            return self.correlation
        genes = unit_rows(np.nan_to_num(self.samples.plain[self.usable]).astype(np.float32))
        return Products(genes)

    @property
    def effective_samples(self) -> float:
        """The samples that two typical genes share. Filled gaps are no new evidence."""
        if self.gappy_values is None:
            return self.n_samples
        measured = np.median(np.isfinite(self.gappy_values).mean(axis=1))
        return max(self.n_samples * float(measured) ** 2, MIN_SAMPLES)

    def with_ridge(self) -> Observations:
        """The same, as if every gene had a little noise of its own."""
        return replace(self, correlation=_unit_diagonal(self.correlation * (1 - RIDGE)))

    def is_collinear(self) -> bool:
        """Whether S is all but singular, though there are samples enough."""
        size = len(self.correlation)
        if self.n_samples <= size + 10:
            return False
        factor, failed = linalg.lapack.dpotrf(self.correlation)
        return bool(failed or factor.diagonal().min() ** 2 < 1e-6)

    def refilled(self, precision: sparse.csr_array) -> Observations:
        """The correlations expected given the measured values and a network: EM's E-step."""
        assert self.gappy_values is not None
        gaps = np.isnan(self.gappy_values)
        filled = np.where(gaps, 0, self.gappy_values)
        pulls = precision @ filled
        moments = np.zeros_like(self.correlation)
        for sample in np.flatnonzero(gaps.any(axis=0)):
            absent = np.flatnonzero(gaps[:, sample])
            try:
                uncertainty = np.linalg.inv(precision[absent][:, absent].toarray())
            except np.linalg.LinAlgError:
                raise NoMaximumError("some genes with gaps are exact sums of others") from None
            filled[absent, sample] = -uncertainty @ pulls[absent, sample]
            moments[np.ix_(absent, absent)] += uncertainty
        filled -= filled.mean(axis=1, keepdims=True)
        moments += filled @ filled.T
        scale = np.sqrt((1 - _TRACE_RIDGE) / moments.diagonal())
        moments *= scale
        moments *= scale[:, None]
        return replace(self, correlation=_unit_diagonal(moments))


def from_samples(samples: Samples, *, keep_all: bool = False) -> Observations:
    """A gap counts at first as noise, which cannot invent an edge.

    With ``keep_all`` no gene is set aside; a constant one is then all gaps.
    """
    values = samples.values
    n_genes, n_samples = values.shape
    gaps = np.isnan(values)
    counts = n_samples - gaps.sum(axis=1)
    usable = np.flatnonzero((counts >= MIN_SAMPLES) | keep_all)
    if len(usable) < n_genes:
        values, gaps, counts = values[usable], gaps[usable], counts[usable]
    has_gaps = bool(gaps.any())
    scaled = np.where(gaps, 0, values) * _gap_weights(~gaps)[:, None] if has_gaps else values
    scaled = scaled * np.sqrt((1 - _TRACE_RIDGE) / n_samples)
    if samples.is_whitened:
        # Its gaps are filled, but two genes that lack the same half have only half the evidence.
        scaled *= np.isfinite(samples.plain[usable]).mean(axis=1, keepdims=True) ** 0.25
    correlation = _unit_diagonal(scaled @ scaled.T)
    gappy = values if has_gaps else None
    found = Observations(correlation, samples.worth, usable, {}, gappy, samples)
    if keep_all:
        return found
    if not has_gaps:
        return _without(_pairs_above(correlation, np.full(len(usable), np.sqrt(DUPLICATE))), found)
    suspects = _pairs_above(correlation, 0.9 * (counts / n_samples) ** 0.75)
    overlap = max(MIN_SAMPLES, n_samples // 4)
    exact = paired_correlations(values, values, (suspects[:, 0], suspects[:, 1]), overlap, 1)
    return _without(suspects[np.abs(exact) > DUPLICATE], found)


def from_correlation(matrix: ArrayLike, n_samples: int, names: Sequence[object]) -> Observations:
    """From a correlation or covariance matrix. An indefinite one loses its negative part."""
    matrix = np.asarray(matrix, dtype=np.float64)
    variances = matrix.diagonal()
    usable = np.flatnonzero((variances > 0) & (np.isfinite(matrix).sum(axis=1) > 1))
    scale = 1 / np.sqrt(variances[usable])
    correlation = matrix[np.ix_(usable, usable)] * scale * scale[:, None]
    for fault, wrong in (
        ("is missing", np.isnan(correlation)),
        ("lies outside -1 to 1", np.abs(correlation) > 1 + 1e-3),
        ("differs from its mirror image", np.abs(correlation - correlation.T) > 1e-3),
    ):
        if wrong.any():
            first, second = (names[gene] for gene in usable[np.argwhere(wrong)[0]].tolist())
            raise InputError(f"the correlation of {first!r} and {second!r} {fault}")
    correlation = _unit_diagonal((correlation + correlation.T) * ((1 - _TRACE_RIDGE) / 2))
    copies = _pairs_above(correlation, np.full(len(usable), np.sqrt(DUPLICATE)))
    found = _without(copies, Observations(correlation, n_samples, usable, {}))
    if not linalg.lapack.dpotrf(found.correlation)[1]:
        return found
    spectrum, axes = linalg.eigh(found.correlation, driver="evd")
    # The most negative eigenvalue shows the size of the errors; nothing smaller can be trusted.
    roots = axes * np.sqrt(np.maximum(spectrum, max(-spectrum[0] / 2, _TRACE_RIDGE)))
    roots /= np.linalg.norm(roots, axis=1, keepdims=True)
    return replace(found, correlation=_unit_diagonal(roots @ roots.T))


def _unit_diagonal(matrix: Floats) -> Floats:
    np.fill_diagonal(matrix, 1)
    return np.ascontiguousarray(matrix)


def _gap_weights(measured: Mask) -> Floats:
    """Factors that make up for each gene's gaps as far as they can without making any chance
    correlation larger than between complete genes."""
    shares = np.maximum(measured.mean(axis=1), 1 / measured.shape[1])
    patterns = (measured / shares[:, None]).astype(np.float32)
    excess = np.ones(len(measured))
    for start in range(0, len(measured), _BLOCK):
        # How much more two genes overlap than they would if their gaps were independent.
        overlaps = patterns[start : start + _BLOCK] @ patterns.T
        np.fill_diagonal(overlaps[:, start:], measured.shape[1])
        excess[start : start + _BLOCK] = overlaps.max(axis=1) / measured.shape[1]
    return shares**-0.5 * excess**-0.25


def _pairs_above(correlation: Floats, bars: Floats) -> Indices:
    """The pairs i > j whose correlation exceeds bars[i] * bars[j] in size, in order."""
    found = [np.empty((0, 2), dtype=np.int64)]
    for start in range(0, len(bars), _BLOCK):
        rows, end = slice(start, start + _BLOCK), start + _BLOCK
        block = np.abs(correlation[rows, :end])
        np.fill_diagonal(block[:, start:], 0)
        high = np.flatnonzero(block.max(axis=1) > bars[rows] * bars.min())
        first, second = np.nonzero(block[high] > bars[start + high, None] * bars[:end])
        pairs = np.column_stack([start + high[first], second])
        found.append(pairs[pairs[:, 0] > pairs[:, 1]])
    return np.concatenate(found)


def _without(copies: Indices, observations: Observations) -> Observations:
    """Set aside each gene that repeats an earlier one."""
    usable = observations.usable
    later, first = np.unique(copies[:, 0], return_index=True)
    duplicates: dict[int, int] = {}
    for copy, original in zip(usable[later].tolist(), usable[copies[first, 1]], strict=True):
        duplicates[copy] = duplicates.get(original, int(original))
    kept = np.setdiff1d(np.arange(len(usable)), later)
    if len(kept) < 2:
        raise InputError(
            f"a network needs two different genes that vary, each with {MIN_SAMPLES} values or "
            f"more; there {'is 1' if len(kept) else 'are 0'}"
        )
    if not duplicates:
        return observations
    values = observations.gappy_values
    return replace(
        observations,
        correlation=observations.correlation[np.ix_(kept, kept)],
        usable=usable[kept],
        duplicates=duplicates,
        gappy_values=None if values is None else values[kept],
    )
