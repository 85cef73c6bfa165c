"""Which terms are commoner in a cluster than chance allows."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import gammaln

from vicinal.annotations.gene_sets import GeneSets, incidence


class EnrichedTerm(NamedTuple):
    """One term in one cluster. All counts are of genes that carry any term of its aspect."""

    cluster: int
    term: str
    name: str
    aspect: str
    genes: int
    """Genes of the cluster that carry the term."""
    cluster_size: int
    term_size: int
    fold: float
    p_value: float
    q_value: float


def enriched_terms(
    clusters: ArrayLike, gene_sets: GeneSets, *, max_q: float = 0.05, min_size: int = 3
) -> list[EnrichedTerm]:
    """Test every term in every cluster with the one-sided hypergeometric test.

    The background of a term is the genes that carry any term of its aspect. The q-values are
    Benjamini and Hochberg's, over all tests together.

    Parameters
    ----------
    clusters
        A cluster number, from 0, for each gene of ``gene_sets``. A gene with -1 is in no
        cluster, but in the background.
    max_q
        The false discovery rate.
    min_size
        Terms with fewer genes are not tested.

    Returns
    -------
    The terms that pass, by cluster and then by p-value.
    """
    from scipy.stats import false_discovery_control

    labels = np.asarray(clusters)
    cells = np.c_[labels, np.arange(len(labels))][labels >= 0]
    in_cluster = incidence(cells, (labels.max() + 1, len(labels)))
    in_cluster = in_cluster.astype(np.int64)
    tested = gene_sets.keep_terms(gene_sets.sizes >= min_size)
    if not tested.terms or not cells.size:
        return []
    hits = (in_cluster @ tested.members).toarray()
    drawn, totals = np.zeros((2, *hits.shape), dtype=np.int64)
    for aspect in set(tested.aspects):
        columns = np.array(tested.aspects) == aspect
        annotated = gene_sets.of_aspect(aspect).annotated
        drawn[:, columns], totals[:, columns] = (in_cluster @ annotated)[:, None], annotated.sum()
    sizes = np.broadcast_to(tested.sizes, hits.shape)
    p_values = np.ones(hits.shape)
    some = hits > 0
    p_values[some] = _upper_tail(hits[some], totals[some], sizes[some], drawn[some])
    q_values = false_discovery_control(p_values.ravel()).reshape(hits.shape)
    found = [
        EnrichedTerm(
            int(cell[0]),
            tested.terms[cell[1]],
            tested.term_names[cell[1]],
            tested.aspects[cell[1]],
            int(hits[cell]),
            int(drawn[cell]),
            int(sizes[cell]),
            float(hits[cell] * totals[cell] / (drawn[cell] * sizes[cell])),
            float(p_values[cell]),
            float(q_values[cell]),
        )
        for cell in zip(*np.nonzero(some & (q_values <= max_q)), strict=True)
    ]
    return sorted(found, key=lambda row: (row.cluster, row.p_value, row.term))


def _upper_tail(
    hits: np.ndarray, total: np.ndarray, marked: np.ndarray, drawn: np.ndarray
) -> np.ndarray:
    """P(X >= hits) for all tests at once; SciPy's own takes seconds for an ontology."""
    log_factorial = gammaln(np.arange(total.max() + 1) + 1)

    def log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
        return log_factorial[n] - log_factorial[k] - log_factorial[n - k]

    tail, count = np.zeros(len(hits)), hits.copy()
    last, whole = np.minimum(marked, drawn), log_choose(total, drawn)
    live = np.arange(len(hits))
    while live.size:
        k, size = count[live], marked[live]
        ways = log_choose(size, k) + log_choose(total[live] - size, drawn[live] - k)
        tail[live] += np.exp(ways - whole[live])
        count[live] += 1
        live = live[k < last[live]]
    return np.minimum(tail, 1.0)
