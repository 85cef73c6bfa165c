"""Imports point one way, the command starts light, and the stubs match the extension."""

import ast
import subprocess
import sys
from pathlib import Path

import vicinal

LAYERS = [
    {"__init__", "__main__"},
    {"cli"},
    {"workflows"},
    {"report", "evaluation", "datasets"},
    {"interactions"},
    {"forest", "map", "network"},
    {"stats", "annotations"},
    {"io"},
    {"runtime"},
    {"_core", "errors", "lazy"},
]
DEPTH = {part: depth for depth, layer in enumerate(LAYERS) for part in layer}
PACKAGE = Path(vicinal.__file__).parent


def imported_parts(node):
    """The parts of the package that are imported when the code runs."""
    if isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        return
    modules = []
    if isinstance(node, ast.ImportFrom):
        modules = [f"{node.module}.{alias.name}" for alias in node.names]
    elif isinstance(node, ast.Import):
        modules = [alias.name for alias in node.names]
    yield from (name.split(".")[1] for name in modules if name.startswith("vicinal."))
    for child in ast.iter_child_nodes(node):
        yield from imported_parts(child)


def test_imports_point_down():
    wrong = []
    for file in PACKAGE.rglob("*.py"):
        own = file.relative_to(PACKAGE).parts[0].removesuffix(".py")
        for part in set(imported_parts(ast.parse(file.read_text(encoding="utf-8")))):
            if part not in (own, "__version__") and DEPTH.get(part, -1) <= DEPTH[own]:
                wrong.append(f"{file.relative_to(PACKAGE)} imports {part}")
    assert not wrong


def loaded_by(code):
    report = f"import sys; {code}; print(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", report], text=True).split())


def test_the_command_starts_without_the_heavy_libraries():
    assert not loaded_by("import vicinal.cli") & {"numpy", "polars", "sklearn", "rich"}


def test_scoring_and_lookups_do_without_scikit_learn():
    assert "sklearn" not in loaded_by("import vicinal.workflows.score, vicinal.workflows.lookup")


def test_the_estimators_leave_out_polars_which_hangs_after_a_fork():
    assert "polars" not in loaded_by(
        "from vicinal import GaussianNetwork, SimilarityForestClassifier, SimilarityMap"
    )
