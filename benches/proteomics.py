"""Co-fractionation and purifications: accuracy on real data, error rates, and time."""

import shutil
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from benches.harness import THREADS, data_dir, measure_process, table
from vicinal.datasets import simulate_cofractionation, simulate_purifications
from vicinal.interactions import Cofractionation, Study, Workers, prepare, train
from vicinal.interactions.inputs.matrices import read_matrix_input
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.learning.label_free import rank_without_labels
from vicinal.interactions.pairs import pair_ends, pair_keys
from vicinal.interactions.results.ranking import Ranking, ScoredPairs
from vicinal.stats.correlation import standardize
from vicinal.stats.curves import precision_recall
from vicinal.stats.folds import grouped_folds
from vicinal.workflows.demo import demo

EXAMPLES = Path(__file__).parent.parent / "docs" / "examples"
VIRAL_NAMES = {"SPIKE": "S", "ORF9C": "ORF14"}
WELL_SEEN, SEEDS = 10, 5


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


def held_out_halves(study):
    """Trained on one half of the communities of complexes, and judged within the other.

    The first row is for all its proteins, and the second for those that are well seen.
    """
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
        rows = prepared.attributes.rows(keys)
        methods = [plain_correlation(study, prepared, keys), rows[:, 0], model.score_pairs(keys)]
        fractions = rows[:, prepared.attributes.names.index("fractions.smaller_fractions")]
        figures.append(
            [
                [labels[own].mean(), *(average_precision(labels[own], x[own]) for x in methods)]
                for own in (slice(None), fractions >= WELL_SEEN)
            ]
        )
    return np.mean(figures, axis=0).tolist()


def cofractionation() -> str:
    scott = Study.from_file(EXAMPLES / "scott2017.toml", data_dir=data_dir())
    studies = {"Scott, six experiments": scott}
    for name, file in (("Kristensen", "kristensen2012"), ("Heusel", "heusel2019_hek293")):
        path = data_dir() / "proteomics" / "cofractionation" / f"{file}.tsv.gz"
        evidence = [Cofractionation(name="fractions", file=path)]
        studies[name] = scott.model_copy(update={"evidence": evidence})
    kinds = ["all", f"in {WELL_SEEN} fractions or more"]
    rows = [
        [name, kind, *(f"{x:.3f}" for x in figures)]
        for name, study in studies.items()
        for kind, figures in zip(kinds, held_out_halves(study), strict=True)
    ]
    methods = ["plain correlation", "vicinal without labels", "vicinal, learned"]
    return table(["data", "proteins", "chance", *methods], rows)


def against_saint(prepared, listed, labels) -> dict[str, str]:
    """On the pairs that SAINTexpress lists. The learned figure is a mean over several seeds."""
    keys = pair_keys(*(prepared.proteins.resolve(listed[end]) for end in ("Bait", "Prey")))
    # Most of its scores tie at 0 or 1, so its fold change orders those.
    saint = listed.select(pl.struct("SaintScore", "FoldChange").rank()).to_series()
    published = {"MiST, as published": listed["MIST"]} if "MIST" in listed.columns else {}
    methods = published | {
        "SAINTexpress, as published": saint,
        "SAINTexpress's fold change, as published": listed["FoldChange"],
        "vicinal without labels": prepared.attributes.rows(keys)[:, 0],
    }
    models = (train(prepared, seed=seed, workers=Workers(THREADS)) for seed in range(SEEDS))
    learned = [average_precision(labels, model.score_pairs(keys)) for model in models]
    return {
        "chance": f"{labels.mean():.3f}",
        **{name: f"{average_precision(labels, own):.3f}" for name, own in methods.items()},
        "vicinal, learned, on unseen baits": (
            f"{np.mean(learned):.3f} ({min(learned):.3f} to {max(learned):.3f})"
        ),
    }


def apms_table(name: str) -> pl.DataFrame:
    path = data_dir() / "proteomics" / "apms" / name
    return pl.read_csv(path, separator="\t", infer_schema_length=None)


def gordon() -> dict[str, str]:
    """For the baits that the BioID study has too."""
    listed = apms_table("gordon2020_sarscov2_all.tsv.gz").rename({"Preys": "Prey"})
    bioid = apms_table("samavarchi2020_sarscov2_bioid.tsv.gz")
    short = pl.col("Bait").str.split(" ").list.last().str.to_uppercase().replace(VIRAL_NAMES)
    listed = listed.with_columns(short=short).filter(pl.col("short").is_in(set(bioid["Bait"])))
    confirmed = set(bioid.select("Bait", "Prey").rows())
    labels = np.array([row in confirmed for row in listed.select("short", "Prey").rows()])

    study = Study.from_file(EXAMPLES / "gordon2020.toml", data_dir=data_dir())
    known = listed.filter(labels).select("Bait", "Prey")
    prepared = prepare(Study(evidence=study.evidence, known=known, prevalence=0.04))
    # A bait that the BioID study lacks has no known partner, and is no example of having none.
    is_tested = np.zeros(len(prepared.proteins), dtype=bool)
    is_tested[prepared.proteins.resolve(listed["Bait"])] = True
    prepared = replace(prepared, space=replace(prepared.space, first=is_tested))
    return against_saint(prepared, listed, labels)


def tip49() -> dict[str, str]:
    listed = apms_table("tip49_list.txt.gz").filter(pl.col("Bait") != pl.col("Prey"))
    study = Study.from_file(EXAMPLES / "sardiu2008.toml", data_dir=data_dir())
    corum = {
        "file": data_dir() / "proteomics" / "complexes" / "corum_coreComplexes.txt.gz",
        "keep": {"Organism": "Human"},
    }
    prepared = prepare(Study(evidence=study.evidence, complexes=corum, prevalence=0.01))
    keys = pair_keys(*(prepared.proteins.resolve(listed[end]) for end in ("Bait", "Prey")))
    return against_saint(prepared, listed, prepared.is_known(keys))


def purifications() -> str:
    viral, human = gordon(), tip49()
    rows = [[name, figure, human.get(name)] for name, figure in viral.items()]
    return table(["score", "Gordon; BioID", "TIP49; CORUM"], rows)


def calls(simulated) -> np.ndarray:
    """The true and the false pairs that pass at the default rate, and the true ones that exist."""
    with tempfile.TemporaryDirectory() as folder:
        simulated.write(folder)
        if "design" in simulated.tables:
            study = Study.from_file(Path(folder, "study.toml"))
        else:
            files = sorted(Path(folder).glob("experiment_*.tsv"))
            study = Study(evidence=[Cofractionation(name="fractions", file=files)])
        study = prepare(study, n_jobs=THREADS)
    model, keys = rank_without_labels(study, THREADS), study.space.block(0, study.space.size)
    ranking = Ranking.of(ScoredPairs(keys, model.score_pairs(keys, THREADS)), study, model)
    truth = pair_keys(*(study.proteins.resolve(ids).clip(0) for ids in simulated.truth))
    is_true = np.isin(ranking.called(model, 0.95).keys, truth)
    return np.array([is_true.sum(), (~is_true).sum(), len(truth)])


def errors() -> str:
    eluted, purified = simulate_cofractionation, simulate_purifications
    designs = {
        "co-fractionation: 4 experiments": (eluted, {}),
        "1 experiment": (eluted, {"n_experiments": 1}),
        "purifications: 30 baits in triplicate, 6 controls": (purified, {}),
        "no controls": (purified, {"n_controls": 0}),
        "no replicates": (purified, {"n_replicates": 1}),
        "3 batches": (purified, {"n_batches": 3}),
        "3 batches, intensities": (purified, {"n_batches": 3, "intensities": True}),
        "faint controls, intensities": (purified, {"control_depth": 0.3, "intensities": True}),
        "2% of the preys sticky": (purified, {"sticky": 0.02}),
        "1 bait, 3 controls": (purified, {"n_baits": 1, "n_controls": 3}),
    }
    rows = []
    for name, (simulate, design) in designs.items():
        (true, false, exist), (_, in_noise, _) = (
            sum(calls(simulate(800, signal=signal, seed=seed, **design)) for seed in range(SEEDS))
            for signal in (True, False)
        )
        shares = [f"{false / max(true + false, 1):.1%}", f"{true / exist:.0%}"]
        rows.append([name, f"{true + false:,}", *shares, in_noise])
    heading = ["pairs called", "false", "of the true pairs", "called without a signal"]
    return table(["simulated study", *heading], rows)


def picture(kind: str, count: int, shown: str) -> None:
    """The largest complexes of a demo, as its own report draws them."""
    from playwright.sync_api import sync_playwright

    with tempfile.TemporaryDirectory() as out, sync_playwright() as playwright:
        run = demo(out, kind=kind, n_jobs=THREADS).run.out
        found = pl.read_csv(run / "complexes.tsv", separator="\t").filter(pl.col("size") <= 12)
        names = found.sort("size", descending=True, maintain_order=True)["complex"]
        typed = ", ".join(names.unique(maintain_order=True).head(count))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 900, "height": 1200})
        page.goto((run / "report.html").as_uri())
        page.fill("#measurements input", typed)
        page.press("#measurements input", "Enter")
        page.wait_for_selector(f"{shown} .main-svg")
        page.locator(shown).screenshot(path=EXAMPLES.parent / "images" / f"{kind}.png")


def elution() -> str:
    picture("cofractionation", 1, "#measurements")
    return "![The elution of one complex in four experiments](../images/cofractionation.png)"


def dots() -> str:
    picture("purifications", 2, "#dots-1")
    return "![The preys of two complexes against the baits](../images/purifications.png)"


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


SECTIONS = {
    "cofractionation": cofractionation,
    "purifications": purifications,
    "errors": errors,
    "time": time,
    "elution": elution,
    "dots": dots,
}
