"""`--out FILE` replaces only what vicinal made."""

import numpy as np
import polars as pl
import pytest

from vicinal import InputError, SimilarityForestClassifier, predict
from vicinal.datasets import simulate_study
from vicinal.workflows.predict.lookup import partners
from vicinal.workflows.score import score
from vicinal.workflows.train import train


def fit(table, out):
    train(table, "label", out, SimilarityForestClassifier(n_estimators=5), ids=["id"])


@pytest.fixture
def table(tmp_path):
    ids = ["=1+1", "-A1", *(f"row{n}" for n in range(58))]
    frame = pl.DataFrame({"id": ids, "x": np.sin(np.arange(60)), "label": np.arange(60) % 2})
    frame.write_csv(tmp_path / "a.csv")
    return tmp_path / "a.csv"


def test_a_users_table_is_kept(table, tmp_path):
    (mine := tmp_path / "b.csv").write_text("protein_a,protein_b,score\nA,B,1\n")
    (model := tmp_path / "model").touch()
    fit(table, model)
    fit(table, model)
    (other := tmp_path / "other").write_bytes(model.read_bytes())
    with pytest.raises(InputError, match=r"b\.csv: this is not a model that vicinal made"):
        fit(table, mine)
    for out in (mine, other):
        with pytest.raises(InputError, match="not a table of scores"):
            score(model, table, out)
    assert mine.read_text().endswith("A,B,1\n")


@pytest.mark.parametrize("name", ["s.tsv", "s.csv.gz", "s.parquet"])
def test_earlier_scores_are_replaced(table, tmp_path, name):
    fit(table, tmp_path / "model")
    score(tmp_path / "model", table, tmp_path / name)
    table.write_text("\n".join(table.read_text().splitlines()[:11]))
    assert score(tmp_path / "model", table, tmp_path / name).n_rows == 10


def test_an_escaped_id_is_read_back(table, tmp_path):
    fit(table, tmp_path / "model")
    table.write_text("id,x\n'=1+1,1\n'-A1,2\n'tis,3\n")
    score(tmp_path / "model", table, tmp_path / "s.parquet")
    assert pl.read_parquet(tmp_path / "s.parquet")["id"].to_list() == ["=1+1", "-A1", "'tis"]


def test_a_runs_lookups_keep_its_inputs_and_replace_their_own(tmp_path):
    tables = simulate_study(200, known_share=0.6).tables
    listed = tables["proteins"].with_columns(pl.first().str.replace("^", "-"))
    listed.write_csv(tmp_path / "proteins.csv")
    known = tables["known"].with_columns(pl.all().str.replace("^", "-"))
    known.write_csv(tmp_path / "mine.csv")
    known.with_columns(score=1, probability=1, interacts=True).write_csv(tmp_path / "known.csv")
    (tmp_path / "study.toml").write_text(
        'prevalence = 0.02\nproteins = "proteins.csv"\nknown = "known.csv"\n'
        "training = { n_estimators = 5, folds = 2 }\n"
        'evidence = { name = "some", kind = "list", file = "mine.csv" }\n'
    )
    run, protein, out = tmp_path / "run", listed[0, 0], tmp_path / "partners.tsv"
    predict(tmp_path / "study.toml", run, n_jobs=1)
    (tmp_path / "notes.txt").write_text("mine")
    for name in ("known.csv", "notes.txt"):
        with pytest.raises(InputError, match="choose another name"):
            partners(run, protein, out=tmp_path / name)
    for top in (3, 5):
        partners(run, protein, top=top, out=out)
        summary = score(run, out, tmp_path / "scores.tsv")
        assert (summary.n_rows, summary.n_unscored) == (top, 0)
    assert f"'{protein}" in out.read_text()
