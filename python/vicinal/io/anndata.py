"""AnnData objects and their ``.h5ad`` files. The package ``anndata`` is optional."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from vicinal.arrays import Floats
from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.runtime import require_memory


def is_anndata(data: object) -> bool:
    """Whether ``data`` is an AnnData object, without importing the package."""
    return all(hasattr(data, name) for name in ("X", "obs_names", "var_names"))


def read_h5ad(path: StrPath) -> Any:
    """Open an ``.h5ad`` file as an AnnData object."""
    try:
        import anndata
    except ImportError:
        raise InputError("reading .h5ad files needs the package anndata", path) from None
    if not Path(path).is_file():
        raise InputError("no such file", path)
    try:
        with warnings.catch_warnings(action="ignore"):  # repeated ids are handled by the caller
            return anndata.read_h5ad(path)
    except (OSError, KeyError, TypeError, ValueError) as error:
        raise InputError(f"not a readable AnnData file: {error}", path) from None


def expression_of(data: Any, path: StrPath | None = None) -> tuple[Floats, list[str], list[str]]:
    """``X`` as a dense array, with the names of its observations (rows) and variables (columns)."""
    if data.X is None:
        raise InputError("the AnnData object has no X matrix", path)
    rows, columns = data.shape
    require_memory(
        16 * rows * columns,
        f"a dense matrix of {rows:,} by {columns:,}",
        "keep the most variable genes first",
    )
    values = data.X.toarray() if hasattr(data.X, "toarray") else data.X
    return (
        np.asarray(values, dtype=np.float64),
        [str(name) for name in data.obs_names],
        [str(name) for name in data.var_names],
    )
