"""Imports point one way, the command starts light, and importing disturbs nothing."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

import vicinal

LAYERS = [
    {"__init__", "__main__"},
    {"cli"},
    {"workflows"},
    {"report", "evaluation", "datasets"},
    {"interactions"},
    {"forest", "map", "network"},
    {"preparation"},
    {"stats", "annotations"},
    {"io"},
    {"expression"},
    {"runtime", "names"},
    {"_core"},
    {"arrays", "errors", "lazy"},
]
STAGES = [
    {"__init__"},
    {"results"},
    {"learning"},
    {"study"},
    {"evidence"},
    {"inputs"},
    {"graphs"},
    {"attributes", "proteins", "workers"},
    {"pairs", "cluster"},
]
PACKAGE = Path(vicinal.__file__).parent


def imported_names(node):
    """What is imported when the code runs."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    if isinstance(node, ast.ImportFrom):
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    for child in ast.iter_child_nodes(node):
        yield from imported_names(child)


def imports_in(folder):
    for file in folder.rglob("*.py"):
        for name in imported_names(ast.parse(file.read_text(encoding="utf-8"))):
            yield file.relative_to(folder), name


@pytest.mark.parametrize(
    ("package", "layers"), [("vicinal", LAYERS), ("vicinal.interactions", STAGES)]
)
def test_imports_point_down(package, layers):
    depth = {part: depth for depth, layer in enumerate(layers) for part in layer}
    wrong = []
    for file, name in imports_in(PACKAGE.parent / package.replace(".", "/")):
        own = file.parts[0].removesuffix(".py")
        part = name.removeprefix(f"{package}.").split(".")[0]
        is_inside = name.startswith(f"{package}.") and part not in (own, "__version__")
        if is_inside and depth.get(part, -1) <= depth[own]:
            wrong.append(f"{file} imports {part}")
    assert not wrong


def test_no_private_name_of_a_library_is_imported():
    found = [name for _, name in imports_in(PACKAGE) if not name.startswith("vicinal.")]
    assert not [name for name in found if "._" in name]


def test_importing_changes_no_setting_of_the_process():
    code = """
import csv, gc, importlib, logging, os, pkgutil, signal, sys, warnings
import matplotlib, numpy, polars, pooch, scipy.stats, sklearn.ensemble

def settings():
    return [
        csv.field_size_limit(), gc.get_threshold(), sys.getrecursionlimit(), dict(os.environ),
        signal.getsignal(signal.SIGTERM), list(warnings.filters), logging.root.level,
        numpy.geterr(), repr(matplotlib.rcParams), sklearn.get_config(), polars.Config.state(),
    ]

before = settings()
import vicinal
for module in pkgutil.walk_packages(vicinal.__path__, "vicinal."):
    if module.name != "vicinal.__main__":
        importlib.import_module(module.name)
assert "vicinal.io.layout" in sys.modules
assert settings() == before, [new for old, new in zip(before, settings()) if old != new]
"""
    found = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert found.returncode == 0, found.stderr


def loaded_by(code):
    report = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", report], text=True).split())


def test_the_command_starts_without_the_heavy_libraries():
    assert not loaded_by("import vicinal.cli") & {"numpy", "polars", "sklearn", "rich"}


def test_training_scoring_and_lookups_do_without_scikit_learn():
    assert "sklearn" not in loaded_by(
        "import vicinal.workflows.score, vicinal.workflows.predict.lookup, "
        "vicinal.workflows.train, vicinal.workflows.similar_rows, vicinal.workflows.impute"
    )


def test_the_estimators_leave_out_polars_which_hangs_after_a_fork():
    assert "polars" not in loaded_by(
        "from vicinal import GaussianNetwork, SimilarityForestClassifier, SimilarityMap"
    )
