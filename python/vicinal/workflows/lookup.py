"""Questions to a finished run: a protein's partners, and the reasons for a pair's score."""

from dataclasses import dataclass
from typing import Any

from vicinal.io.atomic import StrPath
from vicinal.io.output import write_table
from vicinal.workflows.lines import aligned
from vicinal.workflows.runs import check_outside, open_run
from vicinal.workflows.summary import Summary

type Row = dict[str, Any]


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
            "The most similar known interactions, by the share of trees with the same leaf:",
            *(aligned(similar, left=(0, 1), indent=2) or ["  none shares a leaf"]),
        ]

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
    """List the ``top`` best partners of a protein, and write them to ``out`` if it is given."""
    if out is not None:
        check_outside(out, run)
    table = open_run(run, n_jobs=n_jobs).partners(protein, top)
    if out is not None:
        write_table(table, out)
    return PartnersSummary(table.to_dicts())


def explain(
    run: StrPath, first: str, second: str, *, n_similar: int = 5, n_jobs: int | None = -1
) -> ExplainSummary:
    """Explain the score of one pair."""
    found = open_run(run, n_jobs=n_jobs).explain(first, second, n_similar)
    tables = (table.to_dicts() for table in (found.sources, found.evidence, found.similar))
    return ExplainSummary(found.pair.row(0, named=True), found.baseline, *tables)


def _called(row: Row, end: str) -> str:
    protein, name = row[f"protein_{end}"], row[f"name_{end}"]
    return protein if name == protein else f"{name} ({protein})"


def _status(row: Row) -> str:
    if row["known"]:
        return "known" if row["interacts"] else "known, below the cutoff"
    return "new" if row["interacts"] else "below the cutoff"
