"""Which proteins interact, which genes belong together, and which genes are directly coupled."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from vicinal.lazy import loader

if TYPE_CHECKING:
    from vicinal.errors import InputError as InputError
    from vicinal.forest import SimilarityForestClassifier as SimilarityForestClassifier
    from vicinal.forest import SimilarityImputer as SimilarityImputer
    from vicinal.interactions import Study as Study
    from vicinal.map import SimilarityMap as SimilarityMap
    from vicinal.network import GaussianNetwork as GaussianNetwork
    from vicinal.network import NetworkPrior as NetworkPrior
    from vicinal.workflows.evaluate import evaluate as evaluate
    from vicinal.workflows.predict.folder import open_run as open_run
    from vicinal.workflows.predict.job import predict as predict

_HOMES = {
    "InputError": ".errors",
    "SimilarityForestClassifier": ".forest",
    "SimilarityImputer": ".forest",
    "SimilarityMap": ".map",
    "Study": ".interactions",
    "evaluate": ".workflows.evaluate",
    "open_run": ".workflows.predict.folder",
    "predict": ".workflows.predict.job",
    "GaussianNetwork": ".network",
    "NetworkPrior": ".network",
}

__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("vicinal")
    return loader(__name__, **_HOMES)(name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
