"""Numbers to predict, filled gaps, and the training rows behind an answer."""

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from vicinal import (
    InputError,
    SimilarityForestClassifier,
    SimilarityForestRegressor,
    SimilarityImputer,
)
from vicinal.cli import app

RANDOM = np.random.default_rng(0)
SIZE = RANDOM.normal(size=200).round(3)
TABLE = pl.DataFrame(
    {
        "sample": [f"00{row}x" for row in range(200)],
        "size": SIZE,
        "mass": (2 * SIZE + RANDOM.normal(0, 0.2, 200)).round(3),
        "kind": np.where(SIZE > 0, "big", "small"),
        "label": np.where(SIZE > 0.5, "Tumour", "normal"),
    }
)


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("t.csv")

    def run(line):
        result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
        return result.output

    return run


def test_a_numeric_label_is_predicted_as_the_regressor_does(run):
    trained = "train t.csv --label mass --id sample --trees 20 --out m"
    assert "R2 0.9" in run(trained)
    for _ in range(2):  # its own output may be replaced
        run("score m t.csv --out s.csv")
    x, found = TABLE.drop("sample", "mass"), pl.read_csv("s.csv")
    model = SimilarityForestRegressor(20, random_state=0).fit(x, TABLE["mass"])
    assert found.columns == ["sample", "predicted_value"]
    np.testing.assert_array_equal(found["predicted_value"], model.predict(x))
    with pytest.raises(InputError, match="prevalence is for classes"):
        run(f"{trained} --prevalence 1:9")
    with pytest.raises(InputError, match="evaluation needs two classes"):
        run("evaluate t.csv --label mass --id sample")


def test_a_few_whole_numbers_are_classes_unless_the_task_says_otherwise(run):
    TABLE.with_columns(label=np.arange(200) % 4).write_csv("t.csv")
    trained = "train t.csv --id sample --trees 5 --out m"
    assert "4 classes" in run(trained) and "a number to predict" in run(f"{trained} --task regress")


def test_a_model_of_samples_writes_their_class_as_the_table_spells_it(run):
    run("train t.csv --id sample --trees 20 --out m")
    for _ in range(2):
        run("score m t.csv --out s.csv")
    found = pl.read_csv("s.csv")
    assert found.columns == ["sample", "score", "probability", "class"]
    assert (found["class"] == TABLE["label"]).mean() > 0.97


def test_explain_lists_neighbours_and_holds_training_rows_out(run):
    run("train t.csv --id sample --trees 60 --scoring vote --out m")
    assert "similar_sample" in run("explain m --similar 3 --out own.csv")
    model, own = SimilarityForestClassifier.load("m"), pl.read_csv("own.csv")
    values, rows = model.kneighbors(n_neighbors=3)
    np.testing.assert_array_equal(own["similarity"], values.ravel())
    np.testing.assert_array_equal(own["outlier_score"][::3], model.outlier_scores())
    for name in ("sample", "label"):
        assert own[f"similar_{name}"].equals(TABLE[name][rows.ravel()])

    new = TABLE[:150].with_columns(pl.col("sample") + "new", pl.col("mass") + 0.01)
    pl.concat([TABLE[:2], new]).write_csv("new.csv")
    assert "152 rows with the training rows. 2 were" in run(
        "explain m new.csv --similar 3 --out n.csv"
    )
    found = pl.read_csv("n.csv")
    assert found[:6].equals(own[:6]) and found["trained_label"].null_count() == 450
    np.testing.assert_array_equal(found["similarity"][6:], model.kneighbors(new, 3)[0].ravel())


def test_new_rows_are_outliers_on_the_scale_of_the_training_rows(run):
    x = np.random.default_rng(1).normal(size=(900, 3))
    table = pl.DataFrame(x, ["a", "b", "c"]).with_columns(label=(x[:, 0] + x[:, 1] > 0).astype(int))
    table[:600].write_csv("old.csv")
    table[600:].write_csv("new.csv")
    run("train old.csv --trees 90 --scoring vote --out m")
    run("explain m new.csv --similar 1 --out n.csv")
    assert abs(pl.read_csv("n.csv")["outlier_score"].median()) < 0.5


def test_impute_fills_as_the_imputer_does_and_copies_the_rest(run):
    gappy = TABLE.with_columns(
        pl.when(pl.int_range(200) % 7 != at).then(name).alias(name)
        for at, name in enumerate(["mass", "kind", "label"])
    ).with_row_index("number")
    gappy.write_csv("gaps.csv", null_value="NA")
    for _ in range(2):
        assert "filled 58 gaps in 2" in run("impute gaps.csv --id sample --trees 9 --out f.csv")
    found, names = pl.read_csv("f.csv", null_values="NA"), ["size", "mass", "kind"]
    expected = SimilarityImputer(9, random_state=0).fit_transform(gappy[names])
    np.testing.assert_allclose(found["mass"], expected["mass"], rtol=1e-6)
    assert found["kind"].equals(expected["kind"])
    assert found.drop(names[1:]).rows() == gappy.drop(names[1:]).rows()
    assert np.abs((found["mass"] - TABLE["mass"]).to_numpy()[::7]).mean() < 0.4
    with pytest.raises(InputError, match="not a filled copy"):
        run("impute gaps.csv --id sample --out t.csv")
