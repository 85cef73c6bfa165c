"""File formats in and out. Nothing here knows an algorithm."""

from vicinal.lazy import loader

__getattr__ = loader(__name__)
