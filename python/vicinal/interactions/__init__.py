"""From raw evidence to a ranked interactome.

A `Study` names the files; `prepare` reads them; `train` makes the cross-fitted model; a `Run` joins
the two to score and explain pairs. `vicinal.predict` does it all, into a folder.
"""

from vicinal.interactions.evidence import (
    Annotations,
    Categories,
    Domains,
    Evidence,
    GeneOntology,
    Members,
    Numbers,
    Profiles,
    Scores,
    Screen,
)
from vicinal.interactions.explain import Explanation
from vicinal.interactions.inputs import PairInput, SetInput, TableInput
from vicinal.interactions.model import CrossFitModel, train
from vicinal.interactions.preparation import PreparedStudy, prepare
from vicinal.interactions.reading import Reading, SourceReport
from vicinal.interactions.run import Run
from vicinal.interactions.shards import Workers
from vicinal.interactions.study import Study, Training

__all__ = [
    "Annotations",
    "Categories",
    "CrossFitModel",
    "Domains",
    "Evidence",
    "Explanation",
    "GeneOntology",
    "Members",
    "Numbers",
    "PairInput",
    "PreparedStudy",
    "Profiles",
    "Reading",
    "Run",
    "Scores",
    "Screen",
    "SetInput",
    "SourceReport",
    "Study",
    "TableInput",
    "Training",
    "Workers",
    "prepare",
    "train",
]
