"""From what an instrument reports to values that can be correlated. Genes are rows throughout."""

from vicinal.preparation.kinds import KINDS, Kind
from vicinal.preparation.steps import Prepared, prepare

__all__ = ["KINDS", "Kind", "Prepared", "prepare"]
