"""The study's data and the model in a run folder. docs/interactions.md has the format."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vicinal.errors import InputError
from vicinal.interactions.inputs.report import SourceReport
from vicinal.interactions.learning.model import CrossFitModel
from vicinal.interactions.results.run import Run
from vicinal.interactions.results.stored import RECORDS, check_sound, unpack_model, unpack_study
from vicinal.interactions.study.data import PreparedStudy
from vicinal.io.atomic import StrPath, check_writable, replacing
from vicinal.io.output import check_scores_replaceable
from vicinal.io.records import pack, reading_stored
from vicinal.workflows.folders import (
    RECORD,
    OutputFolder,
    check_not_read_by,
    describe_file,
    read_record,
    versions,
)

COMMAND = "predict"
_STUDY, _MODEL, _SEAL = "model/study.safetensors", "model/model.safetensors", "model/seal.json"


def open_run(path: StrPath, *, n_jobs: int | None = -1) -> Run:
    """Read a folder that `vicinal predict` finished. The study's own files are not needed.

    Parameters
    ----------
    path
        The folder.
    n_jobs
        Threads; -1 is every core.

    Examples
    --------
    >>> open_run("demo/run").study.training.folds
    5
    """
    path = Path(path)
    record = read_record(path, COMMAND)
    with reading_stored(path / RECORD, "this record is damaged"):
        fingerprint, cutoff = record["fingerprint"], record["cutoff"]
        reports = [SourceReport(**report) for report in record["sources"]]
        title, cutoff = str(record["title"]), float("inf" if cutoff is None else cutoff)
    _check_seal(path, fingerprint)
    study = unpack_study(path / _STUDY, reports, title)
    run = Run(study, unpack_model(path / _MODEL, study.attributes), cutoff, n_jobs)
    with reading_stored((path / _MODEL).parent, "these files are damaged"):
        check_sound(run)
    return run


def check_outside(out: StrPath, run: StrPath, *inputs: StrPath) -> None:
    """As `check_beside`, for a table of scores, which may replace only another."""
    check_beside(out, run, *inputs)
    check_scores_replaceable(out)


def check_beside(out: StrPath, run: StrPath, *inputs: StrPath) -> None:
    """Fail unless ``out`` can be written, and is neither an input nor a file of the run."""
    record = read_record(run, COMMAND)
    own = [Path(run, name) for name in (RECORD, *record["outputs"])]
    check_writable(out, inputs=[*own, *inputs])
    check_not_read_by(record, out)


def fingerprint_of(*parts: Any) -> str:
    """A hash of bytes and settings, and of the versions that turn them into results."""
    digest = hashlib.sha256(json.dumps(versions()).encode())
    for part in parts:
        digest.update(part if isinstance(part, bytes) else json.dumps(part).encode())
    return digest.hexdigest()


def save_model(folder: OutputFolder, study: bytes, model: CrossFitModel, fingerprint: str) -> None:
    """Write the files of ``model/``, and last the seal that vouches for them."""
    folder.file(_SEAL).unlink(missing_ok=True)
    hashes = {}
    for name, content in ((_STUDY, study), (_MODEL, pack(model, RECORDS))):
        with replacing(folder.file(name)) as scratch:
            scratch.write_bytes(content)
        hashes[name] = hashlib.sha256(content).hexdigest()
    with replacing(folder.file(_SEAL)) as scratch:
        seal = {"fingerprint": fingerprint, "sha256": hashes}
        scratch.write_bytes(json.dumps(seal, indent=2).encode())


def _check_seal(path: Path, fingerprint: str) -> None:
    """Fail unless the files of ``model/`` are whole, and were made for ``fingerprint``."""
    try:
        content = (path / _SEAL).read_bytes()
    except OSError:
        raise InputError("this file is missing or damaged", path / _SEAL) from None
    with reading_stored(path / _SEAL):
        seal = json.loads(content)
        is_same, hashes = seal["fingerprint"] == fingerprint, dict(seal["sha256"])
    if not is_same:
        raise InputError("this model belongs to another run", path / _SEAL)
    for name in (_STUDY, _MODEL):
        if describe_file(path / name).get("sha256") != hashes.get(name, ""):
            raise InputError("this file is missing, or has changed since the run", path / name)


def reuse_model(
    folder: OutputFolder, study: PreparedStudy, fingerprint: str
) -> CrossFitModel | None:
    """Keep the model that an earlier run of the same study left in this folder, if there is one."""
    for place, adopt in ((folder.drafts, folder.file), (folder.path, folder.keep)):
        with suppress(InputError):
            _check_seal(place, fingerprint)
            model = unpack_model(place / _MODEL, study.attributes)
            for name in (_STUDY, _MODEL, _SEAL):
                adopt(name)
            return model
    return None


def run_record(run: Run, fingerprint: str) -> dict[str, Any]:
    """The entries of the folder's record that `open_run` reads."""
    return {
        "title": run.study.title,
        "fingerprint": fingerprint,
        "cutoff": run.cutoff,
        "sources": list(map(asdict, run.study.reports)),
    }
