"""The runs of a purification experiment: SAINT's files, and tables like them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import polars as pl

from vicinal.arrays import Mask
from vicinal.errors import InputError
from vicinal.interactions.inputs.matrices import MatrixInput
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import TableInput, column_name, numbers_in
from vicinal.io.matrix_layouts import PLAIN, first_named, layout_of, named
from vicinal.io.tables import Table
from vicinal.io.text import format_suffix, is_text

_RUN = "(run|ip|ap|sample|experiment|purification|(raw )?file)( (name|id))?"
_BAIT, _PREY = "bait( (name|id|gene|protein))?", "preys?( (name|id|gene|protein))?"
_AMOUNT = "(spectral )?counts?|spc|spec|spectra|psms?|intensity|quantity|abundance|value"
_ROLE, _IS_CONTROL = "type|role|t c|test (or )?control|status", "(is )?(control|ctrl)"
_TESTS, _CONTROLS = ["t", "test", "bait"], ["c", "control", "ctrl"]
_NO_BAIT = r"(?i)^(control|ctrl|mock|igg|beads?|empty([-_ ]vector)?|e?gfp)[-_ ]?\d*$"
_YES, _NO = ["true", "yes", "1"], ["false", "no", "0"]

type Design = dict[str, str | None]
"""The bait of each run, and ``None`` for a control."""


@dataclass(frozen=True)
class Interactions:
    """The rows of SAINT's interaction file, as ``run``, ``bait``, ``prey`` and ``amount``.

    A control has no bait, if the file itself says which runs those are.
    """

    rows: pl.DataFrame
    prey_names: dict[str, str | None] = field(default_factory=dict)

    @property
    def design(self) -> Design:
        """As far as the file shows it."""
        return dict(self.rows.select("run", "bait").unique(maintain_order=True).iter_rows())


def read_interactions(
    source: MatrixInput, origin: Path | None, reading: Reading | None = None
) -> Interactions | None:
    """``None`` if the file is a matrix instead."""
    if origin and format_suffix(origin) in (".h5ad", ".mtx"):
        return None
    plain = TableInput(file=source.file, data=source.data, sheet=source.sheet, header=True)
    try:
        first = next(plain.batches(origin, None))
    except InputError, StopIteration:
        return None  # the reader of matrices knows more formats, and says what is wrong
    plain = plain.model_copy(update={"keep": source.keep, "drop": source.drop})
    saint = [first_named(first.columns, [own]) for own in ("bait", "preys?", "spec", "ctrl counts")]
    if all(saint):
        table = _joined(list(plain.batches(origin, reading)))
        return _from_saint_results(table, *filter(None, saint))
    headings = [first_named(first.columns, [own]) for own in (_RUN, _BAIT, _PREY, _AMOUNT)]
    if all(headings):
        columns, has_header = list(filter(None, headings)), True
    elif layout_of(first.columns) is PLAIN and _lists_runs(first):
        run, _, _, amount = first.columns[:4]
        is_number = re.fullmatch(r"[-+\d.,eE ]+(_.*)?|NA|NaN", amount)
        columns, has_header = None, not (is_number or run in first.text(run))
    else:
        return None
    parts = []
    for table in plain.model_copy(update={"header": has_header}).batches(origin, reading):
        *labels, amount = columns or table.columns[:4]
        cells = [_filled(table, name) for name in labels]
        amounts = pl.Series(numbers_in(table, [amount], source.missing)[:, 0])
        parts.append(
            pl.DataFrame(
                dict(zip(["run", "bait", "prey", "amount"], [*cells, amounts], strict=True))
            )
        )
    return Interactions(pl.concat(parts))


def _from_saint_results(table: Table, *columns: str) -> Interactions:
    """A row of SAINT's results has the count of each run, as in ``3|0|2``, and of each control."""
    bait, prey, counts, controls = columns
    ids = pl.DataFrame({"bait": _filled(table, bait), "prey": _filled(table, prey)})
    gene = first_named(table.columns, ["prey gene"])
    parts = []
    for column, owner in ((counts, pl.col("bait")), (controls, pl.lit(None, pl.String))):
        cells = _filled(table, column).str.split("|")
        amounts = cells.list.eval(pl.element().replace(".", "0").cast(pl.Float64, strict=False))
        if (faulty := amounts.list.drop_nulls().list.len() < cells.list.len()).any():
            raise table.error("numbers are needed here, as in 3|0|2", faulty.arg_true()[0], column)
        rows = ids.with_columns(amount=amounts, place=pl.int_ranges(amounts.list.len()))
        run = pl.format("{} {}", owner.fill_null("(control)"), pl.col("place") + 1)
        rows = rows.explode("amount", "place").select(
            run=run, bait=owner, prey="prey", amount="amount"
        )
        parts.append(rows.unique(["run", "prey"], keep="first", maintain_order=True))
    names = dict(zip(ids["prey"], table.text(gene), strict=True)) if gene else {}
    return Interactions(pl.concat(parts), names)


def _lists_runs(table: Table) -> bool:
    """A matrix has a row for each protein, so its first column does not repeat itself."""
    if len(table.columns) < 4 or table.column(table.columns[0]).n_unique() > 0.6 * len(table):
        return False
    return all((table.text(name).fill_null("") == "").all() for name in table.columns[4:])


def _filled(table: Table, column: str) -> pl.Series:
    cells = table.text(column).str.strip_chars()
    if (empty := cells.fill_null("") == "").any():
        raise table.error("this cell is empty", empty.arg_true()[0], column)
    return cells


def read_design(source: TableInput) -> Design:
    """Rows of a run, its bait, and T or C. Without those, a bait such as ``IgG`` is a control."""
    design: Design = {}
    for origin in source.origins():
        table = _design_table(source, origin)
        names = [column_name(table, own) for own in source.columns or source.default_columns(table)]
        if len(names) < 2:
            raise table.error("a design has columns of the run, its bait, and T or C")
        run, bait, role = _design_columns(names, is_chosen=bool(source.columns))
        if role:
            is_control = _controls_in(table, role)
        else:
            is_control = _filled(table, bait).str.contains(_NO_BAIT).to_numpy()
        baits = iter(_filled(table.filter(~is_control), bait))
        for row, name in enumerate(_filled(table, run)):
            own = None if is_control[row] else next(baits)
            if design.setdefault(name, own) != own:
                raise table.error(f"the run {name!r} is listed twice, and differently", row)
    if not any(design.values()):
        raise InputError("no run here has a bait; mark those with T", source.origins()[0])
    return design


def _design_table(source: TableInput, origin: Path | None) -> Table:
    def read(header: bool) -> Table:
        return _joined(list(source.model_copy(update={"header": header}).batches(origin, None)))

    if source.header is not None:
        return read(source.header)
    table = read(True)
    if origin is None or not is_text(origin):
        return table
    is_heading = [bool(named([name], f"{_RUN}|{_BAIT}")) for name in table.columns]
    roles = [name.lower() in ("t", "c") for name in table.columns[2:]]
    has_third_heading = (
        len(table.columns) > 2 and table.columns[2].lower() not in _TESTS + _CONTROLS
    )
    has_header = not any(roles) and (any(is_heading[:2]) or has_third_heading)
    return table if has_header else read(False)


def _joined(batches: list[Table]) -> Table:
    if len(batches) == 1:
        return batches[0]
    return replace(batches[0], frame=pl.concat(batch.frame for batch in batches), places=None)


def _design_columns(names: list[str], *, is_chosen: bool) -> tuple[str, str, str | None]:
    """By their headings, and those that have none of the usual ones in order."""
    patterns = (_RUN, _BAIT, f"{_ROLE}|{_IS_CONTROL}")
    found = [None if is_chosen else first_named(names, [own]) for own in patterns]
    rest = (name for name in names if name not in found and not named([name], "rep(licate)?s?"))
    run, bait, role = (name or next(rest, None) for name in found)
    return run or names[0], bait or names[1], role


def _controls_in(table: Table, column: str) -> Mask:
    words, is_question = (
        _filled(table, column).str.to_lowercase(),
        bool(named([column], _IS_CONTROL)),
    )
    controls, tests = _CONTROLS + _YES * is_question, _TESTS + _NO * is_question
    if (unknown := ~words.is_in(controls + tests)).any():
        row = unknown.arg_true()[0]
        cause = f"{table.text(column)[row]!r} is neither T, for a test, nor C, for a control"
        raise table.error(cause, row, column)
    return words.is_in(controls).to_numpy()


def runs_of(headings: Sequence[str], design: Design, origin: Path | None) -> list[str | None]:
    """The run of each column. A program wraps its name, as in ``LFQ intensity RUN``."""

    def pattern_of(run: str) -> re.Pattern[str]:
        words = re.sub(r"[\W_]+", r"[\\W_]+", run)  # R and others rewrite punctuation
        return re.compile(rf"(?<![^\W_]){words}(?![^\W_])", re.IGNORECASE)

    patterns = {run: pattern_of(run) for run in design}

    def run_in(heading: str) -> str | None:
        if heading in design:
            return heading
        heading = re.sub(r"^\[\d+\] ", "", heading)
        within = (run for run, pattern in patterns.items() if pattern.search(heading))
        return max(within, key=lambda run: (len(run), run in heading), default=None)

    runs = list(map(run_in, headings))
    seen: dict[str, str] = {}
    for run, heading in zip(runs, headings, strict=True):
        if run and seen.setdefault(run, heading) != heading:
            cause = f"the run {run!r} of the design could be {seen[run]!r} or {heading!r}"
            raise InputError(f"{cause}; give it in full there, or choose `columns`", origin)
    return runs
