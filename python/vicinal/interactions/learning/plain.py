"""A plain score, for studies where a forest has little to add to its best attributes.

With few attributes, or few known pairs, trees mostly add noise, and cannot order the very top.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from vicinal.arrays import Floats, Mask, Matrix, Scores
from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import precision_recall

_TRIED, _AS_GOOD = 6, 0.995
_SPREAD = 5
"""How far the best thousandth of all pairs lies above the mean."""
_KNOTS = 24


@dataclass(frozen=True)
class PlainScore:
    """The summed surprise of a few attributes: -ln of the share of pairs with as extreme a value.

    Attributes
    ----------
    columns, signs, surprises
        For each attribute: its column, -1 if small values speak for a pair, and its surprise.
    scale
        Makes the sum about as wide as log-odds, whichever attributes it has.
    """

    columns: list[int]
    signs: list[int]
    surprises: list[Calibration]
    scale: float = 1.0

    def score(self, rows: Matrix) -> Scores:
        return self.of_columns(rows[:, self.columns])

    def of_columns(self, values: Matrix) -> Scores:
        """From just the columns that it reads."""
        total = np.zeros(len(values))
        for own, sign, surprise in zip(values.T, self.signs, self.surprises, strict=True):
            total += np.fmax(surprise.log_odds(sign * own), 0)
        return self.scale * total


class Background:
    """How each attribute is spread over random pairs."""

    def __init__(self, rows: Matrix) -> None:
        self._rows, self._n_rows = rows, len(rows)
        self._sorted = [own[~np.isnan(own)] for own in np.sort(rows.T.copy(), axis=1)]

    def plain_score(
        self, x: Matrix, labels: Mask, weights: Floats, prevalence: float
    ) -> PlainScore:
        """Adds promising attributes one at a time, for as long as average precision holds."""
        curves = dict(self._promising(x[labels], weights[labels]))
        alone = {key: PlainScore([key[0]], [key[1]], [own]).score(x) for key, own in curves.items()}
        chosen: list[tuple[int, int]] = []
        total, best = np.zeros(len(x)), 0.0
        while alone:
            precision, key = max(
                (precision_recall(labels, total + own, prevalence, weights).average_precision, key)
                for key, own in alone.items()
            )
            if precision <= _AS_GOOD * best:
                break
            total, best = total + alone.pop(key), precision
            chosen.append(key)
        columns, signs = ([key[side] for key in chosen] for side in (0, 1))
        plain = PlainScore(columns, signs, [curves[key] for key in chosen])
        random = np.sort(plain.score(self._rows))
        spread = random[-math.ceil(len(random) / 1000) :].mean() - random.mean()
        return replace(plain, scale=_SPREAD / max(spread, 1))

    def _promising(
        self, positives: Matrix, weights: Floats
    ) -> Iterator[tuple[tuple[int, int], Calibration]]:
        """The columns and signs in which the positives are most surprising, with that surprise."""
        choices = [(column, sign) for column in range(positives.shape[1]) for sign in (1, -1)]
        gains = np.array(
            [
                np.average(self._surprise(at, sign, positives[:, at]), weights=weights)
                for at, sign in choices
            ]
        )
        for best in np.argsort(-gains, kind="stable")[:_TRIED]:
            at, sign = choices[best]
            values = sign * self._sorted[at][::-sign]
            places = np.geomspace(1, max(len(values), 1), _KNOTS).astype(int) - 1
            knots = np.r_[values[places[: len(values)]], np.fmax.reduce(sign * positives[:, at])]
            knots = np.unique(knots[np.isfinite(knots)])
            heights, first = np.unique(self._surprise(at, sign, sign * knots), return_index=True)
            if len(heights) > 1:
                yield (at, sign), Calibration(knots[first].astype(np.float64), heights)

    def _surprise(self, column: int, sign: int, values: Matrix) -> Floats:
        own = self._sorted[column]
        below = np.searchsorted(own, values, side="left" if sign > 0 else "right")
        as_extreme = len(own) - below if sign > 0 else below
        return np.where(np.isnan(values), 0, np.log((self._n_rows + 1) / (as_extreme + 1)))
