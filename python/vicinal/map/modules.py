"""Modules: groups of genes that follow one profile, beside a background of genes that follow none.

A tree proposes many small groups. A mixture then moves genes among them and the background, joins
groups that share a profile, and drops those that chance explains.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats, Mask, Singles, singles
from vicinal.map.profiles import Profiles, unit_length
from vicinal.map.seeding import seed_modules

FEWEST_GENES = 3

_MOST_ROUNDS, _ENOUGH_ROUNDS, _FREE_ROUNDS, _SHARE_ROUNDS = 50, 10, 2, 20
_SETTLED, _FEW_LOST = 0.003, 0.015
_LEAST_BACKGROUND = 0.2
"""Its share while modules are fitted. Without it, they would divide the noise among them."""
_DROPPED_AT_ONCE = 1 / 3
_PRICE, _COST_ALONE, _COST_AMONG_OTHERS = 6.0, 1.2, 0.6
"""A module must raise the log-likelihood by the price, and by these multiples of its cost."""
_SAME_PROFILE, _NEAR_PROFILE, _HALVES_APART = 0.92, 0.6, 1.8
_HIGHEST_CORRELATION = 0.99
_PRIOR_GENES = 5
_USUAL_INFLATION = 3
_LEAST_LOG = -60


@dataclass(frozen=True)
class Modules:
    """Fisher's z of a member's correlation with its module's centre is normal."""

    centres: Singles
    by_sample: Singles
    means: Singles
    variances: Singles
    shares: Floats
    """Of each module, and last of the background."""
    freedom: float

    def memberships(self, genes: Profiles) -> Floats:
        """Of genes that had no part in the fit; the background is last."""
        ratios = self.log_ratios(genes.points @ self.centres.T)
        return _posterior(_likelihoods(ratios, self.inflation(genes)), self.shares)

    def log_ratios(self, correlations: Singles) -> Singles:
        """How much likelier each correlation is for a member than for an unrelated gene."""
        r = np.clip(correlations, -_HIGHEST_CORRELATION, _HIGHEST_CORRELATION)
        ratios = np.float32((1 - self.freedom) / 2) * np.log(1 - np.square(np.maximum(r, 0)))
        ratios -= np.square(_fisher(r) - self.means) / (2 * self.variances)
        return ratios - singles(np.log(self.variances / _chance_variance(self.freedom)) / 2)

    def inflation(self, genes: Profiles) -> Singles:
        """By how much a few samples, in which gene and module both stand out, widen chance."""
        own, centres = genes.by_sample, self.by_sample.T
        spread = own.shape[1] * (genes.squares @ np.square(centres))
        return np.maximum(spread / (1 + 2 * np.square(own @ centres)), 1)


class Fit:
    """The modules that some weights, genes by modules, imply, and the evidence for each."""

    def __init__(self, genes: Profiles, weights: Singles) -> None:
        self.genes, self.weights, self.sizes = genes, weights, weights.sum(axis=0)
        sums = weights.T @ genes.points
        self._squares, products = np.square(sums).sum(axis=1), genes.points @ sums.T
        # Each gene is compared with the centre of the others.
        lengths = np.sqrt(np.maximum(self._squares - weights * (2 * products - weights), 1e-6))
        r = np.clip((products - weights) / lengths, -_HIGHEST_CORRELATION, _HIGHEST_CORRELATION)
        z = _fisher(r)
        means = np.sum(weights * z, axis=0) / self.sizes
        scatter = np.sum(weights * np.square(z - means), axis=0)
        pooled = _PRIOR_GENES * scatter.sum() / self.sizes.sum()
        variances = (scatter + pooled) / (self.sizes + _PRIOR_GENES)
        shares = self.sizes / max(len(weights), self.sizes.sum() / (1 - _LEAST_BACKGROUND))
        self.modules = Modules(
            unit_length(sums),
            unit_length(weights.T @ genes.by_sample),
            means,
            singles(np.maximum(variances, _chance_variance(genes.freedom))),
            np.append(shares, 1 - shares.sum(dtype=np.float64)),
            genes.freedom,
        )
        self._ratios = self.modules.log_ratios(r)
        self._inflation = self.modules.inflation(genes)
        self.likelihoods = _likelihoods(self._ratios, self._inflation)

    @cached_property
    def costs(self) -> Singles:
        """What it costs in log-likelihood to learn each centre from the data (Occam's factor)."""
        own = np.square(self.weights).sum(axis=0)
        typical = np.clip((self._squares - own) / np.maximum(self.sizes**2 - own, 1e-6), 0, 0.98)
        signal = self.sizes * typical / (1 - typical)
        trust = np.sum(self.weights / self._inflation, axis=0) / self.sizes
        return self.genes.freedom / 2 * trust * (np.log1p(signal) - signal / (1 + signal))

    def stand_alone(self) -> Mask:
        """Whether each module, with only the background beside it, pays for itself."""
        shares = np.minimum(self.sizes / len(self.weights), 0.999)
        inside = self._ratios / self._inflation + np.log(shares)
        # As logaddexp, which takes several times as long.
        outside = np.log1p(-shares)
        smaller = np.exp(np.maximum(-np.abs(inside - outside), _LEAST_LOG))
        gains = (np.maximum(inside, outside) + np.log(1 + smaller)).sum(axis=0)
        return (gains > _PRICE + _COST_ALONE * self.costs) & (self.sizes > FEWEST_GENES)

    def needed(self) -> Mask:
        """The modules that stay when the weakest of those that do not pay are dropped in turn."""
        shares, (n, count) = self.modules.shares, self.weights.shape
        parts = np.multiply(self.likelihoods.T, shares[:, None], order="C")
        outside = self.likelihoods[:, -1].copy()
        total, background = parts.sum(axis=0), parts[-1]

        def without(k: int) -> tuple[Floats, float]:
            rest = np.maximum(total - parts[k], background)
            to_others = np.log(total / rest).sum() + n * np.log1p(-shares[k])
            rest += shares[k] * outside
            gain = min(to_others, np.log(total / rest).sum())
            return rest, gain - _PRICE - _COST_AMONG_OTHERS * self.costs[k]

        stands, kept = self.stand_alone(), np.ones(count, dtype=bool)
        margins = np.array([without(k)[1] for k in range(count)])
        for k in np.lexsort((margins, stands)).tolist():
            if (stands[k] and margins[k] > 0) or np.mean(~kept) >= _DROPPED_AT_ONCE:
                break
            rest, margin = without(k)
            if margin <= 0 or not stands[k]:
                kept[k], total, background = False, rest, background + shares[k] * outside
        return kept

    def finished(self) -> tuple[Modules, Floats]:
        """With the background at its true share; and the memberships of the fitted genes."""
        freedom = self.genes.freedom / self.overlap()
        fit = Fit(replace(self.genes, freedom=freedom), self.weights)
        shares, likelihoods = fit.modules.shares, fit.likelihoods.astype(np.float64)
        for _ in range(_SHARE_ROUNDS):
            shares = shares * (1 / (likelihoods @ shares) @ likelihoods)
            shares = (shares + 1) / (shares + 1).sum()
        return replace(fit.modules, shares=shares), _posterior(fit.likelihoods, shares)

    def overlap(self) -> float:
        """How many times more than by chance members lean to the centres of other modules.

        It is 1 where a gene is its module's profile plus noise. Real genes follow several, and
        their evidence is divided by this.
        """
        centres, own = self.modules.centres, self.weights.argmax(axis=1)
        if len(centres) < 2:
            return 1.0
        r, cosines = self.genes.points @ centres.T, (centres @ centres.T)[own]
        inside = np.take_along_axis(r, own[:, None], axis=1)
        spreads = np.maximum((1 - inside**2) * (1 - cosines**2), 1e-4)
        partial = (np.square(r - inside * cosines) / spreads).sum(axis=1) / (len(centres) - 1)
        return max(1.0, self.genes.freedom * np.average(partial, weights=self.weights.max(axis=1)))


def fit_modules(genes: Profiles) -> Fit | None:
    """``None`` if chance explains every group."""
    weights = seed_modules(genes.points)
    for done in range(_MOST_ROUNDS):
        if not weights.shape[1]:
            return None
        fit, before = Fit(genes, weights), weights
        kept = fit.needed() if done >= _FREE_ROUNDS else np.ones(weights.shape[1], dtype=bool)
        shares = fit.modules.shares * np.append(kept, 1)
        shares[-1] += 1 - shares.sum()
        weights = _posterior(fit.likelihoods, singles(shares))[:, :-1]
        weights[weights < 1e-6] = 0  # subnormal numbers are slow
        weights = weights[:, weights.sum(axis=0) >= 1]
        if done >= _FREE_ROUNDS and weights.size:
            weights = _joined(genes, weights)
            lost = 1 - weights.shape[1] / before.shape[1]
            if done >= _ENOUGH_ROUNDS and lost < _FEW_LOST:
                break
            if not lost and np.abs(weights - before).sum() / len(weights) < _SETTLED:
                break
    return fit


def _joined(genes: Profiles, weights: Singles) -> Singles:
    """Join pairs whose centres differ by no more than those of two halves of one module would."""
    sizes, sums = weights.sum(axis=0), weights.T @ genes.points
    products, lengths = sums @ sums.T, np.linalg.norm(sums, axis=1)
    cosines = products / np.outer(lengths, lengths)
    # Without each gene's product with itself, the noise of a centre does not shrink the cosine.
    products -= weights.T @ weights
    strengths = np.sqrt(np.maximum(np.diag(products), 1e-6))
    is_same = products > _SAME_PROFILE * np.outer(strengths, strengths)

    both, tightness = np.add.outer(sizes, sizes), lengths / sizes
    noise = np.maximum(1 - (np.add.outer(lengths, lengths) / both) ** 2, 1e-3) / genes.freedom
    apart = np.minimum.outer(tightness, tightness) * np.sqrt(np.abs(2 - 2 * cosines) / noise)
    widest = 1 + np.sqrt(genes.freedom * both / (4 * np.outer(sizes, sizes)))
    is_same |= (apart < _HALVES_APART * widest) & (cosines > _NEAR_PROFILE)

    pairs = np.argwhere(np.triu(is_same, 1))
    is_free, stays = np.ones((2, len(sizes)), dtype=bool)
    for first, second in pairs[np.argsort(-cosines[*pairs.T], kind="stable")]:
        if is_free[first] and is_free[second]:
            weights[:, first] += weights[:, second]
            is_free[first] = is_free[second] = stays[second] = False
    return weights[:, stays]


def _fisher(r: Singles) -> Singles:
    """The arctanh, by the quicker logarithm."""
    return np.log((1 + r) / (1 - r)) / 2


def _chance_variance(freedom: float) -> float:
    """Of Fisher's z between unrelated genes."""
    return 1 / max(freedom - 1.5, 0.5)


def _likelihoods(log_ratios: Singles, inflation: Singles) -> Singles:
    """Up to a factor for each gene; the background is last."""
    logs = np.pad(log_ratios / np.maximum(inflation / _USUAL_INFLATION, 1), [(0, 0), (0, 1)])
    return np.exp(np.maximum(logs - logs.max(axis=1, keepdims=True), _LEAST_LOG))


def _posterior(likelihoods: Singles, shares: NDArray[np.floating]) -> NDArray[Any]:
    """In the precision of ``shares``."""
    parts = likelihoods * shares
    return parts / parts.sum(axis=1, keepdims=True)
