"""The whole job of `vicinal network`."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from vicinal.arrays import Indices
from vicinal.errors import InputError, about
from vicinal.expression import Expression, MatrixOptions
from vicinal.io.atomic import StrPath
from vicinal.io.graphml import write_graphml
from vicinal.io.matrices import read_matrix
from vicinal.io.output import write_table
from vicinal.network import GaussianNetwork, NetworkPrior
from vicinal.network.parameters import check_settings
from vicinal.network.ranking import top_pairs
from vicinal.network.samples import MIN_SAMPLES
from vicinal.report.network import write_network_page
from vicinal.workflows.folders import claim_folder
from vicinal.workflows.network import tables
from vicinal.workflows.network.knowledge import GeneFiles, odds_table
from vicinal.workflows.network.summary import EDGES, PAGE, NetworkSummary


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
    out
        A new or empty folder, or an earlier result of this job.
    model
        The settings; by default, those of `GaussianNetwork`. It is left as it is.
    knowledge
        Files that add to the model's prior.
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
    """
    knowledge, options = knowledge or PriorFiles(), MatrixOptions(**reading)
    model = model or GaussianNetwork(random_state=0)
    check_settings(model)
    settings = model.get_params()
    if correlation_samples is not None and (n_resamples or options.top_genes):
        raise InputError("resampling and choosing genes need the samples, not their correlations")
    inputs = [matrix, *knowledge.paths(), *compare, *([graph] if graph else [])]
    with claim_folder(out, "network", inputs=inputs) as folder:
        data = read_matrix(matrix, **options.reading)
        with about(matrix):
            if correlation_samples is None:
                advice = "it seems to hold correlations; for N samples, add --correlation-of N"
                data, read = options.profiles(data, least_samples=MIN_SAMPLES, if_symmetric=advice)
            else:
                data = data.squared("a correlation matrix")
                read = f"Read the correlations of {len(data.genes):,} genes"
                read += f" over {correlation_samples:,} samples."
        files = GeneFiles(data.genes)
        base = NetworkPrior.of(settings["prior"])
        prior = knowledge.added_to(base, files)
        given = files.read_edges(graph).tolist() if graph else None
        rivals = {str(path): files.read_edges(path).tolist() for path in compare}

        model = replace(model, prior=prior)
        with about(matrix):
            if correlation_samples is None:
                model.fit(data.values.T, edges=given, names=data.genes)
            else:
                model.fit_correlation(
                    data.values, correlation_samples, edges=given, names=data.genes
                )
        stability = model.stability(data.values.T, n_resamples) if n_resamples else None
        networks = {name: model.evaluate(edges) for name, edges in rivals.items()}
        problem = model.network_.problem
        strongest = problem.genes.usable[top_pairs(problem.correlation, len(model.edges_), np.abs)]
        results = {
            EDGES: tables.edge_table(model, stability),
            "genes.tsv": tables.gene_table(model, data.descriptions),
        }
        if not graph:
            results["candidates.tsv"] = tables.candidate_table(model, stability)
        if compare:
            networks = {"selected": model.network_, **networks}
            results["comparison.tsv"] = tables.comparison_table(networks)
        if with_path:
            results["path.tsv"] = tables.path_table(model)
        summary = _summarize(Path(out), data, read, model, strongest, results)
        settings |= {"prior": base.describe(), "knowledge": asdict(knowledge)}

        for name, table in results.items():
            write_table(table, folder.file(name))
        write_graphml(folder.file("network.graphml"), results[EDGES], results["genes.tsv"])
        write_network_page(
            folder.file(PAGE),
            title=f"Direct links in {Path(matrix).name}",
            summary=summary,
            edges=results[EDGES],
            genes=results["genes.tsv"],
            correlated=tables.pair_table(model, strongest, None),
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


def _summarize(
    out: Path,
    data: Expression,
    reading: str,
    model: GaussianNetwork,
    strongest: Indices,
    results: dict[str, pl.DataFrame],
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
        reading=reading + (" Each gene was replaced by its ranks." if model.ranked_ else ""),
        genes_in=data.genes_in,
        n_genes=len(data.genes),
        n_samples=model.n_samples_,
        constant=[data.genes[gene] for gene in model.constant_],
        duplicates={data.genes[a]: data.genes[b] for a, b in model.duplicates_.items()},
        method=model.method if model.score_name_ else "given",
        n_edges=len(model.edges_),
        n_connected=len(np.unique(model.edges_)),
        share_also_top_correlated=tables.holds(model.edges_, strongest).sum()
        / max(len(strongest), 1),
        log_probability=model.log_probability(),
        n_prior_pairs=getattr(odds, "nnz", None),
        sampling=sampling,
        comparison=results.get("comparison.tsv", pl.DataFrame()).to_dicts(),
    )
