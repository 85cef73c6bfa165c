"""From a study's files to its proteins, search space, labels and attributes."""

import warnings
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from vicinal.arrays import Indices
from vicinal.errors import InputError
from vicinal.interactions.attributes import Kernel, PairAttributes
from vicinal.interactions.inputs.report import Reading, SourceReport
from vicinal.interactions.inputs.sections import Section
from vicinal.interactions.inputs.tables import Input
from vicinal.interactions.pairs import BetweenSets, Keys, PairList, SearchSpace
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.complexes import read_complexes
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.study.file import (
    ComplexInput,
    Study,
    check_known_count,
    files_of,
)
from vicinal.interactions.study.protein_list import read_proteins
from vicinal.runtime import report_progress

_OUTSIDE = "pairs outside the search space"
_OVERLAP_SAMPLE = 20_000


def prepare(study: Study, *, n_jobs: int | None = -1) -> PreparedStudy:
    """Read and check every file of a study. No attribute depends on the known interactions."""
    proteins = read_proteins(study.proteins, study.ids)
    reports: list[SourceReport] = []

    def start() -> Reading:
        return Reading(proteins, study.taxon, n_jobs)

    def finish(reading: Reading, name: str, kind: str, section: Section) -> None:
        reports.append(reading.report(name, kind, list(map(str, files_of(section)))))

    space = _read_space(study, space_reading := start())
    positives, groups, report = _read_known(study, space, start())
    reports.append(report)
    negatives = np.empty(0, dtype=np.int64)
    if study.negatives:
        negatives = study.negatives.read_negatives(reading := start(), positives)
        check_known_count(len(negatives), study.negatives)
        _check_no_conflict(positives, negatives, proteins, study.negatives)
        negatives = negatives[reading.keep(space.contains(negatives), _OUTSIDE)]
        finish(reading, "negatives", "pairs", study.negatives)
    if space_reading.rows_read:
        finish(space_reading, "space", "search space", study.space)

    kernels: dict[str, list[Kernel]] = {}
    for done, source in enumerate(study.evidence):
        report_progress("Reading evidence", done, len(study.evidence))
        kernels[source.name] = source.measure(reading := start())
        finish(reading, source.name, source.kind, source)
    attributes = PairAttributes(len(proteins), kernels)
    reports[-len(kernels) :] = _with_overlaps(
        reports[-len(kernels) :], attributes, positives, space, n_jobs
    )
    report_progress("Reading evidence", len(kernels), len(kernels))
    return PreparedStudy(
        proteins, space, attributes, positives, groups, negatives,
        study.prevalence, study.training, reports, study.title,
    )  # fmt: skip


def _read_space(study: Study, reading: Reading) -> SearchSpace:
    if study.space.pairs:
        return PairList(study.space.pairs.read_keys(reading))
    first, second = (
        listed.read_members(reading) if listed else np.ones(len(reading.proteins), dtype=bool)
        for listed in (study.space.first, study.space.second)
    )
    return BetweenSets(first, second)


def _read_known(
    study: Study, space: SearchSpace, reading: Reading
) -> tuple[Keys, Indices | None, SourceReport]:
    source = study.gold_standard
    if isinstance(source, ComplexInput):
        kind, (positives, groups) = "complexes", read_complexes(source, reading)
    else:
        kind, positives, groups = "pairs", source.read_keys(reading, labelled="physical"), None
        check_known_count(len(positives), source)
    inside = reading.keep(space.contains(positives), _OUTSIDE)
    report = reading.report("known", kind, list(map(str, source.file)))
    if (n_true := study.prevalence * space.size) < 0.9 * inside.sum():
        warnings.warn(
            f"by the prevalence, {n_true:,.0f} pairs of the search space interact, yet "
            f"{inside.sum():,} are known to; probabilities and precision will read too low",
            stacklevel=3,
        )
    return positives[inside], None if groups is None else groups[inside], report


def _check_no_conflict(positives: Keys, negatives: Keys, proteins: Proteins, source: Input) -> None:
    if len(both := np.intersect1d(positives, negatives)):
        a, b, *_ = proteins.frame(both[:1]).row(0)
        others = f", as are {len(both) - 1:,} more pairs" if len(both) > 1 else ""
        cause = f"{a} and {b} are listed both as interacting and as not interacting{others}"
        raise InputError(cause, source.origins()[0])


def _with_overlaps(
    reports: list[SourceReport],
    attributes: PairAttributes,
    positives: Keys,
    space: SearchSpace,
    n_jobs: int | None,
) -> Iterator[SourceReport]:
    if not len(positives):
        yield from reports
        return
    known = attributes.rows(positives[:: 1 + len(positives) // 200_000], n_jobs)
    random = attributes.rows(space.sample(_OVERLAP_SAMPLE, seed=0), n_jobs)
    for report in reports:
        column = attributes.sources.index(report.name)
        report = replace(report, known_measured=float(np.mean(~np.isnan(known[:, column]))))
        kernel = attributes.kernels[report.name][0]
        links = [kernel.links(x[:, column]) for x in (known, random)]
        if shares := [float(linked.mean()) for linked in links if linked is not None]:
            on_known, on_random = shares
            report = replace(report, known_supported=on_known, random_supported=on_random)
            if kernel.is_direct and len(known) >= 10 and on_known > 0.9 > 2 * on_random:
                warnings.warn(
                    f"{report.name!r} lists {on_known:.0%} of the known interactions. If they "
                    "were taken from it, the run will only repeat it and overstate its precision.",
                    stacklevel=3,
                )
        yield report
