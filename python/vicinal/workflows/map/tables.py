"""The tables of a map. Clusters are numbered from 1, and genes without a place are left out."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.annotations import EnrichedTerm, GeneSets
from vicinal.arrays import Floats, Indices
from vicinal.expression import Expression, group_means
from vicinal.map import SimilarityMap
from vicinal.map.features import z_scores
from vicinal.preparation.matrices import PreparedMatrix
from vicinal.stats.correlation import standardize

_LINK_NEIGHBORS = 5
_EXPERIMENTS_NAMED = 2


def gene_table(
    model: SimilarityMap, data: Expression, gene_sets: GeneSets | None, with_uncertainty: bool
) -> pl.DataFrame:
    """Every gene of the matrix; one without a place has only its name."""
    found = _coordinates(model.embedding_) | {
        "cluster": model.labels_ + 1,
        "membership": model.memberships_.max(axis=1).round(4),
    }
    if with_uncertainty:
        found["uncertainty"] = model.uncertainty_.astype(np.float32)
    names = {"gene": data.genes}
    if gene_sets is not None and any(gene_sets.symbols):
        names["symbol"] = gene_sets.symbols
    if data.descriptions:
        names["description"] = data.descriptions
    placed = pl.DataFrame(found).select(pl.when(pl.col("cluster") > 0).then(pl.all()))
    return pl.DataFrame(names).select(pl.all().replace("", None)).hstack(placed)


def with_the_rest(points: pl.DataFrame, ready: PreparedMatrix | None, of: str) -> pl.DataFrame:
    """Genes, followed by the scarce ones; or samples, beside the columns of their own table."""
    if ready is None:
        return points
    if of == "genes":
        scarce = pl.Series("gene", ready.scarce, pl.String)
        return pl.concat([points, scarce.to_frame()], how="diagonal")
    columns = ready.data.sample_table.items()
    return points.hstack([pl.Series(name + "_" * (name in points), own) for name, own in columns])


def trait_table(model: SimilarityMap, ready: PreparedMatrix) -> pl.DataFrame | None:
    """The correlation of each cluster's mean profile with each trait."""
    if not ready.traits:
        return None
    placed = model.labels_ >= 0
    clusters, groups = np.unique(model.labels_[placed], return_inverse=True)
    means = group_means(standardize(ready.data.values[placed]), groups, len(clusters))
    return ready.related(pl.Series("cluster", clusters + 1), means)


def membership_table(model: SimilarityMap, data: Expression) -> pl.DataFrame:
    columns = {f"cluster_{c + 1}": shares.round(4) for c, shares in enumerate(model.memberships_.T)}
    return pl.DataFrame({"gene": data.genes, **columns}).filter(model.labels_ >= 0)


def experiment_table(model: SimilarityMap, data: Expression) -> pl.DataFrame:
    return pl.DataFrame(
        {
            "experiment": data.samples,
            **_coordinates(model.feature_embedding_),
            "score": model.feature_scores_.round(4),
            "p_value": model.feature_pvalues_,
            "q_value": model.feature_qvalues_,
            "selected": model.selected_features_,
        },
        nan_to_null=True,
    )


def link_table(model: SimilarityMap, data: Expression) -> tuple[Indices, pl.DataFrame]:
    """The pairs of similar genes, as positions and as a table."""
    pairs, distances = model.similar_pairs(_LINK_NEIGHBORS)
    names = pl.Series(data.genes)
    columns = {"gene_a": names.gather(pairs[:, 0]), "gene_b": names.gather(pairs[:, 1])}
    return pairs, pl.DataFrame(columns | {"distance": pl.Series(distances, dtype=pl.Float32)})


def enrichment_table(terms: list[EnrichedTerm]) -> pl.DataFrame:
    schema = dict(EnrichedTerm.__annotations__)
    table = pl.DataFrame(terms, schema=schema, orient="row")
    return table.with_columns(pl.col("cluster") + 1, pl.col("fold").round(2))


def cluster_table(
    model: SimilarityMap, data: Expression, enrichment: pl.DataFrame | None
) -> pl.DataFrame:
    """Each cluster's size, its leading term, and the experiments in which it stands out."""
    labels, sureness = model.labels_, model.memberships_.max(axis=1)
    clusters = np.unique(labels[labels >= 0])
    table = pl.DataFrame(
        {
            "cluster": clusters + 1,
            "genes": [int(np.sum(labels == cluster)) for cluster in clusters],
            "mean_membership": [round(float(sureness[labels == c].mean()), 3) for c in clusters],
        }
    )
    if enrichment is not None:
        # A term that a large share of all genes carry says little, however significant.
        is_vague = pl.col("term_size") > max(50, len(labels) / 15)
        ranked = enrichment.sort(is_vague, "p_value", maintain_order=True)
        leading = ranked.unique("cluster", keep="first").select("cluster", "term", term_name="name")
        table = table.join(leading, on="cluster", how="left", maintain_order="left")
    if model.metric == "precomputed" or len(clusters) < 2:
        return table
    z = z_scores(standardize(data.values) if model.metric == "correlation" else data.values)
    orders = [np.argsort(z[labels == cluster].mean(axis=0)) for cluster in clusters]
    count = min(_EXPERIMENTS_NAMED, max(1, len(data.samples) // 2))

    def named(ends: slice) -> pl.Series:
        return pl.Series(["; ".join(data.samples[i] for i in order[ends]) for order in orders])

    return table.with_columns(
        highest_in=named(np.s_[: -count - 1 : -1]), lowest_in=named(np.s_[:count])
    )


def _coordinates(places: Floats) -> dict[str, NDArray[np.generic]]:
    return dict(zip("xyz", places.T.astype(np.float32), strict=False))
