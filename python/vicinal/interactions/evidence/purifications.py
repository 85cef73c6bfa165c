"""Affinity purification and proximity labelling, with replicates and controls."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import ClassVar

import numpy as np
import polars as pl

from vicinal.arrays import Bytes, Floats, Indices, Singles, singles
from vicinal.errors import InputError
from vicinal.expression import some_of
from vicinal.interactions.attributes import BAIT, PREY, Kernel, PairAttributes, Purified
from vicinal.interactions.evidence.enrichment import CONTROL, THREEFOLD, Runs
from vicinal.interactions.evidence.experiments import Decoys, Experiment, as_amounts
from vicinal.interactions.evidence.swaps import Swaps
from vicinal.interactions.graphs import upper_triangle
from vicinal.interactions.inputs.matrices import MatrixInput, read_matrix_input
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.runs import (
    Design,
    Interactions,
    read_design,
    read_interactions,
    runs_of,
)
from vicinal.interactions.inputs.tables import TableInput
from vicinal.interactions.pairs import Keys, pair_keys
from vicinal.interactions.proteins import Proteins
from vicinal.io.matrix_layouts import NO_GENES
from vicinal.runtime import require_memory

_NO_PROTEIN = f"^(?:{'|'.join(NO_GENES.values())})"
_FEWEST_UNRELATED = 8


class Purifications(Experiment, MatrixInput):
    """SAINT's interaction file, or a matrix of proteins by runs, of counts or intensities.

    Attributes
    ----------
    design
        Rows of a run, its bait, and T or C. An interaction file without it has no controls.
    related_baits
        Whether a prey that comes with most baits, and not with the controls, is their common
        partner rather than sticky. By default the baits show it.
    """

    kind: ClassVar[str] = "purifications"
    design: TableInput | None = None
    related_baits: bool | None = None

    def names(self) -> Iterator[tuple[str, str | None]]:
        for origin in self.origins():
            if listed := read_interactions(self, origin):
                preys = listed.rows["prey"].unique(maintain_order=True)
                for prey in preys.filter(~preys.str.contains(_NO_PROTEIN)):
                    yield prey, listed.prey_names.get(prey)
            else:
                yield from self.names_in(origin)

    def baits(self) -> list[str]:
        """As the design calls them."""
        return list(dict.fromkeys(filter(None, self._design().values())))

    def measure_with_decoys(self, reading: Reading) -> tuple[list[Kernel], Decoys]:
        design = self._design()
        amounts, names = self._amounts(design, reading)
        own = reading.resolve([design[run] or "" for run in names])
        is_control = np.array([design[run] is None for run in names])
        if len(lost := np.flatnonzero((own < 0) & ~is_control)):
            cause = (
                f"the bait {design[names[lost[0]]]!r} names several proteins; give the id of one"
            )
            raise InputError(cause, (self.design or self).origins()[0])
        baits, numbers = np.unique(own[~is_control].astype(np.int64), return_inverse=True)
        bait_of = np.full(len(names), CONTROL)
        bait_of[~is_control] = numbers
        roles = np.where(amounts.any(axis=0), PREY, 0).astype(np.uint8)
        roles[baits] |= BAIT
        amounts[np.flatnonzero(~is_control), own[~is_control]] = 0  # a bait is not its own prey
        if not amounts[~is_control].any():
            raise InputError("no bait brought down a protein of the study", self.origins()[0])
        reading.preparation.append(
            f"Read {len(numbers):,} runs of {len(baits):,} bait{'s' * (len(baits) > 1)}, "
            f"and {is_control.sum() or 'no'} control{'s' * (int(is_control.sum()) != 1)}."
        )
        runs = Runs.scaled(amounts, bait_of)
        related = self.related_baits
        if related is None:
            related = _are_related(runs, baits, reading.proteins)
        if len(runs.controls) and not related:
            runs = replace(runs, related=False)
            reading.preparation.append("Took what nearly every bait brings down for background.")
        kernels = _kernels(runs.attributes(), baits, roles)
        return kernels, partial(_decoy_scores, Swaps(runs), baits, roles)

    def _design(self) -> Design:
        if self.design:
            return read_design(self.design)
        design: Design = {}
        for origin in self.origins():
            if not (listed := read_interactions(self, origin)):
                raise InputError(
                    "a matrix of proteins by runs needs a `design`: a table of each run, its bait, "
                    "and T for a test or C for a control",
                    origin,
                )
            design |= listed.design
        return design

    def _amounts(self, design: Design, reading: Reading) -> tuple[Singles, list[str]]:
        """Runs by proteins, and the names of those runs."""
        n_bytes = 60 * len(design) * len(reading.proteins)
        require_memory(n_bytes, f"a table of {len(design):,} runs", "split the experiment")
        parts, names = [], []
        for origin in self.origins():
            if listed := read_interactions(self, origin, reading):
                values, runs = self._widened(listed, design, origin, reading)
            else:
                values, runs = self._matrix(design, origin, reading)
            parts.append(singles(as_amounts(values, origin, reading).T))
            names += runs
        if twice := [run for run, count in Counter(names).items() if count > 1]:
            raise InputError(f"the run {twice[0]!r} is in two files", self.origins()[-1])
        if absent := sorted(design.keys() - set(names)):
            cause = f"the design has runs that the data lack: {some_of(absent)}"
            raise InputError(cause, (self.design or self).origins()[0])
        order = np.argsort(names)  # so that the order of the rows changes no decoy
        return np.vstack(parts)[order], [names[at] for at in order]

    def _matrix(
        self, design: Design, origin: Path | None, reading: Reading
    ) -> tuple[Floats, list[str]]:
        values, headings = read_matrix_input(self, origin, reading)
        runs = runs_of(headings, design, origin)
        if not any(runs):
            cause = f"the columns are called {some_of(headings)}, and the design's runs"
            raise InputError(f"{cause} {some_of(list(design))}; none matches", origin)
        used = reading.keep(np.array(list(map(bool, runs))), "runs that are not in the design")
        return values[:, used], list(filter(None, runs))

    def _widened(
        self, listed: Interactions, design: Design, origin: Path | None, reading: Reading
    ) -> tuple[Floats, list[str]]:
        rows = listed.rows
        if unlisted := sorted(set(rows["run"].unique()) - design.keys()):
            cause = f"the design lacks these runs: {some_of(unlisted)}"
            raise InputError(f"{cause}; add them there, or leave them out with `drop`", origin)
        for run, bait in rows.select("run", "bait").unique(maintain_order=True).iter_rows():
            if not self.design and design[run] != bait:
                raise InputError(
                    f"the run {run!r} has the baits {bait!r} and {design[run]!r}", origin
                )
        for wanted, reason in (
            (~pl.col("prey").str.contains(_NO_PROTEIN), "decoys and contaminants"),
            (pl.struct(pl.all()).is_first_distinct(), "repeats"),
        ):
            rows = rows.filter(reading.keep(rows.select(wanted).to_series().to_numpy(), reason))
        preys = reading.resolve(rows["prey"])
        runs = rows["run"].unique().sort().to_list()
        columns = rows["run"].cast(pl.Enum(runs)).to_physical().to_numpy()
        known = reading.keep(preys >= 0, "with an unresolved id")
        values = np.zeros((len(reading.proteins), len(runs)))
        amounts = np.nan_to_num(rows["amount"].to_numpy())
        np.add.at(values, (preys[known], columns[known]), amounts[known])
        return values, runs


def _are_related(runs: Runs, baits: Indices, proteins: Proteins) -> bool:
    """They may be if they are few, if one brings down many of the others, or by their names."""
    if len(baits) < _FEWEST_UNRELATED:
        return True
    if (runs.folds[:, baits] >= THREEFOLD).sum(axis=1).max() >= len(baits) / 3:
        return True
    # Variants of one protein, such as KRAS_WT and KRAS G12D.
    stems = proteins.resolve([re.split(r"[-_ .]", proteins.ids[bait])[0] for bait in baits])
    return bool(np.bincount(stems[stems >= 0]).max(initial=0) > len(baits) / 2)


def _kernels(
    attributes: Iterator[tuple[str, Singles]], baits: Indices, roles: Bytes
) -> list[Kernel]:
    """Where two baits bring each other down, the direction with the higher enrichment stands."""
    name, first = next(attributes)
    rows, preys = np.nonzero(first)
    order = np.argsort(-first[rows, preys], kind="stable")
    order = order[baits[rows[order]] != preys[order]]
    keys, best = np.unique(pair_keys(baits[rows], preys)[order], return_index=True)
    cells = rows[order[best]], preys[order[best]]

    def kernel(name: str, values: Singles, least: float | None = None) -> Kernel:
        own = np.broadcast_to(values, first.shape)[cells]
        return Purified(
            name, upper_triangle(keys, own, len(roles)).astype(np.float32), roles, least
        )

    return [kernel(name, first, THREEFOLD), *(kernel(*own) for own in attributes)]


def _decoy_scores(
    swaps: Swaps, baits: Indices, roles: Bytes, keys: Keys, turn: int, n_jobs: int | None
) -> Singles:
    scores = swaps.enrichment(np.random.default_rng(turn))
    kernels = _kernels(iter([("enrichment", scores)]), baits, roles)
    return PairAttributes(len(roles), {"decoys": kernels}).rows(keys, n_jobs)[:, 0]
