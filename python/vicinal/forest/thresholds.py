"""The cutoff t, from held-out scores."""

from vicinal.errors import InputError
from vicinal.forest.model import ClassModel

CUTOFFS = ("probability", "precision", "recall", "f1")


def choose_threshold(cutoff: str, target: float, model: ClassModel) -> float:
    """The t above which a score is called, for a target probability, precision or recall."""
    if cutoff != "probability":
        curve = model.held_out_curve()
        if cutoff == "precision":
            support = model.support()
            if (threshold := support.curve(curve).cutoff_for_precision(target)) is None:
                raise InputError(str(support.shortfall(curve, target)))
            return threshold
        if len(curve.thresholds):
            is_recall = cutoff == "recall"
            return curve.cutoff_for_recall(target) if is_recall else curve.cutoff_for_best_f1()
    return model.calibration.score_at(min(target, 1 - 1e-12))
