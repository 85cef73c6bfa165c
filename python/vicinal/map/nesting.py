"""The search for modules: among all genes, and then within each large module.

One strong response, such as growth, can gather many complexes into one module. They part again once
that response is taken out.
"""

from collections.abc import Callable

import numpy as np

from vicinal.arrays import Floats, Indices, Singles
from vicinal.map.algebra import row_blocks, some_rows
from vicinal.map.modules import FEWEST_GENES, Fit, fit_modules
from vicinal.map.profiles import Whitening, unit_length
from vicinal.map.tiles import is_continuum, survive_sphering, without_faint, without_tiles

_MOST_GENES = 8000
_FEWEST_TO_DIVIDE = 60
_LEAST_MEMBERSHIP = 1e-3
_SLIGHT_OVERLAP = 1.15


def labels_of(memberships: Floats) -> Indices:
    """The likeliest cluster, or -1 where the background, the last column, is likelier than not."""
    return np.where(memberships[:, -1] > 0.5, -1, memberships[:, :-1].argmax(axis=1))


def find_modules(
    points: Singles, has_clusters: Callable[[], bool], n_jobs: int | None
) -> Floats | None:
    """Memberships, with the background last; ``None`` if chance explains every group.

    ``has_clusters`` is asked when the modules might be mere pieces of one cloud.
    """
    teachers = some_rows(len(points), _MOST_GENES, 0)
    fit, whitening = _fit(rows := unit_length(points[teachers]), n_jobs)
    if fit is None or not ((survivors := survive_sphering(fit)).any() or has_clusters()):
        return None
    overlaps = fit.overlap() > _SLIGHT_OVERLAP
    is_fine = overlaps and is_continuum(fit, survivors)
    if survivors.any() and not overlaps:
        fit = without_faint(fit, survivors)
    elif survivors.any() and not is_fine:
        better = without_tiles(fit, survivors, whitening, rows)
        (fit, whitening), is_fine = better or (fit, whitening), not better
    found = _memberships(points, teachers, fit, whitening)
    labels = labels_of(found)
    parts = [
        _parts(points, own, teachers[labels[teachers] == module], n_jobs, is_fine=is_fine)
        for module, own in enumerate(found.T[:-1])
    ]
    found = np.hstack([*parts, found[:, -1:]])
    is_kept = np.bincount(labels_of(found) + 1, minlength=found.shape[1])[1:] >= FEWEST_GENES
    if not is_kept.any():
        return None
    found[:, -1] += found[:, :-1] @ ~is_kept
    return found[:, np.append(is_kept, True)]


def _parts(
    points: Singles, memberships: Floats, members: Indices, n_jobs: int | None, *, is_fine: bool
) -> Floats:
    """A module's memberships, shared among the modules within it and, last, the rest of it.

    They are learnt from ``members``. A continuum ``is_fine`` to cut anywhere; otherwise some
    part must survive sphering.
    """
    if len(members) < _FEWEST_TO_DIVIDE:
        return memberships[:, None]
    near = np.union1d(members, np.flatnonzero(memberships > _LEAST_MEMBERSHIP))
    centre = unit_length(points[members].sum(axis=0, keepdims=True))
    rest = points[near] - points[near] @ centre.T * centre
    teachers = np.searchsorted(near, members)
    fit, whitening = _fit(unit_length(rest[teachers]), n_jobs)
    if fit is None or not (is_fine or survive_sphering(fit).any()):
        return memberships[:, None]
    inner = _memberships(rest, teachers, fit, whitening)
    shares = np.tile(np.eye(inner.shape[1])[-1], (len(points), 1))
    shares[near] = inner
    return shares * memberships[:, None]


def _fit(rows: Singles, n_jobs: int | None) -> tuple[Fit | None, Whitening]:
    whitening = Whitening.of(rows, n_jobs)
    return fit_modules(whitening(rows)), whitening


def _memberships(points: Singles, teachers: Indices, fit: Fit, whitening: Whitening) -> Floats:
    """Of every row, in the modules that were fitted to the rows ``teachers``."""
    modules, fitted = fit.finished()
    found = np.empty((len(points), fitted.shape[1]))
    found[teachers] = fitted
    others = np.setdiff1d(np.arange(len(points)), teachers)
    for block in row_blocks(len(others), max(points.shape[1], fitted.shape[1])):
        found[others[block]] = modules.memberships(whitening(unit_length(points[others[block]])))
    return found
