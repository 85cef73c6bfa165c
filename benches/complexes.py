"""Complexes against references that chose no setting, beside MCL on the very same ranking."""

import subprocess
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from scipy import sparse

from benches.harness import THREADS, data_dir, table
from vicinal import Study, open_run, predict
from vicinal.annotations.gene_sets import incidence
from vicinal.interactions import Run
from vicinal.interactions.pairs import pair_ends
from vicinal.interactions.results.complexes.finding import Complexes, find_complexes, pairs_needed
from vicinal.interactions.results.ranking import Ranking
from vicinal.stats.matching import MIN_SIZE, agreement, as_reference, has_match
from vicinal.workflows.predict.reference import reference_for
from vicinal.workflows.predict.tables import read_ranked

EXAMPLES = Path(__file__).parent.parent / "docs" / "examples"
DEPTHS, INFLATIONS = (2000, 4000, 6000, 12_000), (1.6, 2, 3, 4, 6)


@dataclass(frozen=True)
class Case:
    run: Run
    ranking: Ranking
    reference: sparse.csr_array
    found: Complexes
    seconds: float


def case_of(study: Study, reference: Path) -> Case:
    with tempfile.TemporaryDirectory() as folder:
        predict(study, out := Path(folder, "run"), top=50_000, n_jobs=THREADS)
        run = open_run(out, n_jobs=THREADS)
        ranking = Ranking.of(read_ranked(out, run.study.proteins), run.study, run.model)
    assert len(ranking.keys) >= pairs_needed(run.study)
    start = time.process_time()
    found = find_complexes(run, ranking)
    seconds = time.process_time() - start
    return Case(run, ranking, as_reference(reference_for(reference, run.study)), found, seconds)


@cache
def yeast() -> Case:
    study = Study.from_file(EXAMPLES / "yeast2004.toml", data_dir=data_dir() / "yeast")
    return case_of(study, data_dir() / "yeast" / "gold" / "CYC2008_complex.tab")


@cache
def scott() -> Case:
    """Without its known complexes, so that CORUM is no part of the run."""
    study = Study.from_file(EXAMPLES / "scott2017.toml", data_dir=data_dir())
    corum = study.complexes.file[0]
    return case_of(study.model_copy(update={"complexes": None, "prevalence": None}), corum)


def mcl(case: Case, depth: int, inflation: float) -> sparse.csr_array:
    """The program's clusters of three or more, on the best pairs weighted by their calibration."""
    best = case.ranking.head(depth)
    weights = case.run.model.calibration.probability(best.scores)
    edges = zip(*pair_ends(best.keys), weights, strict=True)
    result = subprocess.run(
        ["mcl", "-", "--abc", "-I", str(inflation), "-o", "-"],
        input="".join(f"{a}\t{b}\t{weight}\n" for a, b, weight in edges),
        capture_output=True,
        text=True,
        check=True,
    )
    clusters = [own for line in result.stdout.splitlines() if len(own := line.split()) >= MIN_SIZE]
    cells = [(row, int(protein)) for row, own in enumerate(clusters) for protein in own]
    return incidence(cells, (len(clusters), len(case.run.study.proteins)))


def accuracy() -> str:
    rows = []
    for name, case in (("yeast 2004; CYC2008", yeast()), ("Scott, no labels; CORUM", scott())):
        n_called = int(np.sum(case.ranking.scores >= case.run.cutoff))
        tried = {
            (depth, inflation): agreement(mcl(case, depth, inflation), case.reference)
            for depth in (n_called, *DEPTHS)
            for inflation in INFLATIONS
        }
        depth, inflation = max(tried, key=lambda own: tried[own].f1 + tried[own].mmr)
        fits = {
            f"vicinal, in {case.seconds:.1f} s": agreement(case.found.members, case.reference),
            f"MCL: the {n_called:,} pairs that pass, inflation 2": tried[n_called, 2],
            f"MCL at its best: {depth:,} pairs, inflation {inflation}": tried[depth, inflation],
        }
        rows += [
            [
                name,
                method,
                fit.n_found,
                *(f"{x:.3f}" for x in (fit.precision, fit.recall, fit.f1, fit.mmr)),
            ]
            for method, fit in fits.items()
        ]
    return table(
        ["data; reference", "method", "complexes", "precision", "recall", "F1", "MMR"], rows
    )


def confidence() -> str:
    rows = []
    for name, case in (("yeast 2004", yeast()), ("Scott, no labels", scott())):
        confidences = case.found.confidences.sum(axis=1) / case.found.members.sum(axis=1)
        bands = np.digitize(confidences, [0.6, 0.8])
        matches = has_match(case.found.members, case.reference)
        shares = (f"{matches[bands == own].sum()} of {np.sum(bands == own)}" for own in (2, 1, 0))
        rows.append([name, *shares])
    return table(["complexes with a match", "confidence from 0.8", "0.6 to 0.8", "below 0.6"], rows)


SECTIONS = {"accuracy": accuracy, "confidence": confidence}
