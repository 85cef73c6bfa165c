"""Ontologies in the OBO format, versions 1.2 and 1.4."""

import re
from dataclasses import dataclass, field

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.text import MAX_HELD_BYTES, open_text

_TAGS = frozenset(
    ["id", "name", "namespace", "is_a", "relationship", "alt_id", "is_obsolete", "replaced_by"]
)
_COMMENT = re.compile(r"\s!.*")
_ESCAPE = re.compile(r"\\(.)")


@dataclass(slots=True)
class Term:
    """One ``[Term]`` stanza."""

    id: str = ""
    name: str = ""
    namespace: str = ""
    obsolete: bool = False
    parents: list[str] = field(default_factory=list)
    """By ``is_a`` and ``part_of``: the two relations along which annotations hold."""
    alt_ids: list[str] = field(default_factory=list)
    replaced_by: list[str] = field(default_factory=list)


def read_obo(path: StrPath) -> list[Term]:
    """Read the terms of an ontology, obsolete ones included."""
    stanzas: list[tuple[int, Term]] = []
    term = None
    with open_text(path, MAX_HELD_BYTES) as stream:
        for number, line in enumerate(stream, start=1):
            tag, _, value = line.strip().partition(":")
            if tag.startswith("["):
                term = Term() if tag.startswith("[Term]") else None
                if term:
                    stanzas.append((number, term))
            elif term and tag in _TAGS:
                if not value.strip():
                    raise InputError(f"the tag {tag!r} has no value", path, line=number)
                _set_tag(term, tag, value)
    if not stanzas:
        raise InputError("no [Term] stanza found; is this an OBO file?", path)
    for number, term in stanzas:
        if not term.id:
            raise InputError("this term has no id", path, line=number)
    return [term for _, term in stanzas]


def _set_tag(term: Term, tag: str, value: str) -> None:
    first, *rest = value.split()
    match tag:
        case "id":
            term.id = first
        case "name":
            term.name = _ESCAPE.sub(r"\1", _COMMENT.sub("", value)).strip()
        case "namespace":
            term.namespace = first
        case "is_a":
            term.parents.append(first)
        case "relationship" if first == "part_of":
            term.parents.extend(rest[:1])
        case "alt_id":
            term.alt_ids.append(first)
        case "is_obsolete":
            term.obsolete = first == "true"
        case "replaced_by":
            term.replaced_by.append(first)
