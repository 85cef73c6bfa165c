import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from vicinal._core import runtime

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("seeded")

# A shell starts background jobs with Ctrl-C ignored, and its tests would then never be stopped.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def real_data():
    """The folder that holds yeast/, networks/ and formats/."""
    folder = os.environ.get("VICINAL_DATA")
    if not folder:
        pytest.skip("needs real data: set VICINAL_DATA to its folder")
    return Path(folder).resolve()


@pytest.fixture(params=runtime.simd_paths())
def simd_path(request):
    """Runs a test once on each SIMD path of this processor."""
    runtime.use_simd_path(request.param)
    yield request.param
    runtime.use_simd_path(runtime.simd_paths()[-1])


@pytest.fixture(scope="session")
def command():
    """Runs ``vicinal`` in its own process and checks its exit code."""

    def run(*arguments, exit_code=0, **options):
        result = subprocess.run(
            [sys.executable, "-m", "vicinal", *map(str, arguments)],
            capture_output=True,
            text=True,
            check=False,
            **options,
        )
        assert "Traceback" not in result.stderr, result.stderr
        assert result.returncode == exit_code, result.stderr
        return result

    return run


@pytest.fixture(scope="module")
def open_page():
    """Opens an HTML file in headless Chromium. Script errors and web requests fail the tests."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    if not executable:
        pytest.skip("needs chromium on the PATH")
    from playwright.sync_api import sync_playwright

    faults = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=executable, args=["--enable-unsafe-swiftshader"]
        )

        def open_file(path):
            page = browser.new_page(offline=True, viewport={"width": 1280, "height": 900})
            page.on("pageerror", lambda error: faults.append(str(error)))
            page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
            page.on("request", lambda r: r.url.startswith("http") and faults.append(r.url))
            page.goto(Path(path).resolve().as_uri())
            return page

        yield open_file
        browser.close()
    assert not faults
