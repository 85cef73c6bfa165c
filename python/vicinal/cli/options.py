"""The flags that mean the same in every command."""

from typing import Annotated

import typer

Threads = Annotated[int, typer.Option("--threads", help="Threads to use; -1 is every core.")]
Seed = Annotated[int, typer.Option("--seed", min=0, help="The same seed gives the same result.")]
Json = Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")]
Missing = Annotated[
    list[str] | None,
    typer.Option(
        "--missing", metavar="TEXT", help="Text that means 'no value', besides NA. Repeatable."
    ),
]
