from pathlib import Path
from typing import Annotated

import typer

from vicinal.cli import console, options


def demo(
    out: Annotated[
        Path, typer.Option("--out", metavar="DIR", help="The folder for the study and its run.")
    ] = Path("vicinal-demo"),
    threads: options.Threads = -1,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Run the whole job on a simulated study, offline."""
    from vicinal.workflows.demo import demo

    console.run(lambda: demo(out, seed=seed, n_jobs=threads), as_json=as_json)
