import numpy as np
import polars as pl
import pytest

from vicinal import InputError
from vicinal.report.figures import new_figure, save_figure
from vicinal.report.page import environment, write_page

HOSTILE = '</script><img src=x onerror=alert(1)><a href="https://example.org">'
TEMPLATE = """
{% extends "base.html" %}{% import "parts.html" as parts %}
{% block kind %}test{% endblock %}
{% block lead %}<p>Words.</p>{{ parts.figures([(1234, "links"), (0.5, title)]) }}{% endblock %}
{% block content %}
<section><h2>Table</h2>{{ parts.table("rows", frame, page_size=5, bars=["share"]) }}</section>
<section><h2>Drawings</h2><div class="columns">
{{ parts.network("whole", graph, legend=["up", "down"]) }}
{{ parts.network("near", graph, around="G5") }}
</div>{{ parts.plot("bars", [{"type": "bar", "x": frame["name"], "y": frame["share"]}]) }}</section>
{% endblock %}
"""


@pytest.fixture(scope="module")
def page(tmp_path_factory, open_page):
    names = [HOSTILE] + [f"G{index}" for index in range(1, 60)]
    share = np.linspace(1, -1, 60)
    share[7] = np.nan
    children = np.arange(1, 60)
    path = tmp_path_factory.mktemp("page") / "page.html"
    write_page(
        path,
        environment().from_string(TEMPLATE),
        title=HOSTILE,
        frame=pl.DataFrame({"name": names, "share": share}),
        graph={"names": names, "a": children, "b": children // 3, "weight": share[1:]},
    )
    return open_page(path)


def test_hostile_text_stays_text(page):
    assert page.inner_text("h1") == HOSTILE
    assert page.inner_text("#rows td") == HOSTILE
    assert page.locator("img, #bars .xtick a").count() == 0
    assert page.text_content("#bars .xtick") == HOSTILE


def test_the_table_sorts_searches_and_turns_pages(page):
    names = page.locator("#rows td:first-child")
    page.click("#rows th:last-child button")
    page.click("#rows th:last-child button")
    assert names.first.inner_text() == "G59"
    page.click("#rows >> text=Next")
    assert names.first.inner_text() == "G54"
    page.fill("#rows input", "g5")
    assert names.all_inner_texts() == ["G5"]


def test_a_drawing_finds_a_node(page):
    assert page.inner_text("#near .toolbar .note") == "G5: 4 links"
    page.fill("#whole input", "g59")
    assert page.inner_text("#whole .toolbar .note") == "G59: 1 link"


@pytest.mark.parametrize(
    ("suffix", "magic"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_figures_save_by_suffix(tmp_path, suffix, magic):
    with new_figure() as figure:
        figure.subplots().set_title(r"$\notmath$")
    save_figure(figure, tmp_path / f"figure.{suffix}")
    assert (tmp_path / f"figure.{suffix}").read_bytes().startswith(magic)
    with pytest.raises(InputError, match="must end in"):
        save_figure(figure, tmp_path / "figure.bmp")
