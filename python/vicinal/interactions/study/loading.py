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
from vicinal.interactions.inputs.tables import Input, column_name, split_cells
from vicinal.interactions.pairs import BetweenSets, Keys, PairList, SearchSpace
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.complexes import read_complexes
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.study.file import (
    ComplexInput,
    IdInput,
    ProteinInput,
    Study,
    check_known_count,
    files_of,
)
from vicinal.names import date_like
from vicinal.runtime import report_progress

MAX_PROTEINS = 200_000
_OUTSIDE = "pairs outside the search space"
_OVERLAP_SAMPLE = 20_000


def prepare(study: Study, *, n_jobs: int | None = -1) -> PreparedStudy:
    """Read and check every file of a study. No attribute depends on the known interactions."""
    proteins = _read_proteins(study.proteins, study.ids)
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
        negatives = study.negatives.read_keys(reading := start(), labelled="negative")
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


def _read_proteins(source: ProteinInput, id_tables: list[IdInput]) -> Proteins:
    names: dict[str, str | None] = {}
    for origin in source.origins():
        for table in source.batches(
            origin, None, [source.names] if isinstance(source.names, str) else []
        ):
            (ids,) = source.cells(table, 1)
            usual = [
                c for c in table.columns if c.lower() in ("name", "symbol") and not source.columns
            ]
            column = next(
                iter([source.names] if source.names else source.columns[1:] or usual), None
            )
            shown = ids if column is None else table.text(column_name(table, column))
            for protein, name in zip(ids, shown, strict=True):
                if protein:
                    names[protein] = names.get(protein) or name
                if len(names) > MAX_PROTEINS:
                    raise InputError(f"a study takes at most {MAX_PROTEINS:,} proteins", origin)
    if len(names) < 2:
        cause = f"a study needs at least 2 proteins, and this lists {len(names)}"
        raise InputError(cause, source.origins()[0])
    if dates := date_like(list(names)):
        cause = f"{len(dates)} ids look like dates, as a spreadsheet makes of some gene names"
        warnings.warn(
            f"{source.origins()[0] or 'proteins'}: {cause}: {', '.join(dates[:5])}", stacklevel=3
        )
    listed = Proteins.build(names)
    return Proteins.build(names, (column for ids in id_tables for column in _aliases(ids, listed)))


def _aliases(source: IdInput, listed: Proteins) -> Iterator[list[tuple[str, str]]]:
    """Each column of an id table as (protein, alias)."""
    for origin in source.origins():
        columns: dict[int, list[tuple[str, str]]] = {}
        reading = Reading(listed)
        for table in source.batches(origin, reading):
            cells = source.cells(
                table, max(2, len(source.columns or source.default_columns(table)))
            )
            # Without `columns`, the study's ids may stand in any column.
            owners = max(
                cells[: 1 if source.columns else None], key=lambda c: (listed.resolve(c) >= 0).sum()
            )
            reading.resolve(owners)
            for rank, others in enumerate([owners, *(c for c in cells if c is not owners)]):
                rows = zip(*split_cells(owners, others, source.split), strict=True)
                columns.setdefault(rank, []).extend(
                    row for row in rows if row[1] not in ("-", *source.missing)
                )
        reading.report("the id table", "ids", [str(origin)] if origin else [])
        yield from columns.values()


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
