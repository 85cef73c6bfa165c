"""Expression matrices: tables, GCT, PCL and CDT, GEO series matrix and SOFT, and AnnData."""

import re
import warnings
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from vicinal.errors import InputError, check_choice
from vicinal.io.anndata import expression_of, read_h5ad
from vicinal.io.atomic import StrPath
from vicinal.io.matrix_formats import find_grid
from vicinal.io.text import format_suffix

type Orientation = Literal["auto", "rows", "columns"]

_TOTAL = re.compile(r"((grand )?totals?|sum|mean|average):?", re.IGNORECASE)
_MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)"
_DATE = re.compile(
    rf"\d\d?[-. ]+{_MONTH}(-\d+)?|{_MONTH}-\d\d"
    r"|\d{4}-\d\d-\d\d( 00:00:00)?|\d\d?/\d\d?/\d{2,4}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Matrix:
    """Measurements of genes across samples.

    Attributes
    ----------
    values
        Genes by samples, whichever way round the file was. A gap is NaN.
    genes, samples
        Ids. Those of genes are distinct; samples without ids are numbered from 1.
    descriptions
        The text beside each gene's id, such as a symbol, if the file has any.
    genes_in
        Where the file had its genes: ``rows`` or ``columns``.
    repeated
        Ids that stood on several rows.
    """

    values: NDArray[np.float64]
    genes: list[str]
    samples: list[str]
    descriptions: list[str] | None = None
    genes_in: str = "rows"
    repeated: tuple[str, ...] = ()

    def describe(self) -> str:
        """One sentence that says what was read, and which way round."""
        rows, columns = self.values.shape
        text = f"Read {rows:,} genes (the file's {self.genes_in}) by {columns:,} samples"
        if gaps := np.isnan(self.values).mean():
            text += f"; {gaps:.1%} of the values are missing"
        if self.repeated:
            text += f"; averaged the rows of {len(self.repeated):,} repeated ids"
        return text + "."

    def squared(self, what: str, path: StrPath) -> Matrix:
        """A table of genes by genes, with its columns in the order of its rows."""
        if len(self.genes) != len(self.samples):
            rows, columns = self.values.shape
            raise InputError(f"{what} must be square, and this is {rows:,} by {columns:,}", path)
        if set(self.genes) != set(self.samples):
            return self
        places = {name: place for place, name in enumerate(self.samples)}
        return replace(self, values=self.values[:, [places[gene] for gene in self.genes]])

    def most_variable(self, count: int) -> Matrix:
        """The ``count`` genes of the highest variance, in their order in the file."""
        variances = np.ma.masked_invalid(self.values).var(axis=1).filled(0)
        rows = np.sort(np.argsort(-variances, kind="stable")[:count])
        return replace(
            self,
            values=self.values[rows],
            genes=[self.genes[row] for row in rows],
            descriptions=self.descriptions and [self.descriptions[row] for row in rows],
        )


def read_matrix(
    path: StrPath,
    *,
    genes_in: Orientation = "auto",
    id_column: str | None = None,
    missing: Collection[str] = (),
    duplicates: Literal["mean", "error"] = "mean",
) -> Matrix:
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
        matrix, usual = Matrix(*expression_of(read_h5ad(path), path)), "columns"
    else:
        matrix, usual = _read_rows(path, id_column, missing)
    if not matrix.values.size:
        raise InputError("the file holds no measurements", path)
    if (usual if genes_in == "auto" else genes_in) == "columns":
        matrix = Matrix(matrix.values.T.copy(), matrix.samples, matrix.genes, genes_in="columns")
    if infinite := np.argwhere(np.isinf(matrix.values))[:1].tolist():
        gene, sample = matrix.genes[infinite[0][0]], matrix.samples[infinite[0][1]]
        raise InputError(f"the value of {gene!r} in {sample!r} is infinite", path)
    return _merge_repeats(_report_dates(matrix, path), path, duplicates)


def date_like(ids: Sequence[str]) -> list[str]:
    """The ids that look like a spreadsheet's work, such as ``1-Mar`` for MARCH1."""
    return [name for name in ids if _DATE.fullmatch(name)]


def _read_rows(
    path: StrPath, id_column: str | None, missing: Collection[str]
) -> tuple[Matrix, str]:
    """The file's rows as if they were genes, and where its format usually keeps the genes."""
    grid = find_grid(path, id_column, missing)
    table = grid.table
    values = table.matrix(grid.measured, missing)
    if grid.ids is None:
        numbers = [str(row + 1) for row in range(len(table))]
        return Matrix(values, numbers, grid.measured), "columns"
    ids = table.text(grid.ids)
    if ids.has_nulls():
        raise table.error("this row has no id", ids.is_null().arg_true()[0], grid.ids)
    if len(ids) and _TOTAL.fullmatch(ids[-1]):
        raise table.error(f"the row {ids[-1]!r} sums up the others; remove it", len(ids) - 1)
    notes = zip(*(table.text(column).fill_null("") for column in grid.notes), strict=True)
    descriptions = [" ".join(" ".join(cells).split()) for cells in notes] or None
    return Matrix(values, ids.to_list(), grid.measured, descriptions), "rows"


def _report_dates(matrix: Matrix, path: StrPath) -> Matrix:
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


def _merge_repeats(matrix: Matrix, path: StrPath, duplicates: str) -> Matrix:
    repeated = tuple(gene for gene, count in Counter(matrix.genes).items() if count > 1)
    if not repeated:
        return matrix
    if duplicates == "error":
        raise InputError(f"the id {repeated[0]!r} appears more than once", path)
    places: dict[str, int] = {}
    rows = np.array([places.setdefault(gene, len(places)) for gene in matrix.genes])
    order = np.argsort(rows, kind="stable")
    starts = np.searchsorted(rows[order], np.arange(len(places)))
    values = matrix.values[order]
    counts = np.add.reduceat(~np.isnan(values), starts, dtype=np.float64)
    with np.errstate(invalid="ignore"):
        means = np.add.reduceat(np.nan_to_num(values), starts) / counts
    notes = matrix.descriptions and [matrix.descriptions[row] for row in order[starts]]
    return replace(matrix, values=means, genes=list(places), descriptions=notes, repeated=repeated)
