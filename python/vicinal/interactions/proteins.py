"""The proteins of a study, and the many ids by which files call them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.errors import InputError
from vicinal.interactions.pairs import Keys, pair_ends

UNKNOWN, AMBIGUOUS = -1, -2
_FEW_IDS = 100

_UNIPROT = r"(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})"
# Wrappings that leave the protein the same, outermost first. The group is what remains.
_WRAPPINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(.+)\(\d+\)",  # stoichiometry: P12345(2)
        r"(?:sp|tr)\|([^|]+)\|.*",  # a FASTA header
        r"(?:uniprot(?:kb)?|swp|refseq|ensembl|sgd|entrez gene/locuslink):(.+)",
        r"\d+\.(\D.*)",  # STRING's taxon
        rf"({_UNIPROT})(?:-\d+)?(?:[-#]PRO_\d+)?",  # isoform and chain
        r"((?:ENS[A-Z]+|[NXYW][PM]_)\d+)\.\d+",  # version
    )
]


@dataclass(frozen=True)
class Proteins:
    """The proteins of a study, sorted by id. Everything else refers to them by index.

    Attributes
    ----------
    ids, names
        A protein without a name has its id for one.
    aliases
        From every other spelling to an index, to `AMBIGUOUS`, or to `UNKNOWN` for a protein that
        the id table knows and the study leaves out.
    """

    ids: list[str]
    names: list[str]
    aliases: dict[str, int] = field(default_factory=dict)

    @classmethod
    def build(
        cls, names: dict[str, str | None], alias_columns: Iterable[Iterable[tuple[str, str]]] = ()
    ) -> Proteins:
        """Build from each id's name and from columns of (protein, alias), the most trusted first.

        An id outranks a name, a name outranks the columns, and each column outranks the next. A
        spelling that two proteins share at its best rank is ambiguous.
        """
        ids = sorted(names)
        shown = [names[protein] or protein for protein in ids]
        proteins = cls(ids, shown)
        proteins._learn((protein, index) for index, protein in enumerate(ids))
        proteins._learn((name, index) for index, name in enumerate(shown))
        for column in alias_columns:
            proteins._learn([(alias, proteins._owner(owner)) for owner, alias in column])
        return proteins

    def __len__(self) -> int:
        return len(self.ids)

    def resolve(self, ids: pl.Series | Sequence[str]) -> NDArray[np.int32]:
        """The index of each id; `UNKNOWN` or `AMBIGUOUS`, both negative, if it has none."""
        cells = pl.Series(ids, dtype=pl.String, strict=False)
        if len(cells) <= _FEW_IDS:
            return np.array([self.find(cell or "") for cell in cells.to_list()], dtype=np.int32)
        cells = cells.fill_null("")
        distinct = cells.unique()
        found = pl.Series([self.find(cell) for cell in distinct.to_list()], dtype=pl.Int32)
        return (
            cells.replace_strict(distinct, found, return_dtype=pl.Int32)
            .to_numpy(writable=True)
            .astype(np.int32, copy=False)
        )

    def index(self, protein: str) -> int:
        """The index of one protein, by any of its ids or names."""
        if (found := self.find(protein)) == AMBIGUOUS:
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

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {protein: index for index, protein in enumerate(self.ids)}

    def _owner(self, protein: str) -> int:
        # Never through an alias: a protein outside the study may be another's former name.
        index = self._exact.get(protein, self.aliases.get(protein.upper(), UNKNOWN))
        if index >= 0 and protein.upper() in (self.ids[index].upper(), self.names[index].upper()):
            return index
        return UNKNOWN

    def _learn(self, spellings: Iterable[tuple[str, int]]) -> None:
        rank: dict[str, int] = {}
        for spelling, index in spellings:
            key = spelling.upper()
            rank[key] = index if rank.get(key, index) == index else AMBIGUOUS
        for key, index in rank.items():
            self.aliases.setdefault(key, index)

    def find(self, cell: str) -> int:
        """As `resolve`, for one id. A group such as ``P1;P2`` is its first member in the study."""
        verdict = UNKNOWN
        for spelling in _spellings(cell):
            index = self._exact.get(spelling, self.aliases.get(spelling.upper(), UNKNOWN))
            if index >= 0:
                return index
            verdict = min(verdict, index)
        return verdict


def _spellings(cell: str) -> Iterator[str]:
    """The cell as it stands, then each member of a group, unwrapped step by step."""
    yield cell
    for member in map(str.strip, cell.split(";")):
        yield member
        for wrapping in _WRAPPINGS:
            if match := wrapping.fullmatch(member):
                yield (member := match[1])
