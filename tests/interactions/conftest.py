import numpy as np
import polars as pl
import pytest

from tests.interactions.quick_run import OPTIONS, QUICK
from vicinal import predict
from vicinal.datasets import simulate_study
from vicinal.interactions.pairs import pair_keys
from vicinal.interactions.study.file import Study
from vicinal.interactions.study.loading import prepare

IDS = [f"P{index:02}" for index in range(30)]


class Small:
    """A prepared study of thirty proteins, with ways to ask it things by name."""

    def __init__(self, *evidence, **fields):
        defaults = {
            "prevalence": 0.05,
            "proteins": pl.DataFrame({"id": IDS}),
            "known": pl.DataFrame({"a": IDS[:1], "b": IDS[1:2]}),
            "evidence": list(evidence) or [{"name": "all", "kind": "list", "data": {"id": IDS}}],
        }
        self.study = prepare(Study(**defaults | fields), n_jobs=1)
        self.reports = {report.name: report for report in self.study.reports}

    def row(self, a, b):
        key = pair_keys(*([self.study.proteins.index(protein)] for protein in (a, b)))
        names = [name.partition(".")[2] for name in self.study.attributes.names]
        return dict(zip(names, self.study.attributes.rows(key)[0].tolist(), strict=True))

    def named(self, keys):
        return self.study.proteins.frame(np.asarray(keys)).select("protein_a", "protein_b").rows()

    @property
    def known(self):
        return self.named(self.study.positives)


@pytest.fixture
def small():
    return Small


@pytest.fixture
def ids():
    return IDS


@pytest.fixture
def write(tmp_path):
    def write_file(text, name="table.tsv"):
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write_file


@pytest.fixture(scope="module")
def simulated():
    return simulate_study(600, known_share=0.35, seed=1)


@pytest.fixture(scope="module")
def study_file(simulated, tmp_path_factory):
    path = simulated.write(tmp_path_factory.mktemp("study"))
    settings = "".join(
        f"{key} = {value}\n" for key, value in QUICK.model_dump(exclude_unset=True).items()
    )
    path.write_text(f"{path.read_text()}\n[training]\n{settings}")
    return path


@pytest.fixture(scope="module")
def summary(study_file):
    return predict(study_file, study_file.parent / "run", **OPTIONS)
