"""What users stored with a release opens in every later one. Never regenerate tests/stored/.

Its files were made from simulated data, and expected.json holds what they gave then.
"""

import json
from pathlib import Path

import numpy as np
import pytest

import vicinal
from vicinal.interactions.results.stored import RECORDS, pack_study, unpack_model, unpack_study
from vicinal.io.records import pack

STORED = Path(__file__).parent / "stored/version-1"
EXPECTED = json.loads((STORED / "expected.json").read_text())


@pytest.mark.parametrize("name", ["learned", "knn", "paper"])
def test_a_model_of_version_1(name):
    model, expected = (
        vicinal.SimilarityForestClassifier.load(STORED / f"{name}.vicinal"),
        EXPECTED[name],
    )
    rows = np.array(EXPECTED["rows"], dtype=object)
    np.testing.assert_allclose(model.predict_proba(rows)[:, 1], expected["probability"], rtol=1e-9)
    assert model.predict(rows).tolist() == expected["class"]
    assert model.kneighbors(rows, 3)[1].tolist() == expected["neighbours"]
    # This depends on the bootstrap being drawn again as it was.
    assert model.oob_score_ == pytest.approx(expected["oob_score"])


def test_a_run_of_version_1():
    run, expected = vicinal.open_run(STORED / "run"), EXPECTED["run"]
    found = run.score(expected["protein_a"], expected["protein_b"])
    np.testing.assert_allclose(found["probability"], expected["probability"], rtol=1e-6)
    assert found["interacts"].to_list() == expected["interacts"]
    assert len(run.partners(expected["protein_a"][0], 3)) == 3


def test_a_run_of_version_1_explains_and_can_be_stored_again(tmp_path):
    run, expected = vicinal.open_run(STORED / "run"), EXPECTED["run"]
    found = run.explain(expected["protein_a"][0], expected["protein_b"][0])
    assert found.baseline + found.sources["contribution"].sum() == pytest.approx(
        found.pair["score"][0]
    )

    (tmp_path / "study").write_bytes(pack_study(run.study))
    (tmp_path / "model").write_bytes(pack(run.model, RECORDS))
    study = unpack_study(tmp_path / "study", [], "")
    again = vicinal.interactions.Run(
        study, unpack_model(tmp_path / "model", study.attributes), run.cutoff
    )
    ids = expected["protein_a"], expected["protein_b"]
    assert again.score(*ids).equals(run.score(*ids))
