"""A full disk, or a place that cannot be written, costs nothing."""

import numpy as np
import polars as pl
import pytest

resource = pytest.importorskip("resource", reason="a full disk is imitated with a Unix file limit")

COMMANDS = {
    "train": ["train", "pairs.csv", "--label", "label", "--trees", 10],
    "evaluate": ["evaluate", "pairs.csv", "--trees", 10, "--folds", 2],
    "map": ["map", "genes.csv"],
    "network": ["network", "genes.csv"],
    "demo": ["demo"],
}


@pytest.fixture
def folder(tmp_path):
    values = np.random.default_rng(0).normal(size=(200, 8))
    pl.DataFrame(values).with_columns(label=np.arange(200) % 2).write_csv(tmp_path / "pairs.csv")
    pl.DataFrame(values[:40]).insert_column(
        0, pl.Series("gene", [f"g{n}" for n in range(40)])
    ).write_csv(tmp_path / "genes.csv")
    return tmp_path


@pytest.mark.parametrize("name", COMMANDS)
def test_a_place_that_cannot_be_written_is_found_before_the_input_is_read(command, folder, name):
    for table in folder.iterdir():
        table.write_bytes(b"\xff")
    result = command(*COMMANDS[name], "--out", "pairs.csv/out", cwd=folder, exit_code=1)
    assert "cannot write in pairs.csv" in result.stderr


@pytest.mark.parametrize("name", ["train", "network"])
def test_a_full_disk_keeps_the_earlier_files(command, folder, name):
    def contents():
        return {
            file: file.read_bytes()
            for file in folder.rglob("*")
            if file.is_file() and file.suffix != ".json"
        }

    def fill_the_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000))

    command(*COMMANDS[name], "--out", "out", cwd=folder)
    before = contents()
    result = command(
        *COMMANDS[name], "--out", "out", cwd=folder, exit_code=1, preexec_fn=fill_the_disk
    )
    assert "error: out" in result.stderr and "too large" in result.stderr
    assert contents() == before
