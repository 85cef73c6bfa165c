"""A study and a map read the same sets from the files that people have."""

import numpy as np
import pytest

from vicinal import InputError
from vicinal.annotations import read_gene_sets
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.sets import SetInput
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.complexes import read_complexes
from vicinal.interactions.study.file import ComplexInput
from vicinal.names import Matcher

GENES = ["Aa1", "Bb2", "Cc3", "Dd4"]
PROTEINS = Proteins.build(dict.fromkeys(GENES))
A, B = "GO:0000001", "GO:0000002"
RIGHT = {A: "AB", B: "BC"}


def initials(sets):
    columns = sets.members.toarray().T
    return {
        term.upper(): "".join(sets.genes[row][0] for row in np.flatnonzero(column))
        for term, column in zip(sets.terms, columns, strict=True)
    }


def in_a_study(path, **options):
    return initials(SetInput(file=path, **options).read_sets(Reading(PROTEINS))[0])


def in_a_map(path, **options):
    return initials(read_gene_sets(path, matcher=Matcher.of(GENES), **options).align(GENES))


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="sets.txt"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write_file


FILES = {
    **{
        f"terms{mark}": f"Aa1\t{A}\nBb2\t{A}{mark}{B}\nCc3\t{B}\nDd4\t-\n"
        for mark in (";", "; ", ",", ", ", "|", " ")
    },
    **{
        f"members{mark}": f"term\tgenes\n{A}\tAa1{mark}Bb2\n{B}\tBb2{mark}Cc3\n"
        for mark in (";", ",", ", ", "|", " ", "/")
    },
    "members, no header": f"{A}\tAa1,Bb2\n{B}\tBb2,Cc3\n",
    "terms in a csv": f"Aa1,{A};{A}\nBb2,{A};{B}\nCc3,{B};{B}\n",
    "gmt as a csv": f"{A},,Aa1,Bb2\n{B},,Bb2,Cc3\n",
    "gmt without descriptions": f"{A}\tAa1\tBb2\tZz9\n{B}\tZz9\tBb2\tCc3\n",
    "members in a csv": f"term,genes\n{A},Zz8;Zz9;Aa1;Bb2\n{B},Zz8;Zz9;Bb2;Cc3\n",
    "further columns": f"Aa1\t{A}\nBb2\t{A}\t{B}\nCc3\t{B}\nDd4\n",
    "biomart": f"Gene name,Description,Chromosome,GO term accession\nAa1,one a,1,{A}\n"
    f"Bb2,two b,1,{A}\nBb2,two b,1,{B}\nCc3,three c,2,{B}\nDd4,four d,2,\n",
    "gene2go": f"#tax_id\tGeneID\tGO_ID\tEvidence\tQualifier\n9\tAa1\t{A}\tIEA\tenables\n"
    f"9\tBb2\t{A}\tIDA\t-\n9\tBb2\t{B}\tIEA\t-\n9\tCc3\t{B}\tIEA\t-\n"
    f"9\tDd4\t{B}\tIEA\tNOT enables\n",
    "eggnog": "## emapper\n#query\tseed_ortholog\tevalue\tCOG_category\tGOs\n"
    f"Aa1\tx1\t1e-9\tS\t{A}\n"
    f"Bb2\tx2\t2e-9\tS\t{A},{B}\nCc3\tx3\t0.0\tK\t{B}\nDd4\tx4\t1e-5\tK\t-\n",
    "gmt": f"{A}\t\tAa1\tBb2\n{B}\t\tBb2\tCc3\n",
    "gmt, described": f'{A}\t"5 prime end\tAa1\tBb2\n{B}\tother\tBb2\tCc3\tZz9\n',
    "gmt, weighted": f"{A}\t\tAa1,1.0\tBb2,0.5\n{B}\t\tBb2,1.0\tCc3,1.0\n",
}


@pytest.mark.parametrize("read", [in_a_study, in_a_map])
@pytest.mark.parametrize("name", FILES)
def test_layouts(write, read, name):
    assert read(write(FILES[name])) == RIGHT


@pytest.mark.parametrize("read", [in_a_study, in_a_map])
def test_a_comma_within_a_term_separates_nothing(write, read):
    terms = ["transcription, DNA-templated", "1,3-glucan synthesis"]
    file = write(f"Aa1\t{terms[0]}\nBb2\t{terms[0]}\nCc3\t{terms[1]}\n")
    assert read(file) == {terms[0].upper(): "AB", terms[1].upper(): "C"}
    file = write("Aa1\tbud neck\nBb2\tbud neck, nucleus\nCc3\tnucleus\n")
    assert read(file) == {"BUD NECK": "AB", "NUCLEUS": "BC"}


def test_the_reading_can_be_overruled(write):
    file = write("gene\tplace\tjob\nAa1\tx;y\tone\nBb2\tx;y\ttwo\nCc3\tz\ttwo\n")
    assert in_a_study(file, split=False) == {"X;Y": "AB", "Z": "C"}
    for columns in (["gene", "job"], ["1", "3"]):
        assert in_a_map(file, columns=columns) == {"ONE": "A", "TWO": "BC"}
    with pytest.raises(InputError, match="no column 'jobs'; did you mean 'job'"):
        in_a_map(file, columns=["gene", "jobs"])


def test_descriptions_name_the_sets_of_a_gmt_file(write):
    file = write(f"{A}\tcell cycle\tAa1\nHYPOXIA\thttp://x.org/h\tBb2\nB\tna\tCc3\n", "s.gmt.txt")
    assert read_gene_sets(file).term_names == ["cell cycle", "HYPOXIA", "B"]


def pairs_in(path):
    keys, *_ = read_complexes(ComplexInput(file=path), Reading(PROTEINS))
    return " ".join(a[0] + b[0] for a, b, *_ in PROTEINS.frame(keys).rows())


@pytest.mark.parametrize(
    "text",
    [
        "ComplexID\tName\tsubunits\tGO ID\n1\tx; y\tAa1;Bb2;Cc3\tGO:0001\n2\tz\tCc3;Dd4\tGO:0001\n",
        "ORF\tName\tComplex\tGO_id\nAa1\ta\tx\tGO:0001\nBb2\tb\tx\nCc3\tc\tx\nCc3\tc\ty\nDd4\td\ty\n",
        "Aa1\tBb2\tCc3\nCc3\tDd4\n",
        "Aa1\tx\nBb2;Dd4\tx\nCc3\tx\nCc3\ty\nDd4\ty\n",  # a protein group
    ],
)
def test_complexes(write, text):
    assert pairs_in(write(text)) == "AB AC BC CD"


def test_complex_portals_alternatives_and_inner_complexes(write):
    text = "#Complex ac\tRecommended name\tIdentifiers (and stoichiometry)\n"
    text += "CPX-1\tone\tAa1(1)|[Bb2,Cc3](1)|CHEBI:15422(1)\nCPX-2\ttwo\tCPX-1(0)|Dd4(2)\n"
    assert pairs_in(write(text)) == "AB AC AD BD CD"
    assert "BC" in pairs_in(write(text + "CPX-3\tthree\tBb2(1)|Cc3(1)\n"))


def gaf(symbol, term, taxon, kind="protein", relation="part_of", synonyms=""):
    cells = ["DB", f"{symbol}{taxon}", symbol, relation, term, "ref", "IDA", "", "C", "name"]
    return "\t".join([*cells, synonyms, kind, f"taxon:{taxon}", "20240101", "DB"]) + "\n"


def test_a_gaf_annotates_only_the_proteins_of_the_species(write):
    rows = [
        gaf("Aa1", A, 559292),
        gaf("Bb2", A, "4932|taxon:9606"),
        gaf("CC3", B, 9606),
        gaf("x", B, 4932, "protein_complex", synonyms="Dd4"),
        gaf("Dd4", B, 4932, relation="colocalizes_with"),
    ]
    file = write("".join(rows))
    assert in_a_map(file) == in_a_map(file, taxa=[4932]) == {A: "AB"}
    assert in_a_map(file, taxa=[9606]) == {B: "C"}
    file = write(rows[0] + gaf("Bb2", A, 4932, "lnc_RNA"))
    assert (in_a_map(file), in_a_map(file, proteins_only=True)) == ({A: "AB"}, {A: "A"})


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("yeast/gold/CYC2008_complex.tab", ["ORF", "Complex"]),
        ("yeast/gold/complexportal_559292.tsv.gz", ["Expanded participant list", "Complex ac"]),
    ],
)
def test_real_complexes_need_no_columns(real_data, name, columns):
    rows = (real_data / "yeast/ids/uniprot_to_orf.tsv").read_text().splitlines()[1:]
    proteins = Proteins.build({orf: entry for entry, orf, _ in (row.split("\t") for row in rows)})
    found, stated = (
        read_complexes(ComplexInput(file=real_data / name, columns=own), Reading(proteins))[0]
        for own in ([], columns)
    )
    assert len(found) > 10_000
    np.testing.assert_array_equal(found, stated)
