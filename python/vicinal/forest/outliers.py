"""How far each training row lies from the rest of its class."""

from collections.abc import Iterable

import numpy as np

from vicinal.arrays import Floats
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
        x, barred = rows.x[members], draws[members]
        index, squares = IndexedRows(forest.trees, rows.take(members)).index(n_jobs), []
        for part in np.array_split(np.arange(len(x), dtype=np.uint32), 1 + len(x) // _CHUNK):
            values, _, offsets = index.sparse(
                control(n_jobs), x[part], 0, _NEIGHBORS, own=part, barred=barred[part]
            )
            owners = np.repeat(np.arange(len(part)), np.diff(offsets))
            squares.append(np.bincount(owners, values**2, minlength=len(part)))
        distance = -np.log(np.concatenate(squares) + forest.trees.n_trees**-2.0)
        if (judged := ~barred.all(axis=1)).any():
            distance -= np.median(distance[judged])
            spread = 1.4826 * np.median(np.abs(distance[judged])) or distance[judged].std() or 1
            scores[members] = np.where(judged, distance / spread, np.nan)
    return scores
