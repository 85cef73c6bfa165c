"""Numbers as people write them."""

import re
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
import polars as pl

from vicinal.arrays import Floats, Indices

NO_VALUE = ("na", "n/a", "#n/a", "<na>", "nan", "null", "none")
_NO_LEVEL = ("", "NA", "N/A", "#N/A", "<NA>", "NaN", "nan", "NULL")
"""Among categories, where "none" or "Na" may well be one."""
NUMBER_LIKE = r"^[-+\u2212<>(]?[.,]?\d[\d.,'\s]*([eE][-+]?\d+)?( ?%| \S+|\))?$"
"""What was meant as a number, whether or not it can be read: ``<0.5``, ``1 200``, ``3 kDa``."""

_COMMA = r"^[+-]?\d*,\d+([eE][+-]?\d+)?$"
# 1,234 and 1.234 could be thousands.
_GROUPED = r"^[+-]?[1-9]\d{0,2}[.,]\d{3}$"
_THOUSANDS = r"[+-]?\d{1,3}([.,'\s]\d{3})+([.,]\d+)?"


@dataclass
class BadCell(Exception):
    """The cell at ``index`` is no number; the table knows where it stood."""

    cause: str
    index: int


def read(cells: pl.Series, missing: Collection[str], decimal_comma: bool | None) -> Floats:
    """Text or numbers as finite floats, with NaN for no value.

    Without ``decimal_comma``, the cells themselves may yet show that they use one. With None they
    come from a workbook, where a point is always a decimal point.
    """
    is_text = cells.dtype == pl.String
    result = cells.cast(pl.Float64, strict=False).to_numpy(writable=True)
    unread = _unread(cells, result, missing)
    if is_text and (decimal_comma or len(unread)):
        decimal_comma = shows_decimal_comma(cells) or decimal_comma
        result = parse_numbers(cells, decimal_comma=bool(decimal_comma)).to_numpy(writable=True)
        unread = _unread(cells, result, missing)
    if len(unread):
        raise BadCell(_why_not_a_number(str(cells[int(unread[0])])), int(unread[0]))
    result[np.isinf(result)] = np.nan
    blank_codes(result, missing)
    if is_text and decimal_comma is False:
        _check_points(cells, result)
    return result


def blank_codes(values: Floats, missing: Collection[str]) -> None:
    """Make gaps of the numbers among ``missing``, such as -999."""
    codes = pl.Series(list(missing), dtype=pl.String).cast(pl.Float64, strict=False)
    for code in codes.drop_nulls():
        values[values == code] = np.nan


def is_absent(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    """Which text cells say 'no value'."""
    spellings = [*NO_VALUE, *(text.strip().lower() for text in missing)]
    return cells.str.to_lowercase().is_in(spellings).fill_null(value=True)


def as_levels(cells: pl.Series, missing: Collection[str]) -> pl.Series:
    """Text cells as categories, with null for no value."""
    return cells.set(cells.is_in([*_NO_LEVEL, *missing]).fill_null(value=False), None)


def shows_decimal_comma(cells: pl.Series) -> bool:
    """Whether some cell can only be a decimal comma, and none can only be a decimal point."""
    if not cells.str.contains(",", literal=True).any():
        return False
    plain = cells.filter(~cells.str.contains(_GROUPED))
    return plain.str.contains(_COMMA).any() and not plain.str.contains(r"^[+-]?\d*\.\d+$").any()


def parse_numbers(cells: pl.Series, *, decimal_comma: bool) -> pl.Series:
    """Floats, with null for each cell that is not plainly a number."""
    cells = cells.str.replace("\N{MINUS SIGN}", "-", literal=True)
    if decimal_comma:
        cells = cells.set(cells.str.contains(_GROUPED) & cells.str.contains(r"\."), None)
        cells = cells.str.replace(",", ".", literal=True)
    return cells.cast(pl.Float64, strict=False)


def _why_not_a_number(cell: str) -> str:
    if re.fullmatch(f"{_THOUSANDS}|{_COMMA}", cell):
        return (
            f"{cell!r} is ambiguous: write every number with the same decimal mark, and without "
            "thousands separators"
        )
    return f"{cell[:60]!r} is not a finite number; correct it, or declare it as missing"


def _unread(cells: pl.Series, parsed: Floats, missing: Collection[str]) -> Indices:
    """The places of the cells that are neither a finite number nor a way to say 'no value'."""
    suspects = np.flatnonzero(~np.isfinite(parsed))
    if len(suspects) == cells.null_count():
        return suspects[:0]
    absent = is_absent(cells.gather(suspects).cast(pl.String), missing)
    return suspects[~absent.to_numpy()]


def may_hide_thousands(parsed: Floats) -> bool:
    """Whether these could be ``585``, ``4.799``, ``13.019``, of which only the text can tell."""
    if not 100 <= np.fmax.reduce(parsed, initial=0) < 1000:
        return False
    has_fraction = parsed > np.floor(parsed)
    return bool(
        has_fraction.sum() >= 3
        and (parsed[~has_fraction] >= 100).any()
        and (np.abs(parsed[has_fraction]) > 1).all()
    )


def _check_points(cells: pl.Series, parsed: Floats) -> None:
    """Refuse points that may separate thousands, unless a cell shows that they are decimal."""
    if not may_hide_thousands(parsed):
        return
    given = cells.filter(~np.isnan(parsed))
    others = given.filter(~given.str.contains(_GROUPED))
    if others.str.contains(r"^\d{3}$").any() and others.str.contains(r"^-?\d+$").all():
        index = int((parsed > np.floor(parsed)).argmax())
        raise BadCell(
            f"{cells[index]!r} is ambiguous among these whole numbers: leave out thousands "
            "separators or, if it is a decimal, give the whole numbers decimals too",
            index,
        )
