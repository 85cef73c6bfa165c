"""What a source needs while it is read, and the account that it gives of itself."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.arrays import Mask
from vicinal.errors import InputError
from vicinal.interactions.proteins import Proteins
from vicinal.names import AMBIGUOUS, date_like

LEAST_MATCHED_SHARE = 0.05
_PHYSICAL_KINDS = ("screen", "purifications", "cofractionation")


@dataclass(frozen=True)
class SourceReport:
    """What became of one source, or of the known interactions.

    Attributes
    ----------
    rows_read, set_aside
        The rows of the files, and how many were left out for each reason.
    unknown_ids, ambiguous_ids, date_like_ids
        The ids that matched no protein, or several; and those that a spreadsheet made dates of.
    proteins, coverage
        How many of the study's proteins it names, and their share.
    known_measured
        The share of the known interactions for which its first attribute has a value.
    known_supported, random_supported
        The share of the known interactions, and of random pairs, that it lists or links. ``None``
        for a source that gives every pair a degree of likeness instead.
    preparation
        What was done to the values of a matrix, a sentence each.
    physical
        Whether it is an experiment on physical association, where its kind does not decide that.
    """

    name: str
    kind: str
    files: list[str]
    rows_read: int
    set_aside: dict[str, int]
    unknown_ids: list[str]
    ambiguous_ids: list[str]
    date_like_ids: list[str]
    proteins: int
    coverage: float
    known_measured: float | None = None
    known_supported: float | None = None
    random_supported: float | None = None
    preparation: list[str] = field(default_factory=list)
    physical: bool | None = None

    @property
    def is_physical(self) -> bool:
        return self.kind in _PHYSICAL_KINDS if self.physical is None else self.physical

    @property
    def unresolved_ids(self) -> list[str]:
        """Every id that could not be used."""
        return [*self.unknown_ids, *self.ambiguous_ids, *self.date_like_ids]


@dataclass
class Reading:
    """Handed to a source as it is read: resolves its ids, and keeps count of what is lost.

    Attributes
    ----------
    taxa
        The species of the study, if it names them.
    rows_read, set_aside, preparation
        A source adds to these.
    """

    proteins: Proteins
    taxa: Sequence[int] = ()
    n_jobs: int | None = -1
    rows_read: int = 0
    set_aside: Counter[str] = field(default_factory=Counter)
    preparation: list[str] = field(default_factory=list)
    _matched: set[int] = field(default_factory=set)
    _unresolved: dict[str, int] = field(default_factory=dict)

    def resolve(self, ids: pl.Series | Sequence[str]) -> NDArray[np.int32]:
        """The index of each id, negative where there is none. The report lists those."""
        indices = self.proteins.resolve(ids)
        self.note(ids, indices)
        return indices

    def note(self, ids: pl.Series | Sequence[str], indices: NDArray[np.int32]) -> None:
        """Count ids that were resolved in another way."""
        self._matched.update(np.flatnonzero(np.bincount(indices[indices >= 0])).tolist())
        lost = pl.DataFrame({"id": pl.Series(ids, dtype=pl.String), "index": indices})
        lost = lost.filter(pl.col("index") < 0, pl.col("id") != "").unique()
        self._unresolved.update(lost.iter_rows())

    def keep(self, wanted: Mask, reason: str) -> Mask:
        """Count the rows that are not ``wanted`` under ``reason``, and hand the mask back."""
        self.set_aside[reason] += int(len(wanted) - wanted.sum())
        return wanted

    def absorb(self, other: Reading) -> None:
        """Add the account of a further file."""
        self.rows_read += other.rows_read
        self.set_aside.update(other.set_aside)
        self.preparation += other.preparation
        self._matched |= other._matched
        self._unresolved |= other._unresolved

    def report(self, name: str, kind: str, files: list[str]) -> SourceReport:
        """Close the account. A source that matches almost no protein is an error."""
        ambiguous = {text for text, index in self._unresolved.items() if index == AMBIGUOUS}
        dates = set(date_like(list(self._unresolved))) - ambiguous
        matched, n_ids = len(self._matched), len(self._matched) + len(self._unresolved)
        place = ", ".join(files) or None
        if not n_ids:
            reasons = "; ".join(f"{n:,} {reason}" for reason, n in (+self.set_aside).items())
            raise InputError(f"no row is left for {name!r} ({reasons or 'it is empty'})", place)
        if matched < LEAST_MATCHED_SHARE * min(n_ids, len(self.proteins)):
            raise InputError(
                f"only {matched:,} of the {n_ids:,} ids of {name!r} match a protein. It has ids "
                f"like {min(self._unresolved)!r} and the study like {self.proteins.ids[0]!r}: "
                "check `columns`, or add an [[ids]] table that links them",
                place,
            )
        return SourceReport(
            name=name,
            kind=kind,
            files=files,
            rows_read=self.rows_read,
            set_aside=dict(+self.set_aside),
            unknown_ids=sorted(self._unresolved.keys() - ambiguous - dates),
            ambiguous_ids=sorted(ambiguous),
            date_like_ids=sorted(dates),
            preparation=self.preparation,
            proteins=matched,
            coverage=matched / len(self.proteins),
        )
