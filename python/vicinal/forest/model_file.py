"""Model files: arrays in safetensors under a JSON header. docs/formats.md describes them."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import safe_open
from safetensors.numpy import save

from vicinal._core import forest as core
from vicinal.errors import InputError
from vicinal.forest.attributes import Attributes
from vicinal.forest.crowding import Spread
from vicinal.forest.gaps.paper import Filling
from vicinal.forest.model import ClassModel, NumberModel
from vicinal.forest.scoring import LeafRule, NeighborRule, Rule
from vicinal.forest.training import TrainingRows
from vicinal.forest.trees import Forest
from vicinal.io.atomic import StrPath, replacing
from vicinal.io.records import check_version, reading_stored, require
from vicinal.stats.calibration import Calibration

FORMAT_VERSION = 2
_KEY = "vicinal"

type Arrays = dict[str, NDArray[Any]]


def write_model(
    path: StrPath,
    model: ClassModel | NumberModel,
    parameters: Mapping[str, Any],
    notes: Mapping[str, Any],
) -> None:
    """Write a model atomically, with its estimator's parameters and notes as JSON values."""
    forest, rows, rule = model.forest, model.forest.rows, model.rule
    optional = {"weights": rows.weights, "groups": rows.groups, "numbers": rows.numbers}
    arrays: Arrays = {
        **_prefixed("trees", forest.trees.to_arrays()),
        **{name: own for name, own in optional.items() if own is not None},
        "x": rows.x,
        "classes": rows.classes,
        "kept": model.kept,
        "grown_on": forest.grown_on.astype(np.uint8),
        "indexed": forest.indexed.astype(np.uint8),
        "held_out": model.held_out,
    }
    arrays |= {f"spread.{at}": own.values for at, own in model.attributes.spreads.items()}
    if model.row_ids:
        arrays["row_ids"] = np.frombuffer(model.row_ids, np.uint8)
    if isinstance(rule, LeafRule):
        arrays["values"] = rule.values
        if rule.trees is not forest.trees:
            arrays |= _prefixed("learned_trees", rule.trees.to_arrays())
        if rule.small_trees is not None and rule.small_values is not None:
            arrays |= _prefixed("small_trees", rule.small_trees.to_arrays())
            arrays["small_values"] = rule.small_values
    content: dict[str, Any] = {
        "names": model.attributes.names,
        "levels": model.attributes.levels,
        "seed": forest.seed,
        "k": rule.k if isinstance(rule, NeighborRule) else None,
        "extras": {"parameters": parameters, "notes": notes},
    }
    if isinstance(model, NumberModel):
        content |= {"centre": model.centre, "scale": model.scale}
    else:
        content["classes"] = model.classes.tolist()
        content |= {"prevalence": model.prevalence, "threshold": model.threshold}
        arrays["calibration"] = np.array([model.calibration.knots, model.calibration.heights])
        if model.filling is not None and model.held_out_votes is not None:
            arrays["gaps"] = np.isnan(model.filling.observed).astype(np.uint8)
            arrays |= {"starts": model.filling.starts, "held_out_votes": model.held_out_votes}
    try:
        content = json.loads(json.dumps(content, default=lambda value: value.tolist()))
    except TypeError, AttributeError:
        raise InputError("a label or a setting is neither text nor a number", path) from None
    arrays = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    header = {"version": FORMAT_VERSION, "sha256": digest(content, arrays), "content": content}
    with replacing(path) as scratch:
        scratch.write_bytes(save(arrays, {_KEY: json.dumps(header)}))


def read_model(path: StrPath) -> tuple[ClassModel | NumberModel, dict[str, Any], dict[str, Any]]:
    """A model, its parameters and its notes. Nothing in the file is executed or trusted."""
    if not Path(path).is_file():
        raise InputError("there is no such model file", path)
    with reading_stored(path, "this is not a vicinal model, or it is damaged"):
        with safe_open(path, framework="numpy") as file:
            header = json.loads((file.metadata() or {})[_KEY])
            check_version(header["version"], FORMAT_VERSION, path)
            arrays = {name: file.get_tensor(name) for name in list(file.keys())}
        require(digest(header["content"], arrays) == header["sha256"], "its checksum")
        model, extras = _assemble(header["content"], arrays), header["content"]["extras"]
        return model, dict(extras["parameters"]), dict(extras["notes"])


def is_model_file(path: Path) -> bool:
    """Whether the file begins as a model of any version does, be the rest sound or not."""
    with path.open("rb") as stream:
        return stream.read(64)[8:].startswith(f'{{"__metadata__":{{"{_KEY}":'.encode())


def digest(content: Any, arrays: Arrays) -> str:
    checksum = hashlib.sha256(json.dumps(content, sort_keys=True).encode())
    for name, array in sorted(arrays.items()):
        checksum.update(f"{name} {array.dtype.name} {list(array.shape)}".encode())
        checksum.update(array.reshape(-1).view(np.uint8).data)
    return checksum.hexdigest()


def _assemble(content: dict[str, Any], arrays: Arrays) -> ClassModel | NumberModel:
    def array(name: str, dtype: type[np.generic], *shape: int) -> NDArray[Any]:
        found = arrays[name]
        require(found.dtype == dtype and found.shape == shape, f"the shape or type of {name}")
        return found

    def finite(name: str, dtype: type[np.generic], *shape: int) -> NDArray[Any]:
        require(np.isfinite(array(name, dtype, *shape)).all(), f"the values of {name}")
        return arrays[name]

    levels = tuple(None if own is None else tuple(map(str, own)) for own in content["levels"])
    names = None if content["names"] is None else tuple(map(str, content["names"]))
    spreads = {}
    for at, own in enumerate(levels):
        if (name := f"spread.{at}") in arrays:
            values = finite(name, np.float64, len(arrays[name]))
            require(own is None and len(values) > 1 and (np.diff(values) > 0).all(), name)
            spreads[at] = Spread(values)
    attributes, is_regression = Attributes(names, levels, spreads), "numbers" in arrays
    classes = np.array([0, 1] if is_regression else content["classes"])  # as its trees have them
    require(
        len(set(attributes.labels)) == len(attributes.labels) == attributes.width and names != (),
        "names",
    )
    require(classes.ndim == 1 and len(set(classes.tolist())) == len(classes) > 1, "classes")

    def forest_of(prefix: str) -> core.Forest:
        own = {
            name.removeprefix(f"{prefix}."): a
            for name, a in arrays.items()
            if name.startswith(f"{prefix}.")
        }
        trees = core.Forest.from_arrays(own)
        fits = own["categorical"].astype(bool).tolist() == attributes.categorical
        require(fits and trees.n_classes == len(classes), f"the attributes of {prefix}")
        return trees

    n_rows, trees = len(arrays["x"]), forest_of("trees")
    rows = TrainingRows(
        array("x", np.float32, n_rows, attributes.width),
        attributes.categorical,
        array("classes", np.uint32, n_rows),
        1 if is_regression else len(classes),
        finite("weights", np.float64, n_rows) if "weights" in arrays else None,
        array("groups", np.uint32, n_rows) if "groups" in arrays else None,
        finite("numbers", np.float64, n_rows) if is_regression else None,
    )
    grown_on, indexed = (array(name, np.uint8, n_rows) > 0 for name in ("grown_on", "indexed"))
    require(grown_on.any() and indexed.any() and rows.classes.max() < rows.n_classes, "rows")
    require(rows.groups is None or rows.groups.max() < n_rows, "groups")
    for column, own in zip(rows.x.T, levels, strict=True):
        is_valid = ~np.isinf(column) if own is None else np.isin(column, np.arange(len(own)))
        require((is_valid | np.isnan(column)).all(), "the training values")
    require(rows.weights is None or (rows.weights > 0).all(), "weights")
    seed, k, width = content["seed"], content["k"], len(rows.targets)
    require(type(seed) is int and 0 <= seed < 2**63, "seed")

    forest = Forest(trees, rows, grown_on, indexed, seed)
    rule: Rule
    if k is not None:
        require(type(k) is int and 0 < k < 2**63, "k")
        rule = NeighborRule(forest.neighbors, k)
    else:
        valued = forest_of("learned_trees") if "learned_trees.feature" in arrays else trees
        n_values = len(arrays["values"])
        require(n_values in (valued.n_kinds, valued.leaf_starts[-1]), "values")
        rule = LeafRule(valued, finite("values", np.float32, n_values, width))
        if "small_values" in arrays:
            small = forest_of("small_trees")
            small_values = finite("small_values", np.float32, small.leaf_starts[-1], width)
            rule = LeafRule(valued, rule.values, small, small_values)

    shared: dict[str, Any] = {
        "attributes": attributes,
        "kept": array("kept", np.int64, n_rows),
        "forest": forest,
        "rule": rule,
        "row_ids": arrays["row_ids"].tobytes() if "row_ids" in arrays else b"",
    }
    if is_regression:
        centre, scale = float(content["centre"]), float(content["scale"])
        require(k is None and np.isfinite([centre, scale]).all(), "the scale")
        held_out = array("held_out", np.float64, n_rows)
        return NumberModel(**shared, centre=centre, scale=scale, held_out=held_out)

    filling = votes = None
    if "starts" in arrays:
        observed = np.where(array("gaps", np.uint8, *rows.x.shape), np.float32("nan"), rows.x)
        n_starts = len(classes) if len(arrays["starts"]) > 1 else 1
        filling = Filling(observed, finite("starts", np.float32, n_starts, attributes.width))
        votes = array("held_out_votes", np.float64, n_rows, len(classes))

    prevalence, threshold = content["prevalence"], float(content["threshold"])
    require(
        np.isfinite(threshold) and (0 < prevalence < 1 if width == 1 else not prevalence), "cutoff"
    )
    points = array("calibration", np.float64, 2, arrays["calibration"].shape[-1])
    return ClassModel(
        **shared,
        classes=classes,
        held_out=array("held_out", np.float64, n_rows, width),
        calibration=Calibration(*points),
        prevalence=prevalence,
        threshold=threshold,
        filling=filling,
        held_out_votes=votes,
    )


def _prefixed(prefix: str, arrays: Arrays) -> Arrays:
    return {f"{prefix}.{name}": array for name, array in arrays.items()}
