import gzip

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from vicinal import InputError
from vicinal.io.matrices import read_matrix

VALUES = [[1.5, np.nan, -2.0], [0.25, 3.0, 4.0]]
TEXTS = {
    "plain.tsv": "gene\ta\tb\tc\nNA\t1.5\t\t-2\ng2\t0.25\t3\t4\n",
    "european.csv": "\ufeffgene;a;b;c\r\nNA;1,5;NA;-2\r\n\r\ng2;0,25;3;4\r\n",
    "from_r.txt": '"a" "b" "c"\n"NA" 1.5 NA -2\n"g2" 0.25 3 4\n',
    "notes.csv": ",symbol,a,b,c\nNA,x,1.5,,-2\ng2,y,0.25,3,4\n",
    "v2.gct": "#1.2\n2\t3\nName\tDescription\ta\tb\tc\nNA\tna\t1.5\t\t-2\ng2\t7\t0.25\t3\t4\n",
    "v3.gct": "#1.3\n2\t3\t2\t1\nid\tx\ty\ta\tb\tc\ndose\tna\tna\t1\t2\tlow\n"
    "NA\t1\t2\t1.5\t\t-2\ng2\t1\t2\t0.25\t3\t4\n",
    "m.pcl": "YORF\tNAME\tGWEIGHT\ta\tb\tc\nEWEIGHT\t\t\t1\t1\t1\n"
    "NA\tx\t1\t1.5\t\t-2\ng2\t\t1\t0.25\t3\t4\n",
    "m.cdt": "GID\tYORF\tNAME\tGWEIGHT\ta\tb\tc\nAID\t\t\t\tARRY1X\tARRY0X\tARRY2X\n"
    "GENE1X\tNA\tx\t1\t1.5\t\t-2\nGENE0X\tg2\ty\t1\t0.25\t3\t4\n",
    "series.txt": '!Series_title\t"t"\n\n!series_matrix_table_begin\n"ID_REF"\t"a"\t"b"\t"c"\n'
    '"NA"\t1.5\tnull\t-2\n"g2"\t0.25\t3\t4\n!series_matrix_table_end\n',
    "turned.csv": "NA,g2\n1.5,0.25\n,3\n-2,4\n",
    "ids_last.csv": "a,b,c,gene\n1.5,,-2,NA\n0.25,3,4,g2\n",
    "notes_last.csv": "gene,a,b,c,remark\nNA,1.5,,-2,checked\ng2,0.25,3,4,\n",
    "padded.pcl": "yorf\tname\tgweight\ta\tb\tc\t\nNA\tx\t1\t1.5\t\t-2\t\ng2\ty\t1\t0.25\t3\t4\t\n",
    "padded.gct": "#1.2\t\n2\t3\t\nName\tDescription\ta\tb\tc\t\n"
    "NA\tna\t1.5\t\t-2\t\ng2\t7\t0.25\t3\t4\t\n",
}


def saved(tmp_path, text, name="matrix.tsv"):
    (tmp_path / name).write_bytes(text.encode())
    return tmp_path / name


@pytest.mark.parametrize("name", TEXTS)
def test_every_format_gives_the_same_matrix(tmp_path, name):
    (tmp_path / f"{name}.gz").write_bytes(gzip.compress(TEXTS[name].encode()))
    for path in (saved(tmp_path, TEXTS[name], name), tmp_path / f"{name}.gz"):
        matrix = read_matrix(path)
        assert_array_equal(matrix.values, VALUES)
        assert matrix.genes == ["NA", "g2"]
        assert matrix.samples == list("123" if name == "turned.csv" else "abc")
        assert matrix.genes_in == ("columns" if name == "turned.csv" else "rows")


@pytest.mark.parametrize("index_name", [None, "gene"])
def test_parquet_from_pandas(tmp_path, index_name):
    frame = pd.DataFrame(VALUES, pd.Index(["g1", "g2"], name=index_name), list("abc"))
    frame.to_parquet(tmp_path / "m.parquet")
    matrix = read_matrix(tmp_path / "m.parquet")
    assert matrix.genes == ["g1", "g2"]
    assert_array_equal(matrix.values, VALUES)


def test_anndata_has_its_genes_in_columns(tmp_path):
    anndata = pytest.importorskip("anndata")
    frame = pd.DataFrame(VALUES, ["g1", "g2"], list("abc"))
    anndata.AnnData(frame.T).write_h5ad(tmp_path / "m.h5ad")
    matrix = read_matrix(tmp_path / "m.h5ad")
    assert (matrix.genes, matrix.samples) == (["g1", "g2"], list("abc"))
    assert_array_equal(matrix.values, VALUES)
    assert read_matrix(tmp_path / "m.h5ad", genes_in="rows").genes == list("abc")


def test_orientation_can_be_turned(tmp_path):
    matrix = read_matrix(saved(tmp_path, TEXTS["plain.tsv"]), genes_in="columns")
    assert matrix.genes == list("abc")
    assert_array_equal(matrix.values.T, VALUES)


def test_probes_of_one_gene_are_averaged_around_gaps(tmp_path):
    path = saved(tmp_path, "id\ta\tb\tc\nx\t1\t\t\ny\t5\t6\t7\nx\t3\t4\t\n")
    matrix = read_matrix(path)
    assert_array_equal(matrix.values, [[2, 4, np.nan], [5, 6, 7]])
    assert matrix.repeated == ("x",)
    with pytest.raises(InputError, match="'x' appears more than once"):
        read_matrix(path, duplicates="error")


def test_genes_turned_into_dates_are_reported_and_kept_apart(tmp_path):
    with pytest.warns(UserWarning, match="1-Mar"):
        matrix = read_matrix(saved(tmp_path, "id\ta\tb\n1-Mar\t1\t2\n1-Mar\t3\t4\nSEP7\t5\t6\n"))
    assert matrix.genes == ["1-Mar", "1-Mar (2)", "SEP7"]


def test_numeric_ids_are_never_taken_for_measurements(tmp_path):
    rows = "".join(f"{100 + i}\t{i}.5\t0.1\n" for i in range(30))
    assert read_matrix(saved(tmp_path, "entrez_id\ta\tb\n" + rows)).genes[0] == "100"
    path = saved(tmp_path, "locus\ta\tb\n" + rows)
    with pytest.raises(InputError, match="could be ids or measurements"):
        read_matrix(path)
    assert read_matrix(path, id_column="locus").values.shape == (30, 2)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id\ta\tb\nx\t1\t2\ny\tlow\t3\n", "line 3, column 'a'"),
        ("id\ta\tb\nx\t1\t2\n\t2\t3\n", "line 3.*no id"),
        ("id\ta\tb\nx\t1\t2\ny\t2\t3\nTotal\t3\t5\n", "line 4.*sums up"),
        ("id\ta\tb\nx\t1,200.5\t2\ny\t3,400.5\t3\n", "line 2, column 'a'"),
        ("GID\tGWEIGHT\tGORDER\n1\t1\t1\n", "no measurements"),
        ("#1.2\n99999999999\t99999\nName\tDescription\ta\n", "line 2.*beyond the limit"),
        ("id\ta\tb\n", "no measurements"),
        ("x\t0.5\t-1.2\t3\ny\t1\t2\t3\n", "add a header"),
        (TEXTS["v2.gct"].replace("2\t3\n", "5\t3\n", 1), "announces 5 rows"),
        (TEXTS["series.txt"].rpartition("!")[0], "cut short"),
    ],
)
def test_faults_are_named(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_matrix(saved(tmp_path, text))


@pytest.mark.parametrize(
    ("name", "shape"),
    [
        ("formats/Leukemia_hgu95av2.200.gct", (200, 48)),
        ("formats/GSE3431.head.pcl", (198, 36)),
        ("formats/spellman.cdt", (97, 60)),
        ("formats/GDS5652.200.soft", (200, 6)),
        ("yeast/expression/gasch2000_stress.tsv.gz", (6152, 173)),
        ("yeast/expression/spellman1998_cellcycle.tsv.gz", (6178, 77)),
        ("yeast/expression/tu2005_GSE3431.pcl.gz", (4693, 36)),
        ("yeast/expression/brauer2008_DataSet1.tds.gz", (5537, 36)),
        ("yeast/annotation/tf_binding_lee2002_pvalues.tsv.gz", (6270, 113)),
        ("networks/marks.tsv", (5, 88)),
        ("networks/sachs.tsv", (11, 7466)),
        ("networks/isoprenoid.tsv", (39, 118)),
        ("networks/dream4_mf1.tsv", (100, 100)),
        ("networks/sp500_prices.tsv", (452, 1258)),
    ],
)
def test_real_files_have_their_published_shapes(real_data, name, shape):
    assert read_matrix(real_data / name).values.shape == shape


def test_a_series_matrix_without_values_says_so(real_data):
    with pytest.raises(InputError, match="no values"):
        read_matrix(real_data / "formats/GSE99709_series_matrix.txt.gz")


def test_minus_signs_do_not_turn_a_gene_into_ids(tmp_path):
    text = "g1,g2\n-1.5,1\n-2.5,2\n0.5,4\n".replace("-", "\N{MINUS SIGN}")
    assert_array_equal(read_matrix(saved(tmp_path, text)).values, [[-1.5, -2.5, 0.5], [1, 2, 4]])
