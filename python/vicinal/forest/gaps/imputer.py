"""The scikit-learn transformer that fills gaps."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from vicinal.errors import InputError
from vicinal.forest import similarity
from vicinal.forest.attributes import Attributes, CategoricalFeatures
from vicinal.forest.gaps.chained import N_TREES, GapFiller
from vicinal.forest.parameters import adopt_attributes, check_parameters, growth_of
from vicinal.forest.similarity import Similarity
from vicinal.forest.unsupervised import UnsupervisedSimilarityForest, grow_against_shuffled
from vicinal.runtime import RandomState, draw_seed


@dataclass(repr=False, eq=False)
class SimilarityImputer(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Fills gaps in numbers and categories from the rows that share leaves in a forest.

    The forest is unsupervised, so no label can leak into an attribute. Tables come back as the
    kind that they went in, with their observed values untouched.

    Parameters
    ----------
    n_estimators : int
        The trees for each attribute.
    categorical_features : "from_dtype", None, or a list of names, positions or booleans
        The columns that hold categories; by default those of text.
    n_jobs : int or None
        Threads; -1 is every core. Results do not depend on it.
    random_state : int, RandomState, Generator or None
        The same seed gives the same values.

    Examples
    --------
    >>> import polars as pl
    >>> from vicinal import SimilarityImputer
    >>> table = pl.DataFrame({"mass": [1, 2, 3, 9] * 5, "size": ["S", None, "S", "L"] * 5})
    >>> SimilarityImputer(random_state=0).fit_transform(table)["size"][1]
    'S'
    """

    n_estimators: int = N_TREES
    _: KW_ONLY
    categorical_features: CategoricalFeatures = "from_dtype"
    n_jobs: int | None = -1
    random_state: RandomState = None

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def fit(self, X: Any, y: object = None) -> Self:
        """Remember the rows to draw values from.

        Parameters
        ----------
        X : array, sparse matrix or data frame
            A row of attributes for each item.
        y : any
            Never read.

        Examples
        --------
        >>> imputer = SimilarityImputer().fit([[1.0, 7.0], [2.0, 7.0], [3.0, 7.0]])
        >>> imputer.n_features_in_
        2
        """
        check_parameters(self)
        attributes = Attributes.learn(X, self.categorical_features)
        x = attributes.encode(X)
        if not x.size:
            raise InputError(f"X has the shape {x.shape}: there is nothing to learn from")
        self.attributes_ = adopt_attributes(self, attributes)
        seed = draw_seed(self.random_state)
        self.filler_ = GapFiller(x.copy(), attributes.categorical, seed, self.n_estimators)
        return self

    def transform(self, X: Any) -> Any:
        """``X`` with its gaps filled. An attribute that had no value in `fit` keeps its gaps.

        Parameters
        ----------
        X : table
            Rows with the columns that `fit` was given.

        Examples
        --------
        >>> imputer = SimilarityImputer().fit([[1.0, 7.0], [2.0, 7.0], [3.0, 7.0]])
        >>> imputer.transform([[2.5, float("nan")]])
        array([[2.5, 7. ]])
        """
        check_is_fitted(self)
        x = self.attributes_.encode(X, type(self).__name__)
        return self.attributes_.restore(X, self.filler_.fill(x, self.n_jobs))

    def similarity(
        self,
        X: Any = None,
        Y: Any = None,
        *,
        threshold: float | None = None,
        top_k: int | None = None,
    ) -> Similarity:
        """Eq. 2 for unlabelled rows, by default the training ones; as in the classifier.

        This is `UnsupervisedSimilarityForest` at its defaults, which can do more.

        Parameters
        ----------
        X, Y : tables
            ``X`` defaults to the training rows, and ``Y`` to ``X``.
        threshold, top_k
            Keep the entries of at least ``threshold``, and each row's ``top_k`` highest.

        Examples
        --------
        >>> imputer = SimilarityImputer().fit([[1.0, 7.0], [2.0, 7.0], [3.0, 7.0]])
        >>> imputer.similarity().shape
        (3, 3)
        """
        check_is_fitted(self)
        real, categorical, seed = self.filler_.x, self.filler_.categorical, self.filler_.seed
        x = real if X is None else self.attributes_.encode(X, type(self).__name__)
        y = x if Y is None else self.attributes_.encode(Y, type(self).__name__)
        growth = growth_of(UnsupervisedSimilarityForest(), real.shape[1])
        forest = grow_against_shuffled(real, categorical, growth, seed, self.n_jobs)
        return similarity.between(forest, x, y, threshold, top_k, self.n_jobs)
