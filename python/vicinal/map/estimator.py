"""`SimilarityMap`, a scikit-learn transformer."""

import warnings
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from vicinal.arrays import Floats, Indices, Mask
from vicinal.errors import InputError, check_choice
from vicinal.io.anndata import expression_of, is_anndata
from vicinal.map import features, quality
from vicinal.map.algebra import some_rows
from vicinal.map.analysis import Analysis
from vicinal.map.jamming import REMEDIES
from vicinal.map.kernels import Kernel, parse_kernel
from vicinal.map.layout import PRESETS, Plan, landscape_of, lay_out
from vicinal.map.sampling import LEAPS, MapSamples, draw_maps, temperature_for
from vicinal.map.spaces import Precomputed, Space
from vicinal.map.vectors import Vectors
from vicinal.runtime import RandomState, blas_threads, draw_seed, require_memory

MOST_POINTS = 50_000_000
FALSE_DISCOVERY_RATE = 0.05


class UnplacedWarning(UserWarning):
    """Some rows could not be placed on the map."""


class SimilarityMap(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """A map on which similar rows lie close together, with soft clusters and feature scores.

    The map minimises ``Q = Σ w(d) (r - f(d))²`` over pairs of rows, where d is their distance in
    the data and r on the map (Best, Zimmer and Apostolakis). `fit` makes only the map; clusters,
    feature scores and the rest are worked out when first read.

    Parameters
    ----------
    preset : {"neighbors", "distances"}
        "distances" is Q as written, and keeps all distances as well as a plane can. "neighbors"
        counts each error relative to its target, on ranks, and keeps each row among its nearest.
    metric : {"correlation", "euclidean", "precomputed"}
        The correlation distance is ``sqrt(2 - 2r)``. Gaps (NaN) are left out pair by pair. In
        precomputed distances, zero means identical and NaN unknown.
    n_components : {2, 3}
        The dimensions of the map.
    n_clusters : int, optional
        By default it is chosen from the data.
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
        The same seed gives the same result.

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
    """

    def __init__(
        self,
        preset: str = "neighbors",
        *,
        metric: str = "correlation",
        n_components: int = 2,
        n_clusters: int | Literal["auto"] | None = None,
        distance_kernel: Kernel | None = None,
        weight_kernel: Kernel | None = None,
        remedy: str = "auto",
        method: str = "auto",
        init: str | ArrayLike = "classical",
        select_features: bool = False,
        fast: bool = False,
        n_jobs: int | None = -1,
        random_state: RandomState = None,
    ) -> None:
        self.preset = preset
        self.metric = metric
        self.n_components = n_components
        self.n_clusters = n_clusters
        self.distance_kernel = distance_kernel
        self.weight_kernel = weight_kernel
        self.remedy = remedy
        self.method = method
        self.init = init
        self.select_features = select_features
        self.fast = fast
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: object = None) -> Self:
        """Map the rows of an array, a data frame, or an AnnData object's observations."""
        check_choice("metric", self.metric, ["correlation", "euclidean", "precomputed"])
        data = self._validate(X, reset=True)
        plan = self._plan_for(len(data))
        space: Space
        if self.metric == "precomputed":
            space = Precomputed.of(data, self.n_jobs)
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
        analysis = Analysis(space, data, placed, self._cluster_count(len(placed)), plan.seed)
        if self.select_features:
            space = analysis.vectors.weighted(features.weights_from(analysis.scores))
        layout = lay_out(space, plan)

        self._plan, self._space, self._analysis, self._layout = plan, space, analysis, layout
        self._placed, self.unplaced_ = placed, unplaced
        self._results: dict[str, Any] = {}
        self._n_features_out = plan.dims
        self.embedding_ = self._for_all_rows(_in_units(layout.places, layout.unit), 0.0)
        self.energy_ = layout.energy * layout.kernels.energy_unit
        self.method_ = layout.method
        return self

    def fit_transform(self, X: Any, y: object = None) -> Floats:
        """Fit, and return the map."""
        return self.fit(X).embedding_

    def transform(self, X: Any) -> Floats:
        """Place new rows on the fitted map, which does not move.

        With precomputed distances, ``X`` holds those from each new row to the training rows.
        """
        check_is_fitted(self)
        data = self._validate(X, reset=False)
        if isinstance(self._space, Precomputed) and self.unplaced_.size:
            data = data[:, self._placed]
        rows = self._space.like(data)
        places = _in_units(self._layout.place(rows), self._layout.unit)
        if (unplaced := np.flatnonzero(~rows.usable())).size:
            places[unplaced] = 0
            _warn_unplaced(unplaced)
        return places

    @property
    def stress_(self) -> float:
        """``1 - (Σdr)² / (Σd² Σr²)`` over all pairs; 0 for a map that keeps every distance."""
        return self._once("stress", lambda: quality.stress(self._space, self._layout.places))

    @property
    def faithfulness_(self) -> quality.Faithfulness:
        """The stress, the recall of neighbours and the rank correlation of distances."""
        return self._once("faith", lambda: quality.faithfulness(self._space, self._layout.places))

    @property
    def memberships_(self) -> Floats:
        """Rows by clusters, the largest cluster first. Each row sums to 1."""

        def find() -> Floats:
            found = self._analysis.memberships(self._layout.places)
            return self._for_all_rows(found, found.mean(axis=0))

        return self._once("memberships", find)

    @property
    def labels_(self) -> Indices:
        """Each row's likeliest cluster, from 0; -1 for an unplaced row."""
        labels = self.memberships_.argmax(axis=1)
        labels[self.unplaced_] = -1
        return labels

    @property
    def n_clusters_(self) -> int:
        """The number of clusters, given or chosen."""
        return self.memberships_.shape[1]

    @property
    def feature_scores_(self) -> Floats:
        """Moran's I of each feature on a map of the best features: near 0 for noise, 1 at most."""
        return self._once("scores", lambda: self._analysis.scores)

    @property
    def feature_pvalues_(self) -> Floats:
        """For each feature, the test that it is unrelated to a map made of the others."""
        return self._once("p", lambda: self._analysis.p_values)

    @property
    def feature_qvalues_(self) -> Floats:
        """The p-values, adjusted for the false discovery rate (Benjamini and Hochberg)."""
        from scipy.stats import false_discovery_control

        return false_discovery_control(np.nan_to_num(self.feature_pvalues_, nan=1.0))

    @property
    def selected_features_(self) -> Mask:
        """Whether each feature passes at a false discovery rate of 0.05."""
        return self.feature_qvalues_ <= FALSE_DISCOVERY_RATE

    @property
    def feature_embedding_(self) -> Floats:
        """The features on the same map, each where it is highest; see `place_features`."""
        return self._once("features", self.place_features)

    def place_features(self, how: str = "peak") -> Floats:
        """Place the features, such as experiments, among the rows.

        Parameters
        ----------
        how : {"peak", "barycenter"}
            Where the feature's smoothed z-score is highest, or at the centre of its high values.
            The first shows which rows respond; the second keeps similar features closer.
        """
        check_is_fitted(self)
        check_choice("how", how, ["peak", "barycenter"])
        vectors = self._analysis.vectors
        count = max(len(self._analysis.rows), 5_000_000 // self.n_features_in_)
        rows = some_rows(len(vectors), min(count, 50_000), self._plan.seed)
        places = features.feature_places(vectors.subset(rows), self._layout.places[rows], how)
        return _in_units(places, self._layout.unit)

    def similar_pairs(self, k: int = 3) -> tuple[Indices, Floats]:
        """The pairs of rows that are among each other's ``k`` nearest in the data.

        Returns
        -------
        pairs : array of shape (n_pairs, 2)
        distances : array of shape (n_pairs,), rising
        """
        check_is_fitted(self)
        _check_whole("k", k, 1, 1000)
        indices, distances = self._space.nearest(k, self._plan.seed)
        found = ~np.isnan(distances)
        first, second, n = np.nonzero(found)[0], indices[found].astype(np.intp), len(indices)
        mutual = np.flatnonzero((first < second) & np.isin(second * n + first, first * n + second))
        mutual = mutual[np.argsort(distances[found][mutual], kind="stable")]
        pairs = self._placed[np.column_stack([first, second])[mutual]]
        return pairs, _in_units(distances[found][mutual], self._space.unit)

    def sample(
        self,
        n_draws: int = 50,
        *,
        sampler: str = "dynamics",
        excess: float = 0.02,
        temperature: float | None = None,
    ) -> MapSamples:
        """Draw maps around the fitted one, with probability proportional to ``exp(-Q/T)``.

        Parameters
        ----------
        n_draws : int
            How many maps to keep.
        sampler : {"dynamics", "langevin"}
            Both are exact; molecular dynamics wanders farther in the same time.
        excess : float
            T is such that a typical draw's Q exceeds the fitted map's by about this share.
        temperature : float, optional
            T itself, in the units of ``energy_``.
        """
        check_is_fitted(self)
        check_choice("sampler", sampler, LEAPS)
        _check_whole("n_draws", n_draws, 2, 10**9)
        heat = excess if temperature is None else temperature
        if not (isinstance(heat, Real) and 0 < heat < np.inf):
            raise InputError(f"the excess and the temperature must be positive, not {heat!r}")
        if self.method_ != "exact":
            raise InputError("sampling needs Q over all pairs; fit with method='exact'")
        layout, unit = self._layout, self._layout.kernels.energy_unit
        require_memory(32 * n_draws * layout.places.size, f"{n_draws:,} draws", "ask for fewer")
        if temperature is None:
            temperature = temperature_for(excess, layout.energy, layout.places) * unit
        landscape = landscape_of(self._space, self._plan)[0]
        with blas_threads(1):
            draws, acceptance = draw_maps(
                landscape, layout.places, temperature / unit, n_draws, sampler
            )
        spread = np.sqrt(draws.var(axis=0, ddof=1).sum(axis=1))
        draws = self._for_all_rows(draws.swapaxes(0, 1), 0.0).swapaxes(0, 1)
        uncertainty = self._for_all_rows(spread, np.nan) * layout.unit
        return MapSamples(draws * layout.unit, uncertainty, temperature, acceptance)

    @property
    def uncertainty_(self) -> Floats:
        """Each row's positional uncertainty, from `sample` at its defaults."""
        if getattr(self, "method_", "") == "sparse":
            raise AttributeError("uncertainty_ needs Q over all pairs; fit with method='exact'")
        return self._once("uncertainty", lambda: self.sample().uncertainty)

    def _once[T](self, name: str, compute: Callable[[], T]) -> T:
        check_is_fitted(self)
        if name not in self._results:
            self._results[name] = compute()
        return self._results[name]

    def _for_all_rows(self, values: Floats, filler: ArrayLike) -> Floats:
        if not self.unplaced_.size:
            return values
        result = np.full((len(values) + self.unplaced_.size, *values.shape[1:]), filler)
        result[self._placed] = values
        return result

    def _validate(self, X: Any, *, reset: bool) -> NDArray[np.floating]:
        if is_anndata(X):
            import pandas as pd  # AnnData itself needs it

            values, _, names = expression_of(X)
            X = pd.DataFrame(values, columns=names if len(set(names)) == len(names) else None)
        if sparse.issparse(X):
            if self.metric == "precomputed":
                raise InputError("a sparse matrix of distances is ambiguous; give a dense one")
            require_memory(16 * X.shape[0] * X.shape[-1], "a dense copy", "keep fewer features")
            X = X.toarray()
        data = validate_data(
            self,
            X,
            reset=reset,
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan",
            ensure_min_samples=2 if reset else 1,
        )
        if len(data) > MOST_POINTS:
            raise InputError(f"{len(data):,} rows are more than the limit of {MOST_POINTS:,}")
        require_memory(
            5 * data.size + 1000 * len(data), f"a map of {len(data):,} rows", "use fewer"
        )
        return data

    def _plan_for(self, n: int) -> Plan:
        check_choice("preset", self.preset, PRESETS)
        check_choice("remedy", self.remedy, REMEDIES)
        check_choice("method", self.method, ["auto", "exact", "sparse"])
        _check_whole("n_components", self.n_components, 1, 3)
        if self.select_features and self.metric == "precomputed":
            raise InputError("precomputed distances have no features to select")
        init: Any = self.init
        if isinstance(init, str):
            check_choice("init", init, ["classical", "random"])
        else:
            init = np.array(init, dtype=np.float64)
            if init.shape != (n, self.n_components) or not np.isfinite(init).all():
                raise InputError(f"init must be finite, and {n:,} by {self.n_components}")
        distance, weight = (
            None if kernel is None else parse_kernel(kernel, role, n)
            for kernel, role in [(self.distance_kernel, "distance"), (self.weight_kernel, "weight")]
        )
        dims, seed = int(self.n_components), draw_seed(self.random_state)
        return Plan(
            self.preset, distance, weight, dims, self.method, self.remedy, init, self.fast, seed
        )

    def _cluster_count(self, n: int) -> int | None:
        if self.n_clusters is None or self.n_clusters == "auto":
            return None
        _check_whole("n_clusters", self.n_clusters, 1, min(n, 1000))
        return self.n_clusters

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "embedding_")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        is_precomputed = self.metric == "precomputed"
        tags.input_tags.allow_nan = True
        tags.input_tags.sparse = not is_precomputed
        tags.input_tags.pairwise = tags.input_tags.positive_only = is_precomputed
        return tags


def _in_units(values: NDArray[np.floating], unit: float) -> Floats:
    return np.multiply(values, unit, dtype=np.float64)


def _check_whole(name: str, value: object, low: int, high: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        raise InputError(f"{name} must be a whole number from {low} to {high:,}, not {value!r}")


def _warn_unplaced(rows: Indices) -> None:
    warnings.warn(
        f"{len(rows):,} rows have no known distance (too few values, or constant under "
        f"correlation) and are put at the origin; the first is row {rows[0]}",
        UnplacedWarning,
        stacklevel=3,
    )
