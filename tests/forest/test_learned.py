"""The learned neighbour weights are those of a dense Newton solve."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings

from tests.forest.cases import as_lists, cases, reference_trees, signal
from tests.reference import learned as reference
from tests.reference.forest import Grower
from vicinal import SimilarityForestClassifier
from vicinal._core.runtime import random_words
from vicinal.forest.learned import fit_in_rounds
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Growth
from vicinal.runtime import control


def assert_as_the_oracle(model, weights):
    forest, trees = model.model_.forest, reference_trees(model)
    rows, targets = forest.rows, forest.rows.targets[:2]
    found = forest.trees.learn_leaf_values(
        control(model.n_jobs), rows.x, rows.classes, weights, targets
    )
    weights = [1] * len(rows) if weights is None else weights.tolist()
    for own, target in zip(found.T, targets, strict=True):
        hits = (rows.classes == target).tolist()
        expected = reference.leaf_values(trees, as_lists(rows.x), hits, weights)
        np.testing.assert_allclose(own, np.concatenate(expected), rtol=1e-6, atol=1e-6)


@settings(max_examples=12)
@given(cases(rows=(8, 40)))
def test_awkward_tables(simd_path, case):
    x, y, weights, _, parameters = case
    model = SimilarityForestClassifier(**parameters | {"max_leaf_nodes": 7}).fit(x, y, weights)
    assert_as_the_oracle(model, model.model_.forest.rows.weights)


@pytest.mark.parametrize(("n_rows", "n_trees"), [(600, 3), (30, reference.STEPS + 5)])
def test_several_blocks_of_rows_and_more_trees_than_steps(n_rows, n_trees):
    model = SimilarityForestClassifier(n_trees, scoring="vote", max_leaf_nodes=4, random_state=0)
    assert_as_the_oracle(model.fit(*signal(n_rows)), None)


def test_a_step_is_capped_where_a_rare_class_fills_a_leaf():
    x, y = np.arange(200.0)[:, None], np.arange(200) < 2
    model = SimilarityForestClassifier(1, scoring="vote", random_state=0).fit(x, y)
    weights, tree = np.full(200, 1000.0), reference_trees(model)[0]
    leaves, start = [tree.leaf_of(row) for row in x], [np.log(2 / 198)] * 200
    assert reference.RATE * max(reference.newton_move(tree, leaves, y, weights, start)) > 1
    assert_as_the_oracle(model, weights)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_rounds_are_those_of_the_oracle(n_classes):
    x, y = signal(50)
    y[::4] = n_classes - 1
    rows = TrainingRows(x, [False] * 4, y.astype(np.uint32), n_classes, np.full(50, 0.5))
    growth = Growth(6, 2, 4, "entropy", max_leaves=3)
    found = fit_in_rounds(growth, 3, rows, 7, 1, exact_thresholds=True).score(x, 1)

    settings = asdict(growth)
    del settings["n_trees"]
    grower = Grower(n_classes, rows.categorical, **settings)

    def grow(turn, weights):
        streams = (iter(random_words(7 + turn, tree, 500)) for tree in range(2))
        return [
            grower.grow(as_lists(x), y.tolist(), weights, lambda n, own=own: next(own) * n >> 32)
            for own in streams
        ]

    expected = reference.in_rounds(grow, 3, as_lists(x), y.tolist(), rows.targets, [0.5] * 50)
    np.testing.assert_allclose(found.T, expected, atol=1e-5)
