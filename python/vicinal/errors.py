"""The errors that a user can mend."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from os import PathLike
from typing import NamedTuple


class InputError(ValueError):
    """A file, table or setting is wrong. The message names the file, the place and the cause."""

    def __init__(
        self,
        cause: str,
        path: str | PathLike[str] | None = None,
        *,
        line: int | None = None,
        row: int | None = None,
        column: str | None = None,
    ) -> None:
        place = [
            path and str(path),
            line and f"line {line}",
            row and f"row {row}",
            column is not None and f"column {column!r}",
        ]
        where = ", ".join(part for part in place if isinstance(part, str))
        super().__init__(f"{where}: {cause}" if where else cause)
        self.path = path


class InputTypeError(InputError, TypeError):
    """Data of the wrong type, for which scikit-learn's convention is a ``TypeError``."""


class NoMaximumError(InputError):
    """The likelihood of a network grows without bound."""


@contextmanager
def about(path: str | PathLike[str] | None) -> Iterator[None]:
    """Name the file in the errors of work that sees only its data."""
    try:
        yield
    except InputError as error:
        if error.path or not path:
            raise
        raise InputError(str(error), path) from None


@contextmanager
def checking(what: str) -> Iterator[None]:
    """Around a library's check or conversion of a user's value, whose refusals become ours."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, OverflowError) as error:
        raise InputError(f"{what}: {error}") from None
    except TypeError as error:
        raise InputTypeError(f"{what}: {error}") from None


class Span(NamedTuple):
    """The finite numbers from ``least``, or from just ``above`` it, to ``most``."""

    least: float
    most: float = math.inf
    whole: bool = False
    above: bool = False

    def holds(self, value: object) -> bool:
        if isinstance(value, bool) or not isinstance(value, Integral if self.whole else Real):
            return False
        is_past_start = not value <= self.least if self.above else not value < self.least
        return is_past_start and value <= self.most and value < math.inf

    def __repr__(self) -> str:
        start = f"{'above' if self.above else 'of at least'} {self.least:,.12g}"
        end = f" and at most {self.most:,.12g}" if self.most < math.inf else ""
        return f"a {'whole ' * self.whole}number {start}{end}"


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a setting that is not among its choices, which are values, spans or types."""
    for choice in choices:
        if isinstance(choice, Span):
            if choice.holds(value):
                return
        elif isinstance(choice, type):
            if isinstance(value, choice):
                return
        elif isinstance(value, type(choice)) and value == choice:
            return
    listed = ", ".join(f"a {c.__name__}" if isinstance(c, type) else repr(c) for c in choices)
    raise InputError(f"{name} must be {'one of ' * (len(choices) > 1)}{listed}, not {value!r}")
