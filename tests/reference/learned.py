"""Learned neighbour weights: logistic regression on the nodes that a row passes through.

Each step solves the full Newton system of one tree's nodes, which the core never builds.
"""

import math

RATE = 0.1
VARIANCE = 0.1
STEPS = 300


def leaf_paths(tree):
    """For each leaf, the numbers of the nodes from the root down to it."""
    paths = {0: [0]}
    for node in tree.nodes:
        for child in node.children:
            paths[child.number] = [*paths[node.number], child.number]
    return [paths[leaf.number] for leaf in tree.leaves]


def solve(matrix, right):
    """Gauss-Jordan elimination. The matrix is positive definite, so no pivot is zero."""
    rows = [[*row, value] for row, value in zip(matrix, right, strict=True)]
    for at in range(len(rows)):
        pivot = [value / rows[at][at] for value in rows[at]]
        rows = [[a - row[at] * b for a, b in zip(row, pivot, strict=True)] for row in rows]
        rows[at] = pivot
    return [row[-1] for row in rows]


def newton_move(tree, leaves, hits, weights, log_odds):
    """Each leaf's summed node weights, where every weight has a Gaussian prior around zero."""
    paths, nodes = leaf_paths(tree), range(len(tree.nodes))
    gradient = [0.0 for _ in nodes]
    hessian = [[(i == j) / VARIANCE for j in nodes] for i in nodes]
    for leaf, hit, weight, score in zip(leaves, hits, weights, log_odds, strict=True):
        chance = 1 / (1 + math.exp(-score))
        for i in paths[leaf]:
            gradient[i] += weight * (hit - chance)
            for j in paths[leaf]:
                hessian[i][j] += weight * chance * (1 - chance)
    step = solve(hessian, gradient)
    return [sum(step[node] for node in path) for path in paths]


def leaf_values(trees, rows, hits, weights):
    """For each tree and leaf, a value whose mean over the trees is the log-odds of a hit."""
    found = sum(weight for hit, weight in zip(hits, weights, strict=True) if hit)
    start = math.log((found + 0.5) / (sum(weights) - found + 0.5))
    leaves = [[tree.leaf_of(row) for row in rows] for tree in trees]
    values, log_odds = [[start] * len(tree.leaves) for tree in trees], [start] * len(rows)
    for step in range(max(STEPS, len(trees))):
        k = step % len(trees)
        moves = newton_move(trees[k], leaves[k], hits, weights, log_odds)
        changes = [min(max(RATE * move, -1), 1) for move in moves]
        log_odds = [old + changes[leaf] for old, leaf in zip(log_odds, leaves[k], strict=True)]
        for leaf, change in enumerate(changes):
            values[k][leaf] += change * len(trees)
    return values


def in_rounds(grow, n_rounds, rows, classes, targets, weights):
    """Each row's log-odds for each target. ``grow(round, weights)`` gives a round's trees."""
    trees, focus = [], weights
    for turn in range(n_rounds):
        trees += grow(turn, focus)
        by_target, errors = [], [0.0] * len(rows)
        for target in targets:
            hits = [own == target for own in classes]
            values = list(zip(trees, leaf_values(trees, rows, hits, weights), strict=True))
            scores = [
                sum(own[tree.leaf_of(row)] for tree, own in values) / len(trees) for row in rows
            ]
            for at, score in enumerate(scores):
                errors[at] += abs(hits[at] - 1 / (1 + math.exp(-score)))
            by_target.append(scores)
        focus = [weight * error for weight, error in zip(weights, errors, strict=True)]
    return by_target
