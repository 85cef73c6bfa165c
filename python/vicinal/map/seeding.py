"""The first guess at modules: branches of an average-linkage tree of the genes."""

import numpy as np
from scipy.cluster.hierarchy import average

from vicinal.arrays import Floats, Mask, Singles, singles

_ROWS_PER_BRANCH = 15
_FEWEST_GENES, _MOST_GENES = 5, 80
_APART = 0.65
"""Two branches are distinct if their correlation is below this share of that within either."""
_BLOCK = 256


def seed_modules(points: Singles) -> Singles:
    """Genes by the largest branches that are neither too high, too large, nor of distinct parts."""
    n = len(points)
    distances, start = np.empty(n * (n - 1) // 2), 0
    for first in range(0, n, _BLOCK):
        for row, later in enumerate(1 - points[first : first + _BLOCK] @ points[first:].T):
            end = start + len(later) - row - 1
            distances[start:end], start = later[row + 1 :], end
    tree = average(np.maximum(distances, 0, out=distances))
    children, sizes = tree[:, :2].astype(np.intp), tree[:, 3]
    is_seed = (sizes >= _FEWEST_GENES) & (sizes <= _MOST_GENES) & ~_is_mixed(tree)
    labels, count, highest = np.full(2 * n - 1, -1), 0, n - max(2, n // _ROWS_PER_BRANCH)
    for join in reversed(range(highest)):
        if labels[n + join] < 0 and is_seed[join]:
            labels[n + join], count = count, count + 1
        labels[children[join]] = labels[n + join]
    return singles(labels[:n, None] == np.arange(count))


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
