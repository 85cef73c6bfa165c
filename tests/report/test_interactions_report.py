import json

import numpy as np
import polars as pl
import pytest

import vicinal
from tests.forest.cases import signal
from vicinal.datasets.simulated import simulate_study
from vicinal.report import evaluation as figures

HOSTILE = '=</script><img src=x onerror="alert(1)">'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluate")
    x, y = signal(600)
    x[0], y[0] = 9, 1
    first = [HOSTILE, *(f"P{row % 97}" for row in range(1, 600))]
    columns = {"protein_a": first, "protein_b": [f"Q{row % 89}" for row in range(600)], "label": y}
    pl.DataFrame(columns | {HOSTILE: x[:, 0], "other": x[:, 1]}).write_parquet(folder / "t.parquet")
    (folder / "complexes.gmt").write_text(
        "".join(f"c{n}\t\tP{n}\tP{n + 40}\tQ{n}\tQ{n + 40}\n" for n in range(40))
    )
    return folder


def test_the_command_writes_a_page_in_which_names_stay_text(command, open_page, folder):
    flags = ["--folds", 2, "--trees", 20, "--complexes", "complexes.gmt", "--out", "out", "--json"]
    summary = json.loads(command("evaluate", "t.parquet", *flags, cwd=folder).stdout)
    assert summary["groups_held_out"] and summary["average_precision"] > 2 * summary["prevalence"]
    assert "'=</script>" in (folder / "out/held_out.tsv").read_text()

    page = open_page(folder / "out/report.html")
    assert f"{summary['recall']:.0%} of the positives" in page.inner_text("header")
    page.fill("#predictions input", "onerror")
    page.wait_for_function("document.querySelectorAll('#predictions tbody tr').length === 1")
    assert HOSTILE in page.inner_text("#predictions tbody")
    page.click("#predictions tbody tr")
    assert HOSTILE in page.inner_text("#network") + page.input_value("#network input[type=search]")
    assert HOSTILE in page.text_content("#importance-1")
    assert page.locator("img").count() == 0
    assert page.locator(".plot .main-svg").count() >= 7


@pytest.mark.parametrize(
    ("suffix", "start"), [("svg", b"<?xml"), ("pdf", b"%PDF"), ("png", b"\x89PNG")]
)
def test_figures_save_in_each_format(folder, tmp_path, suffix, start):
    estimator = vicinal.SimilarityForestClassifier(10, scoring="vote")
    found = vicinal.evaluate(folder / "t.parquet", estimator=estimator, folds=2).evaluation
    for plot in (
        figures.plot_precision_recall,
        figures.plot_calibration,
        figures.plot_similarity,
        figures.plot_importance,
    ):
        assert plot(found, tmp_path / f"f.{suffix}").axes[0].has_data()
        assert (tmp_path / f"f.{suffix}").read_bytes().startswith(start)


def test_a_study_reports_and_evaluates_alike(open_page, tmp_path):
    study = simulate_study(300, seed=0).write(lambda name: tmp_path / name)
    run = vicinal.predict(study, tmp_path / "run")
    page = open_page(tmp_path / "run/report.html")
    assert f"{run.n_predicted:,} are predicted" in " ".join(page.inner_text("header").split())
    assert page.locator("#pair-map .point").count() > 100
    is_cut = "cells => cells.some(cell => cell.scrollWidth > cell.clientWidth)"
    assert not page.locator("#predictions td, #predictions .scroll").evaluate_all(is_cut)
    page.check("#predictions input[type=checkbox]")
    known = page.locator("#predictions tbody td:nth-child(6)").all_inner_texts()
    assert known == ["no"] * 15
    page.click("#predictions th button:has-text('probability')")
    shown = [
        float(text) for text in page.locator("#predictions tbody td:nth-child(4)").all_inner_texts()
    ]
    assert len(set(np.sign(np.diff(shown))) - {0}) <= 1

    found = vicinal.evaluate(study, folds=2).evaluation
    own = vicinal.open_run(tmp_path / "run").model.curve().average_precision
    assert found.figure()["average_precision"] == pytest.approx(own, abs=0.15)
    with pytest.raises(vicinal.InputError, match="label does not apply to a study"):
        vicinal.evaluate(study, label="x")
