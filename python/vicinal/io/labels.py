"""Which of two labels means that a pair interacts."""

import re

_YES = re.compile(
    r"true|t|yes|y|pos(itives?)?|\+|interact(s|ing|ion|or)?|ppi|prs|bind(s|er|ing)?|bound|known"
    r"|real|hit|present|active|case|intra.*|within|same.*|(co.?)?complex"
)
_NO = re.compile(
    r"false|f|n|neg(atives?|atome)?|-|no|none|(no[nt]?[ _.-]|no[nt]?(?=interact|ppi|bind)).+"
    r"|random.*|rrs|decoys?|shuffled|control|ctrl|background|mock|absent|unknown|unlabell?ed"
    r"|other|between|inter([ _-].*)?|different.*"
)
_NEGATION = re.compile(r"(no[nt]?|un|in|neg|false)[ _.-]?")


def meaning(label: str) -> bool | None:
    """Whether a label says yes or no; ``None`` if it says neither."""
    label = label.strip().lower()
    try:
        return {1.0: True, 0.0: False, -1.0: False}.get(float(label.replace(",", ".")))
    except ValueError:
        return True if _YES.fullmatch(label) else False if _NO.fullmatch(label) else None


def denies(label: str, other: str) -> bool:
    """Whether a label is the other with ``non-``, ``un`` or the like before it."""
    prefix = label.lower().removesuffix(other.lower())
    return prefix != label.lower() and bool(_NEGATION.fullmatch(prefix))


def positive_of(first: str, second: str) -> str | None:
    """The higher number, the word that the other denies, or the one that says more of a yes."""
    if all(re.fullmatch(r"-?\d+(\.\d+)?", label) for label in (first, second)):
        return max(first, second, key=float)
    for one, other in ((first, second), (second, first)):
        if denies(other, one):
            return one
    order = [False, None, True]
    lead = order.index(meaning(first)) - order.index(meaning(second))
    return first if lead > 0 else second if lead < 0 else None
