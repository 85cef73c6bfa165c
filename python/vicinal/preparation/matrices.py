"""A matrix that was read from a file, prepared with the table of its samples."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import cast

import polars as pl

from vicinal.arrays import Floats
from vicinal.errors import about
from vicinal.expression import Expression, MatrixOptions
from vicinal.io.sample_tables import read_sample_table
from vicinal.preparation.kinds import Kind
from vicinal.preparation.steps import Prepared, prepare
from vicinal.preparation.traits import Columns, nuisances_in, relate


@dataclass(frozen=True)
class PreparedMatrix:
    """The genes that were kept, the ids of the scarce ones, and the columns that are traits."""

    data: Expression
    prepared: Prepared
    scarce: list[str]
    traits: Columns

    def related(self, names: pl.Series, profiles: Floats) -> pl.DataFrame | None:
        """Each named profile's correlation with each trait, if there is any."""
        if not (found := relate(profiles, self.traits)):
            return None
        columns = {name + "_" * (name == names.name): own for name, own in found.items()}
        return pl.DataFrame(columns, nan_to_null=True).insert_column(0, names)


def prepare_matrix(
    data: Expression, options: MatrixOptions, keep: Collection[int] = ()
) -> PreparedMatrix:
    """The rows in ``keep`` stay, besides the top genes."""
    table = dict(data.sample_table)
    if options.samples:
        table |= read_sample_table(options.samples, data.samples, options.missing)
    with about(options.samples):
        nuisances = nuisances_in(table, options.remove)
    prepared = prepare(
        data.values,
        cast(Kind, options.treat_as),
        covariates=nuisances,
        top_genes=options.top_genes,
        keep=keep,
    )
    if options.samples and not (nuisances or options.remove):
        prepared.steps.append("No column of the table of samples is a batch, so none was removed.")
    kept = data if len(prepared.kept) == len(data.genes) else data.take(prepared.kept)
    return PreparedMatrix(
        replace(kept, values=prepared.values, sample_table=table),
        prepared,
        [data.genes[row] for row in prepared.scarce],
        {name: cells for name, cells in table.items() if name not in nuisances},
    )
