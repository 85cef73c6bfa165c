"""The annotations of a matrix's genes, for maps and networks alike."""

from collections.abc import Collection, Sequence

from vicinal.annotations import GeneSets, read_gene_sets
from vicinal.errors import InputError
from vicinal.expression import Expression
from vicinal.io.atomic import StrPath
from vicinal.names import Matcher


def annotate(
    data: Expression,
    path: StrPath,
    ontology: StrPath | None,
    exclude_evidence: Collection[str] = (),
    columns: Sequence[str] = (),
) -> GeneSets:
    """A row for each gene, matched by its id or, if that finds more, by the symbol beside it."""
    matcher = Matcher.of(list(dict.fromkeys(filter(None, [*data.genes, *data.symbols]))))
    known = read_gene_sets(
        path, ontology, exclude_evidence=exclude_evidence, columns=columns, matcher=matcher
    )
    readings = (known.align(ids) for ids in (data.genes, data.symbols) if ids)
    aligned = max(readings, key=lambda sets: int(sets.annotated.sum()))
    if not aligned.annotated.any():
        raise InputError(
            f"none of its genes (such as {', '.join(map(repr, known.genes[:2]))}) is in the matrix "
            f"(such as {', '.join(map(repr, data.genes[:2]))})",
            path,
        )
    return aligned


def widest_telling_term(n_genes: int) -> float:
    """A term that more of the genes carry says little about any of them."""
    return max(50, n_genes / 15)
