"""Stored files: their versions, their damage, and nested records of arrays in safetensors."""

import dataclasses
import json
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as safetensors

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath

FORMAT = 2
NOT_STORED = {"stored": False}
"""The metadata of a field that `pack` leaves out."""
_DAMAGE = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
"""What comes of using stored values that are not as they were written."""
_LAYOUT = "layout"


@contextmanager
def reading_stored(path: StrPath, verdict: str = "this file is damaged") -> Iterator[None]:
    """Around the use of a stored file: whatever goes wrong is damage to it."""
    try:
        yield
    except (SafetensorError, *_DAMAGE) as error:
        if isinstance(error, InputError) and error.path:
            raise
        raise InputError(f"{verdict} ({error})", path) from None


def require(holds: object, part: str) -> None:
    """A check on stored values, within `reading_stored`."""
    if not holds:
        raise ValueError(f"a fault in {part}")


def check_version(version: int, newest: int, path: StrPath) -> None:
    if version > newest:
        cause = f"a newer vicinal wrote this, in format version {version}; upgrade to read it"
        raise InputError(cause, path)


def pack(value: Any, records: Mapping[str, type]) -> bytes:
    """Dicts, lists, arrays, sparse matrices, and the dataclasses that ``records`` has a tag for.

    Equal values give equal bytes. Tags and the names of fields are part of the format.
    """
    from scipy import sparse  # slow to import, and model files do without it

    tags = {record: tag for tag, record in records.items()}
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
            stored = (f.name for f in dataclasses.fields(value) if f.metadata != NOT_STORED)
            fields = {name: describe(getattr(value, name)) for name in stored}
            return {"record": tags[type(value)], "fields": fields}
        if isinstance(value, dict):
            return {"dict": {key: describe(item) for key, item in value.items()}}
        if isinstance(value, list | tuple):
            return list(map(describe, value))
        return value.item() if isinstance(value, np.generic) else value

    layout = json.dumps({"format": FORMAT, "value": describe(value)})
    return safetensors.save({**arrays, _LAYOUT: np.frombuffer(layout.encode(), dtype=np.uint8)})


def unpack(path: Path, records: Mapping[str, Callable[..., Any]]) -> Any:
    """Read what `pack` made. Nothing runs but the constructors in ``records``."""
    from scipy import sparse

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
        return records[node["record"]](**{key: build(item) for key, item in node["fields"].items()})

    with reading_stored(path):
        arrays = safetensors.load(path.read_bytes())
        layout = json.loads(arrays[_LAYOUT].tobytes())
        check_version(layout["format"], FORMAT, path)
        return build(layout["value"])
