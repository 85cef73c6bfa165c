"""From a study's files to a ranked interactome."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from vicinal.errors import InputError
from vicinal.interactions.model import CrossFitModel
from vicinal.interactions.preparation import prepare
from vicinal.interactions.prepared import PreparedStudy
from vicinal.interactions.run import Run
from vicinal.interactions.screen import Ranking, Screener
from vicinal.interactions.shards import SHARD_SIZE, Workers, connect
from vicinal.interactions.study import Study
from vicinal.interactions.training import check_trainable, train
from vicinal.io.atomic import StrPath
from vicinal.runtime import require_memory, thread_count
from vicinal.stats.curves import format_prevalence
from vicinal.workflows import run_tables, runs
from vicinal.workflows.folders import OutputFolder, claim_folder
from vicinal.workflows.lines import aligned, share
from vicinal.workflows.run_report import REPORT, write_run_report
from vicinal.workflows.screening import Screening
from vicinal.workflows.summary import Summary

_BYTES_PER_RANKED_PAIR = 150


@dataclass(frozen=True)
class PredictSummary(Summary):
    """What a run read and found.

    Attributes
    ----------
    cutoff
        The lowest score of the ``n_predicted`` pairs whose estimated precision is ``precision``.
    known_share, recall
        The share of those pairs that is known, and the share of the known ones that is among them.
    n_resumed_shards
        The shards that an interrupted run had already scored.
    """

    out: Path
    n_proteins: int
    n_pairs: int
    n_known: int
    n_attributes: int
    prevalence: float
    precision: float
    cutoff: float
    n_predicted: int
    n_new: int
    known_share: float
    recall: float
    sources: list[dict[str, Any]]
    n_resumed_shards: int

    def lines(self) -> list[str]:
        heading = [
            "source",
            "rows",
            "ids not resolved",
            "proteins covered",
            "known pairs supported",
        ]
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
        found = [
            f"No cutoff reaches an estimated precision of {self.precision:g}; "
            "the best pairs are listed all the same."
        ]
        if self.n_predicted:
            found = [
                f"{self.n_predicted:,} pairs pass the cutoff for an estimated precision of "
                f"{self.precision:g}; {self.n_new:,} are new.",
                f"They include {self.recall:.0%} of the known interactions, "
                "each scored by a forest that never saw it.",
                f"Known pairs make up {self.known_share:.1%} of them; "
                "that reads lower, since most interactions are unknown.",
            ]
        resumed = [f"Resumed: {self.n_resumed_shards:,} shards were already done."]
        return [
            *aligned([heading, *sources]),
            "",
            *(resumed if self.n_resumed_shards else []),
            f"Scored {self.n_pairs:,} pairs of {self.n_proteins:,} proteins "
            f"on {self.n_attributes} attributes, from {self.n_known:,} known interactions.",
            f"The figures assume a prevalence of {format_prevalence(self.prevalence)}.",
            *found,
            f"The ranked list is {self.out / run_tables.RANKED}.",
            f"The report is {self.out / REPORT}.",
        ]


def predict(
    study: Study | StrPath,
    out: StrPath,
    *,
    data_dir: StrPath | None = None,
    positives: StrPath | None = None,
    scoring: str | None = None,
    precision: float = 0.5,
    top: int = 1000,
    n_partners: int = 10,
    all_scores: bool = False,
    scheduler: str | None = None,
    shard_size: int = SHARD_SIZE,
    seed: int = 0,
    n_jobs: int | None = -1,
) -> PredictSummary:
    """Train on a study, score its whole search space, and write the results to the folder ``out``.

    Called again after an interruption, it resumes, and ends with the same files.

    Parameters
    ----------
    study
        A `Study` or its file; ``data_dir`` and ``positives`` are as in `Study.from_file`.
    scoring
        Replaces the study's scoring rule.
    precision
        The estimated precision at which the list is cut.
    top
        The ranked table goes on below the cutoff until it has this many pairs.
    n_partners
        How many partners to list for each protein.
    all_scores
        Whether to write every pair's score, as Parquet files.
    scheduler
        The address of a Dask scheduler, whose workers then score the shards.
    shard_size
        The pairs in one unit of work. It changes no result.
    """
    if not 0 < precision <= 1:
        raise InputError(f"the precision must be above 0 and at most 1, not {precision!r}")
    if top < 1 or not 1 <= n_partners <= 1000:
        raise InputError("top must be at least 1, and the partners for each protein 1 to 1,000")
    if seed < 0:
        raise InputError(f"the seed must be 0 or more, not {seed}")
    thread_count(n_jobs)
    study_file = [] if isinstance(study, Study) else [Path(study)]
    study = Study.given(study, data_dir=data_dir, positives=positives, scoring=scoring)
    inputs = [*study_file, *study.files()]
    with (
        claim_folder(out, runs.COMMAND, inputs=inputs, resumable=True) as folder,
        connect(scheduler, n_jobs, shard_size) as workers,
    ):
        prepared = prepare(study, n_jobs=n_jobs)
        model, fingerprint = _model_for(prepared, folder, seed, workers)
        floor = model.floor(precision, top)
        n_kept = model.held_out.weights[model.held_out_scores >= floor].sum()
        require_memory(
            int(n_kept) * _BYTES_PER_RANKED_PAIR, "the ranked list", "ask for a higher precision"
        )
        screener = Screener(
            prepared.space, prepared.attributes, model.scorer, floor, n_partners, all_scores
        )
        screen_print = runs.fingerprint_of(fingerprint, floor, n_partners, all_scores, shard_size)
        screening = Screening(folder, prepared, model, screen_print)
        best, partners = screening.run(screener, workers)

        ranking = Ranking.of(best, prepared.positives, prepared.space.size, prepared.prevalence)
        passing = ranking.head(int(np.sum(ranking.precision >= precision)))
        run = Run(prepared, model, float(passing.scores.min(initial=np.inf)), n_jobs)
        listed = ranking.head(max(top, len(passing.keys)))
        run_tables.write_ranking(folder, run, listed)
        run_tables.write_partners(folder, run, partners, n_partners)
        run_tables.write_sources(folder, prepared.reports)
        summary = _summarise(folder.path, run, passing, precision, screening.n_resumed)
        write_run_report(folder.file(REPORT), run, listed, vars(summary), seed)
        settings = {"study": study.model_dump(), "precision": precision, "top": top}
        settings |= {"partners": n_partners, "all_scores": all_scores, "seed": seed}
        folder.finish(settings, **runs.run_record(run, fingerprint))

    return summary


def _model_for(
    study: PreparedStudy, folder: OutputFolder, seed: int, workers: Workers
) -> tuple[CrossFitModel, str]:
    check_trainable(study)
    packed = runs.pack_study(study)
    fingerprint = runs.fingerprint_of(packed, seed)
    model = runs.reuse_model(folder, fingerprint)
    if model is None:
        model = train(study, seed=seed, workers=workers)
        runs.save_model(folder, packed, model, fingerprint)
    return model, fingerprint


def _summarise(
    out: Path, run: Run, passing: Ranking, precision: float, n_resumed: int
) -> PredictSummary:
    study, n_found = run.study, int(passing.known.sum())
    return PredictSummary(
        out=out,
        n_proteins=len(study.proteins),
        n_pairs=study.space.size,
        n_known=len(study.positives),
        n_attributes=len(study.attributes.names),
        prevalence=study.prevalence,
        precision=precision,
        cutoff=run.cutoff,
        n_predicted=len(passing.keys),
        n_new=len(passing.keys) - n_found,
        known_share=n_found / len(passing.keys) if n_found else np.nan,
        recall=n_found / len(study.positives),
        sources=run_tables.source_table(study.reports).to_dicts(),
        n_resumed_shards=n_resumed,
    )
