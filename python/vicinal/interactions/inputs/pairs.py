"""Pairs of proteins, from a table or from any interaction format."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.arrays import Floats, Mask
from vicinal.errors import InputError
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import Column, TableInput, column_name, numbers_in
from vicinal.interactions.pairs import Keys, pair_keys
from vicinal.io.interactions import READERS, interaction_format
from vicinal.io.tables import Table, plain_name

type Relation = Literal["physical", "genetic", "negative", "other"]
_ID_COLUMNS = [("protein_a", "protein_b"), ("bait", "prey")]
_WORDS = {"true": "1", "yes": "1", "false": "0", "no": "0"}


@dataclass(frozen=True)
class PairRows:
    """The rows that name two different proteins, in the order and direction of their file."""

    first: NDArray[np.int32]
    second: NDArray[np.int32]
    values: Floats
    """A column for each that was asked for."""

    @property
    def keys(self) -> Keys:
        return pair_keys(self.first, self.second)


class PairInput(TableInput):
    """A list of pairs.

    Attributes
    ----------
    format
        By default it is found from the file.
    relation
        Which rows of a MITAB, BioGRID or SIF file count. The default is ``physical``.
    """

    format: Literal["table", "mitab", "biogrid", "string", "sif"] | None = None
    relation: Relation | None = None

    def format_of(self, origin: Path | None) -> str:
        """The format of one origin."""
        return "table" if origin is None else self.format or interaction_format(origin)

    def read_pairs(
        self, reading: Reading, values: Sequence[Column] = (), *, labelled: Relation | None = None
    ) -> list[PairRows]:
        """The rows of each origin, with the numbers in the columns ``values``.

        For a gold standard, ``labelled`` says which of its two classes is wanted: a file that has
        both, in MITAB's ``negative`` column or in a table's ``label``, gives only that one.
        """
        found = []
        for origin in self.origins():
            if origin is None or (format := self.format_of(origin)) == "table":
                batches = self._from_table(origin, reading, values, labelled)
            else:
                batches = self._from_format(origin, format, reading, values, labelled)
            a, b, numbers = map(np.concatenate, zip(*batches, strict=True))
            resolved = reading.keep((a >= 0) & (b >= 0), "with an unresolved id")
            if not resolved.any() and ((a >= 0) | (b >= 0)).any():
                raise InputError("no row names two of the proteins; check `columns`", origin)
            wanted = resolved & reading.keep((a != b) | ~resolved, "self pairs")
            if wanted.sum() < resolved.sum() / 10:
                cause = "nearly every row pairs a protein with itself; check `columns`"
                raise InputError(cause, origin)
            found.append(PairRows(a[wanted], b[wanted], numbers[wanted]))
        return found

    def read_keys(self, reading: Reading, *, labelled: Relation | None = None) -> Keys:
        """The distinct unordered pairs of all origins, sorted."""
        keys = np.concatenate([rows.keys for rows in self.read_pairs(reading, labelled=labelled)])
        distinct = np.unique(keys)
        reading.set_aside["repeats"] += len(keys) - len(distinct)
        return distinct

    def iter_ids(self, path: Path, reading: Reading) -> Iterator[Sequence[pl.Series]]:
        """The two ids of every row of a file as it gives them, a batch at a time."""
        if (format := self.format_of(path)) == "table":
            yield from (self.cells(table, 2) for table in self.batches(path, reading))
            return
        for table in READERS[format](path):
            yield self.selected(table, reading).frame.select(_ID_COLUMNS[0]).get_columns()

    def default_columns(self, table: Table) -> Sequence[Column]:
        by_lower_case = {plain_name(column): column for column in table.columns}
        for names in _ID_COLUMNS:
            if all(name in by_lower_case for name in names):
                return [by_lower_case[name] for name in names]
        columns = super().default_columns(table)
        first = plain_name(str(columns[0])) if columns and columns[0] not in table.unnamed else ""
        twin = first[:-1] + {"a": "b", "1": "2"}.get(first[-1:], "?")  # orf_a, name_a, orf_b, ...
        return [columns[0], by_lower_case[twin]] if twin in by_lower_case else columns

    def _are_headings(self, cells: Sequence[str]) -> bool:
        return super()._are_headings(cells) or not all(re.search(r"\d.*\d", c) for c in cells)

    def _from_table(
        self,
        origin: Path | None,
        reading: Reading,
        values: Sequence[Column],
        labelled: Relation | None,
    ) -> Iterator[tuple[np.ndarray, ...]]:
        for table in self.batches(origin, reading, values):
            label = next((column for column in table.columns if column.lower() == "label"), None)
            selectors = [column_name(table, column) for column in (*self.keep, *self.drop)]
            if labelled and label and label not in selectors:
                table = table.filter(
                    reading.keep(_has_label(table, label, labelled), "labelled otherwise")
                )
            first, second = self.cells(table, 2)
            yield (
                reading.resolve(first),
                reading.resolve(second),
                numbers_in(table, values, self.missing),
            )

    def _from_format(
        self,
        path: Path,
        format: str,
        reading: Reading,
        values: Sequence[Column],
        labelled: Relation | None,
    ) -> Iterator[tuple[np.ndarray, ...]]:
        relation = self.relation or (labelled if labelled and format == "mitab" else "physical")
        batches = []
        for table in READERS[format](path):
            table = self.selected(table, reading)
            is_wanted = (table.text("relation") == relation).fill_null(False).to_numpy()
            table = table.filter(reading.keep(is_wanted, f"not {relation}"))
            if "taxon_a" in table.columns:
                batches.append(
                    (
                        table.frame.select(r"^(protein|name|taxon)_[ab]$"),
                        numbers_in(table, values, self.missing),
                    )
                )
            else:
                ends = (reading.resolve(table.text(column)) for column in _ID_COLUMNS[0])
                yield *ends, numbers_in(table, values, self.missing)
        if batches:
            frames, numbers = zip(*batches, strict=True)
            yield _within_species(pl.concat(frames), np.concatenate(numbers), reading)


def _has_label(table: Table, column: str, wanted: Relation) -> Mask:
    labels = table.text(column).str.to_lowercase().fill_null("")
    signs = labels.replace(_WORDS).cast(pl.Float64, strict=False).to_numpy()
    if (is_strange := ~np.isin(signs, [1, 0, -1])).any():
        row = int(is_strange.argmax())
        advice = f'use 1 and 0, or select the rows with keep = {{ {column} = "..." }}'
        raise table.error(f"the label {labels[row]!r} is neither yes nor no; {advice}", row, column)
    return (signs > 0) == (wanted == "physical")


def _within_species(
    frame: pl.DataFrame, numbers: Floats, reading: Reading
) -> tuple[np.ndarray, ...]:
    """Resolve by accession, then by gene name: human RAD51 must not pass for yeast's."""
    ids, names, taxa = (
        pl.concat([frame[f"{field}_a"], frame[f"{field}_b"]])
        for field in ("protein", "name", "taxon")
    )
    by_id, by_name = reading.proteins.resolve(ids), reading.proteins.resolve(names)
    species = [str(taxon) for taxon in reading.taxa]
    if not species:  # the one whose interactors match best
        matches = Counter(
            taxa.filter(by_id >= 0 if (by_id >= 0).any() else by_name >= 0).drop_nulls()
        )
        species = sorted(matches, key=lambda taxon: (-matches[taxon], taxon))[:1]
    is_native = taxa.is_in(species).fill_null(True).to_numpy() | (not species)
    indices = np.where((by_id < 0) & (by_name >= 0) & is_native, by_name, by_id)
    if not reading.taxa:
        is_native |= by_id >= 0
    wanted = reading.keep(is_native.reshape(2, -1).all(axis=0), "of another species")
    both = np.tile(wanted, 2)
    reading.note(ids.zip_with(ids != "", names).filter(both), indices[both])
    return *indices[both].reshape(2, -1), numbers[wanted]
