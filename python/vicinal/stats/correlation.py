"""Correlation that respects gaps, and the rank transform. Each row is one profile."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

from vicinal._core import pairs as _core
from vicinal.arrays import Floats, Singles, singles
from vicinal.runtime import control

MIN_OVERLAP = 5
"""Fewer shared points than this say nothing: two or three always lie near a line."""


def standardize(profiles: ArrayLike) -> Floats:
    """Give each row mean 0 and variance 1. Gaps stay NaN, and a constant row becomes all NaN."""
    values = np.array(profiles, dtype=np.float64, order="C")
    gaps = ~np.isfinite(values)
    if has_gaps := gaps.any():
        values[gaps] = np.nan
    counts = values.shape[1] - gaps.sum(axis=1, keepdims=True)
    high = np.fmax.reduce(values, axis=1, keepdims=True, initial=-np.inf)
    low = np.fmin.reduce(values, axis=1, keepdims=True, initial=np.inf)
    with np.errstate(divide="ignore", invalid="ignore"):
        # Scaling first keeps the squares finite in any unit of measurement.
        values /= np.maximum(np.abs(high), np.abs(low))
        values -= (np.nansum if has_gaps else np.sum)(values, axis=1, keepdims=True) / counts
        if has_gaps:
            values[gaps] = 0
        values /= np.sqrt(np.einsum("ij,ij->i", values, values)[:, None] / counts)
    values[gaps | ~(high > low)] = np.nan
    return values


def unit_rows[T: np.floating](profiles: NDArray[T]) -> NDArray[T]:
    """Each row at length 1, so that products of centred rows are correlations. Zeros stay."""
    lengths = np.sqrt(np.einsum("ij,ij->i", profiles, profiles))
    return profiles / np.where(lengths > 0, lengths, 1)[:, None]


def principal_axes(profiles: Floats, count: int | None = None) -> tuple[Floats, Floats]:
    """The largest eigenvalues among the columns, and their axes as columns; by default all."""
    from scipy.linalg import eigh

    is_wide = profiles.shape[1] > len(profiles)
    gram = profiles @ profiles.T if is_wide else profiles.T @ profiles
    if count is None:
        spectrum, axes = eigh(gram, driver="evd")
    else:
        spectrum, axes = eigh(gram, subset_by_index=[len(gram) - count, len(gram) - 1])
    return spectrum[::-1].clip(0), (unit_rows(axes.T @ profiles).T if is_wide else axes)[:, ::-1]


def ranks(profiles: ArrayLike) -> Floats:
    """Each row's ranks from 1, with ties averaged. Gaps stay NaN."""
    values = np.ascontiguousarray(profiles, dtype=np.float64)
    order = np.argsort(values, axis=1)
    ordered = np.take_along_axis(values, order, axis=1)
    is_first = np.ones(values.shape, dtype=bool)
    is_first[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    starts = np.flatnonzero(is_first)
    ties = np.diff(starts, append=values.size)
    means = np.repeat(starts % max(values.shape[1], 1) + (ties + 1) / 2, ties)
    found = np.empty_like(values)
    np.put_along_axis(found, order, means.reshape(values.shape), axis=1)
    return np.where(np.isnan(values), np.nan, found)


def normal_scores(profiles: ArrayLike) -> Floats:
    """The rank transform: each value becomes the normal quantile of its rank within its row."""
    from scipy.special import ndtri

    ranked = ranks(profiles)
    return ndtri(ranked / (np.isfinite(ranked).sum(axis=1, keepdims=True) + 1))


def correlations(
    rows: NDArray[np.floating],
    columns: NDArray[np.floating],
    min_overlap: int = MIN_OVERLAP,
    n_jobs: int | None = -1,
) -> Singles:
    """Pearson's correlation of each of ``rows`` with each of ``columns``, on the points both have.

    Profiles must be standardised first, as the arithmetic is in single precision. A correlation is
    NaN when the two share fewer than ``min_overlap`` points, or when either is constant on them.
    """
    found = np.empty((len(rows), len(columns)), np.float32)
    if found.size:
        _core.correlations(control(n_jobs), singles(rows), singles(columns), min_overlap, found)
    return found


def paired_correlations(
    rows: NDArray[np.floating],
    columns: NDArray[np.floating],
    pairs: tuple[NDArray[np.integer], NDArray[np.integer]],
    min_overlap: int = MIN_OVERLAP,
    n_jobs: int | None = -1,
) -> Singles:
    """``correlations(rows, columns)[pairs]``, without the matrix."""
    order = np.argsort(pairs[0].astype(np.int64) * len(columns) + pairs[1], kind="stable")
    first, second = (ends[order].astype(np.uint32) for ends in pairs)
    found = np.empty(len(order), np.float32)
    if found.size:
        found[order] = _core.paired_correlations(
            control(n_jobs), singles(rows), singles(columns), min_overlap, first, second
        )
    return found
