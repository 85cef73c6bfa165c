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
from vicinal.interactions.learning.recipes import tempered
from vicinal.interactions.pairs import Keys, pair_ends, pair_keys
from vicinal.stats.curves import SortedScores, bootstrap, interval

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


def lightgbm_scores(
    study: PreparedStudy, model: CrossFitModel, keys: Keys, weights: np.ndarray
) -> np.ndarray:
    """Boosting on the very attributes, rows and folds of ``model``."""
    from lightgbm import LGBMClassifier

    rows, folds = study.attributes.rows(model.training.keys), model.folds.of(model.training.keys)
    queries, query_folds, scores = (
        study.attributes.rows(keys),
        model.folds.of(keys),
        np.empty(len(keys)),
    )
    for fold in range(model.folds.count):
        used, own = folds != fold, query_folds == fold
        peer = LGBMClassifier(**LIGHTGBM, n_jobs=THREADS, verbose=-1, random_state=0)
        peer.fit(rows[used], model.training.labels[used], sample_weight=weights[used])
        scores[own] = peer.booster_.predict(queries[own], raw_score=True)
    return scores


def accuracy() -> str:
    study, test = yeast(), pl.read_parquet(benchmark_file("test"))
    keys = pair_keys(*(study.proteins.resolve(test[end]) for end in ("protein_a", "protein_b")))
    labels, n_test = test["label"].to_numpy(), test.height

    def row(name: str, model: CrossFitModel, scores: np.ndarray) -> list[str]:
        """``scores`` are those of the test pairs, then of the model's held-out pairs."""
        ranking, held_out = SortedScores(labels, scores[:n_test]), model.held_out
        cross_validated = SortedScores(held_out.labels, scores[n_test:]).curve(
            study.prevalence, held_out.weights
        )
        cutoff = cross_validated.cutoff_for_precision(0.5) or np.inf

        def figures(weights: np.ndarray | None) -> list[float]:
            curve = ranking.curve(study.prevalence, weights)
            return [
                curve.average_precision,
                curve.recall_at_precision(0.5),
                curve.at_cutoff(cutoff)[0],
            ]

        spreads = map(interval, bootstrap(figures, labels).T)
        cells = [
            f"{x:.3f} ({low:.2f} to {high:.2f})"
            for x, (low, high) in zip(figures(None), spreads, strict=True)
        ]
        return [name, f"{cross_validated.average_precision:.3f}", *cells]

    rows = []
    for name, variant in {
        "default": study,
        "without 3did": study.without("3did"),
        "random negatives": with_settings(study, negatives="random"),
    }.items():
        model = train(variant, workers=WORKERS)
        rows.append(
            row(
                name,
                model,
                np.r_[model.score(variant.attributes, keys, THREADS), model.held_out_scores],
            )
        )
        if name == "default":
            both, training = np.r_[keys, model.held_out.keys], model.training
            for how, weights in {
                "our weights": tempered(training.labels, training.weights),
                "full weights": tempered(training.labels, training.weights, power=1),
            }.items():
                rows.append(
                    row(f"LightGBM, {how}", model, lightgbm_scores(study, model, both, weights))
                )
    heading = [
        "",
        "cross-validated AP",
        "test AP",
        "test recall at precision 0.5",
        "test precision at the cutoff",
    ]
    return table(heading, rows)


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
