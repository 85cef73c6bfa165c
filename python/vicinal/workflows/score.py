"""Scores for a table of any length, a batch at a time."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from vicinal.arrays import Scores
from vicinal.forest.model import Model
from vicinal.forest.model_file import read_model
from vicinal.io.atomic import StrPath, check_writable
from vicinal.io.attribute_tables import id_columns, read_attributes
from vicinal.io.output import check_scores_replaceable, restored, table_writer
from vicinal.io.tables import iter_tables
from vicinal.runtime import report_progress
from vicinal.stats.curves import format_prevalence
from vicinal.workflows.summary import Summary


@dataclass(frozen=True)
class ScoreSummary(Summary):
    table: Path
    out: Path
    n_rows: int
    n_predicted: int | None
    prevalence: float | None
    unseen_levels: dict[str, int]
    """For each attribute, the rows whose level the model never saw."""

    def lines(self) -> list[str]:
        lines = [f"Scored {self.n_rows:,} rows from {self.table}."]
        if self.prevalence is not None:
            lines.append(
                f"{self.n_predicted:,} pass the cutoff. Probabilities assume a prevalence of "
                f"{format_prevalence(self.prevalence)}."
            )
        for name, n_rows in self.unseen_levels.items():
            lines.append(f"{n_rows:,} rows have a new level of {name}, which counts as missing.")
        return [*lines, f"Wrote {self.out}."]


def score(
    model: StrPath,
    table: StrPath,
    out: StrPath,
    *,
    ids: Sequence[str] = (),
    missing: Collection[str] = (),
    n_jobs: int = -1,
) -> Summary:
    """Write each row's ids, ``score``, ``probability`` and ``interacts``, in the table's order."""
    if Path(model).is_dir():
        from vicinal.workflows.predict.lookup import score_pairs  # costly; only a run needs it

        return score_pairs(model, table, out, ids=ids, n_jobs=n_jobs)
    check_writable(out, inputs=[model, table])
    check_scores_replaceable(out)
    fitted, _, notes = read_model(model)
    attributes = fitted.attributes
    kinds = dict(zip(attributes.labels, attributes.categorical, strict=True))
    missing = [*_texts(notes, "missing"), *missing]
    n_rows, n_called, unseen = 0, 0, Counter[str]()
    with table_writer(out) as write:
        for batch in iter_tables(table):
            trained_ids = [name for name in _texts(notes, "ids") if name in batch.columns]
            names = id_columns(batch, [*trained_ids, *ids])
            values = read_attributes(batch, kinds, missing)
            results = _results(fitted, fitted.score(attributes.encode(values), n_jobs))
            if clash := set(names) & set(results.columns):
                raise batch.error("an id cannot share a result's name", column=clash.pop())
            write(pl.DataFrame([*(restored(batch.text(name)) for name in names), *results]))

            n_rows += len(batch)
            n_called += int(results["interacts"].sum()) if fitted.prevalence else 0
            for name, levels in zip(attributes.labels, attributes.levels, strict=True):
                if levels is not None:
                    unseen[name] += int((~values[name].is_in(levels)).sum())
            report_progress("Scoring rows", n_rows, 0)
    called = n_called if fitted.prevalence else None
    return ScoreSummary(Path(table), Path(out), n_rows, called, fitted.prevalence, dict(+unseen))


def _texts(notes: Mapping[str, Any], key: str) -> list[str]:
    """What ``train`` noted under ``key``; a model saved from Python may hold anything there."""
    noted = notes.get(key)
    return [str(text) for text in noted] if isinstance(noted, list) else []


def _results(model: Model, scores: Scores) -> pl.DataFrame:
    probabilities, decisions = model.probabilities(scores), model.decisions(scores)
    if len(model.classes) == 2:
        columns = {"score": scores, "probability": probabilities[:, 1], "interacts": decisions > 0}
        return pl.DataFrame(columns)
    by_class = {
        f"probability_{name}": own for name, own in zip(model.classes, probabilities.T, strict=True)
    }
    return pl.DataFrame({"class": model.classes[decisions].astype(str), **by_class})
