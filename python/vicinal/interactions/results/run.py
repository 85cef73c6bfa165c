"""A study with its trained model: scores any pair, and says why."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.arrays import Floats
from vicinal.errors import InputError, Span, check_choice
from vicinal.interactions.learning.model import CrossFitModel
from vicinal.interactions.pairs import Keys, pair_keys
from vicinal.interactions.results.explain import (
    Explanation,
    Support,
    contributions,
    evidence_of,
    halves_of,
    similar_known,
)
from vicinal.interactions.results.reasons import reasons_for
from vicinal.interactions.study.data import PreparedStudy

type Ids = str | Sequence[str] | pl.Series


@dataclass(frozen=True)
class Run:
    """What a finished run knows; `vicinal.open_run` reads one from its folder.

    Parameters
    ----------
    study, model
        The evidence as it was read, and the trained model.
    cutoff
        A pair is called interacting from this score up; infinite if none is.
    n_jobs
        Threads; -1 is every core.

    Examples
    --------
    >>> import vicinal
    >>> run = vicinal.open_run("demo/run")
    >>> run.cutoff > 0
    True
    """

    study: PreparedStudy
    model: CrossFitModel
    cutoff: float
    n_jobs: int | None = -1

    @cached_property
    def support(self) -> Support:
        """Names the sources that speak for each row of attributes."""
        return Support(self.study, self.model, self.n_jobs)

    def score(self, first: Ids, second: Ids) -> pl.DataFrame:
        """``score``, ``probability``, ``interacts`` and ``known`` for pairs given by any ids.

        These are the scores of the ranking. A row is null if an id is not resolved, if both
        name one protein, or if the pair lies outside the search space. A single id is paired with
        each of the others.

        Parameters
        ----------
        first, second
            The two proteins of each pair.

        Examples
        --------
        >>> import vicinal
        >>> run = vicinal.open_run("demo/run")
        >>> run.score("XAA1", ["XAA2", "XAA3"]).shape
        (2, 4)
        """
        resolve = self.study.proteins.resolve
        a, b = (resolve([ids] if isinstance(ids, str) else ids) for ids in (first, second))
        if len(a) != len(b) and 1 not in (len(a), len(b)):
            raise InputError(f"the two lists of ids have {len(a):,} and {len(b):,} entries")
        return self.score_indices(a, b)

    def score_indices(self, a: NDArray[np.int32], b: NDArray[np.int32]) -> pl.DataFrame:
        """As `score`, for ids that have been resolved."""
        keys = pair_keys(np.maximum(a, 0), np.maximum(b, 0))
        is_valid = (a >= 0) & (b >= 0) & self.study.space.contains(keys)
        if is_valid.all():
            return self.verdicts(keys)
        places = pl.Series(np.cumsum(is_valid) - 1).set(pl.Series(~is_valid), None)
        return self.verdicts(keys[is_valid]).select(pl.all().gather(places))

    def verdicts(self, keys: Keys, scores: Floats | None = None) -> pl.DataFrame:
        """As `score`, for keys, whose scores may be at hand already."""
        if scores is None:
            scores = self.model.score_pairs(keys, self.n_jobs)
        return pl.DataFrame(
            {
                "score": scores,
                "probability": self.model.probability(scores),
                "interacts": scores >= self.cutoff,
                "known": self.study.is_known(keys),
            }
        )

    def partners(self, protein: str, count: int = 20) -> pl.DataFrame:
        """A protein's best partners in the search space, with the sources that support each.

        Parameters
        ----------
        protein
            Any id or name that the study knows.
        count
            How many partners to list.

        Examples
        --------
        >>> import vicinal
        >>> run = vicinal.open_run("demo/run")
        >>> run.partners("XAA1", 5).height
        5
        """
        check_choice("count", count, [Span(0, whole=True)])
        proteins = self.study.proteins
        own, others = proteins.index(protein), np.arange(len(proteins))
        others = others[self.study.space.contains(pair_keys(own, others))]
        if not len(others):
            raise InputError(f"no pair of the search space has {protein!r} in it")
        scores = self.model.score_pairs(pair_keys(own, others), self.n_jobs)
        best = np.argsort(-scores, kind="stable")[:count]
        keys = pair_keys(own, others[best])
        pairs = proteins.frame_of(np.full(len(best), own), others[best])
        support = self.support(self.model.rows(keys, self.n_jobs))
        return pairs.hstack(self.verdicts(keys, scores[best])).with_columns(evidence=support)

    def explain(self, first: str, second: str, n_similar: int = 5) -> Explanation:
        """A pair's evidence, what links its proteins, the parts of its score, and similar pairs.

        Parameters
        ----------
        first, second
            The two proteins.
        n_similar
            How many of the most similar known pairs to list.

        Examples
        --------
        >>> import vicinal
        >>> run = vicinal.open_run("demo/run")
        >>> run.explain("XAA1", "XAA2").sources.columns
        ['source', 'contribution']
        """
        check_choice("n_similar", n_similar, [Span(0, whole=True)])
        proteins = self.study.proteins
        a, b = np.array([proteins.index(first)]), np.array([proteins.index(second)])
        if not self.study.space.contains(key := pair_keys(a, b))[0]:
            why = "are the same protein" if a == b else "are not a pair of the search space"
            raise InputError(f"{first!r} and {second!r} {why}")
        return Explanation(
            proteins.frame_of(a, b).hstack(self.verdicts(key)),
            *contributions(self.study, self.model, key, self.n_jobs),
            evidence_of(self.model, key, self.n_jobs),
            similar_known(self.study, self.model, key, n_similar, self.n_jobs),
            halves_of(self.study, self.model, key, self.n_jobs),
            reasons_for(self.study, int(a[0]), int(b[0])),
        )
