"""Maps and networks take their matrix by the same rules."""

import numpy as np
import pandas as pd
import pytest

from vicinal import InputError
from vicinal.cli import app
from vicinal.expression import group_means
from vicinal.workflows.map import make_map
from vicinal.workflows.network import infer_network

VALUES = np.random.default_rng(0).normal(size=(12, 12))
both_jobs = pytest.mark.parametrize("job", [make_map, infer_network])


def saved(folder, values):
    table = pd.DataFrame(values).add_prefix("s").add_prefix("g", axis=0)
    table.to_csv(folder / "m.csv")
    return folder / "m.csv"


@both_jobs
def test_a_symmetric_matrix_is_refused_whatever_its_columns_are_called(job, tmp_path):
    rounded = np.corrcoef(VALUES) + np.triu(np.full((12, 12), 5e-4))
    with pytest.raises(InputError, match=r"m.csv: this matrix is symmetric"):
        job(saved(tmp_path, rounded), tmp_path / "out")


@both_jobs
def test_a_square_matrix_in_small_units_is_not_symmetric(job, tmp_path):
    summary = job(saved(tmp_path, 1e-6 * VALUES), tmp_path / "out", top_genes=9)
    assert summary.n_genes == 9 and "Kept the 9 that vary most" in summary.reading


def test_means_of_groups_are_those_of_pandas():
    values, groups = np.where(VALUES > 0.3, np.nan, VALUES), np.arange(12) % 5 * 2
    expected = pd.DataFrame(values).groupby(groups).mean().reindex(range(10))
    np.testing.assert_allclose(group_means(values, groups, 10), expected)


@pytest.mark.parametrize("command", ["map", "network"])
def test_the_commands_choose_columns_and_rows(command, tmp_path, capsys):
    table = pd.read_csv(saved(tmp_path, VALUES)).assign(
        Length=range(500, 512), kind=list("abc") * 4
    )
    table.to_csv(tmp_path / "m.csv", index=False)
    choices = ["--ignore", "length", "--ignore", "s1*", "--keep", "kind=a", "--keep", "kind=b"]
    files = [str(tmp_path / "m.csv"), "--out", str(tmp_path / "out")]
    app([command, *files, *choices, "--drop", "1=g0"], standalone_mode=False)
    said = " ".join(capsys.readouterr().out.split())
    assert "Read 7 genes (the file's rows) by 9 samples" in said
    assert "not selected (5). Columns set aside: 4 ('s1', 's10', 's11', 'Length')" in said
