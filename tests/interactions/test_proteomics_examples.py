from pathlib import Path

import numpy as np
import polars as pl

from vicinal.interactions import Cofractionation, Purifications, Study, prepare
from vicinal.interactions.learning.label_free import rank_without_labels
from vicinal.interactions.pairs import pair_keys

EXAMPLES = Path(__file__).parents[2] / "docs" / "examples"


def enrichment(study, baits, preys):
    keys = pair_keys(study.proteins.resolve(baits), study.proteins.resolve(preys))
    return study.attributes.rows(keys)[:, 0]


def test_the_published_hits_of_the_viral_baits_are_called(real_data):
    study = prepare(Study.from_file(EXAMPLES / "gordon2020.toml", data_dir=real_data))
    model = rank_without_labels(study)
    file = real_data / "proteomics" / "apms" / "gordon2020_sarscov2_hits.tsv.gz"
    hits = pl.read_csv(file, separator="\t").select("#Bait", "Preys")
    scores = model.score_pairs(pair_keys(*map(study.proteins.resolve, hits)))
    assert np.mean(scores >= model.estimated_cutoff(0.95)) > 0.9


def test_saints_own_files_are_read(real_data):
    study = prepare(Study.from_file(EXAMPLES / "sardiu2008.toml", data_dir=real_data))
    assert study.reports[0].preparation == ["Read 35 runs of 27 baits, and 9 controls."]
    assert enrichment(study, ["ACTR5"], ["INO80C"]) > 5


def test_spectronauts_runs_are_found_and_an_undetected_bait_is_added(real_data):
    runs = [f"{group}_{number}" for group in ("Control", "UNC13A_WT") for number in range(1, 7)]
    design = pl.DataFrame({"run": runs, "bait": "UNC13A", "type": [*"CCCCCCTTTTTT"]})
    file = real_data / "proteomics" / "apms" / "unc13a_spectronaut.csv.gz"
    study = prepare(Study(evidence=[Purifications(name="ap", file=file, design=design)]))
    assert study.reports[0].preparation == ["Read 6 runs of 1 bait, and 6 controls."]
    assert study.proteins.ids[study.proteins.index("RBM47")] == "A0AV96"
    assert study.space.first[study.proteins.index("UNC13A")]
    assert rank_without_labels(study).verdict == "signal"


def test_one_real_separation_stands_out_from_its_decoys(real_data):
    file = real_data / "proteomics" / "cofractionation" / "kristensen2012.tsv.gz"
    study = prepare(Study(evidence=[Cofractionation(name="sec", file=file)]))
    assert rank_without_labels(study).verdict == "signal"
