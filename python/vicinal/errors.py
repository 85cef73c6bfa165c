"""The errors that a user can mend."""

from collections.abc import Collection
from os import PathLike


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


def check_choice(name: str, value: object, choices: Collection[object]) -> None:
    """Refuse a setting that is not among its choices, and list them."""
    if not any(
        value is choice or (type(value) is type(choice) and value == choice) for choice in choices
    ):
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
