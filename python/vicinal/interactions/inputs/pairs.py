"""Pairs of proteins, from a table or from any interaction format."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.annotations.species import foreign_reason, place_in_species
from vicinal.arrays import Floats, Mask
from vicinal.errors import InputError
from vicinal.interactions.inputs.labels import has_label, is_label_heading, label_column
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import Column, TableInput, column_name, numbers_in
from vicinal.interactions.pairs import Keys, pair_keys
from vicinal.io.interactions import READERS, interaction_format
from vicinal.io.labels import meaning
from vicinal.io.mitab import score_of
from vicinal.io.tables import Table, plain_name
from vicinal.names import UNIPROT

type Relation = Literal["physical", "genetic", "negative", "other"]
_ID_COLUMNS = [("protein_a", "protein_b"), ("bait", "prey")]
_ISOFORM = rf"{UNIPROT}-(\d|PRO_)"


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
    label
        The column that says which rows of a gold standard interact; false if none does. By
        default it is found from the table.
    """

    format: Literal["table", "mitab", "biogrid", "string", "sif"] | None = None
    relation: Relation | None = None
    label: Literal[False] | Column | None = None

    def format_of(self, origin: Path | None) -> str:
        """The format of one origin."""
        return "table" if origin is None else self.format or interaction_format(origin)

    def read_pairs(
        self, reading: Reading, values: Sequence[Column] = (), *, labelled: Relation | None = None
    ) -> list[PairRows]:
        """The rows of each origin, with the numbers in the columns ``values``.

        For a gold standard, ``labelled`` says which of its two classes is wanted: a file that has
        both, in MITAB's ``negative`` column or in a table's column of labels, gives only that one.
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
        distinct = pl.Series(keys).sort().unique(maintain_order=True).to_numpy(writable=True)
        reading.set_aside["repeats"] += len(keys) - len(distinct)
        return distinct

    def read_negatives(self, reading: Reading, positives: Keys) -> Keys:
        """The pairs that do not interact, less those that may be among ``positives`` by no fault.

        A database records that one isoform, or one experiment, failed where another did not.
        """
        keys = self.read_keys(reading, labelled="negative")
        is_contested = np.isin(keys, positives)
        if not (is_contested.any() and all(map(self._may_contest, self.origins()))):
            return keys
        return keys[reading.keep(~is_contested, "also known to interact")]

    def _may_contest(self, origin: Path | None) -> bool:
        if self.format_of(origin) != "table":
            return True
        tables = self.batches(origin, None)
        return any(ids.str.contains(_ISOFORM).any() for own in tables for ids in self.cells(own, 2))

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
        columns = sorted(super().default_columns(table), key=lambda c: is_label_heading(str(c)))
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
        tables = self.batches(origin, reading, values)
        for table in self._with_label(list(tables), reading, labelled) if labelled else tables:
            first, second = self.cells(table, 2)
            yield (
                reading.resolve(first),
                reading.resolve(second),
                numbers_in(table, values, self.missing),
            )

    def _with_label(self, batches: list[Table], reading: Reading, wanted: Relation) -> list[Table]:
        """The rows of one class. The file is judged whole, as it may be sorted by its labels."""
        table = batches[0]
        if len(batches) > 1:
            places = np.concatenate([own.places for own in batches if own.places is not None])
            table = replace(table, frame=pl.concat(own.frame for own in batches), places=places)
        selected = {column_name(table, c): own for c, own in (self.keep | self.drop).items()}
        is_chosen_by_hand = any(
            is_label_heading(column) or all(meaning(str(text)) is not None for text in texts)
            for column, texts in selected.items()
        )
        has_usual_label = "label" in map(plain_name, set(table.columns) - selected.keys())
        if self.label is False or (
            self.label is None and is_chosen_by_hand and not has_usual_label
        ):
            return [table]
        # A row that names no protein may be a header, whose cells are no labels.
        is_named = np.any([reading.proteins.resolve(ids) >= 0 for ids in self.cells(table, 2)], 0)
        named = table.filter(is_named)
        if self.label is None:
            columns = [column_name(table, c) for c in self.columns or self.default_columns(table)]
            taken = {*columns[: 1 if self.pattern else 2], *selected}
            others = [c for c in super().default_columns(table) if c not in taken]
            column = label_column(named, list(map(str, others)))
        else:
            column = column_name(table, self.label)
        if column is None:
            return [table]
        is_kept: Mask = ~is_named
        is_kept[is_named] = has_label(named, column, wanted == "physical")
        return [table.filter(reading.keep(is_kept, "labelled otherwise"))]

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
            if format == "mitab":
                table = _with_scores(table, values)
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


def _with_scores(table: Table, values: Sequence[Column]) -> Table:
    """A column for each type of score in MITAB's ``confidence`` that ``values`` names."""
    types = [own for own in map(str, values) if re.search(r"(?i).score|score.", own)]
    return replace(table, frame=table.frame.with_columns(score_of(own).alias(own) for own in types))


def _within_species(
    frame: pl.DataFrame, numbers: Floats, reading: Reading
) -> tuple[np.ndarray, ...]:
    """Resolve each different interactor, by accession and then by gene name."""
    ends = pl.concat(
        frame.select(**{field: f"{field}_{side}" for field in ("protein", "name", "taxon")})
        for side in "ab"
    )
    keys = ends.hash_rows()
    first = keys.arg_unique()
    ids, names, taxa = ends[first].with_columns(pl.col("protein", "name").fill_null(""))
    rows = keys.replace_strict(keys[first], np.arange(len(first))).to_numpy().astype(np.intp)
    rows = rows.reshape(2, -1)
    places, is_native = place_in_species(
        reading.proteins.matcher,
        ids.to_list(),
        reading.proteins.resolve(names).astype(np.int64),
        taxa.to_list(),
        reading.taxa,
        names=names.to_list(),
    )
    reason = foreign_reason(taxa.filter(~is_native).to_list(), reading.taxa)
    wanted = reading.keep(is_native[rows].all(axis=0), reason)
    rows, indices = rows[:, wanted], places.astype(np.int32)
    is_used = np.bincount(rows.ravel(), minlength=len(first)) > 0
    reading.note(ids.zip_with(ids != "", names).filter(is_used), indices[is_used])
    return *indices[rows], numbers[wanted]
