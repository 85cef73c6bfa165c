"""Matrices with a row for each protein."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats
from vicinal.errors import about
from vicinal.expression import Expression, MatrixOptions, Orientation, group_means, some_of
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.sections import Many
from vicinal.interactions.inputs.tables import Column, Input
from vicinal.io.matrices import read_matrix
from vicinal.preparation.matrices import prepare_matrix
from vicinal.runtime import require_memory


class MatrixInput(Input):
    """A matrix, with the keys of `vicinal.io.matrices.read_matrix`."""

    genes_in: Orientation = "auto"
    id_column: str | None = None
    columns: Many[Column] = []
    ignore: Many[Column] = []
    keep: dict[Column, Many[str | int | bool]] = {}
    drop: dict[Column, Many[str | int | bool]] = {}
    layer: str | None = None

    def names(self) -> Iterator[tuple[str, str | None]]:
        """Each row's id, and the name of its gene where a program's table has one."""
        for origin in self.origins():
            yield from self.names_in(origin)

    def names_in(self, origin: Path | None) -> Iterator[tuple[str, str | None]]:
        data = _read(self, origin)
        is_named = data.layout or 2 * sum(" " in own for own in data.descriptions or ()) < len(
            data.genes
        )
        symbols = (data.symbols if is_named else []) or [""] * len(data.genes)
        return ((gene, symbol or None) for gene, symbol in zip(data.genes, symbols, strict=True))


def _read(
    source: Input, origin: Path | None, count: Callable[[Sequence[str]], int] | None = None
) -> Expression:
    keys = source.model_dump(include=set(MatrixInput.model_fields) - {"file"})
    return read_matrix(origin or source.data, **keys, count_genes=count)


def read_matrix_input(
    source: Input, origin: Path | None, reading: Reading, options: MatrixOptions | None = None
) -> tuple[Floats, list[str]]:
    """The values in the study's order of proteins, and the names of their columns.

    Whichever of the row ids, the rows' descriptions and the column names match most proteins are
    taken for the ids, so a matrix may be either way round. With ``options`` it is prepared.
    """

    def count_proteins(ids: Sequence[str]) -> int:
        return int((reading.proteins.resolve(ids) >= 0).sum())

    data = _read(source, origin, count_proteins)
    _account_for(data, reading)
    if options:
        with about(origin):
            ready = prepare_matrix(data, options)
        data = ready.data
        reading.set_aside["with too few reads or values"] += len(ready.scarce)
        reading.preparation += ready.prepared.steps
    ids = max(data.genes, data.symbols, key=count_proteins)
    return mean_by_protein(reading.resolve(ids), data.values, reading), data.samples


def _account_for(data: Expression, reading: Reading) -> None:
    reading.rows_read += len(data.genes) + sum(data.set_aside.values())
    reading.set_aside.update(data.set_aside)
    if unused := data.unused_columns:
        reading.set_aside[f"columns ({some_of(unused)})"] += len(unused)


def mean_by_protein(indices: NDArray[np.int32], values: Floats, reading: Reading) -> Floats:
    """Average the rows of one protein, such as its probes or isoforms. Without any it gets NaN."""
    wanted = reading.keep(indices >= 0, "with an unresolved id")
    indices, values = indices[wanted], values[wanted]
    reading.set_aside["merged into another row"] += len(indices) - len(np.unique(indices))
    require_memory(
        40 * len(reading.proteins) * values.shape[1],
        f"a matrix of {len(reading.proteins):,} proteins by {values.shape[1]:,} conditions",
        "leave out some of the conditions",
    )
    return group_means(values, indices, len(reading.proteins))
