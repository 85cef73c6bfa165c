"""From users' arrays and data frames to the float32 matrix that the forest reads."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_array

from vicinal.errors import InputError

Matrix = NDArray[np.float32]
CategoricalFeatures = str | Iterable[int | str | bool] | None

MAX_LEVELS = 2**24  # float32 holds whole numbers up to here
_TEXT_TYPES = (nw.String, nw.Object, nw.Categorical, nw.Enum)


@dataclass(frozen=True)
class Attributes:
    """The columns that a forest was trained on."""

    names: tuple[str, ...] | None
    levels: tuple[tuple[str, ...] | None, ...]
    """For each categorical column its sorted levels, as text; ``None`` for a numeric one."""

    @classmethod
    def learn(cls, X: Any, categorical_features: CategoricalFeatures) -> Self:
        columns = _Columns(X)
        categorical = _categorical_columns(columns, categorical_features)
        levels = [
            tuple(
                sorted({name for name in map(level_name, columns.distinct(at)) if name is not None})
            )
            if at in categorical
            else None
            for at in range(columns.width)
        ]
        attributes = cls(columns.names, tuple(levels))
        for at in categorical:
            own = levels[at] or ()
            if len(own) > MAX_LEVELS:
                raise InputError(f"more than {MAX_LEVELS:,} levels", column=attributes.labels[at])
            if isinstance(categorical_features, str) and columns.is_plain_text(at):
                _refuse_numbers_as_text(own, attributes.labels[at])
        return attributes

    @property
    def width(self) -> int:
        return len(self.levels)

    @property
    def categorical(self) -> list[bool]:
        return [levels is not None for levels in self.levels]

    @property
    def labels(self) -> tuple[str, ...]:
        """The names, or ``x0``, ``x1``, ... for an array."""
        return self.names or tuple(f"x{at}" for at in range(self.width))

    def encode(self, X: Any, owner: str = "the model") -> Matrix:
        """Numbers as they are, levels by their number, and NaN for gaps and unseen levels."""
        columns = _Columns(X)
        places = self._places(columns, owner)
        with np.errstate(over="ignore"):
            if (
                columns.frame is None
                and columns.array.dtype.kind in "biuf"
                and not any(self.categorical)
            ):
                matrix = np.require(columns.array, np.float32, ["C", "A", "E"])
            else:
                by_column = np.empty((self.width, len(columns)), dtype=np.float32)
                for at, (place, levels) in enumerate(zip(places, self.levels, strict=True)):
                    by_column[at] = self._encode_column(columns, place, levels, self.labels[at])
                matrix = np.ascontiguousarray(by_column.T)
        if np.isinf(matrix).any():
            row, at = np.argwhere(np.isinf(matrix))[0]
            raise InputError(
                "the value is infinite, or too large for float32",
                row=int(row) + 1,
                column=self.labels[at],
            )
        return matrix

    def _places(self, columns: "_Columns", owner: str) -> Sequence[int]:
        """Where each attribute stands: by name if both sides have names, else by position."""
        if self.names is None or columns.names is None:
            if columns.width != self.width:
                raise InputError(
                    f"X has {columns.width} features, but {owner} is expecting {self.width} "
                    "features as input"
                )
            return range(self.width)
        place_of = {name: place for place, name in enumerate(columns.names)}
        if absent := [name for name in self.names if name not in place_of]:
            raise InputError(
                f"X lacks columns seen in training: {', '.join(map(repr, absent[:10]))}"
            )
        return [place_of[name] for name in self.names]

    @staticmethod
    def _encode_column(
        columns: "_Columns", place: int, levels: tuple[str, ...] | None, label: str
    ) -> NDArray[np.floating]:
        if levels is None:
            try:
                return columns.numbers(place)
            except (ValueError, nw.exceptions.NarwhalsError) as error:
                cause = f"expected numbers ({error}); name it in categorical_features if it is not"
                raise InputError(cause, column=label) from None
        values = columns.distinct(place)
        names = [level_name(value) for value in values]
        number_of = {level: number for number, level in enumerate(levels)}
        codes = [number_of.get(name, math.nan) if name is not None else math.nan for name in names]
        holds_numbers = any(isinstance(value, Real) and value == value for value in values)
        if holds_numbers and levels and not any(map(is_number, levels)) and np.isnan(codes).all():
            raise InputError(f"expected levels such as {levels[0]!r}, not numbers", column=label)
        return columns.recode(place, values, codes)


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


def is_number(text: str) -> bool:
    try:
        return math.isfinite(float(text.replace(",", ".")))
    except ValueError:
        return False


def _refuse_numbers_as_text(levels: Sequence[str], label: str) -> None:
    """Text that is mostly numbers is a numeric column that was read badly."""
    words = [level for level in levels if not is_number(level)]
    is_codes = not words and all(level.isdigit() for level in levels)
    if 2 * len(words) < len(levels) and not is_codes:
        stray = f" and text such as {words[0]!r}" if words else " as text"
        raise InputError(
            f"holds numbers{stray}; convert it to numbers, or name it in categorical_features",
            column=label,
        )


def _categorical_columns(columns: "_Columns", wanted: CategoricalFeatures) -> set[int]:
    if wanted is None:
        return set()
    if isinstance(wanted, str):
        if wanted != "from_dtype":
            raise InputError(f"categorical_features is 'from_dtype' or a list, not {wanted!r}")
        return {at for at in range(columns.width) if columns.is_text(at)}
    items = list(wanted)
    if len(items) == columns.width and all(isinstance(item, bool | np.bool_) for item in items):
        return {at for at, is_categorical in enumerate(items) if is_categorical}
    place_of: dict[Any, int] = {at: at for at in range(columns.width)}
    place_of |= {name: at for at, name in enumerate(columns.names or ())}
    if unknown := [item for item in items if item not in place_of or isinstance(item, bool)]:
        raise InputError(f"categorical_features names {unknown[0]!r}, which is not a column of X")
    return {place_of[item] for item in items}


class _Columns:
    """An array or any data frame, column by column."""

    def __init__(self, X: Any) -> None:
        frame = nw.from_native(X, eager_only=True, pass_through=True)
        self.frame = frame if isinstance(frame, nw.DataFrame) else None
        self.names: tuple[str, ...] | None = None
        if self.frame is None:
            if isinstance(X, np.ma.MaskedArray):
                X = np.ma.filled(X.astype(float), np.nan)
            elif isinstance(X, list) and np.asarray(X).dtype.kind == "U":
                X = np.array(X, dtype=object)  # rows that mix numbers and text
            self.array = check_array(X, dtype=None, ensure_all_finite=False, ensure_min_samples=0)
            self.shape = self.array.shape
        else:
            self.shape = self.frame.shape
            self._series = list(self.frame.iter_columns())
            if all(isinstance(name, str) for name in self.frame.columns):
                self.names = tuple(self.frame.columns)
        self.width = self.shape[1]

    def __len__(self) -> int:
        return self.shape[0]

    def is_text(self, at: int) -> bool:
        if self.frame is not None and self._series[at].dtype != nw.Object:
            return self._series[at].dtype in _TEXT_TYPES
        values = self._objects(at)
        return values.dtype.kind in "OUT" and any(isinstance(value, str) for value in values)

    def is_plain_text(self, at: int) -> bool:
        """Text that its type does not declare to be categories."""
        return self.frame is None or self._series[at].dtype not in (nw.Categorical, nw.Enum)

    def numbers(self, at: int) -> NDArray[np.floating]:
        if self.frame is None or self._series[at].dtype == nw.Object:
            return self._objects(at).astype(np.float32)
        series = self._series[at]
        if series.dtype.is_temporal() or series.dtype.is_nested():
            raise ValueError(f"its type is {series.dtype}")
        if series.dtype in _TEXT_TYPES:
            return np.array(
                [math.nan if level_name(text) is None else float(text) for text in series]
            )
        return series.cast(nw.Float32).to_numpy()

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

    def _objects(self, at: int) -> NDArray[Any]:
        return self.array[:, at] if self.frame is None else self._series[at].to_numpy()
