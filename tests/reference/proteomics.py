"""Co-elution and enrichment, one pair at a time, as docs/proteomics.md states them."""

import math
import statistics


def coelution(first, second):
    """From each protein's centred profile in each experiment: co-elution, mean and best r."""
    rs = [sum(x * y for x, y in zip(*own, strict=True)) for own in zip(first, second, strict=True)]
    return statistics.mean(-math.log(1 - r / 1.02) for r in rs), statistics.mean(rs), max(*rs, 0)


def fold(replicates, controls):
    prior = max(0.1, 1 / len(controls))
    typical = statistics.geometric_mean(count + prior for count in replicates) - prior
    return math.log2(1 + typical / (statistics.mean(controls) + prior))
