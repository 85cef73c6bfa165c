"""What a model's answer for a row rests on: the most similar training rows, and their labels."""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from vicinal.arrays import Floats, Indices, Matrix, Scores
from vicinal.errors import about
from vicinal.forest.model import ClassModel
from vicinal.forest.outliers import new_outlier_scores, outlier_scores
from vicinal.forest.similarity import nearest
from vicinal.io.atomic import StrPath, check_writable
from vicinal.io.output import check_scores_replaceable, restored, table_writer
from vicinal.io.records import reading_stored, require
from vicinal.workflows.summary import Summary, aligned
from vicinal.workflows.trained import Trained, beside

_N_SHOWN = 3


@dataclass(frozen=True)
class SimilarRowsSummary(Summary):
    n_rows: int
    n_training_rows: int
    """Those of the rows that the model was trained on."""
    first: list[dict[str, Any]]
    """The start of the table that is written."""
    out: Path | None

    def lines(self) -> list[str]:
        def cell(value: Any) -> str:
            return "" if value is None else f"{value:.4g}" if type(value) is float else str(value)

        header = list(self.first[0]) if self.first else []
        rows = [[cell(value) for value in row.values()] for row in self.first]
        return [
            f"Compared {self.n_rows:,} rows with the training rows. {self.n_training_rows:,} were "
            "trained on, and so are judged as held out.",
            *(["", *aligned([header, *rows], left=range(len(header))), ""] if rows else []),
            f"Wrote {self.out}." if self.out else "Add --out FILE for every row.",
        ]


def similar_rows(
    model: StrPath,
    table: StrPath | None = None,
    out: StrPath | None = None,
    *,
    n_similar: int = 5,
    ids: Sequence[str] = (),
    missing: Collection[str] = (),
    n_jobs: int = -1,
) -> SimilarRowsSummary:
    """List each row's most similar training rows, with their labels, and its outlier score.

    Parameters
    ----------
    model, table, out
        The model file; the rows to explain, by default its training rows; the file to write.
    n_similar
        How many training rows to list for each row.
    ids, missing
        Further columns of ids, and further spellings of "no value".
    n_jobs
        Threads; -1 is every core.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> load_wine(as_frame=True).frame.to_csv("wine.csv", index=False)
    >>> from vicinal.workflows.train import train
    >>> _ = train("wine.csv", "target", "wine.vicinal")
    >>> similar_rows("wine.vicinal", n_similar=3).n_rows
    178
    """
    if out:
        check_writable(out, inputs=[model, *([table] if table else [])])
        check_scores_replaceable(out)
    trained = Trained.read(model)
    with about(model):
        n_reference = int(trained.model.as_observed().indexed.sum())
    finder = _Finder(trained, _row_ids(trained, model), min(n_similar, n_reference - 1), n_jobs)
    n_rows, n_known, first = 0, 0, list[dict[str, Any]]()
    with table_writer(out) if out else nullcontext() as write:
        for names, x, places in finder.batches(table, ids, missing):
            with about(table or model):
                found = beside(names, finder.explain(x, places), finder.k)
            first += found.head(_N_SHOWN * finder.k - len(first)).to_dicts()
            n_rows, n_known = n_rows + len(x), n_known + int((places >= 0).sum())
            if write:
                write(found)
    return SimilarRowsSummary(n_rows, n_known, first, Path(out) if out else None)


def _row_ids(trained: Trained, path: StrPath) -> pl.DataFrame:
    """The ids of the training rows; without any, their places in the table, counted from 1."""
    kept = trained.model.kept
    with reading_stored(path, "the ids of the training rows are damaged"):
        columns = dict(json.loads(trained.model.row_ids or "{}"))
        is_sound = (0 <= kept.min() <= kept.max() < len(own) for own in columns.values())
        require(all(is_sound), "their number")
        ids = [restored(pl.Series(name, own, pl.String)[kept]) for name, own in columns.items()]
    return pl.DataFrame(ids or {"row": kept + 1})


@dataclass(frozen=True)
class _Finder:
    trained: Trained
    ids: pl.DataFrame
    k: int
    n_jobs: int

    def batches(
        self, table: StrPath | None, ids: Sequence[str], missing: Collection[str]
    ) -> Iterator[tuple[list[pl.Series], Matrix, Indices]]:
        """Ids, attributes, and each row's place among the training rows: -1 if it is new."""
        model, start = self.trained.model, 1
        known = model.forest.rows.x
        if table is None:
            yield self.ids.get_columns(), known, np.arange(len(known))
            return
        for batch in self.trained.batches(table, ids, missing):
            x = model.attributes.encode(batch.values)
            shared = [own for own in batch.ids if self.ids.schema.get(own.name) == pl.String]
            # Of training rows that nothing tells apart, only the one on the same line is meant.
            theirs = _keys(known, [self.ids[own.name] for own in shared])
            place_of: dict[Any, int] = {}
            for place, (key, line) in enumerate(zip(theirs, model.kept.tolist(), strict=True)):
                place_of[key], place_of[key, line + 1] = -1 if key in place_of else place, place
            lines = enumerate(_keys(x, shared), start)
            found = [place_of.get((key, line), place_of.get(key, -1)) for line, key in lines]
            places = np.array(found, dtype=np.int64)
            yield batch.ids or [pl.Series("row", start + np.arange(len(x)))], x, places
            start += len(x)

    def explain(self, x: Matrix, places: Indices) -> pl.DataFrame:
        """``k`` lines for each row. A training row would find itself, so it is held out."""
        model, is_new, k = self.trained.model, places < 0, self.k
        forest, known = model.forest, places[places >= 0]
        scores = model.shaped(model.held_out) if isinstance(model, ClassModel) else model.held_out
        scores, outliers = scores[places], np.empty(len(x))
        values, rows = np.empty((len(x), k)), np.empty((len(x), k), dtype=np.int64)
        if len(known):
            values[~is_new], rows[~is_new], outliers[~is_new] = (a[known] for a in self._held_out)
        if is_new.any():
            scores[is_new] = model.score(x[is_new], self.n_jobs)
            values[is_new], rows[is_new] = nearest(forest, x[is_new], k, self.n_jobs)
            classes = self._classes(scores[is_new])
            outliers[is_new] = new_outlier_scores(forest, x[is_new], classes, self.n_jobs)

        is_scored = ~np.isnan(scores.reshape(len(x), max(1, scores[:1].size))).any(axis=1)
        predicted = pl.Series(scores if scores.ndim == 1 else np.zeros(len(x)))
        if isinstance(model, ClassModel):
            predicted = self.trained.spelt(self._classes(np.nan_to_num(scores)))
        by_row = pl.DataFrame(
            {
                "trained_label": self._labels.gather(_or_null(places, ~is_new)),
                "predicted": predicted.gather(_or_null(np.arange(len(x)), is_scored)),
                "outlier_score": pl.Series(outliers, nan_to_null=True),
            }
        )
        similar = _or_null(np.flatnonzero(forest.indexed)[rows.ravel()], values.ravel() > 0)
        return by_row[np.arange(len(x)).repeat(k)].with_columns(
            pl.Series("rank", np.tile(np.arange(1, k + 1), len(x))),
            pl.Series("similarity", values.ravel()),
            *(own.gather(similar).alias(f"similar_{own.name}") for own in self.ids),
            similar_label=self._labels.gather(similar),
        )

    @cached_property
    def _held_out(self) -> tuple[Floats, Indices, Floats]:
        """For each training row, its similarities, its neighbours and its outlier score."""
        forest = self.trained.model.forest
        shape, inside = (len(forest.rows), self.k), forest.indexed
        values, rows = np.empty(shape), np.empty(shape, dtype=np.int64)
        values[inside], rows[inside] = nearest(forest, None, self.k, self.n_jobs)
        if not inside.all():
            x, barred = forest.rows.x[~inside], forest.draws(self.n_jobs)[~inside]
            values[~inside], rows[~inside] = nearest(forest, x, self.k, self.n_jobs, barred)
        return values, rows, outlier_scores(forest, self.n_jobs)

    @cached_property
    def _labels(self) -> pl.Series:
        rows = self.trained.model.forest.rows
        if rows.numbers is not None:
            return pl.Series(rows.numbers)
        return self.trained.spelt(rows.classes.astype(np.int64))

    def _classes(self, scores: Scores) -> Indices:
        model = self.trained.model
        if isinstance(model, ClassModel):
            return model.decisions(scores)
        return np.zeros(len(scores), dtype=np.int64)


def _keys(x: Matrix, ids: Sequence[pl.Series]) -> Iterator[tuple[Any, ...]]:
    cells = np.nan_to_num(x, nan=np.inf)
    return zip((row.tobytes() for row in cells), *ids, strict=True)


def _or_null(places: Indices, is_wanted: Any) -> pl.Series:
    return pl.Series(places).set(pl.Series(~is_wanted), None)
