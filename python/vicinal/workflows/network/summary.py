"""What `vicinal network` read and found."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from vicinal.workflows.summary import Summary

EDGES, REGULATION, PAGE = "edges.tsv", "regulation.tsv", "report.html"


@dataclass(frozen=True)
class NetworkSummary(Summary):
    """The result of `infer_network`.

    Attributes
    ----------
    reading
        What was read, which way round, and what was done to it.
    effective_samples
        How many independent samples the data are worth.
    n_connected
        The genes that have an edge.
    share_also_top_correlated
        The share of the edges that are also among as many of the strongest correlations.
    n_prior_pairs
        The pairs of the matrix's genes that were given prior odds.
    n_regulators
        The listed regulators whose targets were ranked.
    sharing_a_term
        Of the edges between annotated genes: their number (``edges``), the ``share`` that have a
        term in common, and that share among all pairs of annotated genes (``chance``).
    sampling
        A sampler's chains, sweeps, acceptance, r_hat, probability_error and converged.
    comparison
        The rows of comparison.tsv.
    """

    out: Path
    reading: str
    genes_in: str
    n_genes: int
    n_samples: int
    effective_samples: float
    constant: list[str]
    duplicates: dict[str, str]
    method: str
    n_edges: int
    n_connected: int
    share_also_top_correlated: float
    log_probability: float
    n_prior_pairs: int | None
    n_regulators: int | None
    sharing_a_term: dict[str, float] | None
    sampling: dict[str, Any] | None
    comparison: list[dict[str, Any]]

    def lines(self) -> list[str]:
        return [
            self.reading,
            *self.findings(),
            *(
                f"{row['network']} has {row['edges']:,} edges and a log-probability of "
                f"{row['log_probability']:,.1f} ({row['log_odds_to_selected']:+,.1f})."
                for row in self.comparison[1:]
            ),
            f"The edges are in {self.out / EDGES}; open {self.out / PAGE} to see them.",
        ]

    def findings(self) -> list[str]:
        """The sentences that the page shows too."""
        found = []
        if (worth := round(self.effective_samples)) < self.n_samples:
            found.append(
                f"The {self.n_samples:,} samples are worth {worth:,} independent ones (their "
                "effective number)."
            )
        if aside := len(self.constant) + len(self.duplicates):
            found.append(f"Genes set aside as constant, barely measured or duplicate: {aside:,}.")
        if self.n_prior_pairs is not None:
            found.append(f"Prior odds were given for {self.n_prior_pairs:,} pairs of these genes.")
        if self.n_edges:
            found.append(
                f"{'The given graph has' if self.method == 'given' else 'Found'} {self.n_edges:,} "
                f"direct link{'s' * (self.n_edges != 1)} among {self.n_connected:,} genes; the "
                f"network's log-probability is {self.log_probability:,.1f}."
            )
        else:
            found.append("No pair of genes shows a direct link that stands out from chance.")
        if (terms := self.sharing_a_term) and terms["edges"]:
            found.append(
                f"Of the {terms['edges']:,} links between annotated genes, {terms['share']:.0%} "
                f"share a term, as {terms['chance']:.1%} would by chance."
            )
        if count := self.n_regulators:
            found.append(
                f"{REGULATION} ranks the targets of {count:,} regulator{'s' * (count > 1)}."
            )
        if chains := self.sampling:
            found.append(
                f"The {chains['chains']} chains of {chains['sweeps']:,} sweeps "
                f"{'agree' if chains['converged'] else 'do NOT yet agree'}: R-hat is "
                f"{chains['r_hat']:.2f}, and a link's probability is good to about "
                f"{chains['probability_error']:.3f}."
            )
        return found
