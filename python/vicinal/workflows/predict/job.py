"""The whole job of `vicinal predict`."""

from pathlib import Path

from vicinal.errors import Span, check_choice
from vicinal.interactions.learning.crossfit import check_trainable, train
from vicinal.interactions.learning.label_free import rank_without_labels
from vicinal.interactions.learning.model import CrossFitModel
from vicinal.interactions.results.complexes.finding import find_complexes, pairs_needed
from vicinal.interactions.results.complexes.table import complex_table
from vicinal.interactions.results.confirmation import confirmation_of, read_confirming
from vicinal.interactions.results.ranking import Ranking, ShardScorer
from vicinal.interactions.results.run import Run
from vicinal.interactions.results.stored import pack_study
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.study.file import Study
from vicinal.interactions.study.loading import prepare
from vicinal.interactions.workers import SHARD_SIZE, Workers, connect
from vicinal.io.atomic import StrPath
from vicinal.runtime import require_memory, thread_count
from vicinal.workflows.folders import OutputFolder, claim_folder
from vicinal.workflows.predict import tables
from vicinal.workflows.predict.checkpoints import Checkpoints
from vicinal.workflows.predict.folder import (
    COMMAND,
    fingerprint_of,
    reuse_model,
    run_record,
    save_model,
)
from vicinal.workflows.predict.report import REPORT, write_run_report
from vicinal.workflows.predict.summary import PredictSummary, summarise

_BYTES_PER_RANKED_PAIR = 150


def predict(
    study: Study | StrPath,
    out: StrPath,
    *,
    data_dir: StrPath | None = None,
    positives: StrPath | None = None,
    scoring: str | None = None,
    precision: float | None = None,
    top: int = 1000,
    n_partners: int = 10,
    all_scores: bool = False,
    confirm: StrPath | None = None,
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
        A `Study` or its file.
    out
        A new or empty folder, or an earlier run.
    data_dir, positives
        As in `Study.from_file`.
    scoring
        Replaces the study's scoring rule.
    precision
        The share of the new pairs that should be right. The list is cut to keep it. By default it
        is 0.5 or, without known pairs, 0.95: a false discovery rate of 5%.
    top
        The ranked table goes on below the cutoff until it has this many pairs.
    n_partners
        How many partners to list for each protein.
    all_scores
        Whether to write every pair's score, as Parquet files.
    confirm
        A later or independent list of pairs. The summary says how many new pairs it confirms.
    scheduler
        The address of a Dask scheduler, whose workers then score the shards.
    shard_size
        The pairs in one unit of work. It changes no result.
    seed
        The same seed gives the same result.
    n_jobs
        Threads; -1 is every core.

    Examples
    --------
    >>> predict("demo/study.toml", "demo/run", precision=0.8).precision
    0.8
    """
    if precision is not None:
        check_choice("precision", precision, [Span(0, 1, above=True)])
    check_choice("top", top, [Span(1, whole=True)])
    check_choice("the partners for each protein", n_partners, [Span(1, 1000, whole=True)])
    check_choice("seed", seed, [Span(0, whole=True)])
    thread_count(n_jobs)
    study_file = [] if isinstance(study, Study) else [Path(study)]
    study = Study.given(study, data_dir=data_dir, positives=positives, scoring=scoring)
    precision = precision or (0.5 if study.gold_standard else 0.95)
    inputs = [*study_file, *study.files(), *([Path(confirm)] if confirm else [])]
    with (
        claim_folder(out, COMMAND, inputs=inputs, resumable=True) as folder,
        connect(scheduler, n_jobs, shard_size) as workers,
    ):
        prepared = prepare(study, n_jobs=n_jobs)
        confirming = read_confirming(confirm, prepared, study.taxon) if confirm else None
        model, fingerprint = _model_for(prepared, folder, seed, workers)
        floor = model.floor(precision, max(top, pairs_needed(prepared)))
        n_kept = model.held_out.weights[model.held_out_scores >= floor].sum()
        require_memory(
            int(n_kept) * _BYTES_PER_RANKED_PAIR, "the ranked list", "ask for a higher precision"
        )
        scorer = ShardScorer(prepared.space, model.scorer, floor, n_partners, all_scores)
        shard_print = fingerprint_of(fingerprint, floor, n_partners, all_scores, shard_size)
        checkpoints = Checkpoints(folder, prepared, model, shard_print)
        best, partners = checkpoints.run(scorer, workers)

        ranking = Ranking.of(best, prepared, model)
        passing = ranking.called(model, precision)
        run = Run(prepared, model, passing.cutoff, n_jobs)
        listed = ranking.head(max(top, len(passing.keys)))
        tables.write_ranking(folder, run, listed)
        tables.write_partners(folder, run, partners, n_partners)
        complexes = complex_table(find_complexes(run, ranking), prepared)
        tables.write_complexes(folder, complexes)
        tables.write_sources(folder, prepared.reports)
        confirmed = None if confirming is None else confirmation_of(run, ranking, confirming)
        summary = summarise(
            folder.path, run, passing, precision, confirmed, checkpoints.n_resumed, complexes
        )
        write_run_report(folder.file(REPORT), run, listed, complexes, vars(summary), seed)
        settings = {"study": study.model_dump(), "precision": precision, "top": top}
        settings |= {"partners": n_partners, "all_scores": all_scores, "seed": seed}
        folder.finish(settings, **run_record(run, fingerprint))

    return summary


def _model_for(
    study: PreparedStudy, folder: OutputFolder, seed: int, workers: Workers
) -> tuple[CrossFitModel, str]:
    if not study.is_label_free:
        check_trainable(study)
    packed = pack_study(study)
    fingerprint = fingerprint_of(packed, seed)
    model = reuse_model(folder, study, fingerprint)
    if model is None:
        if study.is_label_free:
            model = rank_without_labels(study, workers.n_jobs)
        else:
            model = train(study, seed=seed, workers=workers)
        save_model(folder, packed, model, fingerprint)
    return model, fingerprint
