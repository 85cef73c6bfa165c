"""Maps of a similarity of which only each row's highest entries are known."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.spatial import KDTree
from sklearn.datasets import load_iris, make_blobs
from sklearn.metrics import adjusted_rand_score

from vicinal import InputError, SimilarityForestClassifier, SimilarityMap
from vicinal.map import UnplacedWarning


def fit(similarity, **options):
    return SimilarityMap(metric="similarity", random_state=0, **options).fit(similarity)


def forest_of(data, labels):
    return SimilarityForestClassifier(n_estimators=100, random_state=0).fit(data, labels)


@pytest.fixture(scope="module")
def iris():
    data, labels = load_iris(return_X_y=True)
    return SimilarityForestClassifier(random_state=0).fit(data, labels), labels


def test_iris_has_three_classes(iris):
    forest, labels = iris
    model = fit(forest.similarity(top_k=15))
    assert model.n_clusters_ == 3 and adjusted_rand_score(labels, model.labels_) > 0.8


def test_a_similarity_is_one_minus_a_distance(iris):
    dense = iris[0].similarity()
    expected = SimilarityMap(metric="precomputed", random_state=0).fit(1 - dense)
    assert_array_equal(fit(dense).embedding_, expected.embedding_)
    listed = fit(sparse.coo_matrix(dense))
    assert listed.faithfulness_.recall == pytest.approx(expected.faithfulness_.recall, abs=0.03)
    assert_allclose(listed.similar_pairs(1)[1][:5], expected.similar_pairs(1)[1][:5], atol=1e-6)


def test_many_rows_and_new_ones_lie_among_their_class():
    data, labels = make_blobs(2200, 6, centers=4, cluster_std=2, random_state=0)
    forest = forest_of(data[200:], labels[200:])
    similarity = forest.similarity(top_k=20)
    model = fit(similarity)
    assert model.method_ == "sparse" and adjusted_rand_score(labels[200:], model.labels_) > 0.95
    places = model.transform(forest.similarity(data[:200], data[200:], top_k=20))
    nearest = KDTree(model.embedding_).query(places, 10)[1]
    assert np.mean(labels[200:][nearest] == labels[:200, None]) > 0.95
    assert_array_equal(fit(similarity, n_jobs=1).embedding_, model.embedding_)


def test_shuffled_labels_give_one_cluster():
    rng = np.random.default_rng(0)
    forest = forest_of(rng.normal(size=(1100, 10)), rng.random(1100) < 0.5)
    assert fit(forest.similarity(top_k=20), fast=True).n_clusters_ == 1


@pytest.mark.parametrize("method", ["exact", "sparse"])
def test_lone_rows_and_small_islands_are_in_no_cluster(method):
    blocks = [np.full((size, size), 0.5) for size in (200, 150, 2, 1)]
    with pytest.warns(UnplacedWarning):
        model = fit(sparse.block_diag(blocks), method=method, fast=True)
    assert_array_equal(model.labels_, np.repeat([0, 1, -1], [200, 150, 3]))
    assert model.unplaced_.tolist() == [352] and np.isfinite(model.embedding_).all()


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        (np.ones((3, 4)), {}, "square"),
        (np.full((3, 3), 7.0), {}, "from 0 to 1, but X has 7"),
        (-np.ones((3, 3)), {}, "from 0 to 1, but X has -1"),
        (np.full((3, 3), np.nan), {}, "NaN"),
        (np.eye(3), {}, "fewer than two rows"),
        (np.ones((3, 3)), {"preset": "distances"}, "no far distances"),
    ],
)
def test_bad_input_is_named(matrix, options, message):
    with pytest.raises(InputError, match=message):
        fit(sparse.csr_array(matrix), **options)
