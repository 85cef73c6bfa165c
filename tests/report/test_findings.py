import numpy as np
import polars as pl
import pytest

import vicinal
from vicinal.datasets import simulate_purifications

HOSTILE = '</script><img src=x onerror="alert(1)">'
TRACES = "id => document.getElementById(id).data"


def test_a_pair_or_a_complex_shows_its_elution_profiles(open_page, tmp_path):
    rng, fractions = np.random.default_rng(0), np.arange(1, 61)
    ids = [HOSTILE, *(f"P{index}" for index in range(1, 160))]
    peaks = [np.repeat(rng.integers(5, 56, 40), 4) for _ in range(3)]
    for number, own in enumerate(peaks):
        amounts = np.exp(-((fractions - own[:, None]) ** 2) / 4) * rng.uniform(90, 110, (160, 60))
        table = pl.DataFrame(amounts.round(), [f"F{at}" for at in fractions], orient="row")
        table.insert_column(0, pl.Series("protein", ids)).write_csv(tmp_path / f"sec{number}.csv")
    files = sorted(tmp_path.glob("*.csv"))
    study = vicinal.Study(evidence=[{"name": "sec", "kind": "cofractionation", "file": files}])
    vicinal.predict(study, tmp_path / "run")
    page = open_page(tmp_path / "run/report.html")

    page.fill("#complexes input[type=search]", "P2")
    page.click("#complexes tbody tr")
    assert all(name in page.inner_text("#measurements .legend") for name in ids[:4])
    for number, own in enumerate(peaks, start=1):
        traces = page.evaluate(TRACES, f"elution-{number}")
        apexes = [trace["x"][np.argmax(trace["y"])] for trace in traces]
        assert apexes == pytest.approx([own[0]] * 4, abs=1)

    page.click("#predictions tbody tr")
    pair = page.locator("#predictions tbody tr:first-child td").all_inner_texts()[1:3]
    assert page.locator("#measurements .legend span").all_inner_texts() == pair
    page.fill("#measurements input", "p7, nothing")
    page.press("#measurements input", "Enter")
    assert [trace["name"] for trace in page.evaluate(TRACES, "elution-1")] == ["P7"]
    assert "Not found: nothing" in page.inner_text("#measurements .note")
    assert page.locator("img").count() == 0


def test_the_dot_plot_rings_the_true_preys_of_a_bait(open_page, tmp_path):
    simulated = simulate_purifications(200, n_baits=8)
    tables = simulated.tables
    source = {"name": "ap", "kind": "purifications", "data": tables["interactions"]}
    summary = vicinal.predict(
        vicinal.Study(evidence=[source | {"design": tables["design"]}]), tmp_path / "run"
    )
    page = open_page(tmp_path / "run/report.html")
    assert f"form {summary.complexes['new']} complexes" in page.inner_text("main")
    (dots,) = page.evaluate(TRACES, "dots-1")
    axes = page.evaluate("document.getElementById('dots-1').layout")
    baits, preys = axes["xaxis"]["ticktext"], axes["yaxis"]["ticktext"]
    assert set(baits) == set(tables["design"].filter(type="T")["bait"])
    cells = zip(dots["x"], dots["y"], dots["marker"]["line"]["width"], strict=True)
    ringed = [{baits[x], preys[y]} for x, y, ring in cells if ring]
    truth = list(map(set, simulated.truth.rows()))
    assert len(ringed) > 15 and np.mean([pair in truth for pair in ringed]) > 0.8
