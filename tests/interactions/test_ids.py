"""The list of proteins and the tables of other ids, as databases and search engines write them."""

import pytest

from vicinal import InputError
from vicinal.interactions import Study
from vicinal.interactions.study.protein_list import proteins_of
from vicinal.names import Matcher


@pytest.fixture
def proteins(write):
    def read(listed, table=None, id_options=(), **options):
        study = Study(
            prevalence=0.1,
            proteins={"file": (file := write(listed, "proteins.tsv")), **options},
            ids=[{"file": write(table, "ids.tsv"), **dict(id_options)}] if table else [],
            known=file,
            evidence={"name": "s", "kind": "list", "file": file},
        )
        return proteins_of(study)

    return read


def found(proteins, *cells):
    return [proteins.ids[place] if place >= 0 else None for place in proteins.resolve(cells)]


def test_the_groups_of_several_experiments_are_one_protein(proteins):
    listed = "group\nP10000;P10000-2\nP10000-2;Q20000\nP10001;P10000;Q20001\nP10002;Q20001\n"
    read = proteins(listed, "Q20000\tGENE\nP10001\tOTHER\n")
    assert read.ids == ["P10000", "P10001;P10000;Q20001", "P10002;Q20001"]
    assert found(read, "P10000", "P10000-2;Q20000", "Q20000", "P10000-3", "GENE") == ["P10000"] * 5
    assert found(read, "P10001", "OTHER", "Q20001") == [read.ids[1], read.ids[1], None]
    assert len(proteins(listed, merge=False)) == 4


def test_a_list_of_fasta_headers_is_one_column(proteins):
    read = proteins("sp|P10000|A_HUMAN\nsp|P10001|B_HUMAN\n")
    assert found(read, "P10001") == ["sp|P10001|B_HUMAN"]
    assert proteins("id;name\nP10000;A\nP10001;B\n").names == ["A", "B"]


def test_isoforms_listed_one_by_one_stay_apart(proteins):
    listed = "id\nP10000-10\nP10000-2\nP10001-1\n"
    read = proteins(listed)
    assert found(read, "P10000-10", "P10000", "P10001") == ["P10000-10", "P10000-2", "P10001-1"]
    assert proteins(listed, merge=True).ids == ["P10000", "P10001-1"]


def test_the_leader_of_a_group_outranks_a_later_member_in_every_command():
    assert Matcher.of(["P10001;P10000", "P10000-2;P10002"]).find("P10000") == 1


@pytest.mark.parametrize(
    ("plain", "saved"),
    [("7157", "7157.0"), ("7157", "GeneID:7157"), ("ENSG00000223972", "ENSG00000223972.5_4")],
)
def test_numbers_and_versions(plain, saved):
    assert Matcher.of(["715", plain]).find(saved) == Matcher.of(["715", saved]).find(plain) == 1
    assert Matcher.of(["7157"]).find("7157.5") < 0


@pytest.mark.parametrize("header", ["Entry\tGene Names\tProtein names\n", ""])
def test_uniprots_names_of_which_the_first_outranks_the_others(proteins, header):
    table = header + (
        "Q16512\tPKN1 PAK1 PRK1\tProtein kinase N1\n"
        "Q13153\tPAK1\tProtein kinase PAK 1\n"
        "P62805\tH4C1 H4FA; H4C2 H4FI\tHistone of the core\n"
    )
    read = proteins("id\nQ16512\nQ13153\nP62805\n", table)
    assert found(read, "PKN1", "PAK1", "PRK1") == ["Q16512", "Q13153", "Q16512"]
    assert found(read, "H4C2", "H4FA", "N1", "Histone") == ["P62805", "P62805", None, None]
    by_symbol = proteins("id\nPAK1\nH4C1\n", table)
    assert found(by_symbol, "Q13153", "P62805", "Q16512") == ["PAK1", "H4C1", None]


def test_uniprots_table_as_the_list_of_proteins(proteins):
    read = proteins("Entry\tGene Names\nQ16512\tPKN1 PRK1\nP62805\t\n", columns=[1, 2])
    assert (read.names, found(read, "PRK1")) == (["P62805", "PKN1"], ["Q16512"])


ALIASES = """#string_protein_id\talias\tsource
9606.ENSP01\tPAK1\tEnsembl_HGNC_symbol
9606.ENSP01\tQ13153\tUniProt_AC
9606.ENSP01\t5058\tEnsembl_HGNC_entrez_id
9606.ENSP01\t387\tEnsembl_MIM_GENE
9606.ENSP02\tPKN1\tEnsembl_HGNC_symbol
9606.ENSP02\tPAK1\tUniProt_GN_Synonyms
9606.ENSP02\tQ16512\tUniProt_AC
9606.ENSP03\tRHOA\tEnsembl_HGNC_symbol
9606.ENSP03\tP61586\tUniProt_AC
"""


@pytest.mark.parametrize("own", [("ENSP01", "ENSP03"), ("PAK1", "RHOA"), ("Q13153", "P61586")])
@pytest.mark.parametrize("options", [{}, {"columns": [1, 2]}])
def test_strings_aliases_link_every_kind_of_id(proteins, own, options):
    read = proteins("id\n" + "\n".join(own), ALIASES, options)
    assert found(read, "9606.ENSP01", "PAK1", "Q13153", "5058") == [own[0]] * 4
    assert found(read, "9606.ENSP02", "Q16512", "387", "UniProt_AC") == [None] * 4


def test_a_size_is_no_id(proteins):
    table = "#string_protein_id\tpreferred_name\tprotein_size\tGeneID\n"
    table += "9606.ENSP01\tAPC\t2843\t324\n9606.ENSP02\tGRB2\t217\t2885\n"
    listed = "id\nAPC\nGRB2\n"
    assert found(proteins(listed, table), "9606.ENSP01", "2843", "324") == ["APC", None, "APC"]
    assert found(proteins(listed, table, {"columns": [2, 3]}), "2843") == ["APC"]
    with pytest.raises(InputError, match="plain numbers"):
        proteins(listed, "gene\tlength\nAPC\t2843\nGRB2\t217\n")


def test_known_pairs_survive_the_groups_of_a_real_study(real_data, small):
    folder = real_data / "proteomics"
    files = sorted(folder.glob("cofractionation/scott*"))
    corum = folder / "complexes/corum_coreComplexes.txt.gz"

    def study(proteins):
        complexes = {"file": corum, "keep": {"Organism": "Human"}}
        listed = {"name": "all", "kind": "list", "file": files}
        return small(listed, proteins=proteins, known=None, complexes=complexes).study

    as_given = study({"file": files})
    by_leader = study({"file": files, "pattern": "^([^;-]+)"})
    assert len(as_given.proteins) == len(by_leader.proteins) == 5050
    assert len(by_leader.positives) < len(as_given.positives) < 1.3 * len(by_leader.positives)
