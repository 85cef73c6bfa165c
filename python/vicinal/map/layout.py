"""From a space to a map, by the method that suits its size."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from vicinal.arrays import Indices, Singles, singles
from vicinal.errors import InputError
from vicinal.map import jamming, neighborhoods
from vicinal.map.algebra import classical_scaling, some_rows, to_principal_axes
from vicinal.map.descent import Landscape
from vicinal.map.kernels import Kernels, Named, Parsed, Terms
from vicinal.map.placement import place_by_distances, place_by_neighbors
from vicinal.map.spaces import Space
from vicinal.runtime import blas_threads, require_memory

PRESETS = {
    "neighbors": (Named("rank", 0.5), Named("inverse")),
    "distances": (Named("identity"), Named("uniform")),
}
MOST_EXACT = {"neighbors": 1_000, "distances": 10_000}
"""With more points than this, ``method="auto"`` no longer sums over all pairs."""

_PIVOTS = 48
_LANDMARKS = 2048


@dataclass(frozen=True)
class Plan:
    """What map to make; the fields are `SimilarityMap`'s parameters."""

    preset: str = "neighbors"
    distance: Parsed | None = None
    weight: Parsed | None = None
    dims: int = 2
    method: str = "auto"
    remedy: str = "auto"
    init: str | Singles = "classical"
    fast: bool = False
    seed: int = 0

    def subset(self, rows: Indices) -> Plan:
        """For some of the rows."""
        distance, weight = (
            kernel[np.ix_(rows, rows)] if isinstance(kernel, np.ndarray) else kernel
            for kernel in (self.distance, self.weight)
        )
        init = self.init if isinstance(self.init, str) else self.init[rows]
        return replace(self, distance=distance, weight=weight, init=init)


@dataclass(frozen=True)
class Layout:
    """A finished map, in units where a typical target is 1."""

    places: Singles
    kernels: Kernels
    method: str
    energy: float = np.nan
    """Q, if it was summed over all pairs."""
    landmarks: Indices | None = None

    @property
    def unit(self) -> float:
        """The user's coordinate for a coordinate of 1."""
        return 1.0 if self.kernels.relative else self.kernels.target_unit

    def place(self, rows: Space) -> Singles:
        """New rows on this map."""
        if self.kernels.has_arrays:
            raise InputError("a kernel given as an array says nothing of new points")
        if self.kernels.relative:
            return place_by_neighbors(rows, self.places)
        anchors = np.arange(len(self.places)) if self.landmarks is None else self.landmarks
        return place_by_distances(rows, anchors, self.places[anchors], self.kernels)


def lay_out(space: Space, plan: Plan) -> Layout:
    """Make the map."""
    if _method(len(space), plan) == "exact":
        return _over_all_pairs(space, plan)
    if plan.preset == "distances":
        return _by_landmarks(space, plan)
    with blas_threads(1):
        outline = space.outline()
        start = _start(plan, len(space), 1.0, lambda pivots: outline.block(slice(None), pivots))
    start = singles(start[:, : plan.dims])
    places = neighborhoods.arrange(space, outline, start, plan.seed, fast=plan.fast)
    return Layout(_tidy(places, plan), _kernels(space, plan), "sparse")


def landscape_of(space: Space, plan: Plan) -> tuple[Landscape, Kernels, Terms]:
    """Q over all pairs of the space."""
    n, is_plain = len(space), plan.preset == "distances" and _has_preset_kernels(plan)
    require_memory(
        (7 if is_plain else 32) * n * n,
        f"a map over all pairs of {n:,} points",
        "use fewer points, or the sparse method",
    )
    kernels, terms = _kernels(space, plan).fit(space.matrix())
    landscape = Landscape(
        terms,
        relative=kernels.relative,
        dims=plan.dims,
        seed=plan.seed,
        n_jobs=space.n_jobs,
        fast=plan.fast,
    )
    return landscape, kernels, terms


def _method(n: int, plan: Plan) -> str:
    needs_all_pairs = any(isinstance(k, np.ndarray) for k in (plan.distance, plan.weight)) or (
        plan.preset == "neighbors"
        and not (_has_preset_kernels(plan) and plan.remedy in ("auto", "none"))
    )
    if plan.method == "sparse" and needs_all_pairs:
        raise InputError(
            "the sparse method takes no array as a kernel and, with the preset 'neighbors', no "
            "other kernel or remedy; use the exact method"
        )
    if n < neighborhoods.FEWEST_POINTS:
        return "exact"
    if plan.method != "auto":
        return plan.method
    return "exact" if needs_all_pairs or n <= MOST_EXACT[plan.preset] else "sparse"


def _has_preset_kernels(plan: Plan) -> bool:
    return all(
        given is None or (isinstance(given, Named) and given == usual)
        for given, usual in zip((plan.distance, plan.weight), PRESETS[plan.preset], strict=True)
    )


def _kernels(space: Space, plan: Plan) -> Kernels:
    distance, weight = PRESETS[plan.preset]
    return Kernels(
        distance if plan.distance is None else plan.distance,
        weight if plan.weight is None else plan.weight,
        relative=plan.preset == "neighbors",
        unit=space.unit,
        n_jobs=space.n_jobs,
    )


def _over_all_pairs(space: Space, plan: Plan) -> Layout:
    landscape, kernels, terms = landscape_of(space, plan)
    unit = 1.0 if kernels.relative else kernels.target_unit
    with blas_threads(1):
        start = _start(plan, len(space), unit, lambda pivots: terms.targets[pivots].T)
        energy, places = jamming.solve(landscape, start, plan.remedy)
    return Layout(_tidy(places, plan), kernels, "exact", energy)


def _by_landmarks(space: Space, plan: Plan) -> Layout:
    landmarks = some_rows(len(space), _LANDMARKS // (4 if plan.fast else 1), plan.seed)
    few = _over_all_pairs(space.subset(landmarks), plan.subset(landmarks))
    places = place_by_distances(space, landmarks, few.places, few.kernels)
    return Layout(places, few.kernels, "sparse", landmarks=landmarks)


def _start(plan: Plan, n: int, unit: float, to_pivots: Callable[[Indices], Singles]) -> Singles:
    dims, random = jamming.MOST_DIMENSIONS, np.random.default_rng([plan.seed, 1])
    if not isinstance(plan.init, str):
        start = np.pad((plan.init - plan.init.mean(axis=0)) / unit, [(0, 0), (0, dims - plan.dims)])
    elif plan.init == "random":
        start = random.normal(0, 0.5, (n, dims))
    else:
        pivots = some_rows(n, _PIVOTS, plan.seed)
        distances = to_pivots(pivots)
        distances[pivots, np.arange(len(pivots))] = 0
        start = classical_scaling(distances, dims)
    # Coinciding points, and an axis that is exactly flat, feel no force to part them.
    return singles(start + random.standard_normal(start.shape, np.float32) / 1000)


def _tidy(places: Singles, plan: Plan) -> Singles:
    """Turn the map to its principal axes, or to match a start that the user gave."""
    with blas_threads(1):
        places = to_principal_axes(places)
        if isinstance(plan.init, str):
            return places
        left, _, right = np.linalg.svd(places.T @ (plan.init - plan.init.mean(axis=0)))
        return singles(places @ left @ right)
