from pathlib import Path
from typing import Annotated

import typer

from vicinal.cli import options
from vicinal.cli.forest_options import Ids
from vicinal.cli.options import argument, flag

Run = Annotated[Path, argument("RUN", "A folder that `vicinal predict` made.")]
Protein = Annotated[str, argument("PROTEIN", "Any id or name that the study knows.")]


def partners(
    run: Run,
    protein: Protein,
    top: Annotated[int, flag("N", "How many partners to list.", min=1)] = 20,
    out: Annotated[Path | None, flag("FILE", "Also write them to this file.")] = None,
    threads: options.Threads = -1,
) -> object:
    """List a protein's likeliest partners."""
    from vicinal.workflows.predict.lookup import partners

    return partners(run, protein, top=top, out=out, n_jobs=threads)


def explain(
    source: Annotated[Path, argument("RUN_OR_MODEL", "From `vicinal predict` or `train`.")],
    subjects: Annotated[
        list[str] | None,
        argument(
            "PROTEINS_OR_TABLE",
            "With a run, the pair. With a model, the rows; by default its training rows.",
        ),
    ] = None,
    similar: Annotated[
        int, flag("N", "How many known pairs, or training rows, to show.", min=1)
    ] = 5,
    out: Annotated[Path | None, flag("FILE", "With a model, the table to write.")] = None,
    ids: Ids = None,
    missing: options.Missing = None,
    sheet: options.Sheet = None,
    threads: options.Threads = -1,
) -> object:
    """Show why a pair, or each row of a table, scored as it did."""
    subjects = subjects or []
    if source.is_dir() or (len(subjects) == 2 and not source.is_file()):
        if len(subjects) != 2 or out or ids or missing or sheet:
            raise typer.BadParameter("a run takes two proteins, and no table or --out")
        from vicinal.workflows.predict.lookup import explain

        return explain(source, subjects[0], subjects[1], n_similar=similar, n_jobs=threads)
    if len(subjects) > 1:
        raise typer.BadParameter("a model takes one table; for two proteins, give a run's folder")

    from vicinal.io.workbooks import in_sheet
    from vicinal.workflows.similar_rows import similar_rows

    table = in_sheet(Path(subjects[0]), sheet) if subjects else None
    return similar_rows(
        source, table, out, n_similar=similar, ids=ids or (), missing=missing or (), n_jobs=threads
    )
