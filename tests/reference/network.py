"""The poster's network inference in plain Python, on lists: the oracle and the speed baseline."""

import itertools
import math
import random


def identity(size):
    return [[float(i == j) for j in range(size)] for i in range(size)]


def jacobi(M, V, tol=1e-9, damping=1.0, max_steps=100_000):
    """V += diag(M)^-1 (I - MV) until the defect is small. Returns V and the number of steps."""
    rows = [[(k, entry) for k, entry in enumerate(row) if entry] for row in M]
    for step in range(max_steps):
        defect = [
            [(i == j) - sum(entry * V[k][j] for k, entry in row) for j in range(len(M))]
            for i, row in enumerate(rows)
        ]
        largest = max(abs(entry) for row in defect for entry in row)
        if largest < tol:
            return V, step
        if largest > 1e12:
            break
        V = [
            [v + damping * d / M[i][i] for v, d in zip(V[i], defect[i], strict=True)]
            for i in range(len(M))
        ]
    raise ArithmeticError("Jacobi iteration did not converge")


def safe_damping(M):
    """Short enough for every eigenvalue that Gershgorin's circles allow."""
    return min(1.0, 1.9 / max(sum(map(abs, row)) / row[i] for i, row in enumerate(M)))


def misfit(S, M):
    """tr SM - ln det M; infinite unless M is positive definite."""
    total = sum(s * m for rows in zip(S, M, strict=True) for s, m in zip(*rows, strict=True))
    rest = M
    while rest:
        (pivot, *top), *below = rest
        if pivot <= 0:
            return math.inf
        total -= math.log(pivot)
        rest = [[x - a * t / pivot for x, t in zip(row, top, strict=True)] for a, *row in below]
    return total


def fit(S, edges, tol=1e-6):
    """Gradient descent with a line search. Returns M, V and the misfit."""
    size = len(S)
    free = [(i, i) for i in range(size)] + [*edges] + [(j, i) for i, j in edges]
    M, V, rate = identity(size), identity(size), 1.0
    current = misfit(S, M)
    while max(abs(S[i][j] - V[i][j]) for i, j in free) > tol:
        slope = sum((S[i][j] - V[i][j]) ** 2 for i, j in free)
        while True:
            trial = [row[:] for row in M]
            for i, j in free:
                trial[i][j] -= rate * (S[i][j] - V[i][j])
            if (lower := misfit(S, trial)) <= current - 0.3 * rate * slope + 1e-14:
                break
            rate /= 2
        M, current, rate = trial, lower, rate * 1.5
        V, _ = jacobi(M, V, tol / 100, safe_damping(M))
    return M, V, current


class Metropolis:
    """Metropolis on edge sets. Pairs are proposed according to their defects."""

    def __init__(self, S, n, edge_cost, log_prior, seed=0, hastings=True, tol=1e-5):
        self.S, self.n, self.edge_cost, self.log_prior = S, n, edge_cost, log_prior
        self.random, self.hastings, self.tol = random.Random(seed), hastings, tol
        self.pairs = list(itertools.combinations(range(len(S)), 2))
        self.known = {}

    def state(self, edges):
        """H(E), and the chance of proposing each pair."""
        if edges not in self.known:
            _, V, lowest = fit(self.S, edges, self.tol)
            energy = self.n / 2 * lowest + self.edge_cost * len(edges) - self.log_prior(edges)
            weights = [0.05 + abs(self.S[i][j] - V[i][j]) for i, j in self.pairs]
            total = sum(weights)
            self.known[edges] = energy, [weight / total for weight in weights]
        return self.known[edges]

    def run(self, steps, edges=frozenset()):
        """Yield the edge set after each step."""
        for _ in range(steps):
            energy, chances = self.state(edges)
            [pick] = self.random.choices(range(len(self.pairs)), chances)
            proposed = edges ^ {self.pairs[pick]}
            new_energy, back = self.state(proposed)
            ratio = back[pick] / chances[pick] if self.hastings else 1.0
            if math.log(self.random.random() / ratio) < energy - new_energy:
                edges = proposed
            yield edges
