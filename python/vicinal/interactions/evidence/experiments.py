"""What the kinds of mass spectrometry share: they name proteins, and rank pairs without labels."""

from abc import abstractmethod
from collections.abc import Callable
from pathlib import Path

import numpy as np

from vicinal.arrays import Floats, Singles
from vicinal.errors import InputError
from vicinal.interactions.attributes import Kernel
from vicinal.interactions.evidence.base import Evidence
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.pairs import Keys

type Decoys = Callable[[Keys, int, int | None], Singles]
"""From sorted pairs, a round and a number of threads, to their scores if none interacted."""

_HIGHEST_LOG2, _HIGHEST_LOG10, _WIDEST_LOG_RANGE = 50, 13, 5


class Experiment(Evidence):
    """A source whose first attribute ranks pairs by itself, and that has decoys for it."""

    independent: bool = True

    @abstractmethod
    def measure_with_decoys(self, reading: Reading) -> tuple[list[Kernel], Decoys]:
        """As `measure`. The decoys cost nothing until they are called."""

    def measure(self, reading: Reading) -> list[Kernel]:
        return self.measure_with_decoys(reading)[0]


def as_amounts(values: Floats, origin: Path | None, reading: Reading) -> Floats:
    """With zero for what was not detected, and logarithms of intensities undone."""
    values = np.nan_to_num(values)
    if (values < 0).any():
        raise InputError(
            "this has negative values, as log ratios and z-scores do; give the counts, "
            "intensities or ratios themselves",
            origin,
        )
    if not len(found := values[values > 0]):
        raise InputError("no protein of the study was detected here", origin)
    # Amounts span orders of magnitude, and their logarithms lie close together, far from zero.
    low, high = np.quantile(found, 0.01), found.max()
    is_narrow = low > 2 and high < min(_HIGHEST_LOG2, _WIDEST_LOG_RANGE * low)
    if is_narrow and np.mean(found % 1 > 0) > 0.5:
        base = 10 if high < _HIGHEST_LOG10 else 2
        reading.preparation.append(
            f"Took the values for logarithms to base {base}, and undid that."
        )
        return np.where(values > 0, base**values, 0)
    return values
