"""The kinds of evidence. Each turns its files into attributes of pairs, and never sees a label."""

from vicinal.interactions.evidence.annotations import Annotations, GeneOntology
from vicinal.interactions.evidence.base import Evidence
from vicinal.interactions.evidence.cofractionation import Cofractionation
from vicinal.interactions.evidence.domains import Domains
from vicinal.interactions.evidence.profiles import Profiles
from vicinal.interactions.evidence.properties import Categories, Members, Numbers
from vicinal.interactions.evidence.purifications import Purifications
from vicinal.interactions.evidence.scores import Scores
from vicinal.interactions.evidence.screens import Screen

__all__ = [
    "Annotations",
    "Categories",
    "Cofractionation",
    "Domains",
    "Evidence",
    "GeneOntology",
    "Members",
    "Numbers",
    "Profiles",
    "Purifications",
    "Scores",
    "Screen",
]
