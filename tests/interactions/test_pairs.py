from itertools import combinations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import chisquare

from vicinal.interactions.pairs import BetweenSets, PairList, pair_draws, pair_keys
from vicinal.interactions.results.ranking import ScoredPairs


@given(
    st.lists(st.tuples(st.booleans(), st.booleans()), min_size=2, max_size=14), st.integers(0, 40)
)
def test_a_space_holds_each_of_its_pairs_once(members, cut):
    first, second = np.array(members).T
    everything = list(combinations(range(len(members)), 2))
    inside = [(first[a] and second[b]) or (first[b] and second[a]) for a, b in everything]
    keys = pair_keys(*np.array(everything).T)
    for space in (BetweenSets(first, second), PairList(keys[inside][::-1])):
        assert space.contains(keys).tolist() == inside
        assert space.take(np.arange(space.size)).tolist() == keys[inside].tolist()
        assert [*space.block(0, cut), *space.block(cut, 1000)] == keys[inside].tolist()


def test_samples_and_draws_are_uniform():
    space = BetweenSets(np.ones(400, bool), np.ones(400, bool))
    keys = space.block(0, space.size)
    sample = space.sample(20_000, seed=0, excluding=keys[::2])
    assert len(np.setdiff1d(sample, keys[::2])) == 20_000
    assert chisquare(np.bincount(np.searchsorted(keys, sample) * 20 // space.size)).pvalue > 0.001
    cells = (pair_draws(keys, 1) * 5).astype(int) * 5 + (pair_draws(keys, 2) * 5).astype(int)
    assert chisquare(np.bincount(cells)).pvalue > 0.001


@given(st.lists(st.integers(0, 4), min_size=36, max_size=36), st.integers(1, 4), st.integers(0, 36))
def test_best_partners_do_not_depend_on_the_shards(scores, count, cut):
    pairs = list(combinations(range(9), 2))
    scored = ScoredPairs(pair_keys(*np.array(pairs).T), np.array(scores, dtype=float))
    expected = {
        place
        for protein in range(9)
        for place in sorted(
            (k for k in range(36) if protein in pairs[k]), key=lambda k: -scores[k]
        )[:count]
    }
    parts = [scored[part].among_best(9, count) for part in np.split(np.arange(36), [cut])]
    found = ScoredPairs.merge(parts[::-1]).among_best(9, count)
    assert found.keys.tolist() == scored.keys[sorted(expected)].tolist()
