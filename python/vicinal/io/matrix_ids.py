"""Which column of a plain table names its rows, and whether those are genes or samples."""

import re
from collections.abc import Sequence

import polars as pl

from vicinal.io.grids import (
    GENE_HEADINGS,
    SAMPLE_HEADINGS,
    Choices,
    Grid,
    cells_of,
    is_id_header,
    is_words,
    share_of_numbers,
)
from vicinal.io.matrix_layouts import named
from vicinal.io.tables import Table

_ROW_NUMBERS = r"unnamed: 0(\.\d)?|index|x|v1|\W+\d*|no\.?|nr\.?|row( number| names?)?"
_SAMPLE_NAME = re.compile(
    r"(?i)(TCGA|GTEX|TARGET)[-.]\w.*|(GSM|[SED]R[RSX])\d+.*|.*\.(bam|cel|raw)"
    r"|(s|sample|lib|run|rep|cell|patient|fraction)[\W_]?\d+"
)
_GENE_ID = re.compile(
    r"ENS[A-Z]*[GTP]\d+.*|Y[A-P][LR]\d{3}[WC].*|.*_at|[NX][MP]_\d+.*|(G|[Gg]ene)_?\d+"
)


def orientation(grid: Grid, choices: Choices) -> str:
    """Where the table has its genes: ``rows`` or ``columns``."""
    if choices.genes_in != "auto":
        return choices.genes_in
    if grid.ids is None:
        return "columns"
    if grid.factors:
        return "rows"
    if count := choices.count_genes:
        in_rows = max(count(cells_of(grid.table, name)) for name in [grid.ids, *grid.notes[:1]])
        if in_rows != (in_columns := count(grid.measured)):
            return "rows" if in_rows > in_columns else "columns"
    if not named([grid.ids], SAMPLE_HEADINGS):
        return "rows"
    # UCSC Xena and others write `sample` over the genes, to say what the headings are.
    ids = cells_of(grid.table, grid.ids)
    if _mostly(_SAMPLE_NAME, ids) or _mostly(_GENE_ID, grid.measured):
        return "columns"
    if _mostly(_SAMPLE_NAME, grid.measured) or _mostly(_GENE_ID, ids):
        return "rows"
    if grid.ids.lower() in ("sample", "samples") and len(ids) > max(2000, len(grid.measured)):
        cause = "its many rows could be samples or genes; say where the genes are with --genes-in"
        raise grid.table.error(cause, column=grid.ids)
    return "columns"


def find_ids(table: Table, names: list[str], others: set[str], choices: Choices) -> str | None:
    if not (names := [name for name in names if name not in others]):
        return None
    first, last, missing = names[0], names[-1], choices.missing
    count = choices.count_genes
    if count and _is_whole(table, first) and count(cells_of(table, first)) > count(names):
        return first
    if _may_number_rows(table, first) and _is_running(table, first):
        if not _are_genes(table, names[1:], choices):
            return first
        others.add(first)
        return find_ids(table, names, others, choices)
    if is_id_header(table, first) or named([first], SAMPLE_HEADINGS):
        return first
    if share_of_numbers(table, first, missing) < 0.5:
        return first
    if not table.from_text and (
        last in table.unnamed or share_of_numbers(table, last, missing) < 0.5
    ):
        return last  # where pandas stores its index in Parquet
    for name in (*named(names, GENE_HEADINGS), *named(names, SAMPLE_HEADINGS)):
        if share_of_numbers(table, name, missing) < 0.5:
            return name
    is_picked = choices.names_columns and first in choices.picked(table.columns)
    if is_picked or not _could_be_ids(table, names):
        return None
    if choices.genes_in == "rows" or choices.names_columns:
        return first
    raise table.error(
        "these distinct whole numbers could be ids or measurements; name it as the id column with "
        "--id-column or, if every column is a gene, add --columns '*'",
        column=first,
    )


def are_row_numbers(table: Table, first: str, second: str, choices: Choices) -> bool:
    """Whether ids have before them the numbers that R, pandas or a person gave the rows."""
    if not _is_whole(table, first) or table.column(first).n_unique() < len(table):
        return False
    is_named = bool(named([second], f"{GENE_HEADINGS}|{SAMPLE_HEADINGS}"))
    if not (is_named or is_words(table, second, choices.missing)):
        return False
    if not _may_number_rows(table, first):
        return _is_running(table, first) and not named([first], "(entrez|ncbi|gene).*")
    # The rows may have been filtered since they were numbered. Entrez ids go far higher, and have
    # a symbol beside them rather than another id.
    is_symbol = not is_named or bool(named([second], ".*(name|symbol)"))
    return not is_symbol or bool(table.numbers(first).max(initial=0) <= 5 * len(table))


def _may_number_rows(table: Table, name: str) -> bool:
    return name in table.unnamed or bool(named([name], _ROW_NUMBERS))


def _are_genes(table: Table, names: list[str], choices: Choices) -> bool:
    """Whether the columns are genes, in a table whose rows have nothing but their numbers."""
    if choices.genes_in != "auto":
        return choices.genes_in == "columns"
    if choices.count_genes or _mostly(_GENE_ID, names):
        return True
    if _mostly(_SAMPLE_NAME, names) or all(map(str.isdecimal, names)):
        return False
    if len(table) <= len(names):
        return True
    raise table.error(
        "the rows have numbers but no ids, so they could be samples or genes; say where the genes "
        "are with --genes-in"
    )


def _is_running(table: Table, name: str) -> bool:
    if not len(table) or not _is_whole(table, name):
        return False
    numbers = table.numbers(name)
    return bool(numbers.min() <= 1 and numbers.max() - numbers.min() + 1 == len(set(numbers)) > 1)


def _is_whole(table: Table, name: str) -> bool:
    if not (table.column(name).dtype == pl.String or table.column(name).dtype.is_numeric()):
        return False
    numbers = table.column(name).cast(pl.Float64, strict=False)
    return ((numbers >= 0) & (numbers % 1 == 0)).fill_null(value=False).all()


def _could_be_ids(table: Table, names: list[str]) -> bool:
    """Whether the first column has whole numbers that stand out from those beside it."""

    def is_distinct(name: str) -> bool:
        return _is_whole(table, name) and table.column(name).n_unique() >= 0.9 * len(table)

    first, *beside = names[:21]
    if len(table) < 10 or not is_distinct(first):
        return False
    stems = [re.sub(r"[\W\d_].*", "", name) for name in (first, *beside)]
    has_own_stem = len(set(stems[1:])) <= len(beside) / 2 and stems[0] not in stems[1:]
    return (
        has_own_stem
        or not any(map(is_distinct, beside))
        or pl.Series(table.numbers(first)).is_sorted()
        or _mostly(_SAMPLE_NAME, beside)
    )


def _mostly(pattern: re.Pattern[str], names: Sequence[str]) -> bool:
    some = names[:: 1 + len(names) // 200]
    return 2 * sum(bool(pattern.fullmatch(name)) for name in some) > len(some)
