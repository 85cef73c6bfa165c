"""The whole job of `vicinal map`."""

import warnings
from collections.abc import Collection, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from vicinal.annotations import enriched_terms
from vicinal.errors import InputError, about, check_choice
from vicinal.expression import MatrixOptions
from vicinal.io.atomic import StrPath
from vicinal.io.matrices import read_matrix
from vicinal.io.output import write_table
from vicinal.map import SimilarityMap, UnplacedWarning
from vicinal.map.parameters import PAIRWISE
from vicinal.report.heatmap import panels_of, save_heatmap
from vicinal.report.map import MapView, Words, cluster_names, save_map_figure, write_map_page
from vicinal.workflows.annotating import annotate
from vicinal.workflows.folders import claim_folder
from vicinal.workflows.map import tables
from vicinal.workflows.map.points import points_of
from vicinal.workflows.map.summary import PAGE, MapSummary


def make_map(
    matrix: StrPath,
    out: StrPath,
    model: SimilarityMap | None = None,
    *,
    annotations: StrPath | None = None,
    ontology: StrPath | None = None,
    exclude_evidence: Collection[str] = (),
    annotation_columns: Sequence[str] = (),
    with_uncertainty: bool = False,
    of: Literal["genes", "samples", "cells"] = "genes",
    **reading: Any,
) -> MapSummary:
    """Map the genes, samples or cells of a matrix file, and write its tables, figure and page.

    Parameters
    ----------
    matrix
        The file of genes and samples.
    out
        A new or empty folder, or an earlier result of this job.
    model
        The settings; by default, those of `SimilarityMap`. It is left as it is.
    annotations, ontology, exclude_evidence
        As for `vicinal.annotations.read_gene_sets`.
    annotation_columns
        The columns of genes and of terms in a table of annotations; by default they are found.
    with_uncertainty
        Whether to sample each gene's positional uncertainty, which needs the exact method.
    of
        What the points are. Samples and cells are compared on the top genes, 2,000 by default.
    reading
        The fields of `vicinal.expression.MatrixOptions`.

    Examples
    --------
    >>> summary = make_map("demo/expression.tsv", "map", top_genes=100)
    """
    options = MatrixOptions(**reading)
    model = _checked_copy(model or SimilarityMap(random_state=0), with_uncertainty)
    if not annotations and (ontology or exclude_evidence):
        raise InputError("an ontology and evidence codes need a file of annotations")
    has_features = model.metric not in PAIRWISE
    if options.asks_for_profiles and not has_features:
        raise InputError("preparing or choosing the top genes needs profiles, not distances")
    check_choice("of", of, ["genes", "samples", "cells"])
    words = Words.of(of)
    if of != "genes":
        model = replace(model, grouping="clusters")
    if annotations and of != "genes":
        raise InputError(f"annotations are of genes, and this is a map of {of}")
    inputs = [path for path in (matrix, annotations, ontology, options.samples) if path]
    with claim_folder(out, "map", inputs=inputs) as folder:
        data = read_matrix(
            matrix, **options.reading, duplicates="mean" if has_features else "error"
        )
        record = options.record(data)
        with about(matrix):
            data, read, ready = points_of(data, options, of, has_features=has_features)
        gene_sets = None
        if annotations:
            gene_sets = annotate(data, annotations, ontology, exclude_evidence, annotation_columns)
        # The summary names the genes without a place.
        with about(matrix), warnings.catch_warnings(action="ignore", category=UnplacedWarning):
            model.fit(data.values)

        enrichment = None
        if gene_sets is not None:
            placed = np.flatnonzero(tables.is_placed(model))
            links = np.column_stack([np.arange(len(placed)), placed])
            on_map = gene_sets.regroup(links, [data.genes[row] for row in placed])
            enrichment = tables.enrichment_table(enriched_terms(model.labels_[placed], on_map))
        pairs, similar = tables.link_table(model, data)
        clusters = tables.cluster_table(model, data, enrichment)
        eigengenes = traits = None
        panels = []
        if ready and of == "genes":
            eigengenes, traits = tables.eigengene_tables(model, ready)
            panels = panels_of(cluster_names(clusters), eigengenes, traits)
        view = MapView(
            genes=tables.gene_table(model, data, gene_sets, with_uncertainty),
            clusters=clusters,
            pairs=pairs,
            experiments=tables.experiment_table(model, data) if has_features else None,
            values=data.values if has_features else None,
            enrichment=enrichment,
            gene_sets=gene_sets,
            words=words,
            panels=panels,
            properties=ready.data.sample_table if ready and of != "genes" else {},
        )
        summary = MapSummary(
            out=Path(out),
            reading=read,
            of=of,
            n_genes=len(data.genes) - len(model.unplaced_),
            unplaced=[data.genes[row] for row in model.unplaced_],
            n_experiments=len(data.samples) if has_features else None,
            n_selected=int(model.selected_features_.sum()) if has_features else None,
            n_clusters=model.n_clusters_,
            n_unassigned=int(np.sum(model.labels_ < 0)) - len(model.unplaced_),
            preset=model.preset,
            method=model.method_,
            n_annotated=None if gene_sets is None else int(gene_sets.annotated.sum()),
            n_enriched=None if enrichment is None else enrichment.height,
            **asdict(model.faithfulness_),
        )
        results = {
            f"{of}.tsv": tables.with_the_rest(words.named(view.genes), ready, of),
            "clusters.tsv": words.named(view.clusters),
            "memberships.tsv": words.named(tables.membership_table(model, data)),
            "links.tsv": words.named(similar),
            f"{words.feature}s.tsv": None
            if view.experiments is None
            else words.named(view.experiments),
            "eigengenes.tsv": eigengenes,
            "traits.tsv": traits,
            "enrichment.tsv": enrichment,
        }
        for name, table in results.items():
            if table is not None:
                write_table(table, folder.file(name))
        title = f"Map of {Path(matrix).name}"
        save_map_figure(view, title, [folder.file("map.png"), folder.file("map.pdf")])
        if panels:
            save_heatmap(panels, [folder.file("heatmap.png")])
        settings = {
            name: own if isinstance(own, str | int | float | None) else f"a {type(own).__name__}"
            for name, own in model.get_params().items()
        }
        facts = settings | {"method": model.method_, "matrix": str(matrix)}
        write_map_page(folder.file(PAGE), view, title=title, summary=summary, settings=facts)
        folder.finish(
            settings
            | {"exclude_evidence": list(exclude_evidence), "with_uncertainty": with_uncertainty}
            | {"of": of}
            | record,
            summary=summary.as_dict(),
        )
    return summary


def _checked_copy(model: SimilarityMap, with_uncertainty: bool) -> SimilarityMap:
    if with_uncertainty and model.method == "sparse":
        raise InputError("uncertainty needs the exact method")
    if model.n_components not in (2, 3):
        raise InputError(f"a map is drawn in 2 or 3 dimensions, not {model.n_components!r}")
    return replace(model, method="exact" if with_uncertainty else model.method)
