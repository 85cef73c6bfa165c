"""A forest's out-of-bag similarity shows real classes, and invents none."""

import numpy as np
import pytest
from scipy.spatial import KDTree
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import adjusted_rand_score

from vicinal import SimilarityForestClassifier, SimilarityMap


def agreement(similarity, labels):
    """How often a row's ten nearest on the map share its label."""
    places = SimilarityMap(metric="precomputed", random_state=0).fit_transform(1 - similarity)
    return np.mean(labels[KDTree(places).query(places, 11)[1][:, 1:]] == labels[:, None])


def fitted(data, labels):
    return SimilarityForestClassifier(random_state=0).fit(data, labels)


@pytest.mark.parametrize("n", [600, 1500])
def test_out_of_bag_and_held_out_maps_show_the_classes(n):
    rng = np.random.default_rng(0)
    data, new = rng.normal(size=(2, n, 12))
    labels, new_labels = (rows[:, 0] + rows[:, 1] > 0 for rows in (data, new))
    forest = fitted(data, labels)
    assert agreement(forest.similarity(kind="oob"), labels) > 0.85
    assert agreement(forest.similarity(new), new_labels) > 0.85


def test_only_the_in_bag_map_separates_shuffled_labels():
    rng = np.random.default_rng(0)
    data, labels = rng.normal(size=(1200, 12)), rng.random(1200) < 0.5
    forest = fitted(data, labels)
    assert agreement(forest.similarity(kind="oob"), labels) < 0.55
    assert agreement(forest.similarity(kind="plain"), labels) > 0.6


@pytest.mark.parametrize("load", [load_iris, load_wine])
def test_the_clusters_are_the_classes(load):
    data, labels = load(return_X_y=True)
    model = SimilarityMap(metric="precomputed").fit(1 - fitted(data, labels).similarity(kind="oob"))
    assert model.n_clusters_ == 3
    assert adjusted_rand_score(labels, model.labels_) > 0.8


def test_shuffled_labels_give_one_cluster():
    rng = np.random.default_rng(0)
    similarity = fitted(rng.normal(size=(400, 12)), rng.random(400) < 0.5).similarity(kind="oob")
    assert SimilarityMap(metric="precomputed").fit(1 - similarity).n_clusters_ == 1
