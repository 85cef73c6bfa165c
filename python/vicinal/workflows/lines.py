"""Small tables as lines of text."""

from collections.abc import Collection, Sequence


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
