"""Scores for a table of any length, a batch at a time."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from vicinal.arrays import Scores
from vicinal.errors import about
from vicinal.forest.model import ClassModel
from vicinal.io.atomic import StrPath, check_writable
from vicinal.io.output import check_scores_replaceable, table_writer
from vicinal.runtime import report_progress
from vicinal.stats.curves import format_prevalence
from vicinal.workflows.summary import Summary
from vicinal.workflows.trained import Batch, Trained, beside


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
    """Write each row's ids and what the model predicts for it, in the table's order.

    Parameters
    ----------
    model, table, out
        The model file, the rows to score, and the table to write.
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
    >>> summary = score("wine.vicinal", "wine.csv", "scores.tsv")
    """
    if Path(model).is_dir():
        from vicinal.workflows.predict.lookup import score_pairs  # costly; only a run needs it

        return score_pairs(model, table, out, ids=ids, n_jobs=n_jobs)
    check_writable(out, inputs=[model, table])
    check_scores_replaceable(out)
    trained = Trained.read(model)
    attributes = trained.model.attributes
    n_rows, n_called, unseen = 0, 0, Counter[str]()
    with table_writer(out) as write:
        for batch in trained.batches(table, ids, missing):
            scores = trained.model.score(attributes.encode(batch.values), n_jobs)
            with about(table):
                results = beside(batch.ids, _results(trained, scores, batch))
            write(results)

            n_rows += len(scores)
            if isinstance(trained.model, ClassModel):
                n_called += int((scores > trained.model.threshold).sum())
            for name, levels in zip(attributes.labels, attributes.levels, strict=True):
                if levels is not None:
                    unseen[name] += int((~batch.values[name].is_in(levels)).sum())
            report_progress("Scoring rows", n_rows, 0)
    prevalence = trained.model.prevalence if isinstance(trained.model, ClassModel) else None
    called = n_called if prevalence else None
    return ScoreSummary(Path(table), Path(out), n_rows, called, prevalence, dict(+unseen))


def _results(trained: Trained, scores: Scores, batch: Batch) -> pl.DataFrame:
    if not isinstance(model := trained.model, ClassModel):
        return pl.DataFrame({"predicted_value": scores})
    probabilities, decisions = model.probabilities(scores), model.decisions(scores)
    if len(model.classes) == 2:
        columns = {"score": scores, "probability": probabilities[:, 1]}
        if trained.is_of_pairs(batch.table):
            return pl.DataFrame(columns | {"interacts": decisions > 0})
        return pl.DataFrame({**columns, "class": trained.spelt(decisions)})
    by_class = {
        f"probability_{name}": own for name, own in zip(model.classes, probabilities.T, strict=True)
    }
    return pl.DataFrame({"class": trained.spelt(decisions), **by_class})
