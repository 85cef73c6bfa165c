"""The kinds of array, under one name each."""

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
