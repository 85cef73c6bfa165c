from pathlib import Path
from typing import Annotated

import typer

from vicinal.cli import console, options

Run = Annotated[Path, typer.Argument(metavar="RUN", help="A folder that `vicinal predict` made.")]
Protein = Annotated[
    str, typer.Argument(metavar="PROTEIN", help="Any id or name that the study knows.")
]


def partners(
    run: Run,
    protein: Protein,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many partners to list.")] = 20,
    out: Annotated[
        Path | None, typer.Option("--out", metavar="FILE", help="Also write them to this file.")
    ] = None,
    threads: options.Threads = -1,
    as_json: options.Json = False,
) -> None:
    """List a protein's likeliest partners."""
    from vicinal.workflows.predict.lookup import partners

    console.run(lambda: partners(run, protein, top=top, out=out, n_jobs=threads), as_json=as_json)


def explain(
    run: Run,
    first: Protein,
    second: Protein,
    similar: Annotated[
        int, typer.Option(metavar="N", min=1, help="How many known pairs to show.")
    ] = 5,
    threads: options.Threads = -1,
    as_json: options.Json = False,
) -> None:
    """Show why a pair scored as it did."""
    from vicinal.workflows.predict.lookup import explain

    console.run(
        lambda: explain(run, first, second, n_similar=similar, n_jobs=threads), as_json=as_json
    )
