"""Gene Ontology annotation files: GAF 1.0 to 2.2, and SGD's GO slim mapping."""

from collections.abc import Iterator
from typing import NamedTuple

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.text import MAX_HELD_BYTES, open_text

ASPECTS = {"P": "process", "F": "function", "C": "component"}
_GAF_FIELDS = 11  # the fewest; writers often drop trailing empty fields
_SLIM_FIELDS = 7
_COMMENT = ("!", '"!')


class Annotation(NamedTuple):
    """One gene's link to one term."""

    gene: str
    """The database's own id."""
    symbol: str
    synonyms: str
    """Separated by ``|``."""
    term: str
    aspect: str
    """``process``, ``function`` or ``component``."""
    evidence: str
    negated: bool
    """True if ``NOT`` is among the qualifiers."""
    term_name: str = ""
    only_nearby: bool = False
    """True if the gene's product only ``colocalizes_with`` the term."""
    kind: str = ""
    """What is annotated: ``protein``, ``gene``, ``protein_complex``, ``tRNA`` and so on."""
    taxon: str = ""
    """NCBI's id of its species. A second one in the file is that of a host, and is not kept."""


def holds_go_annotations(path: StrPath) -> bool:
    """Whether the file starts as a GAF or a GO slim mapping does."""
    with open_text(path) as stream:
        line = next((line for line in stream if line.strip()), "")
    fields = _fields(line)
    return line.startswith(_COMMENT) or _is_gaf(fields) or _is_slim(fields)


def read_gaf(path: StrPath) -> Iterator[Annotation]:
    """Yield every row of a GAF file or of a GO slim mapping, unfiltered."""
    found = False
    with open_text(path, MAX_HELD_BYTES) as stream:
        for number, line in enumerate(stream, start=1):
            if line.startswith(_COMMENT) or not line.strip():
                continue
            fields = _fields(line)
            if _is_gaf(fields):
                annotation = _from_gaf(fields)
            elif _is_slim(fields):
                annotation = _from_slim(fields)
            else:
                raise InputError(
                    "not a GAF row, which has 15 or 17 fields separated by tabs, with P, F or C "
                    f"in the ninth; this has {len(fields)}",
                    path,
                    line=number,
                )
            if not annotation.gene:
                raise InputError("the gene's id is empty", path, line=number)
            found = True
            yield annotation
    if not found:
        raise InputError("the file holds no annotations", path)


def _fields(line: str) -> list[str]:
    fields = line.rstrip("\n").split("\t")
    return [field.strip('"') for field in fields] if '"' in line else fields  # from a spreadsheet


def _is_gaf(fields: list[str]) -> bool:
    return len(fields) >= _GAF_FIELDS and fields[8].strip() in ASPECTS


def _is_slim(fields: list[str]) -> bool:
    return len(fields) == _SLIM_FIELDS and fields[3].strip() in ASPECTS


def _from_gaf(fields: list[str]) -> Annotation:
    _, gene, symbol, qualifiers, term, _, evidence, _, aspect, _, synonyms = map(
        str.strip, fields[:_GAF_FIELDS]
    )
    kind, taxa = [*fields[_GAF_FIELDS:], "", ""][:2]
    relations = qualifiers.lower().replace("|", " ").split()
    return Annotation(
        gene,
        symbol,
        synonyms,
        term,
        ASPECTS[aspect],
        evidence,
        negated="not" in relations,
        only_nearby="colocalizes_with" in relations,
        kind=kind.strip(),
        taxon=taxa.partition("|")[0].rpartition(":")[2].strip(),
    )


def _from_slim(fields: list[str]) -> Annotation:
    gene, symbol, database_id, aspect, name, term, _ = map(str.strip, fields)
    if term.isdecimal():  # older files give bare numbers
        term = f"GO:{term:0>7}"
    return Annotation(gene, symbol, database_id, term, ASPECTS[aspect], "", False, name)
