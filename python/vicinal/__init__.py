"""Which proteins interact, which genes belong together, and which genes are directly coupled."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vicinal.lazy import exports, loader

if TYPE_CHECKING:
    from vicinal.errors import InputError as InputError
    from vicinal.forest.classifier import SimilarityForestClassifier as SimilarityForestClassifier
    from vicinal.forest.gaps.imputer import SimilarityImputer as SimilarityImputer
    from vicinal.forest.regressor import SimilarityForestRegressor as SimilarityForestRegressor
    from vicinal.forest.unsupervised import (
        UnsupervisedSimilarityForest as UnsupervisedSimilarityForest,
    )
    from vicinal.interactions import Study as Study
    from vicinal.map import SimilarityMap as SimilarityMap
    from vicinal.network import GaussianNetwork as GaussianNetwork
    from vicinal.network import NetworkPrior as NetworkPrior
    from vicinal.workflows.evaluate import evaluate as evaluate
    from vicinal.workflows.predict.folder import open_run as open_run
    from vicinal.workflows.predict.job import predict as predict

__all__ = list(exports(__name__))
_load = loader(__name__)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("vicinal")
    return _load(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
