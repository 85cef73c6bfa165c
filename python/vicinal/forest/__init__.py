"""Random-forest similarity and weighted kNN (Qi, Klein-Seetharaman and Bar-Joseph 2005)."""

from vicinal.forest.classifier import SimilarityForestClassifier

__all__ = ["SimilarityForestClassifier"]
