"""What the forest's estimators check of their parameters, in scikit-learn's terms."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils._param_validation import Interval, RealNotInt, StrOptions

from vicinal.forest.attributes import Attributes
from vicinal.forest.filling import MISSING
from vicinal.forest.scoring import SCORINGS
from vicinal.forest.thresholds import CUTOFFS

MAX_TREES = 65_535

_COUNT = Interval(Integral, 1, 2**31, closed="left")
_FEATURES = [_COUNT, Interval(RealNotInt, 0, 1, closed="right"), StrOptions({"sqrt", "log2"}), None]

SHARED_CONSTRAINTS: dict[str, list[Any]] = {
    "categorical_features": [StrOptions({"from_dtype"}), "array-like", None],
    "n_jobs": [Integral, None],
    "random_state": [
        Interval(Integral, 0, None, closed="left"),
        "random_state",
        np.random.Generator,
    ],
}

CLASSIFIER_CONSTRAINTS: dict[str, list[Any]] = {
    "n_estimators": [Interval(Integral, 1, MAX_TREES, closed="both")],
    "n_neighbors": [_COUNT, StrOptions({"auto"})],
    "scoring": [StrOptions(set(SCORINGS))],
    "missing": [StrOptions(set(MISSING))],
    "criterion": [StrOptions({"gini", "entropy"})],
    "max_features": _FEATURES,
    "max_features_per_tree": _FEATURES,
    "max_depth": [_COUNT, None],
    "max_leaf_nodes": [Interval(Integral, 2, 2**31, closed="left"), None],
    "min_samples_leaf": [_COUNT],
    "reference_fraction": [Interval(Real, 0, 1, closed="right"), None],
    "prevalence": [Interval(Real, 0, 1, closed="neither"), str, None],
    "cutoff": [StrOptions(set(CUTOFFS))],
    "cutoff_target": [Interval(Real, 0, 1, closed="right")],
    "class_weight": [dict, StrOptions({"balanced"}), None],
    **SHARED_CONSTRAINTS,
}


def adopt_attributes(estimator: Any, attributes: Attributes) -> Attributes:
    """Set the attributes by which scikit-learn knows an estimator's columns."""
    estimator.n_features_in_ = attributes.width
    vars(estimator).pop("feature_names_in_", None)
    if attributes.names:
        estimator.feature_names_in_ = np.array(attributes.names, dtype=object)
    return attributes
