"""A run's folder survives kills, damage, reruns and lost workers."""

import errno
import hashlib
import json
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.interactions.quick_run import OPTIONS
from vicinal import InputError, open_run, predict
from vicinal.workflows.predict import tables


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        str(path.relative_to(folder)): hashlib.sha256(path.read_bytes()).hexdigest()
        for path in files
    }


def start(study_file, out, *options):
    arguments = [
        "predict",
        study_file,
        "--out",
        out,
        "--all-scores",
        "--shard-size",
        20_000,
        *options,
    ]
    return subprocess.Popen(
        [sys.executable, "-m", "vicinal", *map(str, arguments)], stdout=subprocess.DEVNULL
    )


def wait_for(process, out, pattern):
    while not list(out.glob(pattern)):
        assert process.poll() is None
        time.sleep(0.002)


@pytest.fixture(scope="module")
def killed(study_file):
    out = study_file.parent / "killed"
    with start(study_file, out) as process:
        wait_for(process, out, ".vicinal-predict/shards/*/20000.safetensors")
        process.kill()
    return out


def test_a_killed_run_resumes_to_the_same_files(study_file, summary, killed, tmp_path):
    out = shutil.copytree(killed, tmp_path / "run")
    with pytest.raises(InputError, match="unfinished"):
        open_run(out)
    next(out.glob(".vicinal-predict/shards/*/0.safetensors")).write_bytes(b"damaged")
    assert predict(study_file, out, **OPTIONS).n_resumed_shards > 0
    assert contents(out) == contents(summary.out)


def test_a_resumed_run_keeps_no_part_that_was_damaged(study_file, summary, killed, tmp_path):
    out = shutil.copytree(killed, tmp_path / "run")
    for pattern in ("**/shards/*/0.safetensors", "**/part-*20000.parquet"):
        content = bytearray((file := min(out.glob(pattern))).read_bytes())
        content[len(content) // 2] ^= 0x40
        file.write_bytes(content)
    predict(study_file, out, **OPTIONS)
    assert contents(out) == contents(summary.out)


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGINT")
def test_ctrl_c_stops_a_screen(study_file, tmp_path):
    with start(study_file, tmp_path, "--shard-size", 500) as process:
        wait_for(process, tmp_path, ".vicinal-predict/shards/*/*.safetensors")
        process.send_signal(signal.SIGINT)
        assert process.wait(timeout=5) == 130


def test_changed_inputs_never_mix_with_old_shards(study_file, simulated, killed, tmp_path):
    out = shutil.copytree(killed, tmp_path / "run")
    simulated.tables["known"][1:].write_csv(tmp_path / "fewer.csv")
    for folder in (out, tmp_path / "fresh"):
        assert (
            predict(
                study_file, folder, positives=tmp_path / "fewer.csv", **OPTIONS
            ).n_resumed_shards
            == 0
        )
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_dask_cluster_that_loses_a_worker_gives_the_same_files(study_file, summary, tmp_path):
    distributed = pytest.importorskip("distributed")
    import psutil

    out = tmp_path / "run"
    options = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "local_directory": tmp_path,
        "silence_logs": 50,
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        victim = psutil.Process(cluster.workers[0].pid)
        with start(study_file, out, "--scheduler", cluster.scheduler_address) as process:
            wait_for(process, out, ".vicinal-predict/shards/*/*.safetensors")
            victim.kill()
        assert cluster.scheduler.n_tasks > 18
    assert process.returncode == 0
    assert contents(out) == contents(summary.out)


def test_the_record_names_inputs_and_settings(summary, study_file):
    record = json.loads((summary.out / "vicinal.json").read_text())
    hashes = {entry["path"]: entry["sha256"] for entry in record["inputs"]}
    known = study_file.parent / "known.tsv"
    assert hashes[str(known)] == hashlib.sha256(known.read_bytes()).hexdigest()
    assert record["settings"]["study"]["training"]["n_estimators"] == 30


@pytest.mark.parametrize("name", ["study.safetensors", "model.safetensors", "seal.json"])
def test_a_damaged_run_is_refused(summary, tmp_path, name):
    file = shutil.copytree(summary.out, tmp_path / "run") / "model" / name
    file.write_bytes(file.read_bytes()[:-9])
    with pytest.raises(InputError, match=name):
        open_run(tmp_path / "run")


def test_a_seal_that_cannot_be_read_is_refused(summary, monkeypatch):
    def deny(path, read=Path.read_bytes):
        if path.name == "seal.json":
            raise PermissionError(errno.EACCES, "Permission denied")
        return read(path)

    monkeypatch.setattr(Path, "read_bytes", deny)
    with pytest.raises(InputError, match=r"seal.json: this file is missing or damaged"):
        open_run(summary.out)


def test_a_failed_run_costs_nothing(study_file, summary, tmp_path):
    out = shutil.copytree(summary.out, tmp_path / "run")
    (tmp_path / "few.tsv").write_text("SIM00001\tSIM00002\n")
    with pytest.raises(InputError, match=r"few.tsv: training needs at least 20"):
        predict(study_file, out, positives=tmp_path / "few.tsv")
    assert contents(out) == contents(summary.out)
    with pytest.raises(InputError, match="did not make"):
        predict(study_file, tmp_path)


def test_a_full_disk_in_a_rerun_keeps_the_run(study_file, summary, tmp_path, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    out, before = shutil.copytree(summary.out, tmp_path / "run"), contents(summary.out)
    monkeypatch.setattr(tables, "write_partners", fill_the_disk)
    with pytest.raises(OSError, match="No space"):
        predict(study_file, out, seed=1, **OPTIONS)
    assert contents(out).items() >= before.items()
    assert open_run(out).cutoff == summary.cutoff
