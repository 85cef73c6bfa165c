"""The one matcher of ids, for studies, maps and networks. docs/formats.md has its rules."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

UNKNOWN, AMBIGUOUS = -1, -2

UNIPROT = r"(?:[OPQ]\d[A-Z\d]{3}\d|[A-NR-Z]\d(?:[A-Z][A-Z\d]{2}\d){1,2})"
# Wrappings that leave the protein the same, outermost first. The group is what remains.
_WRAPPINGS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"'(.+)",  # what keeps a cell of our own tables from being run as a formula
        r"(.+)\(\d+\)",  # stoichiometry: P12345(2)
        r"(?:sp|tr)\|([^|]+)\|.*",  # a FASTA header
        r"([^|\s]+) ?\| ?(?:organism|gene|transcript)=.*",  # VEuPathDB's
        r"(?:uniprot(?:kb|/swiss-prot)?|swp|refseq|ensembl|sgd|string):(.+)",
        r"(?:entrez(?: gene/locuslink)?|ncbigene|geneid):(.+)",
        r"(\d+)[.,]0+",  # a number that was saved as a decimal
        r"\d+\.(\D.*)",  # STRING's taxon
        rf"({UNIPROT})(?:-\d+)?(?:[-#]PRO_\d+)?",  # isoform and chain
        r"((?:ENS[A-Z]+|[NXYW][PMR]_|AT[1-5CM]G)\d+)\.\d+(?:_\d+)?",  # version
    )
]
_MARK = re.compile(r"['(|:.,#-]")  # every wrapping has one, and most ids have none
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}-\d\d"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?/\d\d?/\d{2,4}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Matcher:
    """Finds the place among ``ids`` of whatever a file calls a gene or protein.

    Attributes
    ----------
    aliases
        From every spelling, in upper case, to a place, to `AMBIGUOUS`, or to `UNKNOWN` for
        something that is known not to be among the ids.
    """

    ids: Sequence[str]
    aliases: dict[str, int]

    @classmethod
    def of(cls, ids: Sequence[str]) -> Self:
        """A matcher that knows only the ids themselves."""
        return cls(ids, _by_spelling((own, place) for place, own in enumerate(ids)))

    def learn(self, spellings: Iterable[tuple[str, int]]) -> None:
        """Add aliases of one rank, below all the earlier ones."""
        for spelling, place in _by_spelling(spellings).items():
            self.aliases.setdefault(spelling, place)

    def lookup(self, spelling: str) -> int:
        """The place of an id or alias as it stands, in any case."""
        return self._exact.get(spelling, self.aliases.get(spelling.upper(), UNKNOWN))

    def find(self, cell: str) -> int:
        """As `lookup`, but through wrappings. A group ``P1;P2`` is its first known member."""
        verdict = UNKNOWN
        for spelling in _spellings(cell):
            if (place := self.lookup(spelling)) >= 0:
                return place
            verdict = min(verdict, place)
        if verdict == UNKNOWN and self._unwrapped:
            places = (self._unwrapped.get(own.upper(), UNKNOWN) for own in _spellings(cell))
            return next((place for place in places if place != UNKNOWN), UNKNOWN)
        return verdict

    def place_records(self, records: Sequence[Sequence[str]], *, by_synonym: bool) -> list[int]:
        """The place of each record of an id, a symbol and synonyms, as GO's files have them.

        The products of one gene share its symbol, and so its place. A synonym may claim only a
        place that no record has by id or symbol.
        """
        places = [self.find(";".join(names[:2])) for names in records]
        if not by_synonym:
            return places
        taken = set(places)
        for row, names in enumerate(records):
            if places[row] < 0:
                free = (own for own in map(self.find, names[2:]) if own >= 0 and own not in taken)
                places[row] = next(free, places[row])
        return places

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {own: place for place, own in enumerate(self.ids)}

    @cached_property
    def _unwrapped(self) -> dict[str, int]:
        """What remains of the ids' own wrappings, which ranks below every alias.

        The member that leads a group outranks the later members of other groups.
        """
        found: dict[str, int] = {}
        wrapped = [(own, n) for n, own in enumerate(self.ids) if ";" in own or _MARK.search(own)]
        for cells in (wrapped, [(own.partition(";")[0], place) for own, place in wrapped]):
            spellings = ((s, place) for cell, place in cells for s in _spellings(cell))
            found |= _by_spelling(pair for pair in spellings if pair[0] not in self._exact)
        return found


def accessions(cell: str) -> list[str]:
    """The distinct members of a group, or the one id, without any wrapping."""
    members = filter(None, map(str.strip, cell.split(";")))
    return list(dict.fromkeys([*_spellings(member)][-1] for member in members))


def date_like(ids: Sequence[str]) -> list[str]:
    """The ids that look like a spreadsheet's work, such as ``1-Mar`` for MARCH1."""
    return [name for name in ids if _DATE.fullmatch(name)]


def _by_spelling(spellings: Iterable[tuple[str, int]]) -> dict[str, int]:
    places: dict[str, int] = {}
    for spelling, place in spellings:
        key = spelling.upper()
        places[key] = place if places.get(key, place) == place else AMBIGUOUS
    return places


def _spellings(cell: str) -> Iterator[str]:
    """The cell as it stands, then each member of a group, unwrapped step by step."""
    yield cell
    for member in filter(None, map(str.strip, cell.split(";"))):
        yield member
        for wrapping in _WRAPPINGS if _MARK.search(member) else ():
            if match := wrapping.fullmatch(member):
                yield (member := match[1])
