"""Qi, Klein-Seetharaman and Bar-Joseph (2005), section 3, as plainly as it can be written.

A row is a list in which ``None`` is a gap. Where the paper leaves a choice open (ties, gaps, the
order of the random draws), this makes the one that docs/methods/forest.md states.
"""

import math
import struct
from dataclasses import dataclass, field

TIE = 1e-11


def float32(value):
    return struct.unpack("f", struct.pack("f", value))[0]


@dataclass
class Node:
    samples: list  # (row, class, weight)
    depth: int
    number: int = 0
    feature: int | None = None
    threshold: float = math.inf
    other_way: frozenset | None = None  # the levels that do not follow the gaps
    missing_left: bool = False
    gain: float = -math.inf
    children: list = field(default_factory=list)
    leaf: int | None = None

    def goes_left(self, row):
        value = row[self.feature]
        if value is None:
            return self.missing_left
        if self.other_way is not None:
            return (value in self.other_way) != self.missing_left
        return value <= self.threshold


@dataclass
class Tree:
    nodes: list
    draws: list

    def leaf_of(self, row):
        node = self.nodes[0]
        while node.children:
            node = node.children[0 if node.goes_left(row) else 1]
        return node.leaf

    @property
    def leaves(self):
        return [node for node in self.nodes if not node.children]


@dataclass
class Grower:
    n_classes: int
    categorical: list
    max_features: int
    features_per_tree: int
    criterion: str = "gini"
    max_depth: int | None = None
    max_leaves: int | None = None
    min_leaf_rows: int = 1

    def grow(self, rows, classes, weights, below, groups=None):
        """One tree. ``below(n)`` is a random number from 0 to n - 1. A group is drawn whole."""
        groups = groups or range(len(rows))
        drawn = [0] * (max(groups) + 1)
        for _ in drawn:
            drawn[below(len(drawn))] += 1
        draws = [drawn[group] for group in groups]
        features = list(range(len(self.categorical)))

        def draw(at):
            other = at + below(len(features) - at)
            features[at], features[other] = features[other], features[at]
            return features[at]

        if self.features_per_tree < len(features):
            features = [draw(at) for at in range(self.features_per_tree)]

        def can_split(node):
            if (
                len({own for _, own, _ in node.samples}) < 2
                or len(node.samples) < 2 * self.min_leaf_rows
                or node.depth == self.max_depth
            ):
                return False
            for at in range(len(features)):
                if at < self.max_features or node.feature is None:
                    self.try_feature(node, draw(at))
            return node.feature is not None

        in_bag = zip(rows, classes, weights, draws, strict=True)
        root = Node([(row, own, weight * n) for row, own, weight, n in in_bag if n], depth=0)
        total = sum(self.tally(root.samples)[:-1])
        nodes, waiting = [root], [root] if can_split(root) else []
        while waiting and (len(nodes) + 1) // 2 != self.max_leaves:
            node = waiting[-1]
            if self.max_leaves:
                node = max(waiting, key=lambda node: float32(node.gain / total))
            waiting = [other for other in waiting if other is not node]
            for side in (True, False):
                samples = [sample for sample in node.samples if node.goes_left(sample[0]) == side]
                child = Node(samples, node.depth + 1, number=len(nodes))
                node.children.append(child)
                nodes.append(child)
                if can_split(child):
                    waiting.append(child)
        tree = Tree(nodes, draws)
        for number, node in enumerate(tree.leaves):
            node.leaf = number
        return tree

    def tally(self, samples):
        """Each class's weight, then the number of rows."""
        sums = [0] * self.n_classes
        for _, own, weight in samples:
            sums[own] += weight
        return [*sums, len(samples)]

    def impurity(self, tally):
        """Times the weight."""
        total = sum(tally[:-1])
        if self.criterion == "gini":
            return total - sum(weight * weight for weight in tally[:-1]) / total
        return -sum(weight * math.log(weight / total) for weight in tally[:-1] if weight > 0)

    def try_feature(self, node, feature):
        by_value = {}
        for sample in node.samples:
            by_value.setdefault(sample[0][feature], []).append(sample)
        tallies = {value: self.tally(samples) for value, samples in by_value.items()}
        whole = self.tally(node.samples)
        present = sorted(value for value in tallies if value is not None)
        total, before = sum(whole[:-1]), self.impurity(whole)
        options = self.subsets if self.categorical[feature] else self.prefixes
        for values, sizes in options(present, tallies):
            left = [0] * len(whole)
            for size, value in enumerate(values, 1):
                left = [a + b for a, b in zip(left, tallies[value], strict=True)]
                right = [a - b for a, b in zip(whole, left, strict=True)]
                if size not in sizes or min(left[-1], right[-1]) < self.min_leaf_rows:
                    continue
                gain = before - self.impurity(left) - self.impurity(right)
                if gain <= node.gain + TIE * total:
                    continue
                node.feature, node.gain = feature, gain if gain > TIE * total else 0.0
                is_heavier = 2 * sum(left[:-1]) >= total
                node.missing_left = None in values[:size] if None in tallies else is_heavier
                node.threshold, node.other_way = math.inf, None
                if self.categorical[feature]:
                    on_left = set(values[:size])
                    node.other_way = frozenset(
                        level for level in present if (level in on_left) != node.missing_left
                    )
                elif size < len(values):
                    middle = float32((value + values[size]) / 2)
                    node.threshold = middle if middle < values[size] else value

    @staticmethod
    def prefixes(present, tallies):
        """Orders of the values, each with the lengths of its prefixes that may go left."""
        yield present, range(1, len(present) + 1)
        if None in tallies:
            yield [None, *present], range(2, len(present) + 1)

    def subsets(self, present, tallies):
        levels = [None, *present] if None in tallies else present
        if self.n_classes > 2 and len(levels) <= 8:
            for bits in range(1, 2 ** (len(levels) - 1)):
                chosen = [level for at, level in enumerate(levels) if bits >> at & 1]
                yield chosen, [len(chosen)]
            return
        for own in [1] if self.n_classes == 2 else range(self.n_classes):
            if any(tally[own] for tally in tallies.values()):
                share = {level: tallies[level][own] / sum(tallies[level][:-1]) for level in levels}
                yield sorted(levels, key=share.get), range(1, len(levels))


@dataclass
class Link:
    row: int
    next: Link | None


class LeafIndex:
    """The vector V of N*K linked lists."""

    def __init__(self, trees, rows):
        self.trees, self.n_rows = trees, len(rows)
        self.n_leaves = max(len(tree.leaves) for tree in trees)
        self.lists = [None] * (self.n_leaves * len(trees))
        for number, row in enumerate(rows):
            for k, tree in enumerate(trees):
                entry = k * self.n_leaves + tree.leaf_of(row)
                self.lists[entry] = Link(number, self.lists[entry])

    def similarities(self, query, usable=None):
        """Eq. 2 against every indexed row, over the trees numbered in ``usable``."""
        usable = range(len(self.trees)) if usable is None else usable
        counts = [0] * self.n_rows
        for k in usable:
            link = self.lists[k * self.n_leaves + self.trees[k].leaf_of(query)]
            while link:
                counts[link.row] += 1
                link = link.next
        return [count / len(usable) for count in counts]


def interaction_score(similarities, signs, k):
    """Eq. 3. Rows tied at the k-th place share the places that are left."""
    k = min(k, len(similarities))
    kth = sorted(similarities)[-k]
    pairs = list(zip(similarities, signs, strict=True))
    above = [similarity * sign for similarity, sign in pairs if similarity > kth]
    tied = [similarity * sign for similarity, sign in pairs if similarity == kth]
    return sum(above) + sum(tied) * (k - len(above)) / len(tied)


def out_of_bag_similarity(trees, rows, i, j):
    usable = [tree for tree in trees if not tree.draws[i] and not tree.draws[j]]
    shared = sum(tree.leaf_of(rows[i]) == tree.leaf_of(rows[j]) for tree in usable)
    return shared / len(usable) if usable else float(i == j)
