"""The paper's scheme, the imputer, and outliers."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris, make_blobs
from sklearn.impute import KNNImputer
from sklearn.metrics import roc_auc_score

from tests.forest.cases import as_lists, reference_trees, signal, table
from tests.reference import filling as reference
from vicinal import InputError, SimilarityForestClassifier, SimilarityImputer
from vicinal.forest.gaps import paper


@settings(max_examples=12)
@given(st.integers(0, 1000), st.sampled_from([2, 3]))
def test_the_papers_scheme_equals_the_plain_python_one(simd_path, monkeypatch, seed, n_classes):
    monkeypatch.setattr(paper, "_SETTLED", -1)
    random, categorical = np.random.default_rng(seed), [False, False, True]
    x, queries = (np.round(8 * table(random, n, [0, 0, -3], 0.3)) / 8 for n in (40, 15))
    y = random.permutation(np.arange(40) % n_classes)
    model = SimilarityForestClassifier(
        4, missing="paper", scoring="vote", categorical_features=categorical, random_state=seed
    ).fit(x, y)

    def grow(rows):
        return reference_trees(model, rows)

    rows, labels = as_lists(model.model_.attributes.encode(x)), y.tolist()
    filled, trees = reference.fill_training(rows, labels, categorical, grow, paper.MAX_ROUNDS)
    np.testing.assert_allclose(model.model_.forest.rows.x, filled, atol=1e-6)
    queries = model.model_.attributes.encode(queries)
    expected = [
        reference.fill_query(q, rows, labels, categorical, filled, trees) for q in as_lists(queries)
    ]
    np.testing.assert_allclose(model.model_.prepared(queries, 2), expected, atol=1e-6)


@pytest.mark.parametrize("missing", ["paper", "proximity"])
@pytest.mark.parametrize("scoring", ["knn", "learned"])
def test_noise_stays_at_chance_though_filled_rows_know_their_label(missing, scoring):
    random = np.random.default_rng(0)
    x, y = table(random, 1200, [0] * 6, 0.4), random.random(1200) < 0.5
    model = SimilarityForestClassifier(30, missing=missing, scoring=scoring, random_state=0).fit(
        x, y
    )
    assert roc_auc_score(y, model.held_out_scores_) == pytest.approx(0.5, abs=0.06)
    assert model.oob_score_ == pytest.approx(0.5, abs=0.06)
    assert np.abs(model.predict_proba(table(random, 500, [0] * 6, 0.4)) - 0.5).mean() < 0.06
    with pytest.raises(InputError, match="knew their labels"):
        model.similarity()


def test_gaps_are_filled_as_well_as_by_nearest_neighbours_on_old_and_new_rows():
    x = np.random.default_rng(0).permutation(load_iris().data)
    gaps = np.random.default_rng(1).random(x.shape) < 0.2
    masked = np.where(gaps, np.nan, x)
    ours, peer = (
        own.fit(masked[:100]).transform(masked)
        for own in (SimilarityImputer(random_state=0), KNNImputer())
    )
    np.testing.assert_array_equal(ours[~gaps], x[~gaps])
    assert np.square(ours - x).sum() < 1.1 * np.square(peer - x).sum()
    imputer = SimilarityImputer(random_state=0, n_jobs=1).fit(masked[:100])
    np.testing.assert_array_equal(imputer.transform(masked[120:]), ours[120:])


def test_a_step_is_found_exactly_and_categories_are_recovered():
    values = np.random.default_rng(0).choice([1.0, 2, 3, 4], 400)
    x = np.column_stack([values, 10 * (values > 2) - 3, values * 7])
    masked = x.copy()
    masked[:20, 1], masked[20:40, 2] = np.nan, np.nan
    filled = SimilarityImputer(categorical_features=[2], random_state=0).fit_transform(masked)
    np.testing.assert_allclose(filled, x, atol=0.3)


def test_the_labels_have_no_part_in_imputing():
    x, y = signal()
    filled = [
        SimilarityForestClassifier(5, random_state=0).fit(x, own).impute(x) for own in (y, y[::-1])
    ]
    assert not np.isnan(filled[0]).any()
    np.testing.assert_array_equal(*filled)


def test_unlabelled_similarity_follows_clusters():
    x, clusters = make_blobs(300, 5, centers=3, random_state=0)
    nearest = SimilarityImputer(random_state=0).fit(x).similarity(top_k=10).tocoo()
    assert (clusters[nearest.row] == clusters[nearest.col]).mean() > 0.98


def test_wrong_labels_are_the_outliers():
    x, y = make_blobs(600, 4, centers=2, cluster_std=2, random_state=1)
    y[:10] = 1 - y[:10]
    scores = SimilarityForestClassifier(scoring="vote", random_state=0).fit(x, y).outlier_scores()
    assert roc_auc_score(np.arange(600) < 10, scores) > 0.97
    assert np.median(scores[:10]) > 3
