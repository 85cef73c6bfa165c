"""Terms that proteins share: GO, regulators, localisation, phenotypes, pathways."""

from typing import ClassVar, Literal

import numpy as np
from scipy import sparse

from vicinal.annotations.gene_sets import GeneSets, incidence
from vicinal.annotations.loading import read_gene_sets
from vicinal.arrays import Mask
from vicinal.errors import InputError
from vicinal.interactions.attributes import Kernel, Paths, extremes
from vicinal.interactions.evidence.base import Evidence
from vicinal.interactions.graphs import present, weighted
from vicinal.interactions.inputs.report import Reading
from vicinal.interactions.inputs.sections import DataPath, Many
from vicinal.interactions.inputs.sets import Separator, SetInput

Aspect = Literal["process", "component", "function"]
PROTEIN_BINDING = "GO:0005515"
_NAMED_LEVELS = 12


class Annotations(Evidence, SetInput):
    """Sets of proteins.

    Attributes
    ----------
    hierarchy
        What separates the levels of a term such as ``41.11.21``. A protein then also carries
        ``41`` and ``41.11``.
    """

    kind: ClassVar[str] = "annotations"
    hierarchy: Separator | None = None

    def measure(self, reading: Reading) -> list[Kernel]:
        sets, is_covered = self.read_sets(reading, self.hierarchy)
        members, names = sets.members, sets.term_names
        if self.hierarchy:
            columns: dict[tuple[int, str], int] = {}  # by the parent's column and the last level
            links, names = [], []
            for place, term in enumerate(sets.terms):
                column = -1
                for depth, level in enumerate(levels := term.split(self.hierarchy), start=1):
                    column = columns.setdefault((column, level), len(columns))
                    if column == len(names):
                        names.append(self.hierarchy.join(levels[:depth][-_NAMED_LEVELS:]))
                    links.append((place, column))
            members = members @ incidence(links, (len(sets.terms), len(columns)))
        return shared_terms(members, names, is_covered)


class GeneOntology(Evidence):
    """A GAF file or a GO slim mapping, with attributes for each aspect.

    Attributes
    ----------
    ontology
        An OBO file. With it, former ids are followed and a protein carries its terms' ancestors.
    exclude_evidence, exclude_terms
        By default, the annotations that restate physical interactions.
    """

    kind: ClassVar[str] = "go"
    file: DataPath
    ontology: DataPath | None = None
    aspects: Many[Aspect] = ["process", "component", "function"]
    exclude_evidence: Many[str] = ["IPI"]
    exclude_terms: Many[str] = [PROTEIN_BINDING]

    def measure(self, reading: Reading) -> list[Kernel]:
        sets = read_gene_sets(
            self.file,
            self.ontology,
            exclude_evidence=self.exclude_evidence,
            exclude_terms=self.exclude_terms,
            matcher=reading.proteins.matcher,
            taxa=reading.taxa,
            proteins_only=True,
        )
        reading.rows_read += sets.rows_read
        reading.set_aside.update(sets.dropped)
        places = reading.proteins.matcher.place_records(sets.aliases, by_synonym=True)
        reading.note(sets.genes, np.array(places, dtype=np.int32))
        links = [(place, row) for row, place in enumerate(places) if place >= 0]
        sets = sets.regroup(links, reading.proteins.ids)
        sets = sets.keep_terms(np.argsort(sets.terms))
        if not any(sets.aspects):
            raise InputError("nothing here tells GO's aspects apart; give `ontology`", self.file)
        return [
            kernel
            for aspect in dict.fromkeys(self.aspects)
            for own in [sets.of_aspect(aspect)]
            for kernel in shared_terms(own.members, _titles(own), own.annotated, f"{aspect}_")
        ]


def _titles(sets: GeneSets) -> list[str]:
    both = zip(sets.terms, sets.term_names, strict=True)
    return [term if name in ("", term) else f"{name} ({term})" for term, name in both]


def shared_terms(
    members: sparse.csr_array, names: list[str], is_covered: Mask, prefix: str = ""
) -> list[Kernel]:
    """How much two proteins' terms have in common, each term weighted by -ln of its frequency."""
    members = sparse.csr_array(members, dtype=np.float64)
    information = np.log(max(is_covered.sum(), 1) / np.maximum(members.sum(axis=0), 1))
    steps = [weighted(members, information), sparse.csr_array(members.T)]
    totals, scales = members @ information, present(is_covered)
    return [
        Paths(f"{prefix}shared", steps, scales, through=names),
        Paths(f"{prefix}rarest_shared", steps, scales, "max"),
        *extremes(f"{prefix}information", totals * scales),
    ]
