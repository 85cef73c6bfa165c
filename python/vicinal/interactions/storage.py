"""Nested records of arrays in one safetensors file. Opening one runs no code from it."""

import dataclasses
import json
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors
from scipy import sparse

from vicinal.errors import InputError

FORMAT = 1
DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What comes of using stored values that are not as they were written."""
_LAYOUT = "layout"


def pack(value: Any) -> bytes:
    """Dataclasses, dicts, lists, arrays and sparse matrices. Equal values give equal bytes."""
    arrays: dict[str, np.ndarray] = {}
    names: dict[int, tuple[str, np.ndarray]] = {}  # holds each array, so that its id stays its own

    def describe(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            name, _ = names.setdefault(id(value), (str(len(names)), value))
            arrays[name] = np.ascontiguousarray(value)
            return {"array": name}
        if sparse.issparse(value):
            parts = [value.data, value.indices, value.indptr] if value.format == "csr" else None
            return (
                {"csr": describe(parts), "shape": value.shape}
                if parts
                else describe(sparse.csr_array(value))
            )
        if dataclasses.is_dataclass(value):
            fields = {f.name: describe(getattr(value, f.name)) for f in dataclasses.fields(value)}
            return {"record": type(value).__name__, "fields": fields}
        if isinstance(value, dict):
            return {"dict": {key: describe(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return list(map(describe, value))
        return value.item() if isinstance(value, np.generic) else value

    layout = json.dumps({"format": FORMAT, "value": describe(value)})
    return safetensors.save({**arrays, _LAYOUT: np.frombuffer(layout.encode(), dtype=np.uint8)})


def unpack(path: Path, records: Iterable[type]) -> Any:
    """Read what `pack` made. ``records`` are the dataclasses that it may hold."""
    classes = {record.__name__: record for record in records}

    def build(node: Any) -> Any:
        if isinstance(node, list):
            return list(map(build, node))
        if not isinstance(node, dict):
            return node
        if "array" in node:
            return arrays[node["array"]]
        if "csr" in node:
            matrix = sparse.csr_array(tuple(build(node["csr"])), shape=tuple(node["shape"]))
            # SciPy's loops trust the rows' starts, and its own check can pass them over.
            if (matrix.indptr[1:] < matrix.indptr[:-1]).any():
                raise ValueError("the rows of a sparse matrix overlap")
            matrix.check_format(full_check=True)
            return matrix
        if "dict" in node:
            return {key: build(item) for key, item in node["dict"].items()}
        return classes[node["record"]](**{key: build(item) for key, item in node["fields"].items()})

    try:
        arrays = safetensors.load(path.read_bytes())
        layout = json.loads(arrays[_LAYOUT].tobytes())
        if layout["format"] <= FORMAT:
            return build(layout["value"])
    except (SafetensorError, *DAMAGE) as error:
        raise InputError(f"this file is damaged ({error})", path) from None
    raise InputError("a newer vicinal wrote this file; upgrade to read it", path)
