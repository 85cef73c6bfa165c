"""A fitted network as tables."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from vicinal.arrays import Indices, Singles
from vicinal.network import GaussianNetwork, Network
from vicinal.network.association import Association
from vicinal.network.ranking import best_in_rows, top_pairs

_LEAST_CANDIDATES = 100
_PARTNERS = 10
_MOST_REGULATION = 2_000_000


def strongest_correlations(model: GaussianNetwork) -> Indices:
    """As many pairs as there are edges."""
    problem = model.network_.problem
    plain = problem.observations.plain_correlation
    return problem.genes.usable[top_pairs(plain, len(model.edges_), np.abs)]


def pair_table(model: GaussianNetwork, pairs: Indices, stability: Singles | None) -> pl.DataFrame:
    """These pairs of usable genes, with their correlation and their evidence."""
    problem, names = model.network_.problem, pl.Series(model.feature_names_in_.tolist())
    plain = problem.observations.plain_correlation
    columns = {
        "gene_a": names.gather(pairs[:, 0]),
        "gene_b": names.gather(pairs[:, 1]),
        "correlation": plain[*problem.genes.inner(pairs).T].astype(np.float32),
    }
    if name := model.score_name_:
        columns[name] = model.edge_scores_[*pairs.T]
    if stability is not None:
        columns["stability"] = stability[*pairs.T]
    return pl.DataFrame(columns)


def ranked_edges(model: GaussianNetwork) -> Indices:
    """The places of the edges, the likeliest first."""
    strengths = model.network_.edge_partial_correlations
    return np.lexsort((-np.abs(strengths), -model.edge_scores_[*model.edges_.T]))


def edge_table(model: GaussianNetwork, order: Indices, stability: Singles | None) -> pl.DataFrame:
    strengths = model.network_.edge_partial_correlations[order]
    table = pair_table(model, model.edges_[order], stability)
    return table.insert_column(2, pl.Series("partial_correlation", strengths, pl.Float32))


def partner_table(model: GaussianNetwork) -> pl.DataFrame:
    """Each gene's strongest associations of either sign, the strongest first."""
    problem = model.network_.problem
    names = pl.Series(model.feature_names_in_[problem.genes.usable].tolist())
    count = min(_PARTNERS, len(names) - 1)
    partners, scores = best_in_rows(Association(problem.correlation), count, np.abs)
    genes, places = np.indices(partners.shape).reshape(2, -1)
    columns = {
        "gene": names.gather(genes),
        "partner": names.gather(partners.ravel()),
        "rank": places + 1,
        "association": scores.ravel(),
    }
    return pl.DataFrame(columns).filter(pl.col("association") != 0)


def regulation_table(model: GaussianNetwork) -> pl.DataFrame:
    """The pairs of a regulator and a target, the likeliest first."""
    assert model.regulators is not None and model.regulation_scores_ is not None
    names, scores = model.feature_names_in_.tolist(), model.regulation_scores_.ravel()
    order = np.argsort(-scores, kind="stable")[: min(np.count_nonzero(scores), _MOST_REGULATION)]
    rows, targets = np.divmod(order, len(names))
    listed = [own if isinstance(own, str) else names[own] for own in model.regulators]
    return pl.DataFrame(
        {
            "regulator": pl.Series(listed).gather(rows),
            "target": pl.Series(names).gather(targets),
            "score": scores[order],
        }
    )


def candidate_table(model: GaussianNetwork, stability: Singles | None) -> pl.DataFrame:
    """The likeliest pairs that are not edges: as many as there are edges, or a hundred."""
    count = max(len(model.edges_), _LEAST_CANDIDATES)
    pairs = top_pairs(model.edge_scores_, len(model.edges_) + count)
    possible = model.edge_scores_[*pairs.T] > model.edge_scores_.diagonal().min()
    return pair_table(model, pairs[possible & ~holds(model.edges_, pairs)][:count], stability)


def gene_table(model: GaussianNetwork, descriptions: Sequence[str] | None) -> pl.DataFrame:
    """Every gene, with its degree and the share of its variance that its neighbours explain."""
    names, network = model.feature_names_in_, model.network_
    explained = np.full(len(names), np.nan, dtype=np.float32)
    explained[network.problem.genes.usable] = np.maximum(1 - 1 / network.diagonal, 0)
    notes = dict.fromkeys(model.constant_.tolist(), "constant or almost unmeasured")
    notes |= {copy: f"duplicate of {names[first]}" for copy, first in model.duplicates_.items()}
    columns = {
        "gene": names.tolist(),
        "description": descriptions,
        "degree": np.bincount(model.edges_.ravel(), minlength=len(names)),
        "variance_explained": pl.Series(explained, nan_to_null=True),
        "module": None if model.modules_ is None else model.modules_ + 1,
        "set_aside": [notes.get(gene) for gene in range(len(names))] if notes else None,
    }
    return pl.DataFrame({name: cells for name, cells in columns.items() if cells is not None})


def with_scarce(genes: pl.DataFrame, scarce: Sequence[str]) -> pl.DataFrame:
    """Followed by the genes that the preparation set aside."""
    rest = pl.DataFrame({"gene": scarce, "degree": 0, "set_aside": "too few reads or values"})
    return pl.concat([genes, rest], how="diagonal_relaxed")


def comparison_table(networks: Mapping[str, Network]) -> pl.DataFrame:
    """Networks side by side; the first is the yardstick."""
    first = next(iter(networks.values()))
    return pl.DataFrame(
        {
            "network": name,
            "edges": len(network.edges),
            "shared_edges": int(holds(first.edges, network.edges).sum()),
            "log_likelihood": network.log_likelihood,
            "log_probability": network.log_probability,
            "log_odds_to_selected": network.log_probability - first.log_probability,
        }
        for name, network in networks.items()
    )


def path_table(model: GaussianNetwork) -> pl.DataFrame:
    """The edges of the greedy network at each cost of an edge."""
    names = pl.Series(model.feature_names_in_.tolist())
    return pl.concat(
        pl.DataFrame(
            {
                "edge_cost": np.full(len(network.edges), network.edge_cost, dtype=np.float32),
                "gene_a": names.gather(network.edges[:, 0]),
                "gene_b": names.gather(network.edges[:, 1]),
                "partial_correlation": network.edge_partial_correlations.astype(np.float32),
            }
        )
        for network in model.path()
    )


def holds(edges: Indices, pairs: Indices) -> np.ndarray:
    """Which of the pairs are among the edges; both have their lower end first."""
    return np.isin(pairs @ [1 << 32, 1], edges @ [1 << 32, 1])
