"""Tables with a row for each sample of a matrix: its batch, covariates and traits."""

import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from vicinal.errors import InputError
from vicinal.expression import some_of
from vicinal.io.atomic import StrPath
from vicinal.io.numbers import NO_VALUE
from vicinal.io.tables import Table, read_table

_GAPS = {*NO_VALUE} - {"none"}  # which is a treatment like any other


def read_sample_table(path: StrPath, samples: Sequence[str]) -> dict[str, list[Any]]:
    """The columns, in the order of ``samples``. Rows of other samples are passed over."""
    table = read_table(path)
    if not len(table):
        raise table.error("this table of samples has no rows")
    is_numbered = list(samples) == [str(number + 1) for number in range(len(samples))]
    readings = [(name, spell) for spell in (str, _loosely) for name in table.columns]

    def count_found(name: str, spell: Any) -> int:
        return len({*map(spell, table.text(name).drop_nulls())} & {*map(spell, samples)})

    column, spell = max(readings, key=lambda reading: count_found(*reading))
    if is_numbered and len(table) == len(samples) > count_found(column, spell):
        return columns_of(table)
    ids = [spell(cell or "") for cell in table.text(column)]
    rows, counts = {own: row for row, own in enumerate(ids)}, Counter(ids)
    if lacking := [sample for sample in samples if spell(sample) not in rows]:
        raise table.error(
            f"{len(lacking):,} of the matrix's {len(samples):,} samples have no row here: "
            f"{some_of(lacking)}",
            column=column,
        )
    for sample in samples:
        if counts[spell(sample)] > 1:
            raise table.error(f"{sample!r} has a row already", rows[spell(sample)], column)
    order = [rows[spell(sample)] for sample in samples]
    columns = columns_of(table).items()
    return {name: [cells[row] for row in order] for name, cells in columns if name != column}


def columns_of(table: Table) -> dict[str, list[Any]]:
    """Each column as floats or else as text, with ``None`` for a gap."""
    found: dict[str, list[Any]] = {}
    for name in table.columns:
        cells = table.text(name)
        found[name] = [None if (cell or "").lower() in _GAPS else cell for cell in cells]
        with suppress(InputError):
            found[name] = [None if cell != cell else cell for cell in table.numbers(name).tolist()]
    return found


def _loosely(name: str) -> str:
    """R turns the column ``1-a`` into ``X1.a``, and leaves the cell alone."""
    return re.sub(r"[\W_]+", ".", re.sub(r"^X(?=\d)", "", name)).lower()
