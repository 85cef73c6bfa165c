"""The best new pairs that meet a lab's conditions."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from vicinal.arrays import Mask
from vicinal.interactions.pairs import BetweenSets, Keys, locate, pair_ends
from vicinal.interactions.results.ranking import ScoredPairs, ShardScorer
from vicinal.interactions.results.run import Run
from vicinal.interactions.workers import Workers, split

_SEARCHED, _SEARCHED_PER_PAIR = 500_000, 100
_AT_ONCE = 5000


@dataclass(frozen=True)
class Conditions:
    """Which pairs may enter a shortlist of ``count`` pairs.

    Attributes
    ----------
    per_protein
        The most pairs that one protein may be in.
    baits
        If given, a pair needs one of these proteins.
    sources
        If any, a pair needs the direct support of one.
    excluded
        Sorted pairs to leave out, besides the known ones.
    """

    count: int
    per_protein: int
    baits: Mask | None
    sources: Sequence[str]
    excluded: Keys


def choose_pairs(run: Run, ranked: ScoredPairs, wanted: Conditions) -> ScoredPairs:
    """The shortlist, best first. ``ranked`` is the top of the ranking, which often suffices."""
    chosen = _first_that_fit(run, ranked, wanted)
    most = wanted.count
    if wanted.baits is not None:
        most = min(most, wanted.per_protein * int(wanted.baits.sum()))
    if len(chosen.keys) >= most or len(ranked.keys) >= run.study.space.size:
        return chosen
    return _first_that_fit(run, _deeper(run, wanted), wanted)


def _deeper(run: Run, wanted: Conditions) -> ScoredPairs:
    """Score the space again, or only the baits' part of it, and keep far more of its top."""
    whole = space = run.study.space
    if wanted.baits is not None:
        of_baits = BetweenSets(wanted.baits, np.ones_like(wanted.baits))
        space = of_baits if of_baits.size < whole.size else whole
    depth, floor = max(_SEARCHED, _SEARCHED_PER_PAIR * wanted.count), -np.inf
    if space.size > 10 * depth:
        floor = run.model.floor(1, depth)
    workers = Workers(run.n_jobs)
    scorer = ShardScorer(space, run.model.scorer, floor, 0, False)
    shards = workers.run(scorer, workers.shards_of(space), "Scoring pairs")
    found = ScoredPairs.merge([result.top for _, result in shards])
    return found[whole.contains(found.keys)]


def _first_that_fit(run: Run, pairs: ScoredPairs, wanted: Conditions) -> ScoredPairs:
    if wanted.baits is not None:
        a, b = pair_ends(pairs.keys)
        pairs = pairs[wanted.baits[a] | wanted.baits[b]]
    pairs = pairs[~run.study.is_known(pairs.keys) & (locate(pairs.keys, wanted.excluded) < 0)]
    pairs = pairs[np.lexsort((pairs.keys, -pairs.scores))]
    (first, second), uses = pair_ends(pairs.keys), Counter[int]()
    chosen: list[int] = []
    for block in split(len(pairs.keys), _AT_ONCE):
        places = np.arange(block.start, block.stop)
        if wanted.sources:
            places = places[_is_supported(run, pairs.keys[places], wanted.sources)]
        rows = zip(places.tolist(), first[places].tolist(), second[places].tolist(), strict=True)
        for place, *ends in rows:
            if all(uses[end] < wanted.per_protein for end in ends):
                uses.update(ends)
                chosen.append(place)
        if len(chosen) >= wanted.count:
            break
    return pairs[np.array(chosen[: wanted.count], dtype=np.intp)]


def _is_supported(run: Run, keys: Keys, sources: Sequence[str]) -> Mask:
    evidence = run.support(run.model.rows(keys, run.n_jobs))
    listed = pl.format("; {}; ", evidence).str.contains_any([f"; {name}; " for name in sources])
    return pl.select(listed.fill_null(False)).to_series().to_numpy()
