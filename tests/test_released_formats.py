"""What users stored with a release opens in every later one. Never regenerate tests/stored/.

Its files were made from simulated data, and expected.json holds what they gave then.
"""

import json
from pathlib import Path

import numpy as np
import pytest
import safetensors.numpy

import vicinal
from vicinal.interactions.results.stored import RECORDS, pack_study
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


def content_of(packed):
    """Tags, fields and values, whichever arrays were stored only once."""
    arrays = safetensors.numpy.load(packed)

    def filled(node):
        array = arrays[node["array"]] if "array" in node else None
        return node if array is None else (array.dtype, array.shape, array.tobytes())

    return json.loads(arrays["layout"].tobytes(), object_hook=filled)


def test_a_run_is_written_as_version_1_was():
    run = vicinal.open_run(STORED / "run")
    for name, packed in (("study", pack_study(run.study)), ("model", pack(run.model, RECORDS))):
        stored = (STORED / f"run/model/{name}.safetensors").read_bytes()
        assert content_of(packed) == content_of(stored)
