"""Dealing rows into folds."""

import numpy as np
from numpy.typing import ArrayLike

from vicinal.arrays import Indices, Mask


def stratified_order(classes: ArrayLike, seed: int) -> Indices:
    """The rows class by class, shuffled within each."""
    classes = np.asarray(classes)
    shuffled = np.random.default_rng(seed).permutation(len(classes))
    return shuffled[np.argsort(classes[shuffled], kind="stable")]


def stratified_folds(
    classes: ArrayLike, n_folds: int, seed: int, groups: ArrayLike | None = None
) -> Indices:
    """Each row's fold, with every class spread evenly. Small ``groups`` count as one row."""
    if groups is not None:
        _, firsts, members = np.unique(np.asarray(groups), return_index=True, return_inverse=True)
        return stratified_folds(np.asarray(classes)[firsts], n_folds, seed)[members]
    order = stratified_order(classes, seed)
    folds = np.empty(len(order), dtype=np.intp)
    folds[order] = np.arange(len(order)) % n_folds
    return folds


def stratified_share(
    classes: ArrayLike, share: float, seed: int, groups: ArrayLike | None = None
) -> Mask:
    """Marks that share of every class, chosen at random. Small ``groups`` count as single rows."""
    if groups is not None:
        _, firsts, members = np.unique(np.asarray(groups), return_index=True, return_inverse=True)
        return stratified_share(np.asarray(classes)[firsts], share, seed)[members]
    order = stratified_order(classes, seed)
    chosen = np.empty(len(order), dtype=bool)
    chosen[order] = np.diff(np.floor(np.arange(len(order) + 1) * share)) > 0
    return chosen


def grouped_folds(groups: ArrayLike, n_folds: int, seed: int) -> Indices:
    """Each row's fold, with whole groups kept together and the folds about equal in rows."""
    _, members, sizes = np.unique(np.asarray(groups), return_inverse=True, return_counts=True)
    # Largest first keeps the folds level; the jitter makes each seed's folds different.
    jittered = sizes * np.random.default_rng(seed).uniform(0.5, 1.5, len(sizes))
    loads, fold_of = [0] * n_folds, np.empty(len(sizes), dtype=np.intp)
    for group in np.argsort(-jittered):
        fold_of[group] = lightest = loads.index(min(loads))
        loads[lightest] += int(sizes[group])
    return fold_of[members]
