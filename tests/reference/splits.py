"""Brute-force split search, and an audit of a grown tree against it.

The audit follows the tree's own splits and asks whether each was a best one, so ties do not matter.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy


class Criterion(NamedTuple):
    """A split gains the merit of its two sides' sums, less that of their total."""

    statistics: np.ndarray  # (rows, sums)
    merit: Callable
    weight: Callable

    def gain(self, left, total):
        with np.errstate(divide="ignore", invalid="ignore"):
            return self.merit(left) + self.merit(total - left) - self.merit(total)

    def gain_of_rows(self, rows, goes_left):
        return self.gain(self.statistics[rows[goes_left]].sum(axis=0), self.statistics[rows].sum(axis=0))


class Limits(NamedTuple):
    max_depth: float = np.inf
    max_leaves: float = np.inf
    min_rows_to_split: int = 2
    min_leaf_rows: int = 1
    min_leaf_weight: float = 0.0
    min_gain: float = 0.0
    sets: list | None = None  # of columns; all those on a branch must lie in one


def shrunk(gradient, l1):
    return np.sign(gradient) * np.maximum(np.abs(gradient) - l1, 0)


def newton(gradients, hessians, l2=0.0, l1=0.0):
    def merit(sums):
        return shrunk(sums[..., 0], l1) ** 2 / (sums[..., 1] + l2)

    return Criterion(np.column_stack([gradients, hessians]), merit, lambda sums: sums[..., 1])


def impurity(name, y, weights):
    """The criterion whose gain is the fall in impurity times weight."""
    if name == "squared_error":
        return newton(weights * (y - y.mean()), weights)

    def merit(sums):
        sums = np.maximum(sums, 0)
        shares = sums / sums.sum(axis=-1, keepdims=True)
        return (sums * shares if name == "gini" else xlogy(sums, shares) / np.log(2)).sum(axis=-1)

    return Criterion(weights[:, None] * (y[:, None] == np.unique(y)), merit, lambda sums: sums.sum(axis=-1))


def best_gain(X, rows, criterion, limits):
    """The most that any allowed threshold gains, with gaps on either side; -inf if there is none."""
    best, total = -np.inf, criterion.statistics[rows].sum(axis=0)
    for values in X[rows].T:
        gaps = np.isnan(values)
        ordered = np.argsort(values)[: np.count_nonzero(~gaps)]
        for order in (np.r_[ordered, np.flatnonzero(gaps)], np.r_[np.flatnonzero(gaps), ordered]):
            before, after = values[order[:-1]], values[order[1:]]
            left, n_left = criterion.statistics[rows[order]].cumsum(axis=0)[:-1], np.arange(1, len(rows))
            allowed = (before != after) & ~(np.isnan(before) & np.isnan(after))
            allowed &= np.minimum(n_left, len(rows) - n_left) >= limits.min_leaf_rows
            allowed &= np.minimum(criterion.weight(left), criterion.weight(total - left)) >= limits.min_leaf_weight
            best = criterion.gain(left[allowed], total).max(initial=best)
    return best


def goes_left(tree, node, X):
    values = X[:, tree.feature[node]]
    return np.where(np.isnan(values), tree.missing_go_to_left[node], values <= tree.threshold[node])


def audit_tree(tree, X, rows, criterion, limits, tolerance):
    """Assert that `tree` is a greedy tree for `rows`, and return the rows of each leaf."""

    def partners(branch):
        return sorted(set().union(*(each for each in limits.sets or [set(range(X.shape[1]))] if each >= set(branch))))

    def open_leaf(node, members, branch):
        assert tree.n_node_samples[node] == len(members)
        may_split = len(branch) < limits.max_depth and len(members) >= limits.min_rows_to_split
        best = best_gain(X[:, partners(branch)], members, criterion, limits) if may_split else -np.inf
        leaves[node] = members, branch, best

    leaves = {}
    open_leaf(0, rows, [])
    splits = np.flatnonzero(tree.children_left >= 0)
    for node in splits[np.argsort(tree.children_left[splits])]:  # children are numbered as they are made
        members, branch, best = leaves.pop(node)
        assert tree.feature[node] in partners(branch)
        left = goes_left(tree, node, X[members])
        gain = criterion.gain_of_rows(members, left)
        assert abs(gain - best) <= tolerance, f"node {node} gains {gain}, but the best allowed split gains {best}"
        assert gain >= limits.min_gain - tolerance
        if limits.max_leaves < np.inf:
            assert all(gain >= rival - tolerance for _, _, rival in leaves.values()), f"node {node} split too soon"
        for child, side in ((tree.children_left[node], members[left]), (tree.children_right[node], members[~left])):
            assert len(side) >= limits.min_leaf_rows
            assert criterion.weight(criterion.statistics[side].sum(axis=0)) >= limits.min_leaf_weight * (1 - 1e-6)
            open_leaf(child, side, [*branch, tree.feature[node]])
    assert len(leaves) <= limits.max_leaves
    if len(leaves) < limits.max_leaves:
        for node, (_, _, best) in leaves.items():
            assert best <= limits.min_gain + tolerance, f"leaf {node} could still gain {best}"
    return {node: members for node, (members, _, _) in leaves.items()}
