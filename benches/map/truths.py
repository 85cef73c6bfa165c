"""Real expression data with known groups of genes, and how those judge a set of modules."""

from dataclasses import dataclass

import numpy as np
import polars as pl
from scipy import sparse

from benches.harness import data_dir
from vicinal.annotations import GeneSets, read_gene_sets
from vicinal.io.matrices import read_matrix
from vicinal.preparation import prepare

GO = "expression/human_go_bp_cc_symbols.gmt.gz"
COMPLEXES = "yeast/gold/CYC2008_complex.tab"
# The matrix, the truth, and how many top genes are kept.
SOURCES = {
    "mouse liver; GO": ("expression/LiverMale3600.csv.gz", GO, None),
    "yeast96; complexes": ("expression/yeast96_raw_counts.tsv.gz", COMPLEXES, None),
    "PBMC; GO": ("expression/pbmc1k_v2", GO, 3000),
    "B. subtilis; regulons": (
        "networks/bsubtilis/expression.tsv.gz",
        "networks/bsubtilis/regulation.tsv",
        None,
    ),
    "E. coli; regulons": (
        "networks/ecoli/expression.tsv.gz",
        "networks/ecoli/regulation.tsv",
        None,
    ),
    "Gasch; complexes": ("yeast/expression/gasch2000_stress.tsv.gz", COMPLEXES, None),
    "LCL proteins; complexes": (
        "networks/lcl_protein/expression.tsv.gz",
        "networks/lcl_protein/groups.tsv",
        None,
    ),
}
_FEWEST_GENES = 5
_SHUFFLES = 5


@dataclass(frozen=True)
class Case:
    """Prepared genes by samples, and genes by known groups."""

    values: np.ndarray
    known: sparse.csr_array

    @classmethod
    def of(cls, name: str) -> Case:
        matrix, truth, top = SOURCES[name]
        data = read_matrix(data_dir() / matrix, duplicates="mean")
        prepared = prepare(data.values, top_genes=top)
        varies = np.nanstd(prepared.values, axis=1) > 0
        genes = data.symbols if "liver" in name else data.genes
        members = (
            _groups(truth).align([genes[row].upper() for row in prepared.kept[varies]]).members
        )
        return cls(prepared.values[varies], members[:, members.sum(axis=0) >= _FEWEST_GENES])

    def score(self, modules: sparse.csr_array) -> float:
        """The harmonic mean of recovery and relevance by best Jaccard index (Saelens et al. 2018).

        ``modules`` is genes by modules, which may overlap. Only genes in a known group count.
        """
        modules = modules.multiply(self.known.sum(axis=1)[:, None] > 0).tocsr()
        modules = modules[:, modules.sum(axis=0) >= _FEWEST_GENES].astype(np.int64)
        if not modules.shape[1]:
            return 0.0
        both = (modules.T @ self.known).toarray()
        jaccard = both / (modules.sum(axis=0)[:, None] + self.known.sum(axis=0) - both)
        return float(2 / (1 / jaccard.max(axis=0).mean() + 1 / jaccard.max(axis=1).mean()))

    def chance(self, modules: sparse.csr_array) -> float:
        """The score of modules of the same sizes, with the genes shuffled."""
        orders = (np.random.default_rng(s).permutation(len(self.values)) for s in range(_SHUFFLES))
        return float(np.mean([self.score(modules[order]) for order in orders]))


def members_of(labels: np.ndarray) -> sparse.csr_array:
    """Genes by modules; a label of -1 is in none."""
    return sparse.csr_array(labels[:, None] == np.arange(labels.max() + 1))


def _groups(truth: str) -> GeneSets:
    if truth == GO:
        return read_gene_sets(data_dir() / truth)
    table = pl.read_csv(
        data_dir() / truth, separator="\t", encoding="utf8-lossy", infer_schema=False
    )
    gene, group = next(
        pair
        for pair in [("ORF", "Complex"), ("target", "regulator"), ("gene", "group")]
        if pair[0] in table
    )
    return GeneSets.from_pairs(zip(table[gene].str.to_uppercase(), table[group], strict=True))
