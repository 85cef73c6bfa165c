"""The learned neighbour weights are those of a dense Newton solve."""

import numpy as np
import pytest
from hypothesis import given, settings

from tests.forest.cases import as_lists, cases, reference_trees, signal
from tests.reference import learned as reference
from vicinal import SimilarityForestClassifier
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
