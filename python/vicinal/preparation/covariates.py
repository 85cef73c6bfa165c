"""Known properties of the samples, such as batch or age, and their removal from the genes."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import linalg

from vicinal.arrays import Floats
from vicinal.errors import InputError, checking

_LEAST_FREEDOM = 3
_BATCH = re.compile(r"batch|(?<![a-z])(plate|lane|flow_?cell|plex)(?![a-z])", re.IGNORECASE)


def batches_in(columns: Mapping[str, Sequence[Any]]) -> dict[str, list[str]]:
    """The columns that are a nuisance by their name, whatever the study asks, as categories."""
    return {
        name: list(map(str, cells))
        for name, cells in columns.items()
        if _BATCH.search(str(name)) and 1 < len(set(map(str, cells))) <= len(cells) / 2
    }


@dataclass(frozen=True)
class Covariates:
    """Named columns, and an orthonormal basis (samples by k) of what they add to a constant."""

    names: list[str]
    basis: Floats

    @classmethod
    def of(cls, columns: Any, n_samples: int) -> Self:
        """From a data frame, a mapping of names to columns, or an array. Text is a category."""
        if columns is None:
            columns = {}
        elif hasattr(columns, "columns"):
            columns = {name: columns[name].to_list() for name in columns.columns}
        elif not isinstance(columns, Mapping):
            with checking("covariates"):
                table = np.array(columns, dtype=object)
                table = table.reshape(len(table), -1)
            columns = {f"covariate {place}": column for place, column in enumerate(table.T, 1)}
        parts = [_encoded(str(name), list(cells), n_samples) for name, cells in columns.items()]
        names = [str(name) for name in columns]
        if not parts:
            return cls(names, np.empty((n_samples, 0)))
        design = np.hstack(parts)
        basis = linalg.orth(design - design.mean(axis=0), 1e-8)
        if n_samples - 1 - basis.shape[1] < min(_LEAST_FREEDOM, n_samples // 2):
            raise InputError(
                f"removing {', '.join(names)} would leave nothing of {n_samples:,} samples: "
                "nearly every sample has a value of its own"
            )
        return cls(names, basis)

    def removed_from(self, values: Floats) -> Floats:
        """Each gene less its regression on the covariates, over the values that it has."""
        if not self.basis.size:
            return values
        gaps = np.isnan(values)
        found = values - values @ self.basis @ self.basis.T
        design = np.column_stack([np.ones(len(self.basis)), self.basis])
        for gene in np.flatnonzero(gaps.any(axis=1) & ~gaps.all(axis=1)):
            own, known = values[gene], ~gaps[gene]
            fitted = design @ np.linalg.lstsq(design[known], own[known], rcond=1e-8)[0]
            found[gene] = own - fitted + own[known].mean()
        # What rounding leaves of a gene that the covariates explain would pass for a profile.
        is_spent = _ranges(found) <= 1e-9 * _ranges(values)
        found[is_spent] = np.where(gaps[is_spent], np.nan, 0)
        return found


def _ranges(values: Floats) -> Floats:
    return np.fmax.reduce(values, axis=1) - np.fmin.reduce(values, axis=1)


def _encoded(name: str, cells: list[Any], n_samples: int) -> Floats:
    """A number as one column, and a category as one for each level. A gap is a level of its own."""
    if len(cells) != n_samples:
        raise InputError(f"{name!r} has {len(cells):,} values for {n_samples:,} samples")
    try:
        if any(isinstance(cell, str) for cell in cells):
            raise TypeError
        numbers = np.array(cells, dtype=np.float64)
    except TypeError, ValueError:
        levels = np.unique([str(cell) for cell in cells], return_inverse=True)[1]
        return (levels[:, None] == np.arange(levels.max() + 1)).astype(np.float64)
    gaps = ~np.isfinite(numbers)
    numbers = np.where(gaps, 0, numbers - (numbers[~gaps].mean() if not gaps.all() else 0))
    return np.column_stack([numbers / (abs(numbers).max() or 1), gaps])
