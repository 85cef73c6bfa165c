from pathlib import Path
from typing import Annotated

from vicinal.cli import options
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
    run: Run,
    first: Protein,
    second: Protein,
    similar: Annotated[int, flag("N", "How many known pairs to show.", min=1)] = 5,
    threads: options.Threads = -1,
) -> object:
    """Show why a pair scored as it did."""
    from vicinal.workflows.predict.lookup import explain

    return explain(run, first, second, n_similar=similar, n_jobs=threads)
