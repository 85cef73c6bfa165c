"""Samples that repeat one another, exactly or nearly. Genes are rows."""

import numpy as np
from scipy import sparse

from vicinal.arrays import Floats
from vicinal.expression import group_means
from vicinal.stats.correlation import MIN_OVERLAP, standardize, unit_rows

_SAME, _DIFFERENT = 0.85, 0.75
"""Replicates are correlated above the first, and hardly any samples lie between the two."""
_LARGEST_GROUP = 6
"""A larger one is a batch, within which the genes still vary."""
_MOST_COMPARED = 4000


def merge_replicates(profiles: Floats) -> Floats:
    """With one column for each group of samples that repeat one another."""
    profiles = _without_copies(profiles)
    n_genes, n_samples = profiles.shape
    # Among more genes, whitening does this job and keeps what the replicates' differences show.
    if n_genes >= 2 * n_samples or n_samples > _MOST_COMPARED:
        return profiles
    values = standardize(profiles)
    samples = unit_rows(np.nan_to_num(values.T).astype(np.float32))
    likeness = samples @ samples.T
    np.fill_diagonal(likeness, 0)
    n_same = np.count_nonzero(is_same := likeness > _SAME)
    if n_same < n_samples / 2 or np.count_nonzero(likeness > _DIFFERENT) > 1.1 * n_same:
        return profiles
    n_groups, groups = sparse.csgraph.connected_components(sparse.csr_array(is_same))
    if n_groups < 2 * MIN_OVERLAP or np.bincount(groups).max() > _LARGEST_GROUP:
        return profiles
    return group_means(values.T, groups, n_groups).T


def _without_copies(profiles: Floats) -> Floats:
    """Samples that agree in every gene are one, unless the values are so few that they might."""
    n_samples, probe = profiles.shape[1], profiles[:: max(1, len(profiles) // 8)]
    if len(np.unique(np.nansum(probe / 16, axis=0))) == n_samples:
        return profiles
    firsts = {sample.tobytes(): place for place, sample in reversed(list(enumerate(profiles.T)))}
    distinct = profiles[:, sorted(firsts.values())]
    if not MIN_OVERLAP <= len(firsts) < n_samples:
        return profiles
    # The chance that two samples agree, were the genes independent.
    tallies = (np.unique(gene, return_counts=True)[1] for gene in distinct[:200])
    log_chance = sum(np.log(np.square(tally / len(firsts)).sum()) for tally in tallies)
    return distinct if log_chance < -3 * np.log(n_samples) else profiles
