"""The whole job, from evidence files to a ranked list: accuracy on yeast, then time and memory."""

import shutil
import tempfile
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
import polars as pl

from benches.harness import THREADS, Methods, best_time, data_dir, measure_process, sweep, table
from tests.reference import pair_attributes as reference
from vicinal import evaluate, open_run, predict
from vicinal.datasets import simulate_study
from vicinal.evaluation.figures import thinned
from vicinal.interactions import (
    CrossFitModel,
    PreparedStudy,
    Profiles,
    Screen,
    Study,
    Workers,
    prepare,
    train,
)
from vicinal.interactions.learning.combined import sureness
from vicinal.interactions.learning.forests import EVIDENCE_SHARE
from vicinal.interactions.learning.model import WeightedPairs
from vicinal.interactions.learning.recipes import levelled, tempered
from vicinal.interactions.pairs import Keys, degrees_of, pair_ends, pair_keys, paired_again
from vicinal.stats.curves import SortedScores, bootstrap, interval, precision_recall

EXAMPLE = Path(__file__).parent.parent / "docs" / "examples" / "yeast2004.toml"
WORKERS = Workers(THREADS)
LIGHTGBM = {
    "n_estimators": 400,
    "learning_rate": 0.03,
    "num_leaves": 15,
    "reg_lambda": 5,
    "colsample_bytree": 0.6,
}


def benchmark_file(name: str) -> Path:
    return data_dir() / "yeast" / "benchmark" / f"{name}.parquet"


@cache
def yeast() -> PreparedStudy:
    """The example study, knowing only the training positives."""
    study = Study.from_file(
        EXAMPLE, data_dir=data_dir() / "yeast", positives=benchmark_file("train")
    )
    return prepare(study, n_jobs=THREADS)


def with_settings(study: PreparedStudy, **settings: object) -> PreparedStudy:
    return replace(study, training=study.training.model_copy(update=settings))


def keys_of(study: PreparedStudy, first: pl.Series, second: pl.Series) -> Keys:
    a, b = study.proteins.resolve(first), study.proteins.resolve(second)
    return pair_keys(a, b)[(a >= 0) & (b >= 0) & (a != b)]


def judged_pairs() -> dict[str, Keys]:
    """The test positives, random and matched pairs, and the discoveries of 2005 to 2017."""
    study, test = yeast(), pl.read_parquet(benchmark_file("test"))
    positives, random = (
        keys_of(study, *test.filter(label=label)["protein_a", "protein_b"]) for label in (1, 0)
    )
    degrees = degrees_of(positives, len(study.proteins))
    matched = paired_again(degrees / degrees.sum(), len(random), seed=0)
    folder = data_dir() / "yeast"
    dip = pl.read_csv(
        folder / "qi2004/yeast20041107.txt.gz", separator="\t", has_header=False,
        infer_schema=False, quote_char=None, truncate_ragged_lines=True,
    )  # fmt: skip
    later = pl.read_csv(folder / "gold/literature_lit17.tsv.gz", separator="\t")
    later = keys_of(study, *later.filter(category="Lit-BM")["orf_name_a", "orf_name_b"])
    return {
        "positives": positives,
        "random": random,
        "matched": matched[~np.isin(matched, np.r_[positives, study.positives])],
        "later": np.setdiff1d(later, keys_of(study, dip[:, 2], dip[:, 5])),
    }


def lightgbm_scores(study: PreparedStudy, model: CrossFitModel, keys: Keys) -> np.ndarray:
    """Boosting on the very rows, weights and folds of ``model``, in as many passes as it has."""
    from lightgbm import LGBMClassifier

    training, scores = model.training, np.empty(len(keys))
    for fold in range(model.folds.count):
        used, own = model.folds.trains(training.keys, fold), model.folds.of(keys) == fold
        examples = WeightedPairs(training.keys[used], training.labels[used], training.weights[used])
        x, queries = study.attributes.rows(examples.keys), model.rows(keys[own])
        weights = tempered(examples.labels, examples.weights)
        parts = [(1.0, x, weights)]
        if model.network:
            unbiased = levelled(examples.labels, weights * sureness(examples, len(study.proteins)))
            around = model.network.rows(examples.keys, THREADS, without_fold=fold)
            parts = [(EVIDENCE_SHARE, x, unbiased), (1 - EVIDENCE_SHARE, np.c_[x, around], weights)]
        scores[own] = sum(
            share
            * LGBMClassifier(**LIGHTGBM, n_jobs=THREADS, verbose=-1, random_state=0)
            .fit(rows, examples.labels, sample_weight=row_weights)
            .booster_.predict(queries[:, : rows.shape[1]], raw_score=True)
            for share, rows, row_weights in parts
        )
    return scores


def accuracy() -> str:
    study, pairs = yeast(), judged_pairs()
    combined, learned, without = (
        train(own, workers=WORKERS)
        for own in (study, with_settings(study, scoring="learned"), study.without("3did"))
    )
    space = study.space.block(0, study.space.size)
    best = [
        np.argpartition(-own.score_pairs(space), 100_000)[:100_000] for own in (combined, learned)
    ]
    pairs["new"] = np.setdiff1d(space[np.concatenate(best)], study.positives)
    keys = np.unique(np.concatenate([*pairs.values(), combined.held_out.keys]))

    def row(name: str, scores: np.ndarray) -> list[object]:
        of = {kind: scores[np.searchsorted(keys, own)] for kind, own in pairs.items()}

        def against(positives: str, negatives: str) -> str:
            both = np.r_[of[positives], of[negatives]]
            ranking = SortedScores(np.arange(len(both)) < len(of[positives]), both)
            rows, weights = thinned(ranking.labels, both, np.ones(len(both)), 20_000, 0)
            few = SortedScores(ranking.labels[rows], both[rows])
            low, high = interval(
                bootstrap(
                    lambda n: few.curve(study.prevalence, n * weights).average_precision, few.labels
                )
            )
            return (
                f"{ranking.curve(study.prevalence).average_precision:.3f} ({low:.2f} to {high:.2f})"
            )

        held, labels = (
            combined.held_out,
            np.repeat([1, 0], [len(of["positives"]), len(of["random"])]),
        )
        cross_validated = precision_recall(
            held.labels, scores[np.searchsorted(keys, held.keys)], study.prevalence, held.weights
        )
        test = precision_recall(labels, np.r_[of["positives"], of["random"]], study.prevalence)
        first = pairs["new"][np.argsort(-of["new"], kind="stable")[:5000]]
        return [
            name,
            cross_validated.average_precision,
            against("positives", "random"),
            test.recall_at_precision(0.5),
            against("positives", "matched"),
            against("later", "random"),
            float(np.sort(degrees_of(first, len(study.proteins)))[-20:].sum() / 5000),
        ]

    rows = [
        row("default", combined.score_pairs(keys)),
        row("LightGBM, two passes", lightgbm_scores(study, combined, keys)),
        row("default, without 3did", without.score_pairs(keys)),
        row("`--scoring learned`", learned.score_pairs(keys)),
        row("LightGBM, evidence alone", lightgbm_scores(study, learned, keys)),
    ]
    heading = ["cross-validated AP", "test AP", "test recall at precision 0.5", "matched AP"]
    return table(["", *heading, "later AP", "hubs"], rows)


def timed_command(study_file: Path, *options: object) -> tuple[float, float]:
    with tempfile.TemporaryDirectory() as out:
        return measure_process(
            "-m", "vicinal", "predict", study_file, "--out", out, "--threads", THREADS, *options
        )


def timed_yeast(*options: object) -> tuple[float, float]:
    return timed_command(
        EXAMPLE,
        "--data-dir",
        data_dir() / "yeast",
        "--positives",
        benchmark_file("train"),
        *options,
    )


def scikit_learn_seconds(n_rows: int) -> float:
    """``predict_proba`` of 200 trees on the ready benchmark table, scaled to ``n_rows``."""
    from sklearn.ensemble import RandomForestClassifier

    def ready(name: str) -> tuple[np.ndarray, np.ndarray]:
        frame = pl.read_parquet(benchmark_file(name))
        levels = pl.col("essential").replace_strict({"neither": 0, "one": 1, "both": 2})
        rows = frame.with_columns(levels).drop("protein_a", "protein_b", "label")
        return np.ascontiguousarray(rows.to_numpy(), dtype=np.float32), frame["label"].to_numpy()

    peer = RandomForestClassifier(200, n_jobs=THREADS, random_state=0).fit(*ready("train"))
    queries, _ = ready("test")
    return best_time(lambda: peer.predict_proba(queries), budget=4)[0] * n_rows / len(queries)


def speed() -> str:
    peer = scikit_learn_seconds(6270 * 6269 // 2)
    seconds, gigabytes = timed_yeast()
    rows = [
        ["scikit-learn `predict_proba` alone", peer, None, None],
        ["`vicinal predict`, files to ranked list", seconds, peer / seconds, gigabytes],
    ]
    return table(["", "seconds", "times as fast", "peak GB"], rows)


def equation_3() -> str:
    study, test = with_settings(yeast(), scoring="knn"), pl.read_parquet(benchmark_file("test"))
    model = train(study, workers=WORKERS)
    seconds, gigabytes = timed_yeast("--scoring", "knn")
    keys = pair_keys(*(study.proteins.resolve(test[end]) for end in ("protein_a", "protein_b")))
    scores = model.score(study.attributes, keys, THREADS)
    curve = SortedScores(test["label"], scores).curve(study.prevalence)
    figures = {
        "seconds": seconds,
        "peak GB": gigabytes,
        "cross-validated AP": model.curve().average_precision,
        "test AP": curve.average_precision,
        "test recall at precision 0.5": curve.recall_at_precision(0.5),
    }
    return table(list(figures), [list(figures.values())])


def simulated(*sizes: int) -> str:
    rows = []
    for n_proteins in sizes:
        n_pairs = n_proteins * (n_proteins - 1) // 2
        with tempfile.TemporaryDirectory() as folder:
            study_file = simulate_study(n_proteins).write(folder)
            seconds, gigabytes = timed_command(study_file)
            in_python = None
            if n_proteins <= 2000:  # beyond that, starting the command costs nothing that shows
                in_python, _ = best_time(
                    partial(predict, study_file, Path(folder, "run"), n_jobs=THREADS), 1
                )
        rows.append(
            [
                f"{n_proteins:,}",
                f"{n_pairs:,}",
                in_python,
                seconds,
                1e6 * seconds / n_pairs,
                gigabytes,
            ]
        )
    return table(
        ["proteins", "pairs", "Python, s", "command, s", "s per million pairs", "peak GB"], rows
    )


def attributes() -> str:
    """A screen and an expression matrix with gaps, against the definitions in plain Python."""
    tables = simulate_study(2000).tables
    evidence = [
        Screen(name="screen", data=tables["purifications"], model="matrix"),
        Profiles(name="expression", data=tables["expression"], mutual_rank=False),
    ]
    study = prepare(
        Study(
            prevalence=0.01, proteins=tables["proteins"], known=tables["known"], evidence=evidence
        )
    )
    keys, ids = study.space.block(0, study.space.size), study.proteins.ids
    ours = len(keys) / best_time(lambda: study.attributes.rows(keys, THREADS))[0]
    network = reference.Screen(tables["purifications"].rows())
    profiles = {row[0]: row[1:] for row in tables["expression"].fill_null(np.nan).rows()}
    some = [(ids[a], ids[b]) for a, b in zip(*pair_ends(keys[::100]), strict=True)]

    def plain() -> None:
        for a, b in some:
            network.attributes(a, b)
            if a in profiles and b in profiles:
                reference.pearson(profiles[a], profiles[b])

    theirs = len(some) / best_time(plain, 1)[0]
    return table(
        ["", "pairs a second", "ratio"],
        [["plain Python", theirs, 1.0], ["vicinal", ours, ours / theirs]],
    )


def report() -> str:
    from playwright.sync_api import sync_playwright

    study = Study.from_file(EXAMPLE, data_dir=data_dir() / "yeast")
    with tempfile.TemporaryDirectory() as out, sync_playwright() as playwright:
        predict(study, out, n_jobs=THREADS)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_page(viewport={"width": 1200, "height": 1000})
        page.goto(Path(out, "report.html").as_uri())
        page.wait_for_selector(".main-svg")
        page.screenshot(path=EXAMPLE.parent.parent / "images/report.png")
    return "![The report of a run on yeast](images/report.png)"


def run_methods(n_proteins: str) -> Methods:
    folder = tempfile.TemporaryDirectory()
    study = simulate_study(int(n_proteins.split()[0].replace(",", ""))).write(folder.name)
    run = cache(lambda: open_run(Path(folder.name, "run"), n_jobs=THREADS))

    def score(count: int) -> None:
        run().score(*np.random.default_rng(0).choice(run().study.proteins.ids, (2, count)).tolist())

    return {
        "`predict`": lambda: predict(study, Path(folder.name, "run"), n_jobs=THREADS),
        "`open_run`": run,
        "`score`, 100,000 pairs": lambda: score(100_000),
        "one pair: `score`": lambda: run().score(*([own] for own in run().study.proteins.ids[:2])),
        "`partners`": lambda: run().partners(run().study.proteins.ids[0]),
        "`explain`": lambda: run().explain(*run().study.proteins.ids[:2]),
        "`evaluate`": lambda: evaluate(study, Path(folder.name, "report"), n_jobs=THREADS),
    }


SECTIONS = {
    "methods": lambda: sweep(run_methods, ["300 proteins", "2,000 proteins", "6,300 proteins"]),
    "accuracy": accuracy,
    "speed": speed,
    "equation_3": equation_3,
    "sizes": lambda: simulated(300, 2000, 6300),
    "human": lambda: simulated(20_000),
    "attributes": attributes,
    "report": report,
}
