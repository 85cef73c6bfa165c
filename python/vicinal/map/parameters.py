"""The checks on the data and the parameters of `SimilarityMap`."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import validate_data

from vicinal.arrays import without_mask
from vicinal.errors import InputError, Span, check_choice, checking
from vicinal.io.anndata import expression_of, is_anndata
from vicinal.map.jamming import REMEDIES
from vicinal.map.kernels import parse_kernel
from vicinal.map.layout import PRESETS, Plan
from vicinal.runtime import draw_seed, require_memory

if TYPE_CHECKING:
    from vicinal.map.estimator import SimilarityMap

MOST_POINTS = 50_000_000
MOST_CLUSTERS = 1000


def checked_data(estimator: SimilarityMap, X: Any, *, reset: bool) -> NDArray[np.floating]:
    if is_anndata(X):
        import pandas as pd  # AnnData itself needs it

        values, _, names = expression_of(X)
        X = pd.DataFrame(values, columns=names if len(set(names)) == len(names) else None)
    if sparse.issparse(X):
        if estimator.metric == "precomputed":
            raise InputError("a sparse matrix of distances is ambiguous; give a dense one")
        require_memory(16 * X.shape[0] * X.shape[-1], "a dense copy", "keep fewer features")
        X = X.toarray()
    with checking("X"):
        data = validate_data(
            estimator,
            without_mask(X),
            reset=reset,
            dtype=[np.float64, np.float32],
            ensure_all_finite="allow-nan",
            ensure_min_samples=2 if reset else 1,
        )
    if len(data) > MOST_POINTS:
        raise InputError(f"{len(data):,} rows are more than the limit of {MOST_POINTS:,}")
    require_memory(5 * data.size + 1000 * len(data), f"a map of {len(data):,} rows", "use fewer")
    return data


def plan_of(estimator: SimilarityMap, n: int) -> Plan:
    check_choice("preset", estimator.preset, PRESETS)
    check_choice("remedy", estimator.remedy, REMEDIES)
    check_choice("method", estimator.method, ["auto", "exact", "sparse"])
    check_choice("grouping", estimator.grouping, ["modules", "clusters"])
    for name in ("fast", "select_features"):
        check_choice(name, getattr(estimator, name), [bool, np.bool_, Span(0, 1, whole=True)])
    check_choice("n_components", estimator.n_components, [Span(1, 3, whole=True)])
    if estimator.select_features and estimator.metric == "precomputed":
        raise InputError("precomputed distances have no features to select")
    init: Any = estimator.init
    if isinstance(init, str):
        check_choice("init", init, ["classical", "random"])
    else:
        with checking("init"):
            init = np.array(init, dtype=np.float64)
        if init.shape != (n, estimator.n_components) or not np.isfinite(init).all():
            raise InputError(f"init must be finite, and {n:,} by {estimator.n_components}")
    distance = parse_kernel(estimator.distance_kernel, "distance", n)
    weight = parse_kernel(estimator.weight_kernel, "weight", n)
    dims, seed = int(estimator.n_components), draw_seed(estimator.random_state)
    method, remedy = estimator.method, estimator.remedy
    return Plan(
        estimator.preset, distance, weight, dims, method, remedy, init, estimator.fast, seed
    )


def cluster_count(n_clusters: int | str | None, n: int) -> int | None:
    """``None`` leaves it to the data."""
    counts = Span(1, min(n, MOST_CLUSTERS), whole=True)
    check_choice("n_clusters", n_clusters, [counts, "auto", None])
    return None if isinstance(n_clusters, str) else n_clusters
