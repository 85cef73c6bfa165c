"""Whatever the reference shows lists all its parameters, and has an example that runs."""

import doctest
import inspect
import re
import sys
from contextlib import chdir
from operator import attrgetter
from pathlib import Path

import pytest
from pydantic import BaseModel

import vicinal
from vicinal.datasets import simulate_study

PAGES = (Path(__file__).parent.parent / "docs/reference").glob("*.md")
ENTRY = re.compile(r"^\.\. auto\w+:: vicinal\.(\S+)\n(?:   :members: (.+))?", re.M)
NAMES = sorted(
    f"{name}.{member}".rstrip(".")
    for page in PAGES
    for name, members in ENTRY.findall(page.read_text("utf-8"))
    for member in {"", *members.split(", ")}
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A smaller study stands in for that of `vicinal demo`."""
    folder = tmp_path_factory.mktemp("examples")
    vicinal.predict(simulate_study(300).write(folder / "demo"), folder / "demo/run")
    return folder


def test_every_public_name_is_in_the_reference():
    assert set(vicinal.__all__) <= set(NAMES)


@pytest.mark.parametrize("name", NAMES)
def test_every_parameter_is_listed(name):
    found = attrgetter(name)(vicinal)
    is_model = inspect.isclass(found) and issubclass(found, BaseModel)
    parameters = found.model_fields if is_model else inspect.signature(found).parameters
    section = inspect.getdoc(found).partition("Parameters\n----------\n")[2].split("\n\n")[0]
    listed = ", ".join(re.findall(r"^\**(\w[\w, ]*?)(?: :|$)", section, re.M)).split(", ")
    assert set(parameters) - {"self"} == set(listed) - {""}


@pytest.mark.parametrize("name", NAMES)
def test_the_example_runs(name, folder):
    found = attrgetter(name)(vicinal)
    names = dict(vars(sys.modules[found.__module__]))
    test = doctest.DocTestParser().get_doctest(inspect.getdoc(found), names, name, None, None)
    with chdir(folder):
        assert test.examples and not doctest.DocTestRunner().run(test).failed
