from pathlib import Path
from typing import Annotated

import typer

from vicinal.cli import console, options


def predict(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")],
    out: Annotated[Path, typer.Option("--out", metavar="RUN", help="The folder for the results.")],
    data_dir: options.DataDir = None,
    positives: options.Positives = None,
    scoring: options.Scoring = None,
    precision: Annotated[
        float, typer.Option(metavar="X", help="The estimated precision at the cutoff.")
    ] = 0.5,
    top: Annotated[
        int, typer.Option(metavar="N", help="List this many pairs, even below the cutoff.")
    ] = 1000,
    partners: Annotated[
        int, typer.Option(metavar="N", help="The partners listed for each protein.")
    ] = 10,
    all_scores: Annotated[
        bool, typer.Option("--all-scores", help="Also write every pair's score, as Parquet.")
    ] = False,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Score on this Dask cluster.")
    ] = None,
    shard_size: Annotated[
        int, typer.Option(metavar="N", help="The pairs in one unit of work.")
    ] = 2_000_000,
    threads: options.Threads = -1,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Rank every pair of a study, from its raw evidence.

    An interrupted run resumes when the command is given again.
    """
    from vicinal.workflows.predict.job import predict

    console.run(
        lambda: predict(
            study,
            out,
            data_dir=data_dir,
            positives=positives,
            scoring=scoring,
            precision=precision,
            top=top,
            n_partners=partners,
            all_scores=all_scores,
            scheduler=scheduler,
            shard_size=shard_size,
            seed=seed,
            n_jobs=threads,
        ),
        as_json=as_json,
    )
