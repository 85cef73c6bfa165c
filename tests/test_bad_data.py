"""Whatever is passed as data or as a setting, an entry point either works or raises InputError."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse

import vicinal
from vicinal import GaussianNetwork, InputError, NetworkPrior, SimilarityImputer, SimilarityMap
from vicinal._core import forest, network
from vicinal.errors import NoMaximumError, Span, check_choice
from vicinal.evaluation import TableProblem, cross_validate
from vicinal.network import jacobi_inverse
from vicinal.runtime import control

pytestmark = pytest.mark.filterwarnings("ignore")

X, Y = np.random.default_rng(0).normal(size=(40, 6)), np.arange(40) % 2


def with_cell(value):
    changed = X.astype(type(value) if isinstance(value, float) else object)
    changed[3, 2] = value
    return changed


NEVER_DATA = [None, "abc", 3, X[:, 0], X.reshape(10, 4, 6), X[:, :0], [[1, 2], [3]], X + 1j]
NEVER_DATA += [with_cell(np.inf), with_cell({"a": 1}), pd.DataFrame(X, columns=list("aabcde"))]
ODD = [*NEVER_DATA, -1, np.nan, X[:0], X[:1], X[:, :2], X * np.nan, with_cell("low"), Y[:7]]
ODD += [sparse.csr_array(X), {"a": 1}, [1, "a"] * 20, pl.DataFrame(X).lazy()]


def classifier():
    return vicinal.SimilarityForestClassifier(5, random_state=0)


@pytest.mark.parametrize(
    ("make", "methods"),
    [
        (classifier, ["predict", "predict_proba", "apply", "impute"]),
        (lambda: SimilarityImputer(3), ["transform"]),
        (SimilarityMap, ["transform"]),
        (GaussianNetwork, ["stability"]),
    ],
)
def test_what_is_no_table_is_refused(make, methods):
    fitted = make().fit(X, Y)
    for call in [lambda data: make().fit(data, Y), *(getattr(fitted, name) for name in methods)]:
        for data in NEVER_DATA:
            with pytest.raises(InputError):
                call(data)


def assert_refuses_only_by_input_error(call):
    n_accepted = 0
    for value in ODD:
        with suppress(InputError):
            call(value)
            n_accepted += 1
    assert n_accepted < len(ODD) / 2


RUN = Path(__file__).parent / "stored/version-1/run"
ARGUMENTS = {
    "labels": lambda odd: classifier().fit(X, odd),
    "weights": lambda odd: classifier().fit(X, Y, odd),
    "true labels": lambda odd: classifier().fit(X, Y).score(X, odd),
    "distances": lambda odd: SimilarityMap(metric="precomputed").fit(odd),
    "correlations": lambda odd: GaussianNetwork().fit_correlation(odd, 30),
    "edges": lambda odd: GaussianNetwork().fit(X, edges=odd),
    "names": lambda odd: GaussianNetwork().fit(X, names=odd),
    "edge costs": lambda odd: GaussianNetwork().fit(X).path(odd),
    "modules": lambda odd: GaussianNetwork(prior=NetworkPrior(modules=odd)).fit(X),
    "edge odds": lambda odd: GaussianNetwork(prior=NetworkPrior(edge_odds=odd)).fit(X),
    "matrix": jacobi_inverse,
    "start": lambda odd: jacobi_inverse(np.eye(3), odd),
    "evaluated labels": lambda odd: TableProblem(X, odd),
    "pairs": lambda odd: TableProblem(X, Y, pairs=odd),
    "groups": lambda odd: TableProblem(X, Y, groups=odd),
    "test rows": lambda odd: cross_validate(TableProblem(X, Y, classifier()), test_rows=odd),
    "protein": lambda odd: vicinal.open_run(RUN).partners(odd),
    "ids": lambda odd: vicinal.open_run(RUN).score(["a", "b", "c"], odd),
}


@pytest.mark.parametrize("name", ARGUMENTS)
def test_other_arguments(name):
    assert_refuses_only_by_input_error(ARGUMENTS[name])


def annealer():
    return GaussianNetwork("anneal", n_sweeps=4)


@pytest.mark.parametrize("make", [classifier, SimilarityImputer, SimilarityMap, annealer])
def test_settings(make):
    for name in make().get_params():
        assert_refuses_only_by_input_error(
            lambda odd, name=name: make().set_params(**{name: odd}).fit(X, Y)
        )


def test_the_ends_of_a_span():
    assert [Span(0, 1).holds(value) for value in (0, 1, True, np.nan)] == [True, True, False, False]
    assert [Span(0, 1, above=True, below=True).holds(n) for n in (0, 0.5, 1)] == [0, 1, 0]
    assert [Span(1, whole=True).holds(n) for n in (np.int8(1), 1.0, np.inf)] == [1, 0, 0]
    check_choice("rule", np.str_("knn"), ["knn"])  # as a grid search passes it
    with pytest.raises(InputError, match="k must be a whole number from 1 to 9 or 'auto', not 0"):
        check_choice("k", 0, [Span(1, 9, whole=True), "auto"])


def test_the_core_raises_input_error():
    with pytest.raises(InputError, match="is absent"):
        forest.Forest.from_arrays({})
    with pytest.raises(InputError, match="not positive definite"):
        jacobi_inverse([[1, 2], [2, 1]])


@pytest.mark.parametrize("inverse", ["low-rank", "jacobi"])
def test_a_graph_too_dense_for_its_samples_has_no_maximum(inverse):
    with pytest.raises(NoMaximumError, match="too dense for 5 samples"):
        GaussianNetwork(inverse=inverse).fit(X[:5], edges=np.ones((6, 6)))


def test_the_core_tells_no_maximum_from_other_errors():
    posed = GaussianNetwork().fit(X).network_.problem
    with pytest.raises(InputError, match="out of range"):
        posed.fit(np.array([[0, 99]]))
    posed.correlation[0, 1] = posed.correlation[1, 0] = 1
    with pytest.raises(NoMaximumError, match="exact combination"):
        network.greedy(control(1), posed, np.array([[0, 1], [0, 2], [1, 2]]), None)
