"""From a study's list of proteins and its id tables to `Proteins`."""

import warnings
from collections import defaultdict

import polars as pl

from vicinal.errors import InputError
from vicinal.interactions.inputs.tables import column_name
from vicinal.interactions.proteins import Proteins
from vicinal.interactions.study.file import IdInput, ProteinInput
from vicinal.interactions.study.id_tables import alias_columns, names_in
from vicinal.names import accessions, date_like

MAX_PROTEINS = 200_000


def read_proteins(source: ProteinInput, id_tables: list[IdInput]) -> Proteins:
    """The proteins, which answer to their entries in the list, their names and their other ids."""
    entries, listed_names = _read_entries(source)
    has_groups = any(len(accessions(entry)) > 1 for entry in entries if ";" in entry)
    merges = has_groups if source.merge is None else source.merge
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
        raise InputError(cause, source.origins()[0])
    if dates := date_like(list(names)):
        cause = f"{len(dates)} ids look like dates, as a spreadsheet makes of some gene names"
        warnings.warn(
            f"{source.origins()[0] or 'proteins'}: {cause}: {', '.join(dates[:5])}", stacklevel=3
        )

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


def _read_entries(
    source: ProteinInput,
) -> tuple[dict[str, str | None], list[list[tuple[str, str]]]]:
    """Each entry's name to show; and all its names, the main ones and then their synonyms."""
    entries: dict[str, str | None] = {}
    ranks: list[list[tuple[str, str]]] = [[], []]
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
