"""What a fitted forest tells besides its scores: leaves, neighbours, gaps and importances."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from vicinal.arrays import Floats, Indices, Matrix
from vicinal.errors import InputError, Span, check_choice
from vicinal.forest import similarity
from vicinal.forest.importance import impurity_importance, top_level_share
from vicinal.forest.model import Model
from vicinal.forest.outliers import outlier_scores
from vicinal.forest.similarity import Similarity
from vicinal.runtime import control, require_memory

DEFAULT_NEIGHBORS = 15


class ForestInspection[M: Model](BaseEstimator):
    """The methods of an estimator that read only its forest."""

    model_: M
    n_jobs: int | None
    _usual_kind = "oob"

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def apply(self, X: Any) -> NDArray[np.int32]:
        """The paper's Z: each row's leaf in each tree, numbered from 0 within the tree.

        Parameters
        ----------
        X : table
            Rows with the columns that `fit` was given.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from vicinal import SimilarityForestClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y)
        >>> model.apply(X[:3]).shape
        (3, 50)
        """
        x = self._encode(X)
        trees = self.model_.forest.trees
        require_memory(4 * len(x) * trees.n_trees, f"the leaves of {len(x):,} rows", "pass fewer")
        return trees.apply(control(self.n_jobs), x)

    def kneighbors(self, X: Any = None, n_neighbors: int | None = None) -> tuple[Floats, Indices]:
        """The most similar reference rows, by Eq. 2.

        Without ``X`` the queries are `reference_rows_`, each without itself and without the trees
        that were grown on it.

        Parameters
        ----------
        X : table or None
            Rows with the columns that `fit` was given.
        n_neighbors : int or None
            How many to find for each; by default `n_neighbors_`.

        Returns
        -------
        similarities : ndarray of shape (n_queries, n_neighbors)
            Highest first; of tied rows, the earlier.
        rows : ndarray of shape (n_queries, n_neighbors)
            Their places in the table given to `fit`.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from vicinal import SimilarityForestClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y)
        >>> similarities, rows = model.kneighbors(X[:1], n_neighbors=3)
        >>> y[rows]
        array([[0, 0, 0]])
        """
        reference = self.reference_rows_
        if n_neighbors is None:
            n_neighbors = min(self.n_neighbors_, len(reference) - (X is None))
        check_choice("n_neighbors", n_neighbors, [Span(1, whole=True)])
        if X is None:
            self._fitted.as_observed()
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
    ) -> Similarity:
        """Eq. 2 between the rows of ``X`` and those of ``Y``, which defaults to ``X``.

        Parameters
        ----------
        X, Y : tables
            Without them, the similarity among the training rows (those of non-zero weight).
        kind : {"oob", "gap", "plain"}
            Among the training rows, where Eq. 2 ("plain") is optimistic. "oob", the default, uses
            the trees that drew neither row; "gap" gives the weights behind the out-of-bag vote.
            A row that is never out of bag is similar to no other. With ``X`` and no ``Y``, "gap"
            gives each training row's weight in the vote, or the mean, for each row of ``X``.
        threshold, top_k
            Keep the entries of at least ``threshold``, and each row's ``top_k`` highest.

        Returns
        -------
        A sparse CSR array if ``threshold`` or ``top_k`` is given, otherwise a dense one.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from vicinal import SimilarityForestClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y)
        >>> model.similarity(top_k=5).nnz
        750
        >>> model.similarity(X[:2], kind="gap").sum(axis=1).round(6)
        array([1., 1.])
        """
        check_is_fitted(self)
        forest = self.model_.forest
        if X is None and Y is None:
            check_choice("kind", kind := kind or self._usual_kind, similarity.KINDS)
            return similarity.among_training_rows(
                self._fitted.as_observed(), kind, threshold, top_k, self.n_jobs
            )
        if kind == "gap" and Y is None:
            return similarity.gap_weights(forest, self._encode(X), threshold, top_k, self.n_jobs)
        if X is None or kind not in (None, "plain"):
            raise InputError(
                "give X, X and Y, or X and kind='gap', for new rows; give kind alone for the "
                "training rows"
            )
        x = self._encode(X)
        y = x if Y is None else self._encode(Y)
        return similarity.between(forest, x, y, threshold, top_k, self.n_jobs)

    def impute(self, X: Any) -> Any:
        """``X``, as the same kind of table, with its gaps filled from the training rows.

        The trees are those of `SimilarityImputer`, which know no label, so that the training rows
        themselves can be passed.

        Parameters
        ----------
        X : table
            Rows with the columns that `fit` was given.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from vicinal import SimilarityForestClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y)
        >>> filled = model.impute([[5.0, 3.4, float("nan"), 0.2]])
        >>> bool(1 < filled[0, 2] < 2)
        True
        """
        attributes = self._fitted.attributes
        x = attributes.encode(X, type(self).__name__)
        return attributes.restore(X, self.model_.gap_filler.fill(x, self.n_jobs))

    def outlier_scores(self) -> Floats:
        """How unlike the rest of its class each training row is, in robust standard deviations.

        A high score, from about 3, marks a label worth a second look. Without classes, a row is
        compared with all the others.

        Examples
        --------
        >>> from sklearn.datasets import load_iris
        >>> from vicinal import SimilarityForestClassifier
        >>> X, y = load_iris(return_X_y=True)
        >>> model = SimilarityForestClassifier(50, random_state=0).fit(X, y)
        >>> model.outlier_scores().shape
        (150,)
        """
        return outlier_scores(self._fitted.as_observed(), self.n_jobs)

    @property
    def n_neighbors_(self) -> int:
        """The default of `kneighbors`."""
        return DEFAULT_NEIGHBORS

    @property
    def reference_rows_(self) -> Indices:
        """The places, in the table given to `fit`, of the rows that can be neighbours."""
        return self._fitted.kept[self.model_.forest.indexed]

    @property
    def feature_importances_(self) -> Floats:
        """Each attribute's share of the fall in impurity."""
        return impurity_importance(self._fitted.forest.trees)

    @property
    def top_level_importances_(self) -> Floats:
        """The paper's measure: each attribute's share of the splits in the top four levels."""
        return top_level_share(self._fitted.forest.trees)

    @property
    def _fitted(self) -> M:
        check_is_fitted(self)
        return self.model_

    def _encode(self, X: Any) -> Matrix:
        x = self._fitted.attributes.encode(X, type(self).__name__)
        return self.model_.prepared(x, self.n_jobs)
