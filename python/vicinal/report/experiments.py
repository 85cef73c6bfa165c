"""The measurements behind the pairs: elution profiles, and the dots of baits against preys."""

from typing import Any

import numpy as np
import polars as pl
from scipy import sparse

from vicinal.arrays import Indices
from vicinal.interactions.attributes import BAIT, Coelution, Kernel, Purified
from vicinal.interactions.pairs import Keys, locate, pair_ends, pair_keys
from vicinal.interactions.study.data import PreparedStudy

_MOST_VALUES, _MOST_DOTS = 4_000_000, 100_000
_FOREMOST_PAIRS = 500
_ZERO, _LEVELS = ord("?"), 63
"""A value of a profile is one character, from this one up."""


def measurements(
    study: PreparedStudy, listed: Keys, called: Keys, complexes: pl.DataFrame
) -> dict[str, Any] | None:
    """What ``experiments.js`` draws; ``None`` if the study has neither kind of experiment.

    Parameters
    ----------
    listed, called
        The pairs of the page, best first; and those that pass the cutoff.
    """
    sources = study.attributes.kernels
    elutions = [own[0] for own in sources.values() if isinstance(own[0], Coelution)]
    purified = {name: own for name, own in sources.items() if isinstance(own[0], Purified)}
    if not (elutions or purified):
        return None
    proteins, ends = study.proteins, np.column_stack(pair_ends(listed))
    members = complexes.select("complex", index=pl.Series(proteins.resolve(complexes["protein"])))
    wanted = np.r_[ends[:_FOREMOST_PAIRS].ravel(), members["index"], ends.ravel(), : len(proteins)]
    wanted = pl.Series(wanted).unique(maintain_order=True).to_numpy()
    return {
        "ids": proteins.ids,
        "names": proteins.names,
        "pairs": ends.T,
        "complexes": dict(members.group_by("complex", maintain_order=True).agg("index").rows()),
        "elution": _elution(elutions, wanted) if elutions else None,
        "dots": [_dots(name, own, np.sort(called)) for name, own in purified.items()],
    }


def _elution(kernels: list[Coelution], wanted: Indices) -> dict[str, Any]:
    """The profiles of as many of ``wanted`` as fit, each from 0 to its peak in each experiment."""
    sizes = np.concatenate([kernel.sizes for kernel in kernels]).astype(np.int64)
    shown = wanted[: _MOST_VALUES // sizes.sum()]
    profiles = np.hstack([kernel.measured[shown] for kernel in kernels]) / 255
    codes = (_ZERO + np.rint(_LEVELS * profiles)).astype(np.uint8)
    return {
        "experiments": [name for kernel in kernels for name in kernel.experiments],
        "sizes": sizes,
        "numbers": np.concatenate([kernel.numbers for kernel in kernels]),
        "zero": _ZERO,
        "levels": _LEVELS,
        "profiles": {own: row.tobytes().decode() for own, row in zip(shown, codes, strict=True)},
    }


def _dots(source: str, kernels: list[Kernel], called: Keys) -> dict[str, Any]:
    """The most enriched preys of the baits, best first."""
    measures = {own.name: own for own in kernels if isinstance(own, Purified)}
    enrichment, amounts = measures["enrichment"], measures["amount"].entries
    cells = sparse.coo_array(enrichment.entries + enrichment.entries.T)
    order = np.argsort(-cells.data, kind="stable")
    order = order[(enrichment.roles[cells.row] & BAIT > 0)[order]][:_MOST_DOTS]
    keys = pair_keys(cells.row[order], cells.col[order])
    return {
        "source": source,
        "bait": cells.row[order],
        "prey": cells.col[order],
        "enrichment": cells.data[order].astype(np.float64).round(2),
        "amount": amounts[pair_ends(keys)] if len(keys) else [],
        "called": (locate(keys, called) >= 0).astype(np.int8),
    }
