"""How far each prey stands above its background with each bait. See docs/proteomics.md."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from vicinal.arrays import Floats, Indices, Singles, singles
from vicinal.interactions.graphs import heaviest
from vicinal.stats.correlation import unit_rows

CONTROL = -1
THREEFOLD = 2.0
"""The fold of a prey that has three times its background."""
_PRIOR_COUNT, _PRIOR_INTENSITY, _DETECTION_LIMIT = 0.1, 1.0, 0.05
_FEWEST_FOR_DEPTH, _FEWEST_FOR_USUAL = 10, 5
_STANDARD_ERRORS, _SPREAD = 2, 0.4
"""The second is the coefficient of variation between runs, beyond that of counting."""
_STICKY = 0.2
"""The share of unrelated baits that may have less of a sticky prey than its background."""
_UNLIKE = 0.04
"""Below this correlation, a control is no more like a bait's runs than the others are."""
_SIMILAR_BAITS, _SIMILARITY_POWER, _SUPPORT_WEIGHT = 10, 4, 0.5


@dataclass(frozen=True)
class Runs:
    """Purifications, brought to one scale.

    Attributes
    ----------
    amounts
        Runs by preys, in spectra or in units of the faintest intensities.
    baits
        The bait of each run, counted from 0, or `CONTROL`.
    prior
        Added to both sides of a ratio, as the amount that could have gone unseen.
    spectra
        What one spectrum amounts to in each run; ``None`` for intensities.
    related
        Whether most baits may have the same partners. If not, what most of them have is sticky.
    """

    amounts: Singles
    baits: Indices
    prior: float
    spectra: Floats | None = None
    related: bool = True

    @classmethod
    def scaled(cls, amounts: Singles, baits: Indices) -> Runs:
        """Runs that are deeper than the controls are scaled down to them."""
        found = amounts[amounts > 0]
        is_control = baits == CONTROL
        # One spectrum could have gone unseen in the runs that make the background.
        unit, prior = 1.0, max(_PRIOR_COUNT, 1 / int(is_control.sum() or len(baits)))
        are_counts = not (found % 1).any() and np.quantile(found, _DETECTION_LIMIT) <= 10
        if not are_counts:
            unit, prior = float(np.quantile(found, _DETECTION_LIMIT)), _PRIOR_INTENSITY
        depths = _depths(amounts)
        depths /= depths[is_control].mean() if is_control.any() else np.median(depths)
        # Scaling a bait's shallow run up would make a hit of each stray spectrum.
        depths = np.where(is_control, depths, np.maximum(depths, 1))
        scaled = singles(amounts / (unit * depths)[:, None])
        return cls(scaled, baits, prior, 1 / depths if are_counts else None)

    @cached_property
    def controls(self) -> Singles:
        return self.amounts[self.baits == CONTROL]

    def replicates(self) -> Iterator[Singles]:
        """The runs of each bait in turn."""
        return (self.amounts[self.baits == bait] for bait in range(self.baits.max() + 1))

    @cached_property
    def means(self) -> Singles:
        """Baits by preys, as are the other results."""
        return np.array([own.mean(axis=0) for own in self.replicates()])

    @cached_property
    def elsewhere(self) -> Singles:
        """The mean with the other baits."""
        return np.maximum(self.means.sum(axis=0) - self.means, 0) / max(len(self.means) - 1, 1)

    @cached_property
    def typical(self) -> Singles:
        return np.array([self.typical_of(own) for own in self.replicates()])

    @cached_property
    def background(self) -> Singles:
        """The controls or, without any, the other baits."""
        if not len(self.controls):
            return self.elsewhere
        return np.array(
            [self.background_of(self.controls, bait) for bait in range(len(self.means))]
        )

    @cached_property
    def folds(self) -> Singles:
        return self.fold(self.typical, self.background)

    def background_of(self, controls: Singles, bait: int) -> Singles:
        """The mean of the controls, or of those like the bait's runs where that is higher.

        It is raised towards the usual bait's as far as chance could have erred. Otherwise a prey
        that the controls happened to miss would be a hit with every bait.
        """
        weights = self._control_weights[bait]
        mean = np.maximum(controls.mean(axis=0), weights @ controls)
        error = _STANDARD_ERRORS * float(np.linalg.norm(weights))
        highest = (np.sqrt(mean) + error / 2) ** 2 * (1 + _SPREAD * error)
        raised = np.minimum(self._usual[bait], highest)
        with_baits = np.maximum(raised, self.sticky) - self.prior
        return np.maximum(with_baits, mean)

    @cached_property
    def likeness(self) -> Singles:
        """Controls by the other runs: how alike they depart from the rest, as a batch does."""

        def departures(amounts: Singles) -> Singles:
            logs = np.log1p(amounts)
            logs -= logs.mean(axis=0)
            return unit_rows(logs - logs.mean(axis=1, keepdims=True))

        return departures(self.controls) @ departures(self.amounts[self.baits != CONTROL]).T

    @cached_property
    def _control_weights(self) -> Singles:
        baits = self.baits[self.baits != CONTROL]
        alike = np.array([self.likeness[:, baits == own].mean(axis=1) for own in np.unique(baits)])
        by_chance = 1 / math.sqrt(self.amounts.any(axis=0).sum())
        weights = np.maximum(alike - _STANDARD_ERRORS * by_chance, 0) ** 2 + _UNLIKE**2
        return weights / weights.sum(axis=1, keepdims=True)

    @cached_property
    def _usual(self) -> Singles:
        """The median bait's amount, or that of the other baits of its batch if it is higher."""
        if len(self.means) < _FEWEST_FOR_USUAL:
            return np.zeros_like(self.means)
        median = np.median(self.means, axis=0)
        if self.related:  # then baits that resemble each other may share a complex, not a batch
            return np.broadcast_to(median, self.means.shape)
        leanings = self._control_weights - 1 / len(self.controls)
        mates = np.maximum(leanings @ leanings.T, 0) * (1 - np.eye(len(leanings), dtype=np.float32))
        in_batch = mates @ self.means / (mates.sum(axis=1, keepdims=True) + 0.01)
        return np.maximum(median, in_batch)

    @cached_property
    def sticky(self) -> Singles:
        """The amount of each prey that nearly every bait has, unless they are related."""
        return singles(np.quantile(self.means, _STICKY, axis=0) * (not self.related))

    def typical_of(self, replicates: Singles) -> Singles:
        """A geometric mean, so that a prey must come back in the replicates."""
        return self.prior * np.expm1(np.log1p(replicates / self.prior).mean(axis=0))

    def fold(self, amounts: Singles, background: Singles) -> Singles:
        return np.log2(1 + amounts / (background + self.prior))

    def attributes(self) -> Iterator[tuple[str, Singles]]:
        """The enrichment first. Each is baits by preys, or can be broadcast to that."""
        support, means, prior = _with_similar_baits(self.folds), self.means, self.prior
        yield "enrichment", enrichment(self.folds, support)
        yield "fold", self.folds
        yield "with_similar_baits", support
        yield "specificity", self.fold(means, self.elsewhere)
        yield "amount", means
        yield "share_of_run", means / np.maximum(means.sum(axis=1, keepdims=True), prior)
        yield "reproducibility", np.array([(own > 0).mean(axis=0) for own in self.replicates()])
        yield "prey_frequency", singles((means > 0).mean(axis=0))
        yield "prey_fold", self.folds.mean(axis=0)
        yield "prey_best_fold", self.folds.max(axis=0)
        if len(self.controls):
            yield "over_highest_control", self.fold(means, self.controls.max(axis=0))


def enrichment(folds: Singles, support: Singles | None = None) -> Singles:
    """The fold, raised by up to a half where similar baits have the prey too."""
    support = _with_similar_baits(folds) if support is None else support
    return folds + _SUPPORT_WEIGHT * np.minimum(support, folds)


def _with_similar_baits(folds: Singles) -> Singles:
    """Each prey's mean fold with the baits whose enriched preys are most like this bait's."""
    enriched = sparse.csr_array(unit_rows(np.where(folds > 1.5, folds, 0)))
    similar = sparse.triu(enriched @ enriched.T, 1, format="csr").power(_SIMILARITY_POWER)
    weights = heaviest(sparse.csr_array(similar + similar.T), _SIMILAR_BAITS)
    return singles(weights @ folds / (weights.sum(axis=1)[:, None] + 0.01))


def _depths(amounts: Singles) -> Floats:
    """How much of the common background each run has, which its bait's partners hardly move."""
    common = amounts[:, (amounts > 0).mean(axis=0) > 0.5].astype(np.float64)
    if common.shape[1] < _FEWEST_FOR_DEPTH:
        return np.ones(len(amounts))
    usual = common.mean(axis=0)
    # The fainter ones are a few spectra each, and their ratios are mostly noise.
    is_clear = usual >= np.median(usual)
    ratios = np.ma.masked_equal(common[:, is_clear] / usual[is_clear], 0)
    depths = np.ma.median(ratios, axis=1)
    return np.ma.filled(depths, depths.min())
