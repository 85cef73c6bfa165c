"""What the attributes say of the labels themselves."""

import numpy as np
import polars as pl

from vicinal.arrays import Floats
from vicinal.evaluation.controls import capped
from vicinal.evaluation.problems import Problem
from vicinal.forest.outliers import outlier_scores
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, Growth


def positive_outliers(problem: Problem, seed: int) -> Floats:
    """The outlier score of each positive, in a forest grown on them and on random negatives."""
    used = capped(problem, np.ones(len(problem.labels), dtype=bool), seed)
    classes = problem.labels.astype(np.uint32)
    rows = TrainingRows(problem.x, problem.categorical, classes, 2, groups=problem.repeats)
    rows = rows.take(used)
    growth = Growth.usual(200, len(problem.names))
    forest = Forest.grow(rows, growth, seed=seed, n_jobs=problem.n_jobs)
    return outlier_scores(forest, problem.n_jobs, classes=[1])[rows.classes == 1]


def attribute_coverage(problem: Problem) -> pl.DataFrame:
    """The share of rows that have each attribute and, for a yes-or-no one, that say yes."""
    known, random = problem.x[problem.labels], problem.x[~problem.labels]
    is_flag = np.array([np.isin(own[~np.isnan(own)], (0, 1)).all() for own in problem.x.T])
    is_flag &= ~np.array(problem.categorical)
    return pl.DataFrame(
        {
            "attribute": problem.names,
            "coverage": (~np.isnan(random)).mean(axis=0),
            "known_measured": (~np.isnan(known)).mean(axis=0),
            "known_supported": np.where(is_flag, (known == 1).mean(axis=0), np.nan),
            "random_supported": np.where(is_flag, (random == 1).mean(axis=0), np.nan),
        },
        nan_to_null=True,
    )
