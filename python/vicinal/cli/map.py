from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from vicinal.cli import console, options


def _option(metavar: str, text: str, **limits: Any) -> Any:
    return typer.Option(metavar=metavar, help=text, **limits)


def map_genes(
    matrix: Annotated[Path, typer.Argument(metavar="MATRIX", help="Genes by experiments.")],
    out: Annotated[Path, typer.Option("--out", metavar="DIR", help="The folder for the results.")],
    preset: Annotated[
        Literal["neighbors", "distances"], typer.Option(help="What the map keeps.")
    ] = "neighbors",
    metric: Annotated[
        Literal["correlation", "euclidean", "precomputed"],
        _option("NAME", "correlation, euclidean, or precomputed if MATRIX holds distances."),
    ] = "correlation",
    genes_in: options.GenesIn = "auto",
    id_column: options.IdColumn = None,
    missing: options.Missing = None,
    top_genes: Annotated[int | None, _option("N", "Keep the genes that vary most.", min=2)] = None,
    annotations: Annotated[
        Path | None, _option("FILE", "Terms to test and colour by: GAF, GMT, or genes and terms.")
    ] = None,
    ontology: Annotated[
        Path | None, _option("FILE", "An OBO file, to name and propagate terms.")
    ] = None,
    exclude_evidence: Annotated[
        list[str] | None, _option("CODE", "Leave out this GO evidence, such as IEP. Repeatable.")
    ] = None,
    clusters: Annotated[
        int | None, _option("N", "How many clusters; by default, chosen from the data.", min=1)
    ] = None,
    select_features: Annotated[
        bool, typer.Option("--select-features", help="Weigh each experiment by its score.")
    ] = False,
    dimensions: Annotated[int, _option("N", "2 or 3.", min=2, max=3)] = 2,
    distance_kernel: Annotated[
        str | None, _option("NAME", "identity, power, saturating or rank, as in power:0.5.")
    ] = None,
    weight_kernel: Annotated[
        str | None, _option("NAME", "uniform, power, sammon, saturating, rank or inverse.")
    ] = None,
    remedy: Annotated[
        Literal["auto", "none", "reduction", "langevin", "dynamics"],
        _option("NAME", "For local minima: none, reduction, langevin or dynamics."),
    ] = "auto",
    method: Annotated[
        Literal["auto", "exact", "sparse"],
        _option("NAME", "exact over all pairs, or sparse; by default, as the size suggests."),
    ] = "auto",
    uncertainty: Annotated[
        bool, typer.Option("--uncertainty", help="Sample maps, for each gene's uncertainty.")
    ] = False,
    fast: Annotated[bool, typer.Option("--fast", help="Take fewer steps.")] = False,
    threads: options.Threads = -1,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Map genes so that similar ones lie together, with soft clusters."""
    from vicinal.map import SimilarityMap
    from vicinal.workflows.map import make_map

    model = SimilarityMap(
        preset,
        metric=metric,
        n_components=dimensions,
        n_clusters=clusters,
        distance_kernel=distance_kernel,
        weight_kernel=weight_kernel,
        remedy=remedy,
        method=method,
        select_features=select_features,
        fast=fast,
        n_jobs=threads,
        random_state=seed,
    )
    console.run(
        lambda: make_map(
            matrix,
            out,
            model,
            annotations=annotations,
            ontology=ontology,
            exclude_evidence=exclude_evidence or (),
            with_uncertainty=uncertainty,
            top_genes=top_genes,
            genes_in=genes_in,
            id_column=id_column,
            missing=missing or (),
        ),
        as_json=as_json,
    )
