from pathlib import Path
from typing import Annotated, Literal

from vicinal.cli import options
from vicinal.cli.options import flag


def demo(
    out: Annotated[Path, flag("DIR", "The folder for the study and its run.")] = Path(
        "vicinal-demo"
    ),
    kind: Annotated[
        Literal["interactome", "cofractionation", "purifications"],
        flag("KIND", "interactome, or one experiment: cofractionation or purifications."),
    ] = "interactome",
    threads: options.Threads = -1,
    seed: options.Seed = 0,
) -> object:
    """Run the whole job on a simulated study, offline."""
    from vicinal.workflows.demo import demo

    return demo(out, kind=kind, seed=seed, n_jobs=threads)
