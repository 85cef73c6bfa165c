import json

import pytest
from polars.testing import assert_frame_equal

from vicinal import InputError
from vicinal.datasets import simulate_study
from vicinal.workflows.demo import demo


def test_the_simulator_repeats_itself_and_knows_only_true_pairs():
    one, other = simulate_study(300, seed=4), simulate_study(300, seed=4)
    for name, table in one.tables.items():
        assert_frame_equal(table, other.tables[name])
    assert set(one.tables["known"].rows()) < set(one.truth.rows())
    assert one.tables["proteins"]["name"].n_unique() == 300


def test_the_demo_runs_and_never_overwrites_an_edited_template(command, tmp_path):
    summary = json.loads(command("demo", "--json", cwd=tmp_path).stdout)
    assert summary["true_precision"] == pytest.approx(summary["run"]["precision"], abs=0.05)
    assert summary["run"]["recall"] > 0.25
    (tmp_path / summary["study_file"]).write_text("# mine")
    with pytest.raises(InputError, match=r"study.toml: this file has been edited"):
        demo(tmp_path / "vicinal-demo")
