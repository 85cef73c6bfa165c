"""A sheet of a workbook as tab-separated text, so that it is read like any other table."""

import csv
import io
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm", ".xls", ".ods")


class _SheetPath(Path):
    """The path of a workbook, which carries the choice of a sheet through every reader."""

    sheet: str | None = None


def in_sheet(path: StrPath, sheet: str | int | None) -> Path:
    """``path``, to be read at the sheet of that name, or of that number from 1."""
    if sheet is None:
        return as_path(path)
    chosen = _SheetPath(path)
    chosen.sheet = str(sheet)
    return chosen


def as_path(path: StrPath) -> Path:
    """As ``Path(path)``, which would forget the sheet."""
    return path if isinstance(path, Path) else Path(path)


def chosen_sheet(path: StrPath) -> str | None:
    return path.sheet if isinstance(path, _SheetPath) else None


def sheet_text(content: bytes, path: StrPath) -> bytes:
    """The chosen sheet, or the only one that shows anything, with a line for each row."""
    # Polars' reader of workbooks rounds numbers to nine decimals in a column that has a heading.
    import python_calamine as calamine

    text = io.StringIO()
    try:
        book = calamine.load_workbook(io.BytesIO(content))
        sheet = _sheet(book, path)
        margin = sheet.start[1] if sheet.start else 0
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        csv.writer(text, delimiter="\t", lineterminator="\n").writerows(
            map(_as_shown, row[margin:]) for row in rows
        )
    except calamine.PasswordError:
        raise InputError("this workbook has a password; save it without one", path) from None
    except calamine.CalamineError as error:
        raise InputError(
            f"this does not read as a workbook ({error}); if it is text, as many files called .xls "
            "are, end its name in .tsv",
            path,
        ) from None
    return text.getvalue().encode()


def _sheet(book: Any, path: StrPath) -> Any:
    names, wanted = book.sheet_names, chosen_sheet(path)
    if wanted is None:
        if len(filled := list(islice(_filled_sheets(book), 2))) < 2:
            if not filled:
                raise InputError("this workbook is empty", path)
            return filled[0]
        cause = "this workbook has several sheets"
    else:
        places = {str(place + 1): place for place in range(len(names))}
        places |= {name.strip().lower(): place for place, name in enumerate(names)}
        if (place := places.get(wanted.strip().lower())) is not None:
            return book.get_sheet_by_index(place, load_merged_cells=False)
        cause = f"there is no sheet {wanted!r}"
    raise InputError(
        f"{cause}; choose among {', '.join(map(repr, names[:20]))} with --sheet (`sheet` in a "
        "study), or save the one as a file of its own",
        path,
    )


def _filled_sheets(book: Any) -> Iterator[Any]:
    from python_calamine import SheetTypeEnum, SheetVisibleEnum

    for own in book.sheets_metadata:
        is_shown = own.visible == SheetVisibleEnum.Visible and own.typ == SheetTypeEnum.WorkSheet
        if is_shown and (sheet := book.get_sheet_by_name(own.name, load_merged_cells=False)).height:
            yield sheet


def _as_shown(cell: object) -> object:
    """A workbook keeps every number as a float, ids and labels too."""
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, str):
        return " ".join(cell.splitlines()).replace("\t", " ")
    return getattr(cell, "value", cell)  # an error, such as #N/A
