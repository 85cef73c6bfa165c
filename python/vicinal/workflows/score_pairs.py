"""A finished run's scores for a table that needs only the two ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from vicinal.interactions.inputs import PairInput
from vicinal.interactions.reading import Reading
from vicinal.io.atomic import StrPath
from vicinal.io.output import table_writer
from vicinal.runtime import report_progress
from vicinal.stats.curves import format_prevalence
from vicinal.workflows.runs import check_outside, open_run
from vicinal.workflows.summary import Summary


@dataclass(frozen=True)
class PairScoreSummary(Summary):
    """``n_unscored`` rows have an unresolved id, or are not a pair of the search space."""

    table: Path
    out: Path
    n_rows: int
    n_predicted: int
    n_unscored: int
    unresolved_ids: list[str]
    prevalence: float

    def lines(self) -> list[str]:
        lines = [
            f"Scored {self.n_rows - self.n_unscored:,} of {self.n_rows:,} rows from {self.table}.",
            f"{self.n_predicted:,} pass the cutoff. Probabilities assume a prevalence of "
            f"{format_prevalence(self.prevalence)}.",
        ]
        if self.n_unscored:
            lines.append("The others are left empty: they are no pair of the search space.")
        if self.unresolved_ids:
            examples = ", ".join(self.unresolved_ids[:5])
            lines.append(f"{len(self.unresolved_ids):,} ids were not resolved, such as {examples}.")
        return [*lines, f"Wrote {self.out}."]


def score_pairs(
    run: StrPath, table: StrPath, out: StrPath, *, ids: Sequence[str] = (), n_jobs: int | None = -1
) -> PairScoreSummary:
    """Write each row's ids, ``score``, ``probability``, ``interacts`` and ``known``, in order.

    Parameters
    ----------
    ids
        The two columns of ids; by default ``protein_a`` and ``protein_b``, or the first two.
    """
    check_outside(out, run, table)
    opened, source = open_run(run, n_jobs=n_jobs), PairInput(file=[Path(table)], columns=list(ids))
    reading, n_called, n_unscored = Reading(opened.study.proteins), 0, 0
    with table_writer(out) as write:
        for first, second in source.iter_ids(Path(table), reading):
            results = opened.score_indices(reading.resolve(first), reading.resolve(second))
            write(pl.DataFrame({"protein_a": first, "protein_b": second}).hstack(results))
            n_called += int(results["interacts"].sum())
            n_unscored += results["score"].null_count()
            report_progress("Scoring rows", reading.rows_read, 0)
        lost = (
            reading.report("the table", "pairs", [str(table)]).unresolved_ids
            if reading.rows_read
            else []
        )
    return PairScoreSummary(
        Path(table),
        Path(out),
        reading.rows_read,
        n_called,
        n_unscored,
        lost,
        opened.study.prevalence,
    )
