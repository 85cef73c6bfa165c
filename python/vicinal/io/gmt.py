"""Gene sets in the GMT format: a name, a description and the members, one set a line."""

import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.layout import csv
from vicinal.io.text import MAX_HELD_BYTES, format_suffix, is_text, open_text
from vicinal.names import Matcher

_NO_DESCRIPTION = re.compile(r"(?i)|-|na|n/a|null|none|https?://.*")
_HEAD_LINES = 200
_WEIGHT = re.compile(r",\s*-?\d+(\.\d+)?$")  # Enrichr's TP53,1.0


class GeneSet(NamedTuple):
    """One line of a GMT file."""

    name: str
    description: str
    genes: list[str]

    @property
    def title(self) -> str:
        """What to show: the description, unless that is a link, an id or nothing."""
        is_id = re.fullmatch(r"\S*\d{3}", self.description)
        return (
            self.name if is_id or _NO_DESCRIPTION.fullmatch(self.description) else self.description
        )


def holds_gene_sets(path: StrPath, matcher: Matcher | None, *, by_content: bool = True) -> bool:
    """Whether a file is GMT, by its name or by lines that list genes from the third cell on."""
    if _is_named_gmt(path):
        return True
    if not (by_content and is_text(path)):
        return False
    rows = [cells for _, cells in islice(_rows(path), _HEAD_LINES) if len(cells) > 1]
    if not rows or max(map(len, rows)) < 4:
        return False
    if 2 * len({row[0] for row in rows}) <= len(rows):
        return False
    is_undescribed = all(_NO_DESCRIPTION.fullmatch(row[1]) for row in rows)
    if matcher is None:
        is_ragged = max(map(len, rows)) > 2 * min(map(len, rows))
        return is_undescribed or (is_ragged and any(" " in row[1] for row in rows))
    n_listing = sum(_n_genes(row[2:], matcher) > 1 for row in rows)
    return n_listing > (0 if is_undescribed else sum(_n_genes(row[:1], matcher) for row in rows))


def _is_named_gmt(path: StrPath) -> bool:
    return format_suffix(path) == ".gmt" or ".gmt." in Path(path).name.lower()


def _n_genes(cells: list[str], matcher: Matcher) -> int:
    places = {matcher.find(_WEIGHT.sub("", cell)) for cell in cells[:500] if ";" not in cell}
    return sum(place >= 0 for place in places)


def read_gmt(path: StrPath, matcher: Matcher | None = None) -> list[GeneSet]:
    """Read every set. The empty cells with which a spreadsheet pads short lines are ignored.

    A file under another name may lack the descriptions, which ``matcher`` then shows.
    """
    sets = []
    for number, cells in _rows(path):
        if len(cells) < 2 or not cells[0]:
            raise InputError(
                "a GMT line holds a name, a description and the genes, separated by tabs",
                path,
                line=number,
            )
        genes = [_WEIGHT.sub("", gene) if "," in gene else gene for gene in cells[2:] if gene]
        sets.append(GeneSet(cells[0], cells[1], genes))
    if not any(gene_set.genes for gene_set in sets):
        raise InputError("the file holds no gene sets", path)
    if matcher and not _is_named_gmt(path):
        n_seconds = sum(_n_genes([own.description], matcher) for own in sets)
        if 2 * n_seconds >= max(1, sum(_n_genes(own.genes[:1], matcher) for own in sets)):
            return [GeneSet(own.name, "", [own.description, *own.genes]) for own in sets]
    return sets


def _rows(path: StrPath) -> Iterator[tuple[int, list[str]]]:
    with open_text(path, MAX_HELD_BYTES) as stream:
        head = list(islice(stream, _HEAD_LINES))
        filled = [line for line in head if line.strip() and not line.startswith("#")]
        saved_with = (
            own for own in ",;" if all(re.match(f"([^,;]*{own}){{2}}", s) for s in filled)
        )
        mark = None if any("\t" in line for line in filled) else next(saved_with, None)
        for number, line in enumerate(chain(head, stream), start=1):
            try:
                cut = next(csv.reader([line], delimiter=mark), []) if mark else line.split("\t")
            except csv.Error as error:
                raise InputError(str(error), path, line=number) from None
            cells = [_unquoted(cell.strip()) for cell in cut]
            if any(cells) and not line.startswith("#"):
                yield number, cells


def _unquoted(cell: str) -> str:
    """GMT encloses no cell in quotation marks, but a spreadsheet that saves it does."""
    is_enclosed = len(cell) > 1 and cell[0] == cell[-1] == '"'
    return cell[1:-1].replace('""', '"').strip() if is_enclosed else cell
