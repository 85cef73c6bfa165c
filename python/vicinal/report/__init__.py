"""Figures and HTML pages. Nothing here computes a result."""

from vicinal.lazy import loader

__getattr__ = loader(__name__)
