"""How much of a run's new list a later or independent list of pairs confirms."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from vicinal.errors import InputError
from vicinal.interactions.inputs.pairs import PairInput
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.pairs import Keys, locate
from vicinal.interactions.results.ranking import Ranking
from vicinal.interactions.results.run import Run
from vicinal.interactions.study.data import PreparedStudy
from vicinal.io.atomic import StrPath
from vicinal.stats.curves import precision_recall


@dataclass(frozen=True)
class Confirmation:
    """A list of pairs beside a ranking. Pairs that the run was given as known count nowhere.

    Attributes
    ----------
    n_listed, by_chance
        The list's pairs in the search space, and their share of all its new pairs.
    n_called, n_confirmed
        The new pairs that pass the cutoff, and those of them that the list has.
    depths
        For the best 100, 1,000 and so on of the new pairs: that number, and how many it has.
    average_precision
        Of the list's pairs against random ones, at the study's prevalence.
    """

    file: str
    n_listed: int
    by_chance: float
    n_called: int
    n_confirmed: int
    depths: list[tuple[int, int]]
    average_precision: float

    def lines(self) -> list[str]:
        lines = [
            f"{self.file} has {self.n_listed:,} pairs that the run did not know, and they rank "
            f"with an average precision of {self.average_precision:.3f}."
        ]
        if self.n_called:
            lines.append(
                f"It confirms {self.n_confirmed:,} of the {self.n_called:,} new pairs that pass "
                f"({self.n_confirmed / self.n_called:.1%}); chance would give "
                f"{self.by_chance * self.n_called:,.1f}."
            )
        found = ", ".join(f"{hits:,} of the best {depth:,}" for depth, hits in self.depths)
        return [*lines, *([f"Among new pairs, it has {found}."] if found else [])]


@dataclass(frozen=True)
class ConfirmingList:
    file: str
    keys: Keys


def read_confirming(path: StrPath, study: PreparedStudy, taxa: list[int]) -> ConfirmingList:
    """The pairs of a file that lie in the search space, and are not known already."""
    reading = Reading(study.proteins, taxa)
    keys = PairInput(file=[Path(path)]).read_keys(reading, labelled="physical")
    reading.report("the confirming list", "pairs", [str(path)])
    keys = keys[study.space.contains(keys) & ~study.is_known(keys)]
    if not len(keys):
        raise InputError("every pair here is known already, or outside the search space", path)
    return ConfirmingList(Path(path).name, keys)


def confirmation_of(run: Run, ranking: Ranking, confirming: ConfirmingList) -> Confirmation:
    listed = confirming.keys
    study, model, held = run.study, run.model, run.model.held_out
    hits = np.cumsum(np.r_[0, locate(ranking.keys[~ranking.known], listed) >= 0])
    n_called = int(np.sum(ranking.scores[~ranking.known] >= run.cutoff))
    others = (held.labels == 0) & (locate(held.keys, listed) < 0)
    curve = precision_recall(
        np.r_[np.ones(len(listed)), np.zeros(others.sum())],
        np.r_[model.score_pairs(listed, run.n_jobs), model.held_out_scores[others]],
        study.prevalence or len(listed) / study.space.size,
        np.r_[np.ones(len(listed)), held.weights[others]],
    )
    return Confirmation(
        confirming.file,
        len(listed),
        len(listed) / (study.space.size - study.n_known),
        n_called,
        int(hits[n_called]),
        [(depth, int(hits[depth])) for depth in (100, 1000, 10_000) if depth < len(hits)],
        curve.average_precision,
    )
