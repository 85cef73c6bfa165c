"""Small awkward tables, and the same forest from the plain-Python version."""

from dataclasses import asdict

import numpy as np
from hypothesis import strategies as st

from tests.reference import forest as reference
from vicinal._core.runtime import random_words
from vicinal.forest.parameters import growth_of


def table(random, n_rows, kinds, gaps):
    """A column of each kind: a count of tied numbers, minus a count of levels, or 0 for floats."""
    columns = [
        random.normal(size=n_rows) if kind == 0 else random.integers(abs(kind), size=n_rows)
        for kind in kinds
    ]
    x = np.column_stack(columns).astype(np.float32)
    x[random.random(x.shape) < gaps] = np.nan
    return x


@st.composite
def cases(draw, rows=(8, 70), kinds=(0, 0, 1, 2, 5, -3, -7, -30), n_classes=(2, 2, 3, 7)):
    """Training rows, labels, weights, queries and the classifier's parameters."""
    random = np.random.default_rng(draw(st.integers(0, 2**32)))
    kinds = draw(st.lists(st.sampled_from(kinds), min_size=1, max_size=5))
    n_rows, n_classes = draw(st.integers(*rows)), draw(st.sampled_from(n_classes))
    x = table(random, n_rows, kinds, draw(st.sampled_from([0, 0.1, 0.5])))
    y = random.permutation(np.arange(n_rows) % n_classes)
    weights = None
    if draw(st.booleans()):  # dyadic, and 1 throughout the rarest class, so that sums are exact
        weights = np.where(y == np.bincount(y).argmin(), 1, random.choice([0.25, 1, 3], n_rows))
    parameters = {
        "n_estimators": draw(st.integers(1, 9)),
        "criterion": draw(st.sampled_from(["gini", "entropy"])),
        "max_features": draw(st.integers(1, len(kinds))),
        "max_features_per_tree": draw(st.integers(1, len(kinds))),
        "max_depth": draw(st.sampled_from([None, None, 1, 3])),
        "max_leaf_nodes": draw(st.sampled_from([None, None, 2, 6])),
        "min_samples_leaf": draw(st.sampled_from([1, 1, 2, 5])),
        "reference_fraction": draw(st.sampled_from([None, 0.5])),
        "categorical_features": [kind < 0 for kind in kinds],
        "n_neighbors": draw(st.sampled_from([1, 3, 10, 100])),
        "n_jobs": draw(st.integers(1, 3)),
        "random_state": draw(st.integers(0, 1000)),
        "scoring": "knn",
    }
    # One more level than in training, and gaps where training may have had none.
    queries = table(random, draw(st.sampled_from([3, 30])), [k - (k < 0) for k in kinds], 0.2)
    return x, y, weights, queries, parameters


def as_lists(x):
    return [[None if np.isnan(value) else float(value) for value in row] for row in x]


def reference_trees(model, lists=None):
    """The plain-Python trees, grown with the model's rows, settings and random numbers."""
    forest = model.model_.forest
    rows = forest.rows.take(forest.grown_on)
    settings = asdict(growth_of(model, model.n_features_in_))
    n_trees = settings.pop("n_trees")
    grower = reference.Grower(rows.n_classes, rows.categorical, **settings)
    weights = [1] * len(rows) if rows.weights is None else rows.weights.tolist()
    groups = None if rows.groups is None else rows.groups.tolist()
    lists, trees = lists or as_lists(rows.x), []
    for tree in range(n_trees):
        words = iter(random_words(forest.seed, tree, (len(rows) + 1) * (rows.x.shape[1] + 2)))
        below = lambda bound, words=words: next(words) * bound >> 32  # noqa: E731
        trees.append(grower.grow(lists, rows.classes.tolist(), weights, below, groups))
    return trees


def signal(n_rows=600, seed=0, gaps=0.15):
    """Four attributes, of which the first two decide the label, noisily."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(n_rows, 4))
    y = (x[:, 0] + x[:, 1] + random.normal(scale=0.7, size=n_rows) > 1).astype(int)
    x[random.random(x.shape) < gaps] = np.nan
    return x.astype(np.float32), y
