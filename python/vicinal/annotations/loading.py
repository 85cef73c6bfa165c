"""Gene sets from a GAF file, a GMT file or a table."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from vicinal.annotations.gene_sets import GeneSets, incidence
from vicinal.annotations.ontology import Ontology
from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.gaf import Annotation, holds_go_annotations, read_gaf
from vicinal.io.gmt import read_gmt
from vicinal.io.tables import read_table
from vicinal.io.text import format_suffix, is_text

_GENE_HEADER = re.compile(r"(gene|protein|orf)s?([ _.]?(id|name|symbol))?|symbol", re.IGNORECASE)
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
) -> GeneSets:
    """Read annotations.

    Rows with ``NOT``, rows with the evidence code ``ND`` and GO's root terms are never annotations.

    Parameters
    ----------
    path
        A GAF file, a GO slim mapping, a GMT file (named ``.gmt``), or a table with genes in its
        first column and terms in its second (or the other way round, if a header says so).
    ontology
        An ontology or its OBO file. With it, terms get their names, former ids are followed, and
        each gene also carries the ancestors of its terms.
    exclude_evidence
        Evidence codes whose rows are left out, such as ``IPI`` or ``IEA``.
    exclude_terms
        Terms that are left out, such as ``GO:0005515`` (protein binding). Their descendants stay.
    """
    suffix = format_suffix(path)
    if suffix == ".gmt":
        sets = GeneSets.from_pairs((gene, s.name) for s in read_gmt(path) for gene in s.genes)
    elif suffix == ".gaf" or (is_text(path) and holds_go_annotations(path)):
        sets = _from_gaf(path, {code.upper() for code in exclude_evidence})
    else:
        sets = _from_table(path)
    unwanted = _ROOTS.union(exclude_terms)
    if excluded := [term in exclude_terms for term in sets.terms]:
        sets = _note(sets, "excluded term", int(sets.sizes[excluded].sum()))
    sets = sets.keep_terms([term not in unwanted for term in sets.terms])
    if ontology is not None:
        if not isinstance(ontology, Ontology):
            ontology = Ontology.read(ontology)
        if sets.terms and not any(map(ontology.knows, sets.terms)):
            raise InputError(f"the ontology has none of its terms, such as {sets.terms[0]!r}", path)
        sets = _propagate(sets, ontology, unwanted)
    return sets


def _from_table(path: StrPath) -> GeneSets:
    # A header reads as a gene that matches no other, so it matters only for the order.
    table = read_table(path, header=False, ragged=True)
    if len(table.columns) < 2:
        raise InputError("a table of annotations needs two columns: the gene and its term", path)
    columns = table.columns[:2]
    names = [str(table.text(name).first()) if table.from_text else name for name in columns]
    if [bool(_GENE_HEADER.fullmatch(name)) for name in names] == [False, True]:
        columns.reverse()
    cells = zip(*map(table.text, columns), strict=True)
    return GeneSets.from_pairs(
        (gene.strip(), term.strip()) for gene, term in cells if gene and term
    )


def _from_gaf(path: StrPath, exclude_evidence: set[str]) -> GeneSets:
    dropped: Counter[str] = Counter()
    pairs = []
    genes: dict[str, Annotation] = {}
    terms: dict[str, Annotation] = {}
    for row in read_gaf(path):
        if row.negated:
            dropped["NOT"] += 1
        elif row.evidence == "ND" or row.term in _ROOTS or not row.term:
            dropped["no data or root term"] += 1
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
        rows_read=len(pairs) + dropped.total(),
        dropped=dict(dropped),
    )


def _propagate(sets: GeneSets, ontology: Ontology, unwanted: frozenset[str]) -> GeneSets:
    columns: dict[str, int] = {}
    links = []
    for column, (term, size) in enumerate(zip(sets.terms, sets.sizes.tolist(), strict=True)):
        successors = ontology.current(term)
        if not successors:
            sets = _note(sets, "obsolete term" if ontology.knows(term) else "unknown term", size)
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


def _note(sets: GeneSets, reason: str, count: int) -> GeneSets:
    return replace(sets, dropped=dict(Counter(sets.dropped) + Counter({reason: count})))
