import numpy as np
import pandas as pd
import pytest
from scipy.stats import norm

from tests.forest.cases import signal, table
from vicinal import InputError, SimilarityForestClassifier
from vicinal.evaluation import TableProblem, cross_validate
from vicinal.evaluation.baselines import BASELINES
from vicinal.evaluation.cross_validation import RANDOM_SPLIT
from vicinal.evaluation.figures import Judge, thinned
from vicinal.stats.curves import precision_recall


def small(**parameters):
    return SimilarityForestClassifier(20, **parameters)


def test_intervals_cover_the_figure_that_theory_gives():
    """Unit Gaussians two apart, at 1:20, with enough negatives to be thinned."""
    cuts = np.linspace(9, -6, 30_000)
    recall, false = norm.sf(cuts - 2), norm.sf(cuts)
    truth = (recall / (recall + 20 * false) * np.diff(recall, prepend=0)).sum()
    labels, covered = np.arange(12_000) < 300, 0
    for seed in range(20):
        scores = np.random.default_rng(seed).normal(2.0 * labels)
        found = Judge(labels, np.ones(12_000), None, 1 / 21, 0.5, seed).figures(
            [scores], [labels | True]
        )
        covered += found["average_precision_low"] < truth < found["average_precision_high"]
        assert found["average_precision_high"] - found["average_precision_low"] < 0.14
    assert covered >= 17


@pytest.mark.parametrize("seed", range(3))
def test_thinning_mined_negatives_leaves_precision_as_it_was(seed):
    random = np.random.default_rng(seed)
    labels = np.arange(60_000) < 1000
    scores = random.normal(1.5 * labels)
    weights = np.where(labels | (random.random(len(labels)) < 0.8), 1.0, 60.0)
    rows, kept = thinned(labels, scores, weights, 2000, seed)
    assert len(rows) == 3000 and kept.sum() == pytest.approx(weights.sum())
    whole = precision_recall(labels, scores, 0.01, weights).average_precision
    thin = precision_recall(labels[rows], scores[rows], 0.01, kept).average_precision
    assert thin == pytest.approx(whole, abs=1e-4)


@pytest.mark.parametrize("missing", ["learn", "paper", "proximity"])
def test_shuffled_labels_put_every_figure_at_chance(missing):
    random = np.random.default_rng(0)
    x, y = signal(1500, gaps=0.4)
    pairs = random.integers(400, size=(1500, 2))
    estimator = small(missing=missing, prevalence=0.2, scoring="vote")
    found = cross_validate(TableProblem(x, random.permutation(y), estimator, pairs=pairs), folds=2)
    assert len(found.figures) == 6
    assert (found.figures["average_precision_low"] < 0.21).all()
    assert found.figure()["average_precision"] == pytest.approx(0.2, abs=0.03)
    assert found.figure()["recall"] < 0.03 and found.at_cutoff[1] < 0.03
    assert found.attributes["permutation"].abs().max() < 0.03


def test_every_baseline_learns_and_importance_finds_the_signal():
    x, y = signal(300)
    frame = pd.DataFrame(x, columns=["a.first", "a.second", "b.noise", "c"]).assign(
        c=["u", "v"] * 150
    )
    found = cross_validate(TableProblem(frame, y, small(n_jobs=1)), folds=2, baselines=True)
    for name in ("vicinal", "best single attribute", *BASELINES):
        assert found.figure(name)["average_precision"] > 1.7 * y.mean(), name
    assert set(found.attributes["name"][:2]) == {"a.first", "a.second"}
    assert found.sources["name"][0] == "a"
    assert found.sources["permutation"][0] > found.attributes["permutation"][0]
    assert found.sample.histograms.drop("similarity").sum().row(0) == pytest.approx((1, 1, 1))


def test_holding_groups_out_exposes_a_model_that_only_remembers_them():
    random = np.random.default_rng(0)
    groups = np.arange(1200) // 10
    x = table(random, 120, [0, 0, 0], 0)[groups] + random.normal(scale=0.01, size=(1200, 3))
    y = (np.arange(120) % 4 == 0)[groups]
    found = cross_validate(TableProblem(x, y, small(), groups=groups), folds=3, repeats=2)
    assert found.figure(subset=RANDOM_SPLIT)["average_precision"] > 0.95
    assert found.figure()["average_precision_low"] < 0.3


def test_the_degree_control_sees_hubs_that_the_attributes_do_not():
    random = np.random.default_rng(0)
    y = np.arange(1000) < 200
    pairs = np.where(
        y[:, None], random.integers(30, size=(1000, 2)), random.integers(600, size=(1000, 2))
    )
    found = cross_validate(
        TableProblem(table(random, 1000, [0], 0), y, small(), pairs=pairs), folds=3
    )
    assert found.figure("degree only")["average_precision"] > 0.9
    assert found.figure()["average_precision"] < 0.3


def test_too_few_rows_or_groups():
    x, y = signal(200)
    with pytest.raises(InputError, match="10 distinct rows of each class"):
        cross_validate(TableProblem(x[:12], np.arange(12) % 2))
    with pytest.raises(InputError, match="too few groups"):
        cross_validate(TableProblem(x, y, groups=np.arange(200) % 3))


def test_the_best_single_attribute_is_found_among_a_thousand():
    random = np.random.default_rng(0)
    x, y = random.normal(size=(120, 1000)), np.arange(120) % 3 == 0
    x[:, 777] = -10 * y + x[:, 777]
    found = cross_validate(TableProblem(x, y, small(scoring="vote")), folds=2)
    assert found.figure("best single attribute")["average_precision"] == pytest.approx(1)
