"""Gene sets from a GAF file, a GMT file or a table."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import replace

import polars as pl

from vicinal.annotations.gene_sets import GeneSets, incidence
from vicinal.annotations.ontology import Ontology
from vicinal.annotations.tables import choose_columns, is_denied, memberships, separator_of
from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.gaf import Annotation, holds_go_annotations, read_gaf
from vicinal.io.gmt import holds_gene_sets, read_gmt
from vicinal.io.lists import stated
from vicinal.io.tables import Table, iter_tables, read_table
from vicinal.io.text import format_suffix, is_text
from vicinal.names import Matcher

_COMPLEX = re.compile(r"(?i)complex|GO:0032991")
_RNA = re.compile(r"(?<!^m)RNA|ribozyme")
_ASPECTS = {
    "biological_process": "process",
    "molecular_function": "function",
    "cellular_component": "component",
}
# GO's three roots, and the three "unknown" terms that were merged into them in 2006.
_ROOTS = frozenset(
    ["GO:0008150", "GO:0003674", "GO:0005575", "GO:0000004", "GO:0005554", "GO:0008372"]
)


def read_gene_sets(
    path: StrPath,
    ontology: Ontology | StrPath | None = None,
    *,
    exclude_evidence: Collection[str] = (),
    exclude_terms: Collection[str] = (),
    columns: Sequence[str] = (),
    matcher: Matcher | None = None,
    taxa: Sequence[int] = (),
    proteins_only: bool = False,
) -> GeneSets:
    """Read annotations.

    Rows with ``NOT`` or ``colocalizes_with``, with the evidence code ``ND`` or about a whole
    complex, and GO's root terms, are never annotations.

    Parameters
    ----------
    path
        A GAF file, a GO slim mapping, a GMT file, or a table of genes and terms.
    ontology
        An ontology or its OBO file. With it, terms get their names, former ids are followed, and
        each gene also carries the ancestors of its terms.
    exclude_evidence
        Evidence codes whose rows are left out, such as ``IPI`` or ``IEA``.
    exclude_terms
        Terms that are left out, such as ``GO:0005515`` (protein binding). Their descendants stay.
    columns
        A table's columns of genes and of terms, by name or by number from 1.
    matcher
        The genes of interest. They show which column holds genes, and which species is meant.
    taxa
        NCBI's ids of the species that is meant, with ``matcher``.
    proteins_only
        Whether to leave out the rows of a GAF file that are about an RNA.
    """
    if holds_gene_sets(path, matcher, by_content=False):
        sets = _from_gmt(path, matcher)
    elif format_suffix(path) == ".gaf" or (is_text(path) and holds_go_annotations(path)):
        sets = _from_gaf(path, {code.upper() for code in exclude_evidence}, proteins_only)
        sets = sets.within_species(matcher, taxa) if matcher else sets
    elif not columns and holds_gene_sets(path, matcher):
        sets = _from_gmt(path, matcher)
    else:
        sets = _from_table(path, columns, matcher)
    unwanted = _ROOTS.union(exclude_terms)
    if excluded := [term in exclude_terms for term in sets.terms]:
        sets = sets.noting("excluded term", int(sets.sizes[excluded].sum()))
    sets = sets.keep_terms([term not in unwanted for term in sets.terms])
    if ontology is not None:
        if not isinstance(ontology, Ontology):
            ontology = Ontology.read(ontology)
        if sets.terms and not any(map(ontology.knows, sets.terms)):
            raise InputError(f"the ontology has none of its terms, such as {sets.terms[0]!r}", path)
        sets = _propagate(sets, ontology, unwanted)
    return sets


def _from_gmt(path: StrPath, matcher: Matcher | None) -> GeneSets:
    lines = read_gmt(path, matcher)
    sets = GeneSets.from_pairs((gene, line.name) for line in lines for gene in line.genes)
    titles = {line.name: line.title for line in lines}
    # A description that many sets share, such as the name of their database, names none of them.
    if 2 * len(set(titles.values())) <= len(titles):
        return sets
    return replace(sets, term_names=[titles[term] for term in sets.terms])


def _from_table(path: StrPath, columns: Sequence[str], matcher: Matcher | None) -> GeneSets:
    # A header reads as a gene that matches no other, so it matters only for choosing the columns.
    table = read_table(path, header=False, separator=separator_of(path), ragged=True)
    headings = _headings(path, table)
    table = table.filter(~is_denied(table, headings))
    if not columns:
        genes, terms = choose_columns(table, headings, matcher)
    elif len(columns) == 2:
        genes, *terms = (_column(table, headings, column) for column in columns)
    else:
        raise InputError("name two columns of annotations: the genes, and then the terms", path)
    found = memberships(
        pl.concat([table.text(genes).str.strip_chars()] * len(terms)),
        stated(pl.concat([table.text(column) for column in terms])),
        matcher,
    )
    if found.genes.is_empty():
        raise InputError("no row has both a gene and a term", path)
    return GeneSets.from_pairs(zip(found.genes, found.terms, strict=True))


def _headings(path: StrPath, table: Table) -> list[str]:
    """What stands above each column, or else in its first row."""
    names: list[str] = []
    tables = iter_tables(path, separator=separator_of(path), ragged=True, repeated_names=True)
    with suppress(InputError), closing(tables):  # type: ignore[type-var]
        headed = next(tables)
        names = ["" if name in headed.unnamed else name for name in headed.columns]
    return [*names, *[""] * len(table.columns)][: len(table.columns)]


def _column(table: Table, headings: list[str], column: str) -> str:
    if column.isdecimal() and 1 <= int(column) <= len(headings):
        return table.columns[int(column) - 1]
    headed = replace(table, frame=pl.DataFrame(schema=list(dict.fromkeys(headings))))
    return table.columns[headings.index(headed.find(column))]


def _from_gaf(path: StrPath, exclude_evidence: set[str], proteins_only: bool) -> GeneSets:
    dropped: Counter[str] = Counter()
    pairs = []
    genes: dict[str, Annotation] = {}
    terms: dict[str, Annotation] = {}
    for row in read_gaf(path):
        if row.negated:
            dropped["NOT"] += 1
        elif row.evidence == "ND" or row.term in _ROOTS or not row.term:
            dropped["no data or root term"] += 1
        elif row.only_nearby:
            dropped["colocalizes_with"] += 1
        elif _COMPLEX.search(row.kind) or (proteins_only and _RNA.search(row.kind)):
            dropped["about a complex or an RNA"] += 1
        elif row.evidence in exclude_evidence:
            dropped[f"evidence {row.evidence}"] += 1
        else:
            pairs.append((row.gene, row.term))
            genes.setdefault(row.gene, row)
            terms.setdefault(row.term, row)
    return replace(
        GeneSets.from_pairs(pairs),
        term_names=[row.term_name or row.term for row in terms.values()],
        aspects=[row.aspect for row in terms.values()],
        aliases=[(row.gene, row.symbol, *row.synonyms.split("|")) for row in genes.values()],
        taxa=[row.taxon for row in genes.values()],
        rows_read=len(pairs) + dropped.total(),
        dropped=dict(dropped),
    )


def _propagate(sets: GeneSets, ontology: Ontology, unwanted: frozenset[str]) -> GeneSets:
    columns: dict[str, int] = {}
    links = []
    for column, (term, size) in enumerate(zip(sets.terms, sets.sizes.tolist(), strict=True)):
        successors = ontology.current(term)
        if not successors:
            sets = sets.noting("obsolete term" if ontology.knows(term) else "unknown term", size)
        for successor in successors:
            if successor not in unwanted:
                for ancestor in sorted(ontology.ancestors(successor) - unwanted):
                    links.append((column, columns.setdefault(ancestor, len(columns))))
    members = sets.members @ incidence(links, (len(sets.terms), len(columns)))
    members.sort_indices()
    terms = [ontology.terms[term] for term in columns]
    return replace(
        sets,
        terms=list(columns),
        members=members,
        term_names=[term.name or term.id for term in terms],
        aspects=[_ASPECTS.get(term.namespace, "") for term in terms],
    )
