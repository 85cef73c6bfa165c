"""Gene sets in the GMT format: a name, a description and the members, one set a line."""

from typing import NamedTuple

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.layout import csv
from vicinal.io.text import MAX_HELD_BYTES, open_text


class GeneSet(NamedTuple):
    """One line of a GMT file."""

    name: str
    description: str
    genes: list[str]


def read_gmt(path: StrPath) -> list[GeneSet]:
    """Read every set. The empty cells with which a spreadsheet pads short lines are ignored."""
    sets = []
    with open_text(path, MAX_HELD_BYTES) as stream:
        for number, line in enumerate(stream, start=1):
            if not line.strip() or line.startswith("#"):
                continue
            try:
                fields = [cell.strip() for cell in next(csv.reader([line], delimiter="\t"))]
            except csv.Error as error:
                raise InputError(str(error), path, line=number) from None
            if len(fields) < 2 or not fields[0]:
                raise InputError(
                    "a GMT line holds a name, a description and the genes, separated by tabs",
                    path,
                    line=number,
                )
            sets.append(GeneSet(fields[0], fields[1], [gene for gene in fields[2:] if gene]))
    if not any(gene_set.genes for gene_set in sets):
        raise InputError("the file holds no gene sets", path)
    return sets
