"""One study with much that goes wrong in real files, through the commands, against a tidy one."""

import gzip

import networkx as nx
import polars as pl
import pytest
from numpy.testing import assert_array_equal

from vicinal import Study, open_run
from vicinal.datasets import simulate_study
from vicinal.interactions import prepare

NAMES = ["NA", "nan", "null", "=1+1", "<script>alert(1)</script>"]
STUDY = """prevalence = 0.02
proteins = "proteins.csv"
ids = "ids.tsv"
known = "known.txt"
training = { n_estimators = 8, n_negatives = 2000, folds = 2, negatives = "random" }
evidence = [
  { name = "ap", kind = "screen", file = "screen.csv.gz" },
  { name = "size", kind = "numeric", file = "sizes.csv", missing = "not visualized" },
]
"""


def write_study(folder, *, tidy):
    tables = simulate_study(300, known_share=0.6).tables
    ids = tables["proteins"]["protein"].to_list()
    name = dict(zip(ids, [*NAMES, *(f"Gen{n}" for n in range(len(NAMES), 300))], strict=True))
    accession = {protein: f"P{10000 + n}" for n, protein in enumerate(ids)}
    spellings = ["{id}", "4932.{id}", "{name}", "{accession}-2", "X9;{accession}", " {lower} "]

    def called(protein, turn):
        spelling = spellings[0 if tidy else turn % len(spellings)]
        return spelling.format(
            id=protein, name=name[protein], accession=accession[protein], lower=protein.lower()
        )

    known, screen = tables["known"].rows(), tables["purifications"].rows()
    screen = [f"{called(a, n)},{called(b, n + 1)}" for n, (a, b) in enumerate(screen)]
    sizes = [(protein, f"{n % 7}.5") for n, protein in enumerate(ids[:-1])]
    texts = {
        "study.toml": STUDY,
        "proteins.csv": "\n".join(["protein,name", *(f"{p},{name[p]}" for p in ids)]),
        "ids.tsv": "\n".join(f"{p}\t{accession[p]}" for p in ids),
        "known.txt": "\n".join(f"{a}\t{b}" for a, b in known),
        "screen.csv.gz": "\n".join(["bait,prey", *screen]),
        "sizes.csv": "\n".join(["protein,size", *map(",".join, sizes)]),
    }
    if not tidy:
        cells = "\t-" * 7 + "\ttaxid:4932\ttaxid:4932" + "\t-" * 4
        texts["known.txt"] = "\n".join(
            f"intact:EBI-1|uniprotkb:{accession[b]}\tuniprotkb:{accession[a]}{cells}"
            for a, b in [*known, known[0][::-1], (ids[0], ids[0])]
        )
        texts["screen.csv.gz"] += f"\n1-Mar,{ids[0]}\n\n"
        european = texts["sizes.csv"].replace(",", ";").replace(".", ",")
        texts["sizes.csv"] = f"Table S2;\n{european}\n{ids[-1]};not visualized"
        texts = {file: "\ufeff" + text.replace("\n", "\r\n") for file, text in texts.items()}
    folder.mkdir()
    for file, text in texts.items():
        content = text.encode()
        (folder / file).write_bytes(gzip.compress(content) if file.endswith(".gz") else content)
    return folder / "study.toml"


@pytest.fixture(scope="module")
def out(command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("studies")
    command("predict", write_study(folder / "untidy", tidy=False), "--out", folder / "run")
    return folder / "run"


def test_it_reads_as_the_tidy_one_does(out, tmp_path):
    tidy = prepare(Study.from_file(write_study(tmp_path / "tidy", tidy=True)))
    untidy, keys = open_run(out).study, tidy.space.block(0, tidy.space.size)
    assert untidy.proteins == tidy.proteins
    assert_array_equal(untidy.positives, tidy.positives)
    assert_array_equal(untidy.attributes.rows(keys), tidy.attributes.rows(keys))


def test_what_was_lost_is_listed(out):
    assert "ap\t1-Mar\tlooks like a date" in (out / "unresolved.tsv").read_text(encoding="utf-8")
    assert "1 self pairs; 1 repeats" in (out / "sources.tsv").read_text(encoding="utf-8")


def test_names_stay_text(out, command):
    shown = set(pl.read_csv(out / "partners.tsv", separator="\t", infer_schema=False)["name_a"])
    assert shown >= {"NA", "nan", "null", "'=1+1", NAMES[-1]}
    assert NAMES[-1] not in (out / "report.html").read_text(encoding="utf-8")
    assert nx.read_graphml(out / "network.graphml").number_of_edges() > 0
    assert "partners of NA (SIM" in command("partners", out, "NA").stdout
