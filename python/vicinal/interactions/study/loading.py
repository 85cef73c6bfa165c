"""From a study's files to its proteins, search space, labels and attributes."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from vicinal.arrays import Indices
from vicinal.errors import InputError
from vicinal.interactions.attributes import Kernel, PairAttributes
from vicinal.interactions.inputs.report import Reading, SourceReport
from vicinal.interactions.inputs.sections import Section
from vicinal.interactions.inputs.tables import Input, column_name, split_cells
from vicinal.interactions.pairs import BetweenSets, Keys, PairList, SearchSpace
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.complexes import cut_into_communities, read_complexes
from vicinal.interactions.study.data import PreparedStudy
from vicinal.interactions.study.file import (
    ComplexInput,
    IdInput,
    ProteinInput,
    Study,
    check_known_count,
    files_of,
)
from vicinal.interactions.study.overlap import Overlap
from vicinal.names import date_like
from vicinal.runtime import report_progress

MAX_PROTEINS = 200_000
_OUTSIDE = "pairs outside the search space"


def prepare(study: Study, *, n_jobs: int | None = -1) -> PreparedStudy:
    """Read and check every file of a study. No attribute depends on the known interactions."""
    proteins = _read_proteins(study.proteins, study.ids)
    reports: list[SourceReport] = []

    def start() -> Reading:
        return Reading(proteins, study.taxon, n_jobs)

    def finish(reading: Reading, name: str, kind: str, section: Section) -> None:
        reports.append(reading.report(name, kind, list(map(str, files_of(section)))))

    space = _read_space(study, space_reading := start())
    gold, report = _read_known(study, space, start())
    positives = gold.positives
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
    prepared = PreparedStudy(
        proteins, space, PairAttributes(len(proteins), kernels), positives, gold.groups, negatives,
        study.prevalence, study.training, reports, study.title,
        gold.communities, gold.large_complexes,
    )  # fmt: skip
    if not prepared.n_undiscovered:
        warnings.warn(
            f"by the prevalence, {study.prevalence * space.size:,.0f} pairs of the search space "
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


@dataclass(frozen=True)
class _GoldStandard:
    positives: Keys
    communities: Indices | None = None
    groups: Indices | None = None
    large_complexes: sparse.csr_array | None = None


def _read_known(
    study: Study, space: SearchSpace, reading: Reading
) -> tuple[_GoldStandard, SourceReport]:
    def inside(keys: Keys) -> Keys:
        return keys[reading.keep(space.contains(keys), _OUTSIDE)]

    source = study.gold_standard
    if isinstance(source, ComplexInput):
        keys, members, large = read_complexes(source, reading)
        cut = cut_into_communities(members, keys := inside(keys), study.training.folds)
        kind, gold = "complexes", _GoldStandard(keys, *cut, large if large.nnz else None)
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
