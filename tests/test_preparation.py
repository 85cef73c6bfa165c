import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import integrate, stats

from benches.network.nuisances import intensities, reads
from vicinal import InputError
from vicinal.preparation import counts as count_model
from vicinal.preparation import prepare

RANDOM = np.random.default_rng(0)
NORMAL = RANDOM.normal(size=(60, 300))
COUNTS, SPARSE = reads(NORMAL, RANDOM).T, reads(NORMAL, RANDOM, level=-1).T
INTENSITIES = intensities(NORMAL, RANDOM).T
PEAKS = 1e6 * np.exp(-((np.arange(60) - RANDOM.uniform(0, 60, (300, 1))) ** 2) / 9)


def per_million(counts):
    return 1e6 * counts / counts.sum(axis=0)


@pytest.mark.parametrize(
    ("counts", "saved"),
    [
        (COUNTS, lambda counts: np.log2(counts + 1).round(4)),
        (COUNTS, lambda counts: np.log2(counts + 0.5)),
        (SPARSE, lambda counts: np.log10(counts + 1).round(3)),
        (SPARSE, lambda counts: np.log1p(per_million(counts) / 100).astype(np.float32)),
        (SPARSE, lambda counts: per_million(counts).round(2)),
        (COUNTS, lambda counts: counts + 0.3 * (np.arange(300) % 3 == 0)[:, None]),
    ],
)
def test_counts_are_known_however_they_were_saved(counts, saved):
    expected, found = prepare(counts), prepare(saved(counts))
    assert expected.kind == "counts" and found.is_counted
    np.testing.assert_allclose(found.values, expected.values, atol=1e-6)


@pytest.mark.parametrize(
    "values",
    [
        NORMAL.T,
        8 + RANDOM.normal(0, 2, (300, 1)).clip(-4) + NORMAL.T / 2,
        np.log2(per_million(COUNTS) + 1).round(2),
        np.rint(55 + 12 * NORMAL.T[:40] + RANDOM.normal(0, 8, 60)).clip(0, 100),
        RANDOM.binomial(2, RANDOM.random((300, 1)) / 2, (300, 60)),
        RANDOM.random((300, 60)) < 0.1,
        COUNTS[:5],
        PEAKS.round(),
    ],
    ids=["ratios", "arrays", "log CPM", "marks", "genotypes", "presence", "few", "elution"],
)
def test_other_values_stay_as_they_are(values):
    found = prepare(values)
    np.testing.assert_array_equal(found.values, values)
    assert not found.steps


@pytest.mark.parametrize(
    "values",
    [
        COUNTS,
        SPARSE,
        INTENSITIES,
        INTENSITIES.round(),
        np.log2(INTENSITIES + 1),
        np.log2(COUNTS + 0.1).clip(1),
    ],
)
def test_no_gene_follows_depth(values):
    def typical(matrix):
        return pd.DataFrame(matrix.T).corrwith(pd.Series(values.sum(axis=0))).median()

    assert typical(values) > 0.2 and abs(typical(prepare(values).values)) < 0.08


def test_abundant_genes_that_change_do_not_move_the_others():
    counts, is_treated = COUNTS.copy(), np.arange(60) % 2 == 0
    counts[:30, is_treated] *= 40
    values = prepare(counts).values[30:]
    assert abs(np.mean(values[:, is_treated]) - np.mean(values[:, ~is_treated])) < 0.1


def test_zeros_are_gaps_among_intensities_and_amounts_among_rates():
    for saved in (INTENSITIES, np.log2(INTENSITIES + 1)):
        found = prepare(saved)
        np.testing.assert_array_equal(np.isnan(found.values), INTENSITIES[found.kept] == 0)
    rates = per_million(reads(NORMAL, RANDOM, level=1.5).T / RANDOM.uniform(1, 5, (300, 1)))
    bit_scores = RANDOM.uniform(60, 900, (300, 60)) * (RANDOM.random((300, 60)) < 0.6)
    for amounts in (rates, bit_scores):
        assert (amounts == 0).any() and not np.isnan(prepare(amounts).values).any()


def test_genes_with_few_reads_and_samples_with_none_are_set_aside():
    counts = COUNTS.copy()
    counts[:3], counts[:, 9] = 0, 0
    counts[1, 0], counts[2, :3] = 500, 500
    found = prepare(counts)
    assert found.scarce.tolist() == [0, 1]
    assert (
        np.isnan(found.values).all(axis=0).tolist() == np.isnan(found.values).any(axis=0).tolist()
    )
    assert np.flatnonzero(np.isnan(found.values[0])).tolist() == [9]


@pytest.mark.parametrize("n_samples", [12, 200])
def test_the_top_genes_vary_beyond_counting_and_beyond_the_batch(n_samples):
    random, batch = np.random.default_rng(0), np.arange(n_samples) % 2
    logs = random.uniform(0, 8, (600, 1)) + random.normal(0, 0.5, n_samples)
    logs[:30] = logs[:30].mean(axis=0) + 0.7 * random.normal(size=(30, n_samples))
    logs[30:60] += 3 * batch
    found = prepare(random.poisson(np.exp(logs)), covariates=batch, top_genes=30, keep=[599])
    assert np.sum(found.kept < 30) >= 27 and found.kept[-1] == 599


def test_residuals_are_the_means_of_their_stretches_of_a_normal():
    counts, depths = SPARSE[SPARSE.mean(axis=1) > 1][:2].astype(float), np.linspace(0.5, 1.5, 60)
    for gene, found in zip(counts, count_model.residuals(counts, depths), strict=True):
        means = gene.mean() * depths
        size = np.sum(means**2) / np.sum((gene - means) ** 2 - means)
        for count, mean, residual in list(zip(gene, means, found, strict=True))[::6]:
            low, high = stats.nbinom.cdf([count - 1, count], size, size / (size + mean))
            area = integrate.quad(lambda z: z * np.exp(-z * z / 2), *stats.norm.ppf([low, high]))[0]
            assert residual == pytest.approx(area / np.sqrt(2 * np.pi) / (high - low), abs=1e-6)


def test_the_variance_of_counting_is_that_of_poisson_draws():
    means, depths = np.array([0.05, 1, 8, 500]), np.tile([0.5, 1, 1.5], 20_000)
    drawn = count_model.logged(RANDOM.poisson(np.outer(means, depths)), depths).var(axis=1)
    np.testing.assert_allclose(count_model.counting_variance(means, depths), drawn, rtol=0.1)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_covariates_leave_the_residuals_of_least_squares(frame):
    table = {"site": list("abc") * 20, "age": RANDOM.uniform(20, 80, 60)}
    values = np.where(RANDOM.random((4, 60)) < [[0], [0], [0.3], [0.3]], np.nan, NORMAL.T[:4])
    design = pd.get_dummies(pd.DataFrame(table)).to_numpy(float)
    found = prepare(values, covariates=frame(table))
    for gene, rest in zip(values, found.values, strict=True):
        known = ~np.isnan(gene)
        fitted = design[known] @ np.linalg.lstsq(design[known], gene[known])[0]
        np.testing.assert_allclose(rest[known], gene[known] - fitted + fitted.mean(), atol=1e-9)
    assert found.n_removed == 3


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: prepare(NORMAL, "counts"), "cannot be negative"),
        (lambda: prepare(COUNTS, "log-counts"), "too large"),
        (lambda: prepare(COUNTS, "tpm"), "treat_as must be one of"),
        (lambda: prepare(np.eye(20), "counts"), "20 of the 20 genes have too few reads"),
        (lambda: prepare(COUNTS, covariates={"age": [1, 2]}), "2 values for 60 samples"),
        (lambda: prepare(COUNTS, covariates={"id": [*map(str, range(60))]}), "leave nothing"),
    ],
)
def test_bad_input_names_its_cause(attempt, message):
    with pytest.raises(InputError, match=message):
        attempt()
