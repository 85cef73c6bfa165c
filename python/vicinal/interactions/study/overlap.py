"""How far each source overlaps the known interactions, and whether it merely restates them.

An experiment does not know which interactions are known. If it finds a share of the known ones,
it finds about that share of the undiscovered ones too, and so must list at least that many other
pairs. Its *surplus* is how many other pairs it does list, over that least number.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from vicinal.arrays import Indices, Mask, Matrix, Singles
from vicinal.errors import InputError
from vicinal.interactions.attributes import Kernel, PairAttributes
from vicinal.interactions.evidence.base import Evidence
from vicinal.interactions.graphs import adjacency, neighbourhood
from vicinal.interactions.inputs.report import SourceReport
from vicinal.interactions.pairs import Keys
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.study.file import files_of

_MIN_KNOWN = 20
_MAX_KNOWN, _RANDOM_PAIRS = 20_000, 20_000
_TRUE_PAIRS_TO_SEE, _MAX_RANDOM_PAIRS = 400, 1_000_000
_CURATED = {"database", "textmining", "combined_score"}
"""STRING's channels that are made from the databases and papers that gold standards are from."""


class Overlap:
    """The attributes of known pairs beside those of random ones."""

    def __init__(self, study: PreparedStudy, n_jobs: int | None) -> None:
        self._study, self._n_jobs = study, n_jobs
        self._known_keys = study.positives[:: 1 + len(study.positives) // _MAX_KNOWN]
        self._random_keys = study.space.sample(_RANDOM_PAIRS, seed=0)
        self._known = study.attributes.rows(self._known_keys, n_jobs)
        self._random = study.attributes.rows(self._random_keys, n_jobs)

    def described(self, report: SourceReport) -> SourceReport:
        """With the shares of pairs that any of its lists has, or else its first kernel links."""
        columns = list(self._columns(report.name))
        measured = float(np.mean(~np.isnan(self._known[:, columns[0][0]])))
        columns = [(at, kernel) for at, kernel in columns if kernel.is_direct] or columns[:1]
        shares = []
        for rows in (self._known, self._random):
            found = [
                own for at, kernel in columns if (own := kernel.links(rows[:, at])) is not None
            ]
            shares.append(float(np.any(found, axis=0).mean()) if found else None)
        return replace(
            report, known_measured=measured, known_supported=shares[0], random_supported=shares[1]
        )

    def refuse_restatements(self, sources: Sequence[Evidence]) -> None:
        """Raise for the first source that has a column from which the labels can be read."""
        if len(self._known) < _MIN_KNOWN:
            return
        for source in sources:
            columns = [] if source.independent else self._columns(source.name)
            found = [(k.name, share) for at, k in columns if (share := self._restated(at, k))]
            if found:
                named = " and ".join(f"{share:.0%} in {name!r}" for name, share in found[:4])
                raise InputError(
                    f"the source {source.name!r} restates the known interactions: it has {named}. "
                    "The run would only repeat it, and overstate its precision. Remove the source, "
                    "or drop those columns from `values`, or `keep` only the rows that the known "
                    "interactions were not taken from. If it is an experiment that had no part "
                    "in them, say so with `independent = true`",
                    next(iter(files_of(source)), None),
                )

    def _columns(self, source: str) -> Iterator[tuple[int, Kernel]]:
        """Each kernel of the source, after the place of its first column."""
        at = self._study.attributes.sources.index(source)
        for kernel in self._study.attributes.kernels[source]:
            yield at, kernel
            at += len(kernel.column_names)

    def _restated(self, at: int, kernel: Kernel) -> float:
        """The share of the known interactions that the column gives away, or 0."""
        known, random = self._known[:, at], self._random[:, at]

        def linked(values: Singles) -> Mask:
            found = kernel.links(values)
            return np.zeros(len(values), dtype=bool) if found is None else found

        if recall := float(linked(known).mean()):
            usual = float(linked(random).mean())
            is_curated = kernel.name in _CURATED and recall >= max(0.25, 2 * usual)
            if kernel.is_direct and (is_curated or (recall >= 0.95 and usual < 0.02)):
                return recall
            if recall >= 0.6 and self._may_be_scarce(linked(random)):
                others = np.flatnonzero(linked(self._unlabelled[1][:, at]))
                if self._is_too_good(recall, others, at, kernel.is_direct):
                    return recall
        for sign in (1, -1):  # the labels may also hide in the values of a long list
            lowest = np.sort(_ranked(sign * known))[len(known) // 10]
            if self._may_be_scarce(_ranked(sign * random) >= lowest):
                recall = float(np.mean(_ranked(sign * known) >= lowest))
                n_others = np.sum(_ranked(sign * self._unlabelled[1][:, at]) >= lowest)
                if self._surplus(int(n_others), recall) < 0.5:
                    return recall
        return 0

    def _is_too_good(self, recall: float, others: Indices, at: int, is_direct: bool) -> bool:
        surplus = self._surplus(len(others), recall)
        if surplus < 0.5 or surplus > 2 or not is_direct:
            return surplus < 0.5
        # Its other pairs are enough only if nearly all of them are true.
        if (true_share := self._true_share(others, at)) is None:
            return recall >= 0.8 and surplus < 1.25
        return surplus * true_share < 0.3

    def _may_be_scarce(self, random: Mask) -> bool:
        """Whether so few random pairs are picked that a larger sample is worth its time."""
        expected = self._study.prevalence * len(self._random)
        return bool(np.sum(random) <= 4 * expected + 10)

    @cached_property
    def _unlabelled(self) -> tuple[Keys, Matrix]:
        """Enough unlabelled pairs to hold some hundreds of undiscovered interactions."""
        study = self._study
        wanted = _TRUE_PAIRS_TO_SEE * study.space.size / max(study.n_undiscovered, 1)
        most = min(_MAX_RANDOM_PAIRS, 50 * _MAX_RANDOM_PAIRS // len(study.attributes.names))
        keys = study.space.sample(int(np.clip(wanted, _RANDOM_PAIRS, most)), seed=1)
        keys = keys[~study.is_known(keys)]
        return keys, study.attributes.rows(keys, self._n_jobs)

    def _surplus(self, n_others: int, recall: float) -> float:
        """From the number of sampled unlabelled pairs that a column picks."""
        n_unlabelled = self._study.space.size - self._study.n_known
        # However low the prevalence, a list of the known pairs and little else is no experiment.
        n_true = max(self._study.n_undiscovered, 0.05 * len(self._study.positives))
        least = recall * n_true * len(self._unlabelled[0]) / max(n_unlabelled, 1)
        is_whole = len(self._unlabelled[0]) >= n_unlabelled
        return (n_others + 3 * (not is_whole)) / least if least else np.inf

    def _true_share(self, others: Indices, at: int) -> float | None:
        """How much these unlabelled pairs are like known ones, by the best witness, if any is good.

        The witnesses are the other sources' attributes, and known partners in common.
        """
        study, (keys, rows) = self._study, self._unlabelled
        apart = np.array(study.attributes.sources) != study.attributes.sources[at]
        samples = [own[:, apart] for own in (self._known, self._random, rows[others])]
        if study.groups is None:  # within a known complex, every pair has partners in common
            n_proteins = len(study.proteins)
            shared = neighbourhood(
                adjacency(study.positives, n_proteins), np.ones(n_proteins, bool)
            )
            graph = PairAttributes(n_proteins, {"known": shared[:1]})
            sampled = (self._known_keys, self._random_keys, keys[others])
            samples = [
                np.c_[own, graph.rows(pairs, self._n_jobs)]
                for own, pairs in zip(samples, sampled, strict=True)
            ]
        usual = np.quantile(_ranked(samples[1]), 0.95, axis=0, method="higher")
        known, random, own = (np.mean(_ranked(sample) > usual, axis=0) for sample in samples)
        if not len(usual) or (known - random).max() < 0.2:
            return None
        best = np.argmax(known - random)
        return float((own[best] - random[best]) / (known[best] - random[best]))


def _ranked(values: Singles) -> Singles:
    """With gaps below every value."""
    return np.where(np.isnan(values), -np.inf, values)
