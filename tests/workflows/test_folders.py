import hashlib

import pytest

from vicinal import InputError
from vicinal.workflows.folders import claim_folder, read_record


def make(path, *names, command="map", inputs=()):
    with claim_folder(path, command, inputs=inputs) as folder:
        for name in names:
            folder.file(name).write_text(name)
        folder.finish({"seed": 3})


def test_the_record_holds_inputs_hashes_and_settings(tmp_path):
    (tmp_path / "in.tsv").write_bytes(b"abc")
    make(tmp_path / "out", "a.tsv", inputs=[tmp_path / "in.tsv"])
    record = read_record(tmp_path / "out", "map")
    assert record["inputs"][0]["sha256"] == hashlib.sha256(b"abc").hexdigest()
    assert record["settings"] == {"seed": 3}


def test_a_second_run_removes_its_own_leftovers_and_nothing_else(tmp_path):
    make(tmp_path, "a.tsv", "b.tsv")
    (tmp_path / "notes.txt").write_text("mine")
    make(tmp_path, "a.tsv")
    assert {path.name for path in tmp_path.iterdir()} == {"a.tsv", "notes.txt", "vicinal.json"}


def test_other_folders_are_refused(tmp_path):
    make(tmp_path / "out", "a.tsv")
    with pytest.raises(InputError, match="did not make"):
        make(tmp_path)
    with pytest.raises(InputError, match="made by `vicinal map`"):
        make(tmp_path / "out", command="network")


def test_failure_before_any_output_changes_nothing(tmp_path):
    make(tmp_path / "old", "a.tsv")
    for name in ("old", "new"):
        with pytest.raises(KeyError), claim_folder(tmp_path / name, "map"):
            raise KeyError
    assert read_record(tmp_path / "old", "map")["outputs"] == ["a.tsv"]
    assert not (tmp_path / "new").exists()


def test_a_held_folder_is_unfinished_and_closed_to_others(tmp_path):
    with claim_folder(tmp_path, "map") as folder:
        folder.file("a.tsv")
        with pytest.raises(InputError, match="another run"):
            make(tmp_path)
        with pytest.raises(InputError, match="unfinished"):
            read_record(tmp_path, "map")
