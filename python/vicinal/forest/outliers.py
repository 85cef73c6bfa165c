"""How far each row lies from the rest of its class."""

import math
from collections.abc import Iterable

import numpy as np

from vicinal._core.similarity import LeafIndex
from vicinal.arrays import Bytes, Floats, Indices, Matrix
from vicinal.forest.trees import Forest, IndexedRows
from vicinal.runtime import control

_NEIGHBORS = 100
_CHUNK = 100_000


def outlier_scores(forest: Forest, n_jobs: int | None, classes: Iterable[int] = ()) -> Floats:
    """Breiman's measure, from the summed squared similarity to the row's own class.

    It is taken over the nearest 100 of the class, in the trees that did not draw the row: the
    others gave it a leaf of its own class whatever it is like. Its logarithm is then measured
    from the class's median, in robust standard deviations. NaN for a row that every tree drew.
    """
    rows, draws = forest.rows, forest.draws(n_jobs)
    scores = np.full(len(rows), np.nan)
    for own in classes or range(rows.n_classes):
        members = rows.classes == own
        index = IndexedRows(forest.trees, rows.take(members)).index(n_jobs)
        distances = _distances(index, rows.x[members], draws[members], n_jobs, are_indexed=True)
        scores[members] = _standardised(distances, distances)
    return scores


def new_outlier_scores(forest: Forest, x: Matrix, classes: Indices, n_jobs: int | None) -> Floats:
    """The same for new rows, each against the training rows of a class, and on their scale."""
    rows, draws, n_trees = forest.rows, forest.draws(n_jobs), forest.trees.n_trees
    # As few trees as a training row has out of bag, since squares of noisier shares are larger.
    barred = (np.arange(n_trees) >= math.ceil(n_trees / math.e)).astype(np.uint8)
    scores = np.empty(len(x))
    for own in np.unique(classes):
        members, asked = rows.classes == own, classes == own
        index = IndexedRows(forest.trees, rows.take(members)).index(n_jobs)
        usual = _distances(index, rows.x[members], draws[members], n_jobs, are_indexed=True)
        found = _distances(index, x[asked], np.tile(barred, (int(asked.sum()), 1)), n_jobs)
        scores[asked] = _standardised(found, usual)
    return scores


def _distances(
    index: LeafIndex, x: Matrix, barred: Bytes, n_jobs: int | None, *, are_indexed: bool = False
) -> Floats:
    squares = []
    for part in np.array_split(np.arange(len(x), dtype=np.uint32), 1 + len(x) // _CHUNK):
        own = part if are_indexed else None
        values, _, offsets = index.sparse(
            control(n_jobs), x[part], 0, _NEIGHBORS, own=own, barred=barred[part]
        )
        owners = np.repeat(np.arange(len(part)), np.diff(offsets))
        squares.append(np.bincount(owners, values**2, minlength=len(part)))
    distances = -np.log(np.concatenate(squares) + barred.shape[1] ** -2.0)
    return np.where(barred.all(axis=1), np.nan, distances)


def _standardised(distances: Floats, usual: Floats) -> Floats:
    if not len(usual := usual[~np.isnan(usual)]):
        return np.full(len(distances), np.nan)
    centre = np.median(usual)
    return (distances - centre) / (1.4826 * np.median(np.abs(usual - centre)) or usual.std() or 1)
