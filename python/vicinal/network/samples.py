"""From the samples as they were measured to as many independent ones as they are worth."""

import math
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np

from vicinal.arrays import Floats, Mask
from vicinal.network.dependence import Dependence, find_dependence
from vicinal.network.replicates import merge_replicates
from vicinal.preparation import Prepared
from vicinal.stats.correlation import (
    MIN_OVERLAP,
    normal_scores,
    principal_axes,
    standardize,
    unit_rows,
)

MIN_SAMPLES = MIN_OVERLAP

type Switch = bool | Literal["auto"]

_FALSE_ALARM = 0.01
_FLOORS = (1, 1.5, 2, 3, 4)


@dataclass(frozen=True)
class Samples:
    """Standardised genes (rows), on samples that may be taken as independent.

    Attributes
    ----------
    values
        A gap is NaN, and a gene with too few values is all gaps.
    plain
        The same before the samples' correlation was taken out.
    worth
        How many independent samples they amount to, if none had gaps.
    n_copies
        The samples that repeated another, and were merged with it.
    n_factors
        The hidden factors that were removed.
    is_whitened
        Whether the samples' whole covariance was taken out. That also fills the gaps.
    is_sparse
        Whether the values are counts or mostly ties, so that a few samples can make a correlation.
    """

    values: Floats
    plain: Floats
    worth: float
    is_ranked: bool = False
    n_copies: int = 0
    n_factors: int = 0
    is_whitened: bool = False
    is_sparse: bool = False

    def steps(self) -> list[str]:
        """What was done, a sentence each."""
        said = []
        if self.n_copies:
            said.append(f"Samples that repeat another, and were merged with it: {self.n_copies:,}.")
        if self.is_ranked:
            said.append("Each gene was replaced by its ranks.")
        if count := self.n_factors:
            factors = f"{count} hidden factors" if count > 1 else "a hidden factor"
            said.append(f"Removed {factors}, such as depth or a batch, that many genes follow.")
        if self.is_whitened:
            said.append("The samples are correlated, and what they share was taken out.")
        return said


def independent_samples(prepared: Prepared, *, ranks: Switch, correlated: Switch) -> Samples:
    """Merge replicates, and remove hidden factors or else the samples' whole covariance."""
    profiles = prepared.values
    n_given = profiles.shape[1]
    if correlated:
        profiles = merge_replicates(profiles)
    values = standardize(profiles)
    is_ranked = _has_wild_values(values) if ranks == "auto" else bool(ranks)
    if is_ranked:
        values = standardize(normal_scores(profiles))
    measured = np.isfinite(values)
    usable = measured.sum(axis=1) >= MIN_SAMPLES
    values[~usable] = np.nan
    worth = max(int(measured[usable].any(axis=0).sum()) - prepared.n_removed, MIN_SAMPLES)
    n_copies, is_sparse = n_given - profiles.shape[1], prepared.is_counted or _has_many_ties(values)
    found = Samples(values, values, worth, is_ranked, n_copies, is_sparse=is_sparse)
    if not correlated or usable.sum() < 2:
        return found

    genes, measured = unit_rows(np.nan_to_num(values[usable], copy=False)), measured[usable]
    dependence = Dependence(is_general=True)
    if correlated == "auto":
        dependence = find_dependence(genes, measured, worth)
    if dependence.is_general:
        if ranks == "auto" and not is_ranked:  # Whitening would magnify the smaller outliers.
            found = replace(found, plain=standardize(normal_scores(values)), is_ranked=True)
        genes = whitened(found.plain[usable], worth)
        found = replace(found, worth=min(_worth(genes), worth), is_whitened=True)
    elif dependence.removals:
        for removal in dependence.removals:
            genes = removal(genes, measured)
        genes[~measured] = np.nan
        n_factors = sum(len(removal.shares) for removal in dependence.removals)
        found = replace(found, worth=max(worth - n_factors, MIN_SAMPLES), n_factors=n_factors)
    else:
        return replace(found, worth=max(worth / dependence.redundancy, MIN_SAMPLES))
    values = np.full(values.shape, np.nan)
    values[usable] = standardize(genes)
    return replace(found, values=values)


def whitened(values: Floats, n_samples: float = math.inf) -> Floats:
    """Z (K + κI)^-½ with rows of unit length, for the samples' covariance K of mean eigenvalue κ.

    A gap takes the value that the gene's other samples predict. Where that κ would narrow chance
    correlations below those of ``n_samples`` independent ones, and true ones too, it is raised.
    """
    gaps = np.isnan(values)
    genes = unit_rows(np.where(gaps, 0, values))
    spectrum, axes = principal_axes(genes)
    if gaps.any():
        genes = _filled(genes, gaps, axes * np.sqrt(spectrum / (spectrum + _floor(genes))))
        spectrum, axes = principal_axes(genes)
    scores = genes @ axes
    for multiple in _FLOORS:
        kept = unit_rows(scores / np.sqrt(spectrum + multiple * _floor(genes)))
        if _worth(kept) < 0.95 * n_samples:
            break
    return kept @ axes.T


def _floor(genes: Floats) -> float:
    return len(genes) / genes.shape[1]


def _filled(genes: Floats, gaps: Mask, roots: Floats) -> Floats:
    """The samples' precision is proportional to I - RR', for these roots R."""
    pulls = genes @ roots @ roots.T
    for gene in np.flatnonzero(gaps.any(axis=1)):
        own = roots[absent := np.flatnonzero(gaps[gene])]
        if len(absent) <= roots.shape[1]:
            fill = np.linalg.solve(np.eye(len(own)) - own @ own.T, pulls[gene, absent])
        else:
            fill = own @ np.linalg.solve(np.eye(own.shape[1]) - own.T @ own, genes[gene] @ roots)
        genes[gene, absent] = fill
    return unit_rows(genes - genes.mean(axis=1, keepdims=True))


def _worth(genes: Floats) -> float:
    """One over the mean squared correlation, as among that many independent samples."""
    size = len(genes)
    gram = genes @ genes.T if size < genes.shape[1] else genes.T @ genes
    return max(size * (size - 1) / max(np.square(gram).sum() - size, 1e-9), MIN_SAMPLES)


def _has_many_ties(values: Floats) -> bool:
    """Whether a tenth of the genes have one value, such as zero, in half of the samples."""
    some = np.sort(values[:: max(1, len(values) // 200)], axis=1)
    tied = (some == some[:, [some.shape[1] // 2]]).mean(axis=1)
    return bool(np.mean(tied > 0.5) > 0.1)


def _has_wild_values(values: Floats) -> bool:
    """Whether two genes each have a z-score that no Gaussian would give, and that moves their
    correlation by two standard errors if both fall in one sample."""
    n = values.shape[1]
    extremes = np.maximum(np.fmax.reduce(values, axis=1), -np.fmin.reduce(values, axis=1))
    # A squared z-score over n - 1 follows a beta distribution, whose tail this bounds.
    gaussian = (n - 1) * (1 - (_FALSE_ALARM / values.size) ** (2 / (n - 2)))
    return bool(np.sum(extremes**2 > max(gaussian, 2 * np.sqrt(n))) >= 2)
