"""Forest similarity among rows that have no labels."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np

from vicinal.arrays import Matrix
from vicinal.errors import InputError
from vicinal.forest.attributes import Attributes, CategoricalFeatures
from vicinal.forest.inspection import ForestInspection
from vicinal.forest.model import Model
from vicinal.forest.parameters import adopt_attributes, check_parameters, growth_of
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, Growth
from vicinal.runtime import RandomState, draw_seed


@dataclass(repr=False, eq=False)
class UnsupervisedSimilarityForest(ForestInspection[Model]):
    """Similarity, neighbours and outliers for a table without labels.

    The trees tell the rows from a copy in which each column is shuffled, and so split on what the
    attributes have in common (Breiman 2003). With no label to flatter it, the similarity among the
    training rows is Eq. 2 itself (``kind="plain"``) by default.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None
        The attributes drawn at each node, out of those of its tree.
    max_features_per_tree : int, float, "sqrt", "log2" or None
        The size of each tree's subset of the attributes; by default all of them.
    max_depth, max_leaf_nodes : int or None
        Limits on a tree. Under ``max_leaf_nodes`` it grows best first.
    min_samples_leaf : int
        The distinct in-bag rows, real or shuffled, that each leaf must hold.
    categorical_features : "from_dtype", None, or a list of names, positions or booleans
        The columns that hold categories; by default those of text.
    n_jobs : int or None
        Threads; -1 is every core. Results do not depend on it.
    random_state : int, RandomState, Generator or None
        The same seed gives the same forest.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from vicinal import UnsupervisedSimilarityForest
    >>> forest = UnsupervisedSimilarityForest(50, random_state=0).fit(load_iris().data)
    >>> forest.similarity(top_k=10).shape
    (150, 150)
    """

    n_estimators: int = 200
    _: KW_ONLY
    max_features: int | float | str | None = "sqrt"
    max_features_per_tree: int | float | str | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_leaf: int = 5
    categorical_features: CategoricalFeatures = "from_dtype"
    n_jobs: int | None = -1
    random_state: RandomState = None

    _usual_kind = "plain"

    def fit(self, X: Any, y: object = None) -> Self:
        """Grow the forest.

        Parameters
        ----------
        X : array, sparse matrix or data frame
            A row of attributes for each item.
        y : any
            Never read.

        Examples
        --------
        >>> UnsupervisedSimilarityForest(20).fit([[0.1, 2], [0.2, 3], [0.9, 8]]).n_features_in_
        2
        """
        check_parameters(self)
        attributes = Attributes.learn(X, self.categorical_features)
        x = attributes.encode(X).copy()
        if not x.size:
            raise InputError(f"X has the shape {x.shape}: there is nothing to learn from")
        growth, seed = growth_of(self, attributes.width), draw_seed(self.random_state)
        forest = grow_against_shuffled(x, attributes.categorical, growth, seed, self.n_jobs)
        adopt_attributes(self, attributes)
        self.model_ = Model(attributes=attributes, kept=np.arange(len(x)), forest=forest)
        return self


def grow_against_shuffled(
    x: Matrix, categorical: Sequence[bool], growth: Growth, seed: int, n_jobs: int | None
) -> Forest:
    """A forest whose training rows are the real ones alone."""
    both = np.ascontiguousarray(np.r_[x, np.random.default_rng(seed).permuted(x, axis=0)])
    # Each real row is drawn with a shuffled one, so that its draws are those of a forest on ``x``.
    classes, groups = np.divmod(np.arange(len(both), dtype=np.uint32), np.uint32(len(x)))
    rows = TrainingRows(both, categorical, classes, 2, groups=groups)
    trees = Forest.grow(rows, growth, seed=seed, n_jobs=n_jobs).trees
    real, everyone = TrainingRows(x, categorical, classes[: len(x)], 1), np.ones(len(x), dtype=bool)
    return Forest(trees, real, everyone, everyone, seed)
