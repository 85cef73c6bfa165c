"""Why a pair scored as it did."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from vicinal.interactions.model import CrossFitModel
from vicinal.interactions.pairs import Keys
from vicinal.interactions.prepared import PreparedStudy

_ORDERS = 512


@dataclass(frozen=True)
class Explanation:
    """One pair's evidence, and what the model made of it.

    Attributes
    ----------
    pair
        The pair's row, as `Run.score` gives it.
    baseline
        The mean score of random pairs. With the sources' contributions it adds up to the score.
    sources
        ``source`` and ``contribution``, the largest in size first.
    evidence
        ``source``, ``attribute`` and ``value``; null where nothing was measured.
    similar
        The known interactions most like it by Eq. 2, with ``similarity``.
    """

    pair: pl.DataFrame
    baseline: float
    sources: pl.DataFrame
    evidence: pl.DataFrame
    similar: pl.DataFrame


def contributions(
    study: PreparedStudy, model: CrossFitModel, key: Keys, n_jobs: int | None
) -> tuple[float, pl.DataFrame]:
    """Sampled Shapley values: turn random pairs into this one, a source at a time in random order.

    Sources that repeat each other then share the credit, where leaving one out would show nothing.
    """
    attributes, rng = study.attributes, np.random.default_rng(0)
    sources = list(attributes.kernels)
    random = attributes.rows(study.space.sample(_ORDERS, seed=0), n_jobs)
    turns = rng.permuted(np.tile(np.arange(len(sources)), (len(random), 1)), axis=1)
    column_turns = turns[:, [sources.index(source) for source in attributes.sources]]
    row, same_key = attributes.rows(key, n_jobs), np.repeat(key, len(random))
    scores = np.column_stack(
        [
            model.scorer(same_key, np.where(column_turns < step, row, random), n_jobs)
            for step in range(len(sources) + 1)
        ]
    )
    gains = np.take_along_axis(np.diff(scores, axis=1), turns, axis=1).mean(axis=0)
    frame = pl.DataFrame({"source": sources, "contribution": gains})
    return float(scores[:, 0].mean()), frame.sort(
        -pl.col("contribution").abs(), maintain_order=True
    )


def evidence_of(study: PreparedStudy, key: Keys, n_jobs: int | None) -> pl.DataFrame:
    """One row for each attribute of the pair."""
    attributes = study.attributes
    names = [
        name[len(source) + 1 :]
        for name, source in zip(attributes.names, attributes.sources, strict=True)
    ]
    values = attributes.rows(key, n_jobs)[0]
    return pl.DataFrame(
        {"source": attributes.sources, "attribute": names, "value": values}
    ).fill_nan(None)


def similar_known(
    study: PreparedStudy, model: CrossFitModel, key: Keys, count: int, n_jobs: int | None
) -> pl.DataFrame:
    """The other known pairs that share most leaves with this one, in the forest that scored it."""
    forest = model.forests[int(model.folds.of(key)[0])]
    others = study.positives[study.positives != key[0]]
    leaves = forest.apply(study.attributes.rows(key, n_jobs), n_jobs)
    similarity = np.concatenate(
        [
            (forest.apply(study.attributes.rows(part, n_jobs), n_jobs) == leaves).mean(axis=1)
            for part in np.array_split(others, 1 + len(others) // 50_000)
        ]
    )
    best = np.argsort(-similarity, kind="stable")[:count]
    best = best[similarity[best] > 0]
    return study.proteins.frame(others[best]).with_columns(similarity=similarity[best])
