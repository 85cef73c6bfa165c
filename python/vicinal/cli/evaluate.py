from pathlib import Path
from typing import Annotated

from vicinal.cli import forest_options as forest
from vicinal.cli import options
from vicinal.cli.options import argument, flag, switch
from vicinal.errors import InputError


def evaluate(
    source: Annotated[Path, argument("SOURCE", "Labelled pairs, a study's .toml, or a run.")],
    out: Annotated[Path | None, flag("DIR", "The folder for the report and its tables.")] = None,
    prevalence: forest.Prevalence = None,
    folds: Annotated[int, flag("N", "Folds of each repeat.", min=2, max=100)] = 5,
    repeats: Annotated[int, flag("N", "Times to deal the folds.", min=1, max=100)] = 1,
    precision: Annotated[float, flag("X", "Report the recall at this precision.")] = 0.5,
    baselines: Annotated[
        bool, switch("--baselines", "Also compare with scikit-learn's classifiers.")
    ] = False,
    complexes: Annotated[
        Path | None, flag("FILE", "Complexes to hold out whole, and to compare those found with.")
    ] = None,
    scoring: options.Scoring = None,
    data_dir: options.DataDir = None,
    positives: options.Positives = None,
    confirm: options.Confirm = None,
    label: Annotated[str | None, flag("COLUMN", "The column of labels. [default: label]")] = None,
    group: forest.Group = None,
    ids: forest.Ids = None,
    ignore: forest.Ignore = None,
    categorical: forest.Categorical = None,
    missing: options.Missing = None,
    sheet: options.Sheet = None,
    positive: forest.Positive = None,
    weight: forest.Weight = None,
    trees: forest.Trees = 200,
    neighbors: forest.Neighbors = None,
    reference_fraction: forest.ReferenceFraction = None,
    gaps: forest.Gaps = "learn",
    threads: options.Threads = -1,
    seed: options.Seed = 0,
) -> object:
    """Cross-validate a table or a study, against controls.

    The options from --label to --gaps are for a table. For the folder of a run, it only compares
    the run's complexes with --complexes.
    """
    if source.is_dir():
        if not complexes:
            raise InputError("a run is compared with a reference; give --complexes FILE", source)
        from vicinal.workflows.predict.reference import evaluate_complexes

        return evaluate_complexes(source, complexes, out)

    from vicinal.io.workbooks import in_sheet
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
    return workflow(
        in_sheet(source, sheet),
        out,
        estimator=estimator,
        prevalence=prevalence,
        scoring=scoring,
        folds=folds,
        repeats=repeats,
        precision=precision,
        baselines=baselines,
        complexes=complexes,
        confirm=confirm,
        seed=seed,
        n_jobs=threads,
        **{name: value for name, value in reading.items() if value},
    )
