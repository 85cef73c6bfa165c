"""The scikit-learn regressor."""

from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from sklearn.metrics import r2_score

from vicinal.arrays import Scores
from vicinal.errors import checking
from vicinal.forest.inspection import ForestInspection
from vicinal.forest.learners import Regression
from vicinal.forest.model import NumberModel


class SimilarityForestRegressor(Regression, RegressorMixin, ForestInspection[NumberModel]):
    """A random forest that predicts a number, with the classifier's methods of similarity.

    A prediction is the mean of the training rows' numbers, weighted by
    ``similarity(X, kind="gap")``. It takes arrays, sparse matrices and data frames, with gaps and
    text categories.

    Parameters
    ----------
    n_estimators : int
        The number of trees.
    max_features : int, float, "sqrt", "log2" or None
        The attributes drawn at each node, out of those of its tree.
    max_features_per_tree : int, float, "sqrt", "log2" or None
        The size of each tree's subset of the attributes; by default all of them.
    max_depth, max_leaf_nodes : int or None
        Limits on a tree. Under ``max_leaf_nodes`` it grows best first.
    min_samples_leaf : int
        The distinct in-bag rows that each leaf must hold.
    categorical_features : "from_dtype", None, or a list of names, positions or booleans
        The columns that hold categories; by default those of text.
    n_jobs : int or None
        Threads; -1 is every core. Results do not depend on it.
    random_state : int, RandomState, Generator or None
        The same seed gives the same forest.

    Attributes
    ----------
    n_features_in_, feature_names_in_
    model_ : NumberModel
        All that was learned; the other fitted attributes are read from it.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from vicinal import SimilarityForestRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = SimilarityForestRegressor(random_state=0).fit(X, y)
    >>> round(model.oob_score_, 1)
    0.4
    """

    def predict(self, X: Any) -> Scores:
        """The number predicted for each row.

        Parameters
        ----------
        X : table
            Rows with the columns that `fit` was given.

        Examples
        --------
        >>> model = SimilarityForestRegressor(20).fit([[0.1], [0.2], [0.9]], [3.0, 3.0, 3.0])
        >>> model.predict([[0.5]])
        array([3.])
        """
        x = self._encode(X)
        return self.model_.score(x, self.n_jobs)

    def score(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> float:
        """The R² of `predict`: the share of the variance that it accounts for.

        Parameters
        ----------
        X, y, sample_weight
            Test rows, their true numbers and their weights, as in `fit`.

        Examples
        --------
        >>> from sklearn.datasets import load_diabetes
        >>> X, y = load_diabetes(return_X_y=True)
        >>> model = SimilarityForestRegressor(50, random_state=0).fit(X[:300], y[:300])
        >>> model.score(X[300:], y[300:]) > 0.3
        True
        """
        predicted = self.predict(X)
        with checking("y"):
            return float(r2_score(y, predicted, sample_weight=sample_weight))

    @property
    def oob_prediction_(self) -> Scores:
        """For each training row, the mean of the trees that did not draw it; NaN if all did."""
        return self._fitted.held_out

    @property
    def oob_score_(self) -> float:
        """The R² of `oob_prediction_`."""
        return self._fitted.held_out_errors()["r2"]
