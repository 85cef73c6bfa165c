"""Cells that list several ids or terms, and what separates them."""

from collections.abc import Collection, Sequence

import polars as pl

from vicinal.io.numbers import as_levels
from vicinal.runtime import require_memory

ACCESSION = r"[A-Za-z]+[\w:-]*\d{3}[\w.]*|\d+(\.(\d+|-)){3}"
"""A term's id, such as ``GO:0005634``, ``PF00069``, ``ko:K00001`` or ``2.7.11.1``."""
NUMBER = r"[-+]?[\d.,]*\d([eE][-+]?\d+)?"
_NOTHING = ("-", "--", "---", ".", "?", "\N{EN DASH}", "\N{EM DASH}", "None", "none", "null", "n/a")
# TP53, Cdk2, HLA-A or dnaK, but no word of a sentence.
_SYMBOL = r"\S*\d\S*|\S+[A-Z]\S*"
_SAMPLE = 5000


def stated(cells: pl.Series, missing: Collection[str] = ()) -> pl.Series:
    """Terms, with null for each way of saying that there is none."""
    return as_levels(cells.str.strip_chars(), [*_NOTHING, *missing])


def share_like(cells: pl.Series, pattern: str) -> float:
    """The share of the filled cells that match ``pattern`` as a whole."""
    return _share(cells.drop_nulls().str.contains(f"^(?:{pattern})$"))


def as_lists(cells: pl.Series, separators: Sequence[str]) -> pl.Series:
    """Each cell cut at any of the ``separators``."""
    marked = cells.str.replace_many(dict.fromkeys(separators, "\0")) if separators else cells
    return marked.str.split("\0")


def linked(first: pl.Series, second: pl.Series) -> tuple[pl.Series, pl.Series]:
    """A row for each combination of the items in two columns of lists, less the empty ones."""
    frame = pl.DataFrame({"first": first, "second": second})
    n_rows = int((first.list.len().cast(pl.Float64) * second.list.len()).sum())
    what = f"splitting {first.name!r} and {second.name!r} into {n_rows:,} rows"
    require_memory(64 * n_rows, what, "check `split`")
    frame = frame.explode("first").explode("second").select(pl.all().str.strip_chars())
    frame = frame.filter(pl.all_horizontal(pl.all() != ""))
    return frame["first"], frame["second"]


def pieces(cells: pl.Series, separators: str) -> pl.Series:
    """Everything that the cells list, in one column."""
    return stated(as_lists(cells, separators).explode()).drop_nulls()


def id_separators(cells: pl.Series) -> str:
    """Which of comma, blank and slash separate ids here; in sentences, none does."""
    parts = pieces(_sample(cells), ";|")
    several = parts.filter(parts.str.contains("[, ]"))
    is_thousands = share_like(several, r"\d{1,3}(,\d{3})+") > 0.9
    is_bare_list = share_like(several, r"[^ ,]+(, ?[^ ,]+)+,?") >= 0.9
    if not is_thousands and (is_bare_list or share_like(pieces(several, ", "), _SYMBOL) >= 0.75):
        return ", "
    return "/" if share_like(parts, r"[^ ]+/[^ ]+") > 0.5 else ""


def term_separators(cells: pl.Series, *, wary: bool = False) -> str:
    """What separates terms here, judged by whether the pieces are terms in their own right.

    The comma in ``transcription, DNA-templated`` separates nothing, since no cell holds either
    piece alone. Unless ``wary``, a semicolon, a bar and a comma without a blank need no proof.
    """
    found = ""
    for mark in ";|, ":
        parts = pieces(cells.unique(maintain_order=True), found).unique(maintain_order=True)
        lists = parts.filter(parts.str.contains(mark, literal=True)).head(_SAMPLE)
        listed = pieces(lists, mark)
        is_term = listed.str.contains(f"^(?:{ACCESSION})$")
        if mark == " ":
            separates = _share(is_term) > 0.9
        else:
            separates = _share(is_term | listed.is_in(parts.to_list())) > 0.6
        # A sentence has a blank after its comma, and a chemical has digits around it.
        is_tight = mark == "," and share_like(lists, r".*(, |\d,\d|',).*") < 0.1
        if separates or (len(lists) and not wary and (is_tight or mark in ";|")):
            found += mark
    return found


def _sample(cells: pl.Series) -> pl.Series:
    return cells.gather_every(1 + len(cells) // _SAMPLE)


def _share(holds: pl.Series) -> float:
    return int(holds.sum()) / max(1, len(holds))
