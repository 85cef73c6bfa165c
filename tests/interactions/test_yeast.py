from pathlib import Path

import polars as pl
import pytest

from vicinal.interactions import Study, prepare, train
from vicinal.interactions.pairs import pair_keys
from vicinal.stats.curves import precision_recall

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "yeast2004.toml"


def test_the_example_study_finds_held_out_interactions(real_data):
    yeast = real_data / "yeast"
    study = prepare(Study.from_file(EXAMPLE, data_dir=yeast))
    reports = {report.name: report for report in study.reports}
    assert len(study.positives) == pytest.approx(3036, rel=0.01)
    assert reports["tap"].known_supported == pytest.approx(0.13, abs=0.01)

    test = pl.read_parquet(yeast / "benchmark" / "test.parquet")
    keys = pair_keys(*(study.proteins.resolve(test[end]) for end in ("protein_a", "protein_b")))
    study = study.keeping(~pl.Series(study.positives).is_in(keys.tolist()).to_numpy())
    model = train(study)
    curve = precision_recall(test["label"], model.score(study.attributes, keys), 1 / 601)
    assert curve.recall_at_precision(0.5) > 0.68  # the paper has 0.20
