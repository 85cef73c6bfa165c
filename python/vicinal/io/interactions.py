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
from vicinal.io.tables import PARQUET_SUFFIXES, Table, iter_tables
from vicinal.io.text import format_suffix, open_text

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
_SIF_RELATIONS = {"gl": "genetic", "gi": "genetic", "genetic": "genetic"} | dict.fromkeys(
    ["pd", "pr", "rc", "cr", "pm", "mp"], "other"
)


def interaction_format(path: StrPath) -> str:
    """``mitab``, ``biogrid``, ``string`` or ``sif``; ``table`` for any other file."""
    suffix = format_suffix(path)
    if suffix in (".sif", ".mitab"):
        return suffix[1:]
    if suffix in (*PARQUET_SUFFIXES, ".xls", ".xlsx", ".ods"):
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
        table = replace(table, frame=table.frame.rename(names))
        is_header = table.text("id_a").str.contains(r"(?i)^#|interactor\s+A").fill_null(False)
        table = select_rows(table, ~is_header.to_numpy())
        if (short := table.column("type").is_null() & table.column("confidence").is_null()).any():
            raise table.error("this row has too few of MITAB's 15 cells", short.arg_true()[0])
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
        cells = table.frame.select(pl.when(pl.all() != "-").then(pl.all()))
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
    with open_text(path) as stream:
        lines = stream.read().split("\n")
    separator = "\t" if any("\t" in line.strip() for line in lines) else None
    rows, numbers = [], []
    for number, line in enumerate(lines, start=1):
        cells = [cell.strip() for cell in line.split(separator) if cell.strip()]
        if len(cells) < 2 or line.startswith("#"):  # a lone node has no edge
            continue
        if len(cells) == 2:
            raise InputError("a SIF line has a source, a type and targets", path, line=number)
        source, kind, *targets = cells
        relation = _SIF_RELATIONS.get(kind.lower(), "physical")
        rows += [(source, kind, target, relation) for target in targets]
        numbers += [number] * len(targets)
    schema = dict.fromkeys(["protein_a", "type", "protein_b", "relation"], pl.String)
    yield Table(pl.DataFrame(rows, schema, orient="row"), Path(path), np.array(numbers, np.int64))


def select_rows(table: Table, wanted: np.ndarray) -> Table:
    """The rows that a Boolean mask picks, which still know where they stood."""
    if wanted.all():
        return table
    places = table.first_row + np.arange(len(table)) if table.lines is None else table.lines
    return replace(table, frame=table.frame.filter(wanted), lines=places[wanted])


READERS: dict[str, Callable[[StrPath], Iterator[Table]]] = {
    "mitab": iter_mitab,
    "biogrid": iter_biogrid,
    "string": iter_string,
    "sif": iter_sif,
}
