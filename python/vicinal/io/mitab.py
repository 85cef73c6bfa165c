"""PSI-MITAB 2.5 to 2.8.

A file of millions of rows has few different interactors and types, so each is read only once.
"""

import codecs
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.delimited import require_room
from vicinal.io.psi_mi import relation_of
from vicinal.io.tables import Table
from vicinal.io.text import open_text

_COLUMNS = {
    1: "id_a", 2: "id_b", 3: "other_ids_a", 4: "other_ids_b", 5: "aliases_a", 6: "aliases_b",
    7: "method", 8: "author", 9: "publication", 10: "species_a", 11: "species_b", 12: "type",
    13: "database", 14: "interaction", 15: "confidence", 16: "expansion", 19: "role_a",
    20: "role_b", 21: "molecule_a", 22: "molecule_b", 36: "negative",
}  # fmt: skip
_WIDTH_25, _WIDTH_26, _MAX_WIDTH = 15, 36, 1000
_BLOCK_BYTES, _SAMPLE_BYTES = 30_000_000, 200_000
_INTERACTOR = ("id", "other_ids", "aliases", "species", "molecule")
# One `database:value(description)` of a cell. Bars and brackets between quotes are plain text.
_FIELD = r'(?:"(?:[^"\\]|\\.)*"|[^|"])+'
_PARTS = (
    r'^\s*(?:(?<database>"[^"]*"|[^:"(]*):)?\s*'
    r'(?:"(?<quoted>(?:[^"\\]|\\.)*)"|(?<bare>.*?))'
    r'\s*(?<note>\((?:".*"|(?:[^()]|\([^()]*\))*)\)?)?\s*$'
)
_SCORE = r':"?(-?\d*\.?\d+(?:[eE][-+]?\d+)?)"?\s*(?:$|[|(])'
_BAIT = "MI:0496"


def iter_mitab(path: StrPath) -> Iterator[Table]:
    """Where the file gives experimental roles, the bait comes first."""
    interactors, types, score_type = _Memo(_read_interactors), _Memo(_read_types), None
    scores = _Memo(lambda cells: cells.select(score=score_of(score_type or "")))
    for table in _iter_rows(path):
        frame = table.frame
        a, b = (interactors(_among(frame, _INTERACTOR, f"_{side}")) for side in "ab")
        said = types(_among(frame, ["type", "method", "negative"]))
        is_bait = [
            frame.get_column(f"role_{side}", default=pl.Series([""])).str.contains(
                _BAIT, literal=True
            )
            for side in "ab"
        ]
        is_turned = (is_bait[1] & ~is_bait[0].fill_null(False)).fill_null(False)
        are_genes, are_proteins = a["is_gene"] & b["is_gene"], a["is_protein"] & b["is_protein"]
        can_be = are_genes.zip_with(said["relation"] == "genetic", are_proteins)
        score_type = score_type or _commonest_score(frame["confidence"])
        frame = frame.with_columns(
            relation=pl.when(can_be).then(said["relation"]).otherwise(pl.lit("other")),
            score=scores(frame.select("confidence"))["score"]
            if score_type
            else pl.lit(None, pl.String),
            **{
                f"{field}_{side}": other[field].zip_with(is_turned, own[field])
                if is_turned.any()
                else own[field]
                for field in ("protein", "name", "taxon")
                for side, own, other in (("a", a, b), ("b", b, a))
            },
        )
        yield replace(table, frame=frame)


def _among(frame: pl.DataFrame, names: Sequence[str], suffix: str = "") -> pl.DataFrame:
    """Those of the columns that the file has, without their suffix."""
    return pl.DataFrame({n: frame[n + suffix] for n in names if n + suffix in frame.columns})


def score_of(score_type: str) -> pl.Expr:
    """The number of one type in ``confidence``, such as ``author-score``."""
    name = pl.escape_regex(score_type)
    return pl.col("confidence").str.extract(rf'(?:^|\|)\s*"?(?i:{name})"?{_SCORE}')


def unquoted(table: Table) -> Table:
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


@dataclass
class _Memo:
    """Applies ``read`` to the rows that it has not met before, which it knows by their hashes."""

    read: Callable[[pl.DataFrame], pl.DataFrame]
    _known: pl.DataFrame | None = None

    def __call__(self, cells: pl.DataFrame) -> pl.DataFrame:
        keys = cells.hash_rows().to_frame("key")
        if self._known is None:
            self._known = self.read(cells.head(0)).hstack(keys.head(0))
        found = keys.join(self._known.with_row_index(), on="key", how="left", maintain_order="left")
        if not found["index"].has_nulls():
            return found
        unmet = found["index"].is_null().arg_true()
        rows = unmet.gather(keys["key"].gather(unmet).arg_unique())
        # Through Arrow, since a string of Polars keeps the whole block that it came from alive.
        read = pl.DataFrame(self.read(cells[rows]).to_arrow()).hstack(keys[rows])
        self._known = pl.concat([self._known, read], rechunk=True)
        return keys.join(self._known, on="key", how="left", maintain_order="left")


def _read_interactors(cells: pl.DataFrame) -> pl.DataFrame:
    if "molecule" not in cells.columns:
        cells = cells.with_columns(molecule=pl.lit("-"))
    cells, columns = unquoted(Table(cells)).frame, ["id", "other_ids", "aliases"]
    fields = (
        cells.select(pl.col(columns).str.extract_all(_FIELD))
        .with_row_index()
        .unpivot(index="index", variable_name="column", value_name="field")
        .explode("field")
        .filter(~pl.col("field").str.contains(r"(?i)synonym[^(]*\)\s*$|\(display_|^\s*-\s*$"))
        .with_columns(parts=pl.col("field").str.extract_groups(_PARTS))
        .unnest("parts")
    )
    database, note = pl.col("database").fill_null(""), pl.col("note").fill_null("")
    is_entrez = database.str.contains("(?i)entrez|locuslink|geneid|ncbi")
    # BioGRID does not quote a name such as E(z).
    is_part_of_name = is_entrez & pl.col("bare").str.contains(r"\D") & ~note.str.contains(" ")
    bare = pl.col("bare") + pl.when(is_part_of_name).then(note).otherwise(pl.lit(""))
    value = pl.col("quoted").str.replace_all(r"\\(.)", "${1}").fill_null(bare).str.strip_chars()
    is_number, is_first = pl.col("value").str.contains(r"^\d+$"), pl.col("column") == "id"
    is_name = note.str.contains("(?i)(gene|locus|orf) name") | (is_entrez & ~is_number)
    # The number of a gene in BioGRID or HGNC would pass for another gene's in Entrez.
    is_id = ~is_name & (pl.col("column") != "aliases") & (~is_number | is_entrez | is_first)
    found = (
        fields.with_columns(value=value)
        .select("index", protein=pl.when(is_id).then("value"), name=pl.when(is_name).then("value"))
        .group_by("index")
        .agg(pl.col("protein", "name").drop_nulls())
        .with_columns(pl.col("protein", "name").list.join(";"))
    )
    ids, molecule = pl.col("id").fill_null("-"), pl.col("molecule").fill_null("-")
    is_unstated = molecule.str.contains(r"^\s*-?\s*$")
    is_no_gene = ids.str.contains(r"(?i)^\s*(-\s*$|chebi|chembl|pubchem|rnacentral|complex portal)")
    is_dna = is_unstated & pl.col("aliases").str.contains(r"_gene\(display_").fill_null(False)
    is_protein = is_unstated | molecule.str.contains(r"MI:032[679]|^(protein|peptide)$")
    return (
        cells.with_row_index()
        .join(found, on="index", how="left", maintain_order="left")
        .select(
            pl.col("protein", "name").fill_null(""),
            taxon=pl.col("species").str.extract(r"taxid:\W*?(-?\d+)"),
            is_protein=~is_no_gene & ~is_dna & is_protein,
            is_gene=~is_no_gene & (is_protein | molecule.str.contains("MI:0250|^gene$")),
        )
    )


def _read_types(cells: pl.DataFrame) -> pl.DataFrame:
    def relation(types: str | None, method: str | None, negative: str | None = None) -> str:
        # DIP gives a type for each experiment, and one physical experiment is enough.
        found = set(map(relation_of, re.findall(_FIELD, types or "-")))
        if (types or "-").strip() == "-" and relation_of(method or "-") == "genetic":
            found = {"genetic"}
        is_negative = (negative or "").strip().lower() in ("true", "yes", "1")
        if "physical" in found:
            return "negative" if is_negative else "physical"
        return "genetic" if "genetic" in found and not is_negative else "other"

    return pl.Series("relation", [relation(*row) for row in cells.rows()], pl.String).to_frame()


def _commonest_score(confidence: pl.Series) -> str | None:
    """One type of score for the whole file. MIscore has one scale, and an author's score any."""
    fields = confidence.filter(confidence.str.contains(r"\d")).head(10_000).str.split("|").explode()
    names = fields.str.extract(rf'^\s*"?([^:"]+)"?{_SCORE}').drop_nulls().str.to_lowercase()
    counts = dict(names.alias("name").value_counts().iter_rows())
    counts = {name: n for name, n in counts.items() if re.search("score|conf", name)}
    return min(
        counts,
        key=lambda name: ("miscore" not in name, "author" in name, -counts[name], name),
        default=None,
    )


def _iter_rows(path: StrPath) -> Iterator[Table]:
    """The rows under the names of their columns, less headers, comments and blank lines."""
    line, n_rows = 1, 0
    for frame in _ahead(_iter_blocks(path)):
        width = frame.width
        if width < _WIDTH_25:
            cause = f"MITAB has at least 15 columns separated by tabs; this has {width}"
            raise InputError(cause, path)
        # Columns past the fifteenth of a 2.5 file are its publisher's own.
        standard = width if width >= _WIDTH_26 else _WIDTH_25
        frame = frame.rename({f"column_{k}": name for k, name in _COLUMNS.items() if k <= standard})
        places, line = np.arange(line, line + frame.height), line + frame.height
        table = Table(frame, Path(path), places, from_text=True)
        if frame.head(100).select(pl.any_horizontal(pl.all().str.starts_with('"').any())).item():
            table = unquoted(table)
        first = table.column("id_a").fill_null("")
        is_row = ~first.str.contains(r"^#|(?i:interactor\s+A)") & (first.str.strip_chars() != "")
        is_row |= (first == "") & table.column("type").is_not_null()
        if not n_rows:  # a title
            is_row &= table.column("id_b").is_not_null().cum_max()
        table = table.filter(is_row.to_numpy())
        if (short := table.column("type").is_null() & table.column("confidence").is_null()).any():
            raise table.error("this row has too few of MITAB's 15 cells", short.arg_true()[0])
        for column in ("publication", "type"):  # on either side of the two species
            if (shifted := table.column(column).str.starts_with("taxid:")).any():
                cause = "a cell is missing or added: MITAB has the species in columns 10 and 11"
                raise table.error(cause, shifted.arg_true()[0])
        n_rows += len(table)
        yield table
    if line == 1:
        raise InputError("the file holds no table", path)


def _ahead(blocks: Generator[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Read the next block while the caller works on this one."""

    def advance() -> pl.DataFrame | None:
        return next(blocks, None)

    with closing(blocks), ThreadPoolExecutor(1) as thread:
        coming = thread.submit(advance)
        while (block := coming.result()) is not None:
            coming = thread.submit(advance)
            yield block


def _iter_blocks(path: StrPath) -> Generator[pl.DataFrame]:
    """A row for each line. No cell is quoted, so Polars can have the bytes as they are."""
    width = 0
    with open_text(path) as text:
        stream = text.buffer
        while block := stream.read(_BLOCK_BYTES):
            block, rest = block if width else block.removeprefix(codecs.BOM_UTF8), stream.readline()
            if b"\n" not in block or block[-1] > 127:  # old line ends, or half a character
                block, rest = re.sub(rb"\r\n?", b"\n", block + rest), b""
            width = width or _widest(block[:_SAMPLE_BYTES], path)
            n_lines = (1 + block.count(b"\n", 0, _SAMPLE_BYTES)) * (1 + len(block) // _SAMPLE_BYTES)
            require_room(3 * len(block) + 32 * width * n_lines, path)
            # To join the block and the end of its last line would copy it.
            start = block[block.rfind(b"\n") + 1 :]
            try:
                frame = _cut(block, width)
                if rest:
                    frame = frame.head(-1) if start else frame
                    frame = frame.vstack(_cut_under_header(start + rest, width))
            except pl.exceptions.PolarsError:
                (block := block + rest).decode()  # so that text which is not UTF-8 is called so
                frame = _cut_under_header(block, width := max(width, _widest(block, path)))
            yield frame


def _widest(lines: bytes, path: StrPath) -> int:
    if (width := 1 + max(line.count(b"\t") for line in lines.split(b"\n"))) > _MAX_WIDTH:
        raise InputError(f"a line has {width:,} cells, and MITAB has at most 46", path)
    return width


def _cut(lines: bytes, width: int) -> pl.DataFrame:
    if lines.count(b"\t", 0, lines.find(b"\n")) + 1 != width:
        return _cut_under_header(lines, width)
    schema = {f"column_{number}": pl.String for number in range(1, width + 1)}
    return pl.read_csv(lines, has_header=False, schema=schema, separator="\t", quote_char=None)


def _cut_under_header(lines: bytes, width: int) -> pl.DataFrame:
    """For lines of which the first may be short or blank, and would mislead Polars."""
    return _cut(b"\t".join([b"-"] * width) + b"\n" + lines, width).slice(1)
