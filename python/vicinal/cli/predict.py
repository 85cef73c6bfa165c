from pathlib import Path
from typing import Annotated

from vicinal.cli import options
from vicinal.cli.options import argument, flag, switch


def predict(
    study: Annotated[Path, argument("STUDY.toml", "The study file.")],
    out: Annotated[Path, flag("RUN", "The folder for the results.")],
    data_dir: options.DataDir = None,
    positives: options.Positives = None,
    scoring: options.Scoring = None,
    precision: Annotated[
        float | None,
        flag("X", "The share of new pairs that should be right: 0.5, or 0.95 if none is known."),
    ] = None,
    top: Annotated[int, flag("N", "List this many pairs, even below the cutoff.")] = 1000,
    partners: Annotated[int, flag("N", "The partners listed for each protein.")] = 10,
    all_scores: Annotated[
        bool, switch("--all-scores", "Also write every pair's score, as Parquet.")
    ] = False,
    confirm: options.Confirm = None,
    scheduler: Annotated[str | None, flag("ADDRESS", "Score on this Dask cluster.")] = None,
    shard_size: Annotated[int, flag("N", "The pairs in one unit of work.")] = 2_000_000,
    threads: options.Threads = -1,
    seed: options.Seed = 0,
) -> object:
    """Rank every pair of a study, from its raw evidence.

    An interrupted run resumes when the command is given again.
    """
    from vicinal.workflows.predict.job import predict

    return predict(
        study,
        out,
        data_dir=data_dir,
        positives=positives,
        scoring=scoring,
        precision=precision,
        top=top,
        n_partners=partners,
        all_scores=all_scores,
        confirm=confirm,
        scheduler=scheduler,
        shard_size=shard_size,
        seed=seed,
        n_jobs=threads,
    )
