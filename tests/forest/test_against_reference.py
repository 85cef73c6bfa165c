"""The Rust core gives what the plain-Python version of the paper gives."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.forest.cases import as_lists, cases, reference_trees, signal, table
from tests.reference import forest as reference
from vicinal import SimilarityForestClassifier
from vicinal.forest.trees import LEAF


def assert_same_splits(model, trees):
    arrays = model.model_.forest.trees.to_arrays()
    nodes = [node for tree in trees for node in tree.nodes]
    assert arrays["tree_sizes"].tolist() == [len(tree.nodes) for tree in trees]
    levels = np.split(arrays["levels"], arrays["level_counts"].cumsum())
    for at, node in enumerate(nodes):
        if not node.children:
            assert (arrays["feature"][at], arrays["child"][at]) == (LEAF, node.leaf)
            continue
        found = [arrays[name][at] for name in ("feature", "threshold", "missing_left", "child")]
        assert found == [node.feature, node.threshold, node.missing_left, node.children[0].number]
        assert levels[at].tolist() == sorted(node.other_way or ())


def eq3(similarities, rows, target, k):
    signs = np.where(rows.classes == target, 1, -1) * (1 if rows.weights is None else rows.weights)
    return reference.interaction_score(list(similarities), signs.tolist(), k)


@settings(max_examples=120)
@given(cases())
def test_splits_leaves_similarities_and_scores(simd_path, case):
    x, y, weights, queries, parameters = case
    model = SimilarityForestClassifier(**parameters).fit(x, y, weights)
    trees = reference_trees(model)
    assert_same_splits(model, trees)

    lists = as_lists(model.model_.attributes.encode(queries))
    leaves = [[tree.leaf_of(row) for tree in trees] for row in lists]
    assert model.apply(queries).tolist() == leaves
    assert model.apply(np.tile(queries, (90, 1))).tolist() == 90 * leaves  # enough for crowns

    rows = model.model_.forest.rows.take(model.model_.forest.indexed)
    index = reference.LeafIndex(trees, as_lists(rows.x))
    expected = np.array([index.similarities(row) for row in lists])
    np.testing.assert_array_equal(model.similarity(queries, x[model.reference_rows_]), expected)

    k = model.n_neighbors_
    scores = [[eq3(row, rows, target, k) for target in rows.targets] for row in expected]
    found = model.interaction_score(queries).reshape(len(queries), -1)
    np.testing.assert_allclose(found, scores, atol=1e-12)

    k = min(k, len(rows))
    similarities, neighbours = model.kneighbors(queries, k)
    order = np.argsort(-expected, axis=1, kind="stable")[:, :k]
    np.testing.assert_array_equal(neighbours, model.reference_rows_[order])
    np.testing.assert_array_equal(similarities, np.take_along_axis(expected, order, axis=1))


@given(cases())
def test_held_out_scores_use_neither_the_row_nor_a_tree_grown_on_it(simd_path, case):
    x, y, weights, _, parameters = case
    model = SimilarityForestClassifier(**parameters).fit(x, y, weights)
    forest, trees = model.model_.forest, reference_trees(model)
    rows = forest.rows.take(forest.indexed)
    lists = as_lists(rows.x)
    index = reference.LeafIndex(trees, lists)
    for own, found in enumerate(model.model_.held_out[forest.indexed]):
        usable = [
            k for k, tree in enumerate(trees) if model.reference_fraction or not tree.draws[own]
        ]
        if not usable:
            assert np.isnan(found).all()
            continue
        others = np.arange(len(rows)) != own
        if (
            rows.groups is not None
            and (is_repeated := np.bincount(rows.groups) > 1)[rows.groups[own]]
        ):
            folds = rows.folds(5, forest.seed)  # a fifth of the repeated rows leave together
            others = ~is_repeated[rows.groups] | (folds != folds[own])
            assert not others[rows.groups == rows.groups[own]].any()
        if not others.any():
            assert np.isnan(found).all()
            continue
        similarities = np.array(index.similarities(lists[own], usable))[others]
        expected = [
            eq3(similarities, rows.take(others), c, model.n_neighbors_) for c in rows.targets
        ]
        np.testing.assert_allclose(found, expected, atol=1e-12)


@settings(max_examples=15)
@given(cases())
def test_out_of_bag_similarity(simd_path, case):
    x, y, weights, _, parameters = case
    model = SimilarityForestClassifier(**parameters | {"reference_fraction": None}).fit(
        x, y, weights
    )
    trees, lists, numbers = (
        reference_trees(model),
        as_lists(model.model_.forest.rows.x),
        range(len(x)),
    )
    expected = [
        [reference.out_of_bag_similarity(trees, lists, i, j) for j in numbers] for i in numbers
    ]
    np.testing.assert_array_equal(model.similarity(), expected)
    np.testing.assert_array_equal(model.similarity(threshold=0).toarray(), expected)


@settings(max_examples=12)
@given(cases(rows=(300, 900), kinds=(0, 0, 0, 200, -7), n_classes=(2,)), st.booleans())
def test_the_sieve_never_changes_a_split(simd_path, case, has_signal):
    x, y, weights, _, parameters = case
    if has_signal:  # of the same class sizes, which the weights depend on
        order = np.argsort(np.nan_to_num(x[:, 0]) + np.sin(np.arange(len(x))))
        x = x[order][np.argsort(np.argsort(y, kind="stable"))]
    model = SimilarityForestClassifier(**parameters | {"n_estimators": 2}).fit(x, y, weights)
    assert_same_splits(model, reference_trees(model))


def test_a_category_of_thousands_of_levels(simd_path):
    """Its subsets near the root are tables of bits, and the small ones further down are lists."""
    random = np.random.default_rng(2)
    x, queries = table(random, 4000, [-3000, 0, 0], 0.02), table(random, 400, [-3100, 0, 0], 0.1)
    model = SimilarityForestClassifier(
        3, scoring="vote", max_features=1, categorical_features=[0], random_state=0
    ).fit(x, random.integers(2, size=len(x)))
    sizes = model.model_.forest.trees.to_arrays()["level_counts"]
    assert len(model.model_.attributes.levels[0]) > 2000 and {1, 2} < set(sizes) and max(sizes) > 99
    trees, lists = reference_trees(model), as_lists(model.model_.attributes.encode(queries))
    leaves = [[tree.leaf_of(row) for tree in trees] for row in lists]
    assert model.apply(queries).tolist() == leaves
    assert model.apply(queries[:9]).tolist() == leaves[:9]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_trees_too_large_for_a_crown(simd_path, n_classes):
    """Noise makes thousands of leaves, over columns of every width and way of counting."""
    random = np.random.default_rng(1)
    kinds = [0, 0, 150, 3, -4] if n_classes == 2 else [0, 0, -200]
    x, queries = table(random, 12_000, kinds, 0.05), table(random, 300, kinds, 0.1)
    y = random.integers(n_classes, size=len(x))
    categorical = [kind < 0 for kind in kinds]
    model = SimilarityForestClassifier(
        1, scoring="vote", categorical_features=categorical, random_state=0
    ).fit(x, y)
    (tree,) = reference_trees(model)
    assert len(tree.leaves) > 2048
    assert_same_splits(model, [tree])
    lists = as_lists(model.model_.attributes.encode(queries))
    leaves = [tree.leaf_of(row) for row in lists]
    assert model.apply(queries)[:, 0].tolist() == leaves
    # So many rows go down a large tree in blocks of several parts.
    assert model.set_params(n_jobs=1).apply(np.tile(queries, (15, 1)))[:, 0].tolist() == 15 * leaves


@pytest.mark.parametrize(
    ("n_rows", "n_trees", "weighted"), [(20_000, 24, False), (5000, 300, False), (5000, 40, True)]
)
def test_long_lists_give_what_counting_leaves_gives(simd_path, n_rows, n_trees, weighted):
    """Enough rows for bitsets, several regions, sorted queries and blocks passed over."""
    x, y = signal(n_rows)
    x[:, 2:] = np.round(x[:, 2:])
    x[: n_rows // 10] = x[0]
    weights = np.where(y, 1, np.random.default_rng(0).uniform(0.5, 2, n_rows)) if weighted else None
    model = SimilarityForestClassifier(n_trees, scoring="knn", n_neighbors=150, random_state=0)
    model.fit(x, y, weights)
    queries = np.r_[x[:1], signal(1200, seed=1)[0]]
    scores, (_, neighbours) = model.interaction_score(queries), model.kneighbors(queries, 20)
    sparse = model.similarity(queries, x, threshold=0.25)
    leaves, rows = model.apply(x), model.model_.forest.rows
    for at in range(0, len(queries), 40):
        similarities = (leaves == model.apply(queries[[at]])).sum(axis=1) / n_trees
        assert scores[at] == pytest.approx(eq3(similarities, rows, 1, 150), abs=1e-9)
        assert neighbours[at].tolist() == np.argsort(-similarities, kind="stable")[:20].tolist()
        kept = np.where(similarities >= 0.25, similarities, 0)
        np.testing.assert_array_equal(sparse[[at]].toarray()[0], kept)
