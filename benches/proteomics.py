"""Co-fractionation and purifications: accuracy on real data, error rates, and time."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benches.harness import THREADS, data_dir, measure_process, table
from vicinal.datasets import simulate_cofractionation
from vicinal.interactions import Cofractionation, Study, Workers, prepare, train
from vicinal.interactions.inputs.matrices import read_matrix_input
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.pairs import pair_ends, pair_keys
from vicinal.stats.correlation import standardize
from vicinal.stats.curves import precision_recall
from vicinal.stats.folds import grouped_folds

EXAMPLES = Path(__file__).parent.parent / "docs" / "examples"
VIRAL_NAMES = {"SPIKE": "S", "ORF9C": "ORF14"}


def average_precision(labels, scores) -> float:
    scores = np.nan_to_num(np.asarray(scores, dtype=float), nan=-1e9)
    return precision_recall(labels, scores, float(np.mean(labels))).average_precision


def plain_correlation(study, prepared, keys):
    """Pearson's r with zeros for what was not detected, averaged over the experiments."""
    (source,), (a, b), total = study.evidence, pair_ends(keys), 0
    for origin in source.origins():
        values, _ = read_matrix_input(source, origin, Reading(prepared.proteins))
        profiles = np.nan_to_num(standardize(np.nan_to_num(values))).astype(np.float32)
        total += (profiles @ profiles.T)[a, b] / profiles.shape[1]
    return total / len(source.origins())


def held_out_halves(study) -> list[float]:
    """Trained on one half of the communities of complexes, and judged within the other."""
    prepared = prepare(study, n_jobs=THREADS)
    halves = np.full(prepared.communities.max() + 2, -1)
    halves[prepared.groups] = grouped_folds(prepared.groups, 2, seed=0)
    half_of, figures = halves[prepared.communities], []
    for half in (0, 1):
        members = np.flatnonzero(half_of == half)
        keys = pair_keys(*members[np.array(np.triu_indices(len(members), 1))])
        labels = np.isin(keys, prepared.positives)
        is_judged = labels | ~prepared.is_known(keys)
        keys, labels = keys[is_judged], labels[is_judged]
        a, b = pair_ends(prepared.positives)
        training = prepared.keeping((half_of[a] != half) & (half_of[b] != half))
        model = train(training, workers=Workers(THREADS))
        methods = [
            plain_correlation(study, prepared, keys),
            prepared.attributes.rows(keys)[:, 0],
            model.score_pairs(keys),
        ]
        figures.append([labels.mean(), *(average_precision(labels, own) for own in methods)])
    return np.mean(figures, axis=0).tolist()


def cofractionation() -> str:
    scott = Study.from_file(EXAMPLES / "scott2017.toml", data_dir=data_dir())
    studies = {"Scott, six experiments": scott}
    for name, file in (("Kristensen", "kristensen2012"), ("Heusel", "heusel2019_hek293")):
        path = data_dir() / "proteomics" / "cofractionation" / f"{file}.tsv.gz"
        evidence = [Cofractionation(name="fractions", file=path)]
        studies[name] = scott.model_copy(update={"evidence": evidence})
    rows = [[name, *held_out_halves(study)] for name, study in studies.items()]
    return table(["data", "chance", "plain correlation", "without labels", "learned"], rows)


def purifications() -> str:
    """Gordon's listed pairs, for the baits that the BioID study has too."""
    folder = data_dir() / "proteomics" / "apms"
    listed = pl.read_csv(folder / "gordon2020_sarscov2_all.tsv.gz", separator="\t")
    bioid = pl.read_csv(folder / "samavarchi2020_sarscov2_bioid.tsv.gz", separator="\t")
    short = pl.col("Bait").str.split(" ").list.last().str.to_uppercase().replace(VIRAL_NAMES)
    listed = listed.with_columns(short=short).filter(pl.col("short").is_in(set(bioid["Bait"])))
    confirmed = set(bioid.select("Bait", "Prey").rows())
    labels = np.array([row in confirmed for row in listed.select("short", "Preys").rows()])

    study = Study.from_file(EXAMPLES / "gordon2020.toml", data_dir=data_dir())
    known = listed.filter(labels).select("Bait", "Preys")
    prepared = prepare(Study(evidence=study.evidence, known=known, prevalence=0.04))
    keys = pair_keys(*(prepared.proteins.resolve(listed[end]) for end in ("Bait", "Preys")))
    # A bait that the BioID study lacks has no known partner, and is no example of having none.
    is_tested = np.zeros(len(prepared.proteins), dtype=bool)
    is_tested[prepared.proteins.resolve(listed["Bait"])] = True
    prepared = replace(prepared, space=replace(prepared.space, first=is_tested))
    methods = {
        "MiST, as published": listed["MIST"],
        "SAINTexpress, as published": listed["SaintScore"],
        "SAINTexpress's fold change, as published": listed["FoldChange"],
        "vicinal without labels": prepared.attributes.rows(keys)[:, 0],
        "vicinal, learned, on unseen baits": train(prepared).score_pairs(keys),
    }
    rows = [[name, average_precision(labels, scores)] for name, scores in methods.items()]
    return table(["score", "average precision"], [["chance", float(labels.mean())], *rows])


def timed(study: Path, *options: object) -> list[float]:
    with tempfile.TemporaryDirectory() as out:
        command = ["-m", "vicinal", "predict", study, "--out", out, "--threads", THREADS]
        return list(measure_process(*command, *options))


def time() -> str:
    scott = timed(EXAMPLES / "scott2017.toml", "--data-dir", data_dir())
    rows = [["Scott, six experiments, with known complexes", *scott]]
    with tempfile.TemporaryDirectory() as folder:
        simulated = simulate_cofractionation(10_000, n_experiments=30, n_fractions=60)
        study = simulated.write(folder)
        files = [f"{name}.tsv" for name in simulated.tables if name.startswith("experiment")]
        source = f'[[evidence]]\nname = "fractions"\nkind = "cofractionation"\nfile = {files}\n'
        known = f'complexes = "known_complexes.tsv"\nprevalence = {simulated.prevalence}\n'
        for name, text in (("without labels", source), ("with known complexes", known + source)):
            study.write_text(text, encoding="utf-8")
            rows.append([f"10,000 simulated proteins in 30 experiments, {name}", *timed(study)])
    return table(["files to complexes and report", "seconds", "peak GB"], rows)


SECTIONS = {"cofractionation": cofractionation, "purifications": purifications, "time": time}
