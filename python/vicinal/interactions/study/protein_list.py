"""From a study's list of proteins, or its evidence, and its id tables to `Proteins`."""

import re
import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress
from pathlib import Path

import polars as pl

from vicinal.errors import InputError
from vicinal.interactions.evidence import Evidence, Purifications
from vicinal.interactions.evidence.experiments import Experiment
from vicinal.interactions.inputs.matrices import MatrixInput
from vicinal.interactions.inputs.pairs import PairInput
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.tables import column_name
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.file import IdInput, ProteinInput, Study
from vicinal.interactions.study.id_tables import alias_columns, gene_names, names_in
from vicinal.names import UNKNOWN, Matcher, accessions, date_like

MAX_PROTEINS = 200_000

type _Entries = dict[str, str | None]
"""Each entry of the list, with its name to show."""
type _Names = list[list[tuple[str, str]]]
"""The entries with their main names, and then with their synonyms."""


def proteins_of(study: Study) -> Proteins:
    """Those of its list, or else those that its evidence names; and the baits in either case."""
    entries: _Entries = {}
    names: _Names = [[], []]
    merge, place = None, None

    def built() -> Proteins:
        if len(entries) > MAX_PROTEINS:
            raise InputError(f"a study takes at most {MAX_PROTEINS:,} proteins", place)
        return _build(entries, names, study.ids, merge, place)

    if study.proteins:
        entries, names = _read_entries(study.proteins)
        merge, place = study.proteins.merge, study.proteins.origins()[0]
    for source in [] if study.proteins else _naming_sources(study.evidence):
        named, place = list(_named_by(source)), source.origins()[0]
        if entries:  # it may call the same proteins by other ids
            is_new = built().resolve([entry for entry, _ in named]) == UNKNOWN
            named = list(compress(named, is_new))
        for entry, name in named:
            entries[entry] = entries.get(entry) or name
        names[0] += [(entry, own) for entry, name in named if name for own in name.split(";")]
    proteins = built()
    if foreign := _foreign_baits(study.evidence, proteins):
        entries |= dict.fromkeys(foreign)
        proteins = built()
    return proteins if study.proteins else _with_short_names(proteins, study.ids)


def _with_short_names(proteins: Proteins, id_tables: list[IdInput]) -> Proteins:
    """One that has no name takes its gene's, or else the accession of its group or FASTA header."""
    genes: dict[int, str] = {}
    for table in id_tables:
        genes = gene_names(table, proteins) | genes

    def short(place: int, entry: str) -> str:
        return genes.get(place) or (accessions(entry)[0] if re.search(r"\w[;|]", entry) else entry)

    rows = enumerate(zip(proteins.ids, proteins.names, strict=True))
    return replace(
        proteins, names=[short(at, own) if name == own else name for at, (own, name) in rows]
    )


def _naming_sources(evidence: Sequence[Evidence]) -> list[MatrixInput | PairInput]:
    """Annotations cover a whole genome, and say nothing of which proteins were studied."""
    measured = [source for source in evidence if isinstance(source, Experiment)] or evidence
    if sources := [source for source in measured if isinstance(source, MatrixInput | PairInput)]:
        return [*sources]
    raise InputError("give `proteins`, since no source here lists pairs or measures proteins")


def _named_by(source: MatrixInput | PairInput) -> Iterator[tuple[str, str | None]]:
    if isinstance(source, MatrixInput):
        yield from source.names()
        return
    for origin in source.origins():
        if origin and source.format_of(origin) != "table":
            cause = "a database has too many ids for each protein to list them; give `proteins`"
            raise InputError(cause, origin)
        for table in source.batches(origin, Reading(Proteins([], [], {}))):
            ids = pl.concat(source.cells(table, 2)).unique(maintain_order=True)
            yield from ((entry, None) for entry in ids if entry)


def _foreign_baits(evidence: Sequence[Evidence], proteins: Proteins) -> list[str]:
    """The baits that are not among the proteins, such as a virus's."""
    foreign: list[str] = []
    own_names = Matcher.of([*proteins.ids, *proteins.names])
    for source in evidence:
        if isinstance(source, Purifications):
            is_unknown = proteins.resolve(baits := source.baits()) == UNKNOWN
            # Among such baits, NSP1 is the virus's, and not the old name of a human gene.
            if is_unknown.mean() > 0.5:
                is_unknown |= [own_names.find(bait) == UNKNOWN for bait in baits]
            foreign += compress(baits, is_unknown)
    return foreign


def _build(
    entries: _Entries,
    listed_names: _Names,
    id_tables: list[IdInput],
    merge: bool | None,
    place: Path | None,
) -> Proteins:
    """The proteins, which answer to their entries in the list, their names and their other ids."""
    has_groups = any(len(accessions(entry)) > 1 for entry in entries if ";" in entry)
    merges = has_groups if merge is None else merge
    alike = defaultdict(list)
    for entry in entries:
        alike[next(iter(accessions(entry)), entry)].append(entry)

    protein_of: dict[str, str] = {}
    leads = []
    for accession, own in alike.items():
        is_merged = merges and len(own) > 1
        protein_of |= {entry: accession if is_merged else entry for entry in own}
        # Among isoforms that stay apart, the bare accession means the lowest.
        leads.append((protein_of[min(own, key=lambda entry: (len(entry), entry))], accession))
    names: dict[str, str | None] = {}
    for entry, name in entries.items():
        names[protein_of[entry]] = names.get(protein_of[entry]) or name
    if len(names) < 2:
        cause = f"a study needs at least 2 proteins, and this lists {len(names)}"
        raise InputError(cause, place)
    if dates := date_like(list(names)):
        cause = f"{len(dates)} ids look like dates, as a spreadsheet makes of some gene names"
        warnings.warn(f"{place or 'proteins'}: {cause}: {', '.join(dates[:5])}", stacklevel=3)

    main, synonyms = ([(protein_of[entry], name) for entry, name in rank] for rank in listed_names)
    spellings = [
        [(protein, entry) for entry, protein in protein_of.items()],
        leads,
        [(protein_of[entry], own) for entry in entries for own in accessions(entry)[1:]],
        main,
    ]
    listed = Proteins.build(names, spellings=spellings)
    others = [column for table in id_tables for column in alias_columns(table, listed)]
    return Proteins.build(names, [*others, synonyms], spellings=spellings)


def _read_entries(source: ProteinInput) -> tuple[_Entries, _Names]:
    entries: _Entries = {}
    ranks: _Names = [[], []]
    for origin in source.origins():
        named = [source.names] if isinstance(source.names, str) else []
        for table in source.as_list(origin).batches(origin, None, named):
            (ids,) = source.cells(table, 1)
            usual = [
                c for c in table.columns if c.lower() in ("name", "symbol") and not source.columns
            ]
            column = next(
                iter([source.names] if source.names else source.columns[1:] or usual), None
            )
            shown = [None] * len(ids) if column is None else table.text(column_name(table, column))
            if isinstance(shown, pl.Series):
                main, synonyms = names_in(shown)
                for rank, lists in zip(ranks, (main, synonyms), strict=True):
                    rows = zip(ids, lists.to_list(), strict=True)
                    rank += [
                        (entry, name) for entry, own in rows if entry for name in own or () if name
                    ]
                has_synonyms = (synonyms.list.len() > 0).fill_null(False)
                shown = main.list.join(";").zip_with(has_synonyms, shown)
            for entry, name in zip(ids, shown, strict=True):
                if entry:
                    entries[entry] = entries.get(entry) or name
            if len(entries) > MAX_PROTEINS:
                raise InputError(f"a study takes at most {MAX_PROTEINS:,} proteins", origin)
    return entries, ranks
