"""The checks on the data and the parameters of `GaussianNetwork`."""

import warnings
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import sparse
from sklearn.utils.validation import validate_data

from vicinal.arrays import Floats, without_mask
from vicinal.errors import InputError, Span, check_choice, checking
from vicinal.network.prior import NetworkPrior
from vicinal.network.samples import MIN_SAMPLES
from vicinal.preparation import KINDS
from vicinal.runtime import require_memory, thread_count

if TYPE_CHECKING:
    from vicinal.network.estimator import GaussianNetwork

SEARCHES = ("greedy", "anneal")
SAMPLERS = ("metropolis", "hybrid", "gibbs")
MAX_GENES = 50_000
LARGEST = 10**12
EDGE_COST = Span(-(10**6), LARGEST)

_CHOICES: dict[str, Sequence[object]] = {
    "method": SEARCHES + SAMPLERS,
    "inverse": ["low-rank", "jacobi"],
    "likelihood": ["auto", "full", "pseudo"],
    "treat_as": KINDS,
    "correlated_samples": ["auto", False, True],
    "rank_transform": ["auto", False, True],
    "edge_cost": [EDGE_COST, "auto"],
    "n_chains": [Span(2, LARGEST, whole=True)],
    "n_sweeps": [Span(4, LARGEST, whole=True), "auto"],
    "slab_scale": [Span(1e-6, LARGEST), "auto"],
    "tol": [Span(1e-12, LARGEST)],
}


def check_settings(estimator: GaussianNetwork) -> None:
    for name, choices in _CHOICES.items():
        check_choice(name, getattr(estimator, name), choices)
    thread_count(estimator.n_jobs)
    NetworkPrior.of(estimator.prior)


def checked_data(
    estimator: GaussianNetwork,
    X: Any,
    names: Sequence[str] | None,
    *,
    reset: bool,
    least_rows: int = MIN_SAMPLES,
) -> Floats:
    if hasattr(X, "var_names"):  # AnnData
        names, X = list(X.var_names), X.to_memory().X if X.isbacked else X.X
    if len(shape := getattr(X, "shape", ())) == 2:
        _check_size(estimator, *shape)
    with warnings.catch_warnings(), checking("X"):
        warnings.filterwarnings("ignore", "X does not have valid feature names")
        X = validate_data(
            estimator,
            X.toarray() if sparse.issparse(X) else without_mask(X),
            reset=reset,
            dtype=np.float64,
            ensure_all_finite="allow-nan",
            ensure_min_samples=least_rows,
            ensure_min_features=2 if reset else 1,
        )
    if reset and names is not None:
        with checking("names"):
            names = list(names)
        if len(names) != X.shape[1]:
            raise InputError(f"there are {len(names)} names for {X.shape[1]} genes")
        estimator.feature_names_in_ = np.array(names, dtype=object)
    return X


def _check_size(estimator: GaussianNetwork, n_samples: int, n_genes: int) -> None:
    advice = "keep only the genes that vary most"
    if n_genes > MAX_GENES:
        raise InputError(f"{n_genes:,} genes are more than the limit of {MAX_GENES:,}; {advice}")
    per_pair = 32 + (0 if estimator.method == "greedy" else 24 * estimator.n_chains)
    needed = per_pair * n_genes**2 + 32 * n_samples * n_genes
    require_memory(needed, f"a network of {n_genes:,} genes", advice)
