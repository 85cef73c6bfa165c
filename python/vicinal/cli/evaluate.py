from pathlib import Path
from typing import Annotated

import typer

from vicinal.cli import console, options
from vicinal.cli import forest_options as forest


def evaluate(
    source: Annotated[
        Path, typer.Argument(metavar="TABLE_OR_STUDY", help="Labelled pairs, or a study's .toml.")
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder for the report and its tables.")
    ] = None,
    prevalence: forest.Prevalence = None,
    folds: Annotated[
        int, typer.Option(metavar="N", min=2, max=100, help="Folds of each repeat.")
    ] = 5,
    repeats: Annotated[
        int, typer.Option(metavar="N", min=1, max=100, help="Times to deal the folds.")
    ] = 1,
    precision: Annotated[
        float, typer.Option(metavar="X", help="Report the recall at this precision.")
    ] = 0.5,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Also compare with scikit-learn's classifiers.")
    ] = False,
    complexes: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Hold these out whole: GMT, or protein and complex."),
    ] = None,
    scoring: options.Scoring = None,
    data_dir: options.DataDir = None,
    positives: options.Positives = None,
    label: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column of labels. [default: label]")
    ] = None,
    group: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Hold out rows with one value together.")
    ] = None,
    ids: forest.Ids = None,
    ignore: forest.Ignore = None,
    categorical: forest.Categorical = None,
    missing: options.Missing = None,
    positive: forest.Positive = None,
    weight: forest.Weight = None,
    trees: forest.Trees = 200,
    neighbors: forest.Neighbors = None,
    reference_fraction: forest.ReferenceFraction = None,
    gaps: forest.Gaps = "learn",
    threads: options.Threads = -1,
    seed: options.Seed = 0,
    as_json: options.Json = False,
) -> None:
    """Cross-validate a table or a study, against controls.

    The options from --label to --gaps are for a table.
    """
    from vicinal.workflows.evaluate import evaluate as workflow

    estimator = None
    if (trees, neighbors, reference_fraction, gaps) != (200, None, None, "learn"):
        estimator = forest.estimator(trees, scoring, neighbors, reference_fraction, gaps)
    reading = {
        "data_dir": data_dir,
        "positives": positives,
        "label": label,
        "group": group,
        "ids": ids,
        "ignore": ignore,
        "categorical": categorical,
        "missing": missing,
        "positive": positive,
        "weight": weight,
    }
    console.run(
        lambda: workflow(
            source,
            out,
            estimator=estimator,
            prevalence=prevalence,
            scoring=scoring,
            folds=folds,
            repeats=repeats,
            precision=precision,
            baselines=baselines,
            complexes=complexes,
            seed=seed,
            n_jobs=threads,
            **{name: value for name, value in reading.items() if value},
        ),
        as_json=as_json,
    )
