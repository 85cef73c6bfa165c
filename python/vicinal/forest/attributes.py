"""From users' arrays and data frames to the float32 matrix that the forest reads."""

import math
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, Self

import narwhals.stable.v2 as nw
import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Matrix
from vicinal.errors import InputError, InputTypeError, checking
from vicinal.forest.columns import Columns, is_number, level_name
from vicinal.forest.crowding import Spread, find_spreads

type CategoricalFeatures = str | Iterable[int | str | bool] | None

MAX_LEVELS = 2**24  # float32 holds whole numbers up to here


@dataclass(frozen=True)
class Attributes:
    """The columns that a forest was trained on."""

    names: tuple[str, ...] | None
    levels: tuple[tuple[str, ...] | None, ...]
    """For each categorical column its sorted levels, as text; ``None`` for a numeric one."""
    spreads: Mapping[int, Spread] = field(default_factory=dict)
    """For each column whose values would not stay apart in single precision."""

    @classmethod
    def learn(cls, X: Any, categorical_features: CategoricalFeatures) -> Self:
        columns = Columns(X)
        with checking("categorical_features"):
            categorical = _categorical_columns(columns, categorical_features)
        levels = [
            tuple(
                sorted({name for name in map(level_name, columns.distinct(at)) if name is not None})
            )
            if at in categorical
            else None
            for at in range(columns.width)
        ]
        attributes = cls(columns.names, tuple(levels), _spreads(columns, categorical))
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
        columns = Columns(X)
        places = self._places(columns, owner)
        numbers = None if any(self.categorical) else columns.all_numbers(places)
        with np.errstate(over="ignore"):
            if numbers is not None:
                matrix = np.require(numbers, np.float32, ["C", "A", "E"])
            else:
                by_column = np.empty((self.width, len(columns)), dtype=np.float32)
                for at, (place, levels) in enumerate(zip(places, self.levels, strict=True)):
                    by_column[at] = self._encode_column(columns, place, levels, self.labels[at])
                matrix = np.ascontiguousarray(by_column.T)
        if np.isinf(matrix).any():
            row, at = np.argwhere(np.isinf(matrix))[0].tolist()
            raise InputError(
                "the value is infinite, or too large for float32",
                row=row + 1,
                column=self.labels[at],
            )
        matrix = matrix.copy() if self.spreads else matrix  # it may be the caller's own
        for at, spread in self.spreads.items():
            own = columns.numbers(places[at], np.float64) if numbers is None else numbers[:, at]
            matrix[:, at] = spread.encode(own)
        return matrix

    def restore(self, X: Any, filled: Matrix) -> Any:
        """``X`` as the kind of table that it is, its gaps taken from the matrix ``filled``."""
        columns, changes = Columns(X), {}
        for at, place in enumerate(self._places(columns, "the model")):
            gaps = columns.gaps(place) & ~np.isnan(filled[:, at])
            if gaps.any():
                values, levels = filled[gaps, at], self.levels[at]
                numbers = self.spreads[at].decode(values) if at in self.spreads else values
                changes[place] = gaps, np.array(levels)[values.astype(int)] if levels else numbers
        result = columns.with_values(changes)
        return type(X)(result) if hasattr(X, "tocsr") else result

    def _places(self, columns: Columns, owner: str) -> Sequence[int]:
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
        columns: Columns, place: int, levels: tuple[str, ...] | None, label: str
    ) -> NDArray[np.floating]:
        if levels is None:
            try:
                return columns.numbers(place)
            except (ValueError, TypeError, nw.exceptions.NarwhalsError) as error:
                cause = f"expected numbers ({error}); name it in categorical_features if it is not"
                refusal = InputTypeError if isinstance(error, TypeError) else InputError
                raise refusal(cause, column=label) from None
        values = columns.distinct(place)
        names = [level_name(value) for value in values]
        number_of = {level: number for number, level in enumerate(levels)}
        codes = [number_of.get(name, math.nan) if name is not None else math.nan for name in names]
        holds_numbers = any(isinstance(value, Real) and value == value for value in values)
        if holds_numbers and levels and not any(map(is_number, levels)) and np.isnan(codes).all():
            raise InputError(f"expected levels such as {levels[0]!r}, not numbers", column=label)
        return columns.recode(place, values, codes)


def _spreads(columns: Columns, categorical: set[int]) -> dict[int, Spread]:
    if not categorical and (numbers := columns.all_numbers(range(columns.width))) is not None:
        return find_spreads(numbers)
    spreads = {}
    for at in set(range(columns.width)) - categorical:
        with suppress(ValueError, TypeError, nw.exceptions.NarwhalsError):  # `encode` says why
            if found := find_spreads(columns.numbers(at, np.float64)[:, None]):
                spreads[at] = found[0]
    return spreads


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


def _categorical_columns(columns: Columns, wanted: CategoricalFeatures) -> set[int]:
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
