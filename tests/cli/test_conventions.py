"""What every command has in common."""

import sys
from collections import defaultdict

import numpy as np
import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from vicinal.cli import app

COMMANDS = typer.main.get_command(app).commands


def flags(name):
    return {flag: option for option in COMMANDS[name].params for flag in option.opts}


@pytest.mark.parametrize("name", COMMANDS)
def test_every_command_has_json_and_explains_each_flag(name):
    assert "--json" in flags(name) and ("--threads" in flags(name) or name == "download")
    assert all(option.help for option in flags(name).values())
    assert CliRunner().invoke(app, [name, "--help"]).output.startswith("Usage")


def test_the_shared_flags_mean_the_same_everywhere():
    meanings = defaultdict(set)
    for name in COMMANDS:
        for flag, option in flags(name).items():
            meanings[flag].add((option.help, option.metavar, str(option.default)))
    for flag in ("--threads", "--seed", "--json", "--missing", "--scoring", "--genes-in"):
        assert len(meanings[flag]) == 1, flag


@pytest.mark.parametrize(
    "arguments",
    [
        ["train", "t.csv", "--scoring", "best"],
        ["predict", "s.toml", "--scoring", "best"],
        ["map", "m.csv", "--preset", "best"],
        ["network", "m.csv", "--method", "best"],
        ["network", "m.csv", "--genes-in", "both"],
        ["network", "m.csv", "--prior", "best"],
        ["demo", "--threads", "0"],
    ],
)
def test_bad_usage_exits_with_2_before_any_work(arguments, tmp_path):
    result = CliRunner().invoke(app, [*arguments, "--out", str(tmp_path / "out")])
    assert result.exit_code == 2 and arguments[-2] in result.output
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a cap on address space")
def test_under_a_memory_cap_small_work_runs_and_large_work_is_refused(command, tmp_path):
    import resource

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (2 << 30, 2 << 30))

    random = np.random.default_rng(0)
    table = pl.DataFrame(random.normal(size=(20_000, 3))).with_columns(label=np.arange(20_000) % 2)
    table.write_parquet(tmp_path / "t.parquet")
    train = ["train", "t.parquet", "--out", "model", "--threads", 2]
    command(*train, "--trees", 5, cwd=tmp_path, preexec_fn=cap)
    # The rows and the draws would fit; only growing a tree shows that the leaves would not.
    refused = command(*train, "--trees", 4000, cwd=tmp_path, preexec_fn=cap, exit_code=1)
    assert "a forest of 4,000 trees on 20,000 rows needs" in refused.stderr
