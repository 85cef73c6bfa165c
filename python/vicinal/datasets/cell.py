"""The hidden truth of a simulated organism: complexes, pathways, domains and who binds whom."""

from dataclasses import dataclass

import numpy as np

from vicinal.arrays import Floats, Indices

N_COMPARTMENTS = 8


@dataclass(frozen=True)
class Cell:
    """Arrays with an entry for each protein, and lists of pairs as two columns.

    Attributes
    ----------
    module
        The members of a complex share one; any other protein has its own.
    domains
        Rows of a protein and one of its domains.
    binding_domains, interactions
        The pairs of domains that can bind, and of proteins that do.
    """

    module: Indices
    pathway: Indices
    compartment: Indices
    log_abundance: Floats
    domains: Indices
    binding_domains: Indices
    interactions: Indices

    def __len__(self) -> int:
        return len(self.module)


def simulate_cell(n_proteins: int, rng: np.random.Generator) -> Cell:
    """Half the proteins form complexes; other pairs bind by domains, pathways or chance."""
    sizes = np.minimum(1 + rng.geometric(0.25, n_proteins), 14)
    sizes = sizes[np.cumsum(sizes) <= n_proteins // 2]
    module = np.repeat(np.arange(len(sizes)), sizes)
    module = rng.permutation(np.r_[module, len(sizes) + np.arange(n_proteins - len(module))])
    pathway = rng.integers(max(2, n_proteins // 40), size=n_proteins)[module]
    home = rng.integers(N_COMPARTMENTS, size=n_proteins)
    compartment = np.where(rng.random(n_proteins)[module] < 0.7, home[pathway], home[module])

    n_domains = n_proteins // 2
    owners = np.repeat(np.arange(n_proteins), rng.poisson(1.3, n_proteins))
    domains = np.unique(np.c_[owners, rng.integers(n_domains, size=len(owners))], axis=0)
    binding_domains = rng.integers(n_domains, size=(n_domains // 2, 2))
    carriers = members_of(domains[:, 1], n_domains, domains[:, 0])
    able = [(a, b) for x, y in binding_domains for a in carriers[x] for b in carriers[y]]
    interactions = [
        thinned(pairs_within(module), 0.75, rng),
        thinned(np.array(able).reshape(-1, 2), 0.15, rng),
        thinned(pairs_within(pathway), 0.015, rng),
        rng.integers(n_proteins, size=(n_proteins // 5, 2)),
    ]
    return Cell(
        module=module,
        pathway=pathway,
        compartment=compartment,
        log_abundance=rng.normal(3.3, 0.6, n_proteins)[module] + rng.normal(0, 0.4, n_proteins),
        domains=domains,
        binding_domains=binding_domains,
        interactions=distinct_pairs(np.concatenate(interactions)),
    )


def members_of(labels: Indices, n_labels: int, items: Indices) -> list[Indices]:
    """The items that carry each label."""
    ends = np.cumsum(np.bincount(labels, minlength=n_labels))
    return np.split(items[np.argsort(labels, kind="stable")], ends[:-1])


def pairs_within(labels: Indices) -> Indices:
    """Every pair of proteins that share a label."""
    groups = [g for g in members_of(labels, 0, np.arange(len(labels))) if len(g) > 1]
    return np.concatenate([group[np.transpose(np.triu_indices(len(group), 1))] for group in groups])


def thinned(rows: Indices, share: float, rng: np.random.Generator) -> Indices:
    """Each row, with probability ``share``."""
    return rows[rng.random(len(rows)) < share]


def distinct_pairs(pairs: Indices) -> Indices:
    """Without repeats and self pairs, the lower index first."""
    return np.unique(np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1), axis=0)
