"""The complexes of a run, with settings chosen on its held-out known complexes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vicinal.interactions.results.complexes.grouping import attachments, average_linkage, groups_of
from vicinal.interactions.results.complexes.links import REACH, RankedPairs
from vicinal.interactions.results.ranking import Ranking
from vicinal.interactions.results.run import Run
from vicinal.interactions.study.data import PreparedStudy
from vicinal.stats.matching import agreement, as_reference

_PARTNERS, _OTHER_PARTNERS = 4, (2, 8)
_LEAST_LINK, _OTHER_LINKS = 0.45, (0.35, 0.55)
_MIN_KNOWN, _WORTHWHILE = 20, 1.03
_PLAUSIBLE, _DEPTH_PER_PLAUSIBLE = 0.2, 4


@dataclass(frozen=True)
class Complexes:
    """Complexes, the most confident first.

    Attributes
    ----------
    confidences
        Complexes by proteins: each member's mean link to the other members.
    depth, least_link
        The settings: the rank at which a pair has half its strength, and the weakest mean link
        at which two parts were joined.
    """

    confidences: sparse.csr_array
    depth: float
    least_link: float

    @property
    def members(self) -> sparse.csr_array:
        return sparse.csr_array(self.confidences > 0)


def pairs_needed(study: PreparedStudy) -> int:
    """How many of the best pairs `find_complexes` reads."""
    partners = _PARTNERS if study.known_complexes is None else max(_OTHER_PARTNERS)
    return int(REACH * _depth_for(study, partners)) + 1


def find_complexes(run: Run, ranking: Ranking, *, tune: bool = True) -> Complexes:
    """There are none unless the model found a signal.

    Parameters
    ----------
    ranking
        At least `pairs_needed` pairs, and all that are likely.
    tune
        Whether the study's known complexes may choose the settings.
    """
    study, model, n_proteins = run.study, run.model, len(run.study.proteins)
    n_plausible = int(np.sum(model.calibration.probability(ranking.scores) >= _PLAUSIBLE))
    # Where few pairs stand out, the rest of the usual depth would only add noise.
    depth = min(_depth_for(study, _PARTNERS), _DEPTH_PER_PLAUSIBLE * n_plausible)
    depth = max(depth, _depth_for(study, _PARTNERS) / 10)
    if model.verdict != "signal":
        return Complexes(sparse.csr_array((0, n_proteins)), depth, _LEAST_LINK)
    probabilities = model.probability(ranking.scores)
    vouched = ranking.known & (study.known_complexes is None)
    pairs = RankedPairs(
        ranking.keys, ranking.scores, probabilities, vouched, study.space, n_proteins
    )
    if tune and study.known_complexes is not None:
        known = as_reference(study.known_complexes.members)
        if known.shape[0] >= _MIN_KNOWN:
            others = [_depth_for(study, own) for own in (_PARTNERS, *_OTHER_PARTNERS)]
            return _best_for(known, pairs, list(dict.fromkeys([depth, *others])))
    return complexes_at(pairs, depth)


def complexes_at(pairs: RankedPairs, depth: float) -> Complexes:
    """The complexes of any ranked pairs, at the usual least link."""
    return next(_candidates(pairs, [depth], [_LEAST_LINK]))


def _depth_for(study: PreparedStudy, partners: int) -> float:
    """The pairs of the space that would interact if each protein had this many partners."""
    return partners * study.space.size / len(study.proteins)


def _candidates(
    pairs: RankedPairs, depths: Sequence[float], least_links: Sequence[float]
) -> Iterator[Complexes]:
    for depth in depths:
        links = pairs.links(depth)
        merges = average_linkage(links, min(least_links))
        for least in least_links:
            groups = groups_of(links, merges, least)
            groups = groups[pairs.has_tested_pair(groups)]
            yield Complexes(attachments(links, groups), depth, least)


def _best_for(known: sparse.csr_array, pairs: RankedPairs, depths: Sequence[float]) -> Complexes:
    """The first depth and the usual link stand, unless others recover ``known`` clearly better."""
    is_known = (known.sum(axis=0) > 0).astype(int)

    def merit(found: Complexes) -> float:
        members = found.members
        # A complex of other proteins may well be right, and so counts neither way.
        fit = agreement(members[members @ is_known >= members.sum(axis=1) / 2], known)
        return fit.f1 + fit.mmr

    candidates = list(_candidates(pairs, depths, [_LEAST_LINK, *_OTHER_LINKS]))
    merits = np.array([merit(own) for own in candidates])
    merits[0] *= _WORTHWHILE
    return candidates[merits.argmax()]
