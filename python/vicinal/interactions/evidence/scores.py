"""Lists of pairs, with or without scores: genome context, sequence similarity, STRING channels."""

from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from vicinal.arrays import ordered_singles
from vicinal.errors import InputError
from vicinal.interactions.attributes import BAIT, PREY, Kernel, Listed
from vicinal.interactions.evidence.base import Evidence
from vicinal.interactions.evidence.graphs import neighbourhood, upper_triangle
from vicinal.interactions.inputs.pairs import PairInput
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.sections import Many
from vicinal.interactions.inputs.tables import Column


class Scores(Evidence, PairInput):
    """A list of pairs. Without ``values``, each listed pair gets 1.

    Attributes
    ----------
    values
        Columns of numbers; each becomes an attribute.
    best
        Which value stands when a pair is listed more than once.
    unlisted
        What a pair gets that is not listed. By default 0, or missing where ``best`` is
        ``smallest``, since 0 would then be the strongest evidence of all.
    network
        Whether to add shared partners, paths of length three and degrees, as for a screen.
    """

    kind: ClassVar[str] = "scores"
    values: Annotated[Many[Column], Field(max_length=1000)] = []
    best: Literal["largest", "smallest"] = "largest"
    unlisted: Literal["zero", "missing"] | None = None
    network: bool = False

    def measure(self, reading: Reading) -> list[Kernel]:
        for origin in self.origins():
            if not self.values and self.format_of(origin) == "string":
                raise InputError(
                    'choose STRING channels, as in values = ["fusion", "neighborhood"]: its '
                    "database, text-mining and combined scores restate known interactions",
                    origin,
                )
        files, n = self.read_pairs(reading, self.values), len(reading.proteins)
        keys, places = np.unique(np.concatenate([rows.keys for rows in files]), return_inverse=True)
        reading.set_aside["repeats"] += len(places) - len(keys)
        is_zero = self.unlisted == "zero" if self.unlisted else self.best == "largest"
        roles = np.full(n, BAIT | PREY if is_zero else 0, dtype=np.uint8)
        kernels: list[Kernel] = []
        # A row whose chosen values are all blank is there for another reason, as STRING's are for
        # its text mining, and must not enter the network.
        is_link = np.full(len(keys), not self.values)
        for place, column in enumerate(self.values):
            best = np.full(len(keys), np.nan)
            merge = np.fmax if self.best == "largest" else np.fmin
            merge.at(best, places, np.concatenate([rows.values[:, place] for rows in files]))
            is_link |= np.abs(best) > 0 if self.best == "largest" else ~np.isnan(best)
            name = f"column_{column}" if isinstance(column, int) else column
            kernels.append(Listed(name, upper_triangle(keys, ordered_singles(best), n), roles))
        kernels = kernels or [Listed("listed", upper_triangle(keys, 1, n), roles)]
        if self.network:
            kernels += neighbourhood(keys[is_link], np.ones(n, dtype=bool))
        return kernels
