"""From raw evidence to a ranked interactome.

A `Study` names the files; `prepare` reads them; `train` makes the cross-fitted model; a `Run` joins
the two to score and explain pairs. `vicinal.predict` does it all, into a folder.
"""

from typing import TYPE_CHECKING

from vicinal.interactions import attributes as attributes
from vicinal.interactions import pairs as pairs
from vicinal.lazy import loader

if TYPE_CHECKING:
    from vicinal.interactions.evidence import Annotations as Annotations
    from vicinal.interactions.evidence import Categories as Categories
    from vicinal.interactions.evidence import Domains as Domains
    from vicinal.interactions.evidence import Evidence as Evidence
    from vicinal.interactions.evidence import GeneOntology as GeneOntology
    from vicinal.interactions.evidence import Members as Members
    from vicinal.interactions.evidence import Numbers as Numbers
    from vicinal.interactions.evidence import Profiles as Profiles
    from vicinal.interactions.evidence import Scores as Scores
    from vicinal.interactions.evidence import Screen as Screen
    from vicinal.interactions.explain import Explanation as Explanation
    from vicinal.interactions.inputs import PairInput as PairInput
    from vicinal.interactions.inputs import SetInput as SetInput
    from vicinal.interactions.inputs import TableInput as TableInput
    from vicinal.interactions.model import CrossFitModel as CrossFitModel
    from vicinal.interactions.preparation import prepare as prepare
    from vicinal.interactions.prepared import PreparedStudy as PreparedStudy
    from vicinal.interactions.reading import Reading as Reading
    from vicinal.interactions.reading import SourceReport as SourceReport
    from vicinal.interactions.run import Run as Run
    from vicinal.interactions.settings import Training as Training
    from vicinal.interactions.shards import Workers as Workers
    from vicinal.interactions.study import Study as Study
    from vicinal.interactions.training import train as train

_NAMES = {
    "evidence": "Annotations Categories Domains Evidence GeneOntology Members Numbers Profiles "
    "Scores Screen",
    "explain": "Explanation",
    "inputs": "PairInput SetInput TableInput",
    "model": "CrossFitModel",
    "preparation": "prepare",
    "prepared": "PreparedStudy",
    "reading": "Reading SourceReport",
    "run": "Run",
    "settings": "Training",
    "shards": "Workers",
    "study": "Study",
    "training": "train",
}
_HOMES = {name: f".{part}" for part, names in _NAMES.items() for name in names.split()}

__all__ = sorted(_HOMES)
__getattr__ = loader(__name__, **_HOMES)
