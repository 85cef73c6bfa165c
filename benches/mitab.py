"""The MITAB reader against a bare read by Polars, on simulated files of two million rows."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import polars as pl

from benches.harness import table
from vicinal.interactions.inputs.pairs import PairInput
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.proteins import Proteins
from vicinal.io.mitab import iter_mitab

N_ROWS, N_PROTEINS, _ROWS_AT_ONCE = 2_000_000, 20_000, 100_000
TYPES = [
    'psi-mi:"MI:0915"(physical association)',
    'psi-mi:"MI:0407"(direct interaction)',
    'psi-mi:"MI:2373"("negative genetic interaction (sensu BioGRID)")',
]
# Columns 1 to 6 and 15, by the number of the protein and a score.
LAYOUTS = {
    "as BioGRID, 15 columns": [
        "entrez gene/locuslink:{}",
        "biogrid:1{}|entrez gene/locuslink:GENE{}|uniprot/swiss-prot:P{}|refseq:NP_0{}",
        "entrez gene/locuslink:A{}(gene name synonym)|entrez gene/locuslink:B{}(gene name synonym)",
        "score:{}",
    ],
    "as IntAct, 42 columns": [
        "uniprotkb:P{}",
        "intact:EBI-{}|uniprotkb:Q{}|ensembl:ENSP000000{}.1",
        "psi-mi:g{}_human(display_long)|uniprotkb:GENE{}(gene name)|psi-mi:GENE{}(display_short)",
        "intact-miscore:{}",
    ],
}


def write_file(path: Path, layout: str) -> None:
    random, (*interactor, confidence) = np.random.default_rng(0), LAYOUTS[layout]

    def filled(template: str, column: str) -> pl.Expr:
        return pl.format(template, *[column] * template.count("{}"))

    cells: list[pl.Expr | str] = [
        *(filled(template, side) for template in interactor for side in "ab"),
        'psi-mi:"MI:0004"(affinity chromatography technology)',
        "Author (2020)",
        filled("pubmed:{}", "paper"),
        *["taxid:9606"] * 2,
        pl.col("type"),
        'psi-mi:"MI:0469"(IntAct)',
        filled("intact:EBI-{}", "row"),
        filled(confidence, "score"),
    ]
    if "42" in layout:
        roles = ['psi-mi:"MI:0498"(prey)', 'psi-mi:"MI:0496"(bait)']
        cells += [*"---", *roles, *['psi-mi:"MI:0326"(protein)'] * 2, *"-" * 13, "false", *"-" * 6]
    with path.open("wb") as stream:
        for start in range(0, N_ROWS, _ROWS_AT_ONCE):
            a, b, paper = random.integers(10_000, 10_000 + N_PROTEINS, (3, _ROWS_AT_ONCE))
            drawn = {"a": a, "b": b, "paper": paper, "row": start + np.arange(len(a))}
            drawn |= {"type": random.choice(TYPES, len(a)), "score": random.random(len(a)).round(2)}
            pl.DataFrame(drawn).select(
                (pl.lit(own) if isinstance(own, str) else own).alias(str(number))
                for number, own in enumerate(cells)
            ).write_csv(stream, separator="\t", include_header=False, quote_style="never")


def seconds(work: Callable[[], object]) -> np.ndarray:
    """The least wall-clock and processor time of three runs."""
    times = []
    for _ in range(3):
        start = np.array([time.perf_counter(), time.process_time()])
        work()
        times.append([time.perf_counter(), time.process_time()] - start)
    return np.min(times, axis=0)


def reading() -> str:
    proteins = Proteins.build({f"P{10_000 + n}": None for n in range(N_PROTEINS)})
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.mitab")
        steps = {
            "bare Polars": lambda: pl.read_csv(
                path, separator="\t", has_header=False, quote_char=None, infer_schema=False
            ),
            "the reader": lambda: sum(map(len, iter_mitab(path))),
            "on to a study's distinct pairs": lambda: PairInput(file=[path]).read_keys(
                Reading(proteins)
            ),
        }
        for layout in LAYOUTS:
            write_file(path, layout)
            times = {step: seconds(work) for step, work in steps.items()}
            file = f"{layout}, {path.stat().st_size / 1e9:.1f} GB"
            rows += [[file, step, *own, *own / times["bare Polars"]] for step, own in times.items()]
    return table(["file", "step", "seconds", "CPU seconds", "ratio", "CPU ratio"], rows)


SECTIONS = {"reading": reading}
