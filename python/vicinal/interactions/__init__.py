"""From raw evidence to a ranked interactome.

A `Study` names the files; `prepare` reads them; `train` makes the cross-fitted model; a `Run` joins
the two to score and explain pairs. `vicinal.predict` does it all, into a folder.

The folders follow a run: ``inputs``, ``evidence``, ``study``, ``learning``, ``results``.
"""

from typing import TYPE_CHECKING

from vicinal.lazy import exports, loader

if TYPE_CHECKING:
    from vicinal.interactions.evidence import Annotations as Annotations
    from vicinal.interactions.evidence import Categories as Categories
    from vicinal.interactions.evidence import Cofractionation as Cofractionation
    from vicinal.interactions.evidence import Domains as Domains
    from vicinal.interactions.evidence import Evidence as Evidence
    from vicinal.interactions.evidence import GeneOntology as GeneOntology
    from vicinal.interactions.evidence import Members as Members
    from vicinal.interactions.evidence import Numbers as Numbers
    from vicinal.interactions.evidence import Profiles as Profiles
    from vicinal.interactions.evidence import Purifications as Purifications
    from vicinal.interactions.evidence import Scores as Scores
    from vicinal.interactions.evidence import Screen as Screen
    from vicinal.interactions.inputs.pairs import PairInput as PairInput
    from vicinal.interactions.inputs.report import Reading as Reading
    from vicinal.interactions.inputs.report import SourceReport as SourceReport
    from vicinal.interactions.inputs.sets import SetInput as SetInput
    from vicinal.interactions.inputs.tables import TableInput as TableInput
    from vicinal.interactions.learning.crossfit import train as train
    from vicinal.interactions.learning.model import CrossFitModel as CrossFitModel
    from vicinal.interactions.results.explain import Explanation as Explanation
    from vicinal.interactions.results.run import Run as Run
    from vicinal.interactions.study.data import PreparedStudy as PreparedStudy
    from vicinal.interactions.study.file import Study as Study
    from vicinal.interactions.study.loading import prepare as prepare
    from vicinal.interactions.study.settings import Training as Training
    from vicinal.interactions.workers import Workers as Workers

__all__ = sorted(exports(__name__))
__getattr__ = loader(__name__)
