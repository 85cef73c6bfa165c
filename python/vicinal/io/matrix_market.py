"""Sparse counts as 10x Genomics gives them: ``matrix.mtx`` beside its features and barcodes."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy import sparse

from vicinal.errors import InputError
from vicinal.expression import NOT_SELECTED, Expression
from vicinal.io.anndata import dense
from vicinal.io.grids import Choices, cells_of
from vicinal.io.selection import selected_rows
from vicinal.io.tables import MAX_CELLS, Table, read_table
from vicinal.io.text import format_suffix, open_lines, open_text

_GENE_COLUMNS = ["id", "symbol", "type"]
_MATRIX = re.compile(r"(matrix)?\.mtx.*", re.IGNORECASE)


def matrix_in(folder: Path) -> Path:
    """The one Matrix Market file of a folder."""
    found = [file for file in folder.iterdir() if format_suffix(file) == ".mtx"]
    if len(found) != 1:
        cause = f"this is a folder, and it has {len(found)} Matrix Market files; name one file"
        raise InputError(cause, folder)
    return found[0]


def read_matrix_market(path: Path, choices: Choices) -> Expression:
    """``keep`` and ``drop`` read the features' ``id``, ``symbol`` and ``type``."""
    shape = _shape(path)
    if (genes := _beside(path, "features|genes", shape)) is None:
        stem = re.sub(r"(?<=[^._-])$", "_", _MATRIX.sub("", path.name))
        raise InputError(
            f"a Matrix Market file names no genes; put {stem}features.tsv or {stem}genes.tsv "
            "beside it, or give a table or an .h5ad file",
            path,
        )
    frame = genes.frame[:, : len(_GENE_COLUMNS)]
    frame.columns = _GENE_COLUMNS[: frame.width]
    genes = replace(genes, frame=frame)
    is_turned = len(genes) != shape[0] or (shape[0] == shape[1] and choices.genes_in == "columns")
    n_samples = shape[0 if is_turned else 1]
    barcodes = _beside(path, "barcodes|cells", (n_samples,))
    numbers = [str(number + 1) for number in range(n_samples)]
    samples = cells_of(barcodes, barcodes.columns[0]) if barcodes else numbers

    rows = selected_rows(genes, choices.keep, choices.drop)
    set_aside = {NOT_SELECTED: int((~rows).sum())}
    if "type" in genes.columns and "type" not in [*choices.keep, *choices.drop]:
        is_gene = selected_rows(genes, {"type": "Gene Expression"}, {})
        if is_gene.any():  # and not antibodies, guides or peaks
            set_aside["features other than genes"] = int((rows & ~is_gene).sum())
            rows &= is_gene
    picked = set(choices.picked(samples))
    columns = [place for place, name in enumerate(samples) if name in picked]
    counts = sparse.csr_array(_counts(path).T if is_turned else _counts(path))
    genes, ids = genes.filter(rows), genes.find(choices.id_column or "id")
    notes = [name for name in genes.columns[:2] if name != ids]
    return Expression(
        dense(counts[np.flatnonzero(rows)][:, columns].astype(np.float64)),
        cells_of(genes, ids),
        [samples[place] for place in columns],
        cells_of(genes, notes[0]) if notes else None,
        genes_in="columns" if is_turned else "rows",
        set_aside=set_aside,
        unused_columns=tuple(name for name in samples if name not in picked),
    )


def _shape(path: Path) -> tuple[int, int]:
    with open_text(path) as lines:
        sizes = next((line for line in lines if line.strip() and line[0] != "%"), "")
    if not (found := re.fullmatch(r"\s*(\d{1,15})\s+(\d{1,15})(?:\s+(\d{1,15}))?\s*", sizes)):
        raise InputError("a Matrix Market file gives its numbers of rows and columns first", path)
    rows, columns, entries = map(int, found.groups("0"))
    if max(rows * columns, rows, columns, entries) > MAX_CELLS:
        raise InputError(
            f"{rows:,} rows of {columns:,} are beyond the limit of {MAX_CELLS:,} cells; from Cell "
            "Ranger, use the filtered matrix, and otherwise keep fewer genes or cells",
            path,
        )
    return rows, columns


def _counts(path: Path) -> sparse.coo_array:
    from scipy.io import mmread

    with open_lines(path) as stream:
        try:
            counts = sparse.coo_array(mmread(stream, spmatrix=False))
        except InputError:
            raise
        except (ValueError, OverflowError) as error:
            raise InputError(f"this does not read as Matrix Market: {error}", path) from None
    if counts.dtype.kind == "c":
        raise InputError("complex numbers are no measurements", path)
    return counts


def _beside(path: Path, kinds: str, lengths: tuple[int, ...]) -> Table | None:
    """The list that shares the matrix's name: GEO puts the sample before each of the three."""
    stem = re.escape(_MATRIX.sub("", path.name))
    name = re.compile(rf"{stem}[._-]?({kinds})\.(tsv|txt|csv)(\.\w+)?", re.IGNORECASE)
    for file in sorted(path.parent.iterdir()):
        if name.fullmatch(file.name):
            separator = "," if format_suffix(file) == ".csv" else "\t"
            table = read_table(file, header=False, separator=separator)
            if len(table) not in lengths:
                cause = f"this has {len(table):,} rows, and {path.name} needs {lengths[0]:,}"
                raise InputError(cause, file)
            return table
    return None
