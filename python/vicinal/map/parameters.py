"""The checks on the data and the parameters of `SimilarityMap`."""

from typing import TYPE_CHECKING, Any

import numpy as np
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
PAIRWISE = ("precomputed", "similarity")
"""The metrics under which the data is rows by rows."""
_ROUNDING = 1e-5


def checked_data(estimator: SimilarityMap, X: Any, *, reset: bool) -> Any:
    """An array or, for a sparse similarity, a CSR matrix."""
    if is_anndata(X):
        import pandas as pd  # AnnData itself needs it

        values, _, names = expression_of(X)
        X = pd.DataFrame(values, columns=names if len(set(names)) == len(names) else None)
    is_similarity = estimator.metric == "similarity"
    if sparse.issparse(X) and not is_similarity:
        if estimator.metric == "precomputed":
            raise InputError(
                "a sparse matrix of distances is ambiguous; give a dense one or, if it holds "
                "similarities, use metric='similarity'"
            )
        require_memory(16 * X.shape[0] * X.shape[-1], "a dense copy", "keep fewer features")
        X = X.toarray()
    with checking("X"):
        data = validate_data(
            estimator,
            without_mask(X),
            reset=reset,
            dtype=[np.float64, np.float32],
            accept_sparse="csr",
            ensure_all_finite=sparse.issparse(X) or "allow-nan",
            ensure_min_samples=2 if reset else 1,
        )
    if (n := data.shape[0]) > MOST_POINTS:
        raise InputError(f"{n:,} rows are more than the limit of {MOST_POINTS:,}")
    cells = (60 if sparse.issparse(data) else 5) * data.size
    require_memory(cells + 1000 * n, f"a map of {n:,} rows", "use fewer")
    return _checked_similarity(data) if is_similarity else data


def _checked_similarity(data: Any) -> Any:
    values = data.data if sparse.issparse(data) else data
    low, high = (reduce(values, None, initial=0) for reduce in (np.fmin.reduce, np.fmax.reduce))
    if low < 0 or high > 1 + _ROUNDING:
        raise InputError(f"a similarity lies from 0 to 1, but X has {low if low < 0 else high:.3g}")
    return data.minimum(1) if sparse.issparse(data) else data


def plan_of(estimator: SimilarityMap, n: int) -> Plan:
    check_choice("preset", estimator.preset, PRESETS)
    check_choice("remedy", estimator.remedy, REMEDIES)
    check_choice("method", estimator.method, ["auto", "exact", "sparse"])
    check_choice("grouping", estimator.grouping, ["modules", "clusters"])
    for name in ("fast", "select_features"):
        check_choice(name, getattr(estimator, name), [bool, np.bool_, Span(0, 1, whole=True)])
    check_choice("n_components", estimator.n_components, [Span(1, 3, whole=True)])
    if estimator.select_features and estimator.metric in PAIRWISE:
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
