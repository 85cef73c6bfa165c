"""Arrays and data frames of any library, column by column."""

import math
from collections.abc import Mapping, Sequence
from functools import cached_property
from numbers import Integral, Real
from typing import Any

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Mask, without_mask
from vicinal.errors import checking
from vicinal.runtime import require_memory

_TEXT_TYPES = (nw.String, nw.Object, nw.Categorical, nw.Enum)


def level_name(value: object) -> str | None:
    """One spelling for a level, so that 1, 1.0 and "1" are the same; ``None`` for a gap."""
    if isinstance(value, bool | np.bool_):
        return str(bool(value)).lower()
    if isinstance(value, Integral):
        return str(int(value))
    if isinstance(value, Real):
        number = float(value)
        return (
            None
            if math.isnan(number)
            else str(int(number))
            if number.is_integer()
            else f"{number:.7g}"
        )
    return None if value is None or type(value).__name__ == "NAType" else str(value)


class Columns:
    """An array or any data frame, column by column."""

    def __init__(self, X: Any) -> None:
        with checking("X"):
            frame = nw.from_native(X, eager_only=True, pass_through=True)
        self.frame = frame if isinstance(frame, nw.DataFrame) else None
        self.names: tuple[str, ...] | None = None
        if self.frame is None:
            with checking("X"):
                self.array = _checked_array(X)
            self.shape = self.array.shape
        else:
            self.shape = self.frame.shape
            self._types = list(self.frame.schema.values())
            if all(isinstance(name, str) for name in self.frame.columns):
                self.names = tuple(self.frame.columns)
        self.width = self.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    @cached_property
    def _series(self) -> list[Any]:
        return [] if self.frame is None else list(self.frame.iter_columns())

    def all_numbers(self, places: Sequence[int]) -> NDArray[Any] | None:
        """Those columns as one array, if their types are numeric: far faster than one by one."""
        if self.frame is None:
            return self.array if self.array.dtype.kind in "biuf" else None
        types = [self._types[at] for at in places]
        if not types or not all(own.is_float() or own.is_integer() for own in types):
            return None
        is_whole = list(places) == list(range(self.width))
        array = (self.frame if is_whole else self.frame[:, list(places)]).to_numpy()
        return array if array.dtype.kind in "iuf" else None

    def is_text(self, at: int) -> bool:
        if self.frame is not None and self._types[at] != nw.Object:
            return self._types[at] in _TEXT_TYPES
        values = self._objects(at)
        return values.dtype.kind in "OUT" and any(isinstance(value, str) for value in values)

    def is_plain_text(self, at: int) -> bool:
        """Text that its type does not declare to be categories."""
        return self.frame is None or self._series[at].dtype not in (nw.Categorical, nw.Enum)

    def numbers(self, at: int, dtype: type[np.floating] = np.float32) -> NDArray[np.floating]:
        if self.frame is None or self._series[at].dtype == nw.Object:
            return self._objects(at).astype(dtype)
        series = self._series[at]
        if series.dtype.is_temporal() or series.dtype.is_nested():
            raise ValueError(f"its type is {series.dtype}")
        if series.dtype in _TEXT_TYPES:
            return np.array(
                [math.nan if level_name(text) is None else float(text) for text in series]
            )
        return series.cast(nw.Float32 if dtype == np.float32 else nw.Float64).to_numpy()

    def distinct(self, at: int) -> list[Any]:
        if self.frame is not None:
            return self._series[at].drop_nulls().unique().to_list()
        values = self.array[:, at]
        return list(set(values) if values.dtype == object else np.unique(values))

    def recode(self, at: int, values: list[Any], codes: list[float]) -> NDArray[np.floating]:
        """Replaces each of the column's `distinct` values by its code."""
        if not values:
            return np.full(len(self), np.nan)
        if self.frame is not None:
            series = self._series[at]
            if (
                series.dtype in (nw.Categorical, nw.Enum)
                and not series.implementation.is_pandas_like()
            ):
                series = series.cast(nw.String)
            numbers = [float(code) for code in codes]
            return series.replace_strict(
                values, numbers, default=math.nan, return_dtype=nw.Float32
            ).to_numpy()
        column = self.array[:, at]
        if column.dtype == object:
            code_of = dict(zip(values, codes, strict=True))
            return np.array([code_of.get(value, math.nan) for value in column], dtype=np.float32)
        return np.array(codes, dtype=np.float32)[np.searchsorted(values, column)]

    def gaps(self, at: int) -> Mask:
        values = self._objects(at)
        if values.dtype == object:
            return np.array([level_name(value) is None for value in values], dtype=bool)
        return values != values

    def with_values(self, changes: Mapping[int, tuple[Mask, NDArray[Any]]]) -> Any:
        """A copy in which each changed column has new numbers, or named levels, in some rows."""
        result: Any = self.array.copy() if self.frame is None else self.frame.clone()
        for at, (rows, values) in changes.items():
            is_level = values.dtype.kind == "U"
            if is_level:
                known = {level_name(value): value for value in self.distinct(at)}
                is_text = self.is_text(at) or not (known or all(map(is_number, set(values))))
                values = np.array(
                    [
                        known.get(name, name if is_text else _typed(name))
                        for name in values.tolist()
                    ],
                    dtype=object,
                )
            if self.frame is None:
                result[rows, at] = values
                continue
            old = self._series[at]
            merged = (
                np.array(old.to_list(), dtype=object)
                if is_level
                else self.numbers(at, np.float64).copy()
            )
            merged[rows] = values
            new = nw.new_series(
                old.name, merged.tolist() if is_level else merged, backend=old.implementation
            )
            if old.dtype == nw.Float32 or (
                is_level and old.dtype not in (nw.Object, nw.Enum, nw.Unknown)
            ):
                new = new.cast(old.dtype)
            result = result.with_columns(new)
        return result if self.frame is None else result.to_native()

    def _objects(self, at: int) -> NDArray[Any]:
        return self.array[:, at] if self.frame is None else self._series[at].to_numpy()


def _checked_array(X: Any) -> NDArray[Any]:
    if type(X) is np.ndarray and X.ndim == 2 and X.shape[1] and X.dtype.kind in "biuf":
        return X  # the full check would take longer than scoring one row
    from sklearn.utils import check_array

    if isinstance(X, np.ma.MaskedArray):
        X = without_mask(X)
    elif isinstance(X, list) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # rows that mix numbers and text
    X = check_array(X, "csr", dtype=None, ensure_all_finite=False, ensure_min_samples=0)
    if isinstance(X, np.ndarray):
        return X
    n_rows, width = X.shape
    what = f"a sparse {n_rows:,} x {width:,} matrix, which the trees read with its zeros,"
    require_memory((X.dtype.itemsize + 5) * n_rows * width, what, "pass fewer rows or columns")
    return np.asarray(X.toarray())


def _typed(name: str) -> object:
    """The number or the boolean that `level_name` gave this name."""
    return float(name) if is_number(name) else {"true": True, "false": False}.get(name, name)


def is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text.replace(",", ".")))
    except ValueError:
        return False
