"""Whether the samples are correlated with one another, or only the genes.

Both widen the correlations between genes. They differ in what is left once each gene is regressed
on a few others: under a sparse network the residuals are uncorrelated, and under replicates, a time
course or hidden factors they are not. Genes are rows of unit length throughout.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from vicinal.arrays import Floats, Indices, Mask
from vicinal.network.factors import Factors, Removal, strong_factors
from vicinal.stats.correlation import unit_rows

_LEAST_GENES, _LEAST_VALUES = 20, 800
"""With fewer, what all genes share is as likely to be their network."""

_MANY_GENES, _FEW_SAMPLES = 300, 64
_MOST_REGRESSORS = 6
_FEW_FACTORS = 2
_FOLDS = 4
_SKEWED = 0.75
_HARMLESS, _SLIGHT, _PLAIN = 1.15, 1.12, 1.75
"""Inflations of the variance of chance correlations: too small to make edges, in the median and
in the mean; and past doubt."""
_BROAD = 4.0
"""A factor is broad if most genes' squared loadings are this many times those of chance."""


@dataclass(frozen=True)
class Dependence:
    """What the samples share.

    Attributes
    ----------
    is_general
        Whether they are correlated in more ways than a few factors can tell.
    removals
        Otherwise, the hidden factors that move many genes, as a batch does.
    redundancy
        Among too few genes for either, how many neighbouring samples are worth one.
    """

    is_general: bool = False
    removals: tuple[Removal, ...] = ()
    redundancy: float = 1.0


def find_dependence(genes: Floats, measured: Mask, n_samples: float) -> Dependence:
    """Whether the ``n_samples`` that the genes span may be taken as independent."""
    # Genes that lack the same samples would look as if they shared a factor.
    counts = measured.sum(axis=1)
    if not (is_whole := counts >= 0.7 * np.quantile(counts, 0.9)).all():
        genes, measured = genes[is_whole], measured[is_whole]
    size = len(genes)
    if size < _LEAST_GENES or genes.size < _LEAST_VALUES:
        return Dependence(redundancy=_serial_redundancy(genes, n_samples))
    # The same genes every time, and none of the file's order.
    targets = np.random.default_rng(0).permutation(size)[:_MANY_GENES]
    squares = _squared_correlations(some := genes[targets])
    if _inflation(squares, n_samples) < _HARMLESS and squares.mean() * n_samples < _SLIGHT:
        return Dependence(is_general=_is_serial(some))
    strong = strong_factors(genes, n_samples)
    if size >= _MANY_GENES and not strong.are_modules and _is_plain(strong, some, size, n_samples):
        return Dependence(is_general=True)

    rest, n_factors, removals = genes, 0, []
    while (factors := _hidden_factors(strong, rest, targets, n_samples - n_factors)).size:
        removals.append(Removal.of(rest, factors))
        rest, n_factors = removals[-1](rest, measured), n_factors + factors.shape[1]
        if n_factors > max(_FEW_FACTORS, min(size, n_samples) / 16 * (size < _MANY_GENES)):
            return Dependence(is_general=True)
        strong = strong_factors(rest, n_samples - n_factors)
    if _stay_correlated(strong, rest, targets, n_samples - n_factors, had_factors=bool(removals)):
        return Dependence(is_general=True)
    return Dependence(removals=tuple(removals))


def _is_plain(strong: Factors, some: Floats, size: int, n_samples: float) -> bool:
    """Whether some of ``size`` genes, which are many, show at once that samples are correlated."""
    squares = _squared_correlations(some)
    # Types of cell are many weak factors, each of which shows in a few samples.
    skewness = np.vdot(some * some, some) * math.sqrt(n_samples) / len(some)
    if skewness > _SKEWED and squares.mean() * n_samples > _PLAIN:
        return True
    # Far more genes than samples show the samples' covariance well, and whitening costs little.
    if size < 3 * n_samples or _inflation(squares, n_samples) <= _PLAIN:
        return False
    axes = np.linalg.qr(strong.scores[:, :_FEW_FACTORS])[0]
    rest = unit_rows(some - some @ axes @ axes.T)
    return _inflation(_squared_correlations(rest), n_samples - axes.shape[1]) > _HARMLESS


def _stay_correlated(
    strong: Factors, genes: Floats, targets: Indices, n_samples: float, *, had_factors: bool
) -> bool:
    """Whether the samples share more than a sparse network or modules of genes account for."""
    squares = _squared_correlations(genes[targets])
    inflation = _inflation(squares, n_samples)
    # The median of m squared correlations has a relative error of 2.33 / √m.
    bar = _HARMLESS + 7 / math.sqrt(len(squares))
    if not strong.are_modules:
        # Among few samples, regressions soak up too much. But a network widens some correlations,
        # and not all alike.
        is_even = inflation > max(bar + 0.1, squares.mean() * n_samples / 1.3)
        if (is_even and (had_factors or n_samples <= _FEW_SAMPLES)) or _is_serial(genes[targets]):
            return True
        if inflation <= bar:
            return False
    residuals = _regress(genes, targets, n_samples)[0]
    left = _inflation(_squared_correlations(residuals), n_samples)
    return min(inflation, left) > bar or _is_serial(residuals)


def _is_serial(genes: Floats) -> bool:
    """Whether the typical gene resembles itself one sample on, as in a time course."""
    likeness = np.median(np.einsum("ij,ij->i", genes[:, 1:], genes[:, :-1]))
    return bool(likeness > 0.2 + 4 / math.sqrt(genes.size))


def _serial_redundancy(genes: Floats, n_samples: float) -> float:
    """Bartlett's factor on the variance of a correlation, for samples in their given order.

    It is that of the residuals, since samples that were merely sorted are no time course.
    """
    residuals = _regress(genes, np.arange(len(genes)), n_samples)[0]
    if not _is_serial(residuals):
        return 1.0
    power = np.abs(np.fft.rfft(genes, 2 * genes.shape[1])) ** 2
    likeness = np.median(np.fft.irfft(power)[:, 1 : genes.shape[1]], axis=0)
    return float(1 + 2 * np.square(likeness[np.cumprod(likeness > 0) > 0]).sum())


def _squared_correlations(genes: Floats) -> Floats:
    return np.square((genes @ genes.T)[np.tri(len(genes), k=-1, dtype=bool)])


def _inflation(squares: Floats, n_samples: float) -> float:
    """By the median over pairs, which the few true links cannot move."""
    return float(np.median(squares) / _chance_square(n_samples, 0.5))


def _chance_square(n_samples: float, quantile: float) -> float:
    """That quantile of the squared correlation of independent genes."""
    return float(special.betaincinv(0.5, max(n_samples - 2, 1) / 2, quantile))


def _regress(genes: Floats, targets: Indices, n_samples: float) -> tuple[Floats, Floats]:
    """Regress each target on the few other genes that pay for themselves, the best first.

    Returns the residuals, and the log-probability that each target gains.
    """
    pool = genes.astype(np.float32)
    residuals, rows = pool[targets], np.arange(len(targets))
    price = math.log(len(genes)) + math.log(n_samples) / 2
    gains = np.zeros(len(targets))
    bases: list[Floats] = []
    # Each gene's variance beyond a target's regressors.
    novelty = np.ones((len(targets), len(genes)), dtype=np.float32)
    novelty[rows, targets] = 0
    for step in range(min(_MOST_REGRESSORS, int(n_samples) // 5)):
        shares = np.square(residuals[rows] @ pool.T) / np.where(novelty > 1e-4, novelty, np.inf)
        best = shares.argmax(axis=1)
        share = np.minimum(shares.max(axis=1), 1 - 1e-4)
        gain = -(n_samples - 2 - step) / 2 * np.log1p(-share) - price
        if not (pays := gain > 0).any():
            break
        rows, novelty, bases = rows[pays], novelty[pays], [basis[pays] for basis in bases]
        new = pool[best[pays]]
        for basis in bases:
            new = _without(new, basis)
        bases.append(new)
        novelty -= np.square(new @ pool.T)
        residuals[rows] = _without(residuals[rows], new)
        gains[rows] += gain[pays]
    return residuals.astype(np.float64), gains


def _without(rows: Floats, directions: Floats) -> Floats:
    return unit_rows(rows - np.einsum("ij,ij->i", rows, directions)[:, None] * directions)


def _hidden_factors(strong: Factors, genes: Floats, targets: Indices, n_samples: float) -> Floats:
    """Samples by k: the strong factors that are no modules of genes and no part of a network."""
    factors, loadings = strong.scores, strong.loadings
    if not factors.size:
        return factors
    # A gene helps to make the factor, which raises its loading even by chance.
    chance = _BROAD * (1 + n_samples / len(genes)) * _chance_square(n_samples, 0.4)
    is_broad = np.quantile(np.square(loadings), 0.4, axis=0) > chance
    # Pearson's bound: kurtosis is skewness² + 1 only where there are two values, as in two batches.
    scores = factors * math.sqrt(len(factors))
    # A Gaussian factor comes this close about once in a thousand times.
    margin = min(n_samples / 52, 0.6)
    is_batch = (scores**4).mean(axis=0) - (scores**3).mean(axis=0) ** 2 < 1 + margin
    is_batch &= (n_samples * np.square(loadings) > 10).mean(axis=0) > 0.05
    if is_batch.any():
        return np.linalg.qr(factors[:, is_batch])[0]
    broad = np.linalg.qr(factors[:, is_broad & (not strong.are_modules)])[0]
    is_real = broad.size and _predict_better(broad, genes, targets, n_samples)
    return broad if is_real else broad[:, :0]


def _predict_better(factors: Floats, genes: Floats, targets: Indices, n_samples: float) -> bool:
    """Whether the factors and a few genes predict a gene better than a few genes alone do."""
    count, found = factors.shape[1], []
    for judges in np.array_split(targets, _FOLDS):
        # The genes that judge the factors have no part in them.
        weights = genes @ factors
        weights[judges] = 0
        apart = np.linalg.qr(genes.T @ weights)[0]
        loadings = genes @ apart
        share = np.minimum(np.square(loadings[judges]).sum(axis=1), 1 - 1e-4)
        own = -(n_samples - 1 - count / 2) / 2 * np.log1p(-share) - count * math.log(n_samples) / 2
        rest = unit_rows(genes - loadings @ apart.T)
        found.append(own + _regress(rest, judges, n_samples - count)[1])
    advantage = np.concatenate(found) - _regress(genes, targets, n_samples)[1]
    # A hub has more neighbours than it was given regressors, so anything broad helps it.
    return bool(np.minimum(advantage, np.quantile(advantage, 0.9)).mean() > 0)
