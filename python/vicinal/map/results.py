"""What is read off a fitted map: its faithfulness, clusters, features and uncertainty."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils.validation import check_is_fitted

from vicinal.arrays import Floats, Indices, Mask
from vicinal.errors import InputError, Span, check_choice
from vicinal.map import features, quality
from vicinal.map.algebra import some_rows
from vicinal.map.analysis import Analysis
from vicinal.map.eigengenes import eigengenes
from vicinal.map.layout import Layout, Plan, landscape_of
from vicinal.map.nesting import labels_of
from vicinal.map.sampling import LEAPS, MapSamples, draw_maps, temperature_for
from vicinal.map.spaces import Space
from vicinal.runtime import blas_threads, require_memory

FALSE_DISCOVERY_RATE = 0.05


class MapResults:
    """The members of `SimilarityMap` that are worked out when first asked for."""

    method_: str
    unplaced_: Indices
    n_features_in_: int
    _plan: Plan
    _space: Space
    _analysis: Analysis
    _layout: Layout
    _placed: Indices
    _results: dict[str, Any]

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
        """Rows by clusters, the largest cluster first. Each row sums to 1.

        A row's probability of belonging to no module, `background_`, is spread evenly.
        """

        def spread() -> Floats:
            return self._groups[:, :-1] + self._groups[:, -1:] / self.n_clusters_

        return self._once("memberships", spread)

    @property
    def background_(self) -> Floats:
        """Each row's probability of belonging to no module; 1 if it is unplaced."""
        return self._groups[:, -1]

    @property
    def labels_(self) -> Indices:
        """Each row's likeliest cluster, from 0; -1 if it is unplaced, or likely in no module."""
        return labels_of(self._groups)

    @property
    def _groups(self) -> Floats:
        def find() -> Floats:
            found = self._analysis.memberships()
            return self._for_all_rows(found, np.eye(found.shape[1])[-1])

        return self._once("groups", find)

    @property
    def n_clusters_(self) -> int:
        """The number of clusters, given or chosen."""
        return self._groups.shape[1] - 1

    @property
    def eigengenes_(self) -> Floats:
        """Clusters by features: the first principal component of each one's standardised rows."""

        def find() -> Floats:
            with blas_threads(1):
                labels = self.labels_[self._placed]
                return eigengenes(self._analysis.vectors, labels, self.n_clusters_)

        return self._once("eigengenes", find)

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

        Examples
        --------
        >>> from vicinal import SimilarityMap
        >>> X = np.random.default_rng(0).normal(size=(60, 12))
        >>> SimilarityMap().fit(X).place_features().shape
        (12, 2)
        """
        check_is_fitted(self)
        check_choice("how", how, ["peak", "barycenter"])
        vectors = self._analysis.vectors
        count = max(len(self._analysis.rows), 5_000_000 // self.n_features_in_)
        rows = some_rows(len(vectors), min(count, 50_000), self._plan.seed)
        places = features.feature_places(vectors.subset(rows), self._layout.places[rows], how)
        return in_units(places, self._layout.unit)

    def similar_pairs(self, k: int = 3) -> tuple[Indices, Floats]:
        """The pairs of rows that are among each other's ``k`` nearest in the data.

        Parameters
        ----------
        k
            How many of each row's nearest to consider.

        Returns
        -------
        pairs : array of shape (n_pairs, 2)
        distances : array of shape (n_pairs,), rising

        Examples
        --------
        >>> from vicinal import SimilarityMap
        >>> X = np.random.default_rng(0).normal(size=(60, 12))
        >>> pairs, distances = SimilarityMap().fit(X).similar_pairs(3)
        """
        check_is_fitted(self)
        check_choice("k", k, [Span(1, 1000, whole=True)])
        indices, distances = self._space.nearest(k, self._plan.seed)
        found = ~np.isnan(distances)
        first, second, n = np.nonzero(found)[0], indices[found].astype(np.intp), len(indices)
        mutual = np.flatnonzero((first < second) & np.isin(second * n + first, first * n + second))
        mutual = mutual[np.argsort(distances[found][mutual], kind="stable")]
        pairs = self._placed[np.column_stack([first, second])[mutual]]
        return pairs, in_units(distances[found][mutual], self._space.unit)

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

        Examples
        --------
        >>> from vicinal import SimilarityMap
        >>> X = np.random.default_rng(0).normal(size=(60, 12))
        >>> draws = SimilarityMap(preset="distances").fit(X).sample(5)
        """
        check_is_fitted(self)
        check_choice("sampler", sampler, LEAPS)
        check_choice("n_draws", n_draws, [Span(2, 10**9, whole=True)])
        check_choice("excess", excess, [Span(0, above=True)])
        check_choice("temperature", temperature, [Span(0, above=True), None])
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


def in_units(values: NDArray[np.floating], unit: float) -> Floats:
    """From the units of the core, where a typical distance is 1, to the user's."""
    return np.multiply(values, unit, dtype=np.float64)
