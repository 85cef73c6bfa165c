"""The poster's map in plain Python: lists, loops and the math module."""

import math
import random
import statistics


def shared(a, b):
    return [(x, y) for x, y in zip(a, b, strict=True) if x == x and y == y]


def euclidean(a, b):
    """Over the features that both rows have, scaled up to all of them."""
    both = shared(a, b)
    if not both:
        return math.nan
    return math.sqrt(sum((x - y) ** 2 for x, y in both) * len(a) / len(both))


def correlation_distance(a, b):
    both = shared(a, b)
    if len(both) < 5:
        return math.nan
    return math.sqrt(max(0, 2 - 2 * statistics.correlation(*zip(*both, strict=True))))


def distances(rows, metric=math.dist):
    return [[metric(a, b) for b in rows] for a in rows]


def mutual_ranks(d):
    """The harmonic mean of the rank of j for i and of i for j. Ties share their mean rank."""

    def rank(i, j):
        others = [value for k, value in enumerate(d[i]) if k != i]
        return sum(value < d[i][j] for value in others) + (others.count(d[i][j]) + 1) / 2

    ranks = [[rank(i, j) for j in range(len(d))] for i in range(len(d))]
    return [[2 / (1 / ranks[i][j] + 1 / ranks[j][i]) for j in range(len(d))] for i in range(len(d))]


def energy_and_gradient(y, f, w=None, *, relative=False, softening=0.0):
    """Q over the pairs i < j whose f is known, and its derivative in each coordinate."""
    energy, gradient = 0.0, [[0.0] * len(point) for point in y]
    for i, a in enumerate(y):
        for j in range(i):
            b, target, weight = y[j], f[i][j], 1.0 if w is None else w[i][j]
            if target != target:
                continue
            r = math.hypot(math.dist(a, b), softening)
            if relative:
                energy += 2 * weight * (target / r - 1 - math.log(target / r))
                slope = 2 * weight * (r - target) / r**2
            else:
                energy += weight * (r - target) ** 2
                slope = 2 * weight * (r - target)
            for axis in range(len(a) if r else 0):
                force = slope * (a[axis] - b[axis]) / r
                gradient[i][axis] += force
                gradient[j][axis] -= force
    return energy, gradient


def descend(f, *, dims=2, most_steps=300, tolerance=1e-6, seed=0):
    """Gradient descent on the unweighted Q from a random start, at the step that always gains."""
    draw = random.Random(seed)
    y = [[draw.gauss(0, 1) for _ in range(dims)] for _ in f]
    last = math.inf
    for _ in range(most_steps):
        energy, gradient = energy_and_gradient(y, f)
        if last - energy < tolerance * energy:
            break
        last = energy
        y = [
            [x - g / (2 * len(f)) for x, g in zip(point, slope, strict=True)]
            for point, slope in zip(y, gradient, strict=True)
        ]
    return energy, y


def morans_i(values, y, k):
    """On the graph that joins each point of the map y to its k nearest."""
    z = [value - statistics.fmean(values) for value in values]
    total = 0.0
    for i, point in enumerate(y):
        others = sorted((math.dist(point, other), j) for j, other in enumerate(y) if j != i)
        total += z[i] * statistics.fmean(z[j] for _, j in others[:k])
    return total / sum(value**2 for value in z)
