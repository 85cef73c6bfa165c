import csv
import io

import polars as pl
import pytest

from vicinal import InputError
from vicinal.interactions import Profiles, Scores, Screen
from vicinal.io.interactions import READERS, interaction_format


def mitab(a, b, width=42, **cells):
    row = [a, b, *["-"] * (width - 2)]
    row[9] = row[10] = "taxid:4932(yeast)"
    row[11] = 'psi-mi:"MI:0915"(physical association)'
    for column, text in cells.items():
        row[int(column[1:]) - 1] = text
    return "\t".join(row) + "\n"


def biogrid(*rows):
    sides = [
        "Entrez Gene",
        "Systematic Name",
        "Official Symbol",
        "Organism ID",
        "SWISS-PROT Accessions",
        "TREMBL Accessions",
        "REFSEQ Accessions",
    ]
    header = ["#BioGRID Interaction ID", "Experimental System", "Experimental System Type"]
    lines = [header + [f"{side} Interactor {end}" for end in "AB" for side in sides]]
    for a, b, system, kind, taxon in rows:
        ends = [cell for name in (a, b) for cell in ("-", "-", name, taxon, "-", "-", "-")]
        lines.append(["1", system, kind, *ends])
    return "".join("\t".join(line) + "\n" for line in lines)


def test_mitab_as_the_specification_says(small, write):
    rows = [
        mitab("intact:EBI-1|uniprotkb:P00", "uniprotkb:P01"),
        mitab('db:"x|P09"|db:"P02"(a|b)', "intact:EBI-2", c4="db:P03"),
        mitab("db:x", "db:P05", c5="uniprotkb:P09(gene name synonym)|uniprotkb:P04(gene name)"),
        mitab("db:P06", "-"),
        mitab("db:P06", 'chebi:"CHEBI:15422"', c6="db:P07(gene name)"),
        mitab("db:P06", "db:P07", c22='psi-mi:"MI:0320"(ribonucleic acid)'),
        mitab("db:P06", "db:P07", c12='psi-mi:"MI:0208"(genetic interaction)'),
        mitab("db:P06", "db:y", c6="uniprotkb:P07(gene name)", c11="taxid:9606(human)"),
        mitab("db:P08", "db:P09", c36="true"),
    ]
    file = write("#ID(s) interactor A\tID(s) interactor B\n" + "".join(rows))
    study = small(known=file, negatives=file)
    assert study.known == [("P00", "P01"), ("P02", "P03"), ("P04", "P05")]
    assert study.named(study.study.negatives) == [("P08", "P09")]
    assert study.reports["known"].set_aside == {"not physical": 5, "of another species": 1}


def test_mitab_puts_the_bait_first_and_refuses_a_cut_row(write):
    row = mitab(
        "db:A",
        "db:B",
        c19='psi-mi:"MI:0498"(prey)',
        c20='psi-mi:"MI:0496"(bait)',
        c15="intact-miscore:0.56",
    )
    (table,) = READERS["mitab"](write(row))
    assert table.frame.select("protein_a", "protein_b", "score").row(0) == ("B", "A", "0.56")
    with pytest.raises(InputError, match="line 2: this row has too few"):
        list(READERS["mitab"](write(row + "db:A\tdb:B\t-\n")))


def test_biogrid_keeps_genetic_rows_and_other_species_apart(small, write):
    file = write(
        biogrid(
            ("P00", "P01", "Two-hybrid", "physical", "559292"),
            ("P00", "P02", "Two-hybrid", "physical", "559292"),
            ("P03", "P04", "Two-hybrid", "physical", "9606"),
            ("P05", "P06", "Affinity Capture-RNA", "physical", "559292"),
            ("P07", "P08", "Synthetic Lethality", "genetic", "559292"),
        )
    )
    study = small(Screen(name="s", file=file, relation="genetic"), known=file)
    assert study.known == [("P00", "P01"), ("P00", "P02")]
    assert (study.row("P07", "P08")["found"], study.reports["s"].proteins) == (1, 2)
    assert small(known=file, taxon=9606).known == [("P03", "P04")]


def test_string_counts_a_pair_once_and_needs_channels(small, write):
    file = write("protein1 protein2 fusion combined_score\n1.P02 1.P03 5 900\n1.P03 1.P02 5 900\n")
    assert small(Scores(name="s", file=file, values="fusion")).row("P02", "P03") == {"fusion": 5}
    with pytest.raises(InputError, match="choose STRING channels"):
        small(Scores(name="s", file=file))


def test_sif_has_many_targets_and_types(small, write):
    file = write("P00 pp P01 P02\nP03\nP04 pd P05\n", "net.sif")
    assert small(known=file).known == [("P00", "P01"), ("P00", "P02")]


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.txt", mitab('db:x|db:"P00"', "db:P01") + mitab("db:P02", "db:P03", c36="true")),
        ("t.txt", biogrid(("P00", "P01", "Two-hybrid", "physical", "559292"))),
        ("t.sif", "P00\tin-complex-with\tP01\nP02\tcontrols-expression-of\tP03\n"),
    ],
    ids=["mitab", "biogrid", "sif"],
)
def test_a_file_that_a_spreadsheet_saved_again(small, write, name, text, quoting):
    rows = ([*line.split("\t"), ""] for line in text.splitlines())
    csv.writer(saved := io.StringIO(), delimiter="\t", quoting=quoting).writerows(rows)
    assert small(known=write(saved.getvalue(), name)).known == [("P00", "P01")]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("t.txt", mitab("db:P00", "db:P01").replace("\t-", "", 1), "line 1: a cell is missing"),
        ("t.sif", "P00,pp,P01\n", "separated by tabs or blanks"),
    ],
    ids=["mitab", "sif"],
)
def test_a_file_in_another_layout_is_refused(small, write, name, text, message):
    with pytest.raises(InputError, match=message):
        small(known=write(text, name))


def test_strings_other_channels_stay_out_of_the_network(small, write):
    rows = "P00 P02 5 900\nP01 P02 5 900\nP03 P05 0 900\nP04 P05 0 900\n"
    file = write("protein1 protein2 fusion combined_score\n" + rows)
    study = small(Scores(name="s", file=file, values="fusion", network=True))
    assert study.row("P00", "P01")["shared_partners"] == 0.5
    assert study.row("P03", "P04")["shared_partners"] == 0


def test_an_e_value_of_zero_supports_its_pair(small, write):
    file = write("a\tb\tE value\nP00\tP01\t1e-180\n")
    study = small(Scores(name="s", file=file, values="e_value", best="smallest"))
    assert study.reports["s"].known_supported == 1
    with pytest.raises(InputError, match=r"line 2, column 'v': .* beyond"):
        small(Scores(name="s", file=write("a\tb\tv\nP00\tP01\t1e39\n"), values="v"))


@pytest.mark.parametrize(
    ("name", "format", "relations"),
    [
        ("dip_core_head.mitab25.txt", "mitab", {"physical": 192, "genetic": 7}),
        ("intact_10075675.mitab27.txt", "mitab", {"physical": 3}),
        ("intact.mitab28.txt", "mitab", {"physical": 2, "negative": 2}),
        (
            "BIOGRID-GENE-111808-4.4.214.tab3.txt",
            "biogrid",
            {"physical": 154, "genetic": 3, "other": 2},
        ),
        ("4932.protein.physical.links.full.v12.0.head.txt", "string", {"physical": 199}),
        ("9606.protein.links.full.v11.5.txt.gz", "string", {"physical": 9}),
        ("string_links_detailed.txt", "string", {"physical": 18}),
        ("galFiltered.sif", "sif", {"physical": 251, "other": 108}),
        ("yeastHighQuality.head.sif", "sif", {"physical": 200}),
    ],
)
def test_real_files(real_data, name, format, relations):
    path = real_data / "formats" / name
    assert interaction_format(path) == format
    frame = pl.concat(table.frame for table in READERS[format](path))
    assert dict(frame["relation"].value_counts().rows()) == relations
    assert frame["protein_b"].str.len_chars().min() > 2


def test_real_files_reach_the_proteins(real_data, small):
    yeast, formats = real_data / "yeast", real_data / "formats"
    dip = {"file": yeast / "gold/dip_core_Scere20170205CR.mitab.gz"}
    study = small(
        {"name": "go", "kind": "go", "file": formats / "goa_yeast.head.gaf"},
        Profiles(name="pcl", file=formats / "GSE3431.head.pcl", mutual_rank=False),
        Profiles(name="cdt", file=formats / "spellman.cdt", mutual_rank=False),
        proteins={
            "file": yeast / "ids/SGD_features.tab.gz",
            "columns": [4, 5],
            "keep": {2: "ORF"},
            "quoted": False,
        },
        ids=yeast / "ids/uniprot_to_orf.tsv",
        known=dip,
    )
    assert 4800 < len(study.known) < 4920  # all its pairs, less the genetic and the ambiguous
    assert study.reports["pcl"].proteins > 190
    assert study.reports["cdt"].proteins > 90


@pytest.mark.parametrize(
    ("relation", "types"),
    [
        ("physical", ["MI:2232", "MI:0914", "MI:0407", "MI:0218", "MI:0217", "MI:2356", "-"]),
        ("physical", ['psi-mi:"MI:2999"(new kind of reaction)', "direct interaction"]),
        ("physical", ["MI:0403(colocalization)|MI:0915(physical association)"]),
        ("genetic", ["MI:0208", "MI:0794", "MI:0933", "MI:2368", "MI:2376", "MI:2378", "MI:2402"]),
        ("other", ["MI:0403", "MI:2364", "MI:1110", "MI:2235", 'psi-mi:"MI:2999"(new kind)']),
        ("other", ['psi-mi:"MI:2286"(functional association)']),
    ],
)
def test_mitabs_types(write, relation, types):
    (table,) = READERS["mitab"](write("".join(mitab("db:A", "db:B", c12=own) for own in types)))
    assert table.column("relation").to_list() == [relation] * len(types)


def test_a_gene_interacts_only_genetically(write):
    gene = {"c21": 'psi-mi:"MI:0250"(gene)'}
    rows = mitab("db:A", "db:B", **gene) + mitab("db:A", "db:B", c12="MI:0208", **gene)
    (table,) = READERS["mitab"](write(rows))
    assert table.column("relation").to_list() == ["other", "genetic"]


@pytest.mark.parametrize(
    ("cells", "ids", "names"),
    [
        ({"c5": 'uniprotkb:"E(z)"(gene name)|uniprotkb:e(gene name synonym)'}, "5585", "E(z)"),
        ({"c3": "biogrid:111|entrez gene/locuslink:Su(H)|swp:Q16512"}, "5585;Q16512", "Su(H)"),
        ({"c5": "entrez gene/locuslink:PAK1(gene name synonym)"}, "5585", ""),
        ({"c3": "entrez gene/locuslink:14-3-3zeta"}, "5585", "14-3-3zeta"),
        ({"c5": r'db:"a\"b"(gene name)|db:l(2)gl(locus name)'}, "5585", 'a"b;l(2)gl'),
    ],
)
def test_mitabs_ids_and_names(write, cells, ids, names):
    (table,) = READERS["mitab"](write(mitab("entrez gene/locuslink:5585", "db:B", **cells)))
    assert table.frame.select("protein_a", "name_a").row(0) == (ids, names)


def test_a_score_has_one_scale(small, write):
    scores = ["author-score:87.5|intact-miscore:0.25", "author-score:high|intact-miscore:0.5"]
    rows = (mitab("db:P02", f"db:P0{3 + n}", c15=own) for n, own in enumerate(scores))
    study = small(Scores(name="s", file=write("".join(rows)), values=["score", "author-score"]))
    assert study.row("P02", "P03") == {"score": 0.25, "author-score": 87.5}
    assert study.row("P02", "P04")["score"] == 0.5


def test_a_contested_negative_is_set_aside(small, write):
    negative = mitab("db:P00", "db:P01", c36="true") + mitab("db:P02", "db:P03", c36="true")
    file = write(mitab("db:P00", "db:P01") + negative)
    study = small(known=file, negatives=file)
    assert study.named(study.study.negatives) == [("P02", "P03")]
    assert study.reports["negatives"].set_aside["also known to interact"] == 1


def test_a_strain_belongs_to_its_species(small, write):
    def row(a, b, taxon):
        return mitab(a, b, c10=f"taxid:{taxon}", c11=f"taxid:{taxon}")

    rows = row("db:P00", "db:P01", 559292) + row("db:Q12345", "db:Q12346", 307796)
    aliases = pl.DataFrame({"id": ["P02", "P03"], "entry": ["Q12345", "Q12346"]})
    study = small(known=write(rows + row("db:P04", "db:P05", 9606)), taxon=4932, ids=aliases)
    assert study.known == [("P00", "P01"), ("P02", "P03")]
    assert study.reports["known"].set_aside == {"of another species (taxon 9606)": 1}


def test_biogrids_tab2_and_its_colocalisation(small, write):
    text = biogrid(
        ("P00", "P01", "Two-hybrid", "physical", "559292"),
        ("P02", "P03", "Co-localization", "physical", "559292"),
    )
    tab2 = text.replace("Organism ID", "Organism").replace("Accessions", "others")
    assert small(known=write(text)).known == small(known=write(tab2)).known == [("P00", "P01")]


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("size", [97, 98, 250, 10**6])
def test_mitab_is_the_same_in_blocks_of_any_size(write, monkeypatch, end, size):
    monkeypatch.setattr("vicinal.io.mitab._BLOCK_BYTES", size)
    rows = [mitab(f"db:A{n % 3}", f"db:B{n}", c8="é" * n, c42=f"x{n}") for n in range(12)]
    text = "\ufeffMy title\n\n" + "".join(rows[:5]) + "\n# remark\n" + "".join(rows[5:])[:-1]
    tables = list(READERS["mitab"](write(text.replace("\n", end))))
    read = [
        row for own in tables for row in own.frame["protein_a", "protein_b", "column_42"].rows()
    ]
    assert read == [(f"A{n % 3}", f"B{n}", f"x{n}") for n in range(12)]
    assert [line for own in tables for line in own.places] == [*range(3, 8), *range(10, 17)]
