"""Co-fractionation: the members of a complex elute together. docs/proteomics.md has the method."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar

import numpy as np
from scipy import sparse

from vicinal.arrays import Bytes, Codes, Floats, Singles, singles
from vicinal.errors import InputError
from vicinal.expression import some_of
from vicinal.interactions.attributes import (
    Coelution,
    Kernel,
    PairAttributes,
    Paths,
    Property,
    extremes,
)
from vicinal.interactions.evidence.experiments import Decoys, Experiment, as_amounts
from vicinal.interactions.graphs import present
from vicinal.interactions.inputs.matrices import MatrixInput, read_matrix_input
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.pairs import Keys, pair_ends, pair_keys
from vicinal.runtime import require_memory
from vicinal.stats.correlation import MIN_OVERLAP, unit_rows

_SMOOTHING = 0.6
"""The standard deviation of the Gaussian, in fractions."""
_EVENING_POWER, _EMPTIEST = 0.75, 0.1
_CROWD, _CROWDING_WEIGHT, _NEIGHBOURS = 50, 0.4, 15
_UNLIKE = 0.3
"""The correlation of a profile with its decoy."""
_FEWEST_FOR_ORDER, _LEAST_LEAD = 100, 0.1
_FEWEST_IN_A_SERIES = 13
"""More than a plate's row has wells, so that A01 to H12 stay one experiment."""


class Cofractionation(Experiment, MatrixInput):
    """A matrix of proteins by fractions for each experiment. Not detected means zero."""

    kind: ClassVar[str] = "cofractionation"

    def measure_with_decoys(self, reading: Reading) -> tuple[list[Kernel], Decoys]:
        separations = [own for origin in self.origins() for own in self._read(origin, reading)]
        sizes = np.array([own.amounts.shape[1] for own in separations], dtype=np.uint32)
        require_memory(
            24 * len(reading.proteins) * int(sizes.sum()), "the elution profiles", "use fewer files"
        )
        reading.preparation.append(
            f"Read {len(sizes)} experiment{'s' * (len(sizes) > 1)} with {sizes.sum():,} fractions."
        )
        fractions = np.sum([np.count_nonzero(own.amounts, axis=1) for own in separations], axis=0)
        scales = present(fractions > 0)
        profiles = np.hstack([own.profiles(own.amounts) for own in separations])
        names = [own.name for own in separations]
        measured = np.hstack([own.shares_of_peaks() for own in separations])

        numbers = np.concatenate([own.numbers for own in separations])
        uncrowded = Coelution(
            "coelution", profiles, sizes, singles(0 * scales), names, measured, numbers
        )
        partners, scores, crowding = _crowds(uncrowded, len(profiles), reading.n_jobs)
        kernel = replace(uncrowded, crowding=singles(crowding))
        near = _neighbours(partners, scores - crowding[:, None] - crowding[partners])
        kernels = [
            kernel,
            Paths("shared_neighbours", [near, sparse.csr_array(near.T)], scales, "sum", "proteins"),
            *extremes("crowding", crowding),
            *extremes("fractions", fractions * scales),
            Property("abundance_difference", _abundance(separations) * scales, "difference"),
        ]
        return kernels, partial(_decoy_scores, kernel, separations)

    def _read(self, origin: Path | None, reading: Reading) -> Iterator[_Separation]:
        own = Reading(reading.proteins)
        values, headings = read_matrix_input(self, origin, own)
        own.report(self.name, self.kind, [str(origin)] if origin else [])
        reading.absorb(own)
        amounts = as_amounts(values, origin, reading)
        stem = origin.name.partition(".")[0] if origin else self.name
        for label, columns in series_in(headings).items():
            used = [column for column in columns if amounts[:, column].any()]
            if len(used) < MIN_OVERLAP:
                cause = f"an experiment needs {MIN_OVERLAP} fractions with proteins in them"
                raise InputError(f"{cause}, and {label or 'this'} has {len(used)}", origin)
            numbers = _numbers_of([headings[column] for column in columns])
            found = _Separation(
                f"{stem} {label}".strip(),
                singles(amounts[:, used] / amounts.max()),
                numbers[np.isin(columns, used)],
            )
            if not found.is_in_order():
                order = some_of([headings[column] for column in used])
                warnings.warn(
                    f"{origin or self.name}: in the order {order}, "
                    "a fraction is hardly more like the next than like any other. If these are "
                    "fractions, number their headings as they eluted",
                    stacklevel=2,
                )
            yield found


def series_in(headings: Sequence[str]) -> dict[str, list[int]]:
    """The columns of each experiment that a file holds, in the order of their fractions' numbers.

    Headings that differ in more than a number and an experiment's name stay as they stand.
    """
    as_they_stand = {"": list(range(len(headings)))}
    if any(re.fullmatch(r"\D*\d+[.,]\d+\D*", heading) for heading in headings):  # volumes or times
        return as_they_stand
    # Spectronaut numbers its columns too.
    parts = [re.split(r"(\d+)", re.sub(r"^\[\d+\] ", "", heading)) for heading in headings]
    found: dict[str, list[int]] | None = None
    for place in range(-2, -min(map(len, parts)) - 1, -2):
        series = defaultdict(list)
        for column in sorted(range(len(parts)), key=lambda at: float(parts[at][place])):
            own = parts[column]
            series["".join([*own[:place], "*", *own[place + 1 :]])].append(column)
        if len(series) == 1:
            return {"": next(iter(series.values()))}
        if min(map(len, series.values())) >= _FEWEST_IN_A_SERIES:
            found = series if found is None or len(series) < len(found) else found
    return dict(sorted(found.items())) if found else as_they_stand


def _numbers_of(headings: Sequence[str]) -> Codes:
    """The fractions' own numbers, if the headings have any that rise, or else their places."""
    found = [map(int, reversed(re.findall(r"(?<!\d)\d{1,4}(?!\d)", own))) for own in headings]
    rising = (own for own in zip(*found, strict=False) if (np.diff(own) > 0).all())
    return np.array(next(rising, range(1, len(headings) + 1)), dtype=np.uint32)


@dataclass(frozen=True)
class _Separation:
    """One experiment: the amount of each protein in each fraction."""

    name: str
    amounts: Singles
    numbers: Codes

    def profiles(self, amounts: Singles) -> Singles:
        """Its own amounts, or their decoys, as the kernel compares them."""
        # A peak in a fraction where little else elutes says more than one in a full fraction.
        totals = self.amounts.sum(axis=0)
        evened = amounts / (totals / totals.mean() + _EMPTIEST) ** _EVENING_POWER
        smooth = _smoothed(evened.astype(np.float64), _SMOOTHING)
        centred = unit_rows(smooth - smooth.mean(axis=1, keepdims=True))
        # Proteins seen in one or two fractions often match perfectly by chance.
        trust = np.sqrt(1 - 0.5 / np.maximum(np.count_nonzero(amounts, axis=1), 1) ** 1.5)
        return singles(centred * (trust * (np.ptp(amounts, axis=1) > 0))[:, None])

    def shares_of_peaks(self) -> Bytes:
        peaks = self.amounts.max(axis=1, keepdims=True)
        return np.rint(255 * self.amounts / np.where(peaks > 0, peaks, 1)).astype(np.uint8)

    def is_in_order(self) -> bool:
        """Whether a fraction is more like the next than like others. Few proteins cannot tell."""
        seen = self.amounts[self.amounts.any(axis=1)]
        shares = np.sqrt(seen / seen.max(axis=1, keepdims=True)).T
        columns = unit_rows(shares - shares.mean(axis=1, keepdims=True))
        alike = columns @ columns.T
        lead = np.diagonal(alike, 1).mean() - alike[np.triu_indices(len(alike), 2)].mean()
        return len(seen) < _FEWEST_FOR_ORDER or lead > _LEAST_LEAD

    @cached_property
    def _peak_width(self) -> int:
        """The least shift at which the median profile is no longer like itself."""
        profiles = unit_rows(self.profiles(self.amounts)[np.ptp(self.amounts, axis=1) > 0])
        longest = max(2, profiles.shape[1] // 6)
        for shift in range(2, longest):
            if np.median(np.sum(profiles[:, shift:] * profiles[:, :-shift], axis=1)) < _UNLIKE:
                return shift
        return longest

    def shifted(self, turn: int) -> Singles:
        """Every protein a little later or earlier, while each fraction keeps its own yield."""
        usual = unit_rows(self.amounts).mean(axis=0, dtype=np.float64)
        yields = usual / _smoothed(usual, 2)
        shift = (self._peak_width + turn // 2) * (-1) ** turn
        sources = np.clip(np.arange(len(yields)) - shift, 0, len(yields) - 1)
        return singles((self.amounts / yields)[:, sources] * yields)


def _smoothed(values: Floats, width: float) -> Floats:
    from scipy.ndimage import gaussian_filter1d

    return gaussian_filter1d(values, width)


def _crowds(
    uncrowded: Coelution, n_proteins: int, n_jobs: int | None
) -> tuple[Codes, Singles, Floats]:
    """Each protein's closest others, their co-elution, and the crowding that they make."""
    scales = present(~np.isnan(uncrowded.crowding[:n_proteins]))
    count = int(np.clip(np.nansum(scales) // 8, 2, _CROWD))
    partners, scores = uncrowded.closest(count, n_proteins, n_jobs)
    # The very closest are left out, since they may be the protein's own complex.
    crowding = _CROWDING_WEIGHT * np.nan_to_num(scores[:, count // 5 :]).mean(axis=1)
    return partners, scores, crowding * scales


def _neighbours(partners: Codes, scores: Floats) -> sparse.csr_array:
    """Proteins by proteins: each one's closest, and itself, weighted by their co-elution."""
    n, order = len(partners), np.argsort(-scores, axis=1, kind="stable")[:, :_NEIGHBOURS]
    weights = np.fmax(np.take_along_axis(scores, order, axis=1), 0)
    weights *= np.exp(-np.arange(order.shape[1]) / _NEIGHBOURS)
    weights = np.c_[weights[:, 0], weights]
    weights = np.sqrt(np.linalg.norm(weights, axis=1, keepdims=True)) * unit_rows(weights)
    columns = np.c_[np.arange(n), np.take_along_axis(partners, order, axis=1)]
    rows, places = np.nonzero(weights)
    return sparse.csr_array((weights[rows, places], (rows, columns[rows, places])), shape=(n, n))


def _abundance(separations: list[_Separation]) -> Floats:
    """The mean log10 of each protein's total, against the median protein of each experiment."""
    totals = np.ma.log10(np.array([own.amounts.sum(axis=1) for own in separations], np.float64))
    return np.ma.filled((totals - np.ma.median(totals, axis=1)[:, None]).mean(axis=0), np.nan)


def _decoy_scores(
    kernel: Coelution, separations: list[_Separation], keys: Keys, turn: int, n_jobs: int | None
) -> Singles:
    """The co-elution of one protein with the other one shifted.

    Unrelated proteins match as often that way as they do in place. Members of a complex do not.
    """
    decoys = np.hstack([own.profiles(own.shifted(turn)) for own in separations])
    profiles = np.r_[kernel.profiles, decoys]
    both = replace(kernel, profiles=profiles, crowding=np.tile(0 * kernel.crowding, 2))
    *_, crowding = _crowds(both, len(decoys), n_jobs)
    both = replace(both, crowding=singles(np.r_[kernel.crowding, crowding]))
    a, b = pair_ends(keys)
    attributes = PairAttributes(len(profiles), {"decoys": [both]})
    return attributes.rows(pair_keys(a, b + len(decoys)), n_jobs)[:, 0]
