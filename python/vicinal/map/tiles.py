"""Modules that only tile a Gaussian cloud, as a batch, a time course or replicates make one.

A stretched Gaussian has directions in which genes crowd together. Sphering spreads it evenly again,
and leaves a true module tight.
"""

import numpy as np
from scipy.special import betaincinv

from vicinal.arrays import Mask, Singles
from vicinal.map.algebra import some_rows
from vicinal.map.modules import Fit, fit_modules
from vicinal.map.profiles import Profiles, Whitening

_LEADING_AXES = 12
_LARGE = 0.1
_FAINT = 3
"""A typical member's correlation with its module, in standard deviations of chance."""
_MOST_REFITS, _SPARE_MODULES = 3, 5
_FEWEST_GENES, _MOST_GENES, _GENES_PER_AXIS = 30, 1500, 4
_CLOSE, _EXCESS, _LEADING_EXCESS = 1e-3, 1, 3
"""In one cloud, this share of pairs is close. These multiples mean structure, on all axes or on the
leading ones, where a few strays from the modules count for more."""


def survive_sphering(fit: Fit) -> Mask:
    """Whether each module still pays for itself, on the leading axes or on all."""
    counts = _LEADING_AXES, fit.genes.points.shape[1]
    stands = np.any([Fit(fit.genes.sphered(own), fit.weights).stand_alone() for own in counts], 0)
    if not stands.any():
        return stands
    # Sphering also spreads a module that holds many of the genes. Unlike a tile, it has no mirror.
    modules, n = fit.modules, len(fit.weights)
    mirrored = np.sum(fit.genes.points @ modules.centres.T < -np.tanh(modules.means), axis=0)
    return stands | (~_is_faint(fit) & (fit.sizes > _LARGE * n) & (mirrored < _LARGE * fit.sizes))


def without_faint(fit: Fit, survivors: Mask) -> Fit:
    """Drop the doubtful modules whose members barely follow them, as a remnant of depth makes."""
    is_kept = survivors | ~_is_faint(fit)
    return fit if is_kept.all() else Fit(fit.genes, fit.weights[:, is_kept])


def _is_faint(fit: Fit) -> Mask:
    return fit.modules.means * np.sqrt(fit.genes.freedom) < _FAINT


def is_continuum(fit: Fit, survivors: Mask) -> bool:
    """Whether the genes outside the surviving modules are more than one Gaussian cloud."""
    points = fit.genes.points[fit.weights @ survivors < 0.5]
    if len(points) < _FEWEST_GENES:
        return False
    points = points[some_rows(len(points), _MOST_GENES, 0)]
    most, genes = len(points) // _GENES_PER_AXIS, Profiles(points, points, 0)
    tests = (min(_LEADING_AXES, most), _LEADING_EXCESS), (most, _EXCESS)
    return any(_has_close_pairs(genes.sphered(count), excess) for count, excess in tests)


def without_tiles(
    fit: Fit, survivors: Mask, whitening: Whitening, rows: Singles
) -> tuple[Fit, Whitening] | None:
    """Take all but the surviving modules for noise, whiten that, and look again.

    ``None`` if so many outlast the whitening that they were no tiles.
    """
    for _ in range(_MOST_REFITS):
        whitening = whitening.within(fit.genes.points, fit.weights[:, survivors])
        refit, expected = fit_modules(whitening(rows)), survivors.sum()
        if refit is None or refit.weights.shape[1] > 2 * expected + _SPARE_MODULES:
            return None
        fit = refit
        if fit.weights.shape[1] == expected or not (survivors := survive_sphering(fit)).any():
            break
    return fit, whitening


def _has_close_pairs(genes: Profiles, excess: float) -> bool:
    """More of them than random directions would have."""
    half = (genes.freedom - 1) / 2
    r = (genes.points @ genes.points.T)[np.triu_indices(len(genes.points), 1)]
    close, expected = np.sum(r > 1 - 2 * betaincinv(half, half, _CLOSE)), _CLOSE * len(r)
    return bool(close > excess * expected + 3 * np.sqrt(expected))
