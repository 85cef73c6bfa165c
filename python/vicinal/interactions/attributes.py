"""Pair attributes, described by data about single proteins and computed when asked for.

Evidence is made of the kernels `Listed`, `Paths`, `Property`, `Correlation` and `Coelution`.
They hold only arrays, so a run can store them, and each is symmetric in the pair.
"""

from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce
from operator import matmul
from typing import Any, ClassVar, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse

from vicinal._core import pairs as core
from vicinal._core.forest import Forest
from vicinal.arrays import Bytes, Codes, Floats, Indices, Mask, Singles, singles
from vicinal.errors import InputError
from vicinal.interactions.pairs import Keys, pair_ends
from vicinal.runtime import control

BAIT, PREY = 1, 2
KERNELS: dict[str, type[Kernel]] = {}
"""Every kind of kernel, by its tag."""


@dataclass(frozen=True)
class Kernel(ABC):
    """One way to compute attributes of a pair. All that differs between kernels is asked of them.

    Attributes
    ----------
    tag
        What a run folder calls the kind. It can never change.
    is_direct
        Whether it speaks of a pair itself, and not of what its proteins have in common.
    """

    tag: ClassVar[str]
    is_direct: ClassVar[bool] = False
    name: str

    def __init_subclass__(cls) -> None:
        KERNELS.setdefault(cls.tag, cls)

    @property
    def column_names(self) -> list[str]:
        return [self.name]

    def links(self, values: Singles) -> Mask | None:
        """Which values of its first column belong to a pair that it lists or links, if any do."""
        return None

    def support(self, values: Singles, highest_usual: float) -> Mask:
        """Which values of its first column speak for their pair."""
        return values > highest_usual

    def listed_pairs(self) -> sparse.csr_array | None:
        """Proteins by proteins, true above the diagonal for each pair that it lists."""
        return None

    def sets(self) -> tuple[sparse.csr_array, list[str]] | None:
        """Proteins by the sets that it compares, true for the members; and the sets' names."""
        return None

    def reasons(self, a: int, b: int, proteins: Sequence[str]) -> list[str]:
        """The names of what links two proteins, the weightiest first."""
        return []

    @abstractmethod
    def add_to(self, table: core.AttributeTable) -> None: ...


@dataclass(frozen=True)
class Listed(Kernel):
    """A value for each listed pair.

    Attributes
    ----------
    entries
        Proteins by proteins; the part above the diagonal is read.
    roles
        For each protein, 0, `BAIT`, `PREY` or their sum. An unlisted pair of a bait and a prey was
        tested and gets 0; any other unlisted pair is missing.
    """

    tag = "Listed"
    is_direct = True
    entries: sparse.csr_array
    roles: Bytes

    def links(self, values: Singles) -> Mask:
        """Where no pair counts as tested, even a 0 was listed."""
        return np.abs(values) > 0 if self.roles.any() else ~np.isnan(values)

    def support(self, values: Singles, highest_usual: float) -> Mask:
        return self.links(values)

    def listed_pairs(self) -> sparse.csr_array:
        upper = sparse.csr_array(sparse.triu(self.entries, 1))
        upper = sparse.csr_array((self.links(upper.data), upper.indices, upper.indptr), upper.shape)
        upper.eliminate_zeros()
        return upper

    def add_to(self, table: core.AttributeTable) -> None:
        table.add_listed(_csr(self.entries), np.ascontiguousarray(self.roles, dtype=np.uint8))


@dataclass(frozen=True)
class Purified(Listed):
    """A measure of each prey with each bait. Most are background, so being listed says nothing.

    Attributes
    ----------
    least
        From this value up, it speaks for a pair. Without it, it never does.
    """

    tag = "Purified"
    least: float | None = None

    def links(self, values: Singles) -> Mask:
        return values >= (np.inf if self.least is None else self.least)


@dataclass(frozen=True)
class Paths(Kernel):
    """The entry for the pair in a product of sparse matrices, which should be symmetric.

    Attributes
    ----------
    steps
        The factors; the first has a row and the last a column for each protein.
    scales
        The entry is multiplied by both proteins' scales. NaN makes a protein's pairs missing.
    combine
        With ``max``, the heaviest path counts instead of the sum of all.
    through
        What a path passes through: the names of the sets, or other proteins. `explain` shows them.
    """

    tag = "Paths"
    steps: Sequence[sparse.csr_array]
    scales: NDArray[np.floating]
    combine: Literal["sum", "max"] = "sum"
    through: list[str] | Literal["proteins"] | None = None

    def links(self, values: Singles) -> Mask:
        return np.abs(values) > 0

    def sets(self) -> tuple[sparse.csr_array, list[str]] | None:
        return (self.steps[0] != 0, self.through) if isinstance(self.through, list) else None

    def reasons(self, a: int, b: int, proteins: Sequence[str]) -> list[str]:
        names = proteins if self.through == "proteins" else self.through
        if names is None:
            return []
        first, *inner, last = self.steps
        middle = reduce(matmul, inner, sparse.eye_array(len(names), format="csr"))
        paths = sparse.coo_array(first[[a]].T * middle * last[:, [b]].T)
        found = sorted(zip(-paths.data, paths.row, paths.col, strict=True))
        return [
            f"{names[start]} with {names[end]}" if inner else names[start]
            for weight, start, end in found
            if weight < 0
        ]

    def add_to(self, table: core.AttributeTable) -> None:
        table.add_paths([_csr(step) for step in self.steps], self.combine, singles(self.scales))


@dataclass(frozen=True)
class Property(Kernel):
    """Two proteins' values made into one. NaN in either makes it missing, except for ``larger``."""

    tag = "Property"
    values: NDArray[np.floating]
    reduction: Literal["smaller", "larger", "sum", "difference", "same"]

    def support(self, values: Singles, highest_usual: float) -> Mask:
        return np.zeros(len(values), dtype=bool)

    def add_to(self, table: core.AttributeTable) -> None:
        table.add_property(singles(self.values), self.reduction)


@dataclass(frozen=True)
class Correlation(Kernel):
    """The correlation of two standardised profiles over the points that both have.

    With ``ranks`` and ``levels`` (see `ranked`) it gives a second attribute, the mutual rank.
    """

    tag = "Correlation"
    profiles: NDArray[np.floating]
    min_overlap: int
    ranks: Codes | None = None
    levels: Singles | None = None

    @property
    def column_names(self) -> list[str]:
        return [self.name] if self.ranks is None else [self.name, "mutual_rank"]

    def ranked(self, n_jobs: int | None) -> Correlation:
        """Add the mutual rank: exact for each protein's nearest partners, interpolated beyond."""
        last = max(len(self.profiles) - 1, 17)
        ranks = np.unique(np.r_[1:17, np.geomspace(17, last, 32).round()]).astype(np.uint32)
        profiles = singles(self.profiles)
        work = control(n_jobs, "Ranking correlations")
        levels = core.correlations_at_ranks(work, profiles, self.min_overlap, ranks)
        return Correlation(self.name, profiles, self.min_overlap, ranks, levels)

    def add_to(self, table: core.AttributeTable) -> None:
        knots = None if self.ranks is None or self.levels is None else (self.ranks, self.levels)
        table.add_correlation(singles(self.profiles), self.min_overlap, knots)


@dataclass(frozen=True)
class Coelution(Kernel):
    """The co-elution over several experiments, the mean correlation, and the best one.

    Attributes
    ----------
    profiles
        Proteins by the fractions of all experiments. Within each, a profile is centred and at most
        of length 1, or all zeros if the protein was not detected.
    sizes, experiments
        The number of fractions of each experiment, and its name.
    crowding
        Taken off the co-elution of each of a protein's pairs. NaN makes them missing.
    """

    tag = "Coelution"
    profiles: Singles
    sizes: Codes
    crowding: Singles
    experiments: list[str]

    @property
    def column_names(self) -> list[str]:
        return [self.name, "correlation", "best_correlation"]

    def closest(self, count: int, n_proteins: int, n_jobs: int | None) -> tuple[Codes, Singles]:
        """Each protein's closest others, best first, and their co-elution; NaN past the last.

        If the rows of ``n_proteins`` are followed by their decoys, it gives the decoys' closest.
        """
        work = control(n_jobs, "Comparing profiles")
        return core.closest_eluting(work, self._arrays, count, n_proteins)

    def add_to(self, table: core.AttributeTable) -> None:
        table.add_coelution(self._arrays)

    @property
    def _arrays(self) -> tuple[Singles, Codes, Singles]:
        sizes = np.ascontiguousarray(self.sizes, dtype=np.uint32)
        return singles(self.profiles), sizes, singles(self.crowding)


def extremes(name: str, values: ArrayLike) -> list[Kernel]:
    """The smaller and the larger of the two proteins' values."""
    values = singles(values)
    return [
        Property(f"smaller_{name}", values, "smaller"),
        Property(f"larger_{name}", values, "larger"),
    ]


class PairAttributes:
    """The attributes of any pair of a study's proteins.

    Attributes
    ----------
    columns, names
        The source and the attribute of each column; and the two as ``source.attribute``.
    sources
        The source of each column.
    """

    def __init__(self, n_proteins: int, kernels: dict[str, list[Kernel]]) -> None:
        self.n_proteins = n_proteins
        self.kernels = kernels
        self.columns = columns = [
            (source, name)
            for source, own in kernels.items()
            for kernel in own
            for name in kernel.column_names
        ]
        self.names = [f"{source}.{name}" for source, name in columns]
        self.sources = [source for source, _ in columns]
        if repeated := [name for name, count in Counter(self.names).items() if count > 1]:
            raise InputError(f"two attributes are called {repeated[0]!r}")

    def rows(self, keys: Keys, n_jobs: int | None = -1) -> Singles:
        """One row for each pair, with NaN for a gap. Sorted keys are fastest."""
        if (keys[1:] < keys[:-1]).any():
            distinct, places = np.unique(keys, return_inverse=True)
            return self.rows(distinct, n_jobs)[places]
        rows = np.empty((len(keys), len(self.names)), dtype=np.float32)
        self._table.fill(control(n_jobs), *pair_ends(keys), rows)
        return rows

    def leaf_means(
        self,
        keys: Keys,
        folds: Indices,
        forests: Sequence[tuple[Forest, Singles] | None],
        kept: Sequence[int],
        n_jobs: int | None,
    ) -> tuple[Floats, Singles]:
        """Each pair's mean leaf value in its fold's forest, and the ``kept`` columns of its row."""
        pairs = (*pair_ends(keys), folds.astype(np.uint32))
        return self._table.leaf_means(control(n_jobs), pairs, forests, kept)

    @cached_property
    def _table(self) -> core.AttributeTable:
        table = core.AttributeTable(self.n_proteins)
        for own in self.kernels.values():
            for kernel in own:
                kernel.add_to(table)
        return table

    def __reduce__(self) -> tuple[Any, ...]:
        return PairAttributes, (self.n_proteins, self.kernels)


def columns_by_source(columns: Sequence[tuple[str, str]]) -> dict[str, list[int]]:
    """The places that each source fills among columns of a source and an attribute."""
    places: dict[str, list[int]] = {}
    for place, (source, _) in enumerate(columns):
        places.setdefault(source, []).append(place)
    return places


def _csr(matrix: sparse.csr_array) -> tuple[Any, Any, Any, int]:
    if matrix.format != "csr" or not matrix.has_canonical_format:
        matrix = sparse.csr_array(matrix, copy=True)
        matrix.sum_duplicates()
    starts, columns = matrix.indptr.astype(np.int64), matrix.indices.astype(np.uint32)
    return starts, columns, singles(matrix.data), matrix.shape[1]
