"""Names that load on first use: importing scikit-learn takes longer than a small job."""

import ast
import sys
from collections.abc import Callable
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import Any


@cache
def exports(package: str) -> dict[str, str]:
    """The module of each name that ``package`` imports for type checkers, as ``X as X``."""
    tree = ast.parse(Path(str(sys.modules[package].__file__)).read_bytes())
    imports = (node for node in ast.walk(tree) if isinstance(node, ast.ImportFrom))
    return {own.name: str(node.module) for node in imports for own in node.names if own.asname}


def loader(package: str) -> Callable[[str], Any]:
    """The ``__getattr__`` of ``package``, for its `exports` and its own modules."""
    homes = exports(package)

    def load(name: str) -> Any:
        if name in homes:
            return getattr(import_module(homes[name]), name)
        if name.isidentifier() and not name.startswith("__") and find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
