"""The regressor, the forest without labels, GAP for new rows, and sparse input."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn.datasets import make_friedman1
from sklearn.ensemble import RandomForestRegressor

from tests.forest.cases import signal
from vicinal import (
    InputError,
    SimilarityForestClassifier,
    SimilarityForestRegressor,
    SimilarityImputer,
    UnsupervisedSimilarityForest,
)

X, Y = make_friedman1(1000, noise=1, random_state=0)


def fitted(x, y, weights=None, **parameters):
    return SimilarityForestRegressor(40, random_state=0, **parameters).fit(x, y, weights)


def test_as_good_as_scikit_learn_and_honest_out_of_bag():
    peer = RandomForestRegressor(40, random_state=0).fit(X[:500], Y[:500]).score(X[500:], Y[500:])
    model = fitted(X[:500], Y[:500])
    assert model.score(X[500:], Y[500:]) > peer - 0.02
    assert model.oob_score_ == pytest.approx(peer, abs=0.06)
    assert fitted(X, np.random.default_rng(0).permutation(Y)).oob_score_ < 0.01


def test_a_split_is_the_weighted_least_squares_one():
    x, y, weights = X[:60, :1].astype("f4"), Y[:60], np.linspace(0.5, 3, 60)
    model = SimilarityForestRegressor(1, max_depth=1, random_state=0).fit(x, y, weights)
    weights = weights * model.model_.forest.draws(1)[:, 0]

    def means(left):
        sides = [np.average(y[own], weights=weights[own]) for own in (left, ~left)]
        return np.where(left, *sides)

    fits = [means(x[:, 0] <= value) for value in np.sort(x[weights > 0, 0])[:-1]]
    best = min(fits, key=lambda own: weights @ (y - own) ** 2)
    np.testing.assert_allclose(model.predict(x)[weights > 0], best[weights > 0], rtol=1e-6)


def test_gap_weights_give_the_prediction_and_the_vote_of_new_rows():
    model = fitted(X[:300], Y[:300], 1 + np.arange(300) % 3, n_jobs=1)
    gap = model.similarity(X[300:350], kind="gap")
    np.testing.assert_allclose(gap @ Y[:300], model.predict(X[300:350]), rtol=1e-6)
    again = fitted(X[:300], Y[:300], 1 + np.arange(300) % 3, n_jobs=3)
    np.testing.assert_array_equal(again.predict(X), model.predict(X))

    (x, y), queries = signal(300), signal(50, seed=1)[0]
    voter = SimilarityForestClassifier(20, scoring="vote", random_state=0).fit(x, y)
    votes = voter.similarity(queries, kind="gap", threshold=0) @ y
    np.testing.assert_allclose(votes, voter.interaction_score(queries), atol=1e-6)


def test_an_offset_or_one_huge_number_does_not_blur_the_rest():
    usual = fitted(X[:500], Y[:500]).predict(X[500:])
    shifted = fitted(X[:500], Y[:500] + 1e9).predict(X[500:]) - 1e9
    spiked = fitted(X[:500], np.r_[1e12, Y[1:500]]).predict(X[500:])
    errors = [np.median(np.abs(own - Y[500:])) for own in (usual, shifted, spiked)]
    assert max(errors) < 1.4 * errors[0]


def test_the_file_comes_back_whole_and_only_as_a_regressor(tmp_path):
    (model := fitted(X[:100], Y[:100])).save(tmp_path / "m")
    loaded = SimilarityForestRegressor.load(tmp_path / "m")
    assert loaded.get_params() == model.get_params() and loaded.oob_score_ == model.oob_score_
    for method in ("predict", "kneighbors", "apply"):
        np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))
    with pytest.raises(InputError, match="with SimilarityForestRegressor"):
        SimilarityForestClassifier.load(tmp_path / "m")
    with pytest.raises(InputError, match="row 2: the number to predict"):
        fitted(X[:3], [1, np.nan, 2])


def test_without_labels_neighbours_share_a_cluster_and_a_stray_row_stands_out():
    random = np.random.default_rng(0)
    clusters = np.arange(300) % 3
    x = random.normal(size=(300, 6)) + 4 * clusters[:, None]
    x[0] = [0, 8, 0, 8, 0, 8]
    forest = UnsupervisedSimilarityForest(100, random_state=0).fit(x)
    assert (clusters[forest.kneighbors(n_neighbors=5)[1]] == clusters[:, None]).mean() > 0.95
    assert forest.outlier_scores().argmax() == 0
    np.testing.assert_array_equal(forest.similarity(), forest.similarity(x))


def test_a_sparse_matrix_is_read_as_the_dense_one():
    x = np.where(X[:200] > 0.7, X[:200], 0)
    x[::9, 0] = np.nan
    expected = fitted(x, Y[:200]).predict(x)
    np.testing.assert_array_equal(fitted(csr_array(x), Y[:200]).predict(csr_array(x)), expected)
    imputer = SimilarityImputer(5, random_state=0)
    filled = imputer.fit_transform(csr_array(x))
    np.testing.assert_array_equal(filled.toarray(), imputer.fit_transform(x))
    with pytest.raises(InputError, match="a sparse 1,000,000 x 1,000,000 matrix"):
        fitted(csr_array((10**6, 10**6)), np.arange(10**6))
