"""Simulated studies whose truth is known, and a real one to download."""

from vicinal.datasets.experiments import simulate_cofractionation, simulate_purifications
from vicinal.datasets.simulated import SimulatedStudy, simulate_study

__all__ = ["SimulatedStudy", "simulate_cofractionation", "simulate_purifications", "simulate_study"]
