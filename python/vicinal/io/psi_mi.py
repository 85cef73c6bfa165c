"""Which of PSI-MI's interaction types are physical, and which genetic.

The numbers are those of the ontology psi-mi.obo. A type that is in neither list is ``other``:
colocalisation and proximity, functional association, predictions and causal statements.
"""

import re

_PHYSICAL = frozenset([
    2232, 914, 915, 407, 195, 408, 1126, 1127,  # molecular association, down to direct interaction
    218, 191,  # physical interaction and aggregation, which are obsolete and still in DIP
    # Enzymatic reaction, a kind of direct interaction, and its kinds.
    414, 192, 193, 194, *range(197, 205), 206, 207, *range(209, 215), 216, 217, 220,
    *range(556, 560), *range(566, 573), 701, 844, 871, 881, 882, 883, 902, 910, 945, 971, 985, 986,
    987, 1027, 1139, 1140, 1143, 1146, 1148, 1230, 1237, 1250, 1251, 1310, 1327, 1355, 2252, 2263,
    2280, 2356,
])  # fmt: skip
_GENETIC = frozenset([
    208, *range(794, 803), *range(930, 936), *range(1271, 1294), *range(2366, 2403),
    254,  # genetic interference, a method that DIP gives as a type
])  # fmt: skip
# The ontology grows, and some files give a type's name alone.
_PHYSICAL_NAME = re.compile(
    r"(physical |molecular )?association|(physical|direct)( interaction)?|covalent binding"
    r"|disulfide bond|.+ reaction|\w+(yl|quitin)ation|(protein )?cleavage"
)
_GENETIC_NAME = re.compile(r"genetic|synthetic|suppress|epistasis|sensu biogrid")


def relation_of(field: str) -> str:
    """``physical``, ``genetic`` or ``other`` for one type, as in ``psi-mi:"MI:0915"(name)``."""
    number = int(found[1]) if (found := re.search(r"MI[:_](\d{4})", field)) else None
    name = (field.partition("(")[2].removesuffix(")") or field).strip('" ').lower()
    if number in _PHYSICAL:
        return "physical"
    if number in _GENETIC or _GENETIC_NAME.search(name):
        return "genetic"
    is_unstated = number == 190 or name in ("", "-", "unknown", "unspecified")
    return "physical" if is_unstated or _PHYSICAL_NAME.fullmatch(name) else "other"
