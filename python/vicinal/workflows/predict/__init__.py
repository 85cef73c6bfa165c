"""From a study's files to a run folder, and questions to one. Those must not wait for the job."""

from vicinal.lazy import loader

__getattr__ = loader(__name__, predict=".job")
