"""The first guess at modules: branches of an average-linkage tree of the genes."""

import numpy as np

from vicinal.arrays import Floats, Indices, Mask, Singles, singles
from vicinal.map.algebra import row_blocks

_ROWS_PER_BRANCH = 15
_FEWEST_GENES, _MOST_GENES = 5, 80
_APART = 0.65
"""Two branches are distinct if their correlation is below this share of that within either."""
_IDENTICAL = 1 - 1e-5


def seed_modules(points: Singles) -> Singles:
    """Genes by the largest branches that are neither too high, too large, nor of distinct parts."""
    n = len(points)
    tree = _average_linkage(points)
    children, sizes = tree[:, :2].astype(np.intp), tree[:, 3]
    is_seed = (sizes >= _FEWEST_GENES) & (sizes <= _MOST_GENES) & ~_is_mixed(tree)
    is_seed &= tree[:, 2] <= np.sort(tree[:, 2])[-max(2, n // _ROWS_PER_BRANCH)]
    labels, count = np.full(2 * n - 1, -1), 0
    for join in reversed(range(n - 1)):
        if labels[n + join] < 0 and is_seed[join]:
            labels[n + join], count = count, count + 1
        labels[children[join]] = labels[n + join]
    return singles(labels[:n, None] == np.arange(count))


def _average_linkage(points: Singles) -> Floats:
    """As SciPy's for the distance 1 - r, but unsorted, and with no table of all pairs.

    The mean correlation of two branches is the product of their mean rows. Each round joins all
    branches that are each other's nearest, which gives the same tree as one join at a time.
    """
    n = len(points)
    means, names, sizes = points.copy(), np.arange(n), np.ones(n, np.float32)
    nearest, closeness = np.zeros(n, np.intp), np.zeros(n, np.float32)
    stale, joins, count = np.arange(n), [], n
    while len(means) > 1:
        for block in row_blocks(len(stale), 8 * len(means)):
            rows = stale[block]
            products = means[rows] @ means.T
            products[np.arange(len(rows)), rows] = -np.inf
            nearest[rows] = products.argmax(axis=1)
            closeness[rows] = products[np.arange(len(rows)), nearest[rows]]
        places = np.arange(len(means))
        a, b = _to_join(nearest, closeness)
        total = sizes[a] + sizes[b]
        joins.append(np.c_[names[a], names[b], 1 - closeness[a], total])
        means[a] += (sizes[b] / total)[:, None] * (means[b] - means[a])
        names[a], sizes[a], count = count + np.arange(len(a)), total, count + len(a)
        is_changed, stays = np.isin(places, [a, b]), ~np.isin(places, b)
        stale = np.flatnonzero((is_changed | is_changed[nearest])[stays])
        nearest = (np.cumsum(stays) - 1)[nearest[stays]]
        means, names, sizes, closeness = means[stays], names[stays], sizes[stays], closeness[stays]
    return np.vstack(joins, dtype=np.float64)


def _to_join(nearest: Indices, closeness: Singles) -> tuple[Indices, Indices]:
    places = np.arange(len(nearest))
    is_mutual = nearest[nearest] == places
    if not is_mutual.any():  # rounding can make a circle
        return (best := closeness.argmax(keepdims=True)), nearest[best]
    mutual = np.flatnonzero(is_mutual & (places < nearest))
    # Many copies of one row all name the same nearest, and would take a round each.
    copies = np.flatnonzero(~is_mutual & (closeness > _IDENTICAL))
    copies = copies[np.argsort(nearest[copies], kind="stable")]
    a, b = copies[:-1:2], copies[1::2]
    is_same = nearest[a] == nearest[b]
    return np.append(mutual, a[is_same]), np.append(nearest[mutual], b[is_same])


def _is_mixed(tree: Floats) -> Mask:
    """Whether each join, or one below it, brings two distinct branches together."""
    n = len(tree) + 1
    sizes, sums, is_mixed = [1] * n, [0.0] * n, [False] * n
    for *children, height, size in tree.tolist():
        a, b = map(int, children)
        is_distinct = all(
            sizes[own] >= _FEWEST_GENES
            and 1 - height < _APART * 2 * sums[own] / (sizes[own] * (sizes[own] - 1))
            for own in (a, b)
        )
        is_mixed.append(is_distinct or is_mixed[a] or is_mixed[b])
        sums.append(sums[a] + sums[b] + sizes[a] * sizes[b] * (1 - height))
        sizes.append(size)
    return np.array(is_mixed[n:])
