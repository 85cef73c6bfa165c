"""A table of the samples' properties: which to remove, and how the others relate to profiles."""

from collections.abc import Collection, Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from vicinal.arrays import Floats, Singles
from vicinal.errors import InputError
from vicinal.preparation.covariates import batches_in
from vicinal.stats.correlation import correlations, standardize

type Columns = Mapping[str, Sequence[Any]]
"""Each holds floats or text, with ``None`` for a gap."""

NOTHING = "none"
_MOST_LEVELS = 12


def nuisances_in(table: Columns, remove: Collection[str]) -> Columns:
    """The columns named in ``remove``; by default, those that are called batch or the like."""
    if not remove:
        return batches_in(table)
    found = {}
    for name in [remove] if isinstance(remove, str) else remove:
        if name in table:
            cells = table[name]
            # Whole numbers with few levels, such as day 1, 2 and 3, may be in any order.
            levels = {cell for cell in cells if cell is not None}
            is_coded = len(levels) <= min(_MOST_LEVELS, len(cells) / 4) or batches_in({name: cells})
            found[name] = list(map(str, cells)) if is_coded else cells
        elif not table and name != NOTHING:
            raise InputError(f"removing {name!r} needs a table of the samples")
        elif name != NOTHING:
            some = ", ".join(map(repr, get_close_matches(name, table, cutoff=0.5) or table))
            raise InputError(f"the table of samples has no column {name!r}; it has {some}")
    return found


def relate(profiles: Floats, traits: Columns) -> dict[str, Singles]:
    """Each profile's correlation with each numeric trait, and with each level of a category."""
    numbers = {}
    for name, cells in traits.items():
        levels = sorted({cell for cell in cells if cell is not None})
        if not any(isinstance(level, str) for level in levels):
            numbers[name] = cells
        elif len(levels) <= min(_MOST_LEVELS, len(cells) / 2):
            for level in levels[1:] if len(levels) == 2 else levels:
                numbers[f"{name}={level}"] = [
                    None if own is None else own == level for own in cells
                ]
    if not numbers:
        return {}
    values = np.array(list(numbers.values()), dtype=np.float64)
    found = correlations(standardize(values), standardize(profiles))
    return {name: own for name, own in zip(numbers, found, strict=True) if np.isfinite(own).any()}
