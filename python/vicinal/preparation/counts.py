"""The count model: a negative binomial for each gene, whose mean follows the samples' depths."""

import math

import numpy as np
from scipy import special

from vicinal.arrays import Floats, Mask

DEPTH_GENES = 3000
"""So many of the most abundant genes are enough to tell a sample's depth."""

_ENOUGH_READS = 10
_READS_A_SAMPLE = 4
"""Further reads of one sample do not help a gene to have enough."""
_LEAST_DISPERSION = 1e-4
_LEAST_TAIL = 1e-12


def support(counts: Floats) -> Floats:
    """Each gene's reads, of which one sample can give only a few."""
    return np.nansum(np.minimum(counts, _READS_A_SAMPLE), axis=1)


def has_enough_reads(supports: Floats, n_samples: int) -> Mask:
    """Ten reads from three samples or more; in many samples, a read for every hundred."""
    enough = supports >= max(min(_ENOUGH_READS, 2 * n_samples), n_samples / 100)
    # In a matrix that is faint throughout, reads from two samples have to do.
    return enough if enough.sum() >= 10 else enough | (supports > _READS_A_SAMPLE)


def find_depths(counts: Floats) -> Floats:
    """Each sample's depth, with a mean of 1; NaN for a sample that lacks the reads of the others.

    Genes count by how steady they are, so that a few abundant ones that change cannot move it.
    """
    measured = ~np.isnan(counts)
    reads, weights = np.nan_to_num(counts), np.ones(len(counts))
    libraries = reads.sum(axis=0)
    is_empty = (libraries == 0) & (np.median(libraries) >= 100)
    means = np.nanmean(counts, axis=1)
    for _ in range(3):
        expected = (weights * means) @ measured
        depths = np.where(is_empty, np.nan, (weights @ reads + 0.5) / (expected + 0.5))
        means, dispersions = _moments(counts, depths / np.nanmean(depths))
        noise = weights**2 @ (means + dispersions * means**2) / (weights @ means) ** 2
        usual = np.median(dispersions)
        weights = 1 / (1 + usual * np.maximum(dispersions / usual, 1) ** 2 * means)
    depths = np.exp(tempered(np.log(depths), noise))
    return depths / np.nanmean(depths)


def tempered(estimates: Floats, noise: float) -> Floats:
    """What to take out of every gene, given estimates with that variance from the genes' own noise.

    Taking out the noise too would make all correlations negative, so as much is left in.
    """
    return estimates * (1 - math.sqrt(noise / max(float(np.nanvar(estimates)), noise, 1e-300)))


def logged(counts: Floats, depths: Floats) -> Floats:
    return np.log2(1 + counts / depths)


def counting_variance(means: Floats, depths: Floats) -> Floats:
    """The variance that `logged` has from Poisson's noise alone, at these mean counts."""
    levels = np.geomspace(1e-3, 30, 40)[:, None, None]
    typical = np.nanquantile(depths, np.arange(0.5, 12) / 12)[:, None]
    rates = levels * typical
    reads = np.maximum(np.rint(rates) - 60, 0) + np.arange(121)
    chances = special.softmax(reads * np.log(rates) - special.gammaln(reads + 1), axis=2)
    first, second = (
        (chances * logged(reads, typical) ** k).sum(axis=2).mean(axis=1) for k in (1, 2)
    )
    # Past the last level it falls as one over the mean.
    found = np.interp(np.log(means), np.log(levels.ravel()), second - first**2)
    return found * np.minimum(levels.max() / means, 1)


def residuals(counts: Floats, depths: Floats) -> Floats:
    """The mean of a standard normal over each count's stretch of its distribution function.

    Its expectation is zero at every depth, which is not so for the logarithm of a small count.
    """
    counts = np.where(np.isnan(depths), np.nan, counts)
    means, dispersions = _moments(counts, depths)
    shape = np.broadcast_to(1 / dispersions[:, None], counts.shape)
    ratio = np.outer(means * dispersions, depths)
    above = -np.expm1(-shape * np.log1p(ratio))
    from_here = np.ones(counts.shape)
    seen = counts > 0
    k, size, chance = counts[seen], shape[seen], ratio[seen] / (1 + ratio[seen])
    above[seen] = special.betainc(k + 1, size, chance)
    log_mass = k * np.log(chance) + size * np.log1p(-chance) - np.log(k) - special.betaln(k, size)
    from_here[seen] = above[seen] + np.exp(log_mass)

    upper = -special.ndtri(above.clip(_LEAST_TAIL, 1 - _LEAST_TAIL))
    density = _density(upper)
    lower = -special.ndtri(from_here[seen].clip(_LEAST_TAIL, 1 - _LEAST_TAIL))
    density[seen] -= _density(lower)
    mass = from_here - above
    found = np.divide(-density, mass, out=upper.copy(), where=mass > 1e-7)
    found[seen] = np.clip(found[seen], np.minimum(lower, upper[seen]), upper[seen])
    return np.where(np.isnan(counts), np.nan, found)


def _density(z: Floats) -> Floats:
    return np.exp(-z * z / 2) / math.sqrt(2 * math.pi)


def _moments(counts: Floats, depths: Floats) -> tuple[Floats, Floats]:
    """Each gene's mean at depth 1, and its dispersion: the variance is mean + dispersion mean²."""
    exposure = np.where(np.isnan(counts), 0, np.nan_to_num(depths))
    reads = np.nan_to_num(counts)
    means = reads.sum(axis=1) / exposure.sum(axis=1)
    expected = means[:, None] * exposure
    excess = np.square(reads - expected).sum(axis=1) - expected.sum(axis=1)
    scale = np.square(expected).sum(axis=1).clip(_LEAST_TAIL)
    return means, np.maximum(excess / scale, _LEAST_DISPERSION)
