import numpy as np
import pandas as pd
import pytest
from scipy import stats

from vicinal.stats.correlation import (
    correlations,
    normal_scores,
    paired_correlations,
    ranks,
    standardize,
)


def correlation(values, **options):
    return correlations(standardize(values), standardize(values), **options)


def profiles(gaps, rows=300, points=14):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(rows, points)) + rng.normal(size=points)
    values[rng.random(values.shape) < gaps] = np.nan
    return values


@pytest.mark.parametrize("gaps", [0, 0.4])
def test_agrees_with_pandas(gaps, simd_path):
    values = profiles(gaps)
    values[3], values[4] = 0.1, np.nan
    expected = pd.DataFrame(values.T).corr(min_periods=5).to_numpy()
    found, prepared = correlation(values), standardize(values)
    np.testing.assert_allclose(found, expected, atol=1e-5)
    np.testing.assert_array_equal(found, found.T)
    np.testing.assert_array_equal(correlations(prepared[5:42], prepared[:21]), found[5:42, :21])
    pairs = tuple(np.random.default_rng(0).integers([[40], [300]], size=(2, 5000)))
    np.testing.assert_array_equal(paired_correlations(prepared[:40], prepared, pairs), found[pairs])


def test_ranks_are_those_of_scipy():
    values = np.random.default_rng(0).integers(6, size=(30, 9)).astype(float)
    values[values == 5], values[0] = np.nan, 1
    np.testing.assert_array_equal(ranks(values), stats.rankdata(values, axis=1, nan_policy="omit"))


def test_a_short_or_constant_overlap_is_unknown():
    gap = np.nan
    values = [[1, 2, 3, 4, 5, 6, gap, gap], [gap, gap, gap, 1, 2, 3, 4, 5], [7] * 6 + [1, 2]]
    assert np.isnan(correlation(values)[0, 1:]).all()
    assert correlation(values, min_overlap=3)[0, 1] == pytest.approx(1)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_any_unit_gives_the_same(unit):
    values = profiles(0.1, rows=10)
    np.testing.assert_allclose(correlation(values * unit), correlation(values), atol=1e-12)


def test_ranks_give_spearman_and_keep_gaps():
    values = profiles(0, rows=6).round()
    np.testing.assert_allclose(
        correlation(ranks(values)), stats.spearmanr(values.T).statistic, atol=1e-6
    )
    np.testing.assert_allclose(
        normal_scores([[5, np.nan, -1, 90]]), [stats.norm.ppf([0.5, np.nan, 0.25, 0.75])]
    )
