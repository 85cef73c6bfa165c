"""The scikit-learn classifier."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.metrics import accuracy_score

from vicinal.arrays import Scores
from vicinal.errors import checking
from vicinal.forest.inspection import DEFAULT_NEIGHBORS, ForestInspection
from vicinal.forest.learners import Classification
from vicinal.forest.model import ClassModel
from vicinal.forest.scoring import NeighborRule, out_of_bag_means
from vicinal.forest.trees import leaf_shares
from vicinal.stats.curves import Curve


class SimilarityForestClassifier(Classification, ClassifierMixin, ForestInspection[ClassModel]):
    """Classification by random-forest similarity (Qi, Klein-Seetharaman and Bar-Joseph 2005).

    Takes arrays, sparse matrices, and pandas, polars or Arrow tables, with gaps and text
    categories. The k, the calibration and the cutoff are learned from held-out scores.

    Parameters
    ----------
    n_estimators : int
        The number of trees, K.
    n_neighbors : int or "auto"
        The k of Eq. 3. "auto" takes the k with the best held-out average precision.
    scoring : {"learned", "knn", "vote", "log_odds"}
        "knn" is the paper's Eq. 3. "vote" is the forest's vote, and "log_odds" the mean of its
        leaves' log-odds. "learned" grows as many trees again, in boosted rounds, and learns their
        neighbour weights.
    missing : {"learn", "paper", "proximity"}
        "learn" finds the better direction for gaps at each split. "paper" fills them as the paper
        does, from each row's own class, which is far less accurate; "proximity" is that scheme
        made blind to the label. Both grow up to 24 forests.
    criterion : {"gini", "entropy"}
        The impurity that the forest's splits lower.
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
        A precision is reached when its lower bound is, and refused if the rows cannot show it.
    cutoff_target : float
        The value that ``cutoff`` aims for.
    class_weight : dict, "balanced" or None
        Multiplies the sample weights.
    categorical_features : "from_dtype", None, or a list of names, positions or booleans
        The columns that hold categories; by default those of text.
    n_jobs : int or None
        Threads; -1 is every core. Results do not depend on it.
    random_state : int, RandomState, Generator or None
        The same seed gives the same model.

    Attributes
    ----------
    classes_ : ndarray
        Sorted. Of two, the second is the positive one.
    n_features_in_, feature_names_in_
    model_ : ClassModel
        All that was learned; the other fitted attributes are read from it.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from vicinal import SimilarityForestClassifier
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y)
    >>> model.held_out_curve_.average_precision > 0.95
    True
    """

    def interaction_score(self, X: Any) -> Scores:
        """The raw score: f(q) of Eq. 3 under ``scoring="knn"``. Many classes get a column each.

        Parameters
        ----------
        X : table
            Rows with the columns that `fit` was given.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y == 0)
        >>> first, last = model.interaction_score(X[[0, -1]])
        >>> bool(first > last)
        True
        """
        x = self._fitted.attributes.encode(X, type(self).__name__)
        return self.model_.score(x, self.n_jobs)

    def decision_function(self, X: Any) -> Scores:
        """`interaction_score` less `threshold_`: positive where `predict` says yes.

        Parameters
        ----------
        X : table
            Rows with the columns that `fit` was given.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y == 0)
        >>> model.decision_function(X[[0, -1]]) > 0
        array([ True, False])
        """
        return self.interaction_score(X) - self.threshold_

    def predict_proba(self, X: Any) -> Scores:
        """Calibrated probabilities at `prevalence_`, a column for each of ``classes_``.

        Parameters
        ----------
        X : table
            Rows with the columns that `fit` was given.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y == 0)
        >>> model.predict_proba(X[:1]).round(1)
        array([[0., 1.]])
        """
        scores = self.interaction_score(X)
        return self.model_.probabilities(scores)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class called for each row.

        Parameters
        ----------
        X : table
            Rows with the columns that `fit` was given.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y == 0)
        >>> model.predict(X[[0, -1]])
        array([ True, False])
        """
        scores = self.interaction_score(X)
        return self.classes_[self.model_.decisions(scores)]

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The accuracy of `predict`.

        Parameters
        ----------
        X, y, sample_weight
            Test rows, their true labels and their weights, as in `fit`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y == 0)
        >>> model.score(X, y == 0)
        1.0
        """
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
        return self._fitted.held_out_curve()

    @property
    def least_precision_(self) -> float:
        """The precision of `predict` that the held-out rows show, with 95% confidence.

        It is NaN with more than two classes, and 0 if no held-out positive is called.
        """
        if self.prevalence_ is None:
            return np.nan
        return float(self.model_.support().least(*self.held_out_curve_.at_cutoff(self.threshold_)))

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
    def classes_(self) -> NDArray[Any]:
        """Sorted. Of two, the second is the positive one."""
        return self._fitted.classes

    @property
    def n_neighbors_(self) -> int:
        """The k of Eq. 3; under the other rules, only the default of `kneighbors`."""
        if isinstance(rule := self._fitted.rule, NeighborRule):
            return rule.k
        return DEFAULT_NEIGHBORS if isinstance(self.n_neighbors, str) else self.n_neighbors
