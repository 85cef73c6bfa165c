"""The parts of a study file that point at data: tables, pairs and sets of proteins."""

from vicinal.interactions.inputs.pairs import PairInput, PairRows
from vicinal.interactions.inputs.sections import DataPath, Many, Section
from vicinal.interactions.inputs.sets import SetInput
from vicinal.interactions.inputs.tables import Column, Input, TableInput

__all__ = [
    "Column",
    "DataPath",
    "Input",
    "Many",
    "PairInput",
    "PairRows",
    "Section",
    "SetInput",
    "TableInput",
]
