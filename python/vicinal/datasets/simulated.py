"""A simulated study: noisy, partial measurements of a simulated cell."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl

from vicinal.arrays import Indices
from vicinal.datasets.cell import N_COMPARTMENTS, Cell, pairs_within, simulate_cell, thinned
from vicinal.errors import Span, check_choice
from vicinal.io.atomic import StrPath, replacing
from vicinal.io.output import write_table
from vicinal.stats.curves import format_prevalence

STUDY_FILE = "study.toml"
_COMPARTMENTS = np.array(
    ["nucleus", "cytoplasm", "mitochondrion", "ER", "Golgi", "vacuole", "membrane", "nucleolus"]
)


@dataclass(frozen=True)
class SimulatedStudy:
    """The tables of a study, and the truth that they were made from.

    Attributes
    ----------
    tables
        By the name of their file, without ``.tsv``.
    truth
        Every true interaction. The known ones are a random part of these.
    prevalence
        The true interactions' share of the search space.
    template
        The study file among the package's own.
    """

    tables: dict[str, pl.DataFrame]
    truth: pl.DataFrame
    prevalence: float
    template: str = "simulated.toml"

    def write(self, folder: StrPath | Callable[[str], Path]) -> Path:
        """Write the tables, ``truth.tsv`` and a study file, and return the last one's path.

        ``folder`` may also be a function from a file's name to its path.
        """
        place = folder if callable(folder) else Path(folder).joinpath
        for name, table in {**self.tables, "truth": self.truth}.items():
            write_table(table, place(f"{name}.tsv"))
        template = (files("vicinal.datasets") / self.template).read_text(encoding="utf-8")
        with replacing(path := place(STUDY_FILE)) as scratch:
            odds = format_prevalence(self.prevalence)
            scratch.write_text(template.replace("PREVALENCE", odds), encoding="utf-8")
        return path


def simulate_study(
    n_proteins: int = 1200, *, known_share: float = 0.4, n_conditions: int = 60, seed: int = 0
) -> SimulatedStudy:
    """Simulate an organism and the evidence about it. No name or number in it is real.

    Parameters
    ----------
    n_proteins
        The size of the organism.
    known_share
        The chance that a true interaction is among the known ones.
    n_conditions
        The columns of the expression matrix.
    seed
        The same seed gives the same study.

    Examples
    --------
    >>> simulate_study(300).tables["proteins"].height
    300
    """
    check_choice("n_proteins", n_proteins, [Span(100, whole=True)])
    check_choice("known_share", known_share, [Span(0, 1, above=True)])
    rng = np.random.default_rng(seed)
    cell = simulate_cell(n_proteins, rng)
    ids = simulated_ids(n_proteins)

    def pairs(rows: Indices, first: str = "protein_a", second: str = "protein_b") -> pl.DataFrame:
        return pl.DataFrame({first: ids[rows[:, 0]], second: ids[rows[:, 1]]})

    def measured(share: float, **columns: object) -> pl.DataFrame:
        return pl.DataFrame({"protein": ids, **columns}).filter(rng.random(n_proteins) < share)

    def mistaken(labels: Indices, n_labels: int, rate: float) -> Indices:
        return np.where(
            rng.random(n_proteins) < rate, rng.integers(n_labels, size=n_proteins), labels
        )

    def named(prefix: str, numbers: Indices) -> pl.Series:
        return prefix + pl.Series(numbers + 1).cast(pl.String)

    context = np.r_[thinned(cell.interactions, 0.06, rng), _chance_pairs(cell, 0.3, rng)]
    is_true = np.arange(len(context)) < len(context) - int(0.3 * n_proteins)
    context_scores = rng.beta(np.where(is_true, 4, 2), 3).round(3)
    expression = _expression(cell, n_conditions, rng)
    binding = thinned(cell.binding_domains, 0.7, rng)
    tables = {
        "proteins": pl.DataFrame({"protein": ids, "name": _names(cell)}),
        "known": pairs(thinned(cell.interactions, known_share, rng)),
        "two_hybrid": pairs(_two_hybrid(cell, rng), "bait", "prey"),
        "purifications": pairs(_purifications(cell, rng), "bait", "prey"),
        "genome_context": pairs(context).with_columns(score=context_scores).sort(pl.all()),
        "expression": measured(
            0.95, **{f"condition_{k + 1}": x for k, x in enumerate(expression.T)}
        ).fill_nan(None),
        "pathways": measured(
            0.7,
            pathway=named("pathway ", mistaken(cell.pathway, int(cell.pathway.max()) + 1, 0.15)),
        ),
        "compartments": measured(
            0.7, compartment=_COMPARTMENTS[mistaken(cell.compartment, N_COMPARTMENTS, 0.15)]
        ),
        "abundance": measured(0.65, copies=np.ceil(10**cell.log_abundance).astype(np.int64)),
        "domains": pl.DataFrame(
            {"protein": ids[cell.domains[:, 0]], "domain": named("D", cell.domains[:, 1])}
        ),
        "domain_pairs": pl.DataFrame(
            {"domain_a": named("D", binding[:, 0]), "domain_b": named("D", binding[:, 1])}
        ),
    }
    n_pairs = n_proteins * (n_proteins - 1) // 2
    return SimulatedStudy(tables, pairs(cell.interactions), len(cell.interactions) / n_pairs)


def simulated_ids(n_proteins: int) -> pl.Series:
    return pl.Series([f"SIM{index + 1:05}" for index in range(n_proteins)])


def _names(cell: Cell) -> list[str]:
    """Letters for the pathway, then a running number, as in ``XAB7``."""
    counts = np.zeros(cell.pathway.max() + 1, dtype=int)
    names = []
    for pathway in cell.pathway:
        counts[pathway] += 1
        digits = np.base_repr(pathway, 26).rjust(2, "0")
        names.append(
            "X" + "".join(chr(ord("A") + int(d, 26)) for d in digits) + str(counts[pathway])
        )
    return names


def _chance_pairs(cell: Cell, per_protein: float, rng: np.random.Generator) -> Indices:
    return rng.integers(len(cell), size=(int(per_protein * len(cell)), 2))


def _two_hybrid(cell: Cell, rng: np.random.Generator) -> Indices:
    """A fifth of the interactions, and false hits that crowd on a few sticky baits."""
    false_hits = _chance_pairs(cell, 0.6, rng)
    stickiness = rng.pareto(1.5, len(cell))
    false_hits[:, 0] = rng.choice(len(cell), len(false_hits), p=stickiness / stickiness.sum())
    return np.unique(
        np.r_[rng.permuted(thinned(cell.interactions, 0.2, rng), axis=1), false_hits], axis=0
    )


def _purifications(cell: Cell, rng: np.random.Generator) -> Indices:
    """A bait brings down much of its complex, touching or not, and some abundant proteins."""
    is_bait = rng.random(len(cell)) < 0.3
    together = pairs_within(cell.module)
    contaminants = _chance_pairs(cell, 3, rng)
    abundance = 10**cell.log_abundance
    contaminants[:, 1] = rng.choice(len(cell), len(contaminants), p=abundance / abundance.sum())
    hits = np.r_[thinned(np.r_[together, together[:, ::-1]], 0.55, rng), contaminants]
    baits = hits[:, 0]
    of_baits = hits[is_bait[baits]]
    return np.unique(of_baits, axis=0)


def _expression(cell: Cell, n_conditions: int, rng: np.random.Generator) -> np.ndarray:
    def signal(labels: Indices) -> np.ndarray:
        return rng.normal(size=(len(cell), n_conditions))[labels]

    values = 0.5 * signal(cell.pathway) + 0.45 * signal(cell.module) + signal(np.arange(len(cell)))
    return np.where(rng.random(values.shape) < 0.03, np.nan, values.round(2))
