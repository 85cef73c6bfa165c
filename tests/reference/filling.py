"""The paper's handling of missing values (section 3.1), in plain Python."""

from statistics import fmean, median

from tests.reference.forest import LeafIndex, float32

MAX_ROUNDS = 5


def commonest(weighted):
    """Of (level, weight) pairs; the lowest of tied levels."""
    totals = {}
    for level, weight in weighted:
        totals[level] = totals.get(level, 0) + weight
    return max(sorted(totals), key=lambda level: round(totals[level], 9))


def typical_row(rows, classes, own, categorical, centre):
    """A class's centre of each number and mode of each category; failing that, everyone's."""
    typical = []
    for at, is_categorical in enumerate(categorical):
        known = [(row[at], c) for row, c in zip(rows, classes, strict=True) if row[at] is not None]
        values = [value for value, c in known if c == own] or [value for value, _ in known] or [0]
        typical.append(
            commonest((v, 1) for v in values) if is_categorical else float32(centre(values))
        )
    return typical


def started(row, typical):
    return [guess if value is None else value for value, guess in zip(row, typical, strict=True)]


def re_estimated(current, observed, index, donors, categorical):
    """Each gap from the training rows that share leaves with the row and have the value."""
    similarities, result = index.similarities(current), list(current)
    for at, is_categorical in enumerate(categorical):
        given = [
            (d[at], s) for d, s in zip(donors, similarities, strict=True) if s and d[at] is not None
        ]
        if observed[at] is None and given:
            mean = sum(value * s for value, s in given) / sum(s for _, s in given)
            result[at] = commonest(given) if is_categorical else float32(mean)
    return result


def fill_training(rows, classes, categorical, grow, n_rounds):
    """The filled rows and their forest, which ``grow`` makes from rows."""
    starts = {own: typical_row(rows, classes, own, categorical, median) for own in set(classes)}
    filled = [started(row, starts[own]) for row, own in zip(rows, classes, strict=True)]
    trees = grow(filled)
    for _ in range(n_rounds):
        index = LeafIndex(trees, filled)
        pairs = zip(filled, rows, strict=True)
        filled = [re_estimated(now, row, index, rows, categorical) for now, row in pairs]
        trees = grow(filled)
    return filled, trees


def fill_query(query, rows, classes, categorical, filled, trees):
    """One replica from each class's means; the one with the most votes for its class wins."""
    index, replicas = LeafIndex(trees, filled), []
    for own in sorted(set(classes)):
        replica = started(query, typical_row(rows, classes, own, categorical, fmean))
        for _ in range(MAX_ROUNDS):
            replica = re_estimated(replica, query, index, rows, categorical)
        votes = 0
        for tree in trees:
            samples = tree.leaves[tree.leaf_of(replica)].samples
            votes += sum(w for _, c, w in samples if c == own) / sum(w for _, _, w in samples)
        replicas.append((round(votes, 5), replica))
    return max(replicas, key=lambda pair: pair[0])[1]
