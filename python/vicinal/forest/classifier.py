"""The scikit-learn estimator."""

from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from vicinal.arrays import Floats, Indices, Matrix, Scores
from vicinal.errors import InputError, check_choice
from vicinal.forest import similarity
from vicinal.forest.attributes import Attributes, CategoricalFeatures
from vicinal.forest.fitting import Recipe
from vicinal.forest.importance import impurity_importance, top_level_share
from vicinal.forest.labels import labelled_rows
from vicinal.forest.model import Model
from vicinal.forest.model_file import read_model, write_model
from vicinal.forest.outliers import outlier_scores
from vicinal.forest.parameters import CLASSIFIER_CONSTRAINTS, adopt_attributes
from vicinal.forest.scoring import NeighborRule, out_of_bag_means
from vicinal.forest.thresholds import choose_threshold
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, Growth, feature_count, leaf_shares
from vicinal.io.atomic import StrPath
from vicinal.runtime import RandomState, control, draw_seed, require_memory
from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import Curve, parse_prevalence, precision_recall

DEFAULT_NEIGHBORS = 15


class SimilarityForestClassifier(ClassifierMixin, BaseEstimator):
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

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = CLASSIFIER_CONSTRAINTS

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        n_neighbors: int | str = "auto",
        scoring: str = "learned",
        missing: str = "learn",
        criterion: str = "gini",
        max_features: int | float | str | None = "sqrt",
        max_features_per_tree: int | float | str | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = None,
        min_samples_leaf: int = 1,
        reference_fraction: float | None = None,
        prevalence: float | str | None = None,
        cutoff: str = "probability",
        cutoff_target: float = 0.5,
        class_weight: dict[Any, float] | str | None = None,
        categorical_features: CategoricalFeatures = "from_dtype",
        n_jobs: int | None = -1,
        random_state: RandomState = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.n_neighbors = n_neighbors
        self.scoring = scoring
        self.missing = missing
        self.criterion = criterion
        self.max_features = max_features
        self.max_features_per_tree = max_features_per_tree
        self.max_depth = max_depth
        self.max_leaf_nodes = max_leaf_nodes
        self.min_samples_leaf = min_samples_leaf
        self.reference_fraction = reference_fraction
        self.prevalence = prevalence
        self.cutoff = cutoff
        self.cutoff_target = cutoff_target
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs
        self.random_state = random_state

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Grow the forest, then learn the scoring rule, the calibration and the cutoff.

        A weight scales its row's part in impurities, votes and calibration; zero drops the row.
        """
        self._validate_params()
        attributes = Attributes.learn(X, self.categorical_features)
        classes, kept, rows = labelled_rows(
            attributes.encode(X), attributes.categorical, y, sample_weight, self.class_weight
        )
        prevalence = self._prevalence(rows, classes)
        recipe = Recipe(
            self._growth(attributes.width),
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

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The paper's Z: each row's leaf in each tree, numbered from 0 within the tree."""
        x = self._encode(X)
        trees = self.model_.forest.trees
        require_memory(4 * len(x) * trees.n_trees, f"the leaves of {len(x):,} rows", "pass fewer")
        return trees.apply(control(self.n_jobs), x)

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None) -> tuple[Floats, Indices]:
        """The most similar reference rows, by Eq. 2.

        Without ``X`` the queries are `reference_rows_`, each without itself and without the trees
        that were grown on it.

        Returns
        -------
        similarities : ndarray of shape (n_queries, n_neighbors)
            Highest first; of tied rows, the earlier.
        rows : ndarray of shape (n_queries, n_neighbors)
            Their places in the table given to `fit`.
        """
        reference = self.reference_rows_
        if n_neighbors is None:
            n_neighbors = min(self.n_neighbors_, len(reference) - (X is None))
        if not isinstance(n_neighbors, Integral) or n_neighbors < 1:
            raise InputError(f"n_neighbors must be a whole number from 1, not {n_neighbors!r}")
        if X is None:
            self._forest_as_observed()
        x = None if X is None else self._encode(X)
        values, rows = similarity.nearest(self.model_.forest, x, int(n_neighbors), self.n_jobs)
        return values, reference[rows]

    def similarity(
        self,
        X: Any = None,
        Y: Any = None,
        *,
        kind: str | None = None,
        threshold: float | None = None,
        top_k: int | None = None,
    ) -> similarity.Similarity:
        """Eq. 2 between the rows of ``X`` and those of ``Y``, which defaults to ``X``.

        Parameters
        ----------
        X, Y : tables
            Without them, the similarity among the training rows (those of non-zero weight).
        kind : {"oob", "gap", "plain"}
            Among the training rows, where Eq. 2 ("plain") is optimistic. "oob", the default, uses
            the trees that drew neither row; "gap" gives the weights behind the out-of-bag vote.
            A row that is never out of bag is similar to no other.
        threshold, top_k
            Keep the entries of at least ``threshold``, and each row's ``top_k`` highest.

        Returns
        -------
        A sparse CSR array if ``threshold`` or ``top_k`` is given, otherwise a dense one.
        """
        check_is_fitted(self)
        forest = self.model_.forest
        if X is None and Y is None:
            check_choice("kind", kind or "oob", similarity.KINDS)
            return similarity.among_training_rows(
                self._forest_as_observed(), kind or "oob", threshold, top_k, self.n_jobs
            )
        if X is None or kind not in (None, "plain"):
            raise InputError(
                "give X, or X and Y, for new rows; give kind alone for the training rows"
            )
        x = self._encode(X)
        y = x if Y is None else self._encode(Y)
        return similarity.between(forest, x, y, threshold, top_k, self.n_jobs)

    def impute(self, X: Any) -> Any:
        """``X``, as the same kind of table, with its gaps filled from the training rows.

        The trees are those of `SimilarityImputer`, which know no label, so that the training rows
        themselves can be passed.
        """
        attributes = self._fitted.attributes
        x = attributes.encode(X, type(self).__name__)
        return attributes.restore(X, self.model_.gap_filler.fill(x, self.n_jobs))

    def outlier_scores(self) -> Floats:
        """How unlike the rest of its class each training row is, in robust standard deviations.

        A high score, from about 3, marks a label worth a second look.
        """
        return outlier_scores(self._forest_as_observed(), self.n_jobs)

    @property
    def threshold_(self) -> float:
        """The cutoff t on `interaction_score`; 0 with more than two classes."""
        return self._fitted.threshold

    @property
    def prevalence_(self) -> float | None:
        """The share of positives that the probabilities and the cutoff assume."""
        return self._fitted.prevalence

    @property
    def n_neighbors_(self) -> int:
        """The k of Eq. 3; under the other rules, only the default of `kneighbors`."""
        if isinstance(rule := self._fitted.rule, NeighborRule):
            return rule.k
        return DEFAULT_NEIGHBORS if isinstance(self.n_neighbors, str) else self.n_neighbors

    @property
    def reference_rows_(self) -> Indices:
        """The places, in the table given to `fit`, of the rows that can be neighbours."""
        return self._fitted.kept[self.model_.forest.indexed]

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

    @property
    def feature_importances_(self) -> Floats:
        """Each attribute's share of the fall in impurity."""
        return impurity_importance(self._fitted.forest.trees)

    @property
    def top_level_importances_(self) -> Floats:
        """The paper's measure: each attribute's share of the splits in the top four levels."""
        return top_level_share(self._fitted.forest.trees)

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
        try:
            estimator = cls(**parameters)
            if isinstance(estimator.class_weight, list):
                estimator.class_weight = dict(estimator.class_weight)
            estimator._validate_params()
            estimator._adopt(model).notes_.update(notes)
        except (TypeError, ValueError) as error:
            raise InputError(f"the model's settings are damaged ({error})", path) from None
        return estimator

    @property
    def _fitted(self) -> Model:
        check_is_fitted(self)
        return self.model_

    def _forest_as_observed(self) -> Forest:
        if self._fitted.filling is not None:
            raise InputError(
                "the training rows were filled by a forest that knew their labels, so their "
                "similarity would mislead; fit with missing='learn' for it"
            )
        return self.model_.forest

    def _adopt(self, model: Model) -> Self:
        self.model_, self.classes_ = model, model.classes
        adopt_attributes(self, model.attributes)
        self.notes_: dict[str, Any] = {}
        return self

    def _encode(self, X: Any) -> Matrix:
        x = self._fitted.attributes.encode(X, type(self).__name__)
        return self.model_.prepared(x, self.n_jobs)

    def _growth(self, width: int) -> Growth:
        per_tree = feature_count("max_features_per_tree", self.max_features_per_tree, width)
        return Growth(
            n_trees=self.n_estimators,
            max_features=feature_count(
                "max_features",
                self.max_features,
                width if isinstance(self.max_features, Integral) else per_tree,
            ),
            features_per_tree=per_tree,
            criterion=self.criterion,
            max_depth=self.max_depth,
            max_leaves=self.max_leaf_nodes,
            min_leaf_rows=self.min_samples_leaf,
        )

    def _prevalence(self, rows: TrainingRows, classes: NDArray[Any]) -> float | None:
        if rows.n_classes == 2:
            if self.prevalence is None:
                return float(rows.class_shares[1])
            stated = parse_prevalence(self.prevalence)
            if isinstance(classes[1], str) and stated < 0.5 < rows.class_shares[1]:
                raise InputError(
                    f"prevalence is that of the label that sorts last, {str(classes[1])!r}, which "
                    "is the common one here; pass y as booleans, true for the positives"
                )
            return stated
        if self.prevalence is not None or (self.cutoff, self.cutoff_target) != ("probability", 0.5):
            raise InputError(f"prevalence and cutoff need two classes, and y has {rows.n_classes}")
        return None
