"""Each whole job as one function, from files to files."""

from vicinal.lazy import loader

__getattr__ = loader(__name__)
