import gzip

import polars as pl
import pytest

from vicinal import InputError
from vicinal.interactions import Screen, Study
from vicinal.interactions.proteins import Proteins
from vicinal.names import AMBIGUOUS, UNKNOWN

STUDY = """
prevalence = "1:99"
proteins = "table.tsv"
known = "table.tsv"
[[evidence]]
name = "tap"
kind = "screen"
file = "table.tsv"
"""
PAIRS = [("P00", "P01"), ("P02", "P03"), ("P04", "P05")]


def test_paths_start_from_the_study_file_or_the_data_folder(write, tmp_path):
    table, file = write("x"), write(STUDY, "study.toml")
    assert Study.from_file(file).files() == [table]
    assert Study.from_file(file).prevalence == pytest.approx(0.01)
    assert Study.from_file(file, positives=file).known.file == [file]
    with pytest.raises(InputError, match=r"there is no file .*elsewhere"):
        Study.from_file(file, data_dir=tmp_path / "elsewhere")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('prevalence = "1:99"', "", "prevalence: this is required"),
        ('"1:99"', '"often"', "prevalence: .*often"),
        ('kind = "screen"', 'kind = "scren"', "evidence 'tap': `kind` must be one of .*'screen'"),
        ('kind = "screen"', 'kind = "screen"\nmodle = 1', "'tap', modle: .*did you mean 'model'"),
        ('kind = "screen"', 'kind = "screen"\nmodel = "x"', "'tap', model: .*'spoke' or 'matrix'"),
        ('known = "table.tsv"', "", "give the known interactions"),
        ('file = "table.tsv"', "", "evidence 'tap': give `file`"),
        ('file = "table.tsv"', 'file = "."', "'tap', file: .* is a folder or a pipe"),
        ('file = "table.tsv"', 'file = "C:\\data\\x"', "write paths with /"),
        ('file = "table.tsv"', 'file = "table.tsv"\nseparator = \'"\'', "separator: give one"),
        ('file = "table.tsv"', "data = { a = [1, 'x'] }", "each of one type"),
        pytest.param('"1:99"', "[" * 5000, "not valid TOML", id="deep"),
        pytest.param('"1:99"', "9" * 5000, "not valid TOML", id="long"),
        ("[[evidence]]", "[[evidence]", r"not valid TOML.*line 5"),
    ],
)
def test_a_fault_in_the_study_file_names_its_place(write, old, new, message):
    write("x")
    with pytest.raises(InputError, match=f"study.toml: .*{message}"):
        Study.from_file(write(STUDY.replace(old, new), "study.toml"))


def test_a_fault_in_python_is_an_input_error():
    with pytest.raises(InputError, match="model: "):
        Screen(name="tap", file="x", model="wheel")


@pytest.mark.parametrize(
    "text",
    [
        "P00\tP01\nP02\tP03\nP04\tP05\n",
        "from,to\nP00,P01\nP02,P03\nP04,P05",
        "bait,prey\nP00,P01\nP02,P03\nP04,P05",
        "\ufeffMy screen;\r\n\r\nGene A;Gene B\r\nP00;P01\r\n;\r\np03;P02\r\n P04 ;P05\r\n",
        "# comment\nP00   P01\nP02 P03\nP04 P05\n",
        '"","x","y"\n"1","P00","P01"\n"2","P02","P03"\n"3","P04","P05"\n',
        "note\tprotein_b\tprotein_a\nx\tP00\tP01\nx\tP02\tP03\nx\tP04\tP05\n",
        "orf_a,name_a,orf_b\nP00,P00,P01\nP02,P02,P03\nP04,P04,P05\n",
        "Pair,,Truth\na,b,label\nP00,P01,1e+00\nP02,P03,1\nP06,P07,0e+00\nP04,P05,yes\n",
        "note,Protein B,Protein A\nx,P00,P01\nx,P02,P03\nx,P04,P05\n",
        "a\tb\tlabel\nP00\tP01\t1\nP02\tP03\t1\nP06\tP07\t0\nP04\tP05\t1\n",
    ],
)
def test_pair_tables_as_people_save_them(small, write, tmp_path, text):
    (tmp_path / "t.gz").write_bytes(gzip.compress(text.encode()))
    for file in (write(text), tmp_path / "t.gz"):
        study = small(known=file)
        assert study.known == PAIRS
        assert study.reports["known"].unresolved_ids == []


def test_every_lost_row_and_id_is_counted(small, write):
    text = "X9\tP01\nP00\tP01\nP01\tP00\nP02\tP02\n1-Mar\tP03\nboth\tP04\nP05\tP06\n"
    aliases = pl.DataFrame({"id": ["P07", "P08"], "alias": ["both", "both"]})
    report = small(Screen(name="s", file=write(text)), ids=aliases).reports["s"]
    assert report.rows_read == 7
    assert report.set_aside == {"with an unresolved id": 3, "self pairs": 1, "repeats": 1}
    assert (report.unknown_ids, report.ambiguous_ids, report.date_like_ids) == (
        ["X9"],
        ["both"],
        ["1-Mar"],
    )
    assert (report.proteins, report.known_supported) == (7, 1)


def test_a_source_that_matches_nothing_is_an_error(small, write):
    with pytest.raises(InputError, match=r"table.tsv: only 0 of the 4 ids of 's' .*'Q11'.*'P00'"):
        small(Screen(name="s", file=write("Q11\tQ12\nQ13\tQ14\n")))
    for text in ("P01\tp01\tP02\n", "P01\t0.5\tP02\n"):
        with pytest.raises(InputError, match=r"table.tsv: .*; check `columns`"):
            small(Screen(name="s", file=write(text)))
    with pytest.raises(InputError, match=r"no row is left for 's' \(1 not selected"):
        small(Screen(name="s", file=write("P01\tP02\tx\n"), keep={3: "y*"}))


def test_ids_in_their_many_spellings():
    names = {
        "YAL001C": "TFC3",
        "YAL002W-A": None,
        "NA": None,
        "nan": "TFC4",
        "Dl": None,
        "dl": None,
    }
    aliases = [("YAL001C", "P12345"), ("NA", "TFC3"), ("NA", "OLD"), ("YZZ999W", "OLD")]
    proteins = Proteins.build(names, [aliases])
    for text in [
        "yal001c",
        "tfc3",
        "4932.YAL001C",
        "P12345-2",
        "uniprotkb:P12345-PRO_01",
        "Q9;P12345;NA",
        "sp|P12345|X_YEAST",
    ]:
        assert proteins.ids[proteins.matcher.find(text)] == "YAL001C"
    for text in names:
        assert proteins.ids[proteins.matcher.find(text)] == text
    assert proteins.resolve(["YAL002W", "TFC3-1", "OLD", "DL", None]).tolist() == [
        UNKNOWN,
        UNKNOWN,
        AMBIGUOUS,
        AMBIGUOUS,
        UNKNOWN,
    ]


def test_genes_called_na_stay_genes(small, write):
    proteins, known = write("gene\nNA\nnan\nnull\nP00\n", "p.csv"), write("NA,nan\nnull,NA\n")
    assert small(proteins=proteins, known=known, prevalence=0.5).known == [
        ("NA", "nan"),
        ("NA", "null"),
    ]


def test_a_pair_cannot_be_both_positive_and_negative(small, write):
    with pytest.raises(InputError, match=r"table.tsv: P00 and P01 are listed both"):
        small(negatives=write("P01\tP00\nP05\tP06\n"))


def test_labels_outside_the_search_space_are_set_aside(small, ids):
    space = {"first": pl.DataFrame({"id": ids[:3]}), "second": pl.DataFrame({"id": ids[3:]})}
    study = small(known=pl.DataFrame(PAIRS, orient="row"), space=space)
    assert (study.study.space.size, study.known) == (3 * 27, [("P02", "P03")])
    assert study.reports["known"].set_aside == {"pairs outside the search space": 2}


@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("c.tsv", "P00\ta\nP01\ta\nP02\ta\nP01\tb\nP02\tb\nP03\tb\nP03\tc\nP04\tc\n", {}),
        ("c.gmt", "a\t\tP00\tP01\tP02\nb\t\tP01\tP02\tP03\nc\t\tP03\tP04\n", {}),
        ("c.txt", "p00 p01 p02\nP01\tP02\tP03\nP03 P04\n", {"format": "lines"}),
        (
            "c.tsv",
            "a\tP00(1)|P01(2)|P02(0)\nb\tP01|P02|P03\nc\tP03|P04\n",
            {"columns": [2, 1], "split": "|"},
        ),
    ],
)
def test_complexes_are_read_as_their_pairs(small, write, name, text, options):
    study = small(known=None, complexes={"file": write(text, name), **options})
    assert [a[2] + b[2] for a, b in study.known] == ["01", "02", "12", "13", "23", "34"]


def test_a_prevalence_below_the_known_share_is_pointed_out(small):
    with pytest.warns(UserWarning, match="0 pairs of the search space interact, yet 1 are known"):
        small(prevalence="1:6000")


PLUGIN = """
from typing import ClassVar
from vicinal.interactions import Evidence
from vicinal.interactions.attributes import Property

class Order(Evidence):
    kind: ClassVar[str] = "order"

    def measure(self, reading):
        return [Property("distance", reading.resolve(reading.proteins.ids), "difference")]
"""


def test_another_package_adds_a_kind_by_an_entry_point(small, write, tmp_path, monkeypatch):
    write(PLUGIN, "order_plugin.py")
    (tmp_path / "order_plugin-1.dist-info").mkdir()
    write("Name: order-plugin\nVersion: 1\n", "order_plugin-1.dist-info/METADATA")
    points = "order = order_plugin:Order\nlost = no_such_module:X\nodd = order_plugin:Property\n"
    write(f"[vicinal.evidence]\n{points}", "order_plugin-1.dist-info/entry_points.txt")
    monkeypatch.syspath_prepend(tmp_path)
    faults = {"ordre": "one of .*'order'", "lost": "does not load", "odd": "no subclass"}
    for kind, message in faults.items():
        with pytest.raises(InputError, match=message):
            small({"name": "s", "kind": kind})
    assert small({"name": "s", "kind": "order"}).row("P03", "P10") == {"distance": 7}
