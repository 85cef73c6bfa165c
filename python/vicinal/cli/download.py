from pathlib import Path
from typing import Annotated

import typer

from vicinal.cli import console, options


def download(
    study: Annotated[str, typer.Argument(metavar="STUDY", help="The study to fetch: yeast.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for its files.")],
    mirror: Annotated[
        str | None, typer.Option(metavar="URL", help="Fetch from this copy of the repositories.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Download a real study, and write its study file."""
    from vicinal.workflows.download import download

    console.run(lambda: download(study, out, mirror=mirror), as_json=as_json)
