"""Whatever is done to a file, the outcome is a result or an error that names a file."""

import hashlib
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors import numpy as safetensors

from vicinal import InputError, Study, open_run
from vicinal.interactions import prepare

MITAB = "db:{}\tdb:{}\t-\t-\t-\t-\t-\t-\t-\ttaxid:1\ttaxid:1\t-\t-\t-\tscore:0.5\n"
GAF = "DB\t{}\tx\tenables\tGO:{}\t-\tIDA\t\tP\t\ty|z\tprotein\n"
VALUES = "P1\tx\t1\t2\t3\t5\t4\nP2\ty\t2\t\t0.5\t4\t1\n"
FILES = {
    "proteins.csv": "protein,name\nP1,A\nP2,B\nP3,C\nP4,D\n",
    "ids.tsv": "protein\talias\nP1\tQ1|R1\nP2\tQ2\n",
    "known.txt": MITAB.format("P1", "P2") + MITAB.format("P1", "Q2"),
    "screen.sif": "P1 pp P2 P3\nP3 pp P4\n",
    "links.txt": "protein1 protein2 fusion combined_score\n1.P1 1.P2 5 900\n1.P2 1.P3 0 400\n",
    "go.gaf": "!gaf-version: 2.2\n" + GAF.format("P1", 1) + GAF.format("P2", 3),
    "go.obo": "[Term]\nid: GO:1\nnamespace: biological_process\nis_a: GO:2\nalt_id: GO:3\n",
    "sets.gmt": "a.b\t-\tP1\tP2\na.c\t-\tP2\tP3\n",
    "m.gct": "#1.2\n2\t5\nName\tDescription\ta\tb\tc\td\te\n" + VALUES,
    "m.pcl": "ID\tGWEIGHT\ta\tb\tc\td\te\nEWEIGHT\t\t1\t1\t1\t1\t1\n" + VALUES,
    "m.soft": "^DATASET = x\n!dataset_table_begin\nID_REF\tIDENTIFIER\ta\tb\tc\td\te\n"
    f"{VALUES}!dataset_table_end\n",
    "sizes.csv": "protein;size\nP1;1,5\nP2;20\n",
    "study.toml": """prevalence = 0.5
proteins = "proteins.csv"
ids = "ids.tsv"
known = "known.txt"
evidence = [
  { name = "s", kind = "screen", file = "screen.sif", model = "matrix" },
  { name = "l", kind = "scores", file = "links.txt", values = [ 3 ], network = true },
  { name = "g", kind = "go", file = "go.gaf", ontology = "go.obo" },
  { name = "a", kind = "annotations", file = "sets.gmt", hierarchy = "." },
  { name = "p", kind = "profiles", file = [ "m.gct", "m.pcl", "m.soft" ], min_overlap = 4 },
  { name = "n", kind = "numeric", file = "sizes.csv", columns = [ 1, 2 ], log = true },
]
""",
}
CELLS = ["", '"', "\t", "\n", ",", "#", "-", "NA", "inf", "1e39", "0", "-1", "9" * 30, "1.234"]
CELLS += ["é", "\0", "^x$", "*", "[]", "true", '"x"', '"sets.gmt"', "GID", "[Term]"]
EDITS = st.lists(st.tuples(st.integers(0, 999), st.sampled_from(CELLS)), min_size=1, max_size=3)


def prepared(folder, changed):
    for name, text in (FILES | changed).items():
        (folder / name).write_bytes(text.encode())
    return prepare(Study.from_file(folder / "study.toml"), n_jobs=1)


def test_the_samples_are_sound(tmp_path):
    assert len(prepared(tmp_path, {}).attributes.names) == 32


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(max_examples=60)
@given(st.sampled_from(list(FILES)), EDITS)
def test_any_edit_to_a_studys_files(tmp_path, name, edits):
    pieces = re.split(r"([\t\n ,;])", FILES[name])
    for place, cell in edits:
        pieces[place % len(pieces)] = cell
    try:
        study = prepared(tmp_path, {name: "".join(pieces)})
    except InputError as error:
        assert str(tmp_path) in str(error)
    else:
        assert not np.isinf(study.attributes.rows(study.space.block(0, study.space.size))).any()


STORED = Path(__file__).parent.parent / "stored/version-1/run"
PARTS = ["model/study.safetensors", "model/model.safetensors"]


def resealed(folder, part, change):
    """A copy of a run with altered arrays, and hashes that vouch for them."""
    shutil.copytree(STORED, folder, dirs_exist_ok=True)
    arrays = safetensors.load((folder / part).read_bytes())
    layout = json.loads(arrays.pop("layout").tobytes())
    change(arrays, layout)
    arrays["layout"] = np.frombuffer(json.dumps(layout).encode(), np.uint8)
    (folder / part).write_bytes(content := safetensors.save(arrays))
    seal = json.loads((folder / "model/seal.json").read_bytes())
    seal["sha256"][part] = hashlib.sha256(content).hexdigest()
    (folder / "model/seal.json").write_text(json.dumps(seal))
    return folder


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(st.sampled_from(PARTS), st.randoms(use_true_random=False))
def test_any_edit_to_a_run(tmp_path, part, random):
    def change(arrays, layout):
        if random.random() < 0.5:
            name = random.choice(sorted(arrays))
            edits = [arrays[name][:1], arrays[name][None], np.full_like(arrays[name], 127)]
            arrays[name] = random.choice([*edits, arrays[name].astype(np.float64)])
            return
        node, key = layout, "value"
        while isinstance(node[key], dict | list) and node[key] and random.random() < 0.9:
            node = node[key]
            key = random.choice(list(node) if isinstance(node, dict) else range(len(node)))
        node[key] = random.choice([None, -1, 2**40, 0.5, "x", [], {"array": "0"}])

    try:
        run = open_run(resealed(tmp_path, part, change), n_jobs=1)
    except InputError as error:
        assert "model" in str(error)
    else:
        assert run.explain(*run.partners(run.study.proteins.ids[7]).row(0)[:2]).pair.height == 1


def test_sparse_rows_that_overlap_never_reach_scipys_loops(tmp_path):
    def change(arrays, layout):
        name = re.search(r'"csr": \[.*?"(\d+)"}\]', json.dumps(layout))[1]
        arrays[name] = np.r_[arrays[name][:-1], 0].astype(arrays[name].dtype)

    with pytest.raises(InputError, match="rows of a sparse matrix overlap"):
        open_run(resealed(tmp_path, PARTS[0], change))
