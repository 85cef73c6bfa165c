import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.forest.cases import signal
from vicinal import InputError, SimilarityForestClassifier, SimilarityImputer


def fitted(x, y, **parameters):
    return SimilarityForestClassifier(20, scoring="vote", random_state=0, **parameters).fit(x, y)


@pytest.fixture(scope="module")
def frame():
    x, y = signal()
    kinds = [["up", "down", None][(label + at // 3 % 2) % 3] for at, label in enumerate(y)]
    columns = {"a": x[:, 0], "count": np.arange(len(y)) % 5, "flag": x[:, 1] > 0, "kind": kinds}
    return pl.DataFrame(columns, nan_to_null=True), y


FORMS = {
    "pandas": lambda frame: frame.to_pandas(),
    "pandas nullable": lambda frame: frame.to_pandas().convert_dtypes(),
    "pandas arrow": lambda frame: frame.to_pandas(use_pyarrow_extension_array=True),
    "pandas category": lambda frame: frame.to_pandas().astype({"kind": "category"}),
    "pandas objects": lambda frame: frame.to_pandas().astype(object),
    "pandas reindexed": lambda frame: frame.to_pandas().set_index(np.arange(len(frame))[::-1] // 2),
    "polars categorical": lambda frame: frame.cast({"kind": pl.Categorical}),
    "polars enum": lambda frame: frame.cast({"kind": pl.Enum(["up", "unused", "down"])}),
    "arrow": lambda frame: frame.to_arrow(),
    "objects": lambda frame: frame.to_pandas().to_numpy(),
    "lists": lambda frame: [list(row) for row in frame.rows()],
}


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_table_gives_the_same_model(frame, form):
    frame, y = frame
    model, other = fitted(frame, y), FORMS[form](frame)
    assert model.model_.attributes.levels == (None, None, None, ("down", "up"))
    np.testing.assert_array_equal(model.apply(other), model.apply(frame))
    np.testing.assert_array_equal(fitted(other, y).apply(frame), model.apply(frame))


@pytest.mark.parametrize("form", FORMS)
def test_every_kind_of_table_comes_back_filled_as_that_kind(frame, form):
    frame, imputer = frame[0], SimilarityImputer(5, random_state=0)
    expected = imputer.fit_transform(frame)
    assert expected.schema == frame.schema and not any(expected.null_count().row(0))
    assert all((expected[name] == frame[name]).all() for name in frame.columns)
    given = FORMS[form](frame)
    filled = imputer.fit_transform(given)
    assert type(filled) is (np.ndarray if form == "lists" else type(given))
    rows = (filled.to_pandas() if hasattr(filled, "to_pandas") else pd.DataFrame(filled)).to_numpy()
    assert rows.tolist() == [list(row) for row in expected.rows()]


@pytest.mark.parametrize("form", ["pandas", "pandas nullable", "pandas arrow", "arrow", "polars"])
@pytest.mark.parametrize("n_rows", [0, 1, 600])
def test_a_frame_of_numbers_gives_what_its_array_gives(form, n_rows):
    x, y = signal()
    x[:, 2:] = np.abs(np.round(9 * x[:, 2:]))
    types = {"a": pl.Float32, "b": pl.Float64, "c": pl.Int8, "d": pl.UInt64}
    frame = pl.DataFrame(x, list(types), nan_to_null=True).cast(types)
    convert = FORMS.get(form, lambda frame: frame)
    model, expected = fitted(convert(frame), y), fitted(x, y).apply(x[:n_rows])
    np.testing.assert_array_equal(model.apply(convert(frame[:n_rows, ::-1])), expected)
    with pytest.raises(InputError, match="shape"):
        fitted(convert(frame.select()), y)


def test_columns_are_matched_by_name(frame):
    frame, y = frame
    model = fitted(frame, y)
    shuffled = frame.select(frame.columns[::-1]).with_columns(extra=pl.lit("x"))
    np.testing.assert_array_equal(model.apply(shuffled), model.apply(frame))
    with pytest.raises(InputError, match="lacks columns seen in training: 'kind'"):
        model.apply(frame.drop("kind"))


@pytest.mark.parametrize("dtype", ["f2", "f4", ">f4", "f8", "i1", "u8", object])
def test_any_dtype_layout_and_stride(dtype):
    x, y = signal(gaps=0)
    x = np.abs(np.round(10 * x))
    expected = fitted(x, y).apply(x)
    for other in (x.astype(dtype, order="F"), np.repeat(x.astype(dtype), 2, axis=1)[:, ::2]):
        np.testing.assert_array_equal(fitted(other, y).apply(other), expected)


def test_an_unseen_level_counts_as_missing(frame):
    frame, y = frame
    model = fitted(frame, y)
    unseen, gaps = (frame.with_columns(kind=pl.lit(level, pl.String)) for level in ("new", None))
    np.testing.assert_array_equal(model.apply(unseen), model.apply(gaps))


def test_one_split_separates_a_thousand_levels():
    levels = np.arange(20_000) % 1000
    y = np.random.default_rng(0).integers(2, size=1000)[levels]
    x = pd.DataFrame({"gene": [f"g{level}" for level in levels]})
    assert fitted(x, y, max_depth=1).score(x, y) == 1


def test_gaps_can_be_the_signal_and_new_gaps_follow_the_larger_child():
    y = np.arange(200) % 4 == 0
    x = np.where(y, np.nan, np.random.default_rng(0).normal(size=200))[:, None]
    assert fitted(x, y, max_depth=1).predict([[np.nan], [-1e9], [1e9]]).tolist() == [1, 0, 0]
    for sign in (1, -1):
        assert not fitted(sign * y[:, None], y).predict([[np.nan]])[0]


def test_mistakes_are_named_with_their_column(frame):
    frame, y = frame
    stray = frame.with_columns(pl.col("a").cast(pl.String).fill_null("not visualized"))
    with pytest.raises(InputError, match=r"column 'a'.*'not visualized'"):
        fitted(stray, y)
    model = fitted(frame, y)
    with pytest.raises(InputError, match="column 'a': expected numbers"):
        model.apply(stray)
    with pytest.raises(InputError, match="column 'kind': expected levels"):
        model.apply(frame.with_columns(kind=1))
    with pytest.raises(InputError, match="row 1, column 'a': the value is infinite"):
        model.apply(frame.with_columns(a=1e300))
