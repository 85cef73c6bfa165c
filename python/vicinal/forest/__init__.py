"""Random-forest similarity and weighted kNN (Qi, Klein-Seetharaman and Bar-Joseph 2005)."""

from typing import TYPE_CHECKING

from vicinal.lazy import loader

if TYPE_CHECKING:
    from vicinal.forest.classifier import SimilarityForestClassifier as SimilarityForestClassifier
    from vicinal.forest.gaps.imputer import SimilarityImputer as SimilarityImputer

_HOMES = {
    "SimilarityForestClassifier": ".classifier",
    "SimilarityImputer": ".gaps.imputer",
}
__all__ = list(_HOMES)
__getattr__ = loader(__name__, **_HOMES)
