"""Files that say something about the genes of a matrix: edges, their odds, modules, regulators."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import polars as pl
from scipy import sparse

from vicinal.arrays import Indices
from vicinal.errors import InputError
from vicinal.expression import Expression, some_of
from vicinal.io.atomic import StrPath
from vicinal.io.tables import Table, match_cells, read_table
from vicinal.names import AMBIGUOUS, Matcher
from vicinal.workflows.folders import read_record

_END_COLUMNS = [("gene_a", "gene_b"), ("protein_a", "protein_b")]
_VALUE_COLUMNS = ("odds", "probability")
_SYMBOL_COLUMNS = ("name_a", "name_b")


def odds_table(source: StrPath) -> Path:
    """The file itself, or the ranked table of a `vicinal predict` run."""
    if not Path(source).is_dir():
        return Path(source)
    read_record(source, "predict")
    return Path(source) / "ranked.tsv"


def read_regulators(path: StrPath, data: Expression) -> list[str]:
    """The ids of the genes that a list names, from whichever of its columns names most."""
    table = read_table(path, header=False)
    columns = [table.text(column).drop_nulls() for column in table.columns]
    readings = (
        (cells, Matcher.of(list(dict.fromkeys(ids))), ids)
        for cells in (columns if len(table) > 1 else [pl.concat(columns)])
        for ids in (data.genes, data.symbols)
        if ids
    )
    listed, places, ids = max(
        ((cells, match_cells(matcher, cells), ids) for cells, matcher, ids in readings),
        key=lambda reading: len(np.unique(reading[1][reading[1] >= 0])),
    )
    if not (places >= 0).any():
        raise table.error(f"none of these is a gene of the matrix, such as {data.genes[0]!r}")
    # The first line may be a heading.
    if absent := listed[1:].filter(places[1:] < 0).to_list():
        message = f"{path}: {len(absent):,} regulators are not in the matrix: {some_of(absent)}"
        warnings.warn(message, stacklevel=3)
    distinct = list(dict.fromkeys(ids))
    wanted = {distinct[place] for place in places[places >= 0]}
    return [gene for gene, own in zip(data.genes, ids, strict=True) if own in wanted]


class GeneFiles:
    """Reads tables that name the genes of a matrix."""

    def __init__(self, genes: Sequence[str]) -> None:
        self.size, self._matcher = len(genes), Matcher.of(genes)

    def find(self, ids: pl.Series) -> Indices:
        """Each id's place; negative if it has none."""
        return match_cells(self._matcher, ids).astype(np.int64)

    def read_edges(self, path: StrPath, *, all_known: bool = True) -> Indices:
        """The pairs of a table. Unless ``all_known``, those of other genes are passed over."""
        table = self._read(path)
        pairs, columns = self._ends(table), _end_columns(table)
        if all_known and len(unknown := np.argwhere(pairs < 0)):
            row, column = int(unknown[0, 0]), columns[int(unknown[0, 1])]
            gene = table.text(column)[row]
            is_shared = pairs[*unknown[0]] == AMBIGUOUS
            fault = "names several genes" if is_shared else "is not among the genes"
            cause = f"{gene!r} {fault}" if gene else "this row has no gene"
            raise table.error(cause, row, column)
        return pairs[_usable(table, pairs)]

    def read_odds(self, path: StrPath, strength: float) -> sparse.coo_array:
        """Factors on the odds of edges, from a column ``odds`` or ``probability``.

        A pair that interacts is taken to be ``strength`` times likelier to be an edge.
        """
        if not 0 < strength < np.inf:
            raise InputError(f"the strength of the prior must be above 0, not {strength!r}")
        table = _in_lower_case(read_table(path))
        column = next((name for name in _VALUE_COLUMNS if name in table.columns), None)
        if column is None:
            raise table.error("prior odds need a column called 'probability' or 'odds'")
        values, most = table.numbers(column), np.inf if column == "odds" else 1
        if len(wrong := np.flatnonzero(~((values >= 0) & (values <= most)))):
            bounds = "0 or more" if column == "odds" else "from 0 to 1"
            raise table.error(f"this must be a number {bounds}", int(wrong[0]), column)
        pairs = self._ends(table)
        usable = _usable(table, pairs)
        odds = values if column == "odds" else 1 + (strength - 1) * values
        # A pair that is listed twice takes its higher odds.
        order = np.flatnonzero(usable)[np.argsort(-odds[usable], kind="stable")]
        pairs, first = np.unique(np.sort(pairs[order]), axis=0, return_index=True)
        return sparse.coo_array((odds[order[first]], pairs.T), shape=(self.size, self.size))

    def read_modules(self, path: StrPath) -> list[str | None]:
        """Each gene's module, from a table of genes and modules."""
        table = self._read(path)
        columns = map(table.text, table.columns[:2])
        genes, labels = sorted(columns, key=lambda ids: -np.count_nonzero(self.find(ids) >= 0))
        modules: list[str | None] = [None] * self.size
        for row, (place, label) in enumerate(zip(self.find(genes), labels, strict=True)):
            if place >= 0 and label is not None:
                if modules[place] not in (None, label):
                    raise table.error(f"{genes[row]!r} is already in another module", row)
                modules[place] = label
        if not any(modules):
            raise table.error("none of these genes is in the matrix")
        return modules

    def _read(self, path: StrPath) -> Table:
        """A first line that begins with a gene is no header."""
        table = read_table(path, repeated_names=True)
        if (self.find(pl.Series(table.columns[:2])) >= 0).any():
            table = read_table(path, header=False)
        if len(table.columns) < 2:
            raise table.error("this table needs two columns")
        return _in_lower_case(table)

    def _ends(self, table: Table) -> Indices:
        ends = np.column_stack([self.find(table.text(column)) for column in _end_columns(table)])
        if set(_SYMBOL_COLUMNS) <= set(table.columns):
            symbols = np.column_stack([self.find(table.text(name)) for name in _SYMBOL_COLUMNS])
            ends = np.where(ends < 0, symbols, ends)
        return ends


def _in_lower_case(table: Table) -> Table:
    """The column names that mean something here, however they were capitalised."""
    known = {*_VALUE_COLUMNS, *_SYMBOL_COLUMNS, *chain(*_END_COLUMNS)} - set(table.columns)
    spelled = {name.lower(): name for name in table.columns if name.lower() in known}
    return replace(table, frame=table.frame.rename({old: new for new, old in spelled.items()}))


def _end_columns(table: Table) -> Sequence[str]:
    named = (pair for pair in _END_COLUMNS if set(pair) <= set(table.columns))
    if len(table.columns) < 2:
        raise table.error("this table needs two columns of genes")
    return next(named, table.columns[:2])


def _usable(table: Table, pairs: Indices) -> np.ndarray:
    usable = (pairs >= 0).all(axis=1) & (pairs[:, 0] != pairs[:, 1])
    if len(pairs) and not usable.any():
        raise table.error("none of these pairs joins two genes of the matrix; are the ids alike?")
    return usable
