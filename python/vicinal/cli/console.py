"""What every command shows: progress bars on a terminal, then a summary."""

import json
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from inspect import Parameter, signature
from typing import Any

from vicinal.cli.options import Json


def command(job: Callable[..., Any]) -> Callable[..., None]:
    """A command from a function that returns a summary. It gains the flag ``--json``."""

    def run(as_json: bool, **options: Any) -> None:
        warnings.showwarning = lambda text, *_, **__: print(f"warning: {text}", file=sys.stderr)
        with _progress_bars():
            summary = job(**options)
        print(json.dumps(summary.as_dict(), indent=2) if as_json else "\n".join(summary.lines()))

    own = signature(job)
    flag = Parameter("as_json", Parameter.KEYWORD_ONLY, default=False, annotation=Json)
    vars(run)["__signature__"] = own.replace(parameters=[*own.parameters.values(), flag])
    run.__name__, run.__doc__, run.__annotations__ = job.__name__, job.__doc__, {}
    return run


@contextmanager
def _progress_bars() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return

    from rich.console import Console
    from rich.progress import Progress, TaskID

    from vicinal.runtime import progress_to

    bars = Progress(console=Console(stderr=True), transient=True)
    tasks: dict[str, TaskID] = {}

    def show(stage: str, done: int, total: int) -> None:
        if stage not in tasks:
            tasks[stage] = bars.add_task(stage, total=None)
        bars.update(tasks[stage], completed=done, total=total or None)

    with bars, progress_to(show):
        yield
