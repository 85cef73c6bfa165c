"""The report of a run."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from vicinal.evaluation.results import SimilaritySample
from vicinal.evaluation.runs import assess_run
from vicinal.interactions.results.ranking import Ranking
from vicinal.interactions.results.run import Run
from vicinal.io.atomic import StrPath
from vicinal.map import SimilarityMap
from vicinal.report.experiments import measurements
from vicinal.report.interactions import MAX_ROWS, Findings, write_label_free_report, write_report
from vicinal.runtime import progress_to, report_progress
from vicinal.workflows.predict.tables import source_table

REPORT = "report.html"
_MIN_MAPPED = 30


def write_run_report(
    path: StrPath,
    run: Run,
    ranking: Ranking,
    complexes: pl.DataFrame,
    found: Mapping[str, Any],
    seed: int,
) -> None:
    """``found`` holds the fields of the run's summary."""
    report_progress("Writing the report", 0, 1)
    called = ranking.keys[ranking.scores >= run.cutoff]
    study, ranking = run.study, ranking.head(MAX_ROWS)
    findings = Findings(complexes, measurements(study, ranking.keys, called, complexes))
    predictions = study.frame(ranking.keys).hstack(run.verdicts(ranking.keys, ranking.scores))
    predictions = predictions.with_row_index("rank", 1).select(
        "rank",
        "name_a",
        "name_b",
        pl.col("probability").round_sig_figs(3),
        pl.Series("estimated_precision", ranking.precision).round_sig_figs(3),
        "known",
        run.support(run.model.rows(ranking.keys, run.n_jobs)),
        "interacts",
        ids=pl.format("{} {}", "protein_a", "protein_b"),
    )
    if study.is_label_free:
        title, sources = study.title or "Predicted interactions", source_table(study.reports)
        write_label_free_report(
            path,
            title=title,
            predictions=predictions,
            sources=sources,
            run=found,
            findings=findings,
        )
        report_progress("Writing the report", 1, 1)
        return
    with progress_to(None):
        evaluation = assess_run(run, found["precision"], seed)
        mapped = study.proteins.frame(run.model.held_out.keys[evaluation.sample.rows])
        pair_map = _pair_map(evaluation.sample, mapped, seed, run.n_jobs)
    settings = {
        "proteins": found["n_proteins"],
        "known interactions": found["n_known"],
        "attributes": found["n_attributes"],
        "scoring": study.training.scoring,
        "negatives": study.training.negatives,
        "folds": study.training.folds,
        "seed": str(seed),
    }
    write_report(
        path,
        evaluation,
        title=study.title or "Predicted interactions",
        settings=settings,
        predictions=predictions,
        sources=source_table(study.reports),
        run=found,
        confirmation=found["confirmation"],
        pair_map=pair_map,
        findings=findings,
    )
    report_progress("Writing the report", 1, 1)


def _pair_map(
    sample: SimilaritySample, pairs: pl.DataFrame, seed: int, n_jobs: int | None
) -> pl.DataFrame | None:
    if len(pairs) < _MIN_MAPPED or sample.similarity.min() == 1:
        return None
    mapper = SimilarityMap(metric="precomputed", n_clusters=1, random_state=seed, n_jobs=n_jobs)
    x, y = mapper.fit_transform(1 - sample.similarity).T
    names = pl.format("{} \N{EN DASH} {}", "name_a", "name_b")
    return pairs.select(pair=names, x=x, y=y, known=sample.labels)
