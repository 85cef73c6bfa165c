"""The kinds of array, under one name each."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

type Floats = NDArray[np.float64]
type Singles = NDArray[np.float32]
type Indices = NDArray[np.int64]
type Mask = NDArray[np.bool_]
type Bytes = NDArray[np.uint8]
type Codes = NDArray[np.uint32]
"""Numbers of classes, rows or proteins, as the Rust core takes them."""

type Matrix = Singles
"""Rows of attributes, as trees read them, with NaN for a gap."""
type Scores = Floats
"""What a scoring rule gives each row."""


def singles(values: ArrayLike) -> Singles:
    """In single precision and row by row, as the Rust core takes them."""
    return np.ascontiguousarray(values, dtype=np.float32)


def ordered_singles(values: ArrayLike) -> Singles:
    """In single precision, with distinct values still distinct and in order.

    Values that would round to the same number, as 1e-50 and 1e-200 do, or 1e9 and 1e9 + 1, take
    successive numbers instead. Zeros, signs and gaps stay as they are.
    """
    values = np.asarray(values, dtype=np.float64)
    result, has_size = singles(values).copy(), np.abs(values) > 0
    sizes, places = np.unique(np.abs(values[has_size]), return_inverse=True)
    limits, steps = np.finfo(np.float32), np.arange(len(sizes), dtype=np.int32)
    # Positive floats are in the order of their bits.
    bits = singles(sizes.clip(limits.smallest_normal, limits.max)).view(np.int32)
    apart = np.minimum(np.maximum.accumulate(bits - steps) + steps, limits.max.view(np.int32))
    result[has_size] = np.copysign(apart.view(np.float32)[places], values[has_size])
    return result


def without_mask(values: Any) -> Any:
    """A NumPy masked array with NaN for what it masks. Anything else is left as it is."""
    return values.astype(float).filled(np.nan) if isinstance(values, np.ma.MaskedArray) else values
