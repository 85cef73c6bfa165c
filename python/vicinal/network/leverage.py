"""Charges for the pairs whose correlation rests on a few samples, as it can in sparse counts."""

import numpy as np

from vicinal.arrays import Floats, Indices

_BLOCK = 512
_LEAST_EVIDENCE = 6.0
"""A pair whose n r² is below this is no edge, charged or not."""


def charges(values: Floats, correlation: Floats, n_samples: float) -> tuple[Indices, Floats]:
    """Pairs i < j, and the log-likelihood that each loses once its own variance is used.

    Among Gaussian genes the mean of z_i² z_j² is 1 + 2r². Where it is f times that, r² counts as
    r² / f.
    """
    squares = np.square(np.nan_to_num(values), dtype=np.float32)
    # What all pairs share is already in the effective number of samples.
    usual = np.square(squares.mean(axis=0)).sum()
    found = []
    for start in range(0, len(values), _BLOCK):
        shares = np.square(correlation[start : start + _BLOCK, start:])
        pairs = np.argwhere(np.triu(shares > _LEAST_EVIDENCE / n_samples, 1))
        share = shares[*pairs.T]
        moments = (squares[start : start + _BLOCK] @ squares[start:].T)[*pairs.T]
        excess = np.maximum(moments / usual / (1 + 2 * share), 1)
        lost = n_samples / 2 * (np.log1p(-share / excess) - np.log1p(-share))
        found.append((pairs[lost > 0.1] + start, lost[lost > 0.1]))
    charged, losses = zip(*found, strict=True)
    return np.concatenate(charged), np.concatenate(losses)
