"""What is evaluated: labelled rows, and a way to train on some of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from vicinal._core import forest as core
from vicinal.arrays import Codes, Floats, Indices, Mask, Matrix
from vicinal.errors import InputError, checking
from vicinal.forest.attributes import Attributes
from vicinal.forest.labels import row_weights
from vicinal.forest.learners import Classification, without_running_numbers
from vicinal.interactions.attributes import columns_by_source
from vicinal.interactions.learning.crossfit import train
from vicinal.interactions.learning.model import CrossFitModel
from vicinal.interactions.learning.negatives import UNIFORM_HELD_OUT
from vicinal.interactions.pairs import Keys, degrees_of, locate, pair_ends, pair_keys, paired_again
from vicinal.interactions.study.complexes import cut_into_communities
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.workers import Workers
from vicinal.stats.curves import parse_prevalence
from vicinal.stats.leaks import joined, renumbered, repeated_rows

_MATCHED_PAIRS = 30_000


@dataclass(frozen=True)
class Trained:
    """A model, as evaluation needs it."""

    rows: Callable[[Indices], Matrix]
    """The attributes of the rows with these numbers, as this model sees them."""
    log_odds: Callable[[Indices, Matrix], Floats]
    """Calibrated scores, from the rows' numbers and their attributes, which may be altered."""
    cutoff: float
    """Log-odds above this are called."""
    trees: core.Forest
    unseen: Mask
    """Of the rows that were not trained on, those that ``trees`` can be said never to have met."""
    names: list[str]
    sources: dict[str, list[int]]
    """What its attributes are called, and the columns that each source fills."""
    probe: Callable[[Indices, Matrix], Floats]
    """As ``log_odds``, from ``trees`` alone where the whole model is too slow to shuffle."""
    prepare: Callable[[Matrix], Matrix] = lambda x: x
    matched: Callable[[Indices], Floats] | None = None
    """The log-odds of pairs made at random from the proteins of these rows."""


class Problem(ABC):
    """Rows with two classes.

    Attributes
    ----------
    sources
        The columns that each source of evidence fills.
    ends
        If the rows are pairs, the numbers of their two proteins.
    groups
        Rows with the same number are held out, and resampled, together.
    repeats
        Likewise for the rows that are one item, which are never split.
    has_fixed_negatives
        Whether the negatives are those given, so that their number limits what can be shown.
    """

    x: Matrix
    names: list[str]
    categorical: list[bool]
    sources: dict[str, list[int]]
    labels: Mask
    weights: Floats
    prevalence: float
    ends: NDArray[np.integer] | None
    groups: NDArray[np.integer] | None
    n_jobs: int | None
    repeats: Codes | None = None
    has_fixed_negatives = False

    @property
    def units(self) -> NDArray[np.integer] | None:
        """What is held out whole: the groups, with the repeats of their rows."""
        return self.groups if self.repeats is None else joined(self.groups, self.repeats)

    @abstractmethod
    def train(self, rows: Mask, seed: int) -> Trained:
        """Learn everything, from imputation to the cutoff, on these rows alone."""

    def group_by_complexes(self, members: sparse.csr_array, n_folds: int = 5) -> None:
        """Group the positives by communities of complexes, given as proteins by complexes."""
        if self.ends is None:
            raise InputError("holding out complexes needs the columns protein_a and protein_b")
        positives = np.flatnonzero(self.labels)
        a, b = self.ends[positives].T
        is_inside = (members[a].multiply(members[b]).sum(axis=1) > 0) & (a != b)
        if not is_inside.any():
            raise InputError("no complex holds both proteins of any positive; do the ids match?")
        _, groups = cut_into_communities(members, pair_keys(a, b)[is_inside], n_folds)
        self.groups = members.shape[0] + np.arange(len(self.labels))
        self.groups[positives[is_inside]] = groups


class TableProblem(Problem):
    """A table of attributes, and the classifier to train on it.

    Parameters
    ----------
    y
        Two classes; the one that sorts last is positive.
    pairs
        Two columns of protein ids.
    groups
        Rows with the same value are held out together.
    repeats
        Rows with the same value are one item. So are copies of a row, and of a pair.
    sources
        The names of each source's attributes. By default, what stands before a name's first dot.
    """

    has_fixed_negatives = True

    def __init__(
        self,
        X: Any,
        y: ArrayLike,
        estimator: Classification | None = None,
        *,
        pairs: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        repeats: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        sources: Mapping[str, list[str]] | None = None,
    ) -> None:
        self.estimator = Classification() if estimator is None else estimator
        attributes = Attributes.learn(X, self.estimator.categorical_features)
        self.x, self.names = attributes.encode(X), list(attributes.labels)
        self.categorical, self.n_jobs = attributes.categorical, self.estimator.n_jobs
        with checking("y"):
            classes, numbers = np.unique(np.asarray(y), return_inverse=True)
        if len(classes) != 2:
            raise InputError(f"evaluation needs two classes, not {len(classes)}; name the positive")
        self.labels = numbers.ravel() == 1
        self.weights = row_weights(sample_weight, len(self.x))
        self.proteins, self.ends, self.groups = [], None, None
        with checking("pairs and groups"):
            if pairs is not None:
                proteins, ends = np.unique(np.asarray(pairs, dtype=str), return_inverse=True)
                self.proteins, self.ends = proteins.tolist(), ends.reshape(-1, 2)
            if groups is not None:
                self.groups = np.unique(np.ravel(groups), return_inverse=True)[1]
        by_row = (own for own in (self.labels, self.ends, self.groups) if own is not None)
        if any(len(own) != len(self.x) for own in by_row):
            raise InputError(f"labels, pairs and groups must each have {len(self.x)} rows")
        self.x = without_running_numbers(self.x, self.labels, attributes)
        self.repeats = repeated_rows(self.x, self.labels)
        for same in (repeats, None if self.ends is None else pair_keys(*self.ends.T)):
            self.repeats = joined(self.repeats, None if same is None else renumbered(same))
        own_share = float(np.average(self.labels, weights=self.weights))
        self.prevalence = parse_prevalence(self.estimator.prevalence or own_share)

        self.sources = {}
        source_of = {name: source for source, own in (sources or {}).items() for name in own}
        for at, name in enumerate(self.names):
            source = source_of.get(name, name if sources else name.partition(".")[0] or name)
            self.sources.setdefault(source, []).append(at)

    def train(self, rows: Mask, seed: int) -> Trained:
        estimator = replace(
            self.estimator,
            categorical_features=self.categorical,
            prevalence=self.prevalence,
            random_state=seed,
        )
        repeats = None if self.repeats is None else self.repeats[rows]
        model = estimator.fit(self.x[rows], self.labels[rows], self.weights[rows], repeats).model_

        def log_odds(_: Indices, x: Matrix) -> Floats:
            return model.calibration.log_odds(model.score(model.attributes.encode(x), self.n_jobs))

        return Trained(
            lambda numbers: self.x[numbers],
            log_odds,
            float(model.calibration.log_odds(model.threshold)),
            model.forest.trees,
            ~rows,
            self.names,
            self.sources,
            log_odds,
            lambda x: model.prepared(model.attributes.encode(x), self.n_jobs),
        )


class StudyProblem(Problem):
    """A study's known interactions against uniform pairs of its search space.

    Training mines its own negatives from the whole space, in which the held-out positives are
    unlabelled, as undiscovered interactions are. Cross-fitting keeps every pair from the forest
    that scores it.
    """

    def __init__(
        self,
        study: PreparedStudy,
        *,
        precision: float = 0.5,
        n_negatives: int = UNIFORM_HELD_OUT,
        seed: int = 0,
        n_jobs: int | None = -1,
    ) -> None:
        self.study, self.precision, self.n_jobs = study, precision, n_jobs
        negatives = study.space.sample(n_negatives, seed, excluding=study.positives)
        self.keys = np.union1d(study.positives, negatives[~study.is_known(negatives)])
        self.labels = locate(self.keys, study.positives) >= 0
        self.x, self.names = study.attributes.rows(self.keys, n_jobs), study.attributes.names
        self.categorical = [False] * len(self.names)
        self.sources = columns_by_source(study.attributes.columns)
        self.weights, self.prevalence = np.ones(len(self.keys)), study.prevalence
        self.ends, self.groups = np.column_stack(pair_ends(self.keys)), None
        if study.groups is not None:
            self.groups = study.groups.max() + 1 + np.arange(len(self.keys))
            self.groups[self.labels] = study.groups

    def train(self, rows: Mask, seed: int) -> Trained:
        model = train(
            self.study.keeping(rows[self.labels]), seed=seed, workers=Workers(self.n_jobs)
        )

        def matched(numbers: Indices) -> Floats:
            degrees = degrees_of(self.keys[numbers], len(self.study.proteins))
            keys = paired_again(degrees / degrees.sum(), _MATCHED_PAIRS, seed)
            keys = keys[self.study.space.contains(keys) & ~self.study.is_known(keys)]
            return model.calibration.log_odds(model.score_pairs(keys, self.n_jobs))

        trained = cross_fitted(
            model, self.keys, model.estimated_cutoff(self.precision), self.n_jobs
        )
        return replace(trained, unseen=trained.unseen & ~rows, matched=matched)


def cross_fitted(model: CrossFitModel, keys: Keys, cutoff: float, n_jobs: int | None) -> Trained:
    """A study's model over the pairs ``keys``; the first fold's trees stand for its forests."""
    quick = model.on_all_attributes()
    return Trained(
        lambda rows: model.rows(keys[rows], n_jobs),
        lambda rows, x: model.calibration.log_odds(model.score_rows(keys[rows], x, n_jobs)),
        float(model.calibration.log_odds(cutoff)),
        model.forests[0].trees,
        model.folds.of(keys) == 0,
        model.names,
        columns_by_source(model.columns),
        lambda rows, x: quick.score_rows(keys[rows], x, n_jobs),
    )
