"""Values that differ stay in order, though trees read single precision."""

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from vicinal import InputError, SimilarityForestClassifier, SimilarityImputer
from vicinal.arrays import ordered_singles
from vicinal.forest.attributes import Attributes
from vicinal.workflows.score import score
from vicinal.workflows.train import train

RANDOM = np.random.default_rng(0)
LABELS = np.arange(400) % 2
LEVELS = RANDOM.uniform(0, 0.4, 400) + 0.6 * LABELS
CROWDED = {
    "E values": 10 ** (-50 - 270 * LEVELS),
    "negative": -(10 ** (-50 - 200 * LEVELS)),
    "positions": 10**9 + (30 * LEVELS).astype(int),
    "nearly one": 1 - 1e-10 * LEVELS,
}


@given(st.lists(st.floats(-1e38, 1e38) | st.floats(1e9, 1e9 + 99) | st.floats(0, 1e-44)))
def test_ordered_singles_keep_every_comparison(values):
    values = np.array([*values, 0, np.nan])
    narrow = ordered_singles(values)
    assert_array_equal(narrow[:, None] < narrow, values[:, None] < values)
    np.testing.assert_allclose(narrow, values, rtol=1e-4, atol=2e-38)


@pytest.mark.parametrize("kind", CROWDED)
def test_classes_that_differ_beyond_single_precision_are_told_apart(tmp_path, kind):
    table = pl.DataFrame({"x": CROWDED[kind], "noise": RANDOM.normal(size=400), "label": LABELS})
    table[:300].write_csv(tmp_path / "train.csv")
    table[300:].write_csv(tmp_path / "new.csv")
    forest = SimilarityForestClassifier(20, random_state=0)
    train(tmp_path / "train.csv", "label", tmp_path / "model", forest)
    score(tmp_path / "model", tmp_path / "new.csv", tmp_path / "scores.csv")
    assert_array_equal(pl.read_csv(tmp_path / "scores.csv")["class"], LABELS[300:])


def test_only_crowded_columns_are_recoded():
    x = RANDOM.normal(size=(50_000, 3))
    x[:, 1] = RANDOM.choice([0.3, 0.1 + 0.2, 1], len(x))
    x[:2, 2] = 1e-60, 1e-90
    attributes = Attributes.learn(x, None)
    assert list(attributes.spreads) == [2]
    assert attributes.encode(x)[0, 2] > attributes.encode(x)[1, 2] > 0


def test_a_gap_is_filled_on_the_column_s_own_scale():
    x = np.column_stack([CROWDED["positions"], LEVELS])
    gappy = x.copy()
    gappy[:20, 0] = np.nan
    filled = SimilarityImputer(20, random_state=0).fit_transform(gappy)
    assert np.abs(filled - x).max() < 3


def test_a_number_that_no_float_holds_is_refused(tmp_path):
    (tmp_path / "t.csv").write_text("p,label\n0.0e-400,0\n1e-400,1\n")
    with pytest.raises(InputError, match=r"line 3, column 'p': 1e-400 .* logarithms"):
        train(tmp_path / "t.csv", "label", tmp_path / "model")
