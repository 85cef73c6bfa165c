"""Profiles across conditions or species: expression, phylogenetic, genetic interaction."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from vicinal.errors import InputError
from vicinal.expression import MatrixOptions
from vicinal.interactions.attributes import Correlation, Kernel
from vicinal.interactions.evidence.base import Evidence
from vicinal.interactions.inputs.matrices import MatrixInput, read_matrix_input
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.sections import DataPath, Many
from vicinal.preparation import Kind
from vicinal.stats.correlation import MIN_OVERLAP, ranks, standardize


class Profiles(Evidence, MatrixInput):
    """A matrix of proteins and conditions. Several files are standardised, then set side by side.

    Attributes
    ----------
    method
        ``spearman`` first ranks each protein's values within each file.
    min_overlap
        Two profiles that share fewer measured points have no correlation.
    mutual_rank
        Whether to add the geometric mean of each protein's rank among the other's correlations.
    treat_as, samples, remove
        How each file is prepared, as in `vicinal.expression.MatrixOptions`.
    """

    kind: ClassVar[str] = "profiles"
    method: Literal["pearson", "spearman"] = "pearson"
    min_overlap: Annotated[int, Field(ge=4, le=1_000_000)] = MIN_OVERLAP
    mutual_rank: bool = True
    treat_as: Kind = "auto"
    samples: DataPath | None = None
    remove: Many[str] = []

    def measure(self, reading: Reading) -> list[Kernel]:
        parts = []
        options = MatrixOptions(treat_as=self.treat_as, samples=self.samples, remove=self.remove)
        for origin in self.origins():
            own = Reading(reading.proteins)
            values, _ = read_matrix_input(self, origin, own, options)
            own.report(self.name, self.kind, [str(origin)] if origin else [])
            reading.absorb(own)
            parts.append(standardize(ranks(values) if self.method == "spearman" else values))
        profiles = standardize(np.hstack(parts)).astype(np.float32)
        if profiles.shape[1] < self.min_overlap:
            cause = f"{self.name!r} has {profiles.shape[1]} conditions, and a correlation needs"
            raise InputError(f"{cause} at least {self.min_overlap}", self.origins()[0])
        kernel = Correlation("correlation", profiles, self.min_overlap)
        return [kernel.ranked(reading.n_jobs) if self.mutual_rank else kernel]
