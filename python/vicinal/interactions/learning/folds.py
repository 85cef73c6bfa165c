"""Which of the cross-fitted models is responsible for which pair."""

from dataclasses import dataclass

import numpy as np

from vicinal.arrays import Indices
from vicinal.interactions.pairs import Keys, locate, pair_draws
from vicinal.stats.folds import grouped_folds


@dataclass(frozen=True)
class PairFolds:
    """A fold for every pair of the genome, by a hash of the pair.

    Attributes
    ----------
    placed_keys, placed_folds
        The exceptions: the known pairs of one group of complexes all go to one fold.
    """

    count: int
    seed: int
    placed_keys: Keys
    placed_folds: Indices

    @classmethod
    def make(cls, count: int, seed: int, positives: Keys, groups: Indices | None) -> PairFolds:
        """Hash every pair, except that ``groups`` of positives stay whole."""
        if groups is None:
            return cls(count, seed, np.empty(0, np.int64), np.empty(0, np.int64))
        return cls(count, seed, positives, grouped_folds(groups, count, seed).astype(np.int64))

    def of(self, keys: Keys) -> Indices:
        """The fold of each pair."""
        folds = (pair_draws(keys, self.seed) * self.count).astype(np.int64)
        places = locate(keys, self.placed_keys)
        folds[places >= 0] = self.placed_folds[places[places >= 0]]
        return folds
