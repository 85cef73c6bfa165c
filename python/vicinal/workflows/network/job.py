"""The whole job of `vicinal network`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from vicinal.arrays import Indices, Singles
from vicinal.errors import InputError, about
from vicinal.expression import Expression, MatrixOptions
from vicinal.io.atomic import StrPath
from vicinal.io.graphml import write_graphml
from vicinal.io.matrices import read_matrix
from vicinal.io.output import write_table
from vicinal.network import GaussianNetwork, NetworkPrior
from vicinal.network.parameters import check_settings
from vicinal.network.samples import MIN_SAMPLES
from vicinal.preparation.matrices import PreparedMatrix, prepare_matrix
from vicinal.report.network import write_network_page
from vicinal.workflows.folders import claim_folder
from vicinal.workflows.network import tables
from vicinal.workflows.network.knowledge import GeneFiles, odds_table, read_regulators
from vicinal.workflows.network.summary import EDGES, PAGE, REGULATION, NetworkSummary
from vicinal.workflows.network.terms import Terms


@dataclass(frozen=True)
class PriorFiles:
    """Tables of what is known beforehand.

    Attributes
    ----------
    forced, forbidden
        Pairs of genes that are always, or never, edges.
    modules
        Genes and their modules.
    odds
        Pairs with a column ``odds`` or ``probability``, or the folder of a `vicinal predict` run.
    strength
        How many times likelier an edge is between two proteins that interact.
    """

    forced: StrPath | None = None
    forbidden: StrPath | None = None
    modules: StrPath | None = None
    odds: StrPath | None = None
    strength: float = 50.0

    def paths(self) -> list[StrPath]:
        odds = self.odds and odds_table(self.odds)
        return [path for path in (self.forced, self.forbidden, self.modules, odds) if path]

    def added_to(self, prior: NetworkPrior, files: GeneFiles) -> NetworkPrior:
        if self.forced:
            prior = replace(prior, forced=files.read_edges(self.forced).tolist())
        if self.forbidden:
            forbidden = files.read_edges(self.forbidden, all_known=False)
            prior = replace(prior, forbidden=forbidden.tolist())
        if self.modules:
            prior = replace(prior, modules=files.read_modules(self.modules))
        if self.odds:
            prior = replace(prior, edge_odds=files.read_odds(odds_table(self.odds), self.strength))
        return prior


def infer_network(
    matrix: StrPath,
    out: StrPath,
    model: GaussianNetwork | None = None,
    *,
    knowledge: PriorFiles | None = None,
    regulators: StrPath | None = None,
    annotations: StrPath | None = None,
    ontology: StrPath | None = None,
    graph: StrPath | None = None,
    compare: Sequence[StrPath] = (),
    n_resamples: int = 0,
    with_path: bool = False,
    correlation_samples: int | None = None,
    **reading: Any,
) -> NetworkSummary:
    """Infer the network of a matrix file, and write its tables, GraphML and page.

    Parameters
    ----------
    matrix
        The file of genes and samples.
    out
        A new or empty folder, or an earlier result of this job.
    model
        The settings; by default, those of `GaussianNetwork`. It is left as it is.
    knowledge
        Files that add to the model's prior.
    regulators
        A list of genes, whose targets are then ranked. They stay besides the top genes.
    annotations, ontology
        As for `vicinal.annotations.read_gene_sets`.
    graph
        A table of edges to fit in place of a search.
    compare
        Tables of edges whose log-probability to set beside the network's.
    n_resamples
        How many bootstrap resamples to draw for each edge's stability.
    with_path
        Whether to write the greedy networks at other costs of an edge.
    correlation_samples
        Says that the file holds correlations or covariances, of this many samples.
    reading
        The fields of `vicinal.expression.MatrixOptions`.

    Examples
    --------
    >>> summary = infer_network("demo/expression.tsv", "network", top_genes=100)
    """
    knowledge, options = knowledge or PriorFiles(), MatrixOptions(**reading)
    model = model or GaussianNetwork(random_state=0)
    check_settings(model)
    if options.treat_as == "auto":
        options = replace(options, treat_as=model.treat_as)
    settings = model.get_params()
    if correlation_samples is not None and (n_resamples or regulators or options.asks_for_profiles):
        raise InputError(
            "resampling, regulators, and choosing or preparing genes need the samples, not their "
            "correlations"
        )
    if ontology and not annotations:
        raise InputError("an ontology needs a file of annotations")
    others = [graph, regulators, annotations, ontology, options.samples]
    inputs = [matrix, *knowledge.paths(), *compare, *filter(None, others)]
    with claim_folder(out, "network", inputs=inputs) as folder:
        data, ready = read_matrix(matrix, **options.reading), None
        if regulators:
            model = replace(model, regulators=read_regulators(regulators, data))
        with about(matrix):
            if correlation_samples is None:
                advice = "it seems to hold correlations; for N samples, add --correlation-of N"
                options.check_profiles(data, least_samples=MIN_SAMPLES, if_symmetric=advice)
                wanted = set(() if model.regulators is None else model.regulators)
                keep = [row for row, gene in enumerate(data.genes) if gene in wanted]
                read, ready = data.describe(), prepare_matrix(data, options, keep)
                data = ready.data
            else:
                data = data.squared("a correlation matrix")
                read = f"Read the correlations of {len(data.genes):,} genes"
                read += f" over {correlation_samples:,} samples."
        terms = Terms.read(annotations, ontology, data) if annotations else None
        files = GeneFiles(data.genes)
        base = NetworkPrior.of(settings["prior"])
        prior = knowledge.added_to(base, files)
        given = files.read_edges(graph).tolist() if graph else None
        rivals = {str(path): files.read_edges(path).tolist() for path in compare}

        model, stability = replace(model, prior=prior), None
        with about(matrix):
            if ready:
                model.fit(ready.prepared, edges=given, names=data.genes)
                stability = model.stability(ready.prepared, n_resamples) if n_resamples else None
            else:
                size = cast(int, correlation_samples)
                model.fit_correlation(data.values, size, edges=given, names=data.genes)
        strongest = tables.strongest_correlations(model)
        results = _tables(model, data, ready, terms, stability)
        if compare:
            networks = {name: model.evaluate(edges) for name, edges in rivals.items()}
            networks = {"selected": model.network_, **networks}
            results["comparison.tsv"] = tables.comparison_table(networks)
        if with_path:
            results["path.tsv"] = tables.path_table(model)
        summary = _summarize(Path(out), data, read, model, strongest, results, terms)
        settings |= {"prior": base.describe(), "knowledge": asdict(knowledge)}

        genes = results["genes.tsv"]
        if ready and ready.scarce:
            results["genes.tsv"] = tables.with_scarce(genes, ready.scarce)
        for name, table in results.items():
            write_table(table, folder.file(name))
        write_graphml(folder.file("network.graphml"), results[EDGES], genes)
        write_network_page(
            folder.file(PAGE),
            title=f"Direct links in {Path(matrix).name}",
            summary=summary,
            edges=results[EDGES],
            genes=genes,
            correlated=tables.pair_table(model, strongest, None),
            regulation=results.get(REGULATION),
            path=results.get("path.tsv"),
            edge_counts=model.diagnostics_.edge_counts if model.diagnostics_ else None,
            facts={
                "Method": summary.method,
                "Prior": prior.describe(),
                "Cost of an edge": model.network_.edge_cost,
                "Rank transform": "yes" if model.ranked_ else "no",
                "Matrix": str(matrix),
            },
        )
        folder.finish(
            settings
            | {"graph": graph, "n_resamples": n_resamples}
            | {"correlation_samples": correlation_samples}
            | options.record(data),
            summary=summary.as_dict(),
        )
    return summary


def _tables(
    model: GaussianNetwork,
    data: Expression,
    ready: PreparedMatrix | None,
    terms: Terms | None,
    stability: Singles | None,
) -> dict[str, pl.DataFrame]:
    edges = tables.ranked_edges(model)
    found = {
        EDGES: tables.edge_table(model, edges, stability),
        "genes.tsv": tables.gene_table(model, data.descriptions),
        "partners.tsv": tables.partner_table(model),
    }
    if terms:
        pairs = model.edges_[edges]
        found[EDGES] = found[EDGES].with_columns(shared_term=terms.shared(pairs))
        found["genes.tsv"] = found["genes.tsv"].with_columns(**terms.gene_columns(pairs))
    if model.score_name_:
        found["candidates.tsv"] = tables.candidate_table(model, stability)
    if model.regulation_scores_ is not None:
        found[REGULATION] = tables.regulation_table(model)
    if ready and (traits := ready.related(pl.Series("gene", data.genes), data.values)) is not None:
        found["traits.tsv"] = traits
    return found


def _summarize(
    out: Path,
    data: Expression,
    reading: str,
    model: GaussianNetwork,
    strongest: Indices,
    results: dict[str, pl.DataFrame],
    terms: Terms | None,
) -> NetworkSummary:
    sampling: dict[str, Any] | None = None
    if chains := model.diagnostics_:
        sampling = {
            "chains": len(chains.edge_counts),
            "sweeps": chains.edge_counts.shape[1],
            "acceptance": chains.acceptance.mean(),
            "r_hat": chains.r_hat,
            "probability_error": chains.probability_error,
            "converged": chains.converged,
        }
    odds = NetworkPrior.of(model.prior).edge_odds
    return NetworkSummary(
        out=out,
        reading=" ".join([reading, *model.preparation_]),
        genes_in=data.genes_in,
        n_genes=len(data.genes),
        n_samples=model.n_samples_,
        effective_samples=model.effective_samples_,
        constant=[data.genes[gene] for gene in model.constant_],
        duplicates={data.genes[a]: data.genes[b] for a, b in model.duplicates_.items()},
        method=model.method if model.score_name_ else "given",
        n_edges=len(model.edges_),
        n_connected=len(np.unique(model.edges_)),
        share_also_top_correlated=tables.holds(model.edges_, strongest).sum()
        / max(len(strongest), 1),
        log_probability=model.log_probability(),
        n_prior_pairs=getattr(odds, "nnz", None),
        n_regulators=results[REGULATION]["regulator"].n_unique() if REGULATION in results else None,
        sharing_a_term=terms.shares(model.edges_) if terms else None,
        sampling=sampling,
        comparison=results.get("comparison.tsv", pl.DataFrame()).to_dicts(),
    )
