"""From a study's files to a run folder, and the questions that can be put to one."""

from vicinal.lazy import loader

__getattr__ = loader(__name__)
