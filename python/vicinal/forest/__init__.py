"""Random-forest similarity and weighted kNN (Qi, Klein-Seetharaman and Bar-Joseph 2005)."""

from vicinal.forest.classifier import SimilarityForestClassifier
from vicinal.forest.imputer import SimilarityImputer

__all__ = ["SimilarityForestClassifier", "SimilarityImputer"]
