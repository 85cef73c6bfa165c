"""The strongest directions in which genes vary together. Genes are rows of unit length."""

import math
from dataclasses import dataclass

import numpy as np

from vicinal.arrays import Floats, Mask
from vicinal.stats.correlation import principal_axes, unit_rows

_MOST_FACTORS = 12
_FACTOR_ROUNDS = 4


@dataclass(frozen=True)
class Factors:
    """Scores (samples by k), and loadings (genes by k) in units of each gene's own noise."""

    scores: Floats
    loadings: Floats
    are_modules: bool = False
    """Whether the genes fall into distinct groups. A nuisance moves each gene in its own way."""


def strong_factors(genes: Floats, n_samples: float) -> Factors:
    """The principal components before the widest gap, turned so that each moves few genes."""
    size = len(genes)
    most = max(1, min(_MOST_FACTORS, size // 4, int(n_samples) // 3))
    spectrum, axes = principal_axes(genes, most + 1)
    count = 1 + int(np.argmax(spectrum[:-1] / spectrum[1:].clip(1e-9)))
    # The edge of the Marchenko-Pastur law, for the variance that these components leave.
    noise = (size - spectrum[:count].sum()) / (size - count)
    edge = noise * (1 + math.sqrt(size / (n_samples - count))) ** 2
    axes = axes[:, : count if spectrum[count - 1] > 1.1 * edge else 0]
    loadings = genes @ axes
    own = np.sqrt(np.maximum(1 - np.square(loadings).sum(axis=1, keepdims=True), 1e-6))
    if axes.shape[1] < 2:
        return Factors(axes, loadings / own)
    turn = _promax(loadings)
    return Factors(axes @ np.linalg.pinv(turn).T, loadings @ turn / own, _are_grouped(loadings))


def _are_grouped(loadings: Floats) -> bool:
    """Whether two genes point either the same way or far apart, and seldom in between."""
    some = loadings[:: max(1, len(loadings) // 400)]
    lengths = np.linalg.norm(some, axis=1)
    directions = unit_rows(some[lengths > np.quantile(lengths, 0.9) * 0.7])
    cosines = (directions @ directions.T)[np.tri(len(directions), k=-1, dtype=bool)]
    close, between = np.sum(cosines > 0.85), np.sum((cosines > 0.55) & (cosines <= 0.85))
    return bool(4 * between < close < 0.7 * len(cosines))


def _promax(loadings: Floats) -> Floats:
    """Varimax, and then a skew towards the cubes, since modules are correlated by chance."""
    rotation = np.eye(loadings.shape[1])
    for _ in range(30):
        turned = loadings @ rotation
        squares = turned * turned
        left, _, right = np.linalg.svd(loadings.T @ (turned * (squares - squares.mean(axis=0))))
        rotation, before = left @ right, rotation
        if abs(rotation - before).max() < 1e-3:
            break
    turn = np.linalg.lstsq(loadings, (loadings @ rotation) ** 3)[0]
    return turn * np.linalg.norm(np.linalg.pinv(turn), axis=1)


@dataclass(frozen=True)
class Removal:
    """Orthonormal factors (samples by k), and the share of each to take out of the genes."""

    factors: Floats
    shares: Floats

    @classmethod
    def of(cls, genes: Floats, factors: Floats) -> Removal:
        """By factor analysis: the genes with least noise of their own say most about a factor."""
        for _ in range(_FACTOR_ROUNDS):
            loadings = genes @ factors
            noise = np.maximum(1 - np.square(loadings).sum(axis=1), 0.02)
            factors, spectrum, _ = np.linalg.svd(genes.T @ (loadings / noise[:, None]), False)
        # Part of each factor is the genes' own noise. Taking that out too would tie them together.
        return cls(factors, 1 - np.minimum(spectrum**-0.5, 1))

    def __call__(self, genes: Floats, measured: Mask) -> Floats:
        """Gaps are zeros, before and after."""
        loadings = genes @ self.factors
        for gene in np.flatnonzero(~measured.all(axis=1)):
            own = self.factors[measured[gene]]
            loadings[gene] = np.linalg.lstsq(own - own.mean(axis=0), genes[gene, measured[gene]])[0]
        rest = np.where(measured, genes - (loadings * self.shares) @ self.factors.T, np.nan)
        return unit_rows(np.nan_to_num(rest - np.nanmean(rest, axis=1, keepdims=True)))
