"""The tutorials run, and the manual's links and tables are whole."""

import re
from pathlib import Path

import pytest

from benches.tutorials import run_tutorial

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


@pytest.mark.parametrize(
    "page", sorted((ROOT / "docs/tutorials").glob("*.md")), ids=lambda p: p.stem
)
def test_a_tutorial_runs(page, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run_tutorial(page, command)
    assert list(tmp_path.rglob("*.html"))


def test_links_lead_somewhere_and_every_table_is_filled():
    faults = []
    for page in PAGES:
        text = page.read_text("utf-8")
        for target in re.findall(r"\]\((?!http|#)([^)#]+)", text):
            if not (page.parent / target).exists():
                faults.append(f"{page.name} links to {target}")
        faults += re.findall(r"<!-- bench (\S+) -->\n<!-- /bench", text)
    assert not faults


def test_the_source_files_that_the_docs_name_exist():
    folders = [ROOT / name for name in ("python", "rust", "tests", "benches")]
    files = [file.as_posix() for folder in folders for file in folder.rglob("*")]
    text = "".join(page.read_text("utf-8") for page in PAGES)
    named = set(re.findall(r"`([\w/]+\.(?:py|rs))`", text))
    assert named and not [name for name in named if not any(f.endswith(f"/{name}") for f in files)]
