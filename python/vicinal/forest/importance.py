"""What the trees themselves say of each attribute."""

import numpy as np
from numpy.typing import NDArray

from vicinal._core import forest as core
from vicinal.arrays import Floats
from vicinal.forest.trees import LEAF


def impurity_importance(trees: core.Forest) -> Floats:
    """Each attribute's share of the fall in impurity, every tree counting the same."""
    nodes = trees.to_arrays()
    tree_of = np.repeat(np.arange(trees.n_trees), nodes["tree_sizes"])
    useful = nodes["gain"] > 0
    shares = nodes["gain"][useful] / np.bincount(tree_of, nodes["gain"])[tree_of[useful]]
    return _normalised(np.bincount(nodes["feature"][useful], shares, minlength=trees.n_features))


def top_level_share(trees: core.Forest, levels: int = 4) -> Floats:
    """The paper's measure (section 4.3): each attribute's share of the splits in the top levels."""
    nodes = trees.to_arrays()
    sizes = nodes["tree_sizes"].astype(np.int64)
    roots = level = sizes.cumsum() - sizes
    counts = np.zeros(trees.n_features)
    for _ in range(levels):
        splits = nodes["feature"][level] != LEAF
        roots, level = roots[splits], level[splits]
        counts += np.bincount(nodes["feature"][level], minlength=trees.n_features)
        left = roots + nodes["child"][level]
        roots, level = np.r_[roots, roots], np.r_[left, left + 1]
    return _normalised(counts)


def _normalised(values: NDArray[np.floating | np.integer]) -> Floats:
    return values.astype(np.float64) / (values.sum() or 1)
