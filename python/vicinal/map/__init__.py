"""Maps on which similar genes lie close together, with soft clusters and feature selection."""

from vicinal.map.estimator import SimilarityMap, UnplacedWarning
from vicinal.map.quality import Faithfulness
from vicinal.map.sampling import MapSamples

__all__ = ["Faithfulness", "MapSamples", "SimilarityMap", "UnplacedWarning"]
