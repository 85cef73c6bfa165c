"""The settings of a study's models."""

from typing import Annotated, Literal

from pydantic import Field

from vicinal.interactions.inputs.sections import Section


class Training(Section):
    """How the models are trained; docs/study-file.md explains each setting."""

    scoring: Literal["combined", "learned", "knn", "log_odds", "vote"] = "combined"
    negatives: Literal["mined", "random"] = "mined"
    n_negatives: Annotated[int, Field(ge=100, le=5_000_000)] | None = None
    folds: Annotated[int, Field(ge=2, le=50)] = 5
    n_estimators: Annotated[int, Field(ge=1, le=10_000)] = 200
    n_neighbors: Annotated[int, Field(ge=1, le=1_000_000)] | None = None
