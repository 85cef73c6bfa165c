"""The paper's Figure 2: how alike held-out positives and random rows are."""

import numpy as np
import polars as pl

from vicinal._core.similarity import LeafIndex
from vicinal.arrays import Floats, Mask
from vicinal.evaluation.problems import Trained
from vicinal.evaluation.results import SimilaritySample
from vicinal.runtime import control

_ROWS_PER_CLASS = 500
_EDGES = np.linspace(0, 1, 21)


def similarity_sample(
    model: Trained, labels: Mask, weights: Floats, seed: int, n_jobs: int | None
) -> SimilaritySample:
    """Draws rows of each class by their weights, so that mined negatives stand for random ones."""
    random, chosen = np.random.default_rng(seed), []
    for own in (labels, ~labels):
        rows = np.flatnonzero(own & model.unseen & (weights > 0))
        arrivals = random.exponential(size=len(rows)) / weights[rows]
        chosen.append(rows[np.argsort(arrivals)[:_ROWS_PER_CLASS]])
    rows = np.sort(np.concatenate(chosen))
    x, positive = model.prepare(model.rows(rows)), labels[rows]
    index = LeafIndex(control(n_jobs), model.trees, x, positive.astype(np.uint32))
    similarity = index.dense(control(n_jobs), x)

    a, b = np.triu_indices(len(rows), 1)
    n_positives = positive[a].astype(int) + positive[b]
    histograms = {"similarity": (_EDGES[:-1] + _EDGES[1:]) / 2}
    for name, count in (("positive, positive", 2), ("random, random", 0), ("positive, random", 1)):
        sizes, _ = np.histogram(similarity[a, b][n_positives == count], _EDGES)
        histograms[name] = sizes / max(1, int(sizes.sum()))
    return SimilaritySample(rows, positive, similarity, pl.DataFrame(histograms))
