"""Which sources speak for a pair, in a few words."""

import numpy as np
import polars as pl

from vicinal.arrays import Singles
from vicinal.interactions.attributes import Listed, Property
from vicinal.interactions.prepared import PreparedStudy

_RANDOM_PAIRS = 20_000
_QUANTILE = 0.99


class Support:
    """Turns rows of attributes into text such as ``tap; expression``.

    A source supports a pair if it lists it, or if one of its attributes is higher than in 99% of
    random pairs; for a screen or a list, that is called indirect. Properties of single proteins
    support none.
    """

    def __init__(self, study: PreparedStudy, n_jobs: int | None) -> None:
        self._kernels = study.attributes.kernels
        self._columns = {name: column for column, name in enumerate(study.attributes.names)}
        random = study.attributes.rows(study.space.sample(_RANDOM_PAIRS, seed=0), n_jobs)
        self._highest_usual = np.quantile(np.nan_to_num(random.T.copy()), _QUANTILE, axis=1)

    def __call__(self, rows: Singles) -> pl.Series:
        labels = []
        for source, kernels in self._kernels.items():
            is_listed, is_linked = np.zeros((2, len(rows)), dtype=bool)
            for kernel in kernels:
                column = self._columns[f"{source}.{kernel.name}"]
                if isinstance(kernel, Listed):
                    is_listed |= kernel.speaks_for(rows[:, column])
                elif not isinstance(kernel, Property):
                    is_linked |= rows[:, column] > self._highest_usual[column]
            has_list = any(isinstance(kernel, Listed) for kernel in kernels)
            words = pl.Series([None, f"{source} (indirect)" if has_list else source, source])
            labels.append(pl.lit(words.gather(np.where(is_listed, 2, is_linked))))
        text = pl.concat_str(labels, separator="; ", ignore_nulls=True).replace("", None)
        return pl.select(evidence=text).to_series()
