"""Numbers as people write them."""

from collections.abc import Collection

import polars as pl

NO_VALUE = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none")

_COMMA = r"^[+-]?\d*,\d+([eE][+-]?\d+)?$"
# 1,234 and 1.234 could be thousands.
_GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"


def is_absent(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    """Which text cells say 'no value'."""
    spellings = [*NO_VALUE, *(text.strip().lower() for text in missing)]
    return cells.str.to_lowercase().is_in(spellings).fill_null(value=True)


def shows_decimal_comma(cells: pl.Series) -> bool:
    """Whether some cell can only be a decimal comma, and none can only be a decimal point."""
    plain = cells.filter(~cells.str.contains(_GROUPED))
    return plain.str.contains(_COMMA).any() and not plain.str.contains(r"^[+-]?\d*\.\d+$").any()


def parse_numbers(cells: pl.Series, *, decimal_comma: bool) -> pl.Series:
    """Floats, with null for each cell that is not plainly a number."""
    cells = cells.str.replace("\N{MINUS SIGN}", "-", literal=True)
    if decimal_comma:
        cells = cells.set(cells.str.contains(_GROUPED) & cells.str.contains(r"\."), None)
        cells = cells.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def why_not_a_number(cell: str) -> str:
    series = pl.Series([cell])
    if series.str.contains(_GROUPED).any() or series.str.contains(_COMMA).any():
        return (
            f"{cell!r} is ambiguous: write every number with the same decimal mark, and without "
            "thousands separators"
        )
    return f"{cell!r} is not a finite number; correct it, or declare it as missing"
