"""`vicinal map`, its folder and its page, on simulated expression."""

import json

import numpy as np
import polars as pl
import pytest
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import adjusted_rand_score

from vicinal import InputError, SimilarityMap
from vicinal.workflows.map import make_map

HOSTILE = "<img src=x onerror=alert(1)></script>$x^"
GENES = [HOSTILE, "=SUM(A1)", "NA", *(f"g{number}" for number in range(3, 240))]
GROUPS = np.arange(240) % 3


def read(path):
    return pl.read_csv(path, separator="\t", infer_schema_length=None)


def save_matrix(path, values, rows, columns):
    frame = pl.DataFrame(np.asarray(values), schema=list(columns), orient="row", nan_to_null=True)
    frame.insert_column(0, pl.Series("gene", rows)).write_csv(path, separator="\t")
    return path


@pytest.fixture(scope="module")
def inputs(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("inputs"), np.random.default_rng(0)
    values = rng.normal(size=(241, 30))
    values[:240, :15] += 2.5 * (GROUPS[:, None] == np.arange(15) % 3)
    values[rng.random(values.shape) < 0.03] = np.nan
    values[240] = 1
    columns = [f"<b>heat{HOSTILE}", *(f"e{number}" for number in range(1, 30))]
    sets = {f"first {HOSTILE}": GENES[0:150:3], "second": GENES[1:150:3], "any": GENES[100:]}
    lines = ("\t".join([name, "", *genes]) + "\n" for name, genes in sets.items())
    (folder / "sets.gmt").write_text("".join(lines))
    return save_matrix(folder / "m.tsv", values, [*GENES, "flat"], columns), folder / "sets.gmt"


@pytest.fixture(scope="module")
def run(inputs, command, tmp_path_factory):
    out = tmp_path_factory.mktemp("map")
    flags = "--out", out, "--annotations", inputs[1], "--uncertainty", "--json"
    result = command("map", inputs[0], *flags)
    assert result.stderr == ""
    return out, json.loads(result.stdout)


def test_the_tables_hold_what_was_planted(run):
    out, summary = run
    assert (summary["n_genes"], summary["n_clusters"], summary["unplaced"]) == (240, 3, ["flat"])
    genes = read(out / "genes.tsv")
    assert genes["gene"][:3].to_list() == [HOSTILE, "'=SUM(A1)", "NA"]
    assert genes.row(240) == ("flat", *[None] * 5)
    assert adjusted_rand_score(GROUPS, genes["cluster"][:240]) > 0.95
    assert read(out / "memberships.tsv").drop("gene").sum_horizontal().min() > 0.999
    assert read(out / "experiments.tsv")["selected"][:15].all()
    enriched = read(out / "enrichment.tsv").filter(term="second")
    assert enriched["cluster"].to_list() == [genes["cluster"][1]]
    second = read(out / "clusters.tsv").filter(term="second")
    assert {int(name[1:]) % 3 for name in second["highest_in"][0].split("; ")} == {1}
    links = read(out / "links.tsv").filter(pl.col("gene_a").str.starts_with("g"))
    assert np.mean([(int(a[1:]) - int(b[1:])) % 3 == 0 for a, b, _ in links.rows()]) > 0.95
    assert (out / "map.png").read_bytes().startswith(b"\x89PNG")


TRACE = "name => document.getElementById('map').data.find(trace => trace.name === name)"


def test_the_page_draws_colours_searches_and_hovers(run, open_page):
    out, summary = run
    page = open_page(out / "map.html")
    assert f"{summary['recall']:.0%}" in page.inner_text(".figures")
    assert len(set(page.evaluate(TRACE, "genes")["marker"]["color"])) == 3
    assert len(page.evaluate(TRACE, "lines")["x"]) == 3 * read(out / "links.tsv").height
    assert len(page.evaluate(TRACE, "experiments")["x"]) == summary["n_selected"]

    for option in page.locator("#colour option").evaluate_all("all => all.map(o => o.value)")[:5]:
        page.select_option("#colour", option)
        assert page.inner_text("#keys")
    page.click("#terms td:text-is('second') >> nth=0")
    assert page.inner_text("#keys") == "second (50)"
    page.click("#experiments td:text-is('e4')")
    trace = page.evaluate(TRACE, "genes")
    shades = np.array(trace["marker"]["color"])
    raised = np.array(
        ["<b>g" in text and int(text[4:].split("<")[0]) % 3 == 1 for text in trace["hovertext"]]
    )
    assert shades[raised].mean() - shades[~raised].mean() == pytest.approx(2.5, abs=0.5)

    page.select_option("#colour", "terms")
    page.uncheck("#show-experiments")
    page.fill("#find", "G12, na")
    assert page.inner_text("#found") == "2 found"
    page.fill("#find", HOSTILE)
    assert page.text_content(".annotation-text") == HOSTILE
    page.locator("#map").scroll_into_view_if_needed()
    x, y = page.evaluate(
        """() => {
          const map = document.getElementById("map"), box = map.getBoundingClientRect();
          const { xaxis, yaxis } = map._fullLayout, hit = map.data[3];
          return [box.left + xaxis.d2p(hit.x[0]), box.top + yaxis.d2p(hit.y[0])];
        }"""
    )
    page.mouse.move(x, y)
    assert HOSTILE in page.text_content(".hovertext")
    assert page.locator("main img").count() == 0


def test_distances_in_three_dimensions(tmp_path, open_page):
    points = np.random.default_rng(0).normal(size=(40, 3))
    names = GENES[3:43]
    path = save_matrix(tmp_path / "d.tsv", cdist(points, points[::-1]), names, names[::-1])
    model = SimilarityMap("distances", metric="precomputed", n_components=3, random_state=0)
    summary = make_map(path, tmp_path / "out", model)
    places = read(tmp_path / "out/genes.tsv").select("x", "y", "z").to_numpy()
    assert pdist(places) == pytest.approx(pdist(points), abs=0.01)
    assert "one cluster" in summary.lines()[1]
    page = open_page(tmp_path / "out/map.html")
    page.fill("#find", "g7")
    assert page.evaluate(TRACE, "found")["z"] == pytest.approx([places[4, 2]], abs=1e-3)


def test_a_second_run_replaces_the_first_and_a_failed_one_changes_nothing(inputs, tmp_path):
    make_map(inputs[0], tmp_path, annotations=inputs[1], top_genes=30)
    first = (tmp_path / "genes.tsv").read_bytes()
    with pytest.raises(InputError, match=r"m\.tsv.*from 1 to 30"):
        make_map(inputs[0], tmp_path, SimilarityMap(n_clusters=99), top_genes=30)
    assert (tmp_path / "enrichment.tsv").exists()
    make_map(inputs[0], tmp_path, top_genes=30)
    assert not (tmp_path / "enrichment.tsv").exists()
    assert read(tmp_path / "genes.tsv").equals(read(first))


def test_faults_are_named(inputs, tmp_path):
    (tmp_path / "other.gmt").write_text("set\t\tTP53\tMYC\n")
    with pytest.raises(InputError, match=r"other\.gmt: none of its genes .*'TP53'"):
        make_map(inputs[0], tmp_path / "out", annotations=tmp_path / "other.gmt")
    square = save_matrix(tmp_path / "d.tsv", 1 - np.eye(6), list("abcdef"), "abcdef")
    with pytest.raises(InputError, match="--metric precomputed"):
        make_map(square, tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_yeast_clusters_find_the_ribosome(real_data, tmp_path):
    make_map(
        real_data / "yeast/expression/gasch2000_stress.tsv.gz",
        tmp_path,
        annotations=real_data / "yeast/go/go_slim_mapping.tab.gz",
        top_genes=800,
    )
    assert read(tmp_path / "enrichment.tsv").filter(name="ribosome")["q_value"].min() < 1e-30
    assert "HSP12" in read(tmp_path / "genes.tsv")["symbol"]
