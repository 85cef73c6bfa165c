"""A simulated study whose truth is known, and a real one to download."""

from vicinal.datasets.simulated import SimulatedStudy, simulate_study

__all__ = ["SimulatedStudy", "simulate_study"]
