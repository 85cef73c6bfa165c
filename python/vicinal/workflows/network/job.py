"""The whole job of `vicinal network`."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.graphml import write_graphml
from vicinal.io.matrices import Matrix, Orientation, read_matrix
from vicinal.io.output import write_table
from vicinal.network import GaussianNetwork, NetworkPrior
from vicinal.network.observations import MIN_SAMPLES, Indices
from vicinal.network.ranking import top_pairs
from vicinal.report.network import write_network_page
from vicinal.workflows.folders import claim_folder
from vicinal.workflows.network import tables
from vicinal.workflows.network.knowledge import GeneIndex, odds_table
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

    def added_to(self, prior: NetworkPrior, index: GeneIndex) -> NetworkPrior:
        if self.forced:
            prior = replace(prior, forced=index.read_edges(self.forced).tolist())
        if self.forbidden:
            forbidden = index.read_edges(self.forbidden, all_known=False)
            prior = replace(prior, forbidden=forbidden.tolist())
        if self.modules:
            prior = replace(prior, modules=index.read_modules(self.modules))
        if self.odds:
            prior = replace(prior, edge_odds=index.read_odds(odds_table(self.odds), self.strength))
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
    top_genes: int | None = None,
    genes_in: Orientation = "auto",
    id_column: str | None = None,
    missing: Collection[str] = (),
) -> NetworkSummary:
    """Infer the network of a matrix file, and write its tables, GraphML and page.

    Parameters
    ----------
    matrix, genes_in, id_column, missing
        As for `vicinal.io.matrices.read_matrix`.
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
    top_genes
        Keep only this many genes, those that vary most.
    """
    knowledge = knowledge or PriorFiles()
    model = model or GaussianNetwork(random_state=0)
    model.check_settings()
    settings = model.get_params()
    if correlation_samples is not None and (n_resamples or top_genes):
        raise InputError("resampling and choosing genes need the samples, not their correlations")
    inputs = [matrix, *knowledge.paths(), *compare, *([graph] if graph else [])]
    with claim_folder(out, "network", inputs=inputs) as folder:
        data = read_matrix(matrix, genes_in=genes_in, id_column=id_column, missing=missing)
        if correlation_samples is None:
            data, reading = _as_samples(data, top_genes, matrix)
        else:
            data, reading = _as_correlations(data, correlation_samples, matrix)
        index = GeneIndex(data.genes)
        base = NetworkPrior.of(settings["prior"])
        prior = knowledge.added_to(base, index)
        given = index.read_edges(graph).tolist() if graph else None
        rivals = {str(path): index.read_edges(path).tolist() for path in compare}

        model = GaussianNetwork(**settings | {"prior": prior})
        _fit(model, data, correlation_samples, given, matrix)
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
        summary = _summarize(Path(out), data, reading, model, strongest, results)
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
            | {"graph": graph, "n_resamples": n_resamples, "top_genes": top_genes}
            | {"correlation_samples": correlation_samples, "genes_in": data.genes_in}
            | {"id_column": id_column, "missing": list(missing)},
            summary=summary.as_dict(),
        )
    return summary


def _fit(
    model: GaussianNetwork, data: Matrix, n_samples: int | None, edges: Any, path: StrPath
) -> None:
    try:
        if n_samples is None:
            model.fit(data.values.T, edges=edges, names=data.genes)
        else:
            model.fit_correlation(data.values, n_samples, edges=edges, names=data.genes)
    except ValueError as error:  # the settings were checked before, so the data are at fault
        raise InputError(str(error), path) from None


def _as_samples(data: Matrix, top_genes: int | None, path: StrPath) -> tuple[Matrix, str]:
    reading, (n_genes, n_samples) = data.describe(), data.values.shape
    if n_samples < MIN_SAMPLES or n_genes < 2:
        raise InputError(
            f"a network needs 2 genes and {MIN_SAMPLES} samples or more, and the file has "
            f"{n_genes:,} genes (its {data.genes_in}) and {n_samples:,} samples; if it is the "
            "other way round, say so with --genes-in",
            path,
        )
    if n_genes == n_samples and np.allclose(data.values, data.values.T, atol=1e-3, equal_nan=True):
        raise InputError(
            "this matrix is symmetric, so it seems to hold correlations; give the number of "
            "samples behind them with --correlation-of",
            path,
        )
    if top_genes is None or top_genes >= n_genes:
        return data, reading
    if top_genes < 2:
        raise InputError(f"a network needs 2 genes or more, not {top_genes}")
    return data.most_variable(top_genes), f"{reading} Kept the {top_genes:,} that vary most."


def _as_correlations(data: Matrix, n_samples: int, path: StrPath) -> tuple[Matrix, str]:
    data = data.squared("a correlation matrix", path)
    return data, f"Read the correlations of {len(data.genes):,} genes over {n_samples:,} samples."


def _summarize(
    out: Path,
    data: Matrix,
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
