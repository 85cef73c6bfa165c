"""What an evaluation finds. `vicinal.report` draws it."""

from dataclasses import dataclass

import polars as pl

from vicinal.arrays import Floats, Indices, Mask
from vicinal.stats.curves import Curve

OURS = "vicinal"
ALL_PAIRS = "all"
MATCHED = "against matched pairs"
SUBSETS = {2: "both proteins seen", 1: "one protein seen", 0: "neither protein seen"}
"""By how many of a pair's proteins have a known partner."""


@dataclass(frozen=True)
class SimilaritySample:
    """Eq. 2 among some positives and random rows that the trees were not grown on."""

    rows: Indices
    labels: Mask
    similarity: Floats
    histograms: pl.DataFrame
    """Figure 2: by ``similarity``, the share of each kind of pair of rows."""


@dataclass(frozen=True)
class Evaluation:
    """Figures from held-out rows, with precision at ``prevalence``.

    Attributes
    ----------
    figures
        For each method and subset of the rows: average precision, and recall at ``precision``,
        each with its 95% bootstrap interval.
    curves
        Each method's precision and recall.
    at_cutoff
        The precision and the recall of the calls made at the cutoff that training chose.
    calibration
        For bins of the probability, its mean beside the observed share of positives.
    attributes, sources
        Importance: the fall in held-out average precision when it is shuffled (``permutation``),
        and its share of the top four levels' splits and of the fall in impurity.
    """

    prevalence: float
    precision: float
    is_grouped: bool
    figures: pl.DataFrame
    curves: dict[str, Curve]
    at_cutoff: tuple[float, float]
    calibration: pl.DataFrame
    attributes: pl.DataFrame
    sources: pl.DataFrame
    sample: SimilaritySample
    probabilities: Floats
    """Each row's held-out probability, averaged over the repeats."""
    least_precision: float | None = None
    """For a table, the lower bound of the precision at the cutoff."""
    shortfall: str | None = None
    """Why a table cannot show ``precision``, in which case its recall there counts as 0."""

    def figure(self, method: str = OURS, subset: str = ALL_PAIRS) -> dict[str, float] | None:
        """One row of ``figures``."""
        rows = self.figures.filter(method=method, subset=subset).to_dicts()
        return rows[0] if rows else None
