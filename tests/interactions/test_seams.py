"""A run can be extended by a new kind of kernel."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
import pytest

from vicinal import open_run, predict
from vicinal.datasets import simulate_study
from vicinal.interactions import Evidence, Screen, Study, Training
from vicinal.interactions.attributes import Kernel


@dataclass(frozen=True)
class Alike(Kernel):
    tag = "test.Alike"
    groups: np.ndarray

    @property
    def column_names(self):
        return [self.name, "sum"]

    def links(self, values):
        return values == 1

    def support(self, values, highest_usual):
        return values == 1

    def add_to(self, table):
        table.add_property(self.groups, "same")
        table.add_property(self.groups, "sum")


class Parity(Evidence):
    kind: ClassVar[str] = "parity"

    def measure(self, reading):
        return [Alike("same", (reading.resolve(reading.proteins.ids) % 2).astype(np.float32))]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    simulated = simulate_study(300)
    study = Study(
        prevalence=simulated.prevalence,
        proteins=simulated.tables["proteins"],
        known=simulated.tables["known"],
        training=Training(n_estimators=10, n_negatives=2000, folds=2),
        evidence=[Parity(name="parity"), Screen(name="ap", data=simulated.tables["purifications"])],
    )
    return predict(study, tmp_path_factory.mktemp("run")).out


def test_a_new_kernel_is_named_reported_and_stored_by_its_own_answers(folder):
    ranked, run = pl.read_csv(folder / "ranked.tsv", separator="\t"), open_run(folder)
    assert run.study.attributes.names[:3] == ["parity.same", "parity.sum", "ap.found"]
    words = ranked["evidence"].fill_null("").str.split("; ")
    for source, column in (("parity", "parity.same"), ("ap", "ap.found")):
        is_found = (ranked[column] == 1).fill_null(False)
        assert words.list.contains(source).equals(is_found) and 0 < is_found.mean() < 1
    assert run.study.reports[1].random_supported == pytest.approx(0.5, abs=0.02)
    assert b'"record": "test.Alike"' in (folder / "model/study.safetensors").read_bytes()
    assert run.score(ranked["protein_a"], ranked["protein_b"])["score"].equals(ranked["score"])
