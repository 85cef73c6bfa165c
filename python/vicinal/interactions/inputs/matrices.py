"""Matrices with a row for each protein."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vicinal.arrays import Floats
from vicinal.expression import Expression, group_means
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import Input
from vicinal.io.matrices import read_matrix
from vicinal.io.tables import Table
from vicinal.runtime import require_memory


def read_matrix_input(
    source: Input, origin: Path | None, reading: Reading, id_column: str | None = None
) -> tuple[Floats, list[str]]:
    """The values in the study's order of proteins, and the names of their columns.

    Whichever of the row ids, the rows' descriptions and the column names match most proteins are
    taken for the ids, so a matrix may be either way round.
    """
    if origin is None:
        table = Table(source.data)
        id_column = id_column or table.columns[0]
        columns = [name for name in table.columns if name != id_column]
        rows = table.text(id_column).to_list()
        data = Expression(table.matrix(columns, source.missing), rows, columns)
    else:
        data = read_matrix(origin, id_column=id_column, missing=source.missing)
    readings = [(data.genes, data.values, data.samples), (data.samples, data.values.T, data.genes)]
    if symbols := data.symbols:
        readings.append((symbols, data.values, data.samples))
    ids, values, columns = max(readings, key=lambda r: (reading.proteins.resolve(r[0]) >= 0).sum())
    reading.rows_read += len(ids)
    return mean_by_protein(reading.resolve(ids), values, reading), columns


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
