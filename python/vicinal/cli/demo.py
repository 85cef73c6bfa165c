from pathlib import Path
from typing import Annotated

from vicinal.cli import options
from vicinal.cli.options import flag


def demo(
    out: Annotated[Path, flag("DIR", "The folder for the study and its run.")] = Path(
        "vicinal-demo"
    ),
    threads: options.Threads = -1,
    seed: options.Seed = 0,
) -> object:
    """Run the whole job on a simulated study, offline."""
    from vicinal.workflows.demo import demo

    return demo(out, seed=seed, n_jobs=threads)
