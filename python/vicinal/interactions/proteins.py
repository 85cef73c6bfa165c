"""The proteins of a study, and the many ids by which files call them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.interactions.pairs import Keys, pair_ends
from vicinal.io.tables import match_cells
from vicinal.names import AMBIGUOUS, UNKNOWN, Matcher

type Columns = Iterable[Iterable[tuple[str, str]]]


@dataclass(frozen=True)
class Proteins:
    """The proteins of a study, sorted by id. Everything else refers to them by index.

    Attributes
    ----------
    ids, names
        A protein without a name has its id for one.
    aliases
        Those of its `Matcher`.
    """

    ids: list[str]
    names: list[str]
    aliases: dict[str, int]

    @classmethod
    def build(
        cls, names: dict[str, str | None], alias_columns: Columns = (), *, spellings: Columns = ()
    ) -> Proteins:
        """Build from each id's name and from columns of (protein, alias), the most trusted first.

        An id outranks a name, a name outranks the columns, and each column outranks the next. A
        spelling that two proteins share at its best rank is ambiguous.

        Parameters
        ----------
        spellings
            Columns of (id, how else the list of proteins writes it), which come first.
        """
        ids = sorted(names)
        shown = [names[protein] or protein for protein in ids]
        listed = Matcher.of(ids)
        listed.learn((name, index) for index, name in enumerate(shown))
        for column in spellings:
            listed.learn([(spelling, listed.lookup(protein)) for protein, spelling in column])
        # Never through an alias: a protein outside the study may be another's former name.
        index_of = cache(lambda protein: max(listed.find(protein), UNKNOWN))
        matcher = Matcher(ids, dict(listed.aliases))
        for column in alias_columns:
            matcher.learn((alias, index_of(protein)) for protein, alias in column)
        return cls(ids, shown, matcher.aliases)

    @cached_property
    def matcher(self) -> Matcher:
        return Matcher(self.ids, self.aliases)

    def __len__(self) -> int:
        return len(self.ids)

    def resolve(self, ids: pl.Series | Sequence[str]) -> NDArray[np.int32]:
        """The index of each id; `UNKNOWN` or `AMBIGUOUS`, both negative, if it has none."""
        return match_cells(self.matcher, ids)

    def index(self, protein: str) -> int:
        """The index of one protein, by any of its ids or names."""
        if (found := self.matcher.find(protein := str(protein))) == AMBIGUOUS:
            raise InputError(f"{protein!r} names several proteins; give the id of one")
        if found == UNKNOWN:
            close = get_close_matches(protein.upper(), self.names, n=1, cutoff=0.75)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise InputError(f"the study has no protein {protein!r}{hint}")
        return found

    def frame(self, keys: Keys) -> pl.DataFrame:
        """``protein_a``, ``protein_b``, ``name_a`` and ``name_b`` for each pair."""
        return self.frame_of(*pair_ends(keys))

    def frame_of(self, a: NDArray[np.integer], b: NDArray[np.integer]) -> pl.DataFrame:
        """As `frame`, with the proteins in the order given."""
        ids, names = self._columns
        return pl.DataFrame(
            {"protein_a": ids[a], "protein_b": ids[b], "name_a": names[a], "name_b": names[b]}
        )

    @cached_property
    def _columns(self) -> tuple[pl.Series, pl.Series]:
        return pl.Series(self.ids), pl.Series(self.names)
