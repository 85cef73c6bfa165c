"""The forests of a run: the cheap ones that mine negatives, and the ones that score."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vicinal.forest import SimilarityForestClassifier

Scorer = fit_miner = score_by_fold = FoldScorer = fit_forest = object
