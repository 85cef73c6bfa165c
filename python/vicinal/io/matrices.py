"""Expression matrices: tables, GCT, PCL and CDT, GEO series matrix and SOFT, and AnnData."""

import re
import warnings
from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from typing import Literal

import numpy as np

from vicinal.errors import InputError, check_choice
from vicinal.expression import Expression, Orientation
from vicinal.io.anndata import expression_of, read_h5ad
from vicinal.io.atomic import StrPath
from vicinal.io.matrix_formats import find_grid
from vicinal.io.text import format_suffix
from vicinal.names import date_like

_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)


def read_matrix(
    path: StrPath,
    *,
    genes_in: Orientation = "auto",
    id_column: str | None = None,
    missing: Collection[str] = (),
    duplicates: Literal["mean", "error"] = "mean",
) -> Expression:
    """Read a matrix of genes and samples. The format is recognised from the content.

    Parameters
    ----------
    genes_in
        ``auto`` takes a leading column of ids to mean genes in rows, and a table of numbers alone
        to mean genes in columns. AnnData has its genes in columns.
    id_column
        The column of row ids, where it is not the first or could pass for measurements.
    missing
        More spellings of a gap, besides an empty cell and ``NA``.
    duplicates
        Whether the rows of one gene id, such as several probes, are averaged or refused.
    """
    check_choice("genes_in", genes_in, ["auto", "rows", "columns"])
    check_choice("duplicates", duplicates, ["mean", "error"])
    if format_suffix(path) == ".h5ad":
        matrix, usual = Expression(*expression_of(read_h5ad(path), path)), "columns"
    else:
        matrix, usual = _read_rows(path, id_column, missing)
    if not matrix.values.size:
        raise InputError("the file holds no measurements", path)
    if (usual if genes_in == "auto" else genes_in) == "columns":
        matrix = Expression(
            matrix.values.T.copy(), matrix.samples, matrix.genes, genes_in="columns"
        )
    if infinite := np.argwhere(np.isinf(matrix.values))[:1].tolist():
        gene, sample = matrix.genes[infinite[0][0]], matrix.samples[infinite[0][1]]
        raise InputError(f"the value of {gene!r} in {sample!r} is infinite", path)
    matrix = _report_dates(matrix, path).without_repeats()
    if matrix.repeated and duplicates == "error":
        raise InputError(f"the id {matrix.repeated[0]!r} appears more than once", path)
    return matrix


def _read_rows(
    path: StrPath, id_column: str | None, missing: Collection[str]
) -> tuple[Expression, str]:
    """The file's rows as if they were genes, and where its format usually keeps the genes."""
    grid = find_grid(path, id_column, missing)
    table = grid.table
    values = table.matrix(grid.measured, missing)
    if grid.ids is None:
        numbers = [str(row + 1) for row in range(len(table))]
        return Expression(values, numbers, grid.measured), "columns"
    ids = table.text(grid.ids)
    if ids.has_nulls():
        raise table.error("this row has no id", ids.is_null().arg_true()[0], grid.ids)
    if len(ids) and _TOTAL.fullmatch(ids[-1]):
        raise table.error(f"the row {ids[-1]!r} sums up the others; remove it", len(ids) - 1)
    notes = zip(*(table.text(column).fill_null("") for column in grid.notes), strict=True)
    descriptions = [" ".join(" ".join(cells).split()) for cells in notes] or None
    return Expression(values, ids.to_list(), grid.measured, descriptions), "rows"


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
