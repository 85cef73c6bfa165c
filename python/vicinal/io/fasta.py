"""Protein sequences in FASTA files, and pairs of them as ColabFold reads them."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath, check_replaceable, replacing
from vicinal.io.text import open_text
from vicinal.names import UNIPROT, Matcher

_DECOY = re.compile(r"(rev|reverse|decoy|xxx)_", re.IGNORECASE)
_VARIANT = re.compile(rf"{UNIPROT}[-#](\d|PRO_)")
_GENE = re.compile(r"\b(?:GN=|gene[:=]|gene_symbol:|locus_tag=)([^\s\]]+)")
_SPECIES = re.compile(r"\bOX=(\d+)")
_PAIRED_LINE = re.compile(rb">[\w.-]+__[\w.-]+|[A-Z]+:[A-Z]+")
_LEAST_NUCLEOTIDES = 50


def read_sequences(path: StrPath, matcher: Matcher, wanted: Collection[int]) -> dict[int, str]:
    """The sequence of each ``wanted`` place of ``matcher`` that the file has.

    A record is found by its id or, failing that, by its gene in the file's main species. Of
    several, the one with the very id wins, then a canonical one, a reviewed one, and the longest.
    """
    species: Counter[str] = Counter()
    found: list[tuple[int, str | None, tuple[bool | int, ...], str]] = []
    for header, lines in _records(path):
        if not header or _DECOY.match(header):
            continue
        name, taxon = header.split()[0], "".join(_SPECIES.findall(header)[:1])
        species[taxon] += 1
        by_id = matcher.find(name)
        places = [by_id] if by_id >= 0 else map(matcher.find, _GENE.findall(header))
        for place in filter(wanted.__contains__, places):
            sequence = "".join("".join(lines).split()).upper().removesuffix("*")
            _check_protein(sequence, name, path)
            is_exact = matcher.ids[place].partition(";")[0] in (name, *name.split("|"))
            merit = (by_id >= 0, is_exact, not _VARIANT.search(name), name.startswith("sp|"))
            if sequence and "*" not in sequence:  # a stop inside is no protein to fold
                found.append(
                    (place, None if by_id >= 0 else taxon, (*merit, len(sequence)), sequence)
                )
    main = (None, *(taxon for taxon, _ in species.most_common(1)))
    found.sort(key=lambda own: own[2])
    return {place: sequence for place, taxon, _, sequence in found if taxon in main}


def write_paired(path: StrPath, pairs: Iterable[tuple[str, str, str]]) -> None:
    """A record for each name and its two sequences, which a colon separates."""
    with replacing(path) as scratch:
        scratch.write_bytes("".join(f">{name}\n{a}:{b}\n" for name, a, b in pairs).encode())


def check_paired_replaceable(path: StrPath) -> None:
    """Fail if ``path`` holds anything but what `write_paired` wrote."""

    def is_own(file: Path) -> bool:
        with file.open("rb") as stream:
            return all(_PAIRED_LINE.fullmatch(line.strip()) for line in stream)

    check_replaceable(path, is_own, "a file of paired sequences")


def _records(path: StrPath) -> Iterator[tuple[str, list[str]]]:
    header: str | None = None
    lines: list[str] = []
    with open_text(path) as stream:
        for number, line in enumerate(map(str.strip, stream), start=1):
            if line.startswith(">"):
                if header is not None:
                    yield header, lines
                header, lines = line[1:].strip(), []
            elif line and line[0] not in ";#":
                if header is None:
                    raise InputError(f"this is not FASTA: line {number} comes before any '>'", path)
                lines.append(line)
    if header is None:
        raise InputError("this file has no sequence", path)
    yield header, lines


def _check_protein(sequence: str, name: str, path: StrPath) -> None:
    if stray := re.search(r"[^A-Z*]", sequence):
        raise InputError(f"the sequence of {name} has {stray[0]!r}, which is no amino acid", path)
    if len(sequence) >= _LEAST_NUCLEOTIDES and set(sequence) <= set("ACGTUN"):
        raise InputError(f"the sequence of {name} is DNA or RNA; give the proteins' FASTA", path)
