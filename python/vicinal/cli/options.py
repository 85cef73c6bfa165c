"""The flags that mean the same in every command."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from vicinal.cli import limits


def _use_threads(threads: int) -> int:
    if threads == 0:
        raise typer.BadParameter("give 1 or more, or -1 for every core")
    if threads > 0:
        limits.hold_to_threads(threads)
    return threads


Threads = Annotated[
    int,
    typer.Option(
        "--threads", metavar="N", callback=_use_threads, help="Threads; -1 is every core."
    ),
]
Seed = Annotated[
    int, typer.Option("--seed", metavar="N", min=0, help="The same seed gives the same result.")
]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
Scoring = Annotated[
    Literal["learned", "knn", "vote", "log_odds"] | None,
    typer.Option(help="The scoring rule; knn is the paper's Eq. 3. [default: learned]"),
]
DataDir = Annotated[
    Path | None,
    typer.Option("--data-dir", metavar="DIR", help="Where the study file's paths start."),
]
Positives = Annotated[
    Path | None,
    typer.Option("--positives", metavar="FILE", help="Pairs that replace the known interactions."),
]
Missing = Annotated[
    list[str] | None,
    typer.Option(
        "--missing", metavar="TEXT", help="Text that means 'no value', besides NA. Repeatable."
    ),
]
GenesIn = Annotated[
    Literal["auto", "rows", "columns"],
    typer.Option(
        "--genes-in",
        metavar="rows|columns",
        help="Which way round the matrix is. By default, a leading column of ids means rows.",
    ),
]
IdColumn = Annotated[
    str | None,
    typer.Option("--id-column", metavar="NAME", help="The column of ids, if not the first."),
]
