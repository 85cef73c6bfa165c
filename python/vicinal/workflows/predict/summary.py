"""What `vicinal predict` read and found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from vicinal.interactions.learning.trust import NO_SIGNAL, Verdict
from vicinal.interactions.pairs import locate, pair_ends
from vicinal.interactions.results.complexes.table import count_by_status, describe_counts
from vicinal.interactions.results.confirmation import Confirmation
from vicinal.interactions.results.ranking import Ranking
from vicinal.interactions.results.run import Run
from vicinal.stats.curves import format_prevalence
from vicinal.workflows.predict.report import REPORT
from vicinal.workflows.predict.tables import RANKED, source_table
from vicinal.workflows.summary import Summary, aligned, share

_HEADING = ["source", "rows", "ids not resolved", "proteins covered", "known pairs supported"]


@dataclass(frozen=True)
class PredictSummary(Summary):
    """What a run read and found.

    Attributes
    ----------
    cutoff
        The lowest score of the ``n_predicted`` pairs that pass, of which ``n_new`` are not known.
    precision, new_precision, n_new_right
        The precision asked for; the mean probability of the new pairs, and the sum of it.
    verdict
        ``signal``; or ``chance`` or ``study bias``, and then no pair passes.
    known_share, recall
        The share of those pairs that is known, and the share of the known ones that is among them.
    labelled_precision
        With known complexes: of those pairs whose proteins are both in any, the share within one.
    complexes
        How many complexes were found, by their status.
    n_resumed_shards
        The shards that an interrupted run had already scored.
    """

    out: Path
    n_proteins: int
    n_pairs: int
    n_known: int
    n_attributes: int
    prevalence: float | None
    precision: float
    cutoff: float
    n_predicted: int
    n_new: int
    new_precision: float
    n_new_right: int
    verdict: Verdict
    confirmation: Confirmation | None
    known_share: float
    recall: float
    labelled_precision: float
    sources: list[dict[str, Any]]
    n_resumed_shards: int
    complexes: dict[str, int]

    def lines(self) -> list[str]:
        sources = [
            [
                s["source"],
                f"{s['rows_read']:,}",
                f"{s['ids_unresolved']:,}",
                share(s["coverage"]),
                share(s["known_supported"]),
            ]
            for s in self.sources
        ]
        resumed = [f"Resumed: {self.n_resumed_shards:,} shards were already done."]
        return [
            *aligned([row[: None if self.n_known else -1] for row in [_HEADING, *sources]]),
            *(f"{s['source']}: {s['preparation']}" for s in self.sources if s["preparation"]),
            "",
            *(resumed if self.n_resumed_shards else []),
            *(self._with_labels() if self.n_known else self._without_labels()),
            *(self.confirmation.lines() if self.confirmation else []),
            describe_counts(self.complexes),
            f"The ranked list is {self.out / RANKED}.",
            f"The report is {self.out / REPORT}.",
        ]

    def _with_labels(self) -> list[str]:
        found = [
            f"No cutoff reaches an estimated precision of {self.precision:g}; "
            "the best pairs are listed all the same."
        ]
        if self.verdict != "signal":
            found = [f"{NO_SIGNAL[self.verdict]} No pair is called."]
        if self.n_predicted:
            right = (
                f" About {self.n_new_right:,} of those should be right ({self.new_precision:.0%})."
            )
            found = [
                f"{self.n_predicted:,} pairs pass the cutoff, and {self.n_new:,} of them are new."
                f"{right if self.n_new else ''}",
                f"They include {self.recall:.0%} of the known interactions, "
                "each scored by a forest that never saw it.",
                f"Known pairs make up {self.known_share:.1%} of them; "
                "that reads lower, since most interactions are unknown.",
            ]
            if not np.isnan(self.labelled_precision):
                found.append(
                    "Of those whose proteins are both in known complexes, "
                    f"{self.labelled_precision:.0%} share one."
                )
        return [
            f"Scored {self.n_pairs:,} pairs of {self.n_proteins:,} proteins "
            f"on {self.n_attributes} attributes, from {self.n_known:,} known interactions.",
            f"The figures assume a prevalence of {format_prevalence(self.prevalence or 0)}.",
            *found,
        ]

    def _without_labels(self) -> list[str]:
        rate = f"an estimated false discovery rate of {100 * (1 - self.precision):.3g}%"
        found = f"No cutoff reaches {rate}; the best pairs are listed all the same."
        if self.verdict != "signal":
            found = "The best pairs score no higher than decoys do. No pair is called."
        if self.n_predicted:
            found = f"{self.n_predicted:,} pairs pass the cutoff, at {rate}."
        return [
            f"Scored {self.n_pairs:,} pairs of {self.n_proteins:,} proteins against decoys, "
            "since no interaction is known.",
            found,
        ]


def summarise(
    out: Path,
    run: Run,
    passing: Ranking,
    precision: float,
    confirmation: Confirmation | None,
    n_resumed: int,
    complexes: pl.DataFrame,
) -> PredictSummary:
    study, n_found = run.study, int(passing.known.sum())
    new = run.model.probability(passing.scores[~passing.known])
    is_found = locate(study.positives, np.sort(passing.keys)) >= 0
    return PredictSummary(
        out=out,
        n_proteins=len(study.proteins),
        n_pairs=study.space.size,
        n_known=len(study.positives),
        n_attributes=len(study.attributes.names),
        prevalence=study.prevalence or None,
        precision=precision,
        cutoff=run.cutoff,
        n_predicted=len(passing.keys),
        n_new=len(new),
        new_precision=float(new.mean()) if len(new) else np.nan,
        n_new_right=round(new.sum()),
        verdict=run.model.verdict,
        confirmation=confirmation,
        known_share=n_found / len(passing.keys) if n_found else np.nan,
        recall=float(is_found.mean()) if len(is_found) else np.nan,
        labelled_precision=_labelled_precision(run, passing),
        sources=source_table(study.reports).to_dicts(),
        n_resumed_shards=n_resumed,
        complexes=count_by_status(complexes),
    )


def _labelled_precision(run: Run, passing: Ranking) -> float:
    """Precision as studies of co-fractionation count it."""
    if run.study.known_complexes is None:
        return np.nan
    is_member = run.study.known_complexes.members.sum(axis=0) > 0
    a, b = pair_ends(passing.keys)
    known = passing.known[is_member[a] & is_member[b]]
    return float(known.mean()) if len(known) else np.nan
