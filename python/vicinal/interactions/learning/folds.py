"""Which of the cross-fitted models is responsible for which pair."""

import math
from dataclasses import dataclass

import numpy as np

from vicinal.arrays import Indices, Mask
from vicinal.interactions.pairs import Keys, locate, pair_draws, pair_ends
from vicinal.interactions.study.data import PreparedStudy
from vicinal.stats.folds import grouped_folds

_PARTS = 20


@dataclass(frozen=True)
class PairFolds:
    """A fold for every pair of the genome, by a hash of the pair.

    Attributes
    ----------
    placed_keys, placed_folds
        The exceptions: the known pairs of one community of complexes, or of one bait, share a fold.
    homes
        The fold of each protein of those communities, and -1 for the others. Any pair with such a
        protein goes to its fold too, and that fold's forest trains on none of them.
    """

    count: int
    seed: int
    placed_keys: Keys
    placed_folds: Indices
    homes: Indices | None = None

    @classmethod
    def make(cls, study: PreparedStudy, seed: int) -> PairFolds:
        """Hash every pair, except that communities of complexes stay whole."""
        count, groups, homes = study.training.folds, study.groups, None
        if groups is None:
            return cls(count, seed, np.empty(0, np.int64), np.empty(0, np.int64))
        placed = grouped_folds(groups, count, seed).astype(np.int64)
        if study.communities is not None:
            # A bait without a known partner has a fold too. The last is for community -1.
            fold_of = np.r_[np.arange(study.communities.max() + 1) % count, -1]
            fold_of[groups] = placed
            homes = fold_of[study.communities]
        return cls(count, seed, study.positives, placed, homes)

    def of(self, keys: Keys) -> Indices:
        """The fold of each pair."""
        draws = pair_draws(keys, self.seed)
        folds = (draws * self.count).astype(np.int64)
        if self.homes is not None:
            a, b = (self.homes[end] for end in pair_ends(keys))
            home = np.where((b < 0) | ((a >= 0) & (draws < 0.5)), a, b)
            folds = np.where(home < 0, folds, home)
        if len(self.placed_keys):
            places = locate(keys, self.placed_keys)
            folds[places >= 0] = self.placed_folds[places[places >= 0]]
        return folds

    def trains(self, keys: Keys, fold: int) -> Mask:
        """Whether the forest of ``fold`` may train on each pair."""
        allowed = self.of(keys) != fold
        if self.homes is not None:
            for end in pair_ends(keys):
                allowed &= self.homes[end] != fold
        return allowed

    @property
    def parts_per_fold(self) -> int:
        return math.ceil(_PARTS / self.count)

    def part_of(self, keys: Keys) -> Indices:
        """A finer division of the hashed folds: the first few parts make fold 0, and so on."""
        return (pair_draws(keys, self.seed) * self.count * self.parts_per_fold).astype(np.int64)
