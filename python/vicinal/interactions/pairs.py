"""Unordered pairs of proteins as single integers, and the search spaces made of them.

A pair's key is ``lower_index << 32 | higher_index``, so (A, B) and (B, A) are one key.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vicinal.arrays import Codes, Floats, Indices, Mask

type Keys = NDArray[np.int64]
_RUN = 61


def pair_keys(a: ArrayLike, b: ArrayLike) -> Keys:
    """The key of each pair of protein indices, given in either order."""
    a, b = np.asarray(a, dtype=np.int64), np.asarray(b, dtype=np.int64)
    return np.minimum(a, b) << 32 | np.maximum(a, b)


def pair_ends(keys: Keys) -> tuple[Codes, Codes]:
    """The lower and the higher protein index of each key."""
    return (keys >> 32).astype(np.uint32), keys.astype(np.uint32)


def locate(keys: Keys, among: Keys) -> Indices:
    """The position of each key in the sorted array ``among``, or -1."""
    if not len(among):
        return np.full(len(keys), -1, dtype=np.intp)
    places = np.minimum(np.searchsorted(among, keys), len(among) - 1)
    return np.where(among[places] == keys, places, -1)


def is_among(keys: Keys, among: Keys) -> Mask:
    """Whether each key is in the sorted array ``among``. The shorter of the two is looked up."""
    if len(keys) <= len(among) or (keys[1:] <= keys[:-1]).any():
        return locate(keys, among) >= 0
    found, places = np.zeros(len(keys), dtype=bool), locate(among, keys)
    found[places[places >= 0]] = True
    return found


def pair_draws(keys: Keys, seed: int) -> Floats:
    """A number in [0, 1) that looks random, and depends only on the pair and the seed."""
    bits = keys.astype(np.uint64) + np.random.SeedSequence(seed).generate_state(1, np.uint64)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):  # SplitMix64
        bits ^= bits >> shift
        bits *= np.uint64(factor)
    bits ^= bits >> 31
    return np.multiply((bits >> 11).view(np.int64), 2.0**-53, dtype=np.float64)


class OrderedPairs(ABC):
    """Pairs in ascending order of key, which need not be in memory."""

    size: int

    @abstractmethod
    def take(self, positions: NDArray[np.int64]) -> Keys:
        """The pairs at these positions."""

    @abstractmethod
    def block(self, start: int, stop: int) -> Keys:
        """The pairs at the positions ``start`` up to ``stop``."""


class SearchSpace(OrderedPairs):
    """The pairs that a study considers."""

    @abstractmethod
    def contains(self, keys: Keys) -> Mask:
        """Whether each pair belongs to the space."""

    def sample(self, count: int, seed: int, *, excluding: Keys | None = None) -> Keys:
        """``count`` distinct pairs drawn uniformly, or all that there are; sorted."""
        excluding = np.empty(0, np.int64) if excluding is None else excluding
        wanted = min(self.size, count + len(excluding))
        keys = self.take(np.random.default_rng(seed).choice(self.size, wanted, replace=False))
        return np.sort(keys[~np.isin(keys, excluding)][:count])


@dataclass(eq=False)
class BetweenSets(SearchSpace):
    """Every pair with one protein in each of two sets, given as masks. The sets may overlap."""

    first: Mask
    second: Mask

    def __post_init__(self) -> None:
        first, second = self.first, self.second
        # A protein's partners are those of higher index in one of three pools.
        pools = [np.flatnonzero(mask) for mask in (second, first, first | second)]
        members = [
            np.flatnonzero(mask) for mask in (first & ~second, second & ~first, first & second)
        ]
        counts, pool_starts = np.zeros((2, len(first)), dtype=np.int64)
        end = 0
        for pool, proteins in zip(pools, members, strict=True):
            end += len(pool)
            counts[proteins] = len(pool) - np.searchsorted(pool, proteins, side="right")
            pool_starts[proteins] = end - counts[proteins]
        self._pools = np.concatenate(pools).astype(np.int64)
        self._starts = np.concatenate([[0], np.cumsum(counts)])
        self._shifts = pool_starts - self._starts[:-1]
        self.size = int(self._starts[-1])

    def take(self, positions: NDArray[np.int64]) -> Keys:
        return self._keys(np.searchsorted(self._starts, positions, side="right") - 1, positions)

    def block(self, start: int, stop: int) -> Keys:
        counts = np.diff(np.clip(self._starts, start, stop))
        return self._keys(
            np.repeat(np.arange(len(counts)), counts), start + np.arange(counts.sum())
        )

    def contains(self, keys: Keys) -> Mask:
        a, b = pair_ends(keys)
        return (a != b) & (self.first[a] & self.second[b] | self.second[a] & self.first[b])

    def _keys(self, owners: Indices, positions: NDArray[np.int64]) -> Keys:
        return (
            owners.astype(np.int64, copy=False) << 32
            | self._pools[positions + self._shifts[owners]]
        )


@dataclass(eq=False)
class PairList(SearchSpace):
    """Just the listed pairs."""

    keys: Keys

    def __post_init__(self) -> None:
        self.keys = np.unique(self.keys)
        self.size = len(self.keys)

    def take(self, positions: NDArray[np.int64]) -> Keys:
        return self.keys[positions]

    def block(self, start: int, stop: int) -> Keys:
        return self.keys[start:stop]

    def contains(self, keys: Keys) -> Mask:
        return locate(keys, self.keys) >= 0


@dataclass(eq=False)
class EveryFew(OrderedPairs):
    """One in ``step`` of a space's pairs, in short runs, whose attributes are cheap to compute."""

    whole: SearchSpace
    step: int

    def __post_init__(self) -> None:
        n_periods, rest = divmod(self.whole.size, _RUN * self.step)
        self.size = n_periods * _RUN + min(rest, _RUN)

    def take(self, positions: NDArray[np.int64]) -> Keys:
        return self.whole.take(positions + positions // _RUN * _RUN * (self.step - 1))

    def block(self, start: int, stop: int) -> Keys:
        if self.step == 1:
            return self.whole.block(start, stop)
        return self.take(np.arange(start, min(stop, self.size)))


def degrees_of(keys: Keys, n_proteins: int) -> Indices:
    """In how many of the pairs each protein is."""
    return np.bincount(np.concatenate(pair_ends(keys)), minlength=n_proteins)


def paired_again(shares: Floats, count: int, seed: int) -> Keys:
    """Draws of two proteins by their ``shares``, with repeats, less those of one protein twice."""
    a, b = np.random.default_rng(seed).choice(len(shares), (2, count), p=shares)
    return pair_keys(a, b)[a != b]
