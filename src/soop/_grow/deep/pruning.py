"""Minimal cost-complexity pruning: keeping the subtree that gains most once each split has paid a price."""

import heapq

import numpy as np

from soop._grow.deep.options import Pruning
from soop._grow.deep.state import Floats
from soop._model.trees import NODES, SHARES, Trees, parents_of, set_leaf, set_remainder, set_shared_leaf
from soop._runtime.compiler import inline, step

_SLACK = 1 + 1e-9  # so that a price from `price_path` prunes its own step, however its gains were added up


@inline
def _restore_leaf(trees: Trees, tree: int, node: int, stubs: Trees, stub: int) -> None:
    leaf = stubs.nodes[stub]
    set_remainder(trees, tree, node, stubs.facts[stub].gain)
    if leaf.source >= 0:
        set_leaf(trees, tree, node, leaf.source, leaf.value)
        return
    first = set_shared_leaf(trees, tree, node, int(leaf.value))
    for k in range(int(leaf.value)):
        trees.shares[first + k] = stubs.shares[~leaf.source + k]


@step
def prune(trees: Trees, tree: int, price: float, pruning: Pruning) -> None:
    """Prune the last tree in place. `price` is for each unit of its weight."""
    first, stop = trees.starts[tree, NODES], trees.starts[tree + 1, NODES]
    nodes, facts, worths, numbers = trees.nodes[first:stop], trees.facts[first:stop], pruning.worths, pruning.numbers
    price *= facts[0].weight * np.float64(_SLACK)
    for node in range(len(nodes) - 1, -1, -1):  # children come after their parents
        left = nodes[node].link >> 1
        worths[node] = max(facts[node].gain - price + worths[left] + worths[left + 1], 0.0) if left else 0.0
        numbers[node] = -1
    numbers[0] = n_kept = 0
    for node in range(len(nodes)):
        if numbers[node] >= 0:
            numbers[node], n_kept, left = n_kept, n_kept + 1, nodes[node].link >> 1
            if worths[node]:
                numbers[left] = numbers[left + 1] = 0
    trees.starts[tree + 1, NODES], trees.starts[tree + 1, SHARES] = first + n_kept, trees.starts[tree, SHARES]
    for node in range(len(nodes)):
        number, link = numbers[node], nodes[node].link
        if number >= 0:
            nodes[number], facts[number] = nodes[node], facts[node]
            if worths[node]:
                nodes[number].link = 2 * numbers[link >> 1] + (link & 1)
            else:
                _restore_leaf(trees, tree, number, pruning.stubs, node)


def price_path(tree: Trees) -> tuple[Floats, Floats]:
    """The rising prices at which a lone tree loses a branch, and what each of those branches gained.

    Splits go together in groups. The group of the highest mean gain lasts as long as the one above it, so it joins
    that one, unless that is already settled at a higher price.
    """
    splits, above = np.flatnonzero(tree.nodes["link"]), parents_of(tree).tolist()
    gains, sizes = tree.facts["gain"].tolist(), [1] * len(above)
    queue, settled = [(-gains[node], -node, 1) for node in splits.tolist()], {-1: (0.0, 0.0)}
    heapq.heapify(queue)
    while queue:
        _, negated, size = heapq.heappop(queue)
        node, passed = -negated, []
        if size != sizes[node]:  # it has grown or joined another since
            continue
        top = above[node]
        while top >= 0 and not sizes[top]:
            passed.append(top)
            top = above[top]
        for joined in passed:
            above[joined] = top
        if top in settled:
            settled[node] = gains[node] / size, gains[node]
        else:
            gains[top], sizes[top], sizes[node] = gains[top] + gains[node], sizes[top] + size, 0
            heapq.heappush(queue, (-gains[top] / sizes[top], -top, sizes[top]))
    prices, lost = np.array(sorted(settled.values())).T / float(tree.facts["weight"][0])
    return prices, lost
