"""From users' labels, numbers and weights to training rows.

scikit-learn takes a second to import, so plain arrays do without its checks.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vicinal.arrays import Codes, Floats, Indices, Matrix, without_mask
from vicinal.errors import InputError, checking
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
    labels = _column(y, x)
    if labels.dtype == object and None in (names := [level_name(label) for label in labels]):
        raise InputError("the label is missing", row=names.index(None) + 1)
    if labels.dtype.kind not in "biuU":
        from sklearn.utils.multiclass import check_classification_targets

        with checking("y"):
            check_classification_targets(labels)
    weights = row_weights(sample_weight, len(x))
    if class_weight is not None:
        from sklearn.utils.class_weight import compute_class_weight

        classes, numbers = np.unique(labels, return_inverse=True)
        with checking("class_weight"):
            by_class = compute_class_weight(
                class_weight, classes=classes, y=labels, sample_weight=weights
            )
        weights = row_weights(weights * by_class[numbers], len(x), "class_weight")

    kept = np.flatnonzero(weights > 0).astype(np.int64)
    classes, numbers = np.unique(labels[kept], return_inverse=True)
    if len(classes) == 1:
        raise InputError(f"the labels hold only one class, {classes.tolist()[0]!r}; two are needed")
    if not 0 < len(classes) <= MAX_CLASSES:
        raise InputError(f"the labels hold {len(classes):,} classes, not 2 to {MAX_CLASSES:,}")
    codes = numbers.astype(np.uint32)
    relative = _relative_weights(weights[kept], codes)
    return classes, kept, TrainingRows(x[kept], categorical, codes, len(classes), relative)


def numbered_rows(
    x: Matrix, categorical: Sequence[bool], y: ArrayLike | None, sample_weight: ArrayLike | None
) -> tuple[Indices, TrainingRows]:
    """For a regression: the places of the rows whose weight is not zero, and a copy of them."""
    with checking("y"):
        numbers = _column(y, x).astype(np.float64)
    if not (is_usable := np.abs(numbers) <= np.finfo(np.float32).max).all():
        cause = "the number to predict is NaN, infinite or beyond 3.4e38"
        raise InputError(cause, row=int(is_usable.argmin()) + 1)
    weights = row_weights(sample_weight, len(x))
    kept = np.flatnonzero(weights > 0).astype(np.int64)
    classes = np.zeros(len(kept), np.uint32)
    relative = _relative_weights(weights[kept], classes)
    return kept, TrainingRows(x[kept], categorical, classes, 1, relative, numbers=numbers[kept])


def _column(y: Any, x: Matrix) -> NDArray[Any]:
    if y is None:
        raise InputError("this estimator requires y to be passed, but the target y is None")
    if not (type(y) is np.ndarray and y.ndim == 1 and y.dtype.kind in "biufU"):
        from sklearn.utils import column_or_1d

        with checking("y"):
            y = column_or_1d(without_mask(y), warn=True)
    if len(y) != len(x) or not x.size:
        raise InputError(f"X has the shape {x.shape}, and y has {len(y)} labels")
    return np.asarray(y)


def row_weights(given: ArrayLike | None, n_rows: int, name: str = "sample_weight") -> Floats:
    """A weight for each row, from none, from one number or from as many as there are rows."""
    with checking(name):
        weights = np.asarray(1 if given is None else given, dtype=np.float64)
    if weights.shape not in ((), (n_rows,)):
        raise InputError(f"{name} has the shape {weights.shape}, and there are {n_rows:,} rows")
    if not (np.isfinite(weights) & (weights >= 0)).all() or not weights.any():
        raise InputError(f"{name} must be finite, not negative, and not all zero")
    return np.broadcast_to(weights, n_rows).copy()


def _relative_weights(weights: Floats, classes: Codes) -> Floats | None:
    """Weights in units of a row of the rarest class, which is what priors are measured against."""
    if np.ptp(weights) == 0:
        return None
    relative = weights / weights[classes == np.bincount(classes).argmin()].mean()
    if relative.max() > _MAX_WEIGHT:
        raise InputError(f"a weight is over {_MAX_WEIGHT:g} times those of the rarest class")
    return np.maximum(relative, 1 / _MAX_WEIGHT)
