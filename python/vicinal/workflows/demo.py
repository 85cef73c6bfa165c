"""The whole job on a simulated study, whose files stay behind as a template."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from vicinal.datasets.experiments import simulate_cofractionation, simulate_purifications
from vicinal.datasets.simulated import SimulatedStudy, simulate_study
from vicinal.errors import InputError, check_choice
from vicinal.io.atomic import StrPath
from vicinal.io.tables import read_table
from vicinal.workflows.folders import claim_folder, describe_file, read_record
from vicinal.workflows.predict.job import predict
from vicinal.workflows.predict.summary import PredictSummary
from vicinal.workflows.predict.tables import RANKED
from vicinal.workflows.summary import Summary

_SIMULATORS: dict[str, Callable[..., SimulatedStudy]] = {
    "interactome": simulate_study,
    "cofractionation": simulate_cofractionation,
    "purifications": simulate_purifications,
}


@dataclass(frozen=True)
class DemoSummary(Summary):
    """The run, and how it fared against the simulator's hidden truth."""

    study_file: Path
    run: PredictSummary
    true_precision: float
    example: tuple[str, str]

    def lines(self) -> list[str]:
        return [
            "This study is simulated: no protein or measurement in it is real.",
            "",
            *self.run.lines(),
            f"By the simulator's hidden truth, {self.true_precision:.0%} of the new pairs that "
            "pass do interact.",
            "",
            "Next:",
            f"  vicinal partners {self.run.out} {self.example[0]}",
            f"  vicinal explain {self.run.out} {' '.join(self.example)}",
            f"Edit {self.study_file} to describe a study of your own.",
        ]


def demo(
    out: StrPath, *, kind: str = "interactome", seed: int = 0, n_jobs: int | None = -1
) -> DemoSummary:
    """Write a simulated study to the folder ``out``, and run it into ``out/run``.

    Parameters
    ----------
    out
        The folder for the study's files.
    kind
        ``interactome`` has many kinds of evidence, and known pairs. ``cofractionation`` and
        ``purifications`` have that experiment alone.
    seed
        Of the simulation and of the run.
    n_jobs
        Threads; -1 is every core.

    Examples
    --------
    >>> summary = demo("pulldowns", kind="purifications")
    """
    check_choice("kind", kind, list(_SIMULATORS))
    simulated = _SIMULATORS[kind](seed=seed)
    with claim_folder(out, "demo") as folder:
        _refuse_if_edited(folder.path)
        written: list[Path] = []

        def place(name: str) -> Path:
            written.append(folder.file(name))
            return written[-1]

        study_file = folder.path / simulated.write(place).name
        folder.finish(
            {"seed": seed}, sha256={file.name: describe_file(file)["sha256"] for file in written}
        )
        summary = predict(study_file, folder.path / "run", seed=seed, n_jobs=n_jobs)
    ranked = read_table(summary.out / RANKED).frame
    passing = ranked.head(summary.n_predicted).filter(pl.col("known") == "false")
    truth = set(map(frozenset, simulated.truth.rows()))
    n_true = sum(frozenset(pair) in truth for pair in passing["protein_a", "protein_b"].rows())
    example = ranked.filter(pl.col("known") == "false").select("name_a", "name_b").row(0)
    return DemoSummary(study_file, summary, n_true / max(1, passing.height), example)


def _refuse_if_edited(path: Path) -> None:
    try:
        hashes = read_record(path, "demo").get("sha256", {})
    except InputError:
        return  # a new folder, or one whose files were never all written
    for name, sha256 in hashes.items():
        if describe_file(path / name).get("sha256", sha256) != sha256:
            raise InputError("this file has been edited; give the demo another --out", path / name)
