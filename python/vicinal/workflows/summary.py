"""What a workflow read and found."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Collection, Sequence
from typing import Any

from vicinal.io.output import plain


@dataclasses.dataclass(frozen=True)
class Summary(ABC):
    """A workflow's result: its fields are for programs, its lines for people."""

    @abstractmethod
    def lines(self) -> list[str]:
        """A few plain sentences."""

    def as_dict(self) -> dict[str, Any]:
        """The fields, as JSON can hold them."""
        return {name: plain(value) for name, value in dataclasses.asdict(self).items()}


def aligned(
    rows: Sequence[Sequence[str]], *, left: Collection[int] = (0,), indent: int = 0
) -> list[str]:
    """Pad cells into columns. Those at the positions ``left`` are text, the others numbers."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.ljust if place in left else str.rjust for place in range(len(widths))]
    return [
        " " * indent
        + "  ".join(
            pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)
        ).rstrip()
        for row in rows
    ]


def share(value: float | None) -> str:
    """A percentage, or nothing."""
    return "" if value is None else f"{value:.0%}"
