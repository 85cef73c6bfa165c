"""Static figures fit for a paper: one style, and atomic saving. No pyplot, so no global state."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import matplotlib as mpl
from cycler import cycler
from matplotlib.figure import Figure

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath, replacing
from vicinal.report.style import INK, MUTED, PALETTE, RULE

_STYLE: dict[Any, Any] = {
    "axes.edgecolor": MUTED,
    "axes.labelcolor": INK,
    "axes.linewidth": 0.8,
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "axes.titlelocation": "left",
    "axes.titlesize": 10,
    "axes.titleweight": "bold",
    "font.size": 9,
    "grid.color": RULE,
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "pdf.fonttype": 42,
    "svg.fonttype": "none",
    "svg.hashsalt": "vicinal",
    "text.color": INK,
    "text.parse_math": False,  # a name may hold dollar signs
    "xtick.color": MUTED,
    "ytick.color": MUTED,
}

# Without its date, the same figure is the same file.
_METADATA: dict[str, dict[str, Any]] = {
    ".svg": {"Date": None},
    ".pdf": {"CreationDate": None},
    ".png": {},
}


@contextmanager
def new_figure(width: float = 5.0, height: float = 3.6) -> Iterator[Figure]:
    """A figure of this size in inches. Whatever is drawn inside the block takes the style."""
    with mpl.rc_context(_STYLE):
        yield Figure(figsize=(width, height), layout="constrained")


def save_figure(figure: Figure, path: StrPath) -> None:
    """Save as SVG, PDF or PNG, as the suffix of ``path`` says."""
    suffix = Path(path).suffix.lower()
    if suffix not in _METADATA:
        raise InputError("a figure's name must end in .svg, .pdf or .png", path)
    with mpl.rc_context(_STYLE), replacing(path) as scratch:
        figure.savefig(scratch, format=suffix[1:], dpi=200, metadata=_METADATA[suffix])
