"""What `vicinal map` read and found."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vicinal.workflows.summary import Summary

PAGE = "map.html"


@dataclass(frozen=True)
class MapSummary(Summary):
    """The result of `make_map`. Counts that do not apply are ``None``."""

    out: Path
    reading: str
    of: str
    n_genes: int
    """The points on the map. `as_dict` calls the counts of samples or cells by their names."""
    unplaced: list[str]
    n_experiments: int | None
    n_selected: int | None
    n_clusters: int
    n_unassigned: int
    """Genes on the map that belong to no cluster."""
    preset: str
    method: str
    stress: float
    recall: float
    rank_correlation: float
    n_annotated: int | None
    n_enriched: int | None
    """Pairs of a cluster and a term."""

    def as_dict(self) -> dict[str, Any]:
        names = (
            {} if self.of == "genes" else {"n_genes": f"n_{self.of}", "n_experiments": "n_genes"}
        )
        return {names.get(name, name): value for name, value in super().as_dict().items()}

    def findings(self) -> list[str]:
        """The map, its clusters and its experiments, a sentence each."""
        clusters = f"{self.n_clusters} soft clusters" if self.n_clusters > 1 else "one cluster"
        rest = f"; {self.n_unassigned:,} belong to none" if self.n_unassigned else ""
        found = [f"The map holds {self.n_genes:,} {self.of}, in {clusters}{rest}."]
        if self.n_selected is not None:
            features = "experiments" if self.of == "genes" else "genes"
            found.append(
                f"{self.n_selected:,} of the {self.n_experiments:,} {features} agree with a map "
                "of the others."
            )
        if self.n_enriched is not None:
            found.append(
                f"{self.n_annotated:,} genes are annotated, and the clusters have "
                f"{self.n_enriched:,} enriched terms."
            )
        return found

    def left_out(self) -> str:
        """Names the genes without a place; empty if there are none."""
        if not self.unplaced:
            return ""
        names = ", ".join(self.unplaced[:5]) + (", ..." if len(self.unplaced) > 5 else "")
        count = len(self.unplaced)
        return f"Left off the map, as constant or with too few values: {count:,} ({names})."

    def lines(self) -> list[str]:
        measures = [
            ("stress {:.3f}", self.stress),
            ("neighbours kept {:.0%}", self.recall),
            ("rank correlation of distances {:.2f}", self.rank_correlation),
        ]
        faithfulness = ", ".join(text.format(x) for text, x in measures if math.isfinite(x))
        lines = [self.reading, self.left_out(), *self.findings(), f"Faithfulness: {faithfulness}."]
        return [*filter(None, lines), f"Open {self.out / PAGE}"]
