"""AnnData objects, in memory or backed by a file, without importing their package."""

from typing import Any

import numpy as np

from vicinal.arrays import Floats, without_mask
from vicinal.errors import InputError, checking
from vicinal.io.atomic import StrPath
from vicinal.runtime import require_memory


def is_anndata(data: object) -> bool:
    """Whether ``data`` is an AnnData object, without importing the package."""
    return all(hasattr(data, name) for name in ("X", "obs_names", "var_names"))


def expression_of(data: Any, path: StrPath | None = None) -> tuple[Floats, list[str], list[str]]:
    """``X`` as a dense array, with the names of its observations (rows) and variables (columns)."""
    values = dense(layer_of(data, None, path)[0])
    return values, list(map(str, data.obs_names)), list(map(str, data.var_names))


def layer_of(data: Any, layer: str | None, path: StrPath | None) -> tuple[Any, Any]:
    """The chosen matrix, and the table of its variables."""
    layers = {name: (data.layers[name], data.var) for name in data.layers if name is not None}
    if data.raw is not None:
        layers = {"raw": (data.raw.X, data.raw.var)} | layers
    if data.X is not None:
        layers = {"X": (data.X, data.var)} | layers
    if layer is None and ("X" in layers or len(layers) == 1):
        return next(iter(layers.values()))
    if layer in layers:
        return layers[layer]
    cause = f"there is no layer {layer!r}" if layer else "the AnnData object has no X matrix"
    if layers:
        cause += f"; choose among {', '.join(layers)} with --layer (`layer` in a study)"
    raise InputError(cause, path)


def dense(values: Any) -> Floats:
    """Any of AnnData's kinds of matrix as an array."""
    rows, columns = values.shape
    require_memory(
        16 * rows * columns,
        f"a dense matrix of {rows:,} by {columns:,}",
        "keep the most variable genes first",
    )
    values = values.to_memory() if hasattr(values, "to_memory") else values  # still in its file
    with checking("the AnnData matrix"):
        values = values.toarray() if hasattr(values, "toarray") else without_mask(values)
        return np.ascontiguousarray(values, dtype=np.float64)
