import json

import numpy as np
import polars as pl
import pytest

from tests.forest.cases import signal
from vicinal import InputError, SimilarityForestClassifier
from vicinal.io import delimited
from vicinal.io.output import write_table
from vicinal.workflows.score import score
from vicinal.workflows.train import train


@pytest.fixture(scope="module")
def pairs():
    x, y = signal(300)
    return pl.DataFrame(
        {
            "protein_a": ["NA", *(f"a{row}" for row in range(1, 300))],
            "protein_b": [f"00{row % 17}" for row in range(300)],
            "label": y,
            "x": x[:, 0],
            "found": x[:, 1] > 0,
            "kind": np.array(["one", "both", "none"])[(y + np.arange(300)) % 3],
        },
        nan_to_null=True,
    )


def scores_through_files(folder, frame, queries, name="t.tsv", **reading):
    write_table(frame, folder / name)
    write_table(queries, folder / "queries.parquet")
    estimator = SimilarityForestClassifier(20, random_state=0)
    summary = train(folder / name, "label", folder / "model", estimator, **reading)
    score(folder / "model", folder / "queries.parquet", folder / "out.parquet")
    return pl.read_parquet(folder / "out.parquet"), summary


def test_the_commands_give_what_the_estimator_gives(command, pairs, tmp_path):
    pairs.write_csv(tmp_path / "t.csv")
    flags = ["--label", "label", "--out", "m", "--prevalence", "1:20", "--trees", 20]
    trained = command("train", "t.csv", *flags, cwd=tmp_path)
    assert "prevalence of 1:20" in trained.stdout and not trained.stderr
    scored = command("score", "m", "t.csv", "--out", "s.tsv", "--json", cwd=tmp_path)

    x = pairs.drop("protein_a", "protein_b", "label")
    model = SimilarityForestClassifier(20, prevalence="1:20", random_state=0).fit(x, pairs["label"])
    out = pl.read_csv(tmp_path / "s.tsv", separator="\t", schema_overrides={"protein_b": pl.String})
    assert out.columns == ["protein_a", "protein_b", "score", "probability", "interacts"]
    assert out[:, :2].equals(pairs[:, :2])
    np.testing.assert_array_equal(out["score"], model.interaction_score(x))
    np.testing.assert_array_equal(out["probability"], model.predict_proba(x)[:, 1])
    assert (
        json.loads(scored.stdout)["n_predicted"] == out["interacts"].sum() == model.predict(x).sum()
    )

    failed = command("score", "t.csv", "t.csv", "--out", "s.tsv", cwd=tmp_path, exit_code=1)
    assert failed.stderr.startswith("error: t.csv: this is not a vicinal model")


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet", "t.parquet.gz"])
def test_every_format_gives_the_same_scores(pairs, tmp_path, name):
    expected, _ = scores_through_files(tmp_path, pairs, pairs)
    assert scores_through_files(tmp_path, pairs, pairs, name)[0].equals(expected)


@pytest.mark.parametrize(
    "labels", [("-1", "+1"), ("FALSE", "TRUE"), ("non-interacting", "interacting"), ("rest", "hit")]
)
def test_every_spelling_of_the_labels_gives_the_same_scores(pairs, tmp_path, labels):
    expected, _ = scores_through_files(tmp_path, pairs, pairs)
    spelt = pairs.with_columns(label=np.array(labels)[pairs["label"].to_numpy()])
    assert scores_through_files(tmp_path, spelt, pairs, "t.parquet")[0].equals(expected)


def test_repeats_self_pairs_and_a_row_index_change_nothing(pairs, tmp_path):
    expected, _ = scores_through_files(tmp_path, pairs, pairs)
    flipped = pairs[:9].with_columns(protein_a="protein_b", protein_b="protein_a")
    noisy = pl.concat([pairs, flipped, pairs[:2].with_columns(protein_a="protein_b")])
    found, summary = scores_through_files(tmp_path, noisy.with_row_index(" "), pairs)
    assert found.equals(expected)
    assert (summary.table.n_repeated_pairs, summary.table.n_self_pairs) == (9, 2)
    with pytest.raises(InputError, match="line 302: the pair 000, NA stands earlier"):
        scores_through_files(
            tmp_path, pl.concat([pairs, flipped.with_columns(label=1 - pl.col("label"))]), pairs
        )


def test_stray_text_is_an_error_until_it_is_declared(pairs, tmp_path):
    expected, _ = scores_through_files(tmp_path, pairs, pairs)
    stray = pairs.with_columns(pl.col("x").cast(pl.String).fill_null("not visualized"))
    line = pairs["x"].is_null().arg_true()[0] + 2
    with pytest.raises(InputError, match=f"t.tsv, line {line}, column 'x': 'not visualized'"):
        scores_through_files(tmp_path, stray, pairs)
    assert scores_through_files(tmp_path, stray, stray, missing=["not visualized"])[0].equals(
        expected
    )


def test_numbers_with_spaces_never_become_categories(pairs, tmp_path):
    spaced = pairs.with_columns(x=pl.format("{}\N{NO-BREAK SPACE}000", pl.int_range(300) % 9 + 1))
    with pytest.raises(InputError, match="line 2, column 'x'"):
        scores_through_files(tmp_path, spaced, pairs)


def test_scoring_streams_and_a_late_fault_keeps_the_old_output(pairs, tmp_path, monkeypatch):
    expected, _ = scores_through_files(tmp_path, pairs, pairs)
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 500)
    arguments = tmp_path / "model", tmp_path / "t.tsv", tmp_path / "out.parquet"
    score(*arguments)
    with (tmp_path / "t.tsv").open("a") as table:
        table.write("a\tb\t1\tmuch\ttrue\tone\n")
    with pytest.raises(InputError, match="line 302"):
        score(*arguments)
    assert pl.read_parquet(tmp_path / "out.parquet").equals(expected)
    with pytest.raises(InputError, match="overwrite an input"):
        score(*arguments[:2], arguments[1])


def test_many_classes_and_no_rows(pairs, tmp_path):
    frame = pairs.with_columns(label="kind")
    found, _ = scores_through_files(tmp_path, frame, pairs)
    assert found["class"].equals(pairs["kind"])
    assert scores_through_files(tmp_path, frame, pairs[:0])[0].schema == found.schema
