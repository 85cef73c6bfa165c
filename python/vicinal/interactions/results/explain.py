"""Why a pair scored as it did."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from vicinal.arrays import Matrix
from vicinal.interactions.learning.forests import CombinedForests
from vicinal.interactions.learning.model import CrossFitModel
from vicinal.interactions.learning.network import SOURCE
from vicinal.interactions.pairs import Keys
from vicinal.interactions.study.data import PreparedStudy

_ORDERS = 512
_HALVES = ("evidence", "context")
_RANDOM_PAIRS = 20_000
_USUAL_SHARE = 0.99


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
    halves
        ``half`` and ``contribution`` of the combined score. With the baseline, these too add up
        to the score. It is empty for a pair that failed the gate, and under other scorings.
    reasons
        ``source``, ``reason`` and ``found``: the terms, partners and known pairs that link the two.
    """

    pair: pl.DataFrame
    baseline: float
    sources: pl.DataFrame
    evidence: pl.DataFrame
    similar: pl.DataFrame
    halves: pl.DataFrame
    reasons: pl.DataFrame


def contributions(
    study: PreparedStudy, model: CrossFitModel, key: Keys, n_jobs: int | None
) -> tuple[float, pl.DataFrame]:
    """Sampled Shapley values: turn random pairs into this one, a source at a time in random order.

    Sources that repeat each other then share the credit, where leaving one out would show nothing.
    """
    column_sources, rng = [source for source, _ in model.columns], np.random.default_rng(0)
    sources = list(dict.fromkeys(column_sources))
    random = model.rows(study.space.sample(_ORDERS, seed=0), n_jobs)
    turns = rng.permuted(np.tile(np.arange(len(sources)), (len(random), 1)), axis=1)
    column_turns = turns[:, [sources.index(source) for source in column_sources]]
    row, forest = model.rows(key, n_jobs), model.forests[int(model.folds.of(key)[0])]
    score = forest.score
    if isinstance(forest, CombinedForests) and not model.is_shortlisted(key, n_jobs)[0]:
        score = forest.margin
    scores = np.column_stack(
        [
            score(np.where(column_turns < step, row, random), n_jobs)
            for step in range(len(sources) + 1)
        ]
    )
    gains = np.take_along_axis(np.diff(scores, axis=1), turns, axis=1).mean(axis=0)
    frame = pl.DataFrame({"source": sources, "contribution": gains})
    largest_first = frame.sort(-pl.col("contribution").abs(), maintain_order=True)
    return float(scores[:, 0].mean()), largest_first


def halves_of(
    study: PreparedStudy, model: CrossFitModel, key: Keys, n_jobs: int | None
) -> pl.DataFrame:
    """How far each half of the combined score lifts the pair above random pairs."""
    forest, rows = model.forests[int(model.folds.of(key)[0])], []
    if isinstance(forest, CombinedForests) and model.is_shortlisted(key, n_jobs)[0]:
        keys = np.r_[key, study.space.sample(_ORDERS, seed=0)]
        halves = forest.halves(model.rows(keys, n_jobs), n_jobs)
        rows = [(name, own[0] - own[1:].mean()) for name, own in zip(_HALVES, halves, strict=True)]
    return pl.DataFrame(rows, {"half": pl.String, "contribution": pl.Float64}, orient="row")


def evidence_of(model: CrossFitModel, key: Keys, n_jobs: int | None) -> pl.DataFrame:
    """One row for each attribute of the pair."""
    columns = pl.DataFrame(model.columns, ["source", "attribute"], orient="row")
    return columns.with_columns(value=model.rows(key, n_jobs)[0]).fill_nan(None)


def similar_known(
    study: PreparedStudy, model: CrossFitModel, key: Keys, count: int, n_jobs: int | None
) -> pl.DataFrame:
    """The other known pairs that share most leaves with this one, in the forest that scored it."""
    if study.is_label_free:
        return study.proteins.frame(key[:0]).with_columns(similarity=np.empty(0))
    forest = model.forests[int(model.folds.of(key)[0])]
    others = study.positives[study.positives != key[0]]
    leaves = forest.apply(model.rows(key, n_jobs), n_jobs)
    similarity = np.concatenate(
        [
            (forest.apply(model.rows(part, n_jobs), n_jobs) == leaves).mean(axis=1)
            for part in np.array_split(others, 1 + len(others) // 50_000)
        ]
    )
    best = np.argsort(-similarity, kind="stable")[:count]
    best = best[similarity[best] > 0]
    return study.proteins.frame(others[best]).with_columns(similarity=similarity[best])


class Support:
    """Turns rows of attributes into text such as ``tap; expression``.

    A source supports a pair if it lists it, or if one of its attributes is higher than in 99% of
    random pairs; for a screen or a list, that is called indirect. Properties of single proteins
    support none.
    """

    def __init__(self, study: PreparedStudy, model: CrossFitModel, n_jobs: int | None) -> None:
        self._attributes, self._network = model.attributes, model.network
        random = model.attributes.rows(study.space.sample(_RANDOM_PAIRS, seed=0), n_jobs)
        self._highest_usual = np.quantile(np.nan_to_num(random.T.copy()), _USUAL_SHARE, axis=1)

    def __call__(self, rows: Matrix) -> pl.Series:
        labels, column = [], 0
        for source, kernels in self._attributes.kernels.items():
            indirect, direct = found = np.zeros((2, len(rows)), dtype=bool)
            for kernel in kernels:
                speaks = kernel.support(rows[:, column], self._highest_usual[column])
                found[int(kernel.is_direct)] |= speaks
                column += len(kernel.column_names)
            has_list = any(kernel.is_direct for kernel in kernels)
            words = pl.Series([None, f"{source} (indirect)" if has_list else source, source])
            labels.append(pl.lit(words.gather(np.where(direct, 2, indirect))))
        if self._network:
            words = pl.Series([None, SOURCE])
            labels.append(pl.lit(words.gather(self._network.supports(rows).astype(int))))
        text = pl.concat_str(labels, separator="; ", ignore_nulls=True).replace("", None)
        return pl.select(evidence=text).to_series()
