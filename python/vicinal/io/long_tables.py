"""Tables with a row for each gene in each sample, or in each replicate."""

from dataclasses import replace

import numpy as np
import polars as pl

from vicinal.expression import Expression, group_means, some_of
from vicinal.io.delimited import require_room
from vicinal.io.grids import GENE_HEADINGS, SAMPLE_HEADINGS, Choices, Grid, is_words
from vicinal.io.matrix_layouts import in_natural_order, named
from vicinal.io.tables import Table

_RUNS = ["sample( id| name)?", "run|file( name)?|library|cell( id)?|barcode", "variable|key"]
_FACTORS = (
    "experiment|condition|treatment|group|tissue|bait|patient|subject|donor|(bio )?rep(licate)?"
    "|time( point)?|day|dose|fraction( number| id)?"
)
_VALUES = (
    "value|(raw |read )?counts?|abundance|expr(ession)?|intensity|quantity"
    r"|(log\d* )?(tpm|cpm|[fr]pkm)"
)


def long_grid(grid: Grid, names: list[str], choices: Choices) -> Grid | None:
    """A row for each gene in each sample or replicate, if that is how the table is laid out."""
    table, ids, keys = grid.table, grid.ids or "", f"{'|'.join(_RUNS)}|{_FACTORS}"
    if not _repeats(table, ids):
        return None
    words = [name for name in names[:30] if is_words(table, name, choices.missing)]
    if choices.id_column is None and (
        not named([ids], GENE_HEADINGS) or named([ids], SAMPLE_HEADINGS)
    ):
        # The samples may come first.
        others = [name for name in names[:30] if name != ids and not named([name], keys)]
        genes = [name for name in named(others, GENE_HEADINGS) if _repeats(table, name)]
        if not genes and named([ids], keys):
            genes = [name for name in others if name in words and len(names) == 3]
            if not genes:
                return None
        ids = genes[0] if genes and (named([ids], keys) or _spans(table, genes[0], ids)) else ids
    factors = _factors(table, ids, [name for name in names if name != ids], words)
    values = [name for name in grid.measured if name not in {ids, *factors, *words}]
    values = [name for name in values if not named([name], keys)]
    if not factors or not values:
        return None
    if len(values) > 1:
        if len(values) > 10 or not (named(factors, "|".join(_RUNS)) or named(values, _VALUES)):
            # Whole profiles, which are set side by side.
            is_guessed = not choices.names_columns
            return Grid(table, ids, grid.notes, values, grid.layout, factors, is_guessed)
        if len(named(values, _VALUES)) != 1 or choices.names_columns:
            cause = f"this is a long table with several kinds of value ({some_of(values)})"
            raise table.error(f"{cause}; choose one with --columns (`columns` in a study)")
        values = named(values, _VALUES)
    beside = [name for name in words if name not in {ids, *factors}]
    is_series = bool(named(factors, "fraction.*|time.*|day|dose"))
    layout = replace(grid.layout, name="a long table", is_unordered=is_series)
    return Grid(table, ids, named(beside, ".*symbol|gene( name)?")[:1], values, layout, factors)


def widened(rows: Expression, grid: Grid) -> Expression:
    """A row for each gene, from a row for each gene in each sample or replicate."""
    table = grid.table
    for name in grid.factors:
        if (cells := table.column(name)).has_nulls():
            raise table.error("this row names no sample", cells.is_null().arg_true()[0], name)
    parts = [table.text(name).str.strip_suffix(".0") for name in grid.factors]
    samples, genes = (
        pl.select(pl.concat_str(parts, separator=" ")).to_series(),
        pl.Series(rows.genes),
    )
    names = samples.unique(maintain_order=True).to_list()
    if grid.layout.is_unordered or samples.str.contains(r"^\d+(\.\d+)?$").all():
        names = in_natural_order(names)
    firsts = genes.arg_unique().sort().to_numpy()
    gene_places = genes.cast(pl.Enum(genes[firsts])).to_physical().to_numpy().astype(np.int64)
    cells = gene_places * len(names) + samples.cast(pl.Enum(names)).to_physical().to_numpy()
    require_room(40 * len(firsts) * len(names) * len(rows.samples), table.path or "the table")
    means = group_means(rows.values, cells, len(firsts) * len(names))
    # Programs repeat a protein's value for each of its peptides, which is no second measurement.
    differs = (np.abs(rows.values - means[cells]) > 1e-6 * np.abs(rows.values)).any(axis=1)
    differs &= (genes != "").to_numpy()
    if differs.mean() > 0.5:
        row = int(differs.argmax())
        raise table.error(
            f"{genes[row]!r} has several values in {samples[row]!r}, as most rows of this long "
            "table have; select one of each with --keep, or name finer ids with --id-column",
            row,
        )
    if len(names) == 1 and len(rows.samples) > 1:
        names = rows.samples
    elif len(rows.samples) > 1:
        names = [f"{grid.factors[0]} {name}: {own}" for name in names for own in rows.samples]
    return replace(
        rows.take(firsts),
        values=means.reshape(len(firsts), -1),
        samples=names,
        repeated=tuple(genes.filter(differs).unique(maintain_order=True)),
    )


def _factors(table: Table, ids: str, names: list[str], words: list[str]) -> list[str]:
    """The columns that tell one gene's rows apart: by their headings, or else by their cells."""

    def can_name_samples(name: str) -> bool:
        n_cells = _n_rows(table, ids) * _n_rows(table, name)
        return _repeats(table, name) and (name in words or n_cells <= 10 * len(table))

    factors: list[str] = []
    headed = [name for pattern in (*_RUNS, _FACTORS) for name in named(names, pattern)]
    for name in filter(can_name_samples, dict.fromkeys(headed)):
        if _n_rows(table, ids, *factors, name) > _n_rows(table, ids, *factors):
            factors.append(name)
    # Of three columns, the middle one may hold the samples' numbers.
    middle = names[:1] if len(names) == 2 else []
    unheaded = [name for name in names if name in [*words, *middle] and name not in factors]
    for name in filter(can_name_samples, unheaded):
        if not _spans(table, ids, *factors) and _spans(table, ids, *factors, name):
            factors.append(name)
    return factors


def _repeats(table: Table, name: str) -> bool:
    return 3 * table.column(name).n_unique() <= 2 * len(table)


def _spans(table: Table, *names: str) -> bool:
    """Whether those columns tell nearly all the rows apart."""
    return _n_rows(table, *names) >= 0.9 * len(table)


def _n_rows(table: Table, *names: str) -> int:
    """How many rows differ in those columns."""
    return pl.DataFrame([table.text(name) for name in names]).n_unique()
