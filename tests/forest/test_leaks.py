"""Pure noise stays at chance, however its table was put together; precision is not overstated."""

import numpy as np
import polars as pl
import pytest
from scipy.stats import beta

from vicinal import InputError, SimilarityForestClassifier, SimilarityForestRegressor, evaluate
from vicinal.stats.curves import precision_recall
from vicinal.stats.leaks import repeated_rows, running_numbers
from vicinal.stats.support import Support
from vicinal.workflows.train import train

N, CHANCE = 300, 0.2
Y = (np.arange(N) < CHANCE * N).astype(int)
X = np.random.default_rng(0).normal(size=(N, 4)).astype(np.float32)
TWICE = np.tile(np.arange(N), 2)


def small(**parameters):
    return SimilarityForestClassifier(20, random_state=0, **parameters)


@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"scoring": "vote"},
        {"scoring": "knn", "n_neighbors": 3},
        {"scoring": "knn", "n_neighbors": 3, "reference_fraction": 0.5},
        {"scoring": "vote", "missing": "proximity"},
    ],
)
def test_copies_of_rows_are_held_out_together(parameters):
    model = small(**parameters).fit(X[TWICE], Y[TWICE])
    assert model.held_out_curve_.average_precision < CHANCE + 0.12


def test_copies_and_groups_in_a_regression_and_its_file(tmp_path):
    random = np.random.default_rng(1)
    y, replicates = random.normal(size=N)[TWICE], X[TWICE] + random.normal(0, 0.01, (2 * N, 4))
    model = SimilarityForestRegressor(30, random_state=0)
    assert model.fit(replicates, y).oob_score_ > 0.3  # the leak that groups must stop
    assert model.fit(X[TWICE], y).oob_score_ < 0.02
    assert model.fit(replicates, y, groups=TWICE).oob_score_ < 0.02
    model.save(tmp_path / "m")
    gap = SimilarityForestRegressor.load(tmp_path / "m").similarity(kind="gap")
    np.testing.assert_allclose(gap @ y, model.oob_prediction_, atol=1e-5)
    with pytest.raises(InputError, match="one group"):
        model.fit(X, Y, groups=np.zeros(N))


def test_what_counts_as_a_copy():
    swapped = np.r_[X, X[:, [0, 2, 1, 3]]]
    groups = repeated_rows(swapped, Y[TWICE])
    assert (groups[:N] == groups[N:]).all() and len(set(groups)) == N
    oversampled = np.r_[np.arange(N), np.repeat(np.arange(60), 20)]
    assert len(set(repeated_rows(X[oversampled], Y[oversampled]))) == N
    assert repeated_rows(X, Y) is None
    # Rows that agree because there are few values to take.
    levels = np.random.default_rng(0).integers(40, size=(2000, 1)).astype(np.float32)
    for common in (levels, np.c_[levels, -levels]):
        assert repeated_rows(common, np.arange(2000) % 2) is None
    assert repeated_rows(np.tile(levels > 19, 12).astype(np.float32), levels[:, 0] > 19) is None


ORDER = np.random.default_rng(0).permutation(N)


@pytest.mark.parametrize(
    ("column", "labels", "name", "expected"),
    [
        (np.arange(N), Y[ORDER], "id", True),
        (5000 - 10 * np.arange(N), Y[ORDER], "id", True),
        (ORDER, Y[ORDER], "id", True),
        (np.cumsum(ORDER + 1), Y, "id", True),
        (np.arange(N) // 2, Y, "pair", True),
        (np.r_[:60, :240], Y, "id", True),
        (np.arange(N), Y, "Rank", False),
        (ORDER, Y, "place", False),
        (np.cumsum(ORDER + 1)[ORDER], Y[ORDER], "reads", False),
        (np.cumsum(ORDER + 1), Y[ORDER], "length", False),
        (np.arange(N) % 50, Y, "week", False),
    ],
)
def test_what_counts_as_a_running_number(column, labels, name, expected):
    assert running_numbers(column[:, None].astype(float), labels, [name]).tolist() == [expected]


def test_the_estimator_leaves_out_a_running_number_that_hides_copies():
    with pytest.warns(UserWarning, match="left out 'x4'"):
        model = small().fit(np.c_[X[TWICE], np.arange(2 * N)], Y[TWICE])
    assert model.held_out_curve_.average_precision < CHANCE + 0.12
    assert model.feature_importances_[4] == 0


@pytest.mark.parametrize("names", [("protein1", "protein2"), ("from", "to")])
def test_both_directions_and_a_running_number_in_a_file(tmp_path, names):
    a, b = ([f"{letter}{row}" for row in range(N)] for letter in "AB")
    frame = pl.DataFrame(X[TWICE]).with_columns(
        pl.Series(names[0], a + b),
        pl.Series(names[1], b + a),
        label=Y[TWICE],
        number=np.arange(2 * N),
        difference=np.r_[X[:, 0] - X[:, 1], X[:, 1] - X[:, 0]],  # so that no row is a copy
    )
    frame.write_csv(path := tmp_path / "t.csv")
    summary = train(path, "label", tmp_path / "m", small(), ids=names)
    assert summary.held_out["average_precision"] < CHANCE + 0.12
    assert summary.table.running_numbers == ["number"]
    found = evaluate(path, estimator=small(scoring="vote"), folds=2, ids=names).as_dict()
    assert found["average_precision"] < CHANCE + 0.12


def test_the_bound_is_clopper_and_pearsons_at_the_tables_own_prevalence():
    support = Support.of(np.arange(1000) < 100, 0.1)
    assert support.least(40 / 50, 0.4) == pytest.approx(beta.ppf(0.05, 40, 11))
    copied = Support.of(np.arange(2000) % 1000 < 100, 0.1, groups=np.arange(2000) % 1000)
    assert copied == support


def test_a_cutoff_by_the_bound_holds_where_one_by_the_estimate_fails():
    """Scores of two Gaussians at 1:100, whose true precision is known."""
    from scipy.stats import norm

    random, labels, held = np.random.default_rng(0), np.arange(2200) < 200, []
    support = Support.of(labels, 1 / 101)
    for _ in range(100):
        curve = precision_recall(labels, random.normal(3 * labels), 1 / 101)
        cutoffs = np.array([own.cutoff_for_precision(0.5) for own in (support.curve(curve), curve)])
        held.append(norm.sf(cutoffs - 3) >= 100 * norm.sf(cutoffs))
    by_bound, by_estimate = np.mean(held, axis=0)
    assert by_bound >= 0.9 and by_estimate < 0.7


def test_few_negatives_show_no_high_precision(tmp_path):
    pl.DataFrame(X + 3 * Y[:, None]).with_columns(label=Y).write_csv(path := tmp_path / "t.csv")
    asked = small(prevalence="1:600", cutoff="precision", cutoff_target=0.8)
    with pytest.raises(InputError, match=r"240 held-out negatives .* at least [\d,]{5,} negatives"):
        train(path, "label", tmp_path / "m", asked)

    rare = small(prevalence="1:600", cutoff="recall")
    summary = train(path, "label", tmp_path / "m", rare)
    assert summary.held_out["precision"] == 1 and rare.least_precision_ < 0.1
    assert "precision at least 0.0" in "".join(summary.lines())

    found = evaluate(path, estimator=rare, folds=2)
    assert found.as_dict()["recall"] == 0 and "it would take at least" in "".join(found.lines())
