"""The flags that mean the same in every command."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from vicinal.cli import limits
from vicinal.errors import InputError


def flag(metavar: str | None, text: str, *names: str, **limits: Any) -> Any:
    """An option that is called after its parameter, unless it is given ``names``."""
    return typer.Option(*names, metavar=metavar, help=text, **limits)


def switch(name: str, text: str) -> Any:
    return typer.Option(name, help=text)


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text)


def cells_by_column(rules: list[str] | None) -> dict[str, list[str]]:
    """The values of ``--keep`` or ``--drop``, as a study file has them."""
    cells: dict[str, list[str]] = {}
    for rule in rules or ():
        column, has_sign, text = rule.partition("=")
        if not (column and has_sign):
            raise InputError(f"--keep and --drop take COLUMN=TEXT, not {rule!r}")
        cells.setdefault(column.strip(), []).append(text.strip())
    return cells


def _use_threads(threads: int) -> int:
    if threads == 0:
        raise typer.BadParameter("give 1 or more, or -1 for every core")
    if threads > 0:
        limits.hold_to_threads(threads)
    return threads


Threads = Annotated[int, flag("N", "Threads; -1 is every core.", callback=_use_threads)]
Seed = Annotated[int, flag("N", "The same seed gives the same result.", min=0)]
Json = Annotated[bool, switch("--json", "Print the summary as JSON.")]
Scoring = Annotated[
    Literal["combined", "learned", "knn", "vote", "log_odds"] | None,
    flag(None, "knn is the paper's Eq. 3. [default: combined for a study, learned for a table]"),
]
DataDir = Annotated[Path | None, flag("DIR", "Where the study file's paths start.")]
Positives = Annotated[Path | None, flag("FILE", "Pairs that replace the known interactions.")]
Confirm = Annotated[
    Path | None, flag("FILE", "Later or independent pairs, to check the new ones against.")
]
Missing = Annotated[
    list[str] | None, flag("TEXT", "Text that means 'no value', besides NA. Repeatable.")
]
GenesIn = Annotated[
    Literal["auto", "rows", "columns"],
    flag(
        "rows|columns",
        "Which way round the matrix is. By default, a leading column of gene ids means rows.",
    ),
]
IdColumn = Annotated[str | None, flag("NAME", "The column of ids, if not the first.")]
TopGenes = Annotated[int | None, flag("N", "Keep the genes that vary most.", min=2)]
TreatAs = Annotated[
    Literal["auto", "counts", "log-counts", "intensities", "log-intensities", "prepared"],
    flag(
        "KIND", "counts, log-counts, intensities, log-intensities, or prepared to change nothing."
    ),
]
Samples = Annotated[Path | None, flag("FILE", "A table of each sample's batch and traits.")]
Remove = Annotated[
    list[str] | None,
    flag("COLUMN", "Take out this column of --samples, or none. Repeatable. [default: batch]"),
]
Columns = Annotated[
    list[str] | None, flag("PATTERN", "The measurements, as in 'iBAQ *'. Repeatable.")
]
IgnoredColumns = Annotated[
    list[str] | None, flag("PATTERN", "Columns to leave out; * is any text. Repeatable.")
]
Keep = Annotated[list[str] | None, flag("COLUMN=TEXT", "Use only such rows. Repeatable.")]
Drop = Annotated[list[str] | None, flag("COLUMN=TEXT", "Leave out such rows. Repeatable.")]
Sheet = Annotated[str | None, flag("NAME", "The sheet of a workbook, by name or number.")]
Layer = Annotated[str | None, flag("NAME", "A layer of an AnnData file, or raw.")]
