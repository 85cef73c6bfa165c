"""Whether the parts of a run that was read from a file fit together."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from vicinal.interactions.pairs import BetweenSets, PairList, pair_ends
from vicinal.interactions.run import Run


def check_sound(run: Run) -> None:
    """Raise now, as whatever error comes, what a question to this run would raise later."""
    study, model, n_proteins = run.study, run.model, len(run.study.proteins)
    proteins, folds = study.proteins, model.folds
    _require(_all_are(str, [*proteins.ids, *proteins.names]), "the proteins' ids")
    _require(isinstance(proteins.ids, list) and len(proteins.names) == n_proteins, "their names")
    _require(_all_are(int, proteins.aliases.values()), "their aliases")
    _require(max(proteins.aliases.values(), default=0) < n_proteins, "their aliases")
    lists = [study.positives, study.negatives, folds.placed_keys]
    if isinstance(study.space, PairList):
        lists.append(study.space.keys)
    elif isinstance(study.space, BetweenSets):
        masks = [study.space.first, study.space.second]
        _require(all(m.dtype == bool and m.shape == (n_proteins,) for m in masks), "the space")
    for keys in lists:
        _require(keys.dtype == np.int64 and keys.ndim == 1, "the lists of pairs")
        a, b = pair_ends(keys)
        _require(np.all((a < b) & (b < n_proteins)), "the lists of pairs")
    _require(
        len(study.positives) and study.space.contains(study.positives).all(), "the known pairs"
    )
    _require(isinstance(study.prevalence, float) and 0 < study.prevalence < 1, "the prevalence")
    _require(_all_are(int, [folds.count]) and folds.count == len(model.forests), "the folds")
    _require(folds.placed_folds.shape == folds.placed_keys.shape, "the folds")
    _require(np.isin(folds.placed_folds, range(folds.count)).all(), "the folds")
    _require(all(study.attributes.kernels.values()), "the sources")
    row = study.attributes.rows(study.positives[:1], 1)
    for forest in model.forests:
        forest.score(row, 1)
    _require(np.isfinite(model.probability(np.zeros(1))).all(), "the calibration")
    folds.of(study.positives[:1])


def _all_are(kind: type, values: Iterable[Any]) -> bool:
    return set(map(type, values)) <= {kind}


def _require(holds: object, part: str) -> None:
    if not holds:
        raise ValueError(f"a fault in {part}")
