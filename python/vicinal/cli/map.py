from pathlib import Path
from typing import Annotated, Literal

from vicinal.cli import options
from vicinal.cli.options import argument, flag, switch


def map_genes(
    matrix: Annotated[Path, argument("MATRIX", "Genes by experiments.")],
    out: Annotated[Path, flag("DIR", "The folder for the results.")],
    of: Annotated[Literal["genes", "samples", "cells"], flag(None, "What to map.")] = "genes",
    preset: Annotated[
        Literal["neighbors", "distances"], flag(None, "What the map keeps.")
    ] = "neighbors",
    metric: Annotated[
        Literal["correlation", "euclidean", "precomputed"],
        flag("NAME", "correlation, euclidean, or precomputed if MATRIX holds distances."),
    ] = "correlation",
    genes_in: options.GenesIn = "auto",
    id_column: options.IdColumn = None,
    columns: options.Columns = None,
    ignore: options.IgnoredColumns = None,
    keep: options.Keep = None,
    drop: options.Drop = None,
    sheet: options.Sheet = None,
    layer: options.Layer = None,
    missing: options.Missing = None,
    treat_as: options.TreatAs = "auto",
    samples: options.Samples = None,
    remove: options.Remove = None,
    top_genes: options.TopGenes = None,
    annotations: Annotated[
        Path | None, flag("FILE", "Terms to test and colour by: GAF, GMT, or genes and terms.")
    ] = None,
    annotation_columns: Annotated[
        str | None, flag("GENE,TERM", "Their columns in a table, by name or by number.")
    ] = None,
    ontology: Annotated[
        Path | None, flag("FILE", "An OBO file, to name and propagate terms.")
    ] = None,
    exclude_evidence: Annotated[
        list[str] | None, flag("CODE", "Leave out this GO evidence, such as IEP. Repeatable.")
    ] = None,
    clusters: Annotated[
        int | None,
        flag("N", "Put every point in one of N clusters; by default the data decides.", min=1),
    ] = None,
    select_features: Annotated[
        bool, switch("--select-features", "Weigh each experiment by its score.")
    ] = False,
    dimensions: Annotated[int, flag("N", "2 or 3.", min=2, max=3)] = 2,
    distance_kernel: Annotated[
        str | None, flag("NAME", "identity, power, saturating or rank, as in power:0.5.")
    ] = None,
    weight_kernel: Annotated[
        str | None, flag("NAME", "uniform, power, sammon, saturating, rank or inverse.")
    ] = None,
    remedy: Annotated[
        Literal["auto", "none", "reduction", "langevin", "dynamics"],
        flag("NAME", "For local minima: none, reduction, langevin or dynamics."),
    ] = "auto",
    method: Annotated[
        Literal["auto", "exact", "sparse"],
        flag("NAME", "exact over all pairs, or sparse; by default, as the size suggests."),
    ] = "auto",
    uncertainty: Annotated[
        bool, switch("--uncertainty", "Sample maps, for each gene's uncertainty.")
    ] = False,
    fast: Annotated[bool, switch("--fast", "Take fewer steps.")] = False,
    threads: options.Threads = -1,
    seed: options.Seed = 0,
) -> object:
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
    return make_map(
        matrix,
        out,
        model,
        annotations=annotations,
        annotation_columns=annotation_columns.split(",") if annotation_columns else (),
        ontology=ontology,
        exclude_evidence=exclude_evidence or (),
        with_uncertainty=uncertainty,
        of=of,
        top_genes=top_genes,
        treat_as=treat_as,
        samples=samples,
        remove=remove or (),
        genes_in=genes_in,
        id_column=id_column,
        columns=columns or (),
        ignore=ignore or (),
        keep=options.cells_by_column(keep),
        drop=options.cells_by_column(drop),
        sheet=sheet,
        layer=layer,
        missing=missing or (),
    )
