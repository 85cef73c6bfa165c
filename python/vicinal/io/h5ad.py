"""Matrices in AnnData's ``.h5ad`` files. The package ``anndata`` is optional."""

import warnings
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from vicinal.arrays import Mask
from vicinal.errors import InputError
from vicinal.expression import NOT_SELECTED, Expression
from vicinal.io.anndata import dense, layer_of
from vicinal.io.atomic import StrPath
from vicinal.io.containers import container_suffix
from vicinal.io.grids import Choices, cells_of
from vicinal.io.matrix_layouts import first_named
from vicinal.io.sample_tables import columns_of
from vicinal.io.selection import selected_rows
from vicinal.io.tables import Table
from vicinal.io.text import open_binary

_SYMBOLS = [r"(\w+ )?symbols?", "(gene|feature) names?|names?|genes?", "gene ids?", "var names"]


def read_h5ad(path: StrPath, choices: Choices, layer: str | None) -> Expression:
    """With the variables as genes. ``keep`` and ``drop`` read the columns of ``obs`` or ``var``."""
    data = _open(path)
    values, var = layer_of(data, layer, path)
    samples, genes = _table(data.obs, "obs_names", path), _table(var, "var_names", path)
    of_genes = set(genes.columns) - set(samples.columns)

    def selected(table: Table, *, is_genes: bool) -> Mask:
        keep, drop = (
            {name: own for name, own in rows.items() if (name in of_genes) == is_genes}
            for rows in (choices.keep, choices.drop)
        )
        return selected_rows(table, keep, drop)

    names = cells_of(genes, "var_names")
    picked = set(choices.picked(names))
    rows = selected(samples, is_genes=False)
    columns = selected(genes, is_genes=True) & np.array([name in picked for name in names], bool)
    if not (rows.all() and columns.all()):
        values = values[np.flatnonzero(rows)][:, np.flatnonzero(columns)]
    ids = genes.find(choices.id_column or "var_names")
    symbols = first_named([name for name in genes.columns if name != ids], _SYMBOLS)
    genes, obs = genes.filter(columns), columns_of(samples.filter(rows))
    return Expression(
        dense(values.T),
        cells_of(genes, ids),
        cells_of(samples.filter(rows), "obs_names"),
        cells_of(genes, symbols) if symbols else None,
        genes_in="columns",
        sample_table={name: own for name, own in obs.items() if name != "obs_names"},
        set_aside={NOT_SELECTED: int((~rows).sum())},
        unused_columns=tuple(name for name, own in zip(names, columns, strict=True) if not own),
    )


def _open(path: StrPath) -> Any:
    try:
        import anndata
    except ImportError:
        raise InputError("reading .h5ad files needs the package anndata", path) from None
    if not Path(path).is_file():
        raise InputError("no such file", path)
    try:
        with warnings.catch_warnings(action="ignore"):  # repeated ids are handled by the caller
            if not container_suffix(path):
                return anndata.read_h5ad(path)
            with open_binary(path) as stream:
                return anndata.read_h5ad(cast(Any, stream))
    except InputError:
        raise
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"not a readable AnnData file: {error}", path) from None


def _table(frame: Any, index: str, path: StrPath) -> Table:
    columns = {index: frame.index} | {str(name): frame[name] for name in frame if name != index}
    cells = {
        name: [None if gap else str(cell) for cell, gap in zip(own, own.isna(), strict=True)]
        for name, own in columns.items()
    }
    return Table(pl.DataFrame(cells, dict.fromkeys(cells, pl.String)), Path(path))
