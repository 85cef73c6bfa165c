"""The decoys of purifications: runs change places, which alters nothing unless a prey binds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vicinal.arrays import Floats, Indices, Singles, singles
from vicinal.interactions.evidence.enrichment import CONTROL, THREEFOLD, Runs, enrichment

_CLEAR, _FEWEST_CLEAR = 3, 20
"""A background from this amount up shows how a bait's runs differ from it."""
_ONE_DEVIATION_BELOW = 0.16
_LARGEST_DRIFT = 0.6
"""As a standard deviation of natural logarithms. More than this is the bait's own doing."""
_MANY_BAITS, _SWAPS = 5, 9
_FAINT = 0.1

type _Compared = tuple[Singles, Singles]
"""The typical amounts with a bait, and their background."""


@dataclass(frozen=True)
class Swaps:
    """Draws the enrichment that each prey would have with each bait if none were bound."""

    runs: Runs

    def enrichment(self, rng: np.random.Generator) -> Singles:
        """Baits by preys."""
        typical, background = self._swapped(rng)
        # Replicates share a cell line and often a batch. Swapping hides what those do to a prey.
        hidden = self._variances - self._variances_of(typical, background)
        drift = np.sqrt(np.clip(hidden, 0, _LARGEST_DRIFT**2))
        typical = singles(typical * rng.lognormal(0, drift[:, None], typical.shape))
        # Less than threefold is no finding, however reproducible, so there a decoy ties.
        least = np.where(self.runs.folds < THREEFOLD, self._real, np.float32(THREEFOLD))
        return np.maximum(enrichment(self.runs.fold(typical, background)), least)

    @cached_property
    def _real(self) -> Singles:
        return enrichment(self.runs.folds)

    def _swapped(self, rng: np.random.Generator) -> _Compared:
        runs = self.runs
        if not len(runs.controls):
            mixed = replace(runs, amounts=rng.permuted(runs.amounts, axis=0))
            return mixed.typical, mixed.background
        faint = self._as_faint_as_controls(rng)
        swaps = (self._usual_swap(bait, faint, rng) for bait in range(len(runs.means)))
        typical, background = zip(*swaps, strict=True)
        swapped = np.array(typical)
        if not runs.related:  # the controls say nothing of a prey that only the baits have
            is_sticky = runs.sticky > 2 * runs.controls.mean(axis=0) + runs.prior
            tests = runs.baits != CONTROL
            amounts = rng.permuted(runs.amounts[tests][:, is_sticky], axis=0)
            swapped[:, is_sticky] = Runs(amounts, runs.baits[tests], runs.prior).typical
        return swapped, np.array(background)

    def _as_faint_as_controls(self, rng: np.random.Generator) -> Singles:
        """The runs, less what a control would have missed."""
        runs = self.runs
        if runs.spectra is None:
            limit = (
                np.quantile(runs.controls[runs.controls > 0], _FAINT) if runs.controls.any() else 0
            )
            return np.where(runs.amounts >= limit, runs.amounts, np.float32(0))
        shares = np.minimum(runs.spectra, 1)[:, None]
        return singles(rng.binomial(np.rint(runs.amounts / shares).astype(np.int64), shares))

    def _usual_swap(self, bait: int, faint: Singles, rng: np.random.Generator) -> _Compared:
        """With many baits, each prey has a swap of its own. With few, the median of some stands.

        One swap in a few lines up the runs that share a contamination, and would hide every hit.
        """
        if len(self.runs.means) >= _MANY_BAITS:
            return self._swap(bait, faint, rng, faint.shape[1])
        swaps = [self._swap(bait, faint, rng, 1) for _ in range(_SWAPS)]
        swaps.sort(key=lambda swap: np.sum(self.runs.fold(*swap) >= THREEFOLD))
        return swaps[_SWAPS // 2]

    def _swap(self, bait: int, faint: Singles, rng: np.random.Generator, n_draws: int) -> _Compared:
        """Up to half of the controls take the places of the bait's runs."""

        def shuffled(runs: Singles) -> Indices:
            places = np.broadcast_to(np.arange(len(runs))[:, None], (len(runs), n_draws))
            return np.broadcast_to(rng.permuted(places, axis=0), runs.shape)

        runs, controls = self.runs, self.runs.controls.copy()
        own = np.flatnonzero(runs.baits == bait)
        order = own[shuffled(runs.amounts[own])]
        leaving = shuffled(controls)[: min(len(own), (len(controls) + 1) // 2)]
        entering = order[: len(leaving)] if self._stand_ins is None else self._stand_ins[leaving]
        np.put_along_axis(controls, leaving, np.take_along_axis(faint, entering, axis=0), axis=0)
        replicates = np.take_along_axis(runs.amounts, order, axis=0)
        replicates[: len(leaving)] = np.take_along_axis(runs.controls, leaving, axis=0)
        return runs.typical_of(replicates), runs.background_of(controls, bait)

    @cached_property
    def _stand_ins(self) -> Indices | None:
        """For each control a bait's run that is like it, and so has its batch's contaminants."""
        from scipy.optimize import linear_sum_assignment

        runs, is_control = self.runs, self.runs.baits == CONTROL
        if (~is_control).sum() < 3 * is_control.sum():
            return None
        _, alike = linear_sum_assignment(-runs.likeness)
        return np.flatnonzero(~is_control)[alike]

    @cached_property
    def _variances(self) -> Floats:
        return self._variances_of(self.runs.typical, self.runs.background)

    def _variances_of(self, typical: Singles, background: Singles) -> Floats:
        """Of each bait's log ratios. Only the depleted preys count, since none of them is bound."""
        is_clear = np.median(self.runs.amounts, axis=0) >= _CLEAR
        if is_clear.sum() < _FEWEST_CLEAR:
            return np.zeros(len(typical))
        ratios = np.log1p(typical[:, is_clear]) - np.log1p(background[:, is_clear])
        low, middle = np.quantile(ratios, [_ONE_DEVIATION_BELOW, 0.5], axis=1)
        return (middle - low) ** 2
