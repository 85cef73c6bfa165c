"""From a study's files to its proteins, search space, labels and attributes."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from vicinal.arrays import Indices
from vicinal.errors import InputError
from vicinal.interactions.attributes import Kernel, PairAttributes
from vicinal.interactions.evidence.experiments import Decoys, Experiment
from vicinal.interactions.inputs.pairs import PairInput
from vicinal.interactions.inputs.report import Reading, SourceReport
from vicinal.interactions.inputs.sections import Section
from vicinal.interactions.inputs.tables import Input
from vicinal.interactions.pairs import BetweenSets, Keys, PairList, SearchSpace
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.baits import baits_and_preys, by_bait
from vicinal.interactions.study.complexes import cut_into_communities, read_complexes
from vicinal.interactions.study.data import KnownComplexes, PreparedStudy
from vicinal.interactions.study.file import (
    ComplexInput,
    Study,
    check_known_count,
    files_of,
)
from vicinal.interactions.study.overlap import Overlap
from vicinal.interactions.study.protein_list import proteins_of
from vicinal.runtime import report_progress

_OUTSIDE = "pairs outside the search space"


def prepare(study: Study, *, n_jobs: int | None = -1) -> PreparedStudy:
    """Read and check every file of a study. No attribute depends on the known interactions.

    Parameters
    ----------
    study
        What to read.
    n_jobs
        Threads; -1 is every core.

    Examples
    --------
    >>> "XAA1" in prepare(Study.from_file("demo/study.toml")).proteins.names
    True
    """
    proteins = proteins_of(study)
    reports: list[SourceReport] = []

    def start() -> Reading:
        return Reading(proteins, study.taxon, n_jobs)

    def finish(reading: Reading, name: str, kind: str, section: Section) -> None:
        reports.append(reading.report(name, kind, list(map(str, files_of(section)))))

    kernels: dict[str, list[Kernel]] = {}
    decoys: dict[str, Decoys] = {}
    for done, source in enumerate(study.evidence):
        report_progress("Reading evidence", done, len(study.evidence))
        reading = start()
        if study.gold_standard:
            kernels[source.name] = source.measure(reading)
        elif isinstance(source, Experiment):
            kernels[source.name], decoys[source.name] = source.measure_with_decoys(reading)
        else:
            kernels[source.name] = source.measure(reading)
            reading.preparation.append("Shown, but not scored, since no pairs are known.")
        finish(reading, source.name, source.kind, source)
        reports[-1] = replace(reports[-1], physical=source.stated_physical)
    source_reports, reports = reports, []

    tested = baits_and_preys(kernels)
    space = _read_space(study, tested, space_reading := start())
    gold, training = _GoldStandard(np.empty(0, np.int64)), study.training
    if study.gold_standard:
        gold, report = _read_known(study.gold_standard, space, training.folds, start())
        reports.append(report)
    positives = gold.positives
    if tested and (cut := by_bait(tested.first, positives)):
        gold = replace(gold, communities=cut[0], groups=cut[1])
        training = training.model_copy(update={"folds": min(training.folds, len(set(cut[1])))})
    negatives = np.empty(0, dtype=np.int64)
    if study.negatives:
        negatives = study.negatives.read_negatives(reading := start(), positives)
        check_known_count(len(negatives), study.negatives)
        _check_no_conflict(positives, negatives, proteins, study.negatives)
        negatives = negatives[reading.keep(space.contains(negatives), _OUTSIDE)]
        finish(reading, "negatives", "pairs", study.negatives)
    if space_reading.rows_read:
        finish(space_reading, "space", "search space", study.space)
    reports += source_reports

    prevalence = study.prevalence if study.gold_standard and study.prevalence else 0.0
    prepared = PreparedStudy(
        proteins, space, PairAttributes(len(proteins), kernels), positives, gold.groups, negatives,
        prevalence, training, reports, study.title,
        gold.communities, gold.large_complexes, gold.complexes, decoys,
    )  # fmt: skip
    if prevalence and not prepared.n_undiscovered:
        warnings.warn(
            f"by the prevalence, {prevalence * space.size:,.0f} pairs of the search space "
            f"interact, yet {prepared.n_known:,} are known to; that leaves none to be found, so no "
            "new pair will be called",
            stacklevel=2,
        )
    if len(positives):
        overlap = Overlap(prepared, n_jobs)
        reports[-len(kernels) :] = map(overlap.described, reports[-len(kernels) :])
        overlap.refuse_restatements(study.evidence)
    report_progress("Reading evidence", len(kernels), len(kernels))
    return prepared


def _read_space(study: Study, tested: SearchSpace | None, reading: Reading) -> SearchSpace:
    if tested and not (study.space.pairs or study.space.first or study.space.second):
        return tested
    if study.space.pairs:
        return PairList(study.space.pairs.read_keys(reading))
    first, second = (
        listed.read_members(reading) if listed else np.ones(len(reading.proteins), dtype=bool)
        for listed in (study.space.first, study.space.second)
    )
    return BetweenSets(first, second)


@dataclass(frozen=True)
class _GoldStandard:
    positives: Keys
    communities: Indices | None = None
    groups: Indices | None = None
    large_complexes: sparse.csr_array | None = None
    complexes: KnownComplexes | None = None


def _read_known(
    source: PairInput | ComplexInput, space: SearchSpace, n_folds: int, reading: Reading
) -> tuple[_GoldStandard, SourceReport]:
    def inside(keys: Keys) -> Keys:
        return keys[reading.keep(space.contains(keys), _OUTSIDE)]

    if isinstance(source, ComplexInput):
        keys, members, large, known = read_complexes(source, reading)
        cut = cut_into_communities(members, keys := inside(keys), n_folds)
        kind, gold = "complexes", _GoldStandard(keys, *cut, large if large.nnz else None, known)
    else:
        keys = source.read_keys(reading, labelled="physical")
        check_known_count(len(keys), source)
        kind, gold = "pairs", _GoldStandard(keys := inside(keys))
    report = reading.report("known", kind, list(map(str, source.file)))
    return gold, report


def _check_no_conflict(positives: Keys, negatives: Keys, proteins: Proteins, source: Input) -> None:
    if len(both := np.intersect1d(positives, negatives)):
        a, b, *_ = proteins.frame(both[:1]).row(0)
        others = f", as are {len(both) - 1:,} more pairs" if len(both) > 1 else ""
        cause = f"{a} and {b} are listed both as interacting and as not interacting{others}"
        raise InputError(cause, source.origins()[0])
