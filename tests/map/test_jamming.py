"""The samplers against known distributions, and the remedies against direct descent."""

import numpy as np
import pytest
from scipy import integrate, stats
from scipy.spatial.distance import pdist
from sklearn.datasets import load_digits

from vicinal import InputError, SimilarityMap

SAMPLERS = ["langevin", "dynamics"]


def fit(data, preset="distances", **options):
    return SimilarityMap(preset, **{"metric": "euclidean", "random_state": 0, **options}).fit(data)


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize("dims", [2, 3])
def test_two_points_follow_the_boltzmann_distribution(sampler, dims):
    """With Q = 3 (r - 2)², the density of r is proportional to r^(dims - 1) exp(-Q/T)."""
    model = fit([[0.0], [2.0]], n_components=dims, weight_kernel=np.full((2, 2), 3.0), n_jobs=1)
    draws = model.sample(4000, sampler=sampler, temperature=5.0).draws
    r, grid = np.linalg.norm(draws[:, 0] - draws[:, 1], axis=1), np.linspace(0, 12, 4000)

    def p_value(temperature):
        density = grid ** (dims - 1) * np.exp(-3 * (grid - 2) ** 2 / temperature)
        total = integrate.cumulative_trapezoid(density, grid, initial=0)
        return stats.kstest(r, lambda x: np.interp(x, grid, total / total[-1])).pvalue

    assert p_value(5.0) > 0.01
    assert p_value(6.5) < 1e-6


@pytest.mark.parametrize("sampler", SAMPLERS)
def test_each_degree_of_freedom_holds_half_the_temperature(sampler):
    data = np.random.default_rng(0).normal(size=(30, 2))
    samples = fit(data).sample(600, sampler=sampler, temperature=0.01)
    energies = [np.sum((pdist(draw) - pdist(data)) ** 2) for draw in samples.draws]
    assert np.mean(energies) == pytest.approx((2 * 30 - 3) * 0.01 / 2, rel=0.04)
    assert 0.4 < samples.acceptance < 0.9


def test_uncertainty_marks_the_point_with_few_known_distances():
    points = np.random.default_rng(0).normal(size=(80, 3))
    d = np.linalg.norm(points[:, None] - points, axis=2)
    d[0, 5:] = d[5:, 0] = np.nan
    uncertainty = fit(d, metric="precomputed").uncertainty_
    assert uncertainty[0] > 2 * uncertainty[1:].max()


@pytest.mark.parametrize("preset", ["distances", "neighbors"])
def test_both_samplers_give_the_same_uncertainty(preset):
    model = fit(load_digits().data[:120], preset)
    first, second = (model.sample(300, sampler=sampler).uncertainty for sampler in SAMPLERS)
    assert np.median(first / second) == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("remedy", ["reduction", *SAMPLERS])
def test_remedies_beat_direct_descent_from_random_starts(remedy):
    data = load_digits().data[:300]

    def energies(remedy):
        return [fit(data, init="random", remedy=remedy, random_state=s).energy_ for s in range(5)]

    direct, remedied = energies("none"), energies(remedy)
    assert np.mean(remedied) < 0.99 * np.mean(direct)
    if remedy == "reduction":
        assert max(remedied) < min(direct)
        assert max(remedied) < 1.005 * min(remedied)


def test_reduction_also_helps_the_relative_loss():
    data = load_digits().data[:200]
    direct, reduced = (
        [
            fit(data, "neighbors", init="random", remedy=remedy, random_state=s).energy_
            for s in range(3)
        ]
        for remedy in ("none", "reduction")
    )
    assert np.mean(reduced) < np.mean(direct)


def test_the_sparse_method_cannot_sample():
    model = fit(np.random.default_rng(0).normal(size=(100, 3)), method="sparse")
    with pytest.raises(InputError, match="method='exact'"):
        model.sample()
