"""Every name that the docs show, or that a release's docs showed, can be reached."""

import re
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import vicinal

ROOT = Path(__file__).parent.parent
NO_PYTHON_NAMES = {"vicinal.json", "vicinal.evidence"}  # a file, and an entry point group

# Add to this at each release, and take nothing away.
RELEASED = {
    "vicinal": "GaussianNetwork InputError NetworkPrior SimilarityForestClassifier "
    "SimilarityImputer SimilarityMap Study evaluate open_run predict",
    "vicinal.datasets": "simulate_study",
    "vicinal.evaluation": "TableProblem cross_validate",
    "vicinal.evaluation.runs": "assess_run",
    "vicinal.interactions": "Annotations Categories CrossFitModel Domains Evidence Explanation "
    "GeneOntology Members Numbers PairInput PreparedStudy Profiles Reading Run Scores Screen "
    "SetInput SourceReport Study TableInput Training Workers prepare train",
    "vicinal.interactions.attributes": "Correlation Listed Paths Property",
    "vicinal.interactions.pairs": "pair_keys",
    "vicinal.io.matrices": "read_matrix",
    "vicinal.network": "jacobi_inverse simulate_network",
    "vicinal.report.evaluation": "plot_calibration plot_importance plot_precision_recall "
    "plot_similarity",
    "vicinal.runtime": "progress_to",
    "vicinal.workflows.map": "make_map",
    "vicinal.workflows.network": "infer_network",
}


def documented():
    for page in [ROOT / "README.md", *(ROOT / "docs").rglob("*.md")]:
        text = page.read_text("utf-8")
        yield from re.findall(r"(?<![\w/.-])vicinal(?:\.\w+)+", text)
        for module, names in re.findall(r"^from (vicinal\S*) import (.+)", text, re.M):
            yield from (f"{module}.{name}" for name in names.split(", "))


def test_released_names_can_be_imported():
    for module, names in RELEASED.items():
        assert [name for name in names.split() if not hasattr(import_module(module), name)] == []


def test_documented_names_need_only_import_vicinal():
    names = sorted(set(documented()) - NO_PYTHON_NAMES)
    assert "vicinal.evaluation.runs.assess_run" in names
    # Each starts from a bare package, or one name's imports would answer for the next.
    code = """
import sys
for name in sys.argv[1:]:
    for loaded in [own for own in sys.modules if own.startswith("vicinal") and "_core" not in own]:
        del sys.modules[loaded]
    import vicinal
    eval(name)
"""
    found = subprocess.run([sys.executable, "-c", code, *names], capture_output=True, text=True)
    assert found.returncode == 0, found.stderr


def test_the_api_page_names_everything_public():
    page = (ROOT / "docs/api.md").read_text(encoding="utf-8")
    assert not [
        name for name in vicinal.__all__ if f"`{name}" not in page or not getattr(vicinal, name)
    ]
