from pathlib import Path
from typing import Annotated

from vicinal.cli import forest_options as forest
from vicinal.cli import options
from vicinal.cli.options import argument, flag


def impute(
    table: Annotated[Path, argument("TABLE", "CSV, TSV, Parquet or a workbook.")],
    out: Annotated[Path, flag("FILE", "A .tsv, .csv or .parquet to write.")],
    label: Annotated[
        str | None, flag("COLUMN", "The labels, which must not shape the values. [default: label]")
    ] = None,
    ids: forest.Ids = None,
    ignore: forest.Ignore = None,
    categorical: forest.Categorical = None,
    missing: options.Missing = None,
    sheet: options.Sheet = None,
    trees: Annotated[int, flag("N", "Trees for each attribute.", min=1, max=65_535)] = 60,
    threads: options.Threads = -1,
    seed: options.Seed = 0,
) -> object:
    """Fill a table's gaps from similar rows."""
    from vicinal.io.workbooks import in_sheet
    from vicinal.workflows.impute import impute as workflow

    return workflow(
        in_sheet(table, sheet),
        out,
        label=label,
        ids=ids or (),
        ignore=ignore or (),
        categorical=categorical or (),
        missing=missing or (),
        n_trees=trees,
        seed=seed,
        n_jobs=threads,
    )
