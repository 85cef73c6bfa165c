"""Runs a tutorial's code, for its test and for the picture of its result."""

import contextlib
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

DOCS = Path(__file__).resolve().parent.parent / "docs"


def run_tutorial(page: Path, command: Callable[..., subprocess.CompletedProcess]) -> None:
    """In the current folder. ``command`` takes the arguments of ``vicinal``."""
    blocks = re.findall(r"^```(python|bash)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    names = {"__name__": "tutorial"}
    for language, code in blocks:
        if language == "python":
            exec(compile(code, page.name, "exec"), names)
            continue
        for line in code.replace("\\\n", " ").splitlines():
            if words := shlex.split(line, comments=True):
                assert words[0] == "vicinal", line
                assert command(*words[1:]).stdout


def picture(name: str, report: str, part: str, caption: str) -> str:
    """Photograph a part, given as a CSS selector, of a page that the tutorial writes."""
    from playwright.sync_api import sync_playwright

    def command(*arguments: str) -> subprocess.CompletedProcess:
        words = [sys.executable, "-m", "vicinal", *arguments]
        return subprocess.run(words, capture_output=True, check=True)

    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        run_tutorial(DOCS / f"tutorials/{name}.md", command)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
            )
            page = browser.new_page(viewport={"width": 860, "height": 560})
            page.goto(Path(report).resolve().as_uri())
            page.add_style_tag(content="header, nav { position: static !important; }")
            page.locator(part).scroll_into_view_if_needed()
            page.wait_for_timeout(3000)
            page.locator(part).screenshot(path=DOCS / f"images/{name}.png")
    return f"![{caption}](../images/{name}.png)"
