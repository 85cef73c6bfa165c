"""The decoys of purifications: runs change places, which alters nothing unless a prey binds."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vicinal.arrays import Floats, Singles, singles
from vicinal.interactions.evidence.enrichment import CONTROL, THREEFOLD, Runs, enrichment

_CLEAR, _FEWEST_CLEAR = 3, 20
"""A background from this amount up shows how a bait's runs differ from it."""
_ONE_DEVIATION_BELOW = 0.16


@dataclass(frozen=True)
class Swaps:
    """Draws the enrichment that each prey would have with each bait if none were bound."""

    runs: Runs

    def enrichment(self, rng: np.random.Generator) -> Singles:
        """Baits by preys."""
        typical, background = self._swapped(rng)
        # Replicates share a cell line and often a batch. Swapping hides what those do to a prey.
        drift = np.maximum(self._variances - self._variances_of(typical, background), 0)
        typical = singles(typical * rng.lognormal(0, np.sqrt(drift)[:, None], typical.shape))
        # Less than threefold is no finding, however reproducible, so there a decoy ties.
        least = np.where(self.runs.folds < THREEFOLD, self._real, np.float32(THREEFOLD))
        return np.maximum(enrichment(self.runs.fold(typical, background)), least)

    @cached_property
    def _real(self) -> Singles:
        return enrichment(self.runs.folds)

    def _swapped(self, rng: np.random.Generator) -> tuple[Singles, Singles]:
        runs = self.runs
        if not len(runs.controls):
            mixed = replace(runs, amounts=rng.permuted(runs.amounts, axis=0))
            return mixed.typical, mixed.background
        places = np.broadcast_to(np.arange(len(runs.controls))[:, None], runs.controls.shape)
        typical, background = [], []
        for bait, replicates in enumerate(runs.replicates()):
            own, controls = rng.permuted(replicates, axis=0), runs.controls.copy()
            leaving = rng.permuted(places, axis=0)[: min(len(own), (len(controls) + 1) // 2)]
            entering = own[: len(leaving)]
            if self._stand_ins is not None:
                entering = np.take_along_axis(self._stand_ins, leaving, axis=0)
            np.put_along_axis(controls, leaving, entering, axis=0)
            own[: len(leaving)] = np.take_along_axis(runs.controls, leaving, axis=0)
            typical.append(runs.typical_of(own))
            background.append(runs.background_of(controls, bait))
        swapped = np.array(typical)
        if not runs.related:  # the controls say nothing of a prey that only the baits have
            is_sticky = runs.sticky > 2 * runs.controls.mean(axis=0) + runs.prior
            tests = runs.baits != CONTROL
            amounts = rng.permuted(runs.amounts[tests][:, is_sticky], axis=0)
            swapped[:, is_sticky] = Runs(amounts, runs.baits[tests], runs.prior).typical
        return swapped, np.array(background)

    @cached_property
    def _stand_ins(self) -> Singles | None:
        """For each control a bait's run that is like it, and so has its batch's contaminants."""
        from scipy.optimize import linear_sum_assignment

        runs, is_control = self.runs, self.runs.baits == CONTROL
        if (~is_control).sum() < 3 * is_control.sum():
            return None
        _, alike = linear_sum_assignment(-runs.likeness)
        return runs.amounts[~is_control][alike]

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
