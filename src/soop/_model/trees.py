"""The one representation of trees, and the one rule that routes a row through them.

All the trees of a model share flat arrays; a lone tree is an ensemble of one. Indices stored within a
tree count from that tree's own start, so trees can be joined and sliced without renumbering.

A split compares one *source* with a threshold. A source below the number of columns is that column.
Any other is one of the tree's *recodings*, which gives each level of a category a position. A set of
levels is thus "the positions up to a threshold", and splits that share an order share its storage.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._runtime.compiler import inline

NODE = np.dtype([("value", "<f8"), ("source", "<i4"), ("link", "<u4")], align=True)
"""In a split, `value` is the threshold, and `link` is twice the index of the left child, plus 1 if gaps
go right; the right child follows the left. In a leaf `link` is 0, and `value` is added to output number
`source`. A leaf that adds to several outputs has `value` shares instead, from index `~source`."""
FACTS = np.dtype([("rows", "<u4"), ("weight", "<f4"), ("gain", "<f4")], align=True)
"""What training saw in a node. Gains have an arbitrary unit, the same throughout a fit. A leaf gains nothing, so
in a deep tree that field holds its *remainder*. In a forest of one numeric target that is its *stray*: one of its
targets less its value, in the fit's unit. Otherwise it is its *loss*: its impurity times its weight."""
RECODING = np.dtype([("column", "<i8"), ("start", "<i8")], align=True)
"""The positions of a column's codes lie in `positions`, from `start`."""
SHARE = np.dtype([("output", "<i8"), ("value", "<f8")], align=True)
UNKNOWN = 0xFFFF
"""The position of a level that is routed as a gap."""

NODES, RECODINGS, POSITIONS, SHARES = range(4)

Records = NDArray[Any]


class Trees(NamedTuple):
    nodes: Records
    facts: Records
    recodings: Records
    positions: NDArray[np.uint16]
    shares: Records
    starts: NDArray[np.int64]  # (trees + 1, 4): where each tree starts among NODES, RECODINGS, POSITIONS, SHARES


DTYPES = Trees(NODE, FACTS, RECODING, np.dtype("<u2"), SHARE, np.dtype("<i8"))  # type: ignore[arg-type]
SECTIONS = (NODES, NODES, RECODINGS, POSITIONS, SHARES)
"""The column of `starts` that indexes each of the other arrays."""


def sections_of(trees: Trees) -> list[tuple[Records, int]]:
    """Each array but `starts`, with its section."""
    return list(zip(trees[:-1], SECTIONS, strict=True))


def count_trees(trees: Trees) -> int:
    return len(trees.starts) - 1


def room_for_trees(n_trees: int, room_each: Sequence[int]) -> Trees:
    """Arrays for growers to fill, given the most that one tree can need of each section."""
    arrays = (np.empty(n_trees * room_each[section], dtype) for dtype, section in zip(DTYPES, SECTIONS, strict=False))
    return Trees(*arrays, np.zeros((n_trees + 1, 4), np.int64))  # type: ignore[call-arg]


def slice_trees(trees: Trees, start: int, stop: int) -> Trees:
    """A view of some consecutive trees."""
    first, last = trees.starts[start].tolist(), trees.starts[stop].tolist()
    arrays = (array[first[section] : last[section]] for array, section in sections_of(trees))
    return Trees(*arrays, trees.starts[start : stop + 1] - trees.starts[start])  # type: ignore[call-arg]


def join_trees(parts: Sequence[Trees]) -> Trees:
    """A copy of all the parts' trees, in order."""
    sizes = np.concatenate([np.zeros((1, 4), np.int64), *(np.diff(part.starts, axis=0) for part in parts)])
    # NumPy copies bytes several times faster than records.
    arrays = (
        np.concatenate([part[field][: part.starts[-1, section]].view(np.uint8) for part in parts]).view(DTYPES[field])
        for field, section in enumerate(SECTIONS)
    )
    return Trees(*arrays, np.cumsum(sizes, axis=0))  # type: ignore[call-arg]


def take_trees(trees: Trees, order: NDArray[np.intp]) -> Trees:
    """A copy of the trees with these numbers, in this order."""
    sizes = np.diff(trees.starts, axis=0)[order]
    starts = np.cumsum(np.concatenate([np.zeros((1, 4), np.int64), sizes]), axis=0)
    moves = trees.starts[order] - starts[:-1]
    arrays = (
        array.take(np.arange(starts[-1, section]) + np.repeat(moves[:, section], sizes[:, section]))
        for array, section in sections_of(trees)
    )
    return Trees(*arrays, starts)  # type: ignore[call-arg]


def leaves_of(values: NDArray[np.float64]) -> Trees:
    """Loose leaves in the place of one tree's nodes, one for each line of `values`, with a column for each output."""
    n_leaves, n_outputs = values.shape
    leaves = room_for_trees(1, (n_leaves, 0, 0, values.size))
    leaves.facts[:] = 0
    leaves.shares["output"], leaves.shares["value"] = np.tile(np.arange(n_outputs), n_leaves), values.ravel()
    leaves.nodes["value"] = values[:, 0] if n_outputs == 1 else n_outputs
    leaves.nodes["source"] = 0 if n_outputs == 1 else ~(np.arange(n_leaves) * n_outputs)
    return leaves


def scale_leaves(trees: Trees, factor: float) -> None:
    """Multiply, in place, what the leaves add."""
    if factor != 1:
        trees.nodes["value"] *= np.where((trees.nodes["link"] == 0) & (trees.nodes["source"] >= 0), factor, 1.0)
        trees.shares["value"] *= factor


def tree_of(trees: Trees, section: int) -> NDArray[np.intp]:
    """The tree that each item of a section belongs to."""
    return np.repeat(np.arange(count_trees(trees)), np.diff(trees.starts[:, section]))


def parents_of(trees: Trees) -> NDArray[np.int64]:
    """For each node, with indices that count across all the trees; -1 for a root."""
    splits, parents = np.flatnonzero(trees.nodes["link"]), np.full(len(trees.nodes), -1)
    lefts = trees.starts[tree_of(trees, NODES)[splits], NODES] + (trees.nodes["link"][splits] >> 1)
    parents[lefts] = parents[lefts + 1] = splits
    return parents


class Splits(NamedTuple):
    """Every split of some trees, with indices that count across all of them."""

    node: NDArray[np.intp]
    tree: NDArray[np.intp]
    left: NDArray[np.int64]
    column: NDArray[np.int64]
    positions: NDArray[np.int64]  # where its recoding's positions start; -1 if it splits on a number


def list_splits(trees: Trees, n_columns: int) -> Splits:
    node = np.flatnonzero(trees.nodes["link"])
    tree = tree_of(trees, NODES)[node]
    left = trees.starts[tree, NODES] + (trees.nodes["link"][node] >> 1)
    column, positions = trees.nodes["source"][node].astype(np.int64), np.full(len(node), -1, np.int64)
    recoded = np.flatnonzero(column >= n_columns)
    recodings = trees.recodings[trees.starts[tree[recoded], RECODINGS] + column[recoded] - n_columns]
    column[recoded] = recodings["column"]
    positions[recoded] = trees.starts[tree[recoded], POSITIONS] + recodings["start"]
    return Splits(node, tree, left, column, positions)


@inline
def goes_right(value: Any, threshold: Any, link: Any) -> Any:
    """The routing rule, for one row or a vector of rows."""
    return (value > threshold) | ((value != value) & (link & 1 != 0))


# Growers write trees in order, and only through the functions below.


@inline
def begin_tree(trees: Trees, tree: int) -> None:
    """Make a tree that has only a root."""
    for section in range(4):
        trees.starts[tree + 1, section] = trees.starts[tree, section]
    _claim(trees, tree, NODES, 1)


@inline
def _claim(trees: Trees, tree: int, section: int, count: int) -> int:
    index = trees.starts[tree + 1, section] - trees.starts[tree, section]
    trees.starts[tree + 1, section] += count
    return index


@inline
def set_facts(trees: Trees, tree: int, node: int, rows: int, weight: float) -> None:
    facts = trees.facts[trees.starts[tree, NODES] + node]
    facts.rows, facts.weight, facts.gain = rows, weight, 0


@inline
def set_leaf(trees: Trees, tree: int, node: int, output: int, value: float) -> None:
    leaf = trees.nodes[trees.starts[tree, NODES] + node]
    leaf.value, leaf.source, leaf.link = value, output, 0


@inline
def set_remainder(trees: Trees, tree: int, node: int, remainder: float) -> None:
    trees.facts[trees.starts[tree, NODES] + node].gain = remainder


@inline
def set_shared_leaf(trees: Trees, tree: int, node: int, n_shares: int) -> int:
    """Make a leaf that adds to several outputs, and return the index of its first share, for the caller to fill."""
    first = _claim(trees, tree, SHARES, n_shares)
    set_leaf(trees, tree, node, ~first, float(n_shares))
    return trees.starts[tree, SHARES] + first


@inline
def set_split(trees: Trees, tree: int, node: int, source: int, threshold: float, gaps_left: bool, gain: float) -> int:
    """Give a node two children, and return the index of the left one."""
    left, index = _claim(trees, tree, NODES, 2), trees.starts[tree, NODES] + node
    split = trees.nodes[index]
    split.value, split.source, split.link = threshold, source, 2 * left + (not gaps_left)
    trees.facts[index].gain = gain
    return left


@inline
def add_recoding(trees: Trees, tree: int, column: int, n_codes: int) -> tuple[int, NDArray[np.uint16]]:
    """Return the new recoding's number, and its positions for the caller to fill."""
    number, start = _claim(trees, tree, RECODINGS, 1), _claim(trees, tree, POSITIONS, n_codes)
    recoding = trees.recodings[trees.starts[tree, RECODINGS] + number]
    recoding.column, recoding.start = column, start
    first = trees.starts[tree, POSITIONS] + start
    return number, trees.positions[first : first + n_codes]
