"""Q, its gradient, the kernels and the distances, against plain Python."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist

from tests.reference import map as reference
from vicinal import InputError, SimilarityMap
from vicinal._core import map as core
from vicinal.arrays import singles
from vicinal.map.vectors import Vectors
from vicinal.runtime import control


def symmetric(rng, n):
    values = np.triu(rng.uniform(0.2, 2, (n, n)), 1)
    return singles(values + values.T)


@pytest.mark.parametrize(("n", "dims"), [(2, 1), (64, 2), (65, 3), (130, 5), (200, 2)])
@pytest.mark.parametrize("relative", [False, True])
@pytest.mark.parametrize("weighted", [False, True])
def test_q_and_its_gradient(simd_path, n, dims, relative, weighted):
    rng = np.random.default_rng(n)
    f, w, y = symmetric(rng, n), symmetric(rng, n), singles(rng.normal(size=(n, dims)))
    f[(symmetric(rng, n) > 1.8) & (n > 2)] = np.nan
    energy = core.Energy(control(2), f, w if weighted else None, relative=relative, seed=1)
    value, gradient = energy.evaluate(control(2), y, 0.05)
    expected, slopes = reference.energy_and_gradient(
        y.tolist(), f.tolist(), w.tolist() if weighted else None, relative=relative, softening=0.05
    )
    assert value == pytest.approx(expected, rel=1e-5)
    assert_allclose(gradient, slopes, atol=1e-5 * np.abs(slopes).max())


@pytest.mark.parametrize("relative", [False, True])
def test_the_plain_gradient_is_the_derivative_of_the_plain_q(relative):
    rng = np.random.default_rng(0)
    f, w, y = symmetric(rng, 9).tolist(), symmetric(rng, 9).tolist(), rng.normal(size=(9, 2))
    step = 1e-6 * rng.normal(size=y.shape)
    up, down, here = (
        reference.energy_and_gradient((y + shift).tolist(), f, w, relative=relative, softening=0.1)
        for shift in (step, -step, 0)
    )
    assert (up[0] - down[0]) / 2 == pytest.approx(np.sum(step * here[1]), rel=1e-5)


DATA = 7 * np.random.default_rng(1).normal(size=(40, 6))
D = np.array(reference.distances(DATA.tolist())) + np.eye(40)
TYPICAL = math.sqrt(2 * DATA.var(axis=0).sum())
RANKS = np.array(reference.mutual_ranks(D.tolist()))
OWN = symmetric(np.random.default_rng(2), 40).astype(float)


@pytest.mark.parametrize(
    ("distance_kernel", "f", "weight_kernel", "w"),
    [
        (None, D, None, D**0),
        ("power:0.5", D**0.5, "sammon", 1 / D),
        ("power", D**2, "inverse", D**-2),
        ("saturating:2", 1 - np.exp(-D / (2 * TYPICAL)), "power:-2", D**-2),
        ("rank:1", np.where(RANKS <= 20, RANKS + 10, 10 * RANKS), "rank", 1 / RANKS),
        ("identity", D, "saturating", np.exp(-D / TYPICAL)),
        (np.log1p, np.log1p(D), lambda d: 1 / d, 1 / D),
        (OWN, OWN, OWN**2, OWN**2),
    ],
)
def test_a_fitted_map_is_a_minimum_of_the_posters_q(distance_kernel, f, weight_kernel, w):
    model = SimilarityMap(
        "distances",
        metric="euclidean",
        distance_kernel=distance_kernel,
        weight_kernel=weight_kernel,
        random_state=0,
    ).fit(DATA)
    y = model.embedding_
    energy, gradient = reference.energy_and_gradient(y.tolist(), f.tolist(), w.tolist())
    assert model.energy_ == pytest.approx(energy, rel=1e-4)
    assert np.linalg.norm(gradient) * np.linalg.norm(y) < 0.03 * energy


def test_the_map_is_at_least_as_good_as_plain_descent():
    model = SimilarityMap("distances", metric="euclidean", random_state=0).fit(DATA)
    assert model.energy_ <= reference.descend(D.tolist())[0] * 1.0001
    d, r = D[np.triu_indices(40, 1)], cdist(*[model.embedding_] * 2)[np.triu_indices(40, 1)]
    assert model.stress_ == pytest.approx(1 - (d @ r) ** 2 / (d @ d) / (r @ r), rel=1e-4)


@pytest.mark.parametrize("gaps", [0, 0.35])
@pytest.mark.parametrize(
    ("metric", "measure"),
    [("euclidean", reference.euclidean), ("correlation", reference.correlation_distance)],
)
def test_distances_leave_gaps_out_pair_by_pair(simd_path, metric, measure, gaps):
    rng = np.random.default_rng(3)
    data = 100 + rng.normal(size=(75, 14))
    data[rng.random(data.shape) < gaps] = np.nan
    space, everyone = Vectors.of(data, metric, 2), np.arange(75)
    expected = np.array(reference.distances(data.tolist(), measure)) / space.unit
    assert np.isnan(expected).any() == (gaps > 0)
    assert_allclose(space.matrix(), expected, atol=2e-3)
    assert_allclose(space.like(data[5:9]).block(slice(None), everyone), expected[5:9], atol=2e-3)
    assert_allclose(
        space.pairs(everyone, everyone[::-1]), expected[everyone, everyone[::-1]], atol=2e-3
    )
    indices, found = space.nearest(5)
    known = ~np.isnan(found)
    assert_allclose(found[known], expected[np.nonzero(known)[0], indices[known]], atol=2e-3)


def test_tight_clusters_far_apart_keep_their_digits():
    rng = np.random.default_rng(0)
    data = rng.normal(size=(50, 8)) + 1e4 * (np.arange(50) % 2)[:, None]
    space = Vectors.of(data, "euclidean", 1)
    assert_allclose(space.matrix() * space.unit, cdist(data, data), rtol=2e-3)


def test_neighbor_searches():
    rng = np.random.default_rng(0)
    points = singles(rng.normal(size=(3001, 6)) @ rng.normal(size=(6, 21)))
    d = cdist(points, points) + np.diag(np.full(3001, np.inf))
    expected = np.argsort(d, axis=1)[:, :10]
    assert np.mean(core.nearest(control(2), points, 10)[0] == expected) > 0.9999
    assert_array_equal(
        np.sort(core.least_in_rows(control(2), singles(d), 10, skip_diagonal=True)[1]),
        np.sort(singles(d))[:, :10],
    )
    rough = core.nearest_in_cells(control(2), points, 10, n_cells=100, probes=15, seed=0)[0]
    assert np.mean((rough[:, :, None] == expected[:, None]).any(axis=2)) > 0.98


def test_the_core_refuses_a_matrix_without_rows():
    empty, full = np.empty((0, 3), np.float32), np.eye(3, dtype=np.float32)
    for pair in [(empty, None), (empty, full), (full, empty)]:
        with pytest.raises(InputError, match="no values"):
            core.distances(control(1), *pair)
    with pytest.raises(InputError, match="no values"):
        core.row_ranks(control(1), empty, skip_diagonal=False)
