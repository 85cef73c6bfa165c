"""The parameters of the forest's estimators: what each may be, and what they come to."""

import math
from collections.abc import Collection, Sequence
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError, Span, check_choice
from vicinal.forest.attributes import Attributes
from vicinal.forest.fitting import SCORINGS
from vicinal.forest.gaps.paper import MISSING
from vicinal.forest.thresholds import CUTOFFS
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Growth
from vicinal.io.labels import positive_of
from vicinal.stats.curves import parse_prevalence

if TYPE_CHECKING:
    from vicinal.forest.learners import Classification

MAX_TREES = 65_535

_COUNT, _SHARE = Span(1, 2**31 - 1, whole=True), Span(0, 1, above=True)
_FEATURES = [_COUNT, _SHARE, "sqrt", "log2", None]
_CHOICES: dict[str, Sequence[object]] = {
    "n_estimators": [Span(1, MAX_TREES, whole=True)],
    "n_neighbors": [_COUNT, "auto"],
    "scoring": SCORINGS,
    "missing": MISSING,
    "criterion": ["gini", "entropy"],
    "max_features": _FEATURES,
    "max_features_per_tree": _FEATURES,
    "max_depth": [_COUNT, None],
    "max_leaf_nodes": [_COUNT._replace(least=2), None],
    "min_samples_leaf": [_COUNT],
    "reference_fraction": [_SHARE, None],
    "prevalence": [_SHARE._replace(below=True), str, None],
    "cutoff": CUTOFFS,
    "cutoff_target": [_SHARE],
    "class_weight": [dict, "balanced", None],
    "categorical_features": ["from_dtype", Collection, None],
    "n_jobs": [Span(-(2**31), whole=True), None],
    "random_state": [Span(0, whole=True), np.random.RandomState, np.random.Generator, None],
}


def check_parameters(estimator: Any) -> None:
    for name, choices in _CHOICES.items():
        if hasattr(estimator, name):
            check_choice(name, getattr(estimator, name), choices)


def growth_of(estimator: Any, width: int) -> Growth:
    per_tree = _feature_count("max_features_per_tree", estimator.max_features_per_tree, width)
    available = width if isinstance(estimator.max_features, Integral) else per_tree
    per_node = _feature_count("max_features", estimator.max_features, available)
    limits = estimator.max_depth, estimator.max_leaf_nodes, estimator.min_samples_leaf
    criterion = getattr(estimator, "criterion", Growth.criterion)
    return Growth(estimator.n_estimators, per_node, per_tree, criterion, *limits)


def _feature_count(name: str, value: str | float | None, available: int) -> int:
    """Read ``max_features`` as scikit-learn does."""
    if value is None:
        return available
    if isinstance(value, str):
        return max(1, int({"sqrt": math.sqrt, "log2": math.log2}[value](available)))
    if not isinstance(value, Integral):
        return max(1, int(value * available))
    if value > available:
        raise InputError(f"{name} is {value}, and there are only {available} attributes")
    return int(value)


def prevalence_of(
    estimator: Classification, rows: TrainingRows, classes: NDArray[Any]
) -> float | None:
    if rows.n_classes == 2:
        if estimator.prevalence is None:
            return float(rows.class_shares[1])
        stated = parse_prevalence(estimator.prevalence)
        if (
            isinstance(classes[1], str)
            and stated < 0.5
            and (rows.class_shares[1] > 0.5 or positive_of(*classes) == classes[0])
        ):
            raise InputError(
                f"prevalence is that of the label that sorts last, {str(classes[1])!r}, which "
                "is the common one here, or says no; pass y as booleans, true for the positives"
            )
        return stated
    has_cutoff = (estimator.cutoff, estimator.cutoff_target) != ("probability", 0.5)
    if estimator.prevalence is not None or has_cutoff:
        raise InputError(f"prevalence and cutoff need two classes, and y has {rows.n_classes}")
    return None


def adopt_attributes(estimator: Any, attributes: Attributes) -> Attributes:
    """Set the attributes by which scikit-learn knows an estimator's columns."""
    estimator.n_features_in_ = attributes.width
    vars(estimator).pop("feature_names_in_", None)
    if attributes.names:
        estimator.feature_names_in_ = np.array(attributes.names, dtype=object)
    return attributes
