from pathlib import Path
from typing import Annotated

from vicinal.cli import options
from vicinal.cli.lookup import Run
from vicinal.cli.options import flag, switch


def shortlist(
    run: Run,
    out: Annotated[Path, flag("FILE", "The table to write.")],
    top: Annotated[int, flag("N", "How many pairs to choose.", min=1)] = 100,
    per_protein: Annotated[int, flag("N", "The most pairs with one protein.", min=1)] = 5,
    baits: Annotated[
        list[str] | None, flag("FILE_OR_PROTEIN", "Only pairs with one of these. Repeatable.")
    ] = None,
    physical: Annotated[
        bool, switch("--physical", "Only pairs that a physical experiment found.")
    ] = False,
    source: Annotated[
        list[str] | None, flag("NAME", "Only pairs that such a source supports. Repeatable.")
    ] = None,
    exclude: Annotated[
        list[Path] | None, flag("FILE", "Pairs to leave out, besides the known. Repeatable.")
    ] = None,
    fasta: Annotated[
        Path | None, flag("FILE", "The proteins' sequences, to pair for ColabFold.")
    ] = None,
    paired: Annotated[
        Path | None, flag("FILE", "Where to write those pairs. [default: --out, as .fasta]")
    ] = None,
    threads: options.Threads = -1,
) -> object:
    """Choose new pairs for the bench or for structure prediction."""
    from vicinal.workflows.predict.shortlist import shortlist

    return shortlist(
        run,
        out,
        top=top,
        per_protein=per_protein,
        baits=baits or (),
        physical=physical,
        sources=source or (),
        exclude=exclude or (),
        fasta=fasta,
        paired=paired,
        n_jobs=threads,
    )
