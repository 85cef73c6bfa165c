"""Interaction files: PSI-MITAB 2.5 to 2.8, BioGRID TAB2 and TAB3, STRING and SIF.

Each reader yields batches that keep the file's own columns and gain these:

``protein_a``, ``protein_b``
    Every accession of the interactor, the most trusted first, joined by ``;``.
``relation``
    ``physical``, ``genetic``, ``negative`` (reported not to interact) or ``other``.
``name_a``, ``name_b``, ``taxon_a``, ``taxon_b``
    In MITAB and BioGRID: gene names, which mean something only within a species, and the species.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

import numpy as np
import polars as pl

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.delimited import require_room
from vicinal.io.mitab import iter_mitab, unquoted
from vicinal.io.tables import Table, iter_tables
from vicinal.io.text import MAX_HELD_BYTES, format_suffix, is_text, open_text

_BIOGRID_IDS = (
    "Systematic Name", "SWISS-PROT Accessions", "Entrez Gene", "REFSEQ Accessions",
    "TREMBL Accessions",
)  # fmt: skip
_SIF_LINE = "a source, a type and targets, separated by tabs or blanks"
_SIF_GENETIC = r"(?i)^(gl|gi|genetic)$"
# Cytoscape's own types, then those of Pathway Commons.
_SIF_OTHER = (
    r"(?i)^(pd|pr|rc|cr|pm|mp|controls-.*|consumption-controlled-by|catalysis-precedes"
    r"|chemical-affects|reacts-with|used-to-produce|neighbor-of)$"
)


def interaction_format(path: StrPath) -> str:
    """``mitab``, ``biogrid``, ``string`` or ``sif``; ``table`` for any other file."""
    suffix = format_suffix(path)
    if suffix in (".sif", ".mitab"):
        return suffix[1:]
    if not is_text(path):
        return "table"
    head = _head(path)
    if any("BioGRID Interaction ID" in line for line in head):
        return "biogrid"
    if any(re.match(r"\W*protein1\W+protein2\W.*combined_score", line) for line in head):
        return "string"
    if any(line.count("\t") >= 11 and re.search(r'taxid:|psi-mi:"*MI:', line) for line in head):
        return "mitab"
    return "table"


def _head(path: StrPath) -> list[str]:
    with open_text(path) as stream:
        return list(islice(filter(str.strip, stream), 20))


def iter_biogrid(path: StrPath) -> Iterator[Table]:
    """BioGRID TAB2 or TAB3. Interactor A is the bait.

    BioGRID calls the capture of an RNA and co-localisation physical, and they are ``other`` here.
    """
    has_tabs = any("\t" in line for line in _head(path))  # or a spreadsheet saved it as CSV
    for table in iter_tables(path, separator="\t" if has_tabs else None, quoted=not has_tabs):
        cells = unquoted(table).frame.select(pl.when(pl.all() != "-").then(pl.all()))
        table = replace(table, frame=cells)
        system = table.text("Experimental System").fill_null("")
        kind = table.text("Experimental System Type").str.to_lowercase()
        is_other = system.str.contains("RNA|(?i:co-?locali[sz]ation)")
        added = {
            "relation": pl.when(kind.is_in(["physical", "genetic"]) & ~is_other)
            .then(kind)
            .otherwise(pl.lit("other"))
        }
        is_tab2 = "Organism Interactor A" in table.columns
        for side in "AB":
            accessions = [
                table.text(f"{column} Interactor {side}").str.replace_all(r"\|", ";")
                for column in _BIOGRID_IDS
                if not (is_tab2 and column.endswith("Accessions"))
            ]
            end, organism = side.lower(), "Organism" if is_tab2 else "Organism ID"
            added[f"protein_{end}"] = pl.concat_str(accessions, separator=";", ignore_nulls=True)
            added[f"name_{end}"] = pl.lit(table.text(f"Official Symbol Interactor {side}"))
            added[f"taxon_{end}"] = pl.lit(table.text(f"{organism} Interactor {side}"))
        yield replace(table, frame=cells.with_columns(**added))


def iter_string(path: StrPath) -> Iterator[Table]:
    """Any of STRING's links files. Ids keep their taxon prefix, and both directions are listed."""
    for table in iter_tables(path):
        ends = {"protein_a": table.text("protein1"), "protein_b": table.text("protein2")}
        yield replace(table, frame=table.frame.with_columns(**ends, relation=pl.lit("physical")))


def iter_sif(path: StrPath) -> Iterator[Table]:
    """Cytoscape's simple format: a source, a type and any number of targets on each line."""
    with open_text(path, MAX_HELD_BYTES) as stream:
        lines = stream.readlines()
    separator = "\t" if any("\t" in line.strip() for line in lines) else None
    rows, numbers = [], []
    for number, line in enumerate(lines, start=1):
        cells = [text for cell in line.split(separator) if (text := cell.strip().strip('"'))]
        if len(cells) < 2 or cells[0].startswith("#"):  # a lone node has no edge
            continue
        if len(cells) == 2:
            raise InputError(f"a SIF line has {_SIF_LINE}", path, line=number)
        source, kind, *targets = cells
        rows += [(source, kind, target) for target in targets]
        numbers += [number] * len(targets)
    if not rows:
        raise InputError(f"no line has {_SIF_LINE}", path)
    require_room(150 * len(rows), path)
    schema = dict.fromkeys(["protein_a", "type", "protein_b"], pl.String)
    frame = pl.DataFrame(rows, schema, orient="row").with_columns(
        relation=pl.when(pl.col("type").str.contains(_SIF_GENETIC))
        .then(pl.lit("genetic"))
        .when(pl.col("type").str.contains(_SIF_OTHER))
        .then(pl.lit("other"))
        .otherwise(pl.lit("physical"))
    )
    yield Table(frame, Path(path), np.array(numbers, np.int64), from_text=True)


READERS: dict[str, Callable[[StrPath], Iterator[Table]]] = {
    "mitab": iter_mitab,
    "biogrid": iter_biogrid,
    "string": iter_string,
    "sif": iter_sif,
}
