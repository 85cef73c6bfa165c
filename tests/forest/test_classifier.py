import pickle

import numpy as np
import polars as pl
import pytest
from scipy.special import expit
from sklearn.datasets import load_digits
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import average_precision_score, roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.forest.cases import signal
from vicinal import (
    InputError,
    SimilarityForestClassifier,
    SimilarityForestRegressor,
    SimilarityImputer,
    UnsupervisedSimilarityForest,
)
from vicinal._core import runtime
from vicinal.forest.fitting import SCORINGS
from vicinal.stats.curves import precision_recall


def fitted(x, y, weights=None, **parameters):
    parameters = {"n_estimators": 60, "random_state": 0} | parameters
    return SimilarityForestClassifier(**parameters).fit(x, y, weights)


@parametrize_with_checks(
    [
        SimilarityForestClassifier(20),
        SimilarityForestClassifier(20, scoring="knn"),
        SimilarityForestRegressor(20),
        UnsupervisedSimilarityForest(10),
        SimilarityImputer(10),
    ],
    expected_failed_checks=lambda _: {
        f"check_sample_weight_equivalence_on_{kind}_data": "as in scikit-learn's own forests, a "
        "bootstrap draws repeated rows differently from one weighted row"
        for kind in ("dense", "sparse")
    },
)
@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_pipeline_and_grid_search():
    pipeline = make_pipeline(StandardScaler(), SimilarityForestClassifier(30, random_state=0))
    grid = {"similarityforestclassifier__scoring": ["knn", "vote"]}
    assert GridSearchCV(pipeline, grid, scoring="roc_auc", cv=3).fit(*signal()).best_score_ > 0.8


@pytest.mark.parametrize("scoring", SCORINGS)
def test_the_same_bits_on_any_threads_and_path(scoring):
    x, y = signal(3000)
    results = []
    for path in runtime.simd_paths():
        runtime.use_simd_path(path)
        for n_jobs in (1, 3):
            results.append(fitted(x, y, scoring=scoring, n_jobs=n_jobs).predict_proba(x))
    assert all(np.array_equal(results[0], other) for other in results)


@pytest.mark.parametrize("scoring", SCORINGS)
def test_many_classes_as_well_as_scikit_learn(scoring):
    x, y = load_digits(return_X_y=True)
    peer = RandomForestClassifier(60, random_state=0).fit(x[::2], y[::2]).score(x[1::2], y[1::2])
    model = fitted(x[::2], y[::2], scoring=scoring)
    assert model.score(x[1::2], y[1::2]) > peer - 0.025
    assert model.oob_score_ == pytest.approx(peer, abs=0.04)


@pytest.mark.parametrize("scoring", SCORINGS)
@pytest.mark.parametrize("reference_fraction", [None, 0.5])
def test_pure_noise_with_gaps_is_at_chance(scoring, reference_fraction):
    random = np.random.default_rng(0)
    x = np.where(random.random((6000, 10)) < 0.4, np.nan, random.normal(size=(6000, 10)))
    y = random.random(6000) < 0.3
    model = fitted(x[:3000], y[:3000], scoring=scoring, reference_fraction=reference_fraction)
    assert model.held_out_curve_.average_precision == pytest.approx(0.3, abs=0.04)
    assert roc_auc_score(y[:3000], model.oob_decision_function_[:, 1]) == pytest.approx(
        0.5, abs=0.04
    )
    assert model.oob_score_ < 0.72
    probabilities = model.predict_proba(x[3000:])[:, 1]
    assert np.quantile(np.abs(probabilities - 0.3), 0.95) < 0.08
    assert model.predict(x[3000:]).mean() < 0.01


@pytest.mark.parametrize("scoring", SCORINGS)
def test_probabilities_hold_at_the_stated_prevalence(scoring):
    """Two unit Gaussians two apart: the true log-odds are known."""
    random = np.random.default_rng(0)

    def sample(n_rows, share):
        y = random.random(n_rows) < share
        return random.normal(size=(n_rows, 3)) + np.outer(y, [2, 0, 0]), y

    model = fitted(*sample(8000, 0.3), scoring=scoring, prevalence="1:19", min_samples_leaf=10)
    x, y = sample(20_000, 0.05)
    probabilities = model.predict_proba(x)[:, 1]
    # Rounds that attend to errors also fit some noise, where the truth is this simple.
    allowed = 0.025 if scoring == "learned" else 0.015
    assert np.abs(probabilities - expit(2 * x[:, 0] - 2 - np.log(19))).mean() < allowed
    for band in (probabilities < 0.1, (probabilities >= 0.1) & (probabilities < 0.3)):
        assert y[band].mean() == pytest.approx(probabilities[band].mean(), rel=0.15)
    np.testing.assert_array_equal(model.predict(x), probabilities > 0.5)
    np.testing.assert_array_equal(model.predict(x), model.decision_function(x) > 0)
    assert probabilities.mean() == pytest.approx(y.mean(), abs=0.007)


@pytest.mark.parametrize(("cutoff", "at"), [("precision", 0), ("recall", 1)])
def test_a_target_holds_on_new_rows(cutoff, at):
    model = fitted(*signal(8000), cutoff=cutoff, cutoff_target=0.6, prevalence=0.1)
    x, y = signal(20_000, seed=1)
    reached = precision_recall(y, model.decision_function(x), 0.1).at_cutoff(0)
    assert 0.55 < reached[at] < (0.75 if cutoff == "precision" else 0.65)  # it cuts by a bound


def test_an_unreachable_precision_is_refused():
    x, y = signal(2000)
    with pytest.raises(InputError, match="more positives, or better attributes"):
        fitted(
            np.round(x[:, 2:] / 4),
            y,
            cutoff="precision",
            cutoff_target=0.99,
            max_depth=1,
            scoring="knn",
            n_neighbors=2000,
        )


@pytest.mark.parametrize("pair", [(-1, 1), (False, True), ("no", "yes"), (0.0, 1.0)])
def test_any_spelling_of_the_labels_gives_the_same_model(pair):
    x, y = signal()
    model = fitted(x, np.array(pair)[y])
    np.testing.assert_array_equal(model.predict_proba(x), fitted(x, y).predict_proba(x))
    assert set(model.predict(x).tolist()) == set(pair)


@pytest.mark.parametrize(
    ("labels", "parameters", "message"),
    [
        ([1] * 8, {}, "only one class, 1"),
        (["a", None] * 4, {}, "row 2: the label is missing"),
        ([0, 1, 2, 3] * 2, {"prevalence": 0.1}, "two classes"),
        ([0, 1] * 4, {"prevalence": "600"}, "odds such as"),
        (["hit", "random", "random", "random"] * 2, {"prevalence": "1:600"}, "sorts last"),
        ([0, 1] * 4, {"max_features": 9}, "only 4 attributes"),
    ],
)
def test_bad_labels_and_settings(labels, parameters, message):
    with pytest.raises(InputError, match=message):
        fitted(signal(8)[0], labels, **parameters)


def test_weights():
    x, y = signal()
    weights = np.arange(len(y)) % 3 > 0
    model = fitted(x, y, weights * 7.0)
    np.testing.assert_array_equal(
        model.predict_proba(x), fitted(x[weights], y[weights]).predict_proba(x)
    )
    assert weights[model.kneighbors(x)[1]].all()
    assert fitted(x, y, class_weight="balanced").prevalence_ == pytest.approx(0.5)


@pytest.mark.parametrize("scoring", SCORINGS)
def test_tiny_constant_and_empty_tables(scoring):
    for x in (np.zeros((2, 1)), np.full((4, 2), np.nan), np.arange(6.0).reshape(3, 2)):
        model = fitted(x, np.arange(len(x)) % 2, scoring=scoring, n_estimators=2)
        assert np.isfinite(model.predict_proba(x)).all()
        assert model.predict_proba(x[:0]).shape == (0, 2)


def test_pickling_and_a_changed_input_leave_the_model_alone():
    x, y = signal()
    queries, model = x.copy(), fitted(x, y, scoring="knn")
    expected = model.predict_proba(queries)
    x[:] = 0
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(model)).predict_proba(queries), expected
    )


def test_importances_find_the_attributes_that_matter():
    model = fitted(*signal(3000))
    for shares in (model.feature_importances_, model.top_level_importances_):
        assert shares.sum() == pytest.approx(1)
        assert shares[:2].min() > shares[2:].max()


def test_yeast_benchmark(real_data):
    train, test = (
        pl.read_parquet(real_data / f"yeast/benchmark/{name}.parquet") for name in ("train", "test")
    )
    x, y = train.drop("protein_a", "protein_b", "label"), train["label"]
    paper = fitted(x, y, n_estimators=200, scoring="knn", reference_fraction=0.5, n_neighbors=150)
    curve = precision_recall(test["label"], paper.decision_function(test), 1 / 601)
    assert curve.recall_at_precision(0.5) >= 0.18

    scores = fitted(x, y, n_estimators=200).decision_function(test)
    weights = np.where(test["label"], 1, 600 * 1012 / 300_000)
    assert average_precision_score(test["label"], scores, sample_weight=weights) >= 0.31


def test_accuracy_before_a_fit_does_not_blame_the_labels():
    with pytest.raises(NotFittedError):
        SimilarityForestClassifier().score(np.eye(2), [0, 1])
