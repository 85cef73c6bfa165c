"""Figures and HTML pages. Nothing here computes a result."""
