from pathlib import Path
from typing import Annotated

from vicinal.cli.options import argument, flag


def download(
    study: Annotated[str, argument("STUDY", "The study to fetch: yeast.")],
    out: Annotated[Path, flag("DIR", "The folder for its files.")],
    mirror: Annotated[str | None, flag("URL", "Fetch from this copy of the repositories.")] = None,
) -> object:
    """Download a real study, and write its study file."""
    from vicinal.workflows.download import download

    return download(study, out, mirror=mirror)
