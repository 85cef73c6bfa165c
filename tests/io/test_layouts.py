"""Each program's table, written here around one known matrix, gives that matrix back."""

import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.io import mmwrite

from vicinal import GaussianNetwork, InputError, SimilarityMap
from vicinal.io.matrices import read_matrix

RANDOM = np.random.default_rng(0)
N, NUMBERS = 40, list(range(1, 13))
COUNTS = RANDOM.poisson(np.exp(RANDOM.normal(4, 1, (N, 1))), (N, 12)) + 1
LOGS = np.log2(COUNTS + 0.5).round(4)
IDS, SYMBOLS = [f"P{10000 + row}" for row in range(N)], [f"Abc{row}" for row in range(N)]
LENGTHS, FEW = RANDOM.integers(300, 9000, N), RANDOM.integers(1, 30, N)
STARTS = RANDOM.integers(10**6, 10**8, N)


def samples(name="s{}", values=COUNTS, *, as_text=False):
    order = sorted(NUMBERS, key=str) if as_text else NUMBERS
    return {name.format(number): values[:, number - 1] for number in order}


def mixed(name, values=COUNTS):
    return samples(name, values, as_text=True)


def with_rows(columns, *rows):
    """Further rows, which are the first but for the cells given."""
    frame = pd.DataFrame(columns)
    return pd.concat([frame, *(frame[:1].assign(**row) for row in rows)])


def long(ids, name, value, label="s{}", **more):
    parts = mixed(label).items()
    return pd.concat(pd.DataFrame({**more, ids: IDS, name: s, value: own}) for s, own in parts)


def saved(folder, columns, name="m.tsv", **options):
    pd.DataFrame(columns).to_csv(folder / name, sep="\t", **{"index": False} | options)
    return folder / name


FLAGS = {"Only identified by site": "", "Reverse": "", "Potential contaminant": ""}
MAXQUANT = with_rows(
    {"Protein IDs": [f"{own};Q1" for own in IDS], "Majority protein IDs": IDS}
    | {"Gene names": SYMBOLS, "Peptides": FEW, "Score": LOGS[:, 0], "Intensity": COUNTS.sum(1)}
    | mixed("Peptides {}", COUNTS // 9)
    | mixed("Intensity {}", 3 * COUNTS)
    | {"iBAQ": FEW, "iBAQ peptides": FEW}
    | mixed("iBAQ {}", 2 * COUNTS)
    | mixed("LFQ intensity {}")
    | FLAGS
    | {"id": range(N)},
    *({flag: "+", "Majority protein IDs": "Q9"} for flag in FLAGS),
)
FRAGPIPE = (
    {"Protein": [f"sp|{own}|X" for own in IDS], "Protein ID": IDS, "Gene": SYMBOLS}
    | {"Protein Length": LENGTHS, "Organism": "Homo sapiens", "Combined Spectral Count": FEW}
    | mixed("F_{} Unique Spectral Count", COUNTS // 2)
)
DIANN = {"Protein.Group": IDS, "Protein.Names": "X_HUMAN", "Genes": SYMBOLS}
PLACE = {"Chr": "2", "Start": STARTS, "End": STARTS + LENGTHS}
TALLIES = ["__no_feature", "__ambiguous", "X__too_low_aQual", "not_aligned", "N_multimapping"]
TABLES = {
    "featureCounts": {"Geneid": IDS, **PLACE, "Strand": "+;+", "Length": LENGTHS} | samples(),
    "featureCounts, trimmed": {"Geneid": IDS, "Length": LENGTHS} | samples(),
    "tallies": with_rows({"gene": IDS} | samples(), *({"gene": own} for own in TALLIES)),
    "tensorQTL": {"#chr": "chr1", "start": STARTS, "end": STARTS + 1, "gene_id": IDS} | samples(),
    "QTLtools": PLACE | {"pid": IDS, "gid": "g", "strand": "+"} | samples(),
    "MaxQuant": MAXQUANT,
    "MaxQuant, through R": MAXQUANT.rename(columns=lambda name: name.replace(" ", ".")),
    "MaxQuant, SILAC": {"Protein IDs": IDS, "Ratio H/L": FEW, "Ratio H/L count": FEW}
    | mixed("Ratio H/L {}")
    | mixed("Ratio H/L count {}", COUNTS // 9)
    | mixed("Intensity L {}", 2 * COUNTS),
    "MaxQuant, TMT": {"Protein IDs": IDS, "Intensity A": FEW}
    | samples("Reporter intensity count {} A", COUNTS // 9)
    | samples("Reporter intensity corrected {} A"),
    "FragPipe": with_rows(
        FRAGPIPE | mixed("F_{} Intensity", 2 * COUNTS) | mixed("F_{} MaxLFQ Intensity"),
        {"Protein": "contam_sp|P00761|TRYP_PIG", "Protein ID": "P00761"},
    ),
    "FragPipe, without MaxLFQ": FRAGPIPE
    | mixed("F_{} Unique Intensity", COUNTS // 2)
    | mixed("F_{} Intensity"),
    "FragPipe, counts alone": FRAGPIPE
    | mixed("F_{} Spectral Count")
    | mixed("F_{} Intensity", 0 * COUNTS),
    "TMT-Integrator": {"Index": IDS, "NumberPSM": FEW, "Gene": SYMBOLS, "MaxPepProb": 1}
    | {"ReferenceIntensity": LOGS[:, 0]}
    | samples(),
    "DIA-NN": with_rows(
        DIANN | {"N.Sequences": FEW, "N.Proteotypic.Sequences": FEW} | mixed("D:\\F{}.raw"),
        {"Protein.Group": "cRAP-P00761"},
    ),
    "DIA-NN, long": pd.concat(
        long("Protein.Group", "Run", "PG.MaxLFQ", **{"Precursor.Quantity": own, "Genes": SYMBOLS})
        for own in (FEW, LENGTHS)
    ),
    "Spectronaut": {"PG.ProteinGroups": IDS, "PG.Genes": SYMBOLS, "PG.Qvalue": 0.001}
    | mixed("[1] F{}.raw.PG.NrOfStrippedSequencesIdentified", COUNTS // 9)
    | {f"[{at}] {name}": own for at, (name, own) in enumerate(mixed("F{}.PG.Quantity").items())},
    "Spectronaut, long": long(
        "PG.ProteinGroups", "R.FileName", "PG.Quantity", **{"R.Replicate": 1}
    ),
    "Perseus": with_rows(
        mixed("F{}") | {"C: Reverse": "", "N: Unique": FEW, "T: Accession": IDS},
        {"C: Reverse": "+"},
    ),
    "WGCNA": {"substanceBXH": IDS, "gene_symbol": SYMBOLS, "LocusLinkID": LENGTHS}
    | {"CHROMOSOME": FEW, "StartPosition": STARTS}
    | samples(),
    "MSblender": {"#ProtID": IDS, "TotalCount": COUNTS.sum(1)} | samples(),
    "long, by fraction": long("protein", "fraction", "intensity", "F{}"),
    "long, by number": long("gene", "when", "level", "{}"),
    "row numbers from R": {"": range(1, N + 1), "gene_id": IDS} | samples(),
    "filtered row numbers": {"Unnamed: 0": np.arange(N) * 70, "gene_id": IDS} | samples(),
    "row numbers called id": {"id": range(1, N + 1), "what": IDS} | samples(),
    "placeholders": with_rows(
        {"symbol": IDS} | samples(), *({"symbol": own} for own in ["NA", "NA", "---", "", ""])
    ),
    "an empty margin": {"": "", "gene": IDS} | samples(),
    "Xena": {"sample": IDS} | samples("TCGA-AB-{}"),
    "turned": pd.DataFrame(COUNTS.T, columns=IDS).rename_axis("Sample ID").reset_index(),
    "turned, by patient": {"patient": list("abcdefghijkl")} | dict(zip(IDS, COUNTS, strict=True)),
    "turned, with row numbers": {"": range(12)} | dict(zip(IDS, COUNTS, strict=True)),
}


@pytest.mark.parametrize("layout", TABLES)
def test_every_layout_gives_its_measurements_in_their_true_order(tmp_path, layout):
    matrix = read_matrix(saved(tmp_path, TABLES[layout]))
    assert matrix.genes == IDS
    assert_array_equal(matrix.values, COUNTS)


@pytest.mark.parametrize(
    "table",
    [
        long("gene", "sample", "log_tpm"),
        long("Var1", "Var2", "value"),
        long("gene", "strain", "level")[["strain", "gene", "level"]],
        long("transcript", "sample", "count", total=7, condition="a").iloc[:, ::-1],
        long("gene", "rep", "value", "{}").assign(
            tissue=lambda rows: np.where(rows.rep.astype(int) > 6, "root", "leaf"),
            rep=lambda rows: rows.rep.astype(int) % 6,
        ),
    ],
)
def test_a_long_table_is_widened(tmp_path, table):
    matrix = read_matrix(saved(tmp_path, table))
    assert matrix.genes == IDS
    assert sorted(matrix.values.T.tolist()) == sorted(COUNTS.T.tolist())


def test_a_long_table_with_a_choice_left_open_is_refused(tmp_path):
    table = long("gene", "sample", "tpm").assign(counts=1)
    with pytest.raises(InputError, match=r"long table.*'tpm', 'counts'.*--columns"):
        read_matrix(saved(tmp_path, table))
    assert read_matrix(tmp_path / "m.tsv", columns="tpm").values.sum() == COUNTS.sum()
    twice = pd.concat([table, table.assign(tpm=0)]).drop(columns="counts")
    with pytest.raises(InputError, match="line 2: 'P10000' has several values in 's1'"):
        read_matrix(saved(tmp_path, twice))


def test_replicates_are_set_side_by_side(tmp_path):
    first, second = ({"Protein": IDS, "Replicate": n} | samples("F{}", n * COUNTS) for n in (1, 2))
    path = saved(tmp_path, pd.concat([pd.DataFrame(first), pd.DataFrame(second)[1:]]))
    expected = np.hstack([COUNTS, 2.0 * COUNTS])
    expected[0, 12:] = np.nan
    assert_array_equal(read_matrix(path).values, expected)
    assert_array_equal(read_matrix(path, keep={"Replicate": 1}).values, COUNTS)


def test_perseus_says_which_columns_are_measurements(tmp_path):
    table = samples() | {"t-test Difference": LOGS[:, 0], "Name": IDS}
    header, rows = saved(tmp_path, table).read_text().split("\n", 1)
    types = "#!{Type}" + "E\t" * 12 + "N\tT\n#!{C:Group}" + "a\t" * 12 + "\t"
    (tmp_path / "m.tsv").write_text(f"{header}\n{types}\n{rows}")
    matrix = read_matrix(tmp_path / "m.tsv")
    assert matrix.genes == IDS
    assert_array_equal(matrix.values, COUNTS)


def test_counts_without_a_header(tmp_path):
    matrix = read_matrix(saved(tmp_path, TABLES["tallies"], header=False))
    assert_array_equal(matrix.values, COUNTS)
    (tmp_path / "star.tab").write_text("N_unmapped\t9\t9\t9\ng1\t5\t0\t5\ng2\t7\t1\t6\n")
    with pytest.raises(InputError, match="counts of one sample"):
        read_matrix(tmp_path / "star.tab")


def test_every_row_above_the_weights_describes_samples(tmp_path):
    (tmp_path / "m.pcl").write_text(
        "YORF\tNAME\tGWEIGHT\ta\tb\nTIME\t\t\t0\t30\nFGCOLOR\t\t\t#F00\t#0F0\nEWEIGHT\t\t\t1\t1\n"
        "g1\tA\t1\t2\t3\n"
    )
    assert read_matrix(tmp_path / "m.pcl").values.tolist() == [[2, 3]]


def test_the_summary_says_what_was_set_aside(tmp_path):
    text = read_matrix(saved(tmp_path, MAXQUANT), drop={"Gene names": "abc1?"}).describe()
    assert "MaxQuant, with samples such as 'LFQ intensity 1'" in text
    assert "decoys (1), contaminants (1), identified only by site (1)" in text
    assert "Columns set aside: 46 ('Protein IDs', 'Peptides', 'Score'," in text


@pytest.mark.parametrize(
    ("choice", "expected"),
    [
        ({"columns": "iBAQ*"}, 2 * COUNTS),
        ({"ignore": "lfq*"}, 3 * COUNTS),
        ({"columns": "* 1*"}, COUNTS[:, [0, 9, 10, 11]]),
        ({"columns": "Peptides *"}, COUNTS // 9),
        ({"keep": {"Gene names": ["abc1", "abc2*"]}}, COUNTS[[1, 2, *range(20, 30)]]),
        ({"drop": {3: "Abc0"}, "id_column": "gene names"}, COUNTS[1:]),
    ],
)
def test_columns_and_rows_are_chosen_by_pattern(tmp_path, choice, expected):
    assert_array_equal(read_matrix(saved(tmp_path, MAXQUANT), **choice).values, expected)


def test_a_pattern_that_finds_nothing_is_refused(tmp_path):
    path = saved(tmp_path, MAXQUANT)
    with pytest.raises(InputError, match=r"m.tsv: no column matches 'Scor'.*'Score'"):
        read_matrix(path, ignore="Scor")
    with pytest.raises(InputError, match=r"no measurements.*43 not selected"):
        read_matrix(path, keep={"Gene names": "none"})


@pytest.mark.parametrize("place", [1, 13])
@pytest.mark.parametrize(
    ("name", "column", "values"),
    [
        ("gene_length", LENGTHS, COUNTS),
        ("# Unique Peptides", FEW, COUNTS),
        ("adj.P.Val", RANDOM.random(N), LOGS),
        ("log2FoldChange", RANDOM.random(N), LOGS),
        ("chromosome", [*FEW[1:], "X"], LOGS),
        ("all", COUNTS.sum(1), COUNTS),
        ("typical", LOGS.mean(1).round(3), LOGS),
        ("n", FEW, LOGS),
        ("order", range(N), COUNTS),
        ("where", STARTS, COUNTS),
        ("bases", LENGTHS, COUNTS),
    ],
)
def test_a_column_that_is_no_sample_is_refused_by_name(tmp_path, name, column, values, place):
    table = pd.DataFrame({"gene": IDS} | samples(values=values))
    table.insert(place, name, column)
    with pytest.raises(InputError, match=rf"is no sample: '{name}'.*--ignore"):
        read_matrix(path := saved(tmp_path, table))
    assert_array_equal(read_matrix(path, ignore=name).values, values)
    assert_array_equal(read_matrix(path, columns="s*").values, values)


def test_text_and_traits_among_the_measurements_are_refused(tmp_path):
    table = {"gene": IDS, "a": LOGS[:, 0], "Organism": "yeast"} | samples(values=LOGS)
    with pytest.raises(InputError, match=r"'Organism' \(holds text\)"):
        read_matrix(saved(tmp_path, table))
    turned = TABLES["turned"].assign(batch=np.arange(12) % 2, MAX=1, GC=2)
    with pytest.raises(InputError, match="is no gene: 'batch'"):
        read_matrix(saved(tmp_path, turned))
    assert read_matrix(tmp_path / "m.tsv", keep={"batch": 1}).values.shape == (N + 2, 6)


@pytest.mark.parametrize("seed", range(5))
def test_uneven_samples_are_still_samples(tmp_path, seed):
    random = np.random.default_rng(seed)
    levels = np.exp(random.normal(2, 2, (300, 1)))
    peaks = np.exp(-((np.arange(12) - random.exponential(3, (300, 1))) ** 2))
    logs = np.log1p(random.poisson(levels, (300, 12)))
    for values in (
        random.poisson(levels * [40, *[1] * 10, 0.01]),  # a deep library, and a failed one
        random.poisson(0.05, (300, 12)),
        np.where(peaks > 0.01, 1e6 * levels * peaks, 0),  # elution
        logs - logs[:, :1],  # ratios to the first time point
    ):
        table = {"gene": [f"g{row}" for row in range(300)]} | samples(values=values)
        assert_allclose(read_matrix(saved(tmp_path, table)).values, values)


def test_a_few_symbols_may_be_numbers_but_a_sample_is_never_a_note(tmp_path):
    table = {"probe": IDS, "alias": ["0"] * 25 + SYMBOLS[25:]} | samples()
    assert read_matrix(saved(tmp_path, table)).symbols == table["alias"]
    with pytest.raises(InputError, match=r"line 2, column 'alias': 'n.d.'"):
        read_matrix(saved(tmp_path, table | {"alias": ["n.d."] * 35 + [1, 2, 3, 4, 5]}))


def test_whole_numbers_beside_counts_are_ids_or_a_question(tmp_path):
    ids = [str(own) for own in STARTS]
    for heading in ("NCBI", "GeneID", ""):
        table = {heading: ids, "symbol": SYMBOLS} | samples()
        assert read_matrix(saved(tmp_path, table)).genes == ids
    path = saved(tmp_path, {"locus": ids} | samples())
    with pytest.raises(InputError, match="could be ids or measurements"):
        read_matrix(path)
    assert read_matrix(path, genes_in="rows").genes == ids
    assert read_matrix(path, columns="*").values.shape == (13, N)


def test_numbered_rows_that_could_be_either_are_a_question(tmp_path):
    path = saved(tmp_path, samples("liver {}"), index=True)
    with pytest.raises(InputError, match="could be samples or genes"):
        read_matrix(path)
    assert_array_equal(read_matrix(path, genes_in="rows").values, COUNTS)
    assert_array_equal(read_matrix(path, genes_in="columns").values, COUNTS.T)


def test_ten_x(tmp_path):
    with gzip.open(tmp_path / "GSM1_matrix.mtx.gz", "wb") as stream:
        mmwrite(stream, sparse.coo_array(COUNTS), comment='metadata_json: {"a": "b, c"}')
    with pytest.raises(InputError, match=r"names no genes; put GSM1_features\.tsv"):
        read_matrix(tmp_path)
    kinds = ["Gene Expression"] * (N - 1) + ["Antibody Capture"]
    saved(tmp_path, {"a": IDS, "b": SYMBOLS, "c": kinds}, "GSM1_features.tsv.gz", header=False)
    saved(tmp_path, {"a": list(samples())}, "GSM1_barcodes.tsv.gz", header=False)
    matrix = read_matrix(tmp_path, ignore="s1")
    assert (matrix.genes, matrix.symbols, matrix.samples[0]) == (IDS[:-1], SYMBOLS[:-1], "s2")
    assert_array_equal(matrix.values, COUNTS[:-1, 1:])
    whole = gzip.decompress((tmp_path / "GSM1_matrix.mtx.gz").read_bytes())
    (tmp_path / "GSM1_matrix.mtx").write_bytes(whole[:-100])
    with pytest.raises(InputError, match="does not read as Matrix Market"):
        read_matrix(tmp_path / "GSM1_matrix.mtx")


def test_anndata_layers_symbols_and_backing(tmp_path):
    anndata = pytest.importorskip("anndata")
    obs = pd.DataFrame({"kind": list("ab") * 6}, list(samples()))
    var = pd.DataFrame({"feature_types": "x", "gene_symbols": SYMBOLS}, IDS)
    data = anndata.AnnData(sparse.csr_matrix(LOGS.T), obs, var, layers={"counts": COUNTS.T})
    data.raw = data.copy()
    data[:, :30].copy().write_h5ad(path := tmp_path / "m.h5ad")
    assert read_matrix(path).symbols == SYMBOLS[:30]
    assert_array_equal(read_matrix(path, layer="raw").values, LOGS)
    chosen = read_matrix(path, layer="counts", keep={"kind": "b"}, drop={"gene_symbols": "Abc0"})
    assert_array_equal(chosen.values, COUNTS[1:30, 1::2])
    with pytest.raises(InputError, match="no layer 'tpm'; choose among X, raw, counts"):
        read_matrix(path, layer="tpm")
    fit = SimilarityMap(fast=True, random_state=0).fit_transform
    assert_allclose(fit(anndata.read_h5ad(path, backed="r")), fit(LOGS[:30].T), atol=1e-4)


def test_what_numpy_masks_is_a_gap():
    gaps = RANDOM.random(LOGS.shape) < 0.1
    masked, plain = np.ma.array(np.where(gaps, -999, LOGS), mask=gaps), np.where(gaps, np.nan, LOGS)
    fit = SimilarityMap(fast=True, random_state=0).fit_transform
    assert_array_equal(fit(masked), fit(plain))
    assert_array_equal(*(GaussianNetwork().fit(own).edges_ for own in (masked, plain)))


WIDE = pd.DataFrame(np.hstack([LOGS] * 3), IDS).add_prefix("s").rename(index={IDS[-1]: "NA"})
WIDE.iloc[::7, [5, -1]] = np.nan
WIDE_TEXT = WIDE.to_csv(na_rep="NA", index_label="gene")


@pytest.mark.parametrize("suffix", ["csv", "csv.gz"])
@pytest.mark.parametrize(
    "text",
    [
        WIDE_TEXT,
        WIDE.to_csv(quoting=2),
        "\ufeffTable 1\r\n\r\n" + WIDE_TEXT.replace("\n", "\r\n") + "\r\n\r\n",
        WIDE_TEXT.replace("\n", "\r"),
        WIDE_TEXT.replace("\nP10030", "\n\n# a remark\nP10030").rstrip(),
        WIDE_TEXT.replace(",", ";").replace(".", ","),
        WIDE_TEXT.replace(",", " , "),
    ],
    ids=range(7),
)
def test_a_wide_table_reads_alike_by_the_fast_way_or_not(tmp_path, monkeypatch, text, suffix):
    monkeypatch.setattr("vicinal.io.delimited.HEAD_LINES", 12)
    path = tmp_path / f"m.{suffix}"
    path.write_bytes(gzip.compress(text.encode()) if "gz" in suffix else text.encode())
    assert read_matrix(path).genes == list(WIDE.index)
    assert_array_equal(read_matrix(path).values, WIDE)


@pytest.mark.parametrize(
    ("ending", "message"),
    [
        (",1.5x", "column 's35': '1.5x' is not a finite"),
        (",inf", "column 's35': 'inf' is not a finite"),
        ("", "line 42: the table has 37 columns, and this line 36"),
        (",1,2", "line 42: the table has 37 columns, and this line 38"),
    ],
)
def test_a_fault_late_in_a_wide_table_is_found(tmp_path, monkeypatch, ending, message):
    monkeypatch.setattr("vicinal.io.delimited.HEAD_LINES", 12)
    (tmp_path / "m.csv").write_text(WIDE_TEXT + "last" + ",1.5" * 35 + ending + "\n")
    with pytest.raises(InputError, match=message):
        read_matrix(tmp_path / "m.csv")


def test_points_between_thousands_are_refused_in_a_wide_table(tmp_path):
    counts = pd.DataFrame(np.hstack([10 * COUNTS] * 3), IDS).add_prefix("s")
    counts.map(lambda count: f"{count:,}".replace(",", ".")).to_csv(tmp_path / "m.csv", sep=";")
    with pytest.raises(InputError, match="ambiguous"):
        read_matrix(tmp_path / "m.csv")


def test_real_maxquant_agrees_with_pandas(real_data):
    path = real_data / "proteomics/cofractionation/hillier2019_CH09_proteinGroups.txt.gz"
    table = pd.read_csv(path, sep="\t", low_memory=False)
    table = table[table[list(FLAGS)].isna().all(axis=1)]
    expected = table[[f"Intensity {fraction}" for fraction in range(1, 49)]]
    assert_array_equal(read_matrix(path).values, expected)


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("proteomics/cofractionation/wan2015_yeast_IEX_1.tsv.gz", (3552, 132)),
        ("proteomics/cofractionation/heusel2019_hek293.tsv.gz", (4915, 81)),
        ("proteomics/formats/diann_report.pg_matrix.tsv.gz", (2592, 12)),
        ("proteomics/apms/nsp2_fragpipe_combined_protein.tsv.gz", (1137, 6)),
        ("proteomics/apms/unc13a_spectronaut.csv.gz", (3297, 12)),
        ("expression/yeast96_raw_counts.tsv.gz", (7126, 96)),
        ("expression/LiverMale3600.csv.gz", (3600, 124)),
    ],
)
def test_real_tables(real_data, name, shape):
    assert read_matrix(real_data / name).values.shape == shape
