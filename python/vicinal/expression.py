"""Expression matrices, and all that is done to one between its file and its use."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from vicinal.arrays import Floats
from vicinal.errors import InputError, Span, check_choice

type Orientation = Literal["auto", "rows", "columns"]

NOT_SELECTED = "not selected"
_ROUNDING = 0.01
"""Of the values' standard deviation: how far a symmetric matrix may be from its mirror image."""


@dataclass(frozen=True)
class Expression:
    """Measurements of genes across samples.

    Attributes
    ----------
    values
        Genes by samples, whichever way round the file was. A gap is NaN.
    genes, samples
        Ids. Those of genes are distinct; samples without ids are numbered from 1.
    descriptions
        The text beside each gene's id, such as a symbol, if the file has any.
    genes_in
        Where the file had its genes: ``rows`` or ``columns``.
    repeated
        Ids that stood on several rows.
    layout
        The program or the kind of table whose layout the file was found to have.
    set_aside
        How many rows were left out, for each reason.
    unused_columns
        The columns of the file that are neither ids, descriptions nor measurements.
    sample_table
        What the file says of each sample, as AnnData's ``obs`` does.
    """

    values: Floats
    genes: list[str]
    samples: list[str]
    descriptions: list[str] | None = None
    genes_in: str = "rows"
    repeated: tuple[str, ...] = ()
    layout: str = ""
    set_aside: Mapping[str, int] = field(default_factory=dict)
    unused_columns: tuple[str, ...] = ()
    sample_table: Mapping[str, Sequence[Any]] = field(default_factory=dict)

    @property
    def symbols(self) -> list[str]:
        """The first word of each description: a probe has its gene's name beside it."""
        return [text.partition(" ")[0] for text in self.descriptions or ()]

    def describe(self, samples: str = "samples") -> str:
        """What was read and which way round, and what was set aside."""
        rows, columns = self.values.shape
        text = f"Read {rows:,} genes (the file's {self.genes_in}) by {columns:,} {samples}"
        if gaps := np.isnan(self.values).mean():
            text += f"; {gaps:.1%} of the values are missing"
        if self.repeated:
            text += f"; averaged the rows of {len(self.repeated):,} repeated ids"
        text += "."
        if self.layout:
            text += (
                f" The layout is that of {self.layout}, with samples such as {self.samples[0]!r}."
            )
        if aside := [f"{why} ({count:,})" for why, count in self.set_aside.items() if count]:
            text += f" Rows set aside: {', '.join(aside)}."
        if unused := self.unused_columns:
            text += f" Columns set aside: {len(unused):,} ({some_of(unused)})."
        return text

    def turned(self) -> Expression:
        """With what was taken for samples as the genes."""
        return replace(
            self,
            values=self.values.T.copy(),
            genes=self.samples,
            samples=self.genes,
            descriptions=None,
            sample_table={},
            genes_in="columns" if self.genes_in == "rows" else "rows",
        )

    def take(self, rows: Sequence[int] | NDArray[np.integer]) -> Expression:
        """Only the genes at those places."""
        return replace(
            self,
            values=self.values[rows],
            genes=[self.genes[row] for row in rows],
            descriptions=self.descriptions and [self.descriptions[row] for row in rows],
        )

    def squared(self, what: str) -> Expression:
        """A table of genes by genes, with its columns in the order of its rows."""
        if len(self.genes) != len(self.samples):
            rows, columns = self.values.shape
            raise InputError(f"{what} must be square, and this is {rows:,} by {columns:,}")
        if set(self.genes) != set(self.samples):
            return self
        places = {name: place for place, name in enumerate(self.samples)}
        return replace(self, values=self.values[:, [places[gene] for gene in self.genes]])

    def without_repeats(self) -> Expression:
        """With the rows of each id, such as a gene's probes, averaged."""
        counts = Counter(self.genes)
        if not (repeated := tuple(gene for gene, count in counts.items() if count > 1)):
            return self
        places = {gene: place for place, gene in enumerate(counts)}
        groups = np.array([places[gene] for gene in self.genes])
        firsts = np.unique(groups, return_index=True)[1]
        return replace(
            self,
            values=group_means(self.values, groups, len(places)),
            genes=list(places),
            descriptions=self.descriptions and [self.descriptions[row] for row in firsts],
            repeated=repeated,
        )

    def is_symmetric(self) -> bool:
        """Whether it equals its mirror image, as distances and correlations do."""
        values = self.values
        if values.shape != values.T.shape or np.isnan(values).all():
            return False
        return np.allclose(values, values.T, 0, _ROUNDING * np.nanstd(values), equal_nan=True)


@dataclass(frozen=True)
class MatrixOptions:
    """How a map or a network takes its matrix.

    Attributes
    ----------
    genes_in, id_column, missing, columns, ignore, keep, drop, sheet, layer
        As for `vicinal.io.matrices.read_matrix`.
    treat_as, top_genes
        As for `vicinal.preparation.prepare`.
    samples
        A table with a row for each sample. By default, the ``obs`` of an AnnData file.
    remove
        Its columns to remove from the genes; by default, those called batch or the like.
    """

    genes_in: Orientation = "auto"
    id_column: str | None = None
    missing: Collection[str] = ()
    top_genes: int | None = None
    columns: str | Sequence[str] = ()
    ignore: str | Sequence[str] = ()
    keep: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    drop: Mapping[str, str | Sequence[str]] = field(default_factory=dict)
    sheet: str | int | None = None
    layer: str | None = None
    treat_as: str = "auto"
    samples: str | PathLike[str] | None = None
    remove: Sequence[str] = ()

    def __post_init__(self) -> None:
        check_choice("top_genes", self.top_genes, [Span(2, whole=True), None])

    @property
    def reading(self) -> dict[str, Any]:
        """The keywords of `read_matrix`."""
        names = "genes_in id_column missing columns ignore keep drop sheet layer"
        return {name: getattr(self, name) for name in names.split()}

    @property
    def asks_for_profiles(self) -> bool:
        """Whether a choice was made that distances and correlations cannot honour."""
        return bool(self.top_genes or self.samples or self.remove or self.treat_as != "auto")

    def check_profiles(self, data: Expression, *, least_samples: int, if_symmetric: str) -> None:
        """Refuse a matrix that is too small, or that holds no profiles."""
        n_genes, n_samples = data.values.shape
        if n_genes < 2 or n_samples < least_samples:
            samples = f" and {least_samples} samples" if least_samples > 1 else ""
            raise InputError(
                f"this needs 2 genes{samples} or more, and the file has {n_genes:,} genes (its "
                f"{data.genes_in}) and {n_samples:,} samples; if it is the other way round, say so "
                "with --genes-in"
            )
        if data.is_symmetric():
            raise InputError(f"this matrix is symmetric; {if_symmetric}")

    def record(self, data: Expression) -> dict[str, Any]:
        """The settings for a folder's record, with the way round that the file proved to be."""
        return vars(self) | {"genes_in": data.genes_in, "missing": list(self.missing)}


def some_of(names: Sequence[str], most: int = 5) -> str:
    """The first few names, for a message."""
    return ", ".join([*map(repr, names[:most]), *["..."] * (len(names) > most)])


def group_means(values: Floats, groups: NDArray[np.integer], n_groups: int) -> Floats:
    """The mean of each group's rows, over the values that are there; NaN where there is none."""
    rows = np.arange(len(groups))
    merge = sparse.csr_array((np.ones(len(rows)), (groups, rows)), shape=(n_groups, len(rows)))
    with np.errstate(invalid="ignore"):
        return (merge @ np.nan_to_num(values)) / (merge @ (~np.isnan(values)).astype(np.float64))
