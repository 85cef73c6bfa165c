"""A model file, applied to the batches of a table."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from vicinal.arrays import Indices
from vicinal.errors import InputError
from vicinal.forest.model import ClassModel, NumberModel
from vicinal.forest.model_file import read_model
from vicinal.io.atomic import StrPath
from vicinal.io.attribute_tables import id_columns, read_attributes
from vicinal.io.output import restored
from vicinal.io.tables import Table, iter_tables


@dataclass(frozen=True)
class Batch:
    table: Table
    ids: list[pl.Series]
    values: pl.DataFrame


def beside(ids: Sequence[pl.Series], results: pl.DataFrame, times: int = 1) -> pl.DataFrame:
    """The ids, each for so many lines, and then ``results``."""
    if clash := {own.name for own in ids} & set(results.columns):
        raise InputError("an id cannot share a result's name", column=clash.pop())
    rows = np.arange(len(results)) // times
    return pl.DataFrame([*(own if times == 1 else own[rows] for own in ids), *results])


@dataclass(frozen=True)
class Trained:
    model: ClassModel | NumberModel
    notes: Mapping[str, Any]
    """What ``train`` noted. A model saved from Python may hold anything here."""

    @classmethod
    def read(cls, path: StrPath) -> Self:
        model, _, notes = read_model(path)
        return cls(model, notes)

    def batches(
        self, table: StrPath, ids: Sequence[str], missing: Collection[str]
    ) -> Iterator[Batch]:
        attributes = self.model.attributes
        kinds = dict(zip(attributes.labels, attributes.categorical, strict=True))
        for batch in iter_tables(table):
            trained_ids = [name for name in self._texts("ids") if name in batch.columns]
            yield Batch(
                batch,
                [restored(batch.text(name)) for name in id_columns(batch, [*trained_ids, *ids])],
                read_attributes(batch, kinds, [*self._texts("missing"), *missing]),
            )

    def is_of_pairs(self, table: Table) -> bool:
        """A model from Python does not say; then the table that it scores does."""
        return bool(self.notes.get("is_pairs", len(id_columns(table)) == 2))

    def spelt(self, classes: Indices) -> pl.Series:
        """Classes, by their numbers, as the training table spelt them."""
        assert isinstance(self.model, ClassModel)
        names = self._texts("labels")
        if len(names) != len(self.model.classes):
            names = self.model.classes.astype(str).tolist()
        return pl.Series(names, dtype=pl.String).gather(classes)

    def _texts(self, key: str) -> list[str]:
        noted = self.notes.get(key)
        return [str(text) for text in noted] if isinstance(noted, list) else []
