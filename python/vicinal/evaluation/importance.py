"""Which attributes, and which sources of evidence, a model leans on."""

from collections.abc import Mapping, Sequence

import numpy as np
import polars as pl

from vicinal.arrays import Floats, Indices, Mask
from vicinal.evaluation.problems import Trained
from vicinal.forest.importance import impurity_importance, top_level_share
from vicinal.stats.curves import precision_recall, weights_at_prevalence

MAX_SHUFFLED_ATTRIBUTES = 100
N_NEGATIVES = 4000


def importances(
    model: Trained,
    rows: Indices,
    labels: Mask,
    weights: Floats,
    *,
    prevalence: float,
    by_attribute: bool = True,
    seed: int = 0,
) -> tuple[pl.DataFrame, pl.DataFrame]:
    """Three measures for each attribute and for each source, on the held-out ``rows``.

    Shuffling gives a row the values of another, drawn from the population at its prevalence. A
    source's attributes move together. Of very many, only those with the most impurity are shuffled.
    """
    x, weights = model.rows(rows), weights_at_prevalence(labels, prevalence, weights)
    donors = x[np.random.default_rng(seed).choice(len(x), len(x), p=weights / weights.sum())]
    known: dict[tuple[int, ...], float] = {}

    def precision_with_shuffled(columns: tuple[int, ...]) -> float:
        if columns not in known:
            shuffled = x.copy()
            shuffled[:, columns] = donors[:, columns]
            scores = model.probe(rows, shuffled)
            known[columns] = precision_recall(labels, scores, weights=weights).average_precision
        return known[columns]

    impurity, top_levels = impurity_importance(model.trees), top_level_share(model.trees)

    def table(parts: Mapping[str, Sequence[int]], n_shuffled: int) -> pl.DataFrame:
        columns = [list(own) for own in parts.values()]
        shares = np.array([impurity[own].sum() for own in columns])
        falls = np.full(len(columns), np.nan)
        for at in np.argsort(-shares, kind="stable")[:n_shuffled]:
            falls[at] = precision_with_shuffled(()) - precision_with_shuffled(tuple(columns[at]))
        return pl.DataFrame(
            {
                "name": list(parts),
                "permutation": pl.Series(falls).fill_nan(None),
                "top_levels": [top_levels[own].sum() for own in columns],
                "impurity": shares,
            }
        )

    singly = {name: [at] for at, name in enumerate(model.names)}
    most = MAX_SHUFFLED_ATTRIBUTES
    return table(singly, most * by_attribute), table(model.sources, most)


def averaged(tables: Sequence[pl.DataFrame]) -> pl.DataFrame:
    """The mean over folds, the most important first."""
    measures = [
        np.array([table[name].to_numpy() for table in tables]) for name in tables[0].columns[1:]
    ]
    with np.errstate(invalid="ignore"):
        means = [np.nansum(own, axis=0) / (~np.isnan(own)).sum(axis=0) for own in measures]
    table = pl.DataFrame(
        dict(zip(tables[0].columns, [tables[0]["name"], *means], strict=True))
    ).fill_nan(None)
    return table.sort(
        "permutation", "top_levels", descending=True, nulls_last=True, maintain_order=True
    )
