"""Properties of single proteins: abundance, essentiality, compartment."""

from collections import Counter
from typing import ClassVar

import numpy as np

from vicinal.arrays import Floats, ordered_singles
from vicinal.interactions.attributes import Kernel, Property, extremes
from vicinal.interactions.evidence.base import Evidence
from vicinal.interactions.inputs.matrices import mean_by_protein
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import TableInput, column_name, labels_in, numbers_in

COUNTED_LEVELS = 8


class Numbers(Evidence, TableInput):
    """Rows of a protein and a number. Several rows of one protein are averaged.

    Attributes
    ----------
    log
        Whether to take log10, so that a difference is a ratio. Zero then counts as missing.
    """

    kind: ClassVar[str] = "numeric"
    log: bool = False

    def measure(self, reading: Reading) -> list[Kernel]:
        indices, numbers = [], []
        for origin in self.origins():
            for table in self.batches(origin, reading, self.columns[1:2] or [2]):
                indices.append(reading.resolve(self.cells(table, 1)[0]))
                if len(columns := self.columns or self.default_columns(table)) < 2:
                    raise table.error("two columns are needed here: the protein and its number")
                column = column_name(table, columns[1])
                numbers.append(numbers_in(table, [column], self.missing))
                if self.log and (negative := np.flatnonzero(numbers[-1] < 0)).size:
                    cause = "a negative number has no logarithm; set log = false"
                    raise table.error(cause, int(negative[0]), column)
        values = mean_by_protein(np.concatenate(indices), np.concatenate(numbers), reading)[:, 0]
        if self.log:
            values = np.log10(np.where(values > 0, values, np.nan))
        difference = Property("difference", ordered_singles(_nearer_zero(values)), "difference")
        return [difference, *extremes("value", ordered_singles(values))]


def _nearer_zero(values: Floats) -> Floats:
    """Less their median, where single precision then keeps their differences better."""
    distinct = np.unique(values[~np.isnan(values)])
    middle = distinct[len(distinct) // 2] if len(distinct) else 0
    is_near = np.abs(distinct - middle) < 1e-3 * abs(middle)
    return values - middle if 2 * is_near.sum() > len(distinct) > 1 else values


class Categories(Evidence, TableInput):
    """Rows of a protein and its one category. For several to a protein, use `Annotations`."""

    kind: ClassVar[str] = "categorical"

    def measure(self, reading: Reading) -> list[Kernel]:
        levels: dict[int, str] = {}
        for origin in self.origins():
            for table in self.batches(origin, reading):
                ids, cells = self.cells(table, 2)
                indices, cells = reading.resolve(ids), labels_in(cells, self.missing)
                for row in np.flatnonzero(
                    reading.keep(indices >= 0, "with an unresolved id")
                ).tolist():
                    if (level := cells[row]) is None:
                        reading.set_aside["without a value"] += 1
                    elif levels.setdefault(int(indices[row]), level) != level:
                        cause = f"{ids[row]!r} is both {levels[indices[row]]!r} and {level!r}"
                        raise table.error(f'{cause}; for several, use kind = "annotations"', row)
        counts = Counter(sorted(levels.values()))
        code_of = {level: code for code, (level, _) in enumerate(counts.most_common())}
        codes = np.full(len(reading.proteins), np.nan)
        codes[list(levels)] = [code_of[level] for level in levels.values()]
        return [
            Property("same", codes, "same"),
            *(
                Property(f"count_{level}", np.where(np.isnan(codes), np.nan, codes == code), "sum")
                for level, code in list(code_of.items())[:COUNTED_LEVELS]
            ),
        ]


class Members(Evidence, TableInput):
    """A list of proteins, such as the essential ones: none, one or both of a pair are in it."""

    kind: ClassVar[str] = "list"

    def measure(self, reading: Reading) -> list[Kernel]:
        return [Property("count", self.read_members(reading).astype(np.float64), "sum")]
