"""Exact answers on four genes, by enumeration. Nothing here calls the package."""

import itertools
import math
from functools import cache

import networkx as nx
import numpy as np
from scipy import stats
from scipy.special import gammaln, logsumexp, multigammaln

from tests.reference import network as reference

SIZE, N = 4, 24
S = np.array([[1, 0.6, 0.45, 0.1], [0.6, 1, 0.5, 0.3], [0.45, 0.5, 1, -0.2], [0.1, 0.3, -0.2, 1]])
PAIRS = list(itertools.combinations(range(SIZE), 2))
GRAPHS = [frozenset(p for k, p in enumerate(PAIRS) if code >> k & 1) for code in range(64)]
CONCENTRATIONS = np.array([0.5, 0.7, 1, 1.4, 2, 3, 4, 6, 10, 16, 32, 128])


def as_graph(edges):
    graph = nx.empty_graph(SIZE)
    graph.add_edges_from(edges)
    return graph


def log_prior(prior, edges):
    """Of a `NetworkPrior`, with whatever it learns summed out."""
    graph, m, pairs = as_graph(edges), len(edges), len(PAIRS)
    degrees = np.array([degree for _, degree in graph.degree])
    too_dense = degrees.max() > (prior.max_degree or SIZE)
    if too_dense or set(prior.forced) - edges or set(prior.forbidden) & edges:
        return -math.inf
    if prior.density is None:
        total = gammaln(m + 1) - m * math.log(pairs)
    else:
        total = m * math.log(prior.density / (1 - prior.density))
    total -= prior.degree_penalty * (degrees * (degrees - 1) / 2).sum()
    total -= prior.triangles * sum(not set(graph[i]) & set(graph[j]) for i, j in edges)
    total -= prior.trees * len(nx.cycle_basis(graph))
    total += sum(math.log(odds) for pair, odds in (prior.edge_odds or {}).items() if pair in edges)
    power = 0.5 if prior.hubs and prior.modules else 1
    if prior.hubs:
        a = CONCENTRATIONS if prior.hubs is True else np.array([prior.hubs])
        ends = (gammaln(degrees[:, None] + a) - gammaln(a)).sum(axis=0)
        evenly = gammaln(SIZE * a + 2 * m) - gammaln(SIZE * a) - 2 * m * math.log(SIZE)
        total += logsumexp(power * (ends - evenly))
    if prior.modules is True:
        total += logsumexp(
            [
                gammaln(np.bincount(z)).sum() + power * _module_weight(z, edges)
                for z in _partitions()
            ]
        )
    elif prior.modules:
        total += power * _module_weight(prior.modules, edges)
    return total


def _partitions():
    labelings = itertools.product(range(SIZE), repeat=SIZE)
    return [z for z in labelings if all(z[k] <= max(z[:k], default=-1) + 1 for k in range(SIZE))]


def _module_weight(labels, edges):
    inside = sum(labels[i] == labels[j] for i, j in edges)
    between = len(edges) - inside
    pairs_between = sum(labels[i] != labels[j] for i, j in PAIRS)
    pairs_inside = len(PAIRS) - pairs_between + pairs_between / 8
    return (
        gammaln(inside + 1) + gammaln(between + 1) - gammaln(len(edges) + 2)
        + inside * math.log(len(PAIRS) / max(pairs_inside, 1))
        + between * math.log(len(PAIRS) / max(pairs_between, 1))
    )  # fmt: skip


@cache
def fitted(edges):
    return reference.fit(S.tolist(), edges, tol=1e-5)


def profile_likelihoods():
    """What Metropolis weighs: the likelihood at its maximum."""
    return np.array([-N / 2 * fitted(edges)[2] for edges in GRAPHS])


def flat_evidences(scales):
    """What hybrid dynamics weighs: the G-Wishart constant I_G(n + 2, nS), times the density of
    each edge's entry. It has a closed form on chordal graphs; the others are NaN."""

    def complete(nodes):
        nodes, dof = list(nodes), N + 1 + len(nodes)
        if not nodes:
            return 0.0
        log_det = np.linalg.slogdet(N * S[np.ix_(nodes, nodes)] / 2)[1]
        return multigammaln(dof / 2, len(nodes)) - dof / 2 * log_det

    def constant(graph):
        if not graph:
            return 0.0
        for node in graph:
            around = list(graph[node])
            if all(graph.has_edge(*pair) for pair in itertools.combinations(around, 2)):
                rest = constant(graph.subgraph(set(graph) - {node}))
                return rest + complete([node, *around]) - complete(around)
        return math.nan

    def density(i, j):
        return math.log(N / (2 * math.pi * scales[i] * scales[j])) / 2

    return np.array([constant(as_graph(E)) + sum(density(*pair) for pair in E) for E in GRAPHS])


@cache
def slab_evidences(slab, draws=8000):
    """What Gibbs weighs: the likelihood integrated over its prior, by importance sampling."""
    evidences = []
    for seed, edges in enumerate(GRAPHS):
        M, V, _ = map(np.array, fitted(edges))
        a, b = np.array([(i, i) for i in range(SIZE)] + list(edges)).T
        half = np.where(a == b, 0.5, 1)
        curvature = V[np.ix_(a, a)] * V[np.ix_(b, b)] + V[np.ix_(a, b)] * V[np.ix_(b, a)]
        spread = np.linalg.inv(N * np.outer(half, half) * curvature)
        proposal = stats.multivariate_t(M[a, b], spread, df=8, seed=seed)
        entries = proposal.rvs(draws)
        matrices = np.zeros((draws, SIZE, SIZE))
        matrices[:, a, b] = matrices[:, b, a] = entries
        spectra = np.linalg.eigvalsh(matrices)
        inside = spectra[:, 0] > 0
        entries, matrices = entries[inside], matrices[inside]
        log_weights = (
            N / 2 * (np.log(spectra[inside]).sum(axis=1) - (matrices * S).sum(axis=(1, 2)))
            - entries[:, :SIZE].sum(axis=1) / 2
            + _log_slab(entries[:, SIZE:], slab)
            - proposal.logpdf(entries)
        )
        evidences.append(logsumexp(log_weights))
    return np.array(evidences)


def _log_slab(couplings, scale):
    """Student's t with two degrees of freedom; without a scale, averaged over that of its prior."""
    quantiles = (np.arange(24) + 0.5) / 24
    inverse = stats.gamma(2, scale=1 / 0.08).ppf(quantiles) if scale is None else [scale**-2]
    densities = [np.prod(np.sqrt(v / (2 + v * couplings**2) ** 3), axis=1) for v in inverse]
    return np.log(np.mean(densities, axis=0))


def distance(sampled, log_evidences, prior, edge_cost):
    """The total variation between the sampled graphs and the exact posterior, among the graphs
    whose evidence is known."""
    known = ~np.isnan(log_evidences)
    log_weights = log_evidences + [log_prior(prior, E) - edge_cost * len(E) for E in GRAPHS]
    exact = np.exp(log_weights[known] - logsumexp(log_weights[known]))
    visits = np.bincount(sampled, minlength=len(GRAPHS))[known]
    return np.abs(visits / visits.sum() - exact).sum() / 2
