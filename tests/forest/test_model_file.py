import json

import numpy as np
import pandas as pd
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from tests.forest.cases import signal
from vicinal import InputError, SimilarityForestClassifier
from vicinal.forest.fitting import SCORINGS
from vicinal.forest.model_file import digest


def frame(n_rows=120):
    x, y = signal(n_rows)
    kinds = np.array(["a", "b", "c"])[(y + np.arange(n_rows) % 2)]
    return pd.DataFrame(x, columns=list("wxyz")).assign(kind=kinds), np.array(["no", "yes"])[y]


def saved(path, **parameters):
    model = SimilarityForestClassifier(5, random_state=0, **parameters).fit(*frame())
    model.save(path)
    return model


def parts(path):
    with safe_open(path, "numpy") as file:
        return json.loads(file.metadata()["vicinal"]), load_file(path)


def forge(path, header, arrays):
    """A file whose checksum is right, whatever it holds."""
    header["sha256"] = digest(header["content"], arrays)
    save_file(arrays, path, {"vicinal": json.dumps(header)})


@pytest.mark.parametrize("missing", ["paper", "proximity"])
def test_a_model_that_fills_gaps_comes_back_whole(tmp_path, missing):
    model = saved(tmp_path / "m", missing=missing)
    loaded, x = SimilarityForestClassifier.load(tmp_path / "m"), frame()[0]
    np.testing.assert_array_equal(loaded.predict_proba(x), model.predict_proba(x))
    assert loaded.oob_score_ == model.oob_score_


@pytest.mark.parametrize("scoring", SCORINGS)
def test_a_model_comes_back_whole(tmp_path, scoring):
    model = saved(tmp_path / "m", scoring=scoring, class_weight={"yes": 2.0}, prevalence="1:9")
    loaded, x = SimilarityForestClassifier.load(tmp_path / "m"), frame()[0]
    assert loaded.get_params() == model.get_params()
    for method in ("predict", "predict_proba", "decision_function", "kneighbors"):
        np.testing.assert_array_equal(getattr(loaded, method)(x), getattr(model, method)(x))
    np.testing.assert_array_equal(loaded.similarity(kind="gap"), model.similarity(kind="gap"))
    loaded.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == (tmp_path / "m").read_bytes()


def test_a_cut_or_altered_file_is_refused(tmp_path):
    saved(tmp_path / "m")
    whole = (tmp_path / "m").read_bytes()
    damaged = [whole[:size] for size in (0, 7, 100, len(whole) - 1)]
    for at in np.random.default_rng(0).integers(len(whole), size=150):
        damaged.append(whole[:at] + bytes([whole[at] ^ 0x41]) + whole[at + 1 :])
    for content in damaged:
        (tmp_path / "m").write_bytes(content)
        with pytest.raises(InputError, match=r"damaged|format version"):
            SimilarityForestClassifier.load(tmp_path / "m")


def test_a_newer_format_asks_for_an_upgrade(tmp_path):
    saved(tmp_path / "m")
    header, arrays = parts(tmp_path / "m")
    forge(tmp_path / "m", header | {"version": 99}, arrays)
    with pytest.raises(InputError, match=r"version 99.*upgrade"):
        SimilarityForestClassifier.load(tmp_path / "m")


@pytest.mark.parametrize("scoring", ["learned", "knn"])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_forged_contents_are_refused_or_harmless(tmp_path, scoring):
    saved(tmp_path / "m", scoring=scoring)
    random, x, outcomes = np.random.default_rng(0), frame(30)[0], set()
    for _ in range(300):
        header, arrays = parts(tmp_path / "m")
        name = random.choice(sorted(arrays))
        array, change = arrays[name], random.integers(6)
        if change == 0:
            arrays[name] = [array[1:], array[None], array.astype(np.float16)][random.integers(3)]
        elif change == 1:
            junk = [None, -1, 2**70, "x", [], [[1]], {}, 0.5]
            header["content"][random.choice(sorted(header["content"]))] = junk[random.integers(8)]
        elif array.size:
            value = np.array([0, 1, 2, 7, 2**31, 2**32 - 1, np.nan, -np.inf][random.integers(8)])
            array.flat[random.integers(array.size)] = value.astype(array.dtype)
        forge(tmp_path / "forged", header, arrays)
        try:
            model = SimilarityForestClassifier.load(tmp_path / "forged")
            assert len(model.predict(x)) == len(model.kneighbors(x, 1)[1]) == len(x)
            outcomes.add("harmless")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"harmless", "refused"}
