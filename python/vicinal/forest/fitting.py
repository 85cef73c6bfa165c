"""From training rows to a forest, its scoring rule and held-out scores."""

from dataclasses import dataclass, replace

import numpy as np

from vicinal.arrays import Scores
from vicinal.forest.gaps.paper import Filling
from vicinal.forest.learned import fit_to_table
from vicinal.forest.scoring import (
    NeighborRule,
    Rule,
    best_k,
    fit_neighbors,
    k_choices,
    leaf_rule,
    neighbor_scores,
    out_of_bag_means,
)
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, Growth, leaf_shares
from vicinal.runtime import control, progress_to, report_progress

SCORINGS = ("learned", "knn", "vote", "log_odds")
_FOLDS = 3


@dataclass(frozen=True)
class Fitted:
    forest: Forest
    rule: Rule
    held_out: Scores
    filling: Filling | None = None
    held_out_votes: Scores | None = None
    """With a filling, they stand in for the out-of-bag votes, which would know the labels."""


@dataclass(frozen=True)
class Recipe:
    growth: Growth
    scoring: str
    k: int | None
    missing: str
    reference_fraction: float | None
    seed: int
    n_jobs: int | None

    def fit(self, rows: TrainingRows) -> Fitted:
        if self.missing == "learn":
            forest = self._grow(rows)
            return Fitted(forest, *self._fit_rule(forest))
        forest, filling = self._grow_filled(rows)
        ks = k_choices(self.k, int(forest.indexed.sum())) if self.scoring == "knn" else []
        scores, votes = self._cross_validate(rows, ks)
        best = best_k(rows, scores)
        rule = NeighborRule(forest.neighbors, ks[best]) if ks else self._fit_rule(forest)[0]
        return Fitted(forest, rule, np.ascontiguousarray(scores[:, :, best]), filling, votes)

    def _fit_rule(self, forest: Forest) -> tuple[Rule, Scores]:
        """The rule and its held-out scores."""
        if self.scoring == "knn":
            return fit_neighbors(forest, self.k, self.n_jobs)
        if self.scoring == "learned":
            return fit_to_table(forest.rows, self.growth, forest.seed, self.n_jobs)
        rule = leaf_rule(self.scoring, forest)
        return rule, out_of_bag_means(forest, rule.values, self.n_jobs)

    def _grow(self, rows: TrainingRows) -> Forest:
        return Forest.grow(
            rows,
            self.growth,
            reference_fraction=self.reference_fraction,
            seed=self.seed,
            n_jobs=self.n_jobs,
        )

    def _grow_filled(self, rows: TrainingRows) -> tuple[Forest, Filling]:
        return Filling.grow(rows, self._grow, by_class=self.missing == "paper", n_jobs=self.n_jobs)

    def _cross_validate(self, rows: TrainingRows, ks: list[int]) -> tuple[Scores, Scores]:
        """Scores (for each of ``ks``, if any) and votes of rows that are filled as queries are."""
        scores = np.full((len(rows), len(rows.targets), len(ks) or 1), np.nan)
        votes = np.full((len(rows), rows.n_classes), np.nan)
        folds = rows.folds(_FOLDS, self.seed)
        for fold in range(_FOLDS if np.bincount(folds, minlength=_FOLDS).min() > 1 else 0):
            report_progress("Holding rows out", fold, _FOLDS)
            held, recipe = folds == fold, replace(self, seed=self.seed // 2 + fold)
            with progress_to(None):
                forest, filling = recipe._grow_filled(rows.take(~held))
                x = filling.fill(forest, rows.x[held], self.n_jobs)
                if ks:
                    scores[held] = neighbor_scores(forest.neighbors, ks, self.n_jobs, x=x)
                else:
                    scores[held, :, 0] = self._fit_rule(forest)[0].score(x, self.n_jobs)
            votes[held] = forest.trees.leaf_means(
                control(self.n_jobs), x, leaf_shares(forest.trees)
            )
        report_progress("Holding rows out", _FOLDS, _FOLDS)
        return scores, votes
