"""Questions to a finished run: a protein's partners, a pair's reasons, and a table's scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl

from vicinal.interactions.inputs.report import Reading
from vicinal.io.atomic import StrPath
from vicinal.io.output import table_writer, write_table
from vicinal.io.workbooks import as_path
from vicinal.runtime import report_progress
from vicinal.stats.curves import format_prevalence
from vicinal.workflows.predict.folder import check_outside, open_run
from vicinal.workflows.summary import Summary, aligned

type Row = dict[str, Any]
_SIMILAR = "The most similar known interactions, by the share of trees with the same leaf:"
_HALVES = {
    "evidence": "known pairs with similar evidence, however well studied",
    "context": "the evidence together with the known network",
}


@dataclass(frozen=True)
class PartnersSummary(Summary):
    """The rows of `Run.partners`."""

    partners: list[Row]

    def lines(self) -> list[str]:
        rows = [
            [
                _called(row, "b"),
                f"{row['score']:.3f}",
                f"{row['probability']:.3f}",
                _status(row),
                row["evidence"] or "",
            ]
            for row in self.partners
        ]
        heading = ["partner", "score", "probability", "status", "evidence"]
        return [
            f"The best partners of {_called(self.partners[0], 'a')}:",
            *aligned([heading, *rows], left=(0, 3, 4)),
        ]


@dataclass(frozen=True)
class ExplainSummary(Summary):
    """The fields of `Explanation`, as rows."""

    pair: Row
    baseline: float
    sources: list[Row]
    evidence: list[Row]
    similar: list[Row]
    halves: list[Row]
    reasons: list[Row]

    def lines(self) -> list[str]:
        pair = self.pair
        sources = [
            [s["source"], f"{s['contribution']:+.3f}", self._values(s["source"])]
            for s in self.sources
        ]
        similar = [
            [_called(row, "a"), _called(row, "b"), f"{row['similarity']:.2f}"]
            for row in self.similar
        ]
        return [
            f"{_called(pair, 'a')} and {_called(pair, 'b')}: score {pair['score']:.3f}, "
            f"probability {pair['probability']:.3f}; {_status(pair)}.",
            f"A random pair scores {self.baseline:.3f}, and the sources move that by:",
            *aligned(sources, left=(0, 2), indent=2),
            *self._halves(),
            *self._reasons(),
            *([_SIMILAR, *aligned(similar, left=(0, 1), indent=2)] if similar else []),
        ]

    def _halves(self) -> list[str]:
        if not self.halves:
            return []
        total = sum(abs(half["contribution"]) for half in self.halves) or 1
        rows = [
            [
                half["half"],
                f"{half['contribution']:+.3f}",
                f"{abs(half['contribution']) / total:.0%}",
                _HALVES[half["half"]],
            ]
            for half in self.halves
        ]
        return [
            "Each half of the score has its share of that:",
            *aligned(rows, left=(0, 3), indent=2),
        ]

    def _reasons(self) -> list[str]:
        rows = []
        for (source, reason), own in groupby(self.reasons, itemgetter("source", "reason")):
            found = [row["found"] for row in own][: 1 if reason == "known_pair_nearby" else 4]
            rows.append([source, reason.replace("_", " "), "; ".join(found)])
        return ["What links the two:", *aligned(rows, left=(0, 1, 2), indent=2)] if rows else []

    def _values(self, source: str) -> str:
        own = [row for row in self.evidence if row["source"] == source and row["value"] is not None]
        return ", ".join(f"{row['attribute']} {row['value']:.3g}" for row in own) or "not measured"


def partners(
    run: StrPath,
    protein: str,
    *,
    top: int = 20,
    out: StrPath | None = None,
    n_jobs: int | None = -1,
) -> PartnersSummary:
    """List the ``top`` best partners of a protein, and write them to ``out`` if it is given.

    Parameters
    ----------
    run, protein
        The run's folder, and any id or name that its study knows.
    top, out
        How many partners to list, and the table to write.
    n_jobs
        Threads; -1 is every core.

    Examples
    --------
    >>> summary = partners("demo/run", "XAA1", top=5, out="partners.tsv")
    """
    if out is not None:
        check_outside(out, run)
    table = open_run(run, n_jobs=n_jobs).partners(protein, top)
    if out is not None:
        write_table(table, out)
    return PartnersSummary(table.to_dicts())


def explain(
    run: StrPath, first: str, second: str, *, n_similar: int = 5, n_jobs: int | None = -1
) -> ExplainSummary:
    """Explain the score of one pair.

    Parameters
    ----------
    run, first, second
        The run's folder, and the two proteins.
    n_similar
        How many of the most similar known pairs to list.
    n_jobs
        Threads; -1 is every core.

    Examples
    --------
    >>> summary = explain("demo/run", "XAA1", "XAA2")
    """
    found = open_run(run, n_jobs=n_jobs).explain(first, second, n_similar)
    tables = (
        table.to_dicts()
        for table in (found.sources, found.evidence, found.similar, found.halves, found.reasons)
    )
    return ExplainSummary(found.pair.row(0, named=True), found.baseline, *tables)


def _called(row: Row, end: str) -> str:
    protein, name = row[f"protein_{end}"], row[f"name_{end}"]
    return protein if name == protein else f"{name} ({protein})"


def _status(row: Row) -> str:
    if row["known"]:
        return "known" if row["interacts"] else "known, below the cutoff"
    return "new" if row["interacts"] else "below the cutoff"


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
        odds = self.prevalence and format_prevalence(self.prevalence)
        lines = [
            f"Scored {self.n_rows - self.n_unscored:,} of {self.n_rows:,} rows from {self.table}.",
            f"{self.n_predicted:,} pass the cutoff. Probabilities "
            + (f"assume a prevalence of {odds}." if odds else "are estimated from decoys."),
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

    from vicinal.interactions.inputs.pairs import PairInput  # the other questions read no file

    check_outside(out, run, table)
    opened, source = open_run(run, n_jobs=n_jobs), PairInput(file=[Path(table)], columns=list(ids))
    reading, n_called, n_unscored = Reading(opened.study.proteins), 0, 0
    with table_writer(out) as write:
        for first, second in source.iter_ids(as_path(table), reading):
            results = opened.score_indices(reading.resolve(first), reading.resolve(second))
            write(pl.DataFrame({"protein_a": first, "protein_b": second}).hstack(results))
            n_called += int(results["interacts"].sum())
            n_unscored += results["score"].null_count()
            report_progress("Scoring rows", reading.rows_read, 0)
        n_rows, prevalence, lost = reading.rows_read, opened.study.prevalence, []
        if n_rows:
            lost = reading.report("the table", "pairs", [str(table)]).unresolved_ids
    return PairScoreSummary(Path(table), Path(out), n_rows, n_called, n_unscored, lost, prevalence)
