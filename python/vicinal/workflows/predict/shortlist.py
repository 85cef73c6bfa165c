"""The job of `vicinal shortlist`: pairs for the bench, or for structure prediction."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from vicinal.arrays import Mask
from vicinal.errors import InputError, Span, check_choice
from vicinal.interactions.inputs.pairs import PairInput
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import TableInput
from vicinal.interactions.learning.trust import NO_SIGNAL, Verdict
from vicinal.interactions.pairs import Keys, pair_ends
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.results.run import Run
from vicinal.interactions.results.shortlist import Conditions, choose_pairs
from vicinal.io.atomic import StrPath
from vicinal.io.fasta import check_paired_replaceable, read_sequences, write_paired
from vicinal.io.output import write_table
from vicinal.workflows.predict.folder import check_beside, check_outside, open_run
from vicinal.workflows.predict.tables import read_ranked
from vicinal.workflows.summary import Summary

_MAX_PAIRS = 100_000
_LONGEST_NAME = 40


@dataclass(frozen=True)
class ShortlistSummary(Summary):
    """What went into a shortlist.

    Attributes
    ----------
    n_passing, n_right
        The pairs that pass the run's cutoff, and the sum of all the pairs' probabilities.
    sources
        The sources of which one had to support each pair.
    unresolved_ids
        The ids among the baits and the excluded pairs that name no protein of the study.
    without_sequence
        The listed proteins that the FASTA file lacks. Their pairs are not among ``n_paired``.
    """

    out: Path
    n_asked: int
    n_pairs: int
    n_proteins: int
    per_protein: int
    n_passing: int
    n_right: float
    verdict: Verdict
    sources: list[str]
    unresolved_ids: list[str]
    paired: Path | None
    n_paired: int
    without_sequence: list[str]

    def lines(self) -> list[str]:
        lines = [
            f"Chose {self.n_pairs:,} new pairs of {self.n_proteins:,} proteins, "
            f"with no protein in more than {self.per_protein:,}."
        ]
        if self.sources:
            lines.append(f"Each has the direct support of {' or '.join(self.sources)}.")
        if self.n_pairs < self.n_asked:
            lines.append(f"No more of the {self.n_asked:,} asked for meet the conditions.")
        if self.verdict != "signal":
            lines.append(f"{NO_SIGNAL[self.verdict]} Do not act on this list.")
        elif self.n_pairs:
            lines.append(
                f"{self.n_passing:,} pass the run's cutoff, and about {self.n_right:,.0f} of the "
                f"{self.n_pairs:,} should be right."
            )
        for ids, what in (
            (self.unresolved_ids, "ids were not resolved"),
            (self.without_sequence, "proteins have no sequence"),
        ):
            if ids:
                lines.append(f"{len(ids):,} {what}, such as {', '.join(ids[:5])}.")
        lines.append(f"Wrote {self.out}.")
        if self.paired:
            lines.append(f"Wrote {self.n_paired:,} pairs of sequences to {self.paired}.")
        return lines


def shortlist(
    run: StrPath,
    out: StrPath,
    *,
    top: int = 100,
    per_protein: int = 5,
    baits: Sequence[StrPath] = (),
    physical: bool = False,
    sources: Sequence[str] = (),
    exclude: Sequence[StrPath] = (),
    fasta: StrPath | None = None,
    paired: StrPath | None = None,
    n_jobs: int | None = -1,
) -> ShortlistSummary:
    """Write the ``top`` best new pairs of a finished run to the table ``out``.

    Parameters
    ----------
    run, out, top
        The run's folder, the table to write, and its length.
    per_protein
        The most pairs that one protein, bait or not, may be in.
    baits
        Proteins, or files that list them. Each pair then has one of these.
    physical, sources
        Each pair then has the direct support of a physical experiment, or of one of these sources.
    exclude
        Files of pairs to leave out, besides the known ones.
    fasta, paired
        The proteins' sequences; and where to write them in pairs, by default beside ``out``.
    n_jobs
        Threads; -1 is every core.

    Examples
    --------
    >>> summary = shortlist("demo/run", "shortlist.tsv", top=10, per_protein=2)
    """
    check_choice("top", top, [Span(1, _MAX_PAIRS, whole=True)])
    check_choice("the pairs for each protein", per_protein, [Span(1, whole=True)])
    inputs = [*baits, *exclude, *([fasta] if fasta else [])]
    check_outside(out, run, *inputs)
    if paired and not fasta:
        raise InputError("paired sequences need the proteins' FASTA file; give --fasta")
    if fasta:
        paired = Path(paired or Path(str(out).removesuffix(".gz")).with_suffix(".fasta"))
        if paired.resolve() == Path(out).resolve():
            raise InputError("the table and the paired sequences need different names", out)
        check_beside(paired, run, *inputs)
        check_paired_replaceable(paired)

    opened, lost = open_run(run, n_jobs=n_jobs), list[str]()
    proteins = opened.study.proteins
    wanted = Conditions(
        top,
        per_protein,
        _read_baits(baits, proteins, lost) if baits else None,
        _required_sources(opened, physical, sources),
        _read_excluded(exclude, proteins, lost),
    )
    chosen = choose_pairs(opened, read_ranked(Path(run), proteins), wanted)
    a, b = pair_ends(chosen.keys)
    is_bait = opened.study.is_bait if wanted.baits is None else wanted.baits
    a, b = np.where(is_bait[b] & ~is_bait[a], [b, a], [a, b])
    table = proteins.frame_of(a, b).hstack(opened.verdicts(chosen.keys, chosen.scores))
    table = table.drop("known").with_row_index("rank", 1)
    listed = set(np.r_[a, b].tolist())
    sequences, jobs = {}, []
    if fasta:
        sequences = read_sequences(fasta, proteins.matcher, listed)
        if listed and not sequences:
            cause = f"no record here has the id of a listed protein, such as {proteins.ids[a[0]]!r}"
            raise InputError(cause, fasta)
        jobs = [
            (name, sequences[x], sequences[y]) if x in sequences and y in sequences else None
            for name, x, y in zip(_job_names(table), a.tolist(), b.tolist(), strict=True)
        ]
        table = table.with_columns(
            pl.Series("job", [job and job[0] for job in jobs], pl.String),
            pl.Series("residues", [job and len(job[1] + job[2]) for job in jobs], pl.Int64),
        )
    write_table(
        table.with_columns(evidence=opened.support(opened.model.rows(chosen.keys, n_jobs))), out
    )
    if paired:
        write_paired(paired, filter(None, jobs))
    return ShortlistSummary(
        out=Path(out),
        n_asked=top,
        n_pairs=len(table),
        n_proteins=len(listed),
        per_protein=per_protein,
        n_passing=int(table["interacts"].sum()),
        n_right=float(table["probability"].sum()),
        verdict=opened.model.verdict,
        sources=list(wanted.sources),
        unresolved_ids=sorted(set(lost)),
        paired=Path(paired) if paired else None,
        n_paired=sum(map(bool, jobs)),
        without_sequence=[proteins.ids[own] for own in sorted(listed - set(sequences)) if fasta],
    )


def _read_baits(entries: Sequence[StrPath], proteins: Proteins, lost: list[str]) -> Mask:
    baits = np.zeros(len(proteins), dtype=bool)
    for entry in entries:
        if Path(entry).is_file():
            baits |= TableInput(file=[Path(entry)]).read_members(reading := Reading(proteins))
            lost += reading.report("the baits", "list", [str(entry)]).unresolved_ids
            continue
        try:
            baits[proteins.index(str(entry))] = True
        except InputError as error:
            raise InputError(f"there is no file {str(entry)!r}, and {error}") from None
    return baits


def _read_excluded(files: Sequence[StrPath], proteins: Proteins, lost: list[str]) -> Keys:
    keys = [np.empty(0, dtype=np.int64)]
    for file in files:
        keys.append(PairInput(file=[Path(file)]).read_keys(reading := Reading(proteins)))
        lost += reading.report("the excluded pairs", "pairs", [str(file)]).unresolved_ids
    return np.unique(np.concatenate(keys))


def _required_sources(run: Run, physical: bool, named: Sequence[str]) -> list[str]:
    names = list(run.study.attributes.kernels)
    for name in named:
        check_choice("source", name, names)
    found = [own.name for own in run.study.reports if physical and own.is_physical]
    if physical and not found:
        raise InputError(
            "no source of this run is a physical experiment; name one with --source: "
            + ", ".join(names)
        )
    return [name for name in names if name in (*named, *found)]


def _job_names(table: pl.DataFrame) -> list[str]:
    """ColabFold names its files after these, so they must differ and be safe as file names."""

    def safe(protein: str) -> str:
        return re.sub(r"[^\w.-]", "_", protein.partition(";")[0], flags=re.ASCII)[:_LONGEST_NAME]

    names = [f"{safe(a)}__{safe(b)}" for a, b in table.select("protein_a", "protein_b").rows()]
    if len({name.lower() for name in names}) == len(names):
        return names
    return [f"{rank}_{name}" for rank, name in enumerate(names, start=1)]
