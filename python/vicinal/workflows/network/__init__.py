"""From an expression matrix to a folder with its network."""

from vicinal.workflows.network.job import PriorFiles, infer_network
from vicinal.workflows.network.summary import NetworkSummary

__all__ = ["NetworkSummary", "PriorFiles", "infer_network"]
