"""The terms of an ontology, their ancestors and their former ids."""

from collections.abc import Callable, Iterable

from vicinal.errors import InputError
from vicinal.io.atomic import StrPath
from vicinal.io.obo import Term, read_obo

MAX_ANCESTORS = 2000


class Ontology:
    """A hierarchy of terms, such as the Gene Ontology.

    Parameters
    ----------
    terms
        As :func:`vicinal.io.obo.read_obo` returns them.
    path
        Their file, for errors to name.
    """

    def __init__(self, terms: Iterable[Term], path: StrPath | None = None) -> None:
        self._path = path
        self.terms = {term.id: term for term in terms}
        self._successors = {t.id: t.replaced_by for t in self.terms.values() if t.obsolete}
        for term in self.terms.values():
            for former in term.alt_ids:
                if not self._is_current(former):
                    self._successors[former] = [term.id]

    @classmethod
    def read(cls, path: StrPath) -> Ontology:
        """Read an OBO file."""
        return cls(read_obo(path), path)

    def knows(self, term: str) -> bool:
        """Whether the id is, or once was, a term."""
        return term in self.terms or term in self._successors

    def current(self, term: str) -> list[str]:
        """What stands for ``term`` today, by ``alt_id`` and ``replaced_by``; perhaps nothing."""
        reached = _reachable(term, lambda former: self._successors.get(former, ()), self._path)
        return sorted(filter(self._is_current, reached))

    def ancestors(self, term: str) -> set[str]:
        """A current term, and all that it is or is part of, within its own namespace."""
        return _reachable(term, self._parents, self._path)

    def _parents(self, term: str) -> list[str]:
        child = self.terms[term]
        return [
            parent
            for parent in child.parents
            if self._is_current(parent) and self.terms[parent].namespace == child.namespace
        ]

    def _is_current(self, term: str) -> bool:
        return term in self.terms and not self.terms[term].obsolete


def _reachable(
    start: str, successors: Callable[[str], Iterable[str]], path: StrPath | None
) -> set[str]:
    seen, pending = {start}, [start]
    while pending:
        for successor in successors(pending.pop()):
            if successor not in seen:
                seen.add(successor)
                pending.append(successor)
        if len(seen) > MAX_ANCESTORS:
            raise InputError(
                f"the term {start!r} leads to more than {MAX_ANCESTORS:,} others", path
            )
    return seen
