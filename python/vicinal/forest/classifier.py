"""The scikit-learn classifier: its parameters, fitting, scores and file."""

from dataclasses import KW_ONLY, dataclass
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils import Tags

from vicinal.arrays import Scores
from vicinal.errors import checking
from vicinal.forest.attributes import Attributes, CategoricalFeatures
from vicinal.forest.fitting import Recipe
from vicinal.forest.inspection import ForestInspection
from vicinal.forest.labels import labelled_rows
from vicinal.forest.model import Model
from vicinal.forest.model_file import read_model, write_model
from vicinal.forest.parameters import adopt_attributes, check_parameters, growth_of, prevalence_of
from vicinal.forest.scoring import out_of_bag_means
from vicinal.forest.thresholds import choose_threshold
from vicinal.forest.trees import leaf_shares
from vicinal.io.atomic import StrPath
from vicinal.io.records import reading_stored
from vicinal.runtime import RandomState, draw_seed
from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import Curve, precision_recall


@dataclass(repr=False, eq=False)
class SimilarityForestClassifier(ForestInspection, ClassifierMixin, BaseEstimator):
    """Classification by random-forest similarity (Qi, Klein-Seetharaman and Bar-Joseph 2005).

    Takes arrays, and pandas, polars or Arrow tables, with gaps and text categories. Everything
    that is learned after the trees (k, the calibration, the cutoff) comes from held-out scores.

    Parameters
    ----------
    n_estimators : int
        The number of trees, K.
    n_neighbors : int or "auto"
        The k of Eq. 3. "auto" takes the k with the best held-out average precision.
    scoring : {"learned", "knn", "vote", "log_odds"}
        "knn" is the paper's Eq. 3. "vote" is the forest's vote, and "log_odds" the mean of its
        leaves' log-odds. "learned" blends both with learned neighbour weights.
    missing : {"learn", "paper", "proximity"}
        "learn" finds the better direction for gaps at each split. "paper" fills them as the paper
        does, from each row's own class, which is far less accurate; "proximity" is that scheme
        made blind to the label. Both grow up to 24 forests.
    criterion : {"gini", "entropy"}
    max_features : int, float, "sqrt", "log2" or None
        The attributes drawn at each node, m, out of those of its tree.
    max_features_per_tree : int, float, "sqrt", "log2" or None
        The size of each tree's subset of the attributes (Eq. 1); by default all of them.
    max_depth, max_leaf_nodes : int or None
        Limits on a tree. Under ``max_leaf_nodes`` it grows best first.
    min_samples_leaf : int
        The distinct in-bag rows that each leaf must hold.
    reference_fraction : float or None
        The share of rows that is indexed as neighbours, while the rest grows the forest: 0.5 is
        the paper's split. With ``None`` or 1, all rows do both.
    prevalence : float, str or None
        The share of positives where the model will be used, such as ``"1:600"``. Probabilities
        and the cutoff assume it. By default it is the training data's own.
    cutoff : {"probability", "precision", "recall", "f1"}
        What sets the threshold t: reaching ``cutoff_target`` in that measure, or the best F1.
    cutoff_target : float
    class_weight : dict, "balanced" or None
        Multiplies the sample weights.
    categorical_features : "from_dtype", None, or a list of names, positions or booleans
    n_jobs : int or None
        Threads; -1 is every core. Results do not depend on it.
    random_state : int, RandomState, Generator or None

    Attributes
    ----------
    classes_ : ndarray
        Sorted. Of two, the second is the positive one.
    n_features_in_, feature_names_in_
    model_ : Model
        All that was learned; the other fitted attributes are read from it.
    """

    n_estimators: int = 200
    _: KW_ONLY
    n_neighbors: int | str = "auto"
    scoring: str = "learned"
    missing: str = "learn"
    criterion: str = "gini"
    max_features: int | float | str | None = "sqrt"
    max_features_per_tree: int | float | str | None = None
    max_depth: int | None = None
    max_leaf_nodes: int | None = None
    min_samples_leaf: int = 1
    reference_fraction: float | None = None
    prevalence: float | str | None = None
    cutoff: str = "probability"
    cutoff_target: float = 0.5
    class_weight: dict[Any, float] | str | None = None
    categorical_features: CategoricalFeatures = "from_dtype"
    n_jobs: int | None = -1
    random_state: RandomState = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the forest, then learn the scoring rule, the calibration and the cutoff.

        A weight scales its row's part in impurities, votes and calibration; zero drops the row.
        """
        check_parameters(self)
        attributes = Attributes.learn(X, self.categorical_features)
        classes, kept, rows = labelled_rows(
            attributes.encode(X), attributes.categorical, y, sample_weight, self.class_weight
        )
        prevalence = prevalence_of(self, rows, classes)
        recipe = Recipe(
            growth_of(self, attributes.width),
            self.scoring,
            None if isinstance(self.n_neighbors, str) else int(self.n_neighbors),
            self.missing,
            self.reference_fraction,
            draw_seed(self.random_state),
            self.n_jobs,
        )
        fitted = recipe.fit(rows)
        labels, scores, weights = rows.against_rest(fitted.held_out)
        calibration = Calibration.fit(labels, scores, prevalence, weights)
        threshold = 0.0
        if rows.n_classes == 2:
            curve = precision_recall(labels, scores, prevalence, weights)
            threshold = choose_threshold(self.cutoff, self.cutoff_target, calibration, curve)
        return self._adopt(
            Model(
                attributes,
                classes,
                kept,
                calibration=calibration,
                prevalence=prevalence,
                threshold=threshold,
                **vars(fitted),
            )
        )

    def interaction_score(self, X: Any) -> Scores:
        """The raw score: f(q) of Eq. 3 under ``scoring="knn"``. Many classes get a column each."""
        x = self._fitted.attributes.encode(X, type(self).__name__)
        return self.model_.score(x, self.n_jobs)

    def decision_function(self, X: Any) -> Scores:
        """`interaction_score` less `threshold_`: positive where `predict` says yes."""
        return self.interaction_score(X) - self.threshold_

    def predict_proba(self, X: Any) -> Scores:
        """Calibrated probabilities at `prevalence_`, a column for each of ``classes_``."""
        scores = self.interaction_score(X)
        return self.model_.probabilities(scores)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class called for each row."""
        scores = self.interaction_score(X)
        return self.classes_[self.model_.decisions(scores)]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`."""
        predicted = self.predict(X)
        with checking("y"):
            return float(accuracy_score(y, predicted, sample_weight=sample_weight))

    @property
    def threshold_(self) -> float:
        """The cutoff t on `interaction_score`; 0 with more than two classes."""
        return self._fitted.threshold

    @property
    def prevalence_(self) -> float | None:
        """The share of positives that the probabilities and the cutoff assume."""
        return self._fitted.prevalence

    @property
    def held_out_scores_(self) -> Scores:
        """For each training row, a score that its label had no part in; NaN if there is none."""
        return self._fitted.shaped(self.model_.held_out)

    @property
    def held_out_curve_(self) -> Curve:
        """Precision and recall of `held_out_scores_`, at `prevalence_`."""
        labels, scores, weights = self._fitted.forest.rows.against_rest(self.model_.held_out)
        return precision_recall(labels, scores, self.prevalence_, weights)

    @property
    def oob_decision_function_(self) -> Scores:
        """The vote for each class of the trees that did not draw the row; NaN if all did."""
        if self._fitted.held_out_votes is not None:
            return self._fitted.held_out_votes
        forest = self.model_.forest
        return out_of_bag_means(forest, leaf_shares(forest.trees), self.n_jobs)

    @property
    def oob_score_(self) -> float:
        """The accuracy of the out-of-bag vote."""
        votes, rows = self.oob_decision_function_, self.model_.forest.rows
        voted = rows.take(~np.isnan(votes[:, 0]))
        right = votes[~np.isnan(votes[:, 0])].argmax(axis=1) == voted.classes
        return float(np.average(right, weights=voted.weights)) if len(voted) else np.nan

    def save(self, path: StrPath) -> None:
        """Write a versioned model file, atomically. It holds the training rows."""
        parameters = self.get_params()
        if not isinstance(self.random_state, Integral):
            parameters["random_state"] = None
        if isinstance(self.class_weight, dict):
            parameters["class_weight"] = list(self.class_weight.items())
        if not isinstance(self.categorical_features, str | None):
            parameters["categorical_features"] = list(self.categorical_features)
        write_model(path, self._fitted, parameters, self.notes_)

    @classmethod
    def load(cls, path: StrPath) -> Self:
        """Read and validate a file written by `save` or by ``vicinal train``."""
        model, parameters, notes = read_model(path)
        with reading_stored(path, "the model's settings are damaged"):
            estimator = cls(**parameters)
            if isinstance(estimator.class_weight, list):
                estimator.class_weight = dict(estimator.class_weight)
            check_parameters(estimator)
            estimator._adopt(model).notes_.update(notes)
        return estimator

    def _adopt(self, model: Model) -> Self:
        self.model_, self.classes_ = model, model.classes
        adopt_attributes(self, model.attributes)
        self.notes_: dict[str, Any] = {}
        return self
