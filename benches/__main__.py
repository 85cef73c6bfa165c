"""Run benchmark suites and print their tables, or write them into the docs.

A suite is a module here with ``SECTIONS``, a dict from a section's name to a function that returns
Markdown. In the docs, that Markdown stands between ``<!-- bench SUITE.SECTION -->`` and
``<!-- /bench -->``.
"""

import argparse
import importlib
import os
import re
import sys
from pathlib import Path

from benches.harness import THREADS

SUITES = [
    "forest",
    "shapes",
    "learning",
    "interactions",
    "complexes",
    "proteomics",
    "evaluation",
    "paper",
    "network",
    "map",
    "reading",
    "mitab",
]
DOCS = Path(__file__).parent.parent / "docs"


def write_into_docs(name: str, markdown: str) -> None:
    block = re.compile(rf"(<!-- bench {re.escape(name)} -->\n).*?(<!-- /bench -->)", re.DOTALL)
    for page in DOCS.rglob("*.md"):
        text, found = block.subn(
            lambda match: f"{match[1]}{markdown}\n{match[2]}", page.read_text(encoding="utf-8")
        )
        if found:
            page.write_text(text, encoding="utf-8")
            return
    sys.exit(f"no page in docs/ has a block for {name}")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benches", description=__doc__)
    parser.add_argument("names", nargs="*", default=SUITES, metavar="SUITE[.SECTION]")
    parser.add_argument("--write", action="store_true", help="update the tables in docs/")
    options = parser.parse_args()
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA", "RAYON"):
        os.environ[f"{library}_NUM_THREADS"] = str(THREADS)
    for name in options.names:
        suite, _, wanted = name.partition(".")
        sections = importlib.import_module(f"benches.{suite}").SECTIONS
        for section in [wanted] if wanted else sections:
            markdown = sections[section]()
            print(f"## {suite}.{section}\n\n{markdown}\n", flush=True)
            if options.write:
                write_into_docs(f"{suite}.{section}", markdown)


main()
