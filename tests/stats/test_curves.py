import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from sklearn.metrics import average_precision_score, f1_score

from vicinal import InputError
from vicinal.stats import curves, folds
from vicinal.stats.calibration import Calibration


@given(st.integers(0, 1000), st.sampled_from([0.001, 0.3]))
def test_curves_equal_scikit_learns(seed, prevalence):
    random = np.random.default_rng(seed)
    labels = np.arange(60) % 3 == 0
    scores = np.round(random.normal(labels), 1)
    weights = np.where(labels, prevalence / 20, (1 - prevalence) / 40)
    curve = curves.precision_recall(labels, scores, prevalence)
    expected = average_precision_score(labels, scores, sample_weight=weights)
    assert curve.average_precision == pytest.approx(expected)
    precision, recall = curve.at_cutoff(cutoff := curve.cutoff_for_best_f1())
    f1 = f1_score(labels, scores > cutoff, sample_weight=weights)
    assert f1 == pytest.approx(2 * precision * recall / (precision + recall))
    assert f1 == pytest.approx(
        max(2 / (1 / (curve.precision + 1e-99) + 1 / (curve.recall + 1e-99)))
    )
    assert (scores > curve.cutoff_for_recall(0.5))[labels].mean() >= 0.5


@pytest.mark.parametrize("text", ["1:99", "1/100", "1%", "0.01", 0.01])
def test_spellings_of_a_prevalence(text):
    assert curves.format_prevalence(curves.parse_prevalence(text)) == "1:99"


@pytest.mark.parametrize("text", ["600", "0", "1:0", "a:b", "1:-1", ""])
def test_impossible_prevalences(text):
    with pytest.raises(InputError, match="1:600"):
        curves.parse_prevalence(text)


def test_resampling_whole_groups_widens_the_interval_as_theory_says():
    groups = np.arange(2500) // 25
    values, labels = np.random.default_rng(0).normal(size=100)[groups], np.ones(2500, dtype=bool)

    def spread(groups):
        return curves.bootstrap(
            lambda n: np.average(values, weights=n), labels, groups=groups
        ).std()

    assert spread(groups) / spread(None) == pytest.approx(5, rel=0.2)


def test_calibration_recovers_a_bent_curve_and_always_rises():
    random = np.random.default_rng(0)
    scores = random.normal(size=50_000)
    truth = expit(np.where(scores > 0, 3 * scores, 0.5 * scores) - 2)
    calibration = Calibration.fit(random.random(len(scores)) < truth, scores)
    assert np.abs(calibration.probability(scores) - truth).mean() < 0.01
    assert calibration.probability(calibration.score_at(0.3)) == pytest.approx(0.3)
    for labels in (scores < 0, scores > 0, scores > 99):
        assert (np.diff(Calibration.fit(labels, scores).log_odds(np.linspace(-9, 9))) > 0).all()


def test_folds_spread_classes_and_keep_groups():
    classes = np.arange(100) < 10
    assert np.bincount(folds.stratified_folds(classes, 5, 0)[classes]).tolist() == [2] * 5
    assert np.bincount(classes[folds.stratified_share(classes, 0.5, 0)]).tolist() == [45, 5]
    groups = np.arange(100) // 7
    dealt = folds.grouped_folds(groups, 3, 0)
    assert all(len(set(dealt[groups == group])) == 1 for group in groups)
    assert np.ptp(np.bincount(dealt)) <= 7
