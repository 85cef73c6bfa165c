"""What purifications mean for a study: its search space, and what is held out."""

import numpy as np

from vicinal.arrays import Indices, Mask
from vicinal.interactions.attributes import BAIT, PREY, Coelution, Kernel, Purified
from vicinal.interactions.pairs import BetweenSets, Keys, degrees_of, pair_ends


def baits_and_preys(kernels: dict[str, list[Kernel]]) -> BetweenSets | None:
    """The pairs that purifications tested, unless a co-fractionation has measured all the rest."""
    firsts = [own[0] for own in kernels.values() if own]
    roles = [kernel.roles for kernel in firsts if isinstance(kernel, Purified)]
    if not roles or any(isinstance(kernel, Coelution) for kernel in firsts):
        return None
    merged = np.bitwise_or.reduce(roles)
    return BetweenSets(merged & BAIT > 0, merged & PREY > 0)


def by_bait(is_bait: Mask, positives: Keys) -> tuple[Indices, Indices] | None:
    """A community for each bait, and that of each known pair; ``None`` unless two baits have any.

    A pair of two baits goes with the one that has fewer known partners.
    """
    a, b = pair_ends(positives)
    if not (is_bait[a] | is_bait[b]).all():
        return None
    communities = np.where(is_bait, np.cumsum(is_bait) - 1, -1)
    degrees = np.where(is_bait, degrees_of(positives, len(is_bait)), np.inf)
    is_first = degrees[a] <= degrees[b]
    owners = np.where(is_first, a, b)
    groups = communities[owners]
    return (communities, groups) if len(np.unique(groups)) > 1 else None
