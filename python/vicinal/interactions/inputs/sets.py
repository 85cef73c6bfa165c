"""Sets of proteins: annotations, domains and complexes."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from vicinal.annotations.gene_sets import GeneSets, incidence
from vicinal.arrays import Mask
from vicinal.interactions.inputs.matrices import read_matrix_input
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import TableInput, labels_in, split_cells
from vicinal.io.gmt import read_gmt
from vicinal.io.text import MAX_HELD_BYTES, format_suffix, open_text

Separator = Annotated[str, Field(min_length=1)]


class SetInput(TableInput):
    """Which proteins belong to which sets.

    Attributes
    ----------
    format
        ``table``: ``columns`` are the protein and the set. ``gmt``. ``lines``: the members of one
        set on each line. ``matrix``: proteins by sets, with ``below`` or ``above``.
    split
        What separates several proteins, or several sets, in one cell.
    below, above
        A protein belongs to a column's set where its value is below, or above, this.
    """

    format: Literal["table", "gmt", "lines", "matrix"] | None = None
    split: Separator | None = None
    below: float | None = None
    above: float | None = None

    @model_validator(mode="after")
    def _has_one_threshold(self) -> Self:
        thresholds = (self.below is not None) + (self.above is not None)
        if thresholds > 1 or (self.format and thresholds != (self.format == "matrix")):
            raise ValueError("a matrix, and only a matrix, takes one of `below` and `above`")
        return self

    def read_sets(self, reading: Reading) -> tuple[GeneSets, Mask]:
        """A row for each protein, with the sets sorted by name; and which proteins it covers."""
        links = []
        seen = np.zeros(len(reading.proteins), dtype=bool)
        for origin in self.origins():
            for ids, terms in self._memberships(origin, reading, seen):
                indices = reading.resolve(ids)
                wanted = reading.keep(indices >= 0, "with an unresolved id")
                links.append(pl.DataFrame({"protein": indices, "term": terms}).filter(wanted))
        linked = pl.concat(links)
        names = linked["term"].unique().sort().to_list()
        cells = linked.select("protein", pl.col("term").rank("dense") - 1).to_numpy()
        proteins = reading.proteins.ids
        members = incidence(cells, (len(proteins), len(names)))
        sets = GeneSets(
            proteins, names, members, names, [""] * len(names), [(p,) for p in proteins]
        )
        return sets, seen | sets.annotated

    def _memberships(
        self, origin: Path | None, reading: Reading, seen: Mask
    ) -> Iterator[tuple[pl.Series, pl.Series]]:
        if self.below is not None or self.above is not None:
            values, samples = read_matrix_input(self, origin, reading)
            seen |= ~np.isnan(values).all(axis=1)
            is_member = (
                values < self.below if self.below is not None else values > (self.above or 0)
            )
            rows, columns = np.nonzero(is_member)
            yield pl.Series(reading.proteins.ids)[rows], pl.Series(samples)[columns]
        elif origin and (self.format or format_suffix(origin)[1:]) in ("gmt", "lines"):
            is_gmt = self.format != "lines"
            links = _read_gmt(origin) if is_gmt else _read_lines(origin, self.file.index(origin))
            reading.rows_read += len({term for _, term in links})
            frame = pl.DataFrame(links, {"id": pl.String, "term": pl.String}, orient="row")
            yield frame["id"], frame["term"]
        else:
            for table in self.batches(origin, reading):
                ids, terms = self.cells(table, 2)
                terms = labels_in(terms, self.missing).str.to_uppercase()
                wanted = reading.keep(terms.is_not_null().to_numpy(), "without a value")
                yield split_cells(ids.filter(wanted), terms.filter(wanted), self.split)


def _read_gmt(path: Path) -> list[tuple[str, str]]:
    return [(gene, gene_set.name) for gene_set in read_gmt(path) for gene in gene_set.genes]


def _read_lines(path: Path, file_number: int) -> list[tuple[str, str]]:
    with open_text(path, MAX_HELD_BYTES) as stream:
        return [
            (member, f"{path.name}, line {number}, file {file_number + 1}")
            for number, line in enumerate(stream, start=1)
            if not line.startswith("#")
            for member in re.findall(r'[^\s,;"]+', line)
        ]
