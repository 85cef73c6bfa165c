"""From an expression matrix to a folder with its map."""

from vicinal.workflows.map.job import make_map
from vicinal.workflows.map.summary import MapSummary

__all__ = ["MapSummary", "make_map"]
