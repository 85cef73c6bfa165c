from pathlib import Path
from typing import Annotated

from vicinal.cli import options
from vicinal.cli.forest_options import Ids
from vicinal.cli.options import argument, flag


def score(
    model: Annotated[Path, argument("MODEL_OR_RUN", "From `vicinal train` or `predict`.")],
    table: Annotated[Path, argument("TABLE", "The rows; with a run, just the two ids.")],
    out: Annotated[Path, flag("FILE", "A .tsv, .csv or .parquet to write.")],
    ids: Ids = None,
    missing: options.Missing = None,
    sheet: options.Sheet = None,
    threads: options.Threads = -1,
) -> object:
    """Score a table with a model or a run."""
    from vicinal.io.workbooks import in_sheet
    from vicinal.workflows.score import score as workflow

    table = in_sheet(table, sheet)
    return workflow(model, table, out, ids=ids or (), missing=missing or (), n_jobs=threads)
