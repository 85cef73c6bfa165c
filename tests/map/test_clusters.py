"""Soft clusters and feature selection: they find what was planted, and nothing in noise."""

import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from sklearn.datasets import make_blobs
from sklearn.metrics import adjusted_rand_score, average_precision_score, silhouette_score
from sklearn.neighbors import radius_neighbors_graph

from tests.reference import map as reference
from vicinal import SimilarityMap
from vicinal.map import features


def fit(data, **options):
    return SimilarityMap(**{"metric": "euclidean", "random_state": 0, **options}).fit(data)


def planted(n=900, width=200, spread=0.9):
    rng = np.random.default_rng(0)
    labels, data = rng.integers(5, size=n), rng.normal(size=(n, width))
    data[:, :20] += rng.normal(0, spread, (5, 20))[labels]
    return data, labels


def share_on_islands(places):
    """Of points in groups of ten or more that a gap of three usual spacings parts from the rest."""
    spacing = np.median(KDTree(places).query(places, 5)[0][:, -1])
    sizes = np.bincount(connected_components(radius_neighbors_graph(places, 3 * spacing))[1])
    return (sizes[sizes >= 10].sum() - sizes.max()) / len(places)


@pytest.mark.parametrize(
    ("n", "width", "method"),
    [
        (600, 2, "exact"),
        (800, 5, "exact"),
        (500, 100, "exact"),
        (1500, 2, "sparse"),
        (2000, 5, "sparse"),
        (15_000, 100, "sparse"),
    ],
)
def test_one_gaussian_is_one_cluster_without_islands(n, width, method):
    model = fit(np.random.default_rng(n).normal(size=(n, width)))
    assert model.method_ == method
    assert share_on_islands(model.embedding_) < 0.01
    assert model.n_clusters_ == 1


@pytest.mark.parametrize("metric", ["euclidean", "correlation", "precomputed"])
def test_a_stretched_and_tilted_gaussian_is_one_cluster(metric):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(700, 8)) * np.geomspace(8, 0.5, 8) @ rng.normal(size=(8, 8))
    if metric == "precomputed":
        data = np.linalg.norm(data[:, None] - data, axis=2)
    assert fit(data, metric=metric).n_clusters_ == 1


CLOUDS = {
    "heavy tails": lambda rng, shape: rng.normal(size=shape) / rng.gamma(2, size=(shape[0], 1)),
    "heavy features": lambda rng, shape: rng.standard_t(3, shape),
    "flat": lambda rng, shape: rng.random(shape),
    "skewed": lambda rng, shape: rng.lognormal(size=shape),
}


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
@pytest.mark.parametrize("cloud", CLOUDS)
def test_one_cloud_of_another_shape_is_one_cluster(cloud, metric):
    data = CLOUDS[cloud](np.random.default_rng(0), (700, 7))
    assert fit(data, metric=metric).n_clusters_ == 1


@pytest.mark.parametrize("centres", [[[0, 0]] * 19 + [[9, 0]], [[0, 0], [0, 6], [6, 0], [6, 6]]])
def test_clusters_that_ranks_would_hide_are_kept(centres):
    data = np.tile(centres, (400 // len(centres), 1)) + np.random.default_rng(0).normal(
        size=(400, 2)
    )
    assert fit(data).n_clusters_ == len(np.unique(centres, axis=0))


@pytest.mark.parametrize("sizes", [[60, 60], [900, 200, 50, 30], [100] * 12])
def test_separate_clusters_are_counted_and_drawn_apart(sizes):
    data, labels = make_blobs(sizes, 12, random_state=3)
    model = fit(data)
    assert adjusted_rand_score(labels, model.labels_) > 0.99
    assert silhouette_score(model.embedding_, labels) > 0.3
    assert share_on_islands(model.embedding_) > 0.1
    assert np.all(np.diff(np.bincount(model.labels_)) <= 0)


@pytest.mark.parametrize("metric", ["euclidean", "correlation"])
def test_planted_clusters_and_features_are_found(metric):
    data, labels = planted()
    data[np.random.default_rng(1).random(data.shape) < 0.03] = np.nan
    model = fit(data, metric=metric)
    assert average_precision_score(np.arange(200) < 20, model.feature_scores_) > 0.95
    assert model.selected_features_[:20].sum() >= 18
    assert model.selected_features_[20:].sum() <= 4
    assert model.n_clusters_ == 5
    assert adjusted_rand_score(labels, model.labels_) > 0.8


def test_memberships_are_about_as_sure_as_they_are_right():
    rng = np.random.default_rng(0)
    labels = rng.integers(2, size=2000)
    # Each feature comes five times over, which must not count as five times the evidence.
    data = np.repeat(rng.normal(size=(2000, 6)) + labels[:, None], 5, axis=1)
    model = fit(data + rng.normal(0, 0.1, data.shape), n_clusters=2)
    right = max(np.mean(model.labels_ == labels), np.mean(model.labels_ != labels))
    assert model.memberships_.sum(axis=1) == pytest.approx(1)
    assert model.memberships_.max(axis=1).mean() == pytest.approx(right, abs=0.06)


def test_selecting_features_clears_the_map():
    data, labels = planted()
    plain, selected = (fit(data, select_features=select) for select in (False, True))
    before, after = (silhouette_score(model.embedding_, labels) for model in (plain, selected))
    assert after > before + 0.1
    assert np.array_equal(selected.transform(data[:9]), selected.embedding_[:9])


@pytest.mark.parametrize(
    ("metric", "noise"),
    [("euclidean", "normal"), ("correlation", "normal"), ("correlation", "counts")],
)
def test_noise_is_flagged_at_the_nominal_rate(metric, noise):
    rng = np.random.default_rng(0)
    p_values = []
    for _ in range(3):
        data = rng.normal(size=(400, 250)) if noise == "normal" else rng.poisson(0.1, (400, 250))
        p_values.extend(fit(data, metric=metric).feature_pvalues_)
    assert 0.025 < np.mean(np.array(p_values) < 0.05) < 0.08
    assert np.mean(np.array(p_values) < 0.005) < 0.015


def test_morans_i_equals_the_plain_version():
    rng = np.random.default_rng(0)
    places = rng.normal(size=(160, 2))
    values = places[:, :1] + rng.normal(size=(160, 1))
    found = features.morans_i(features.z_scores(values), features.smoother(places))
    assert found[0] == pytest.approx(reference.morans_i(values[:, 0].tolist(), places.tolist(), 30))


@pytest.mark.parametrize("how", ["peak", "barycenter"])
def test_an_experiment_lies_among_the_genes_that_it_raises(how):
    rng = np.random.default_rng(0)
    labels = np.arange(400) % 4
    model = fit(rng.normal(size=(400, 12)) + 4 * (labels[:, None] == np.arange(12) % 4))
    nearest = KDTree(model.embedding_).query(model.place_features(how))[1]
    assert np.array_equal(labels[nearest], np.arange(12) % 4)
