"""Telling counts from intensities, and either from their logarithms, by the values alone."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

from vicinal.arrays import Floats
from vicinal.errors import InputError

type Kind = Literal["auto", "counts", "log-counts", "intensities", "log-intensities", "prepared"]
KINDS: tuple[str, ...] = get_args(Kind.__value__)

LEAST_GENES = 10
"""Fewer say too little about their kind, and about the depth of a sample."""

_INSPECTED_CELLS = 200_000
_INSPECTED_GENES = 300
_BASES = (2, math.e, 10)
_SPARSE = 0.3
"""With more zeros than this, dividing by depth does not remove it."""
_WIDE = 0.5
"""The standard deviation of the genes' log abundances in anything measured across a genome."""
_LOWEST_SIGNAL, _USUAL_SIGNAL = 50, 3000
"""A spectrometer reports more than these. Reads run down to 1, and alignment scores are lower."""


@dataclass(frozen=True)
class Scale:
    """What the values are, and how to get back what was measured.

    Attributes
    ----------
    base, pseudocount
        The values are log(x + pseudocount) to this base; ``None`` if they are not logged.
    per_read
        For counts that were divided by their depth, what one read became in each sample.
    zeros_are_gaps
        For intensities, whether zero stands for "not quantified".
    """

    kind: Kind
    base: float | None = None
    pseudocount: float = 1.0
    per_read: Floats | None = None
    zeros_are_gaps: bool = False

    def unlogged(self, values: Floats) -> Floats:
        return values if self.base is None else self.base**values - self.pseudocount

    def counts(self, values: Floats) -> Floats:
        amounts = self.unlogged(values)
        return np.rint(amounts if self.per_read is None else amounts / self.per_read).clip(0)


def find_scale(values: Floats, kind: Kind) -> Scale:
    """The scale of the values: of the stated kind or, for "auto", of whichever they prove to be."""
    if kind == "prepared" or (kind == "auto" and len(values) < LEAST_GENES):
        return Scale("prepared")
    wanted = max(_INSPECTED_GENES, _INSPECTED_CELLS // values.shape[1])
    some = values[:: max(1, len(values) // wanted)]
    some = some[np.isfinite(some).any(axis=1)]
    lowest = np.fmin.reduce(values, axis=None)
    if kind == "auto":
        is_possible = len(some) >= LEAST_GENES and lowest >= -1 and np.nanmax(some) < 1e30
        return _recognised(values, some, lowest) if is_possible else Scale("prepared")
    if lowest < 0 and kind in ("counts", "intensities"):
        raise InputError(f"{kind} cannot be negative, and one value is {lowest:g}")
    match kind:
        case "counts":
            return Scale(kind)
        case "intensities":
            return Scale(kind, zeros_are_gaps=_are_signals(some))
        case "log-intensities":
            return Scale(kind, zeros_are_gaps=True)
    if np.fmax.reduce(values, axis=None) > 64:
        raise InputError("these values are too large to be the logarithms of counts")
    return _logged_counts(some) or _divided_counts(values, some) or Scale(kind, base=2)


def _recognised(values: Floats, some: Floats, lowest: float) -> Scale:
    positive = some[some > 0]
    if not positive.size or _are_peaks(some):
        return Scale("prepared")
    is_whole = np.mean(positive == np.rint(positive)) > 0.4  # estimated counts have some fractions
    is_strong = _are_signals(some) and not _are_per_million(values)
    has_zeros = lowest == 0
    if is_whole and lowest >= 0 and not (is_strong and (has_zeros or np.median(positive) > 1e5)):
        return Scale("counts" if _are_counts(some) else "prepared")
    if (scale := _logged_counts(some)) and _are_counts(scale.counts(some)):
        return scale
    if lowest < 0:
        return Scale("prepared")
    if has_zeros and (scale := _divided_counts(values, some)):
        if np.mean(some == 0) > _SPARSE and _are_counts(scale.counts(some)):
            return scale
        if scale.base:
            return Scale("prepared")
    measured = np.where(some > 0, some, np.nan)[(some > 0).sum(axis=1) > 1]
    if len(measured) < LEAST_GENES:
        return Scale("prepared")
    if positive.max() > 64:
        is_plausible = len(values) >= 200 or np.median(positive) > 1000
        if is_plausible and _are_intensities(np.log(measured), has_zeros and is_strong):
            return Scale("intensities", zeros_are_gaps=is_strong)
        return Scale("prepared")
    spread = np.median(np.nanstd(measured, axis=1))
    if has_zeros and _lowest_positive(some) > max(2, 4 * spread):
        if any(_are_per_million(base ** values[:, :20] - 1) for base in _BASES):
            return Scale("prepared")
        return Scale("log-intensities", zeros_are_gaps=True)
    return Scale("log-intensities" if not has_zeros and _follow_loading(measured) else "prepared")


def _are_peaks(some: Floats) -> bool:
    """In elution profiles even abundant proteins lie in a few neighbouring fractions. There the
    amount in a fraction is the signal, and zero is zero."""
    amounts = np.nan_to_num(some).clip(0)
    totals = amounts.sum(axis=1)
    least = np.quantile(totals, 0.75)
    amounts = amounts[(totals > 0) & (totals >= least)]
    occupied = amounts.sum(axis=1) ** 2 / np.square(amounts).sum(axis=1) / amounts.shape[1]
    empty = np.mean(amounts <= amounts.max(axis=1, keepdims=True) / 100)
    amounts -= amounts.mean(axis=1, keepdims=True)
    smoothness = (amounts[:, 1:] * amounts[:, :-1]).sum(axis=1) / np.square(amounts).sum(axis=1)
    return bool(empty > 0.2 and np.nanmedian(smoothness) > max(0.35, 1.3 * np.median(occupied)))


def _are_signals(some: Floats) -> bool:
    is_high = _lowest_positive(some) > _LOWEST_SIGNAL
    return is_high and bool(np.median(some[some > 0]) > _USUAL_SIGNAL)


def _are_per_million(values: Floats) -> bool:
    return np.allclose(np.nansum(values[:, :20], axis=0), 1e6, rtol=0.01)


def _lowest_positive(values: Floats) -> float:
    positive = values[values > 0]
    return float(np.quantile(positive, 0.002)) if positive.size else 0.0


def _are_counts(whole: Floats) -> bool:
    """Unlike marks, ratings and genotypes, reads have no ceiling and at least Poisson's noise."""
    whole = whole[np.nanstd(whole, axis=1) > 0]
    if len(whole) < LEAST_GENES // 2 or np.mean(np.nanmax(whole, axis=1) == np.nanmax(whole)) > 0.3:
        return False
    means, spreads = np.nanmean(whole, axis=1), np.nanstd(whole, axis=1)
    n_samples = whole.shape[1]
    if np.quantile(spreads**2 / means, 0.75) < 0.8 * (1 - 1 / n_samples):
        return False
    # A count's skewness is at least its coefficient of variation.
    is_skewed = np.median(_skewness(whole) / (spreads / means)) > 0.5
    return bool(is_skewed or np.log(means).std() > _WIDE)


def _are_intensities(logs: Floats, has_gaps: bool) -> bool:
    """Abundances differ by orders of magnitude, and vary by a share of themselves."""
    levels, spreads = np.nanmedian(logs, axis=1), np.nanstd(logs, axis=1)
    is_wide = levels.std() > max(_WIDE, np.median(spreads) / 2)
    return bool(has_gaps or is_wide or (levels.min() > math.log(1e4) and spreads.min() > 0.1))


def _skewness(values: Floats) -> Floats:
    centred = values - np.nanmean(values, axis=1, keepdims=True)
    return np.nanmean(centred**3, axis=1) / np.nanmean(centred**2, axis=1) ** 1.5


def _follow_loading(logs: Floats) -> bool:
    """Whether logged abundances all rise and fall with the amount of each sample."""
    logs = logs[:, np.isfinite(logs).any(axis=0)]
    levels = np.nanmean(logs, axis=1, keepdims=True)
    changes = logs - levels
    loading = np.nanmedian(changes, axis=0)
    spread = np.median(np.nanstd(changes, axis=1))
    if len(logs) < 2 * LEAST_GENES or levels.std() <= spread or loading.std() <= spread / 3:
        return False
    slopes = np.nan_to_num(changes) @ loading / (loading @ loading)
    return bool(np.quantile(slopes, 0.15) > 0.4)


def _logged_counts(some: Floats) -> Scale | None:
    """The logarithm, if any, that turns back into whole numbers as far as rounding lets one see."""
    values = some[np.isfinite(some)]
    if not values.size or values.max() > 64:
        return None
    exact = (d for d in range(1, 5) if np.allclose(values, values.round(d), rtol=2e-7, atol=0))
    rounding = 10.0 ** -next(exact, 5) / 2
    for base in _BASES:
        amounts = base**values
        slack = amounts * math.log(base) * rounding * 1.1
        testable = (slack < 0.15) & (values != 0)
        for pseudocount in (1, 0.5):
            counts = amounts[testable] - pseudocount
            is_near = (abs(counts - np.rint(counts)) <= slack[testable]) & (counts > -0.25)
            if len(counts) >= 20 and is_near.mean() > 0.95:
                return Scale("log-counts", base, pseudocount)
    return None


def _divided_counts(values: Floats, some: Floats) -> Scale | None:
    """Counts per so many reads, logged or not: multiples of each sample's smallest value."""
    smallest = np.min(values, axis=0, where=values > 0, initial=np.inf)
    smallest[np.isinf(smallest)] = 1
    for base in (None, *(_BASES if np.nanmax(some) <= 64 else ())):
        scale = Scale("log-counts" if base else "counts", base)
        per_read = scale.unlogged(smallest)
        reads = (scale.unlogged(some) / per_read)[some > 0]
        single, several = reads[reads < 1.5], reads[(reads >= 1.5) & (reads < 6.5)]
        is_near = abs(several - np.rint(several)) < 0.15
        if (
            len(several) >= 10
            and is_near.mean() > 0.9
            and np.sum(single > 1.001) <= len(single) / 10
        ):
            return Scale(scale.kind, base, per_read=per_read)
    return None
