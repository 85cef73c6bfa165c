"""A study takes its matrices and numbers as the other commands do."""

import numpy as np
import polars as pl
import pytest
import xlsxwriter
from numpy.testing import assert_allclose, assert_array_equal

from vicinal import InputError
from vicinal.interactions import Numbers, Profiles, Reading, Scores
from vicinal.interactions.attributes import PairAttributes
from vicinal.interactions.pairs import pair_keys
from vicinal.interactions.proteins import Proteins

IDS = [f"P{row:02}" for row in range(30)]
VALUES = np.random.default_rng(0).normal(size=(30, 8))
PROFILES = pl.DataFrame(VALUES, [f"F{n}" for n in range(8)]).insert_column(0, pl.Series("id", IDS))


def with_the_first(source):
    """The attributes of the first protein with each of the others, and the source's account."""
    reading = Reading(Proteins.build(dict.fromkeys(IDS)))
    attributes = PairAttributes(30, {"a": source.measure(reading)})
    return attributes.rows(pair_keys(np.zeros(29, int), np.arange(1, 30))), reading


@pytest.mark.parametrize("is_file", [True, False])
def test_profiles_choose_columns_and_rows(tmp_path, is_file):
    table = pl.concat([PROFILES, PROFILES.with_columns(pl.col("F0") + 9)]).with_columns(
        quality=pl.Series(["good"] * 30 + ["poor"] * 30), Length=pl.int_range(60) + 500
    )
    table.write_csv(tmp_path / "m.csv")
    origin = {"file": tmp_path / "m.csv"} if is_file else {"data": table}
    with pytest.raises(InputError, match=r"'Length'.*`ignore`"):
        with_the_first(Profiles(name="a", **origin))
    for choice in ({"ignore": "length"}, {"columns": "F*"}):
        rows, reading = with_the_first(
            Profiles(name="a", **origin, **choice, drop={"quality": "poor"})
        )
        assert_allclose(rows[:, 0], np.corrcoef(VALUES)[0, 1:], atol=1e-5)
        assert reading.set_aside["not selected"] == 30
        assert any("'Length'" in reason for reason in reading.set_aside)


def test_the_proteins_tell_which_way_round_a_matrix_is(tmp_path):
    turned = pl.DataFrame(VALUES.T, IDS).insert_column(0, pl.Series("id", list("abcdefgh")))
    for table in (turned, PROFILES.rename({"id": "sample"})):
        table.write_csv(tmp_path / "m.csv")
        rows, _ = with_the_first(Profiles(name="a", file=tmp_path / "m.csv"))
        assert_allclose(rows[:, 0], np.corrcoef(VALUES)[0, 1:], atol=1e-5)


@pytest.mark.parametrize("values", [10.0 ** -np.arange(300, 0, -10), 1e9 + np.arange(30)])
def test_scores_and_numbers_stay_in_order(values):
    pairs = {"protein_a": ["P00"] * 29, "protein_b": IDS[1:], "e": values[1:]}
    scores, _ = with_the_first(Scores(name="a", data=pairs, values="e", best="smallest"))
    numbers, _ = with_the_first(Numbers(name="a", data={"id": IDS, "x": values}))
    for column in (scores[:, 0], numbers[:, 0], numbers[:, 2]):
        assert (np.diff(column) > 0).all()
    assert_allclose(numbers[:, 0], values[1:] - values[0], rtol=1e-6, atol=1e-37)


def test_a_sheet_without_a_header_loses_no_pair(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "t.xlsx") as book:
        book.add_worksheet("Legend").write(0, 0, "About")
        sheet = book.add_worksheet("Pairs")
        for row, partner in enumerate(IDS[1:11]):
            sheet.write_row(row, 0, ["P00", partner])
    rows, _ = with_the_first(Scores(name="a", file=tmp_path / "t.xlsx", sheet="Pairs"))
    assert_array_equal(rows[:, 0], np.arange(29) < 10)
