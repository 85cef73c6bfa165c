from typing import Any

import numpy as np
from numpy.typing import NDArray

from vicinal.network.problem import Problem

from .runtime import Control

__all__ = ["anneal", "fit", "greedy", "jacobi", "sample"]

def fit(control: Control, problem: Problem, edges: NDArray[np.int64]) -> dict[str, Any]: ...
def greedy(
    control: Control, problem: Problem, start: NDArray[np.int64], full_limit: int | None
) -> tuple[dict[str, Any], NDArray[np.float32]]: ...
def anneal(
    control: Control,
    problem: Problem,
    start: NDArray[np.int64],
    chains: int,
    sweeps: int,
    seed: int,
) -> tuple[dict[str, Any], NDArray[np.float32], list[float]]: ...
def sample(
    control: Control, problem: Problem, start: NDArray[np.int64], sampler: dict[str, Any]
) -> tuple[list[dict[str, Any]], float]: ...
def jacobi(
    control: Control, precision: NDArray[np.float64], start: NDArray[np.float64], tolerance: float
) -> tuple[NDArray[np.float64], int]: ...
