from pathlib import Path
from typing import Annotated, Literal

from vicinal.cli import forest_options as forest
from vicinal.cli import options
from vicinal.cli.options import argument, flag


def train(
    table: Annotated[Path, argument("TABLE", "CSV, TSV, Parquet or a workbook.")],
    out: Annotated[Path, flag("MODEL", "The model file to write.")],
    label: Annotated[str, flag("COLUMN", "The column of labels.")] = "label",
    task: Annotated[
        Literal["auto", "classify", "regress"],
        flag(None, "auto regresses on fractions, or on over 20 distinct whole numbers."),
    ] = "auto",
    prevalence: forest.Prevalence = None,
    group: forest.Group = None,
    ids: forest.Ids = None,
    ignore: forest.Ignore = None,
    categorical: forest.Categorical = None,
    missing: options.Missing = None,
    sheet: options.Sheet = None,
    positive: forest.Positive = None,
    weight: forest.Weight = None,
    trees: forest.Trees = 200,
    scoring: options.Scoring = None,
    neighbors: forest.Neighbors = None,
    reference_fraction: forest.ReferenceFraction = None,
    gaps: forest.Gaps = "learn",
    cutoff: forest.Cutoff = "probability",
    target: forest.Target = 0.5,
    threads: options.Threads = -1,
    seed: options.Seed = 0,
) -> object:
    """Train a model on a table, to predict a label or a number."""
    from vicinal.io.workbooks import in_sheet
    from vicinal.stats.curves import parse_prevalence
    from vicinal.workflows.train import train as workflow

    estimator = forest.estimator(
        trees,
        scoring,
        neighbors,
        reference_fraction,
        gaps,
        prevalence=None if prevalence is None else parse_prevalence(prevalence),
        cutoff=cutoff,
        cutoff_target=target,
        n_jobs=threads,
        random_state=seed,
    )
    return workflow(
        in_sheet(table, sheet),
        label,
        out,
        estimator,
        task=task,
        group=group,
        ids=ids or (),
        ignore=ignore or (),
        categorical=categorical or (),
        missing=missing or (),
        positive=positive,
        weight=weight,
    )
