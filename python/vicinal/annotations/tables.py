"""Tables of genes and terms: which columns hold them, and what their cells list."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import polars as pl

from vicinal.arrays import Mask
from vicinal.io.atomic import StrPath
from vicinal.io.lists import (
    ACCESSION,
    as_lists,
    id_separators,
    linked,
    pieces,
    share_like,
    stated,
    term_separators,
)
from vicinal.io.tables import Table, match_cells, plain_name
from vicinal.io.text import is_text, open_text
from vicinal.names import Matcher

_GENES = re.compile(
    r"(gene|protein|orf)s?(_?(id|name|symbol)s?)?|symbol|members|subunits.*|identifiers_.*"
)
_TERMS = re.compile(
    r"(^|_)gos?(_|$|id)|ontology|term|pathway|complex|(^|_)set|module|cluster|domain|pfam|kegg"
    r"|interpro|categor|family|annotation|locali[sz]ation|compartment|phenotype"
)
_NO_TERMS = re.compile(
    r"(gene_|protein_|entry_|preferred_)?(chr(om(osome)?)?(_name)?|evidence(_code)?|method|source"
    r"|database|db|organism|species|tax(on)?(_?id)?|(bio)?type|strand|status|reviewed|score"
    r"|e_?value|length|start|end|aspect|qualifier|symbol|synonyms?|pubmed(_?id)?)"
    r"|(gene|protein|entry|preferred)_names?"
)
_SAMPLE_ROWS = 2000
_ALTERNATIVES = r"^\[([^\]]+)\](?:\(\d+\))?$"  # Complex Portal's [P1,P2](1)


def separator_of(path: StrPath | None) -> str | None:
    """A comma for lines such as ``TP53,GO:1;GO:2``, which could also be cut at the semicolons."""
    if path is None or not is_text(path):
        return None
    with open_text(path) as stream:
        lines = list(islice(stream, 200))
    n_listing = sum(bool(re.match(rf"[^,;\t]+,({ACCESSION});", line)) for line in lines)
    return "," if 2 * n_listing > len(lines) else None


def choose_columns(
    table: Table, headings: Sequence[str], matcher: Matcher | None, *, complexes: bool = False
) -> tuple[str, list[str]]:
    """The column of genes and the columns of terms: the first two, unless those plainly are not."""
    head = table.frame.head(_SAMPLE_ROWS)
    cells = {
        name: stated(head[name].cast(pl.String))
        for name in table.columns
        if not head[name].dtype.is_nested()
    }
    heading = dict(zip(table.columns, map(plain_name, headings), strict=True))
    if len(cells) < 2:
        raise table.error("a table of sets needs two columns: the gene and its term")
    genes = _gene_column(cells, heading, matcher)
    members = member_lists(cells[genes], ";")
    others = [name for name in cells if name != genes]

    def fit(name: str) -> tuple[bool, ...]:
        if complexes:  # whose tables also give each complex's GO terms
            return ("complex" in heading[name], bool(re.search("cluster|module", heading[name])))
        return (
            share_like(cells[name], r"GO:\d+.*") > 0.5,
            bool(re.search("term|pathway", heading[name])),
            bool(_TERMS.search(heading[name])),
            share_like(pieces(cells[name], ";|,"), ACCESSION) > 0.5,
        )

    def groups_genes(name: str) -> bool:
        marks = term_separators(cells[name], wary=complexes)
        ids, terms = linked(members, as_lists(cells[name], marks))
        n_terms = terms.n_unique()
        # A constant, or a decimal such as FunCat's 41.11, is a term only for want of a better.
        is_odd = n_terms == 1 or share_like(cells[name], r"-?\d*\.\d+|.*\de-\d+") == 1
        if is_odd and any(any(fit(other)) for other in possible if other != name):
            return False
        return n_terms < pl.DataFrame([ids, terms]).n_unique()

    possible = [name for name in others if not _NO_TERMS.fullmatch(heading[name])]
    likely = [name for name in possible if groups_genes(name)] or possible or others
    first = likely[0] if {genes, likely[0]} == set(list(cells)[:2]) else max(likely, key=fit)
    # Some tools write a gene's further terms into further columns, which have no heading.
    prefix = re.match(r"[A-Za-z]+:|PF|IPR", str(cells[first].drop_nulls().last()))
    further = [
        name
        for name in others[others.index(first) + 1 :]
        if prefix
        and (not heading[name] or heading[name].startswith(prefix[0].lower()))
        and share_like(cells[name], rf"{prefix[0]}\w+") == 1
    ]
    return genes, [first, *further]


def is_denied(table: Table, headings: Sequence[str]) -> Mask:
    """The rows whose qualifier is ``NOT``, as NCBI's gene2go and QuickGO's tables have them."""
    for column, heading in zip(table.columns, headings, strict=True):
        if plain_name(heading) == "qualifier":
            return table.text(column).str.contains(r"\bNOT\b").fill_null(False).to_numpy()
    return np.zeros(len(table), dtype=bool)


def _gene_column(
    cells: dict[str, pl.Series], heading: dict[str, str], matcher: Matcher | None
) -> str:
    """The first column that names the genes about as well as any."""
    if matcher is None:
        found = dict.fromkeys(cells, 0)
    else:
        found = {name: _n_genes_in(own, matcher) for name, own in cells.items()}
    if not (most := max(found.values())):
        return next((n for n in cells if _GENES.fullmatch(heading[n])), next(iter(cells)))
    # A count or a position can pass for an Entrez id, so the heading has the first word.
    good = [name for name in cells if 2 * found[name] > most]
    best = max(good, key=lambda name: bool(_GENES.fullmatch(heading[name])))
    is_first_good = good[0] == next(iter(cells)) and share_like(cells[good[0]], r"\d+") < 0.9
    return good[0] if is_first_good else best


def _n_genes_in(cells: pl.Series, matcher: Matcher) -> int:
    """How many different genes the cells name."""
    if share_like(cells, r".*\b[a-z]+ [a-z]+\b.*") > 0.5:  # sentences
        return 0
    places = match_cells(matcher, member_lists(cells, ";", matcher).explode().unique())
    return len(set(places[places >= 0].tolist()))


def member_lists(cells: pl.Series, also: str = "", matcher: Matcher | None = None) -> pl.Series:
    """The ids in each cell. A cell that is one of the ``matcher``'s ids stays whole."""
    marks = "|" + also
    if not cells.str.contains(_ALTERNATIVES.strip("^$")).any():
        marks += id_separators(cells)
    if not cells.str.contains_any(list(marks)).any():
        return as_lists(cells, "")
    is_whole = cells.is_in(
        [own for own in cells.drop_nulls().unique() if matcher and matcher.lookup(own) >= 0]
    )
    bare = cells.str.replace_all(r"\b(?:sp|tr)\|([^|;]+)\|[^;,]*", "${1}")  # FASTA headers
    return as_lists(cells, "").zip_with(is_whole.fill_null(False), as_lists(bare, marks))


@dataclass(frozen=True)
class Memberships:
    """A row for each gene of each term."""

    genes: pl.Series
    terms: pl.Series
    choices: pl.Series
    """The same text for the members that stand in for one another, and null for all others."""


def memberships(
    genes: pl.Series,
    terms: pl.Series,
    matcher: Matcher | None,
    *,
    split: str | None = None,
    missing: Collection[str] = (),
    complexes: bool = False,
    levels: str | None = None,
) -> Memberships:
    """Take the cells apart.

    Parameters
    ----------
    split
        What separates the items of both columns, or ``""`` for nothing. By default each column
        shows it.
    complexes
        Whether the terms are complexes, of which a row seldom names several.
    levels
        What stands within a term, and so never between two.
    """
    if split is None:
        # With a row for each set, `P1;P2` lists its members. Otherwise it is a protein group.
        has_row_per_set = 2 * terms.n_unique() > len(terms)
        gene_lists = member_lists(genes, ";" * has_row_per_set, matcher)
        marks = [
            mark for mark in term_separators(terms, wary=complexes) if mark not in (levels or "")
        ]
        term_lists = as_lists(terms, marks)
    else:
        gene_lists, term_lists = (as_lists(own, [split] if split else []) for own in (genes, terms))
    genes, terms = linked(gene_lists, term_lists)
    links = pl.DataFrame({"gene": genes, "term": stated(terms, missing)}).drop_nulls()
    links = _with_inner_complexes(links)
    links = links.with_columns(choice=pl.col("gene").str.extract(_ALTERNATIVES))
    listed = pl.col("choice").str.split(",").fill_null(pl.concat_list("gene"))
    links = links.with_columns(gene=listed).explode("gene")
    return Memberships(links["gene"].str.strip_chars(), links["term"], links["choice"])


def _with_inner_complexes(links: pl.DataFrame, depth: int = 8) -> pl.DataFrame:
    """Complex Portal names a whole complex as a member of a larger one."""
    links = links.with_columns(inner=pl.col("gene").str.extract(r"^(CPX-\d+)(?:\(\d+\))?$"))
    is_nested = links["inner"].is_in(links["term"].unique().to_list()).fill_null(False)
    if not depth or not is_nested.any():
        return links.drop("inner")
    parts = links.select(inner="term", gene="gene")
    inherited = links.filter(is_nested).drop("gene").join(parts, on="inner").select("gene", "term")
    links = pl.concat([links.filter(~is_nested).drop("inner"), inherited])
    return _with_inner_complexes(links.unique(maintain_order=True), depth - 1)
