"""A study, a map and a network take the same ids."""

from dataclasses import replace

import numpy as np
import pandas as pd
import polars as pl
import pytest

from vicinal import InputError
from vicinal.annotations import GeneSets
from vicinal.interactions.proteins import Proteins
from vicinal.names import AMBIGUOUS, UNKNOWN, Matcher
from vicinal.workflows.network import infer_network
from vicinal.workflows.network.knowledge import GeneFiles

SAME = [
    ("YAL001C", "yal001c"),
    ("YAL001C", "4932.YAL001C"),
    ("P12345", "uniprotkb:P12345-2"),
    ("P12345", "sp|P12345|X_YEAST"),
    ("P12345", "Q99999;P12345"),
    ("ENSG00000141510", "ENSG00000141510.18"),
    ("-A1", "'-A1"),
]


def in_a_study(ids, cell):
    proteins = Proteins.build(dict.fromkeys(ids))
    return [proteins.ids[index] for index in proteins.resolve([cell]) if index >= 0]


def in_a_map(ids, cell):
    return np.array(ids)[GeneSets.from_pairs([(cell, "term")]).align(ids).annotated].tolist()


def in_a_network(ids, cell):
    return [ids[place] for place in GeneFiles(ids).find(pl.Series([cell])) if place >= 0]


@pytest.mark.parametrize("matches", [in_a_study, in_a_map, in_a_network])
def test_one_set_of_rules(matches):
    for plain, wrapped in SAME:
        assert matches(["other", plain], wrapped) == [plain]
        assert matches(["other", wrapped], plain) == [wrapped]
    assert matches(["YAL002W", "HLA"], "YAL002W-A") == []
    assert matches(["A;", "B"], "") == []


@pytest.mark.parametrize("matches", [in_a_study, in_a_network])
def test_an_id_as_written_wins_and_a_shared_spelling_names_nobody(matches):
    for plain, wrapped in SAME:
        assert matches([plain, wrapped], plain) == [plain]
    assert matches(["Dl", "dl"], "dl") == ["dl"]
    assert matches(["Dl", "dl"], "DL") == []
    assert matches(["P12345-2", "P12345-3"], "P12345") == []


def test_an_alias_outranks_what_remains_of_a_wrapped_id():
    matcher = Matcher.of(["P12345-2", "B", "C"])
    assert matcher.find("P12345") == 0
    matcher.learn([("P12345", 1), ("twice", 1), ("twice", 2)])
    assert [matcher.find(cell) for cell in ("P12345", "twice", "D")] == [1, AMBIGUOUS, UNKNOWN]


RECORDS = [
    ("id0", "A", "ORF_A", "MERGED"),
    ("id1", "A", ""),  # another product of that gene
    ("id2", "b", "A", "ORF_B", "SHARED"),
    ("id3", "c", "ORF_C", "SHARED"),
]


def test_a_record_has_one_place_and_a_synonym_takes_only_a_free_one():
    matcher = Matcher.of(["A", "MERGED", "ORF_B"])
    assert matcher.place_records(RECORDS, by_synonym=True) == [0, 0, 2, UNKNOWN]


def test_the_genes_of_a_map_get_the_terms_of_every_product_and_of_former_names():
    sets = GeneSets.from_pairs((record[0], f"term of {record[0]}") for record in RECORDS)
    aligned = replace(sets, aliases=RECORDS).align(["A", "MERGED", "ORF_B", "SHARED"])
    assert aligned.members.toarray().tolist() == [[1, 1, 0], [1, 0, 0], [0, 0, 1], [0, 0, 0]]


def test_probes_and_isoforms_of_one_gene_all_get_its_terms():
    assert in_a_map(["A", "B", "A"], "a") == ["A", "A"]
    assert in_a_map(["P12345-2", "B", "P12345-3"], "P12345") == ["P12345-2", "P12345-3"]


def test_a_graph_without_versions_fits_a_matrix_with_them(tmp_path):
    genes = ["ENSG01.4", "ENSG02.1", "ENSG03.1", "ENSG03.2"]
    values = np.random.default_rng(0).normal(size=(4, 30))
    pd.DataFrame(values, index=genes).add_prefix("s").to_csv(tmp_path / "m.csv")
    (tmp_path / "graph.tsv").write_text("ENSG01\tensg02\n")
    infer_network(tmp_path / "m.csv", tmp_path / "out", graph=tmp_path / "graph.tsv")
    assert pl.read_csv(tmp_path / "out/edges.tsv", separator="\t").row(0)[:2] == tuple(genes[:2])
    (tmp_path / "graph.tsv").write_text("ENSG01\tENSG03\n")
    with pytest.raises(InputError, match=r"line 1.*'ENSG03' names several genes"):
        infer_network(tmp_path / "m.csv", tmp_path / "out", graph=tmp_path / "graph.tsv")
