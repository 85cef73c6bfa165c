"""A study as arrays: all that training and a finished run need of it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Indices, Mask
from vicinal.interactions.attributes import PairAttributes
from vicinal.interactions.inputs.report import SourceReport
from vicinal.interactions.pairs import Keys, SearchSpace
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.settings import Training


@dataclass(frozen=True)
class PreparedStudy:
    """A study with its files read. Pairs are sorted keys; see `vicinal.interactions.pairs`.

    Attributes
    ----------
    positives, negatives
        The known ones within the search space.
    groups
        If the known interactions are complexes, a number for each positive. Complexes that share a
        pair of proteins have the same number.
    reports
        The known interactions first, and the sources of evidence last, in the study's order.
    """

    proteins: Proteins
    space: SearchSpace
    attributes: PairAttributes
    positives: Keys
    groups: Indices | None
    negatives: Keys
    prevalence: float
    training: Training
    reports: list[SourceReport]
    title: str = ""

    def keeping(self, wanted: Mask | NDArray[np.integer]) -> PreparedStudy:
        """The same study with only some of its positives; the others become unlabelled."""
        kept = np.sort(np.arange(len(self.positives))[wanted])
        groups = None if self.groups is None else self.groups[kept]
        return replace(self, positives=self.positives[kept], groups=groups)

    def without(self, *sources: str) -> PreparedStudy:
        """The same study without some sources of evidence."""
        kernels = {
            name: own for name, own in self.attributes.kernels.items() if name not in sources
        }
        return replace(self, attributes=PairAttributes(len(self.proteins), kernels))
