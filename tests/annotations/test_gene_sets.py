import numpy as np
import pytest
from scipy import stats

from vicinal import InputError
from vicinal.annotations import GeneSets, Ontology, enriched_terms, read_gene_sets
from vicinal.io.gaf import read_gaf
from vicinal.io.gmt import read_gmt

OBO = """format-version: 1.2

[Term]
id: GO:0008150
name: biological_process
namespace: biological_process

[Term]
id: GO:1
name: broad ! a comment
namespace: biological_process
is_a: GO:0008150 ! biological_process

[Term]
id: GO:2
name: narrow
namespace: biological_process
alt_id: GO:20
relationship: part_of GO:1
relationship: regulates GO:3

[Term]
id: GO:3
name: other
namespace: biological_process
is_a: GO:0008150

[Term]
id: GO:4
is_obsolete: true
replaced_by: GO:5

[Term]
id: GO:5
is_obsolete: true
replaced_by: GO:20

[Term]
id: GO:6
is_obsolete: true

[Typedef]
id: part_of
"""


def gaf_row(gene, term, qualifier="", evidence="IDA", synonyms=""):
    fields = ["DB", f"id_{gene}", gene, qualifier, term, "ref", evidence, "", "P", "", synonyms]
    return "\t".join([*fields, "gene", "taxon:1", "20200101", "DB", "", ""]) + "\n"


@pytest.fixture
def files(tmp_path):
    rows = [
        gaf_row("a", "GO:20", synonyms="orf_a|shared"),
        gaf_row("b", "GO:4", synonyms="orf_b|shared|c"),
        gaf_row("c", "GO:1"),
        gaf_row("c", "GO:2", "contributes_to|NOT"),
        gaf_row("d", "GO:3", evidence="IPI"),
        gaf_row("e", "GO:0008150", evidence="ND"),
        gaf_row("f", "GO:6"),
        gaf_row("f", "GO:99"),
    ]
    (tmp_path / "go.txt").write_text("!gaf-version: 2.2\n" + "".join(rows))
    (tmp_path / "go.obo").write_text(OBO)
    return tmp_path / "go.txt", tmp_path / "go.obo"


def as_dict(sets):
    columns = sets.members.toarray().T
    return {
        term: {sets.genes[row] for row in np.flatnonzero(column)}
        for term, column in zip(sets.terms, columns, strict=True)
    }


def test_annotations_are_filtered_followed_and_propagated(files):
    sets = read_gene_sets(*files).align(list("abcdef"))
    assert as_dict(sets) == {"GO:1": set("abc"), "GO:2": set("ab"), "GO:3": {"d"}}
    assert sorted(sets.term_names) == ["broad", "narrow", "other"]
    assert sets.rows_read == 8
    assert sets.dropped == {
        "NOT": 1,
        "no data or root term": 1,
        "obsolete term": 1,
        "unknown term": 1,
    }


def test_evidence_codes_and_terms_can_be_left_out(files):
    sets = read_gene_sets(*files, exclude_evidence=["ipi"], exclude_terms=["GO:1"])
    assert as_dict(sets) == {"GO:2": {"id_a", "id_b"}}


def test_symbols_outrank_synonyms_and_shared_synonyms_match_nothing(files):
    sets = read_gene_sets(*files).align(["ORF_A", "shared", "c", "nobody"])
    assert as_dict(sets) == {"GO:1": {"ORF_A", "c"}, "GO:2": {"ORF_A"}}


def test_gmt_and_table_agree(tmp_path):
    (tmp_path / "s.gmt").write_bytes(b"one\tna\tx\tNA\r\n\r\ntwo\t\tx\t\r\n")
    (tmp_path / "s.csv").write_text("gene,set\nx,one\nNA,one\nx,two\nx,two\n")
    (tmp_path / "turned.csv").write_text("term,gene\none,x\none,NA\ntwo,x\n")
    for name in ("s.gmt", "s.csv", "turned.csv"):
        sets = read_gene_sets(tmp_path / name).align(["x", "NA"])
        assert as_dict(sets) == {"one": {"x", "NA"}, "two": {"x"}}


def test_a_broken_row_is_placed(tmp_path):
    (tmp_path / "a.gaf").write_text(gaf_row("a", "GO:1") + "DB\tid\n")
    with pytest.raises(InputError, match="line 2: not a GAF row"):
        read_gene_sets(tmp_path / "a.gaf")


def test_enrichment_equals_fishers_test_and_finds_only_the_planted_term():
    rng = np.random.default_rng(0)
    clusters = rng.integers(4, size=600)
    carries = rng.random((600, 50)) < 0.1
    carries[:, 7] |= (clusters == 2) & (rng.random(600) < 0.3)
    sets = GeneSets.from_pairs((str(g), str(t)) for g, t in np.argwhere(carries))
    sets = sets.align([str(gene) for gene in range(600)])
    assert [(row.cluster, row.term) for row in enriched_terms(clusters, sets)] == [(2, "7")]
    known = carries.any(axis=1)
    for row in enriched_terms(clusters, sets, max_q=1)[::9]:
        table = stats.contingency.crosstab(
            clusters[known] == row.cluster, carries[known, int(row.term)]
        ).count
        assert row.p_value == pytest.approx(stats.fisher_exact(table, alternative="greater").pvalue)


@pytest.mark.parametrize(
    ("name", "rows"),
    [
        ("formats/sgd_2011.head.gaf", 200),
        ("formats/goa_yeast.head.gaf", 188),
        ("formats/mgi.gaf", 105),
        ("yeast/go/go_slim_mapping.tab.gz", 41830),
        ("yeast/qi2004/go_slim_mapping04.tab.gz", 20347),
    ],
)
def test_real_annotation_files(real_data, name, rows):
    sets = read_gene_sets(real_data / name)
    assert sets.rows_read == rows
    assert not any("unknown" in term for term in sets.term_names)


def test_real_go_files(real_data):
    rows = list(read_gaf(real_data / "yeast/go/gene_association.sgd.gz"))
    assert (len(rows), sum(row.negated for row in rows)) == (87711, 112)
    assert len(Ontology.read(real_data / "yeast/go/gene_ontology.1_2.obo.gz").terms) == 35520
    assert len(read_gmt(real_data / "formats/h.all.v7.0.symbols.head.gmt")) == 30


@pytest.mark.parametrize("name", ["formats/goslim_yeast.head.obo", "yeast/go/goslim_yeast.obo.gz"])
def test_ancestors_equal_obonets(real_data, name):
    obonet, networkx = pytest.importorskip("obonet"), pytest.importorskip("networkx")
    graph = obonet.read_obo(real_data / name)
    spaces = dict(graph.nodes(data="namespace"))
    graph = networkx.subgraph_view(
        graph, filter_edge=lambda a, b, key: key in ("is_a", "part_of") and spaces[a] == spaces[b]
    )
    ontology = Ontology.read(real_data / name)
    for term in filter(spaces.get, graph):
        assert ontology.ancestors(term) == {term, *networkx.descendants(graph, term)}
