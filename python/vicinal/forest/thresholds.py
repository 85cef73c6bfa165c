"""The cutoff t, from held-out scores."""

import warnings

from vicinal.stats.calibration import Calibration
from vicinal.stats.curves import Curve

CUTOFFS = ("probability", "precision", "recall", "f1")


def choose_threshold(cutoff: str, target: float, calibration: Calibration, curve: Curve) -> float:
    """The t above which a score is called, for a target probability, precision or recall."""
    if cutoff == "probability" or not len(curve.thresholds):
        return calibration.score_at(min(target, 1 - 1e-12))
    if cutoff == "recall":
        return curve.cutoff_for_recall(target)
    if cutoff == "f1":
        return curve.cutoff_for_best_f1()
    threshold = curve.cutoff_for_precision(target)
    if threshold is None:
        warnings.warn(
            f"held-out precision never reaches {target:g} (at best {curve.precision.max():.2g}), "
            "so the cutoff is above every held-out score",
            stacklevel=3,
        )
        return max(float(curve.thresholds[0]), calibration.score_at(min(target, 1 - 1e-12)))
    return threshold
