"""A study as arrays: all that training and a finished run need of it."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy import sparse

from vicinal.arrays import Indices, Mask
from vicinal.interactions.attributes import BAIT, PairAttributes, Purified
from vicinal.interactions.inputs.report import SourceReport
from vicinal.interactions.pairs import Keys, SearchSpace, locate, pair_ends
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.settings import Training

if TYPE_CHECKING:
    from vicinal.interactions.evidence.experiments import Decoys

_COUNTED_PAIRS = 500_000


@dataclass(frozen=True)
class KnownComplexes:
    """``members`` is complexes by proteins. It includes those too large to learn from."""

    members: sparse.csr_array
    names: list[str]


@dataclass(frozen=True)
class PreparedStudy:
    """A study with its files read. Pairs are sorted keys; see `vicinal.interactions.pairs`.

    Attributes
    ----------
    positives, negatives
        The known ones within the search space.
    groups
        Where complexes or baits are held out whole, the community of each positive.
    communities
        The community of each protein in a complex, or of each bait, and -1 for the others.
    prevalence
        0 in a study without known interactions, which needs none.
    decoys
        In such a study, those of each experiment. A run does not store them.
    large_complexes
        Proteins by the complexes that ``max_size`` left out. Their pairs count as known.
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
    communities: Indices | None = None
    large_complexes: sparse.csr_array | None = None
    known_complexes: KnownComplexes | None = None
    decoys: dict[str, Decoys] = field(default_factory=dict)

    @property
    def is_label_free(self) -> bool:
        """Whether it was given no known interactions, so that decoys judge its ranking."""
        return not self.prevalence

    @cached_property
    def n_known(self) -> int:
        """The known pairs of the space; those of the large complexes are counted in a sample."""
        if self.large_complexes is None:
            return len(self.positives)
        keys = self.space.sample(_COUNTED_PAIRS, seed=0, excluding=self.positives)
        share = self.is_known(keys).sum() / max(len(keys), 1)
        return len(self.positives) + round(share * (self.space.size - len(self.positives)))

    @property
    def n_undiscovered(self) -> float:
        """The interactions that the prevalence leaves to be found."""
        return max(self.prevalence * self.space.size - self.n_known, 0)

    def is_known(self, keys: Keys) -> Mask:
        """Whether each pair is a positive, or lies in a complex that was too large to learn."""
        known = locate(keys, self.positives) >= 0
        if (members := self.large_complexes) is not None:
            (a, b), is_member = pair_ends(keys), np.diff(members.indptr) > 0
            both = np.flatnonzero(is_member[a] & is_member[b])
            known[both] |= members[a[both]].multiply(members[b[both]]).sum(axis=1) > 0
        return known

    @cached_property
    def is_bait(self) -> Mask:
        """Whether each protein is a bait of any purifications."""
        is_bait = np.zeros(len(self.proteins), dtype=bool)
        for kernels in self.attributes.kernels.values():
            if kernels and isinstance(kernels[0], Purified):
                is_bait |= kernels[0].roles & BAIT > 0
        return is_bait

    def frame(self, keys: Keys) -> pl.DataFrame:
        """The ids and names of pairs, with the bait first where there is one."""
        a, b = pair_ends(keys)
        is_turned = self.is_bait[b] & ~self.is_bait[a]
        return self.proteins.frame_of(np.where(is_turned, b, a), np.where(is_turned, a, b))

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
