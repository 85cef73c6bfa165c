"""Sets of proteins: annotations, domains and complexes."""

import re
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import polars as pl
from pydantic import Field, model_validator

from vicinal.annotations.gene_sets import GeneSets, incidence
from vicinal.annotations.tables import (
    Memberships,
    choose_columns,
    is_denied,
    memberships,
    separator_of,
)
from vicinal.arrays import Mask
from vicinal.interactions.inputs.matrices import read_matrix_input
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import TableInput, labels_in
from vicinal.io.gmt import holds_gene_sets, read_gmt
from vicinal.io.lists import stated
from vicinal.io.matrix_layouts import first_named
from vicinal.io.tables import Table
from vicinal.io.text import MAX_HELD_BYTES, format_suffix, is_text, open_text

Separator = Annotated[str, Field(min_length=1)]
_TITLE = "(complex|recommended) name"
_MEMBER = re.compile(r'[^\s,;"]+')


class SetInput(TableInput):
    """Which proteins belong to which sets.

    Attributes
    ----------
    format
        ``table``: ``columns`` are the protein and the set. ``gmt``. ``lines``: the members of one
        set on each line. ``matrix``: proteins by sets, with ``below`` or ``above``.
    split
        What separates several proteins, or several sets, in one cell; false if nothing does. By
        default each column shows it.
    below, above
        A protein belongs to a column's set where its value is below, or above, this.
    """

    holds_complexes: ClassVar[bool] = False
    format: Literal["table", "gmt", "lines", "matrix"] | None = None
    split: Separator | Literal[False] | None = None
    below: float | None = None
    above: float | None = None

    @model_validator(mode="after")
    def _has_one_threshold(self) -> Self:
        thresholds = (self.below is not None) + (self.above is not None)
        if thresholds > 1 or (self.format and thresholds != (self.format == "matrix")):
            raise ValueError("a matrix, and only a matrix, takes one of `below` and `above`")
        return self

    def read_sets(self, reading: Reading, levels: str | None = None) -> tuple[GeneSets, Mask]:
        """A row for each protein, with the sets sorted by name; and which proteins it covers.

        ``levels`` is what separates the levels within one term.
        """
        links = []
        titles: dict[str, str] = {}
        seen = np.zeros(len(reading.proteins), dtype=bool)
        for origin in self.origins():
            found = self._memberships(origin, reading, seen, titles, levels)
            indices = reading.resolve(found.genes)
            wanted = reading.keep(indices >= 0, "with an unresolved id")
            rows = {"protein": indices, "term": found.terms, "choice": found.choices}
            links.append(pl.DataFrame(rows).filter(wanted))
        linked = pl.concat(links)
        names = linked["term"].unique().sort().to_list()
        linked = linked.with_columns(pl.col("term").rank("dense") - 1)
        proteins = reading.proteins.ids
        members = incidence(linked.drop("choice").to_numpy(), (len(proteins), len(names)))
        choices = linked.drop_nulls()
        rivals = choices.join(choices, on=["term", "choice"])
        sets = GeneSets(
            proteins,
            names,
            members,
            [titles.get(name, name) for name in names],
            [""] * len(names),
            [(p,) for p in proteins],
            alternatives=frozenset((names[term], a, b) for a, term, _, b in rivals.rows()),
        )
        return sets, seen | sets.annotated

    def _memberships(
        self,
        origin: Path | None,
        reading: Reading,
        seen: Mask,
        titles: dict[str, str],
        levels: str | None,
    ) -> Memberships:
        if self.below is not None or self.above is not None:
            values, samples = read_matrix_input(self, origin, reading)
            seen |= ~np.isnan(values).all(axis=1)
            is_member = (
                values < self.below if self.below is not None else values > (self.above or 0)
            )
            rows, columns = np.nonzero(is_member)
            ids, terms = pl.Series(reading.proteins.ids)[rows], pl.Series(samples)[columns]
        elif origin and (format := self._format_of(origin, reading)) != "table":
            is_gmt = format == "gmt"
            links = (
                _read_gmt(origin, reading)
                if is_gmt
                else _read_lines(origin, self.file.index(origin))
            )
            reading.rows_read += len({term for _, term in links})
            ids, terms = pl.DataFrame(links, {"id": pl.String, "term": pl.String}, orient="row")
        else:
            return self._from_table(origin, reading, titles, levels)
        return Memberships(ids, terms, terms.clear(len(terms)))

    def _format_of(self, path: Path, reading: Reading) -> str:
        if self.format:
            return self.format
        is_open = not (self.columns or self.keep or self.drop or self.pattern)
        if is_open and self.holds_complexes and _holds_only_members(path, reading):
            return "lines"
        is_gmt = holds_gene_sets(path, reading.proteins.matcher, by_content=is_open)
        return "gmt" if is_gmt else "table"

    def _from_table(
        self, origin: Path | None, reading: Reading, titles: dict[str, str], levels: str | None
    ) -> Memberships:
        matcher, parts = reading.proteins.matcher, []
        readers = [self] if self.columns or self.pattern else []
        source = self.model_copy(update={"separator": self.separator or separator_of(origin)})
        for table in source.batches(origin, reading):
            if not readers and len(table):
                usual = replace(table, frame=table.frame.select(self.default_columns(table)))
                headings = [  # a header of unusual words may have passed for the first row
                    table.text(name)[0] or "" if name in table.unnamed else name
                    for name in usual.columns
                ]
                genes, columns = choose_columns(
                    usual, headings, matcher, complexes=self.holds_complexes
                )
                readers = [self.model_copy(update={"columns": [genes, own]}) for own in columns]
            table = table.filter(reading.keep(~is_denied(table, table.columns), "NOT"))
            for rank, reader in enumerate(readers):
                ids, terms = reader.cells(table, 2)
                terms = stated(terms, self.missing)
                if not rank:
                    reading.keep(terms.is_not_null().to_numpy(), "without a value")
                parts.append(pl.DataFrame({"id": ids, "term": terms}).drop_nulls("term"))
                if self.holds_complexes and (column := first_named(table.columns, [_TITLE])):
                    named = pl.DataFrame(
                        [terms.str.to_uppercase().alias("term"), table.text(column)]
                    )
                    titles |= dict(named.drop_nulls().rows())
        rows = pl.concat([pl.DataFrame(schema={"id": pl.String, "term": pl.String}), *parts])
        found = memberships(
            rows["id"],
            rows["term"],
            matcher,
            split="" if self.split is False else self.split,
            missing=self.missing,
            complexes=self.holds_complexes,
            levels=levels,
        )
        return replace(found, terms=labels_in(found.terms, ()).str.to_uppercase())

    def _ids_among(self, heads: list[str], table: Table) -> list[str]:
        cells = heads if self.columns else table.columns
        return [member.strip() for cell in cells for member in (cell, *re.split("[,|]", cell))]


def _holds_only_members(path: Path, reading: Reading) -> bool:
    """Whether the lines are different proteins from end to end, and some more than two."""
    if not is_text(path) or format_suffix(path) == ".gmt":
        return False
    with open_text(path) as stream:
        lines = [own for line in islice(stream, 200) if (own := _MEMBER.findall(line)[:500])]
    found = [reading.proteins.resolve(own) for own in lines if not own[0].isdecimal()]
    is_listing = [min(own[0], own[-1]) >= 0 and len(set(own)) > 0.7 * len(own) for own in found]
    return sum(is_listing) > len(lines) / 2 and max(map(len, lines)) > 2


def _read_gmt(path: Path, reading: Reading) -> list[tuple[str, str]]:
    sets = read_gmt(path, reading.proteins.matcher)
    return [(gene, gene_set.name) for gene_set in sets for gene in gene_set.genes]


def _read_lines(path: Path, file_number: int) -> list[tuple[str, str]]:
    with open_text(path, MAX_HELD_BYTES) as stream:
        return [
            (member, f"{path.name}, line {number}, file {file_number + 1}")
            for number, line in enumerate(stream, start=1)
            if not line.startswith("#")
            for member in _MEMBER.findall(line)
        ]
