import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from tests.forest.cases import signal
from vicinal import InputError, SimilarityForestClassifier


def fitted(x, y, weights=None, **parameters):
    parameters = {"n_estimators": 40, "scoring": "vote", "random_state": 0} | parameters
    return SimilarityForestClassifier(**parameters).fit(x, y, weights)


@pytest.mark.parametrize("reference_fraction", [None, 0.5])
def test_gap_similarity_gives_back_the_out_of_bag_vote(reference_fraction):
    """Rhodes, Cutler and Moon's theorem."""
    x, y = signal()
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    model = fitted(x, y, weights, min_samples_leaf=5, reference_fraction=reference_fraction)
    gap = model.similarity(kind="gap")
    np.testing.assert_allclose(gap.sum(axis=1), 1)
    np.testing.assert_allclose(gap @ y, model.oob_decision_function_[:, 1], atol=1e-5)


def test_a_row_that_is_never_out_of_bag_is_similar_to_no_other():
    model = fitted(*signal(50), n_estimators=2)
    always_in = np.isnan(model.held_out_scores_)
    assert always_in.any()
    np.testing.assert_array_equal(model.similarity(kind="oob")[always_in], np.eye(50)[always_in])
    assert not model.similarity(kind="gap")[always_in].any()


def test_only_plain_similarity_separates_shuffled_labels():
    x, y = signal()
    y = np.random.default_rng(0).permutation(y)
    model, others = fitted(x, y, n_estimators=100), ~np.eye(len(y), dtype=bool)

    def separation(kind):
        similarity = model.similarity(kind=kind) * others
        return roc_auc_score(y, similarity @ y / similarity.sum(axis=1))

    assert separation("plain") > 0.9
    assert separation("oob") == pytest.approx(0.5, abs=0.08)


@pytest.mark.parametrize("kind", ["plain", "oob", "gap"])
def test_sparse_forms_are_parts_of_the_dense_one(kind):
    model = fitted(*signal(), min_samples_leaf=20)
    dense = model.similarity(kind=kind)
    kept = model.similarity(kind=kind, threshold=0.025)
    np.testing.assert_array_equal(kept.toarray(), np.where(dense >= 0.025, dense, 0))
    top = model.similarity(kind=kind, top_k=5)
    assert top.indptr.dtype == top.indices.dtype == np.int64
    np.testing.assert_array_equal(
        np.sort(top.toarray())[:, -6:], np.sort(dense)[:, -6:] * (np.arange(6) > 0)
    )


def test_training_rows_are_not_their_own_neighbours():
    x, y = signal(60)
    _, neighbours = fitted(x, y).kneighbors(n_neighbors=59)
    assert all(set(found) == set(range(60)) - {row} for row, found in enumerate(neighbours))


def test_a_matrix_too_large_is_refused_with_its_size():
    model = fitted(*signal())
    x = np.zeros((2_000_000, 4), dtype=np.float32)
    with pytest.raises(InputError, match=r"2,000,000 x 2,000,000 .* 32,000\.00 GB"):
        model.similarity(x)
    with pytest.raises(InputError, match="raise threshold"):
        model.similarity(x, x[:100_000], threshold=0.5)
