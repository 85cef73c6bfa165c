"""Input past a limit is refused, and memory that is not there is never asked for."""

import gzip
import subprocess
import sys

import pytest

from vicinal import InputError, Study
from vicinal.annotations import read_gene_sets
from vicinal.io import delimited, layout, tables, text
from vicinal.io.gaf import read_gaf
from vicinal.io.gmt import read_gmt
from vicinal.io.interactions import READERS, interaction_format
from vicinal.io.matrices import read_matrix
from vicinal.io.obo import read_obo
from vicinal.io.tables import read_table

READS = [
    read_table,
    read_matrix,
    read_gmt,
    read_obo,
    read_gene_sets,
    interaction_format,
    Study.from_file,
    lambda path: list(read_gaf(path)),
    lambda path: list(READERS["sif"](path)),
]


@pytest.mark.parametrize("read", READS)
def test_every_reader_refuses_an_endless_line(tmp_path, monkeypatch, read):
    monkeypatch.setattr(text, "MAX_LINE_BYTES", 300_000)
    (tmp_path / "t").write_bytes(b"x" * 900_000)
    with pytest.raises(InputError, match="t: a line is longer than the limit"):
        read(tmp_path / "t")


def test_a_gzip_that_expands_enormously_is_refused(tmp_path):
    (tmp_path / "t.gz").write_bytes(gzip.compress((b"!" * 999 + b"\n") * 10_000) * 1000)
    with pytest.raises(InputError, match="expands more than 250 times"):
        list(read_gaf(tmp_path / "t.gz"))


def test_a_large_study_file_is_refused(tmp_path):
    (tmp_path / "study.toml").write_text("# a remark\n" * 100_000)
    with pytest.raises(InputError, match="larger than the limit of 1 MB"):
        Study.from_file(tmp_path / "study.toml")


@pytest.mark.parametrize(
    ("module", "limit", "message"),
    [
        (layout, "MAX_COLUMNS", "3 columns; the limit is 2"),
        (tables, "MAX_CELLS", "the limit of 2 cells"),
        (delimited, "MAX_LINES_ABOVE", "blank lines and comments"),
    ],
)
def test_the_limits_of_a_table(tmp_path, monkeypatch, module, limit, message):
    (tmp_path / "t.csv").write_text("#\n#\n#\na,b,c\n1,2,3\n")
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "t.csv")


def test_an_ontology_may_have_cycles_but_no_endless_depth(tmp_path):
    def ring(size):
        stanzas = (f"[Term]\nid: T:{n}\nis_a: T:{(n + 1) % size}\n" for n in range(size))
        (tmp_path / "ring.obo").write_text("".join(stanzas))
        return read_gene_sets(tmp_path / "t.tsv", tmp_path / "ring.obo")

    (tmp_path / "t.tsv").write_text("g\tT:0\n")
    assert ring(3).terms == ["T:0", "T:1", "T:2"]
    with pytest.raises(InputError, match=r"ring.obo: the term 'T:0' leads to more than 2,000"):
        ring(2500)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on the address space")
def test_a_table_too_large_for_a_memory_cap_is_refused(tmp_path):
    code = """
import psutil, resource, sys
from vicinal.io.tables import read_table
read_table(sys.argv[1])  # starts the threads
cap = psutil.Process().memory_info().vms + 300_000_000
resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
read_table(sys.argv[2])
"""
    (tmp_path / "small.csv").write_text("a,b\n1,2\n")
    (tmp_path / "large.csv").write_text("a,b,c,d\n" + "1,2,3,4\n" * 8_000_000)
    command = [sys.executable, "-c", code, tmp_path / "small.csv", tmp_path / "large.csv"]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert "InputError" in result.stderr and "large.csv: reading this needs" in result.stderr
