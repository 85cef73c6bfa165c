"""From training rows to a forest, its scoring rule and held-out scores."""

from dataclasses import dataclass, replace

import numpy as np

from vicinal.arrays import Scores
from vicinal.forest.filling import Filling
from vicinal.forest.scoring import NeighborRule, Rule, best_k, fit_rule, k_choices, neighbor_scores
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest, Growth, leaf_shares
from vicinal.runtime import control, progress_to, report_progress
from vicinal.stats.folds import stratified_folds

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
            return Fitted(forest, *fit_rule(self.scoring, forest, self.k, self.n_jobs))
        forest, filling = self._grow_filled(rows)
        ks = k_choices(self.k, int(forest.indexed.sum())) if self.scoring == "knn" else []
        scores, votes = self._cross_validate(rows, ks)
        best = best_k(rows, scores)
        rule = (
            NeighborRule(ks[best]) if ks else fit_rule(self.scoring, forest, None, self.n_jobs)[0]
        )
        return Fitted(forest, rule, np.ascontiguousarray(scores[:, :, best]), filling, votes)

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
        folds = stratified_folds(rows.classes, _FOLDS, self.seed)
        for fold in range(_FOLDS if len(rows) >= 2 * _FOLDS else 0):
            report_progress("Holding rows out", fold, _FOLDS)
            held, recipe = folds == fold, replace(self, seed=self.seed // 2 + fold)
            with progress_to(None):
                forest, filling = recipe._grow_filled(rows.take(~held))
                x = filling.fill(forest, rows.x[held], self.n_jobs)
                if ks:
                    scores[held] = neighbor_scores(forest, ks, self.n_jobs, x=x)
                else:
                    rule, _ = fit_rule(self.scoring, forest, None, self.n_jobs)
                    scores[held, :, 0] = rule.score(forest, x, self.n_jobs)
            votes[held] = forest.trees.leaf_means(
                control(self.n_jobs), x, leaf_shares(forest.trees)
            )
        report_progress("Holding rows out", _FOLDS, _FOLDS)
        return scores, votes
