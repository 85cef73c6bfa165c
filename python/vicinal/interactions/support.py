"""Which sources speak for a pair, in a few words."""

from collections.abc import Callable

import numpy as np
import polars as pl
from numpy.typing import NDArray

from vicinal.interactions.attributes import Listed, Property
from vicinal.interactions.preparation import PreparedStudy

_RANDOM_PAIRS = 20_000
_QUANTILE = 0.99


def supporting_sources(
    study: PreparedStudy, n_jobs: int | None
) -> Callable[[NDArray[np.float32]], pl.Series]:
    """A function from rows of attributes to text such as ``tap; expression``.

    A source supports a pair if it lists it, or if one of its attributes is higher than in 99% of
    random pairs; for a screen or a list, that is called indirect. Properties of single proteins
    support none.
    """
    attributes = study.attributes
    random = np.nan_to_num(attributes.rows(study.space.sample(_RANDOM_PAIRS, seed=0), n_jobs))
    labels = [pl.lit(None, pl.String)]
    for source, kernels in attributes.kernels.items():
        lists, links = [pl.lit(False)], [pl.lit(False)]
        for kernel in kernels:
            column = attributes.names.index(f"{source}.{kernel.name}")
            value = pl.nth(column).fill_nan(0)
            if isinstance(kernel, Listed):
                lists.append(value != 0)
            elif not isinstance(kernel, Property):
                links.append(value > float(np.quantile(random[:, column], _QUANTILE)))
        linked = f"{source} (indirect)" if len(lists) > 1 else source
        label = pl.when(pl.any_horizontal(lists)).then(pl.lit(source))
        labels.append(label.when(pl.any_horizontal(links)).then(pl.lit(linked)))
    text = pl.concat_str(labels, separator="; ", ignore_nulls=True).replace("", None)
    return lambda rows: pl.from_numpy(rows, orient="row").with_columns(text=text)["text"]
