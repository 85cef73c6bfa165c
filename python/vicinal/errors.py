"""The errors that a user can mend."""

import math
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from numbers import Integral, Real
from os import PathLike
from typing import Any, NamedTuple, cast


class InputError(ValueError):
    """A file, table or setting is wrong. The message names the file, the place and the cause.

    Parameters
    ----------
    cause
        What is wrong.
    path, line, row, column
        Where it is, as far as that is known.

    Examples
    --------
    >>> print(InputError("this is no number", "a.tsv", line=3))
    a.tsv, line 3: this is no number
    """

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
    """The finite numbers from ``least`` to ``most``, or only those ``above`` or ``below`` them."""

    least: float
    most: float = math.inf
    whole: bool = False
    above: bool = False
    below: bool = False

    def holds(self, value: Any) -> bool:
        if isinstance(value, bool) or not isinstance(value, Integral if self.whole else Real):
            return False
        if (self.above and value == self.least) or (self.below and value == self.most):
            return False
        return self.least <= cast(float, value) <= self.most and value != math.inf

    def __repr__(self) -> str:
        kind, least, most = "a whole number" if self.whole else "a number", self.least, self.most
        if most == math.inf:
            return f"{kind} {'above' if self.above else 'of at least'} {least:,}"
        return f"{kind} from {'above ' * self.above}{least:,} to {'below ' * self.below}{most:,}"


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
    listed = [f"a {own.__name__}" if isinstance(own, type) else repr(own) for own in choices]
    is_list = not any(isinstance(own, Span | type) for own in choices)
    allowed = f"one of {', '.join(listed)}" if is_list else " or ".join(listed)
    raise InputError(f"{name} must be {allowed}, not {value!r}")
