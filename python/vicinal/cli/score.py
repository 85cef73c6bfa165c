from pathlib import Path
from typing import Annotated

import typer

from vicinal.cli import console, options
from vicinal.cli.forest_options import Ids


def score(
    model: Annotated[
        Path, typer.Argument(metavar="MODEL_OR_RUN", help="From `vicinal train` or `predict`.")
    ],
    table: Annotated[
        Path, typer.Argument(metavar="TABLE", help="The rows; with a run, just the two ids.")
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", help="A .tsv, .csv or .parquet to write.")],
    ids: Ids = None,
    missing: options.Missing = None,
    threads: options.Threads = -1,
    as_json: options.Json = False,
) -> None:
    """Score a table of pairs with a model or a run."""
    from vicinal.workflows.score import score as workflow

    console.run(
        lambda: workflow(model, table, out, ids=ids or (), missing=missing or (), n_jobs=threads),
        as_json=as_json,
    )
