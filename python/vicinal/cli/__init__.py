"""The ``vicinal`` command: one small module per command, each calling one workflow.

Commands import their workflow inside the function, so that ``--help`` answers at once.
"""

import gc
import io
import signal
import sys
from typing import Annotated

import typer

from vicinal.cli import console, limits
from vicinal.cli.demo import demo
from vicinal.cli.download import download
from vicinal.cli.evaluate import evaluate
from vicinal.cli.impute import impute
from vicinal.cli.lookup import explain, partners
from vicinal.cli.map import map_genes
from vicinal.cli.network import network
from vicinal.cli.predict import predict
from vicinal.cli.score import score
from vicinal.cli.shortlist import shortlist
from vicinal.cli.train import train
from vicinal.errors import InputError

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
_FOR_RUNS = (demo, predict, partners, explain, shortlist)
for job in (*_FOR_RUNS, download, train, score, evaluate, impute, map_genes, network):
    app.command("map" if job is map_genes else None)(console.command(job))


def _show_version(asked: bool) -> None:
    if asked:
        from vicinal import __version__

        print(f"vicinal {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Protein interactions, gene maps and gene networks."""


def main() -> None:
    """Exit with 0 on success, 1 on bad input or a failed write, 2 on bad usage, 130 on Ctrl-C."""
    # Leave through the usual clean-up, so that no partial output stays behind.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    limits.spare_address_space()
    gc.set_threshold(100_000)  # the libraries' imports would set off hundreds of collections
    try:
        app(prog_name="vicinal")
    except InputError as error:
        sys.exit(f"error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"error: {place}{error.strerror or error}")
    except MemoryError:
        sys.exit("error: out of memory")
    finally:
        gc.freeze()  # spares the exit one more
