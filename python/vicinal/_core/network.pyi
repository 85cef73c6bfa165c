from typing import Any

from vicinal.arrays import Floats, Indices, Singles
from vicinal.network.problem import Problem

from .runtime import Control

__all__ = ["anneal", "fit", "greedy", "jacobi", "sample"]

def fit(control: Control, problem: Problem, edges: Indices) -> dict[str, Any]: ...
def greedy(
    control: Control, problem: Problem, start: Indices, full_limit: int | None
) -> tuple[dict[str, Any], Singles]: ...
def anneal(
    control: Control, problem: Problem, start: Indices, chains: int, sweeps: int, seed: int
) -> tuple[dict[str, Any], Singles, list[float]]: ...
def sample(
    control: Control, problem: Problem, start: Indices, sampler: dict[str, Any]
) -> tuple[list[dict[str, Any]], float]: ...
def jacobi(
    control: Control, precision: Floats, start: Floats, tolerance: float
) -> tuple[Floats, int]: ...
