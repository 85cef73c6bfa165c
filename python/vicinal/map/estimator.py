"""`SimilarityMap`, a scikit-learn transformer."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted

from vicinal.arrays import Floats, Indices
from vicinal.errors import InputError, check_choice
from vicinal.map import features
from vicinal.map.analysis import Analysis
from vicinal.map.graphs import Graph
from vicinal.map.kernels import Kernel
from vicinal.map.layout import lay_out
from vicinal.map.parameters import PAIRWISE, checked_data, cluster_count, plan_of
from vicinal.map.results import MapResults, in_units
from vicinal.map.spaces import Precomputed, Space
from vicinal.map.vectors import Vectors
from vicinal.runtime import RandomState


class UnplacedWarning(UserWarning):
    """Some rows could not be placed on the map."""


@dataclass(repr=False, eq=False)
class SimilarityMap(MapResults, ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A map on which similar rows lie close together, with soft clusters and feature scores.

    The map minimises ``Q = Σ w(d) (r - f(d))²`` over pairs of rows, where d is their distance in
    the data and r on the map (Best, Zimmer and Apostolakis). `fit` makes only the map; clusters,
    feature scores and the rest are worked out when first read.

    Parameters
    ----------
    preset : {"neighbors", "distances"}
        "distances" is Q as written, and keeps all distances as well as a plane can. "neighbors"
        counts each error relative to its target, on ranks, and keeps each row among its nearest.
    metric : {"correlation", "euclidean", "precomputed", "similarity"}
        The correlation distance is ``sqrt(2 - 2r)``. Gaps (NaN) are left out pair by pair. In
        precomputed distances, zero means identical and NaN unknown. A similarity lies from 0 to 1,
        and may be sparse, such as a forest's ``similarity(top_k=30)``.
    n_components : {2, 3}
        The dimensions of the map.
    n_clusters : int, optional
        By default it is chosen from the data. If it is given, every row gets a cluster.
    grouping : {"modules", "clusters"}
        Under correlation, "modules" are fine groups of genes, and leave out those that belong
        nowhere. "clusters" are broad and hold every row, which suits samples and cells. Other
        metrics always give clusters.
    distance_kernel : str, callable or array, optional
        f, in place of the preset's: "identity", "power", "saturating" or "rank", each but the first
        with an optional number, as in "power:0.5"; a function of an array of distances; or each
        pair's value.
    weight_kernel : str, callable or array, optional
        w, likewise: "uniform", "power", "sammon", "saturating", "rank" or "inverse" (1/f).
    remedy : {"auto", "none", "reduction", "langevin", "dynamics"}
        The way past local minima: none, dimensional reduction from five dimensions, or annealing
        by Langevin or molecular dynamics. "auto" is one extra dimension for "distances", and a
        blur that slowly clears for "neighbors".
    method : {"auto", "exact", "sparse"}
        "exact" sums over all pairs; "sparse" needs memory only in proportion to the rows. "auto"
        is exact up to 10,000 rows for "distances" and 1,000 for "neighbors".
    init : {"classical", "random"} or array of shape (n_rows, n_components)
        Where the descent starts.
    select_features : bool
        Stretch each feature by the root of its score before mapping, which silences noise.
    fast : bool
        Take fewer steps, for a slightly less faithful map.
    n_jobs : int or None
        Threads; -1 is every core. The result is the same on any number.
    random_state : int, Generator or None
        The same seed gives the same map. Clusters and feature scores do not depend on it.

    Attributes
    ----------
    embedding_ : array of shape (n_rows, n_components)
        The map. Under "distances" it is in the units of f.
    energy_ : float
        Q, with each pair counted once; NaN after the sparse method.
    method_ : str
        "exact" or "sparse".
    unplaced_ : array of int
        Rows with no known distance, such as constant profiles. They are put at the origin.

    Examples
    --------
    >>> random = np.random.default_rng(0)
    >>> genes = random.normal(size=(3, 40)).repeat(50, axis=0) + random.normal(0, 0.5, (150, 40))
    >>> model = SimilarityMap(random_state=0).fit(genes)
    >>> model.embedding_.shape, model.n_clusters_
    ((150, 2), 3)
    """

    preset: str = "neighbors"
    _: KW_ONLY
    metric: str = "correlation"
    n_components: int = 2
    n_clusters: int | Literal["auto"] | None = None
    grouping: str = "modules"
    distance_kernel: Kernel | None = None
    weight_kernel: Kernel | None = None
    remedy: str = "auto"
    method: str = "auto"
    init: str | ArrayLike = "classical"
    select_features: bool = False
    fast: bool = False
    n_jobs: int | None = -1
    random_state: RandomState = None

    def fit(self, X: Any, y: object = None) -> Self:
        """Map the rows of an array, a data frame, or an AnnData object's observations.

        Parameters
        ----------
        X
            A row for each gene, or the distances or similarities among the rows.
        y
            Ignored.

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(60, 12))
        >>> SimilarityMap().fit(X).embedding_.shape
        (60, 2)
        """
        check_choice("metric", self.metric, ["correlation", "euclidean", *PAIRWISE])
        data = checked_data(self, X, reset=True)
        plan = plan_of(self, data.shape[0])
        if sparse.issparse(data):
            if self.preset == "distances":
                raise InputError("a sparse similarity has no far distances; use preset='neighbors'")
            space: Space = Graph.of(data, self.n_jobs)
        elif self.metric in PAIRWISE:
            space = Precomputed.of(self._as_distances(data), self.n_jobs)
        else:
            space = Vectors.of(data, self.metric, self.n_jobs)
        is_usable = space.usable()
        placed, unplaced = np.flatnonzero(is_usable), np.flatnonzero(~is_usable)
        if len(placed) < 2:
            raise InputError(
                "fewer than two rows have a known distance; a correlation needs rows that vary "
                "and have at least five values"
            )
        if unplaced.size:
            space, plan = space.subset(placed), plan.subset(placed)
            _warn_unplaced(unplaced)
        count = cluster_count(self.n_clusters, len(placed))
        analysis = Analysis(space, data, placed, count, self.grouping)
        if self.select_features:
            space = analysis.vectors.weighted(features.weights_from(analysis.scores))
        layout = lay_out(space, plan)

        self._plan, self._space, self._analysis, self._layout = plan, space, analysis, layout
        self._placed, self.unplaced_ = placed, unplaced
        self._results = {}
        self._n_features_out = plan.dims
        self.embedding_ = self._for_all_rows(in_units(layout.places, layout.unit), 0.0)
        self.energy_ = layout.energy * layout.kernels.energy_unit
        self.method_ = layout.method
        return self

    def fit_transform(self, X: Any, y: object = None) -> Floats:
        """Fit, and return the map.

        Parameters
        ----------
        X, y
            As for `fit`.

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(60, 12))
        >>> SimilarityMap(n_components=3).fit_transform(X).shape
        (60, 3)
        """
        return self.fit(X).embedding_

    def transform(self, X: Any) -> Floats:
        """Place new rows on the fitted map, which does not move.

        With distances or similarities, ``X`` holds those from each new row to the training rows.

        Parameters
        ----------
        X
            The new rows.

        Examples
        --------
        >>> X = np.random.default_rng(0).normal(size=(60, 12))
        >>> SimilarityMap().fit(X[:50]).transform(X[50:]).shape
        (10, 2)
        """
        check_is_fitted(self)
        data = checked_data(self, X, reset=False)
        if isinstance(self._space, Precomputed):
            data = self._as_distances(data.toarray() if sparse.issparse(data) else data)
        if self.metric in PAIRWISE and self.unplaced_.size:
            data = data[:, self._placed]
        rows = self._space.like(data)
        places = in_units(self._layout.place(rows), self._layout.unit)
        if (unplaced := np.flatnonzero(~rows.usable())).size:
            places[unplaced] = 0
            _warn_unplaced(unplaced)
        return places

    def _as_distances(self, data: Floats) -> Floats:
        return 1 - data if self.metric == "similarity" else data

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "embedding_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = self.metric != "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric in PAIRWISE
        return tags


def _warn_unplaced(rows: Indices) -> None:
    warnings.warn(
        f"{len(rows):,} rows have no known distance (too few values, or constant under "
        f"correlation) and are put at the origin; the first is row {rows[0]}",
        UnplacedWarning,
        stacklevel=3,
    )
