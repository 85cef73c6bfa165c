"""Gaussian graphical models: which genes are directly coupled."""

from vicinal.network.estimator import GaussianNetwork
from vicinal.network.jacobi import jacobi_inverse
from vicinal.network.posterior import Diagnostics
from vicinal.network.prior import NetworkPrior
from vicinal.network.problem import Network
from vicinal.network.simulate import simulate_network

__all__ = [
    "Diagnostics",
    "GaussianNetwork",
    "Network",
    "NetworkPrior",
    "jacobi_inverse",
    "simulate_network",
]
