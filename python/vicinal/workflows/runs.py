"""The study's data and the model in a run folder. docs/interactions.md has the format."""

import hashlib
import json
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from vicinal.errors import InputError
from vicinal.interactions.attributes import Correlation, Listed, PairAttributes, Paths, Property
from vicinal.interactions.folds import PairFolds
from vicinal.interactions.forests import FoldForest
from vicinal.interactions.model import CrossFitModel, WeightedPairs
from vicinal.interactions.pairs import BetweenSets, PairList
from vicinal.interactions.prepared import PreparedStudy
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.reading import SourceReport
from vicinal.interactions.run import Run
from vicinal.interactions.settings import Training
from vicinal.interactions.soundness import check_sound
from vicinal.interactions.storage import DAMAGE, pack, unpack
from vicinal.io.atomic import StrPath, check_writable, replacing
from vicinal.stats.calibration import Calibration
from vicinal.workflows.folders import RECORD, OutputFolder, describe_file, read_record, versions

COMMAND = "predict"
_STUDY, _MODEL, _SEAL = "model/study.safetensors", "model/model.safetensors", "model/seal.json"
_RECORDS = (
    Proteins, BetweenSets, PairList, Listed, Paths, Property, Correlation,
    CrossFitModel, PairFolds, FoldForest, WeightedPairs, Calibration,
)  # fmt: skip


def open_run(path: StrPath, *, n_jobs: int | None = -1) -> Run:
    """Read a folder that `vicinal predict` finished. The study's own files are not needed."""
    path = Path(path)
    record = read_record(path, COMMAND)
    try:
        fingerprint, cutoff = record["fingerprint"], record["cutoff"]
        reports = [SourceReport(**report) for report in record["sources"]]
        title, cutoff = str(record["title"]), float("inf" if cutoff is None else cutoff)
    except DAMAGE:
        raise InputError("this record is damaged", path / RECORD) from None
    model = load_model(path, fingerprint)
    fields = unpack(path / _STUDY, _RECORDS)
    try:
        attributes = PairAttributes(len(fields["proteins"]), fields.pop("kernels"))
        training = Training(**fields.pop("training"))
        study = PreparedStudy(
            **fields, attributes=attributes, training=training, reports=reports, title=title
        )
        check_sound(run := Run(study, model, cutoff, n_jobs))
    except DAMAGE as error:
        raise InputError(f"these files are damaged ({error})", (path / _MODEL).parent) from None
    return run


def check_outside(out: StrPath, run: StrPath, *inputs: StrPath) -> None:
    """Fail unless ``out`` can be written, and is neither an input nor a file of the run."""
    own = [Path(run, name) for name in (RECORD, *read_record(run, COMMAND)["outputs"])]
    check_writable(out, inputs=[*own, *inputs])


def pack_study(study: PreparedStudy) -> bytes:
    """Everything about a study that its scores depend on."""
    fields = vars(study) | {
        "kernels": study.attributes.kernels,
        "training": study.training.model_dump(),
    }
    return pack({k: v for k, v in fields.items() if k not in ("attributes", "reports", "title")})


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
    for name, content in ((_STUDY, study), (_MODEL, pack(model))):
        with replacing(folder.file(name)) as scratch:
            scratch.write_bytes(content)
        hashes[name] = hashlib.sha256(content).hexdigest()
    with replacing(folder.file(_SEAL)) as scratch:
        seal = {"fingerprint": fingerprint, "sha256": hashes}
        scratch.write_bytes(json.dumps(seal, indent=2).encode())


def load_model(path: Path, fingerprint: str) -> CrossFitModel:
    """The model in a run folder, if it is whole and was made for ``fingerprint``."""
    try:
        seal = json.loads((path / _SEAL).read_bytes())
        is_same, hashes = seal["fingerprint"] == fingerprint, dict(seal["sha256"])
    except (OSError, *DAMAGE):
        raise InputError("this file is missing or damaged", path / _SEAL) from None
    if not is_same:
        raise InputError("this model belongs to another run", path / _SEAL)
    for name in (_STUDY, _MODEL):
        if describe_file(path / name).get("sha256") != hashes.get(name, ""):
            raise InputError("this file is missing, or has changed since the run", path / name)
    return unpack(path / _MODEL, _RECORDS)


def reuse_model(folder: OutputFolder, fingerprint: str) -> CrossFitModel | None:
    """Keep the model that an earlier run of the same study left in this folder, if there is one."""
    for place, adopt in ((folder.drafts, folder.file), (folder.path, folder.keep)):
        with suppress(InputError):
            model = load_model(place, fingerprint)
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
