"""The roles of a table's columns in a matrix, and the signs by which they are told."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile

import polars as pl

from vicinal.expression import Orientation
from vicinal.io.matrix_layouts import PLAIN, MatrixLayout, heading, named
from vicinal.io.numbers import NUMBER_LIKE, is_absent, parse_numbers
from vicinal.io.selection import RowPatterns, Texts, listed, matching_columns
from vicinal.io.tables import Table

GENE_HEADINGS = (
    r"name|(\w+ )?symbol|y?orf|(gene|protein|transcript|feature)s?( name| group)?|probe.*|entrez.*"
    r"|ncbi.*|accession|uniprot|ensembl|(.*[\W_]|gene|protein|transcript|feature)?id(_ref)?"
)
SAMPLE_HEADINGS = (
    r"(sample|cell|patient|subject|donor|individual|specimen|library|run|array|experiment|mouse"
    r"|animal|cell line|model|depmap)s?( id| name| barcode)?|barcodes?|obs names|fraction|condition"
    r"|time( point)?"
)


@dataclass(frozen=True)
class Choices:
    """What the caller of `vicinal.io.matrices.read_matrix` asked for."""

    genes_in: Orientation = "auto"
    id_column: str | None = None
    missing: Collection[str] = ()
    columns: Texts = ()
    ignore: Texts = ()
    keep: RowPatterns = field(default_factory=dict[str, Texts])
    drop: RowPatterns = field(default_factory=dict[str, Texts])
    count_genes: Callable[[Sequence[str]], int] | None = None

    def picked(self, names: Sequence[str]) -> list[str]:
        """The names that ``columns`` and ``ignore`` leave."""
        wanted = matching_columns(names, self.columns) if self.names_columns else set(names)
        wanted -= matching_columns(names, self.ignore)
        return [name for name in names if name in wanted]

    @property
    def names_columns(self) -> bool:
        return bool(listed(self.columns))


@dataclass(frozen=True)
class Grid:
    """A table of nothing but data rows, and the role of its columns.

    Attributes
    ----------
    factors
        In a long table, the columns that together name a row's sample.
    is_guessed
        Whether the measurements are merely the columns that were left.
    """

    table: Table
    ids: str | None
    notes: list[str]
    measured: list[str]
    layout: MatrixLayout = PLAIN
    factors: Sequence[str] = ()
    is_guessed: bool = False


def cells_of(table: Table, name: str) -> list[str]:
    return table.text(name).fill_null("").to_list()


def without_padding(table: Table, names: list[str]) -> list[str]:
    """Less the columns that are only a separator too many."""
    unnamed = set(table.unnamed)
    return [n for n in names if n not in unnamed or table.column(n).null_count() < len(table)]


def with_last_notes(grid: Grid, missing: Collection[str]) -> Grid:
    """Columns of words, to the right of the measurements, are notes too."""
    last = takewhile(lambda name: is_words(grid.table, name, missing), reversed(grid.measured))
    end = len(grid.measured) - len(list(last))
    return replace(grid, notes=grid.notes + grid.measured[end:], measured=grid.measured[:end])


def has_numbers_for_header(table: Table) -> bool:
    first, *others = table.columns
    if is_id_header(table, first) or named([first], SAMPLE_HEADINGS) or not others:
        return False
    names = pl.Series(others, dtype=pl.String).str.replace(r" \(\d+\)$", "")
    return parse_numbers(names, decimal_comma=True).null_count() <= len(names) / 2


def check_header(table: Table) -> None:
    if has_numbers_for_header(table):
        names = pl.Series(table.columns[1:], dtype=pl.String).str.replace(r" \(\d+\)$", "")
        values = parse_numbers(names, decimal_comma=True)
        # Times and doses make fair names, and they rise.
        if not values.drop_nulls().is_sorted() or values.n_unique() < len(values):
            raise table.error("the first row holds numbers; add a header that names the columns")


def is_words(table: Table, name: str, missing: Collection[str]) -> bool:
    """Whether few of its distinct cells are numbers: a sample has many, even among ``n.d.``."""
    return share_of_numbers(table, name, missing, distinct=True) < 0.25


def is_id_header(table: Table, name: str) -> bool:
    return name in table.unnamed or bool(
        heading(f"unnamed: 0|index|{GENE_HEADINGS}").fullmatch(name)
    )


def share_of_numbers(
    table: Table, name: str, missing: Collection[str], *, distinct: bool = False
) -> float:
    if table.column(name).dtype.is_numeric():
        return 1.0
    cells = table.text(name).unique() if distinct else table.text(name)
    cells = cells.filter(~is_absent(cells, missing))
    if cells.is_empty():
        return 1.0
    is_number = cells.cast(pl.Float64, strict=False).is_not_null() | cells.str.contains(NUMBER_LIKE)
    return int(is_number.sum()) / len(cells)
