"""The odds of an edge against the edges that could take its place.

In a tight module a gene needs a link to some member, and the data barely say to which. Weighed only
against its absence, that link looks certain, and in other samples it is another.
"""

import numpy as np
from scipy import special

from vicinal.arrays import Floats, Indices, Singles
from vicinal.network.problem import Network

_RIVALS = 30
"""A gene's rival partners are sought among so many of its strongest correlations."""


def discount(log_odds: Singles, network: Network) -> None:
    """Lower the log-odds of the network's edges, in place, by what their rivals have for them."""
    problem, edges = network.problem, network.inner_edges
    ends = np.concatenate([edges, edges[:, ::-1]])
    order = np.argsort(ends[:, 0], kind="stable")
    genes, starts = np.unique(ends[order, 0], return_index=True)
    against = np.empty(len(ends))
    for gene, places in zip(genes, np.split(order, starts[1:]), strict=False):
        partners = ends[places, 1]
        strengths = np.abs(problem.correlation[gene])
        strengths[[gene, *partners]] = -1
        count = min(_RIVALS, len(strengths))
        rivals = np.argpartition(strengths, -count)[-count:]
        rivals = rivals[(strengths[rivals] >= 0) & (log_odds[gene, rivals] > -1e8)]
        gains = problem.n_samples / 2 * _swap_gains(problem.correlation, gene, partners, rivals)
        # The search weighed both ends of each rival, and found none better.
        against[places] = np.logaddexp.reduce(gains.clip(max=0), axis=1)
    own = log_odds[*edges.T]
    odds = -special.logsumexp([-own, *against.reshape(2, -1)], axis=0)
    log_odds[*edges.T] = log_odds[*edges[:, ::-1].T] = np.where(own > 1e8, own, odds)


def _swap_gains(correlation: Floats, gene: int, partners: Indices, rivals: Indices) -> Floats:
    """Partners by rivals: by how much the swap lowers the log of the gene's residual variance."""
    inverse = np.linalg.inv(correlation[np.ix_(partners, partners)])
    own, theirs = correlation[partners, gene], correlation[np.ix_(partners, rivals)]
    slopes, their_slopes = inverse @ own, inverse @ theirs
    residual = max(1 - own @ slopes, 1e-9)
    # Leaving a partner out gives back a term of rank one.
    share = 1 / inverse.diagonal()[:, None]
    variance = 1 - (theirs * their_slopes).sum(axis=0) + share * their_slopes**2
    covariance = (
        correlation[gene, rivals] - own @ their_slopes + share * slopes[:, None] * their_slopes
    )
    swapped = residual + share * slopes[:, None] ** 2 - covariance**2 / variance.clip(1e-9)
    return np.log(residual / swapped.clip(1e-9))
