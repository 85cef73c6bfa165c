from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from vicinal.cli import console, options


class _Prior(StrEnum):
    """Typer takes no list of literals."""

    HUBS = "hubs"
    SPARSE = "sparse"
    LOW_DEGREE = "low-degree"
    TRIANGLES = "triangles"
    TREES = "trees"
    MODULES = "modules"


def _file(text: str) -> Any:
    return typer.Option(metavar="FILE", help=text)


def _count(text: str, *, least: int) -> Any:
    return typer.Option(metavar="N", min=least, help=text)


def network(
    matrix: Annotated[Path, typer.Argument(metavar="MATRIX", help="Genes by samples.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")],
    method: Annotated[
        Literal["greedy", "anneal", "gibbs", "metropolis", "hybrid"],
        typer.Option(
            metavar="NAME",
            help="greedy or anneal for the likeliest network; gibbs, metropolis or hybrid for "
            "each edge's probability.",
        ),
    ] = "greedy",
    genes_in: options.GenesIn = "auto",
    id_column: options.IdColumn = None,
    missing: options.Missing = None,
    correlation_of: Annotated[
        int | None, _count("MATRIX holds correlations, of this many samples.", least=5)
    ] = None,
    top_genes: Annotated[int | None, _count("Keep the genes that vary most.", least=2)] = None,
    rank: Annotated[
        bool | None,
        typer.Option("--rank/--no-rank", help="Use ranks; by default, if there are far outliers."),
    ] = None,
    prior: Annotated[
        list[_Prior] | None,
        typer.Option(
            metavar="NAME",
            help="hubs (the default), sparse, low-degree, triangles, trees or modules. Repeatable.",
        ),
    ] = None,
    prior_odds: Annotated[
        Path | None,
        typer.Option(
            metavar="RUN_OR_FILE",
            help="A `vicinal predict` run, or pairs with a column probability or odds.",
        ),
    ] = None,
    prior_strength: Annotated[
        float,
        typer.Option(
            metavar="X", help="How much likelier an edge is between proteins that interact."
        ),
    ] = 50.0,
    force: Annotated[Path | None, _file("Pairs that are always edges.")] = None,
    forbid: Annotated[Path | None, _file("Pairs that are never edges.")] = None,
    modules: Annotated[Path | None, _file("Genes and their known modules.")] = None,
    max_degree: Annotated[int | None, _count("The most edges of one gene.", least=1)] = None,
    edge_cost: Annotated[
        float | None,
        typer.Option(metavar="X", help="The log-odds charged for each edge; higher is sparser."),
    ] = None,
    graph: Annotated[Path | None, _file("Fit these edges, and search for no others.")] = None,
    compare: Annotated[
        list[Path] | None, _file("Give the log-probability of these edges too. Repeatable.")
    ] = None,
    bootstrap: Annotated[int, _count("Resamples for each edge's stability.", least=0)] = 0,
    path: Annotated[
        bool, typer.Option("--path", help="Also write networks from sparse to dense.")
    ] = False,
    chains: Annotated[int, _count("Chains of annealing or of a sampler.", least=2)] = 4,
    sweeps: Annotated[
        int | None, _count("Sweeps of each chain; by default, until they agree.", least=4)
    ] = None,
    inverse: Annotated[
        Literal["low-rank", "jacobi"],
        typer.Option(metavar="NAME", help="low-rank, or jacobi as on the poster."),
    ] = "low-rank",
    threads: options.Threads = -1,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Find which genes are directly coupled, in an expression matrix."""
    from vicinal.network import GaussianNetwork, NetworkPrior
    from vicinal.workflows.network import PriorFiles, infer_network

    model = GaussianNetwork(
        method,
        NetworkPrior.of([name.value for name in prior or [_Prior.HUBS]], max_degree=max_degree),
        inverse,
        rank_transform="auto" if rank is None else rank,
        edge_cost="auto" if edge_cost is None else edge_cost,
        n_chains=chains,
        n_sweeps=sweeps or "auto",
        n_jobs=threads,
        random_state=seed,
    )
    console.run(
        lambda: infer_network(
            matrix,
            out,
            model,
            knowledge=PriorFiles(force, forbid, modules, prior_odds, prior_strength),
            graph=graph,
            compare=compare or (),
            n_resamples=bootstrap,
            with_path=path,
            correlation_samples=correlation_of,
            top_genes=top_genes,
            genes_in=genes_in,
            id_column=id_column,
            missing=missing or (),
        ),
        as_json=as_json,
    )
