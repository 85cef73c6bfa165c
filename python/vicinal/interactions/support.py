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

    A source supports a pair if it lists it, or if its first attribute is higher than in 99% of
    random pairs. Properties of single proteins support none.
    """
    attributes = study.attributes
    random = attributes.rows(study.space.sample(_RANDOM_PAIRS, seed=0), n_jobs)
    columns = {source: own[0] for source, own in attributes.columns_by_source().items()}
    labels = [pl.lit(None, pl.String)]
    for source, (kernel, *_) in attributes.kernels.items():
        if isinstance(kernel, Property):
            continue
        value = pl.nth(columns[source]).fill_nan(0)
        usual = float(np.quantile(np.nan_to_num(random[:, columns[source]]), _QUANTILE))
        labels.append(
            pl.when(value != 0 if isinstance(kernel, Listed) else value > usual).then(
                pl.lit(source)
            )
        )
    text = pl.concat_str(labels, separator="; ", ignore_nulls=True).replace("", None)
    return lambda rows: pl.from_numpy(rows, orient="row").with_columns(text=text)["text"]
