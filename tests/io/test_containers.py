"""Packed files and workbooks give what the plain file gives, or say what they are."""

import bz2
import datetime
import gzip
import io
import lzma
import zipfile
from compression import zstd

import polars as pl
import pytest
import xlsxwriter

from vicinal import InputError
from vicinal.io import text
from vicinal.io.gmt import read_gmt
from vicinal.io.matrices import read_matrix
from vicinal.io.output import write_table
from vicinal.io.tables import read_table
from vicinal.io.workbooks import in_sheet

TEXT = b"gene\tx\n" + b"".join(b"g%d\t%d\n" % (row, row * row) for row in range(300))


def zipped(content, *others, name="folder/t.tsv"):
    with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for member in (name, *others):
            archive.writestr(member, content)
    return packed.getvalue()


PACKERS = {
    "gz": gzip.compress,
    "bgz": lambda content: gzip.compress(content[:99]) + gzip.compress(content[99:]),
    "bz2": bz2.compress,
    "xz": lambda content: lzma.compress(content, preset=0),
    "zst": lambda content: zstd.compress(
        content, options={zstd.CompressionParameter.checksum_flag: 1}
    ),
    "zip": lambda content: zipped(content, "__MACOSX/._t.tsv"),
}
every_packer = pytest.mark.parametrize("suffix", PACKERS)


def saved(folder, name, content):
    (folder / name).write_bytes(content)
    return folder / name


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"default_date_format": "d-mmm"}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


@every_packer
def test_a_packed_table_reads_like_the_plain_one(tmp_path, suffix):
    table = read_table(saved(tmp_path, f"t.tsv.{suffix.upper()}", PACKERS[suffix](TEXT)))
    assert table.numbers("x").tolist() == [row * row for row in range(300)]


@every_packer
def test_damage_and_a_wrong_name_are_told(tmp_path, suffix):
    packed = PACKERS[suffix](TEXT)
    for content in (packed[:-30], TEXT, packed[:60] + bytes(20) + packed[80:]):
        with pytest.raises(InputError, match=rf"t.{suffix}: this is damaged, cut short, or no"):
            read_table(saved(tmp_path, f"t.{suffix}", content))
    with pytest.raises(InputError, match=rf"end its name in .{suffix.replace('bgz', 'gz')}"):
        read_table(saved(tmp_path, "t.tsv", packed))


@every_packer
def test_the_limit_on_expansion_holds_for_all(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(text, "_FREE_EXPANSION_BYTES", 0)
    with pytest.raises(InputError, match="expands more than 250 times"):
        read_table(saved(tmp_path, f"t.{suffix}", PACKERS[suffix](b"a\n" * 2_000_000)))


def test_a_zip_holds_one_file_whose_name_tells_its_format(tmp_path):
    pl.DataFrame({"x": [1.5]}).write_parquet(parquet := io.BytesIO())
    packed = zipped(parquet.getvalue(), name="t.parquet")
    assert read_table(saved(tmp_path, "t.zip", packed)).numbers("x").tolist() == [1.5]
    assert len(read_gmt(saved(tmp_path, "t.zip", zipped(b"s\td\ta\tb\n", name="s.gmt")))) == 1
    with pytest.raises(InputError, match=r"holds 2 files \(folder/t.tsv, README\); unzip"):
        read_table(saved(tmp_path, "t.zip", zipped(TEXT, "README")))


def test_what_could_not_be_read_back_is_not_written(tmp_path):
    with pytest.raises(InputError, match=r"only \.gz is written"):
        write_table(pl.DataFrame({"x": [1]}), tmp_path / "t.tsv.zst")


def test_a_supplementary_table_keeps_its_ids_and_every_digit(tmp_path):
    rows = [[7157, 585, 1.234567890123e-200], [672, 4.799, "NA"], [1, 13.019, 2], [2, 1.157, 3]]
    above = [["Table S1, with a\nsecond line"], [], ["Entrez ID", "a", "b"]]
    matrix = read_matrix(workbook(tmp_path / "t.xlsx", empty=[], data=above + rows))
    assert (matrix.genes, matrix.samples) == (["7157", "672", "1", "2"], ["a", "b"])
    assert matrix.values[:, 0].tolist() == [585, 4.799, 13.019, 1.157]
    assert matrix.values[0, 1] == 1.234567890123e-200


def test_a_workbook_s_faults_are_named(tmp_path):
    rows = [["gene", "a"], [datetime.date(2020, 3, 1), 1], ["g", "low"]]
    with pytest.raises(InputError, match="line 3, column 'a': 'low'"):
        read_matrix(path := workbook(tmp_path / "t.xlsx", data=rows))
    with pytest.warns(UserWarning, match="look like dates"):
        read_matrix(path, missing=["low"])
    for name, content in (("t.xls", TEXT), ("cut.xlsx", path.read_bytes()[:-200])):
        with pytest.raises(InputError, match="does not read as a workbook"):
            read_table(saved(tmp_path, name, content))


def test_one_of_several_sheets_must_be_chosen(tmp_path):
    path = workbook(tmp_path / "t.xlsx", Legend=[["About"]], Data=[["x"], [1]])
    for sheet in ("data", 2):
        assert read_table(in_sheet(path, sheet)).columns == ["x"]
    for sheet in (None, "S3"):
        with pytest.raises(InputError, match="choose among 'Legend', 'Data' with --sheet"):
            read_table(in_sheet(path, sheet))
    with pytest.raises(InputError, match="no workbook"):
        read_table(in_sheet(saved(tmp_path, "t.tsv", TEXT), "Data"))
