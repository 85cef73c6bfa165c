import pickle
import signal
import sys
import threading
import time

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist, pdist
from sklearn.datasets import load_digits, make_blobs
from sklearn.manifold import smacof
from sklearn.utils.estimator_checks import parametrize_with_checks

from vicinal import InputError, SimilarityMap
from vicinal._core import runtime
from vicinal.io.matrices import read_matrix
from vicinal.map import UnplacedWarning

PATHS = [
    (preset, method) for preset in ("neighbors", "distances") for method in ("exact", "sparse")
]
every_path = pytest.mark.parametrize(("preset", "method"), PATHS)
DIGITS, DIGIT_LABELS = load_digits(return_X_y=True)


def fit(data, preset="neighbors", **options):
    return SimilarityMap(preset, **{"metric": "euclidean", "random_state": 0, **options}).fit(data)


@parametrize_with_checks(
    [SimilarityMap(metric="euclidean"), SimilarityMap("distances", metric="precomputed")]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@every_path
def test_the_same_bits_on_any_threads_and_instructions(preset, method):
    data = DIGITS[:200, 20:36]
    expected = fit(data, preset, method=method, n_jobs=1, fast=True).embedding_
    assert_array_equal(fit(data, preset, method=method, n_jobs=3, fast=True).embedding_, expected)
    runtime.use_simd_path("portable")
    try:
        assert_array_equal(fit(data, preset, method=method, fast=True).embedding_, expected)
    finally:
        runtime.use_simd_path(runtime.simd_paths()[-1])


def test_large_maps_do_not_depend_on_threads():
    data = np.random.default_rng(0).normal(size=(17_000, 70))
    one, three = (fit(data, fast=True, n_jobs=threads).embedding_ for threads in (1, 3))
    assert_array_equal(one, three)


@pytest.mark.parametrize(("dims", "method"), [(2, "exact"), (3, "exact"), (2, "sparse")])
def test_flat_data_is_recovered_in_its_own_units(dims, method):
    rng = np.random.default_rng(0)
    data = (
        1e3
        * rng.normal(size=(2500 if method == "sparse" else 150, dims))
        @ rng.normal(size=(dims, 9))
    )
    model = fit(data[:-20], "distances", n_components=dims, method=method)
    places = np.vstack([model.embedding_, model.transform(data[-20:])])
    assert_allclose(pdist(places), pdist(data), atol=0.01 * pdist(data).mean())


def test_stress_is_no_higher_than_scikit_learns():
    d = cdist(DIGITS[:400], DIGITS[:400])
    theirs = smacof(d, n_init=1, random_state=0, normalized_stress=False)[1]
    assert fit(d, "distances", metric="precomputed").energy_ < theirs


@pytest.mark.parametrize(("n", "dims"), [(900, 2), (1797, 2), (1797, 3)])
def test_neighbors_are_kept_and_the_faithfulness_says_so(n, dims):
    data = DIGITS[:n] + np.random.default_rng(0).normal(0, 0.01, (n, 64))
    model = fit(data, n_components=dims)
    near, shown = (KDTree(x).query(x, 16)[1][:, 1:] for x in (data, model.embedding_))
    recall = np.mean((near[:, :, None] == shown[:, None]).any(axis=2))
    rho = stats.spearmanr(pdist(data), pdist(model.embedding_)).statistic
    assert recall > 0.55 and rho > 0.5
    assert model.faithfulness_.recall == pytest.approx(recall, abs=1e-3)
    assert model.faithfulness_.rank_correlation == pytest.approx(rho, abs=0.01)


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "precomputed"])
@every_path
def test_new_points_land_among_their_own_kind(preset, method, metric):
    old, new = DIGITS[:1500:3], DIGITS[1:1500:15]
    if metric == "precomputed":
        old, new = cdist(old, old), cdist(new, old)
    model = fit(old, preset, method=method, metric=metric)
    labels, tree = DIGIT_LABELS[:1500:3], KDTree(model.embedding_)
    usual = np.mean(labels[tree.query(model.embedding_, 2)[1][:, 1]] == labels)
    found = np.mean(labels[tree.query(model.transform(new))[1]] == DIGIT_LABELS[1:1500:15])
    assert found > usual - 0.1
    assert_array_equal(model.transform(old[:5]), model.embedding_[:5])


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
@every_path
def test_duplicates_gaps_and_empty_rows_give_finite_results(preset, method, metric):
    rng = np.random.default_rng(0)
    data = make_blobs(150, 12, random_state=0)[0]
    data[rng.random(data.shape) < 0.25] = np.nan
    data[:40], data[-1], data[:, 3] = np.arange(12), np.nan, np.nan
    with pytest.warns(UnplacedWarning):
        model = fit(data, preset, method=method, metric=metric)
    assert 149 in model.unplaced_ and model.labels_[149] == -1
    results = model.embedding_, model.memberships_, model.feature_scores_, model.feature_embedding_
    assert all(np.isfinite(result).all() for result in results)
    assert pdist(model.embedding_[:40]).mean() < 0.5 * pdist(model.embedding_).mean()
    assert model.faithfulness_.rank_correlation > 0.5


@every_path
@pytest.mark.parametrize(
    "data", [np.ones((70, 3)), np.eye(2), np.eye(3), np.arange(70.0)[:, None], np.eye(70)]
)
def test_degenerate_data(preset, method, data):
    model = fit(data, preset, method=method)
    results = model.embedding_, model.memberships_, model.stress_, model.feature_qvalues_
    assert all(np.isfinite(result).all() for result in results)
    assert np.isfinite(model.transform(data + 1)).all()


def test_sammon_weights_allow_duplicates():
    model = fit(np.repeat(DIGITS[:40], 2, axis=0), "distances", weight_kernel="sammon")
    assert_allclose(model.embedding_[::2], model.embedding_[1::2], atol=0.1)
    assert model.stress_ < 0.12


@pytest.mark.parametrize("scale", [1e-150, 1e150])
def test_any_unit_of_measurement(scale):
    expected = fit(DIGITS[:80], "distances")
    model = fit(DIGITS[:80] * scale, "distances")
    assert_allclose(pdist(model.embedding_ / scale), pdist(expected.embedding_), atol=0.3)


@every_path
def test_one_wild_row_does_not_spoil_the_rest(preset, method):
    data, labels = make_blobs(300, 5, random_state=1)
    data[0] = 1e4
    places = fit(data, preset, method=method).embedding_[1:]
    nearest = KDTree(places).query(places, 2)[1][:, 1]
    assert np.mean(labels[1:][nearest] == labels[1:]) > 0.98


def test_every_container_gives_the_same_map():
    anndata = pytest.importorskip("anndata")
    data = DIGITS[:90]
    expected = fit(data).embedding_
    frame = pd.DataFrame(data).rename(index=str, columns=str)
    for same in (
        data.astype(np.int16),
        np.repeat(data, 2, axis=1)[:, ::2],
        np.asfortranarray(data),
        frame,
        sparse.csr_array(data),
        anndata.AnnData(frame),
    ):
        assert_array_equal(fit(same).embedding_, expected)


@pytest.mark.parametrize("method", ["exact", "sparse"])
def test_similarities_that_are_mostly_zero(method):
    rng = np.random.default_rng(0)
    labels = np.arange(600) % 12
    links = (labels[:, None] == labels) & (rng.random((600, 600)) < 0.1)
    similarity = np.triu(links * rng.integers(1, 20, links.shape) / 20, 1)
    model = fit(1 - (similarity + similarity.T + np.eye(600)), metric="precomputed", method=method)
    nearest = KDTree(model.embedding_).query(model.embedding_, 6)[1][:, 1:]
    assert np.mean(labels[nearest] == labels[:, None]) > 0.85


def test_a_triangle_of_distances_is_enough():
    d = cdist(DIGITS[:70], DIGITS[:70])
    half = np.where(np.tri(70, dtype=bool), d, np.nan)
    whole, mirrored = (fit(given, "distances", metric="precomputed") for given in (d, half))
    assert mirrored.energy_ == pytest.approx(whole.energy_, rel=1e-3)


def test_a_given_start_sets_the_orientation():
    start = fit(DIGITS[:150], "distances").embedding_[:, ::-1]
    assert_allclose(
        fit(DIGITS[:150], "distances", init=start, remedy="none").embedding_, start, atol=0.5
    )


def test_similar_pairs_are_mutual_neighbors():
    pairs, distances = fit([[0.0], [1], [3], [10], [10.5]]).similar_pairs(1)
    assert pairs.tolist() == [[3, 4], [0, 1]]
    assert_allclose(distances, [0.5, 1], rtol=1e-5)


def test_results_survive_pickling_and_changes_to_the_input():
    data = DIGITS[:100].copy()
    model, expected = fit(data), fit(data).memberships_
    data[:] = 0
    assert_array_equal(pickle.loads(pickle.dumps(model)).memberships_, expected)


SQUARE = cdist(DIGITS[:9], DIGITS[:9])


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (SQUARE, {"preset": "tsne"}, "'neighbors', 'distances'"),
        (SQUARE, {"n_components": 4}, "from 1 to 3"),
        (SQUARE, {"n_clusters": 10}, "from 1 to 9"),
        (SQUARE, {"distance_kernel": "cubic"}, "identity, power"),
        (SQUARE, {"weight_kernel": "power:x"}, "takes a number"),
        (SQUARE, {"weight_kernel": np.ones((3, 3))}, "9 by 9"),
        (SQUARE, {"weight_kernel": lambda d: -d}, "negative"),
        (SQUARE, {"weight_kernel": "sammon", "method": "sparse"}, "exact method"),
        (SQUARE[:, :2], {"metric": "correlation"}, "Euclidean"),
        (np.ones((9, 9)), {"metric": "correlation"}, "fewer than two rows"),
        (SQUARE[:5], {"metric": "precomputed"}, "square"),
        (np.triu(SQUARE), {"metric": "precomputed"}, "symmetric"),
        (-SQUARE, {"metric": "precomputed"}, "Negative"),
        (np.corrcoef(DIGITS[:9]), {"metric": "precomputed"}, "similarities"),
        (np.arange(9e5)[:, None], {"method": "exact"}, "GB of memory"),
    ],
)
def test_bad_input_is_named(data, options, message):
    with pytest.raises(InputError, match=message):
        fit(data, **options)


@pytest.mark.skipif(sys.platform == "win32", reason="sends itself a signal")
def test_ctrl_c_stops_a_large_map():
    data = np.random.default_rng(0).normal(size=(200_000, 20))
    threading.Timer(0.7, signal.raise_signal, [signal.SIGINT]).start()
    start = time.monotonic()
    with pytest.raises(KeyboardInterrupt):
        fit(data)
    assert time.monotonic() - start < 3


def test_the_gasch_map_is_faithful(real_data):
    """The bounds are 88% of openTSNE's recall, and its rank correlation plus 0.05."""
    values = read_matrix(real_data / "yeast/expression/gasch2000_stress.tsv.gz").values
    found = fit(values, metric="correlation").faithfulness_
    assert found.recall > 0.21 and found.rank_correlation > 0.77


def test_the_gasch_map_has_less_stress_than_scikit_learns(real_data):
    values = read_matrix(real_data / "yeast/expression/gasch2000_stress.tsv.gz").values
    assert fit(np.nan_to_num(values), "distances", metric="correlation").stress_ < 0.102037
