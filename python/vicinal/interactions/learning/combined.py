"""The combined score: Eq. 3 on the evidence, a forest that also sees the known network, a gate."""

import math
from dataclasses import replace

import numpy as np

from vicinal.arrays import Floats, Matrix
from vicinal.interactions.learning.folds import PairFolds
from vicinal.interactions.learning.forests import CombinedForests, second_pass_rows
from vicinal.interactions.learning.model import FoldScorer, WeightedPairs
from vicinal.interactions.learning.negatives import PILOT_PAIRS
from vicinal.interactions.learning.network import KnownNetwork
from vicinal.interactions.learning.plain import Background
from vicinal.interactions.learning.recipes import (
    fit_context,
    fit_neighbours,
    fit_small,
    levelled,
    tempered,
)
from vicinal.interactions.pairs import EveryFew, degrees_of, pair_draws, pair_ends
from vicinal.interactions.study.data import PreparedStudy
from vicinal.stats.curves import precision_recall

_PRIOR_DEGREE = 0.3
_GATE_TREES = 32
_MAX_NEIGHBOURS = 40_000
_SHORTLIST_PER_TRUE_PAIR, _SHORTLIST_PER_PROTEIN, _LONGEST_SHORTLIST = 6, 20, 0.9
_ANCHOR_PAIRS = 400
_PLAIN_MERITS = (0.75, 1.05)
"""Its average precision over a small forest's, at which it earns no share and its largest."""


class Combiner:
    """Fits the combined score fold by fold. No fold's fit depends on its own labels."""

    def __init__(self, study: PreparedStudy, folds: PairFolds, n_jobs: int | None) -> None:
        self.study, self.folds, self.n_jobs = study, folds, n_jobs
        # A held-out complex has no known pair around it, and nor has a new one.
        self.network = None
        if study.groups is None:
            self.network = KnownNetwork.of(study.positives, folds, study.attributes)
        pilot = EveryFew(study.space, math.ceil(study.space.size / PILOT_PAIRS))
        self._pilot = pilot.block(0, pilot.size)
        self._pilot_rows = study.attributes.rows(self._pilot, n_jobs)
        self._background = Background(self._pilot_rows)
        shortlist = max(
            _SHORTLIST_PER_TRUE_PAIR * study.prevalence,
            _SHORTLIST_PER_PROTEIN * len(study.proteins) / study.space.size,
        )
        self._shortlist = min(shortlist, _LONGEST_SHORTLIST)

    def fit(self, fold: int, examples: WeightedPairs, x: Matrix, seed: int) -> CombinedForests:
        """``x`` holds the evidence of ``examples``, which lack the fold."""
        keys, labels, settings = examples.keys, examples.labels, self.study.training
        weights, n_jobs = tempered(labels, examples.weights), self.n_jobs
        full_weights = tempered(labels, examples.weights, 1)  # or the gate would lose good pairs
        gate = fit_small(x, labels, full_weights, seed, n_jobs, _GATE_TREES)

        few = pair_draws(keys, seed) < _MAX_NEIGHBOURS / len(keys)
        unbiased = levelled(
            labels[few], (weights * sureness(examples, len(self.study.proteins)))[few]
        )
        evidence = fit_neighbours(x[few], labels[few], unbiased, settings, seed + 100, n_jobs)

        rows, second_pass = x, None
        if self.network:
            rows = np.hstack([x, self.network.rows(keys, n_jobs, without_fold=fold)])
            second = second_pass_rows(gate, rows, n_jobs)
            second_pass = fit_context(second, labels, weights, settings, seed + 200, n_jobs)
        context = fit_context(rows, labels, weights, settings, seed + 300, n_jobs)
        plain = self._background.plain_score(x, labels > 0, examples.weights, self.study.prevalence)
        share = self._plain_share(examples, rows, plain.score(x), seed + 400)
        forests = CombinedForests(gate, evidence, context, second_pass, plain, share)
        return self._anchored(fold, forests)

    def scorer(self, forests: list[CombinedForests]) -> FoldScorer:
        nearby = self.network.nearby(self.n_jobs) if self.network else np.empty(0, np.int64)
        attributes = self.study.attributes
        return FoldScorer(attributes, self.folds, forests, network=self.network, nearby=nearby)

    def _plain_share(
        self, examples: WeightedPairs, rows: Matrix, plain: Floats, seed: int
    ) -> float:
        """It grows with how well the plain score does beside a small forest, out of sample."""
        labels, weights = examples.labels, examples.weights
        largest = min(2 / math.sqrt(rows.shape[1]), 0.95)  # more attributes, more for trees to add
        _, folds = np.unique(self.folds.of(examples.keys), return_inverse=True)
        is_second = folds % 2 == 1 if folds.any() else pair_draws(examples.keys, seed) < 0.5
        if len(np.unique(2 * is_second + labels)) < 4:
            return largest
        precisions = np.zeros(2)
        for held in (is_second, ~is_second):
            own = tempered(labels[~held], weights[~held])
            forest = fit_small(rows[~held], labels[~held], own, seed, self.n_jobs)
            for at, scores in enumerate([plain[held], forest.score(rows[held], self.n_jobs)]):
                curve = precision_recall(labels[held], scores, self.study.prevalence, weights[held])
                precisions[at] += curve.average_precision
        return float(np.interp(precisions[0] / precisions[1], _PLAIN_MERITS, (0, largest)))

    def _anchored(self, fold: int, forests: CombinedForests) -> CombinedForests:
        """Sets the gate's threshold, and gives the pairs that just fail it a full score of 0."""
        own = np.flatnonzero(self.folds.of(self._pilot) == fold)
        # Held-out baits or complexes differ from fold to fold, and only all pairs give one scale.
        own = own if len(own) and self.network else np.arange(len(self._pilot))
        scores = forests.margin(self._pilot_rows[own], self.n_jobs)
        order = np.argsort(-scores, kind="stable")
        threshold = scores[order[int(self._shortlist * len(own))]]
        fails = scores[order] <= threshold
        closest = order[fails][:_ANCHOR_PAIRS]
        failing = np.sort(own[closest])
        rows = self._pilot_rows[failing]
        if self.network:
            rows = np.hstack(
                [rows, self.network.rows(self._pilot[failing], self.n_jobs, without_fold=fold)]
            )
        offset = float(np.median(forests.score(rows, self.n_jobs)))
        return replace(forests, threshold=float(threshold), offset=offset)


def sureness(examples: WeightedPairs, n_proteins: int) -> Floats:
    """An unlabelled pair is a surer negative the better studied its proteins are."""
    positive = examples.labels > 0
    degrees = degrees_of(examples.keys[positive], n_proteins) + _PRIOR_DEGREE
    a, b = pair_ends(examples.keys)
    return np.where(positive, 1, np.sqrt(degrees[a] * degrees[b]))
