"""The colours that pages and figures share."""

INK = "#1c2530"
MUTED = "#5d6875"
RULE = "#dfe3e8"
FAINT = "#b9c0c9"
ACCENT = "#1f63a8"
CONTRAST = "#d1612a"

PALETTE = (
    ACCENT,
    CONTRAST,
    "#1b9670",
    "#b4549b",
    "#d9a21b",
    "#4fb0d9",
    "#6b57b8",
    "#8a6238",
    "#86a82e",
    "#c73b4f",
)
"""Categories, in order of use. The first six stay apart under red-green colour blindness."""
