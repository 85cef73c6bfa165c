"""Real expression data with known complexes, operons or regulation, and how they judge a result."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import polars as pl
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.metrics import average_precision_score

from benches.harness import data_dir
from vicinal.io.matrices import read_matrix

YEAST = {
    "gasch": "yeast/expression/gasch2000_stress.tsv.gz",
    "spellman": "yeast/expression/spellman1998_cellcycle.tsv.gz",
    "yeast96": "expression/yeast96_raw_counts.tsv.gz",
}


def matrix_path(name: str):
    return data_dir() / YEAST.get(name, f"networks/{name}/expression.tsv.gz")


@cache
def expression(name: str) -> tuple[np.ndarray, list[str]]:
    """Samples by genes, and the genes' names."""
    data = read_matrix(matrix_path(name))
    return data.values.T, data.genes


@dataclass(frozen=True)
class Groups:
    """Which genes share a complex or an operon. Only pairs of annotated genes are judged."""

    annotated: np.ndarray
    together: np.ndarray

    @classmethod
    def of(cls, name: str) -> Groups:
        if name in YEAST:
            gold = data_dir() / "yeast/gold/CYC2008_complex.tab"
            table = pl.read_csv(gold, separator="\t", encoding="utf8-lossy", infer_schema=False)
            table = table.select(group="Complex", gene="ORF")
        else:
            table = pl.read_csv(data_dir() / "networks" / name / "groups.tsv", separator="\t")
        places = {gene: place for place, gene in enumerate(expression(name)[1])}
        table = table.filter(pl.col("gene").is_in(list(places)))
        annotated, genes = np.unique([places[gene] for gene in table["gene"]], return_inverse=True)
        groups = np.unique(table["group"].to_numpy(), return_inverse=True)[1]
        members = sparse.csr_array((np.ones(len(genes)), (genes, groups)))
        together = (members @ members.T).toarray() > 0
        np.fill_diagonal(together, False)
        return cls(annotated, together)

    def judge(self, edges: np.ndarray) -> tuple[int, int, int]:
        """True edges, false edges, and joins: the true edges that close no cycle of true ones."""
        judged = np.searchsorted(self.annotated, edges[np.isin(edges, self.annotated).all(axis=1)])
        true = judged[self.together[*judged.T]]
        graph = sparse.coo_array((np.ones(len(true)), true.T), self.together.shape)
        joins = len(self.annotated) - connected_components(graph, directed=False)[0]
        return len(true), len(judged) - len(true), joins

    def balanced_ap(self, scores: np.ndarray) -> float:
        """Average precision, in which a gene's pairs weigh one over its number of partners."""
        partners = self.together.sum(axis=1)
        kept = np.flatnonzero(partners)
        first, second = kept[np.array(np.triu_indices(len(kept), 1))]
        return float(
            average_precision_score(
                self.together[first, second],
                scores[self.annotated[first], self.annotated[second]],
                sample_weight=1 / partners[first] + 1 / partners[second],
            )
        )


@dataclass(frozen=True)
class Regulation:
    """The listed regulators that were measured, and their known targets."""

    regulators: list[int]
    truth: np.ndarray

    @classmethod
    def of(cls, name: str) -> Regulation:
        folder = data_dir() / "networks" / ("yeast" if name in YEAST else name)
        places = {gene: place for place, gene in enumerate(expression(name)[1])}
        listed = (folder / "regulators.txt").read_text().split()
        rows = {gene: row for row, gene in enumerate(gene for gene in listed if gene in places)}
        truth = np.zeros((len(rows), len(places)), dtype=bool)
        for regulator, target in pl.read_csv(folder / "regulation.tsv", separator="\t").iter_rows():
            if regulator in rows and target in places and regulator != target:
                truth[rows[regulator], places[target]] = True
        return cls([places[gene] for gene in rows], truth)

    def aupr(self, scores: np.ndarray) -> float:
        """As in DREAM5: over the regulators and the targets that have a known link."""
        judged = self.truth.any(axis=1)[:, None] & self.truth.any(axis=0)
        judged[np.arange(len(self.regulators)), self.regulators] = False
        return float(average_precision_score(self.truth[judged], scores[judged]))
