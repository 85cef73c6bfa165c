"""A run's parts as bytes and back, and whether those that were read fit together."""

import dataclasses
from collections import ChainMap
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vicinal.interactions.attributes import KERNELS, PairAttributes
from vicinal.interactions.inputs.report import SourceReport
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.forests import CombinedForests, FoldForest
from vicinal.interactions.learning.label_free import LabelFreeScore
from vicinal.interactions.learning.model import CrossFitModel, WeightedPairs
from vicinal.interactions.learning.network import KnownNetwork
from vicinal.interactions.learning.plain import PlainScore
from vicinal.interactions.pairs import BetweenSets, PairList, pair_ends
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.results.ranking import ScoredPairs, ShardResult
from vicinal.interactions.results.run import Run
from vicinal.interactions.study.data import KnownComplexes, PreparedStudy
from vicinal.interactions.study.settings import Training
from vicinal.io.records import pack, reading_stored, require, unpack
from vicinal.stats.calibration import Calibration

RECORDS: Mapping[str, type] = ChainMap(
    {
        "Proteins": Proteins,
        "BetweenSets": BetweenSets,
        "PairList": PairList,
        "CrossFitModel": CrossFitModel,
        "PairFolds": PairFolds,
        "FoldForest": FoldForest,
        "WeightedPairs": WeightedPairs,
        "Calibration": Calibration,
        "ShardResult": ShardResult,
        "ScoredPairs": ScoredPairs,
        "CombinedForests": CombinedForests,
        "PlainScore": PlainScore,
        "KnownNetwork": KnownNetwork,
        "KnownComplexes": KnownComplexes,
        "LabelFreeScore": LabelFreeScore,
    },
    KERNELS,
)
"""The tags of the stored format. A class may be renamed or moved, and its tag may not."""


def pack_study(study: PreparedStudy) -> bytes:
    """Everything about a study that its scores depend on."""
    names = [field.name for field in dataclasses.fields(study)]
    apart = ("attributes", "reports", "title", "decoys")
    fields = {name: getattr(study, name) for name in names if name not in apart}
    fields |= {"kernels": study.attributes.kernels, "training": study.training.model_dump()}
    return pack(fields, RECORDS)


def unpack_study(path: Path, reports: list[SourceReport], title: str) -> PreparedStudy:
    fields = unpack(path, RECORDS)
    with reading_stored(path):
        fields["attributes"] = PairAttributes(len(fields["proteins"]), fields.pop("kernels"))
        fields["training"] = Training(**fields["training"])
        return PreparedStudy(**fields, reports=reports, title=title)


def unpack_model(path: Path, attributes: PairAttributes) -> CrossFitModel:
    return unpack(path, {**RECORDS, "CrossFitModel": partial(CrossFitModel, attributes)})


def check_sound(run: Run) -> None:
    """Raise now, as whatever error comes, what a question to this run would raise later."""
    study, model, n_proteins = run.study, run.model, len(run.study.proteins)
    proteins, folds = study.proteins, model.folds
    require(_all_are(str, [*proteins.ids, *proteins.names]), "the proteins' ids")
    require(isinstance(proteins.ids, list) and len(proteins.names) == n_proteins, "their names")
    require(_all_are(int, proteins.aliases.values()), "their aliases")
    require(max(proteins.aliases.values(), default=0) < n_proteins, "their aliases")
    lists = [study.positives, study.negatives, folds.placed_keys]
    if isinstance(study.space, PairList):
        lists.append(study.space.keys)
    elif isinstance(study.space, BetweenSets):
        masks = [study.space.first, study.space.second]
        require(all(m.dtype == bool and m.shape == (n_proteins,) for m in masks), "the space")
    for keys in lists:
        require(keys.dtype == np.int64 and keys.ndim == 1, "the lists of pairs")
        a, b = pair_ends(keys)
        require(np.all((a < b) & (b < n_proteins)), "the lists of pairs")
    require(study.space.contains(study.positives).all(), "the known pairs")
    require(isinstance(study.prevalence, float) and 0 <= study.prevalence < 1, "the prevalence")
    require(study.is_label_free == (not len(study.positives)), "the known pairs")
    require(_all_are(int, [folds.count]) and folds.count == len(model.forests), "the folds")
    require(folds.placed_folds.shape == folds.placed_keys.shape, "the folds")
    require(np.isin(folds.placed_folds, range(folds.count)).all(), "the folds")
    require(all(study.attributes.kernels.values()), "the sources")
    if model.network:
        require(np.array_equal(model.network.known, study.positives), "the known network")
    pair = study.space.block(0, 1) if study.is_label_free else study.positives[:1]
    model.score_pairs(pair, 1)
    row = model.rows(pair, 1)
    for forest in model.forests:
        forest.score(row, 1)
    require(np.isfinite(model.probability(np.zeros(1))).all(), "the calibration")
    study.is_known(study.positives[:1])


def _all_are(kind: type, values: Iterable[Any]) -> bool:
    return set(map(type, values)) <= {kind}
