"""Ontologies and gene sets: propagation, information content and enrichment."""

from vicinal.annotations.enrichment import EnrichedTerm, enriched_terms
from vicinal.annotations.gene_sets import GeneSets
from vicinal.annotations.loading import read_gene_sets
from vicinal.annotations.ontology import Ontology

__all__ = ["EnrichedTerm", "GeneSets", "Ontology", "enriched_terms", "read_gene_sets"]
