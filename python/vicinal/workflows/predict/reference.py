"""Complexes against a reference: `vicinal evaluate` on a run, and its part for a study."""

from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from scipy import sparse

from vicinal.errors import InputError
from vicinal.evaluation.complexes import ALL, against_reference
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.study.file import ComplexInput
from vicinal.io.atomic import StrPath
from vicinal.io.output import write_table
from vicinal.io.tables import iter_tables
from vicinal.io.text import format_suffix
from vicinal.stats.matching import MIN_SIZE
from vicinal.workflows.folders import claim_folder
from vicinal.workflows.predict.folder import open_run
from vicinal.workflows.predict.tables import read_found_complexes
from vicinal.workflows.summary import Summary, aligned

COMPLEX_FIGURES = "complex_figures.tsv"


@dataclass(frozen=True)
class ComplexSummary(Summary):
    """``complexes`` has the fields of `vicinal.stats.matching.Agreement` for each subset."""

    complexes: list[dict[str, Any]]

    def lines(self) -> list[str]:
        heading = ["complexes", "found", "in the reference", "precision", "recall", "F1", "MMR"]
        rows = [
            [
                row["complexes"],
                *(f"{row[name]:,}" for name in ("n_found", "n_reference")),
                *(f"{row[name]:.3f}" for name in ("precision", "recall", "f1", "mmr")),
            ]
            for row in self.complexes
        ]
        lines = aligned([heading, *rows])
        if [row["complexes"] for row in self.complexes] == [ALL]:
            lines.append("The study knew a pair of every complex of this reference.")
        return lines


def evaluate_complexes(
    run: StrPath, reference: StrPath, out: StrPath | None = None
) -> ComplexSummary:
    """Compare the complexes of a finished run with those of a file, in the folder ``out``.

    Parameters
    ----------
    run
        The run's folder.
    reference
        A GMT file, or a table of proteins and their complexes.
    out
        The folder for the figures; without it, nothing is written.

    Examples
    --------
    >>> summary = evaluate_complexes("demo/run", "demo/run/complexes.tsv")
    """
    with claim_folder(out, "evaluate", inputs=[reference]) if out else nullcontext() as folder:
        study = open_run(run).study
        found = read_found_complexes(Path(run), study.proteins)
        figures = against_reference(found, reference_for(reference, study), study)
        if folder:
            write_table(figures, folder.file(COMPLEX_FIGURES))
            folder.finish({"run": str(run)})
    return ComplexSummary(figures.to_dicts())


def reference_for(reference: StrPath, study: PreparedStudy) -> sparse.csr_array:
    """Complexes by proteins, from a file that has some to compare with."""
    complexes = sparse.csr_array(read_reference(reference, study.proteins).T)
    if not (complexes.sum(axis=1) >= MIN_SIZE).any():
        raise InputError(f"no complex here has {MIN_SIZE} of the study's proteins", reference)
    return complexes


def read_reference(path: StrPath, proteins: Proteins) -> sparse.csr_array:
    """Proteins by complexes. A table with a column ``complex`` has the proteins in its first."""
    header = (
        []
        if format_suffix(path) == ".gmt"
        else next(iter_tables(path, ragged=True, repeated_names=True)).columns
    )
    columns = [own for name in header[1:] if name.lower() == "complex" for own in (header[0], name)]
    source = ComplexInput(file=[Path(path)], columns=[*columns[:2]])
    return source.read_sets(Reading(proteins))[0].members
