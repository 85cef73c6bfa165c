import errno
import hashlib
import json
from pathlib import Path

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


@pytest.mark.parametrize("code", [errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_file_system_without_locks_still_keeps_runs_apart(tmp_path, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, "no locks here")

    monkeypatch.setattr(pytest.importorskip("fcntl"), "flock", refuse)
    with claim_folder(tmp_path, "map"), pytest.raises(InputError, match=r"another run.*delete"):
        make(tmp_path)
    make(tmp_path, "a.tsv")
    assert {path.name for path in tmp_path.iterdir()} == {"a.tsv", "vicinal.json"}


def contents(path):
    return {file: file.read_bytes() for file in path.rglob("*") if file.is_file()}


def test_a_full_disk_halfway_through_keeps_the_earlier_result(tmp_path):
    make(tmp_path, "a.tsv", "b.tsv")
    before = contents(tmp_path)
    with pytest.raises(OSError) as caught, claim_folder(tmp_path, "map") as folder:
        folder.file("a.tsv").write_text("new")
        raise OSError(errno.ENOSPC, "full", str(folder.file("b.tsv")))
    assert caught.value.filename == str(tmp_path / "b.tsv")
    assert contents(tmp_path) == before


def test_a_file_that_cannot_be_moved_undoes_the_other_moves(tmp_path, monkeypatch):
    make(tmp_path, "a.tsv", "b.tsv")
    (tmp_path / "a.tsv").write_text("earlier")
    before, replace = contents(tmp_path), Path.replace

    def as_on_windows(source, target):
        if source == tmp_path / "b.tsv":
            raise PermissionError(errno.EACCES, "open in a spreadsheet", str(source))
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    with pytest.raises(PermissionError):
        make(tmp_path, "a.tsv", "b.tsv")
    assert contents(tmp_path) == before


def test_a_users_file_is_never_replaced_or_removed(tmp_path):
    make(tmp_path / "out", "a.tsv")
    for mine in (tmp_path / "out/b.tsv", tmp_path / "c.tsv"):
        mine.write_text("mine")
    with pytest.raises(InputError, match=r"b\.tsv: vicinal did not make"):
        make(tmp_path / "out", "a.tsv", "b.tsv")
    record = read_record(tmp_path / "out", "map") | {"outputs": ["../c.tsv"]}
    (tmp_path / "out/vicinal.json").write_text(json.dumps(record))
    with pytest.raises(InputError, match="damaged"):
        make(tmp_path / "out", "a.tsv")
    assert (tmp_path / "out/b.tsv").read_text() == (tmp_path / "c.tsv").read_text() == "mine"
