"""From a study's list of proteins and its id tables to `Proteins`."""

import warnings
from collections.abc import Iterator

from vicinal.errors import InputError
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import column_name, split_cells
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.file import (
    IdInput,
    ProteinInput,
)
from vicinal.names import date_like

MAX_PROTEINS = 200_000


def read_proteins(source: ProteinInput, id_tables: list[IdInput]) -> Proteins:
    names: dict[str, str | None] = {}
    for origin in source.origins():
        for table in source.batches(
            origin, None, [source.names] if isinstance(source.names, str) else []
        ):
            (ids,) = source.cells(table, 1)
            usual = [
                c for c in table.columns if c.lower() in ("name", "symbol") and not source.columns
            ]
            column = next(
                iter([source.names] if source.names else source.columns[1:] or usual), None
            )
            shown = ids if column is None else table.text(column_name(table, column))
            for protein, name in zip(ids, shown, strict=True):
                if protein:
                    names[protein] = names.get(protein) or name
                if len(names) > MAX_PROTEINS:
                    raise InputError(f"a study takes at most {MAX_PROTEINS:,} proteins", origin)
    if len(names) < 2:
        cause = f"a study needs at least 2 proteins, and this lists {len(names)}"
        raise InputError(cause, source.origins()[0])
    if dates := date_like(list(names)):
        cause = f"{len(dates)} ids look like dates, as a spreadsheet makes of some gene names"
        warnings.warn(
            f"{source.origins()[0] or 'proteins'}: {cause}: {', '.join(dates[:5])}", stacklevel=3
        )
    listed = Proteins.build(names)
    return Proteins.build(names, (column for ids in id_tables for column in _aliases(ids, listed)))


def _aliases(source: IdInput, listed: Proteins) -> Iterator[list[tuple[str, str]]]:
    """Each column of an id table as (protein, alias)."""
    for origin in source.origins():
        columns: dict[int, list[tuple[str, str]]] = {}
        reading = Reading(listed)
        for table in source.batches(origin, reading):
            cells = source.cells(
                table, max(2, len(source.columns or source.default_columns(table)))
            )
            # Without `columns`, the study's ids may stand in any column.
            owners = max(
                cells[: 1 if source.columns else None], key=lambda c: (listed.resolve(c) >= 0).sum()
            )
            reading.resolve(owners)
            for rank, others in enumerate([owners, *(c for c in cells if c is not owners)]):
                rows = zip(*split_cells(owners, others, source.split), strict=True)
                columns.setdefault(rank, []).extend(
                    row for row in rows if row[1] not in ("-", *source.missing)
                )
        reading.report("the id table", "ids", [str(origin)] if origin else [])
        yield from columns.values()
