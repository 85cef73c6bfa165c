"""Names that load on first use: importing scikit-learn takes longer than a small job."""

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any


def loader(package: str, /, **homes: str) -> Callable[[str], Any]:
    """The ``__getattr__`` of ``package``: its modules, and each name in its relative module."""

    def load(name: str) -> Any:
        if name in homes:
            return getattr(import_module(homes[name], package), name)
        if name.isidentifier() and not name.startswith("__") and find_spec(f"{package}.{name}"):
            return import_module(f"{package}.{name}")
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return load
