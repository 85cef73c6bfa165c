"""Matrices of genes and samples, from every format that docs/formats.md lists."""

import warnings
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl

from vicinal.errors import InputError, about, check_choice
from vicinal.expression import Expression, Orientation
from vicinal.io.atomic import StrPath
from vicinal.io.grids import Choices
from vicinal.io.h5ad import read_h5ad
from vicinal.io.matrix_formats import read_rows
from vicinal.io.matrix_layouts import NO_GENES, layout_of
from vicinal.io.matrix_market import matrix_in, read_matrix_market
from vicinal.io.matrix_tables import matrix_of
from vicinal.io.numbers import NO_VALUE, blank_codes
from vicinal.io.selection import RowPatterns, Texts
from vicinal.io.tables import Table
from vicinal.io.text import format_suffix
from vicinal.io.workbooks import in_sheet
from vicinal.names import date_like

_PLACEHOLDERS = [*NO_VALUE, "0", "unknown", "unassigned", "unmapped", "n.a.", "#value!", "#ref!"]


def read_matrix(
    path: StrPath | pl.DataFrame,
    *,
    genes_in: Orientation = "auto",
    id_column: str | None = None,
    missing: Collection[str] = (),
    columns: Texts = (),
    ignore: Texts = (),
    keep: RowPatterns | None = None,
    drop: RowPatterns | None = None,
    sheet: str | int | None = None,
    layer: str | None = None,
    duplicates: Literal["mean", "error"] = "mean",
    count_genes: Callable[[Sequence[str]], int] | None = None,
) -> Expression:
    """Read a matrix of genes and samples. Its format and layout are recognised from the content.

    Parameters
    ----------
    path
        A file, a folder from 10x Genomics, or a table that was read already.
    genes_in
        ``auto`` takes a leading column of ids to mean genes in rows, unless it is headed like
        ``sample``, and a table of numbers alone to mean genes in columns, as AnnData has them.
    id_column
        The column of row ids, where it is not the first or could pass for measurements.
    missing
        More spellings of a gap, besides an empty cell and ``NA``.
    columns, ignore
        The columns that are measurements, and those that are not: names, numbers from 1, or
        patterns in which ``*`` is any text.
    keep, drop
        From a column to the text, or any of the texts, that selects a row.
    sheet
        The sheet of a workbook, by name or by number from 1.
    layer
        The layer of an AnnData file, or ``raw``.
    duplicates
        Whether the rows of one gene id, such as several probes, are averaged or refused.
    count_genes
        Says how many of some names are known genes, from which ``auto`` then tells the way round.

    Examples
    --------
    >>> read_matrix("demo/expression.tsv").values.shape[1]
    60
    """
    check_choice("genes_in", genes_in, ["auto", "rows", "columns"])
    check_choice("duplicates", duplicates, ["mean", "error"])
    choices = Choices(
        genes_in, id_column, missing, columns, ignore, keep or {}, drop or {}, count_genes
    )
    file = None if isinstance(path, pl.DataFrame) else in_sheet(path, sheet)
    with about(file):
        if isinstance(path, pl.DataFrame):
            matrix = matrix_of((Table(path), layout_of(path.columns)), choices)
        else:
            matrix = _read_file(in_sheet(path, sheet), choices, layer)
        matrix = _without_other_rows(matrix)
        if not matrix.values.size:
            aside = ", ".join(f"{n:,} {reason}" for reason, n in matrix.set_aside.items() if n)
            aside = aside and f" after setting rows aside ({aside})"
            raise InputError(f"the file holds no measurements{aside}")
        matrix = _report_dates(matrix, file or "the table").without_repeats()
        if matrix.repeated and duplicates == "error":
            raise InputError(f"the id {matrix.repeated[0]!r} appears more than once")
    return matrix


def _read_file(path: Path, choices: Choices, layer: str | None) -> Expression:
    path = matrix_in(path) if path.is_dir() else path
    if format_suffix(path) == ".h5ad":
        matrix = read_h5ad(path, choices, layer)
    elif layer is not None:
        raise InputError("a layer was named, but this is no .h5ad file")
    elif format_suffix(path) == ".mtx":
        matrix = read_matrix_market(path, choices)
    else:
        return matrix_of(read_rows(path, choices), choices)
    if infinite := np.argwhere(np.isinf(matrix.values))[:1].tolist():
        gene, sample = matrix.genes[infinite[0][0]], matrix.samples[infinite[0][1]]
        raise InputError(f"the value of {gene!r} in {sample!r} is infinite")
    blank_codes(matrix.values, choices.missing)
    is_turned = choices.genes_in not in ("auto", matrix.genes_in)
    if choices.genes_in == "auto" and (count := choices.count_genes):
        is_turned = count(matrix.samples) > max(count(matrix.genes), count(matrix.symbols))
    return matrix.turned() if is_turned else matrix


def _without_other_rows(matrix: Expression) -> Expression:
    """Less the tallies, decoys and contaminants, and the rows that name no gene."""
    ids = pl.Series(matrix.genes, dtype=pl.String)
    found = {reason: ids.str.contains(f"^(?:{start})") for reason, start in NO_GENES.items()}
    # One row called `nan` is a gene of the fly. Several are what a program left for no name.
    is_placeholder = ids.str.to_lowercase().is_in(_PLACEHOLDERS) & ids.is_duplicated()
    found["without an id"] = is_placeholder | ids.str.contains(r"^[\s\-\u2013\u2014./?_*]*$")
    set_aside = Counter(matrix.set_aside) + Counter(
        {why: int(own.sum()) for why, own in found.items()}
    )
    wanted = ~np.any([own.to_numpy() for own in found.values()], axis=0)
    matrix = replace(matrix, set_aside=dict(set_aside))
    return matrix if wanted.all() else matrix.take(np.flatnonzero(wanted))


def _report_dates(matrix: Expression, path: StrPath) -> Expression:
    if not (dates := date_like(matrix.genes)):
        return matrix
    warnings.warn(
        f"{path}: {len(dates)} gene ids look like dates, as a spreadsheet makes of some gene "
        f"names: {', '.join(dates[:5])}. They are kept as they are.",
        stacklevel=3,
    )
    # MARC1 and MARCH1 both become 1-Mar, so such rows must not be averaged.
    seen = Counter(dict.fromkeys(dates, 0))
    genes = []
    for gene in matrix.genes:
        if gene in seen:
            seen[gene] += 1
        genes.append(f"{gene} ({seen[gene]})" if seen[gene] > 1 else gene)
    return replace(matrix, genes=genes)
