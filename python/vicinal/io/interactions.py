"""Interaction files: PSI-MITAB 2.5 to 2.8, BioGRID TAB3, STRING and SIF.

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
from vicinal.io.tables import Table, iter_tables
from vicinal.io.text import MAX_HELD_BYTES, format_suffix, is_text, open_text

_MITAB_COLUMNS = {
    1: "id_a", 2: "id_b", 3: "other_ids_a", 4: "other_ids_b", 5: "aliases_a", 6: "aliases_b",
    7: "method", 8: "author", 9: "publication", 10: "species_a", 11: "species_b", 12: "type",
    13: "database", 14: "interaction", 15: "confidence", 16: "expansion", 19: "role_a",
    20: "role_b", 21: "molecule_a", 22: "molecule_b", 36: "negative",
}  # fmt: skip
_MITAB_25_WIDTH, _MITAB_26_WIDTH = 15, 36
# One `database:value(description)` of a cell. Bars and brackets between quotes are plain text.
_MITAB_FIELD = r'(?:"(?:[^"\\]|\\.)*"|[^|"])+'
_MITAB_VALUE = r'^\s*(?:(?:"[^"]*"|[^:"(]*):)?\s*"?((?:[^"(\\]|\\.)*)'
_GENETIC = r"(?i)genetic|synthetic|suppress|MI:0208|MI:079[4-9]|MI:080[0-2]"
_COLOCALIZATION = "MI:0403"
_PROTEIN_OR_GENE = r"^-$|MI:032[679]|MI:0250"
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
    with open_text(path) as stream:
        head = list(islice(filter(str.strip, stream), 20))
    if any("BioGRID Interaction ID" in line for line in head):
        return "biogrid"
    if any(re.match(r"\W*protein1\W+protein2\W.*combined_score", line) for line in head):
        return "string"
    if any(line.count("\t") >= 11 and re.search(r'taxid:|psi-mi:"*MI:', line) for line in head):
        return "mitab"
    return "table"


def iter_mitab(path: StrPath) -> Iterator[Table]:
    """PSI-MITAB. Where the file gives experimental roles, the bait comes first."""
    for table in iter_tables(path, header=False, separator="\t", quoted=False, ragged=True):
        width = len(table.columns)
        if width < _MITAB_25_WIDTH:
            raise table.error(f"MITAB has at least 15 columns separated by tabs; this has {width}")
        # Columns past the fifteenth of a 2.5 file are its publisher's own.
        standard = width if width >= _MITAB_26_WIDTH else _MITAB_25_WIDTH
        names = {f"column_{k}": name for k, name in _MITAB_COLUMNS.items() if k <= standard}
        table = _unquoted(replace(table, frame=table.frame.rename(names)))
        is_header = table.text("id_a").str.contains(r"(?i)^#|interactor\s+A").fill_null(False)
        table = table.filter(~is_header.to_numpy())
        if (short := table.column("type").is_null() & table.column("confidence").is_null()).any():
            raise table.error("this row has too few of MITAB's 15 cells", short.arg_true()[0])
        for column in ("publication", "type"):  # on either side of the two species
            if (shifted := table.column(column).str.starts_with("taxid:")).any():
                cause = "a cell is missing or added: MITAB has the species in columns 10 and 11"
                raise table.error(cause, shifted.arg_true()[0])
        yield replace(table, frame=_interpret_mitab(table.frame))


def _interpret_mitab(frame: pl.DataFrame) -> pl.DataFrame:
    def says(column: str, pattern: str) -> pl.Expr:
        cells = pl.col(column).fill_null("-") if column in frame.columns else pl.lit("-")
        return cells.str.contains(pattern)

    def values(*columns: str, names: bool) -> pl.Expr:
        cells = pl.concat_str(columns, separator="|", ignore_nulls=True)
        is_name = pl.element().str.contains(r"(?i)\((gene name|locus name|orf name)\)|locuslink:\D")
        is_id = ~pl.element().str.contains(r"(?i)synonym|display_|^\s*-\s*$") & ~is_name
        wanted = pl.element().filter(is_name if names else is_id)
        wanted = wanted.str.extract(_MITAB_VALUE).str.strip_chars()
        return cells.str.extract_all(_MITAB_FIELD).list.eval(wanted).list.join(";")

    def is_protein(side: str) -> pl.Expr:
        is_absent_or_chemical = says(f"id_{side}", r"(?i)^-$|^\s*(chebi|chembl|pubchem)")
        return ~is_absent_or_chemical & says(f"molecule_{side}", _PROTEIN_OR_GENE)

    fields: dict[str, Callable[[str], pl.Expr]] = {
        "protein": lambda side: values(f"id_{side}", f"other_ids_{side}", names=False),
        "name": lambda side: values(f"other_ids_{side}", f"aliases_{side}", names=True),
        "taxon": lambda side: pl.col(f"species_{side}").str.extract(r"taxid:\W*?(-?\d+)"),
    }
    bait_is_second = says("role_b", "MI:0496") & ~says("role_a", "MI:0496")
    # DIP gives a type for each experiment, and one physical experiment is enough.
    types = pl.col("type").fill_null("-").str.extract_all(_MITAB_FIELD)
    is_physical = types.list.eval(
        ~pl.element().str.contains(f"{_GENETIC}|{_COLOCALIZATION}")
    ).list.any()
    is_negative = says("negative", r"(?i)^true$")
    return frame.with_columns(
        relation=pl.when(~(is_protein("a") & is_protein("b")))
        .then(pl.lit("other"))
        .when(is_physical)
        .then(pl.when(is_negative).then(pl.lit("negative")).otherwise(pl.lit("physical")))
        .when(says("type", _GENETIC) & ~is_negative)
        .then(pl.lit("genetic"))
        .otherwise(pl.lit("other")),
        score=pl.col("confidence").str.extract(r"(?i)score:\"?(-?\d*\.?\d+(?:e[-+]?\d+)?)"),
        **{
            f"{field}_{side}": pl.when(bait_is_second).then(of(other)).otherwise(of(side))
            for field, of in fields.items()
            for side, other in ("ab", "ba")
        },
    )


def iter_biogrid(path: StrPath) -> Iterator[Table]:
    """BioGRID TAB3. Interactor A is the bait; capture of an RNA is not a physical interaction."""
    for table in iter_tables(path, separator="\t", quoted=False):
        cells = _unquoted(table).frame.select(pl.when(pl.all() != "-").then(pl.all()))
        table = replace(table, frame=cells)
        system, kind = table.text("Experimental System"), table.text("Experimental System Type")
        added = {
            "relation": pl.when(system.str.contains("RNA"))
            .then(pl.lit("other"))
            .otherwise(kind.str.to_lowercase())
        }
        for side in "AB":
            accessions = [
                table.text(f"{column} Interactor {side}").str.replace_all(r"\|", ";")
                for column in (
                    "Systematic Name",
                    "SWISS-PROT Accessions",
                    "Entrez Gene",
                    "REFSEQ Accessions",
                    "TREMBL Accessions",
                )
            ]
            end = side.lower()
            added[f"protein_{end}"] = pl.concat_str(accessions, separator=";", ignore_nulls=True)
            added[f"name_{end}"] = pl.lit(table.text(f"Official Symbol Interactor {side}"))
            added[f"taxon_{end}"] = pl.lit(table.text(f"Organism ID Interactor {side}"))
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


def _unquoted(table: Table) -> Table:
    """These formats enclose no cell in quotation marks, but a spreadsheet that saves them does."""
    frame = table.frame
    for column in frame:
        if column.dtype == pl.String and column.str.starts_with('"').any():
            inner = column.str.extract(r'^"((?:[^"]|"")*)"$').str.replace_all('""', '"')
            frame = frame.with_columns(inner.fill_null(column).replace("", None))
    names = [name.strip('"') for name in frame.columns]
    if len(set(names)) == len(names):
        frame = frame.rename(dict(zip(frame.columns, names, strict=True)))
    return replace(table, frame=frame)


READERS: dict[str, Callable[[StrPath], Iterator[Table]]] = {
    "mitab": iter_mitab,
    "biogrid": iter_biogrid,
    "string": iter_string,
    "sif": iter_sif,
}
