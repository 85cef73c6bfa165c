"""From users' labels and weights to training rows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import column_or_1d
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import _check_sample_weight

from vicinal.arrays import Floats, Indices, Matrix
from vicinal.errors import InputError
from vicinal.forest.columns import level_name
from vicinal.forest.training import TrainingRows

MAX_CLASSES = 1_000
_MAX_WEIGHT = 1e15


def labelled_rows(
    x: Matrix,
    categorical: Sequence[bool],
    y: ArrayLike | None,
    sample_weight: ArrayLike | None,
    class_weight: dict[Any, float] | str | None,
) -> tuple[NDArray[Any], Indices, TrainingRows]:
    """The classes, the places of the rows whose weight is not zero, and a copy of those rows."""
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    labels = column_or_1d(y, warn=True)
    if len(labels) != len(x) or not x.size:
        raise InputError(f"X has the shape {x.shape}, and y has {len(labels)} labels")
    if labels.dtype == object and None in (names := [level_name(label) for label in labels]):
        raise InputError("the label is missing", row=names.index(None) + 1)
    check_classification_targets(labels)
    weights = _check_sample_weight(sample_weight, x, dtype=np.float64, ensure_non_negative=True)
    if class_weight is not None:
        classes, numbers = np.unique(labels, return_inverse=True)
        by_class = compute_class_weight(
            class_weight, classes=classes, y=labels, sample_weight=weights
        )
        weights = weights * by_class[numbers]

    kept = np.flatnonzero(weights > 0).astype(np.int64)
    classes, numbers = np.unique(labels[kept], return_inverse=True)
    if len(classes) == 1:
        raise InputError(f"the labels hold only one class, {classes.tolist()[0]!r}; two are needed")
    if not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(f"the labels hold {len(classes):,} classes, not 2 to {MAX_CLASSES:,}")
    codes = numbers.astype(np.uint32)
    relative = _relative_weights(weights[kept], codes)
    return classes, kept, TrainingRows(x[kept], categorical, codes, len(classes), relative)


def _relative_weights(weights: Floats, classes: NDArray[np.uint32]) -> Floats | None:
    """Weights in units of a row of the rarest class, which is what priors are measured against."""
    if np.ptp(weights) == 0:
        return None
    relative = weights / weights[classes == np.bincount(classes).argmin()].mean()
    if relative.max() > _MAX_WEIGHT:
        raise InputError(f"a weight is over {_MAX_WEIGHT:g} times those of the rarest class")
    return np.maximum(relative, 1 / _MAX_WEIGHT)
