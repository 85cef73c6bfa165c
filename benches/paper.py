"""Qi, Klein-Seetharaman and Bar-Joseph (2005) again, on the data of 2004."""

from functools import cache
from itertools import combinations
from pathlib import Path

import numpy as np
import polars as pl

from benches.forest import PAPER, PREVALENCE
from benches.harness import THREADS, data_dir, table
from vicinal import SimilarityForestClassifier, Study
from vicinal.evaluation import Evaluation, TableProblem, cross_validate
from vicinal.interactions.pairs import locate, pair_keys
from vicinal.interactions.study.loading import prepare
from vicinal.io.tables import read_table
from vicinal.report.evaluation import plot_precision_recall, plot_similarity

DOCS = Path(__file__).parent.parent / "docs"
PAPER_RECALL = {
    "vicinal": 0.20,
    "logistic regression": 0.14,
    "linear SVM": 0.11,
    "forest vote": 0.11,
    "AdaBoost": 0.07,
}
PAPER_SHARES = {
    "coexpression": 18,
    "abundance_difference": 11,
    "domain_pairs": 11,
    "go_process": 11,
    "tap": 8,
    "go_component": 6,
    "y2h": 4,
    "hms_pci": 4,
}
PHEROMONE_PATHWAY = (
    "STE2 STE3 GPA1 STE4 STE18 SST2 CDC24 CDC42 BEM1 STE20 STE50 STE5 STE11 STE7 FUS3 KSS1 MSG5 "
    "DIG1 DIG2 STE12 FAR1 BNI1 FUS1 AKR1 PTP3"
)


@cache
def evaluation() -> Evaluation:
    parts = [
        pl.read_parquet(data_dir() / f"yeast/benchmark/{name}.parquet")
        for name in ("train", "test")
    ]
    frame = pl.concat(parts)
    model = SimilarityForestClassifier(
        prevalence=PREVALENCE, cutoff="precision", n_jobs=THREADS, **PAPER
    )
    problem = TableProblem(frame[:, 3:], frame["label"], model, pairs=frame[:, :2].to_numpy())
    return cross_validate(problem, baselines=True, test_rows=np.arange(len(frame)) >= len(parts[0]))


def figure_2() -> str:
    found = evaluation()
    plot_similarity(found, DOCS / "images/paper-figure-2.svg")
    shares = found.sample.histograms
    means = [
        [name, float((shares[name] * shares["similarity"]).sum()), shares[name][0]]
        for name in shares.columns[1:]
    ]
    return "![Three histograms of similarity](images/paper-figure-2.svg)\n\n" + table(
        ["pairs of rows", "mean similarity", "share below 0.05"], means
    )


def figure_3() -> str:
    found = evaluation()
    plot_precision_recall(found, DOCS / "images/paper-figure-3.svg")
    rows = [
        [
            "Eq. 3" if row["method"] == "vicinal" else row["method"],
            PAPER_RECALL.get(row["method"]),
            *(
                f"{row[x]:.2f} ({row[x + '_low']:.2f} to {row[x + '_high']:.2f})"
                for x in ("recall", "average_precision")
            ),
        ]
        for row in found.figures.filter(subset="all").to_dicts()
    ]
    return "![Precision against recall](images/paper-figure-3.svg)\n\n" + table(
        ["method", "the paper's recall", "our recall", "our average precision"], rows
    )


def attributes() -> str:
    ranked = evaluation().attributes.sort("top_levels", descending=True)
    rows = [
        [
            f"`{name}`",
            f"{PAPER_SHARES[name]}%" if name in PAPER_SHARES else None,
            f"{share:.0%}",
            f"{fall:.3f}",
        ]
        for name, share, fall in ranked.select("name", "top_levels", "permutation").rows()
    ]
    return table(["attribute", "the paper's share", "our share", "fall in AP when shuffled"], rows)


def pheromone() -> str:
    study = Study.from_file(DOCS / "examples/yeast2004.toml", data_dir=data_dir() / "yeast")
    study = prepare(study, n_jobs=THREADS)
    members = [study.proteins.index(name) for name in PHEROMONE_PATHWAY.split()]
    pathway = np.sort(pair_keys(*zip(*combinations(members, 2), strict=True)))
    positives = np.setdiff1d(study.positives, pathway)
    keys = np.union1d(
        positives, study.space.sample(30_000, 0, excluding=np.r_[study.positives, pathway])
    )
    x, y = study.attributes.rows(keys, THREADS), locate(keys, positives) >= 0

    dip = read_table(data_dir() / "yeast/qi2004/yeast20041107.txt.gz", header=False, ragged=True)
    a, b = (study.proteins.resolve(dip.text(f"column_{at}")) for at in (3, 6))
    is_known = np.isin(pathway, pair_keys(a, b)[(a >= 0) & (b >= 0)])
    rows = [["the paper, with its own 25", 44, 31, "70%", None]]
    for name, settings in (("the paper's settings", PAPER), ("default settings", {})):
        model = SimilarityForestClassifier(
            prevalence=PREVALENCE, cutoff="precision", n_jobs=THREADS, random_state=0, **settings
        )
        called = model.fit(x, y).predict(study.attributes.rows(pathway, THREADS))
        n_known = int((called & is_known).sum())
        rows.append(
            [
                name,
                int(called.sum()),
                n_known,
                f"{n_known / max(1, called.sum()):.0%}",
                f"{n_known} of {is_known.sum()}",
            ]
        )
    header = ["", "called, of 300", "of those, known", "share known", "known pairs found"]
    return f"Our 25 are {', '.join(PHEROMONE_PATHWAY.split())}.\n\n{table(header, rows)}"


SECTIONS = {section.__name__: section for section in (figure_2, figure_3, attributes, pheromone)}
