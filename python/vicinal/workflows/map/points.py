"""What a map's points are: a matrix's genes, its samples, or the rows of a table of distances."""

from dataclasses import replace

import numpy as np

from vicinal.expression import Expression, MatrixOptions
from vicinal.preparation.matrices import PreparedMatrix, prepare_matrix

_GENES_FOR_SAMPLES = 2000


def points_of(
    data: Expression, options: MatrixOptions, of: str, *, has_features: bool
) -> tuple[Expression, str, PreparedMatrix | None]:
    """The points as rows, and what was read and done."""
    if not has_features:
        data = data.squared("distances")
        return data, f"Read the distances among {len(data.genes):,} {of}.", None
    advice = "if it holds distances, add --metric precomputed"
    options.check_profiles(data, least_samples=1 if of == "genes" else 3, if_symmetric=advice)
    if of != "genes":
        options = replace(options, top_genes=options.top_genes or _GENES_FOR_SAMPLES)
    ready = prepare_matrix(data, options)
    read = " ".join([data.describe(of if of == "cells" else "samples"), *ready.prepared.steps])
    if of == "genes":
        return ready.data, read, ready
    # Otherwise all samples would be alike, by the levels of their genes.
    values = ready.data.values
    levels = np.nansum(values, axis=1) / np.isfinite(values).sum(axis=1).clip(1)
    return replace(ready.data, values=values - levels[:, None]).turned(), read, ready
