"""The tables of a map. Clusters are numbered from 1, and genes without a place are left out."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.annotations import EnrichedTerm, GeneSets
from vicinal.arrays import Floats, Indices, Mask
from vicinal.expression import Expression
from vicinal.map import SimilarityMap
from vicinal.map.features import z_scores
from vicinal.map.parameters import PAIRWISE
from vicinal.preparation.matrices import PreparedMatrix
from vicinal.stats.correlation import standardize
from vicinal.workflows.annotating import widest_telling_term

_LINK_NEIGHBORS = 5
_EXPERIMENTS_NAMED = 2
_FAIR_SHARE = 0.2
"""A term names a cluster only if it describes this much of it."""


def is_placed(model: SimilarityMap) -> Mask:
    return ~np.isin(np.arange(len(model.embedding_)), model.unplaced_)


def gene_table(
    model: SimilarityMap, data: Expression, gene_sets: GeneSets | None, with_uncertainty: bool
) -> pl.DataFrame:
    """Every gene of the matrix; one without a place has only its name."""
    found = _coordinates(model.embedding_) | {
        "cluster": pl.Series(model.labels_ + 1).replace(0, None),
        "membership": _sureness(model).round(4),
    }
    if with_uncertainty:
        found["uncertainty"] = model.uncertainty_.astype(np.float32)
    names = {"gene": data.genes}
    if gene_sets is not None and any(gene_sets.symbols):
        names["symbol"] = gene_sets.symbols
    if data.descriptions:
        names["description"] = data.descriptions
    placed = pl.DataFrame(found).select(pl.when(pl.Series(is_placed(model))).then(pl.all()))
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


def eigengene_tables(
    model: SimilarityMap, ready: PreparedMatrix
) -> tuple[pl.DataFrame, pl.DataFrame | None]:
    """Samples by clusters, and each cluster's correlation with each trait."""
    clusters = np.unique(model.labels_[model.labels_ >= 0])
    profiles = model.eigengenes_[clusters]
    columns = {f"cluster_{c + 1}": own.round(4) for c, own in zip(clusters, profiles, strict=True)}
    table = pl.DataFrame({"sample": ready.data.samples, **columns}, nan_to_null=True)
    return table, ready.related(pl.Series("cluster", clusters + 1), profiles)


def membership_table(model: SimilarityMap, data: Expression) -> pl.DataFrame:
    columns = {f"cluster_{c + 1}": shares.round(4) for c, shares in enumerate(model.memberships_.T)}
    return pl.DataFrame({"gene": data.genes, **columns}).filter(is_placed(model))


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
    labels, sureness = model.labels_, _sureness(model)
    clusters = np.unique(labels[labels >= 0])
    table = pl.DataFrame(
        {
            "cluster": clusters + 1,
            "genes": [int(np.sum(labels == cluster)) for cluster in clusters],
            "mean_membership": [round(float(sureness[labels == c].mean()), 3) for c in clusters],
        }
    )
    if enrichment is not None:
        sizes = table.select("cluster", size="genes")
        shares = enrichment.join(sizes, on="cluster", maintain_order="left").with_columns(
            term_share=pl.col("genes") / pl.col("size")
        )
        is_vague = pl.col("term_size") > widest_telling_term(len(labels))
        leading = (
            shares.filter(pl.col("term_share") >= _FAIR_SHARE)
            .sort(is_vague, "p_value", maintain_order=True)
            .unique("cluster", keep="first")
            .select("cluster", "term", term_name="name", term_share=pl.col("term_share").round(2))
        )
        table = table.join(leading, on="cluster", how="left", maintain_order="left")
    if model.metric in PAIRWISE or len(clusters) < 2:
        return table
    z = z_scores(standardize(data.values) if model.metric == "correlation" else data.values)
    orders = [np.argsort(z[labels == cluster].mean(axis=0)) for cluster in clusters]
    count = min(_EXPERIMENTS_NAMED, max(1, len(data.samples) // 2))

    def named(ends: slice) -> pl.Series:
        return pl.Series(["; ".join(data.samples[i] for i in order[ends]) for order in orders])

    return table.with_columns(
        highest_in=named(np.s_[: -count - 1 : -1]), lowest_in=named(np.s_[:count])
    )


def _sureness(model: SimilarityMap) -> Floats:
    """The probability of the likeliest cluster, without its share of the background."""
    return np.maximum(model.memberships_.max(axis=1) - model.background_ / model.n_clusters_, 0)


def _coordinates(places: Floats) -> dict[str, NDArray[np.generic]]:
    return dict(zip("xyz", places.T.astype(np.float32), strict=False))
