import gzip

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from vicinal import InputError
from vicinal.io import delimited
from vicinal.io.attribute_tables import read_labelled_table
from vicinal.io.output import table_writer, write_table
from vicinal.io.tables import iter_tables, read_table

CLEAN = "gene,x,y\nNA,1.5,2\nnan,-0.25,\nnull,NA,1.125\n"
SAVED_AS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "crlf and a byte-order mark": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "cr cr lf": CLEAN.replace("\n", "\r\r\n"),
    "title": "Table S1\n\n" + CLEAN,
    "padded title": "Table S1,,\n,,\n" + CLEAN,
    "comments": "# made on Monday\n" + CLEAN + "# end\n",
    "a comment as wide as the table": "# made on Monday, at noon, by hand\n" + CLEAN,
    "headings over the columns": "Genes,,Values\n" + CLEAN,
    "commented header and trailing separators": "#" + CLEAN.replace("\n", ",\n"),
    "commented header": "#" + CLEAN,
    "excel's separator line": "sep=,\n" + CLEAN,
    "blank rows": CLEAN.replace("\n", "\n,,\n  \n"),
    "spaces": CLEAN.replace(",", " , "),
    "quotes": '"gene","x","y"\n"NA","1.5","2"\n"nan","-0.25",""\n"null","NA","1.125"',
    "trailing separators": CLEAN.replace("\n", ",\n").replace("y,", "y"),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "aligned": "gene  x  y\n NA  1.5  2\nnan -0.25 NA\nnull NA 1.125\n",
}


def saved(tmp_path, text, name="table.csv"):
    path = tmp_path / name
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("zipped", [False, True])
def test_a_file_as_people_save_it_reads_like_a_clean_one(tmp_path, form, zipped):
    content = SAVED_AS[form].encode()
    path = (
        saved(tmp_path, gzip.compress(content), "t.csv.gz") if zipped else saved(tmp_path, content)
    )
    table = read_table(path)
    assert table.text("gene").to_list() == ["NA", "nan", "null"]
    expected = [[1.5, 2], [-0.25, np.nan], [np.nan, 1.125]]
    np.testing.assert_array_equal(table.matrix(["x", "y"]), expected)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("T\n\ng,x,y\na,1,2\n\nb,not visualized,3\n", "line 6, column 'x': 'not visualized'"),
        ('g,x\n"a\nb",1\nc,Inf\n', "line 4, column 'x': 'Inf' is not a finite"),
        ("g\tx\na\t1,234\nb\t12\n", "line 2, column 'x': '1,234' is ambiguous"),
        ("g;x\na;0,5\nb;1.234\n", "line 3, column 'x': '1.234' is ambiguous"),
        ("g;x\na;585\nb;4.799\nc;13.019\nd;1.157\n", "line 3, column 'x': '4.799' is ambiguous"),
        ('g,x\na,"65,077.8"\n', "line 2, column 'x': .* thousands separators"),
        ("g,^x$\na,1\n", "a column cannot be called"),
        ("g,x\na,1\nb,2\nc,2,3\n", "line 4: the table has 2 columns, and this line 3"),
        ("g,y,x\na,1,2\nb,1,2\nc,2", "line 4: the table has 3 columns, and this line 2"),
        ('g,x\na,1\nb,2\n"c,2\nd,3\n', "line 4: a quotation mark"),
        ("g,X\na,1\n", "no column 'x'; did you mean 'X'"),
        ("x,x\n1,2\n", "two columns are called 'x'"),
        ("", "holds no table"),
        ("g,x\né,1\n".encode("latin-1"), "not UTF-8"),
        ("g,x\na,1\n".encode("utf-16-le"), "UTF-8"),
    ],
)
def test_bad_input_is_named_with_its_place(tmp_path, content, message):
    with pytest.raises(InputError, match=message) as caught:
        read_table(saved(tmp_path, content)).numbers("x")
    assert "table.csv" in str(caught.value)


@pytest.mark.parametrize("name", ["t.csv.gz", "t.parquet"])
def test_a_truncated_file_is_refused(tmp_path, name):
    write_table(pl.DataFrame({"a": range(1000), "b": range(1000)}), tmp_path / name)
    with pytest.raises(InputError, match=name):
        read_table(saved(tmp_path, (tmp_path / name).read_bytes()[:-20], name))


def test_declared_text_and_codes_are_missing(tmp_path):
    table = read_table(saved(tmp_path, "g,x\na,Low signal\nb,-999\nc,1\n"))
    np.testing.assert_array_equal(table.numbers("x", ["low signal", "-999"]), [np.nan, np.nan, 1])


def test_row_names_from_r_get_a_column(tmp_path):
    table = read_table(saved(tmp_path, "x\ty\na\t1\t2\nb\t3\t4\n"))
    assert (table.columns, table.unnamed) == (["column_1", "x", "y"], ("column_1",))


def test_options_for_loose_files(tmp_path):
    path = saved(tmp_path, 'a\t"b\tc\nd\te\n')
    table = read_table(path, header=False, quoted=False, ragged=True)
    assert table.frame.rows() == [("a", '"b', "c"), ("d", "e", None)]
    assert read_table(saved(tmp_path, "x,x\n1,2\n"), repeated_names=True).columns == ["x", "x (2)"]


CELL = st.text('ab,;\t"\né ', min_size=1, max_size=5).map(lambda text: f"a{text}z")


@given(st.lists(st.tuples(CELL, CELL), max_size=30), st.sampled_from(["csv", "tsv.gz", "parquet"]))
def test_what_is_written_reads_back_across_block_boundaries(tmp_path, monkeypatch, rows, suffix):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 10)
    monkeypatch.setattr(delimited, "HEAD_LINES", 8)
    rows = [("p", "q")] * 8 + rows
    write_table(pl.DataFrame(rows, schema=["a", "b"], orient="row"), tmp_path / f"t.{suffix}")
    batches = iter_tables(tmp_path / f"t.{suffix}")
    assert [row for batch in batches for row in batch.frame.rows()] == rows


@given(st.text('a1,;\t"\n\r# .', max_size=40), st.booleans())
def test_any_text_gives_a_table_or_a_clear_error(tmp_path, text, header):
    try:
        table = read_table(saved(tmp_path, text), header=header)
    except InputError as error:
        assert "table.csv" in str(error)
    else:
        assert len(table.places) == len(table)


def test_formulas_stay_text_in_a_spreadsheet(tmp_path):
    write_table(
        pl.DataFrame({"=h": ["=1+1", "@x", "-2+3", "-2", "ok"], "n": -1}), tmp_path / "t.csv"
    )
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=h,n", "'=1+1,-1", "'@x,-1", "'-2+3,-1", "-2,-1", "ok,-1"]


def test_a_failed_write_keeps_the_old_file(tmp_path):
    path = saved(tmp_path, "old")
    with pytest.raises(KeyboardInterrupt), table_writer(path) as write:
        write(pl.DataFrame({"a": [1]}))
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_cell_may_be_long(tmp_path):
    table = read_table(saved(tmp_path, f"set,members\na,{'x|' * 100_000}\n\nb,y\n"))
    assert table.text("members").str.len_chars().to_list() == [200_000, 1]


def test_three_decimals_stay_decimals(tmp_path):
    for last, value in (("0.125", 0.125), ("999", np.nan), ("585.000", 585)):
        table = read_table(saved(tmp_path, f"x\n4.799\n13.019\n1.157\n{last}\n"))
        np.testing.assert_array_equal(table.numbers("x", ["999"]), [4.799, 13.019, 1.157, value])


def test_parquet_with_damaged_text_is_refused(tmp_path):
    pl.DataFrame({"a": ["GENE"]}).write_parquet(tmp_path / "t.pq", compression="uncompressed")
    damaged = (tmp_path / "t.pq").read_bytes().replace(b"GENE", b"GE\xffE")
    with pytest.raises(InputError, match="does not read as Parquet"):
        read_table(saved(tmp_path, damaged, "t.pq"))


def test_a_selected_row_of_parquet_keeps_its_number(tmp_path):
    pl.DataFrame({"x": ["1", "2", "low"]}).write_parquet(tmp_path / "t.pq")
    with pytest.raises(InputError, match="row 3, column 'x'"):
        read_table(tmp_path / "t.pq").filter(np.array([False, True, True])).numbers("x")


def test_a_wide_table_of_attributes_is_read_column_by_column_alike(tmp_path):
    values = np.random.default_rng(0).normal(size=(6, 300)).astype(np.float32)
    frame = pl.DataFrame(values).with_columns(
        column_7=pl.lit("wall"), column_200=pl.lit(True), label=np.arange(6) % 2
    )
    frame.write_csv(tmp_path / "t.csv")
    table = read_labelled_table(tmp_path / "t.csv", "label")
    assert table.categorical == ["column_7"]
    values[:, 200] = 1
    numbers = table.attributes.drop("column_7").cast(pl.Float32)
    np.testing.assert_array_equal(numbers, np.delete(values, 7, axis=1))


def test_parquet_with_any_byte_damaged_reads_or_is_refused(tmp_path):
    frame = pl.DataFrame({"a": [f"GENE{n % 7}" for n in range(500)], "x": np.arange(500.0)})
    frame.write_parquet(tmp_path / "t.pq")
    whole, n_refused = (tmp_path / "t.pq").read_bytes(), 0
    for place in range(len(whole)):
        damaged = bytearray(whole)
        damaged[place] ^= 1 << place % 8
        try:
            assert len(read_table(saved(tmp_path, bytes(damaged), "t.pq"))) == 500
        except InputError as error:
            n_refused += "t.pq" in str(error)
    assert n_refused > len(whole) / 10
