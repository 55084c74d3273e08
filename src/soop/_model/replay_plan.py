"""Small trees, rearranged for `replay`.

Each column of a row is reduced to bytes, or *slots*: its bin among the column's thresholds, or the sides
it takes in eight splits on a category. A *test* reads one slot, and splits that ask the same share one.
A split's left child inherits its *name*, and the right child of a tree's kth split is named k.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.search import Edges, pack_edges
from soop._model.trees import NODES, UNKNOWN, Splits, Trees, count_trees, list_splits, tree_of
from soop._runtime.memory import aligned_zeros

Integers = NDArray[np.int64]

GAP = 255
MOST_LEAVES = 256
_MOST_THRESHOLDS = 254  # in one slot
_MOST_TABLE_BITS = 100_000_000

_TEST = np.dtype([("shift", "u1"), ("mask", "u1"), ("bound", "u1"), ("slot", "u4")], align=True)
"""A row goes right if `(byte + shift) & mask > bound`. A shift of 1 wraps gaps round to the lowest byte."""


class Plan(NamedTuple):
    """The first slots are filled from lists of thresholds, and the rest from tables of levels."""

    slot_columns: Integers
    edges: Edges
    tables: NDArray[np.uint8]
    table_starts: Integers
    tests: NDArray[Any]
    test_starts: Integers  # for each slot
    splits: NDArray[np.uint32]  # (splits, 2): the test, and the name of the node
    split_starts: Integers  # for each tree
    leaf_values: NDArray[np.float64]  # (trees, names)
    outputs: Integers  # for each tree


def _number_tests(splits: Splits, nodes: NDArray[Any], tests: NDArray[Any]) -> tuple[Edges, list[int]]:
    """Fill in the tests of splits on numbers; return the lists of thresholds and their columns."""
    chosen = np.flatnonzero(splits.positions < 0)
    chosen = chosen[np.lexsort((nodes["value"][chosen], splits.column[chosen]))]
    column, threshold = splits.column[chosen], nodes["value"][chosen]
    opens_column = np.diff(column, prepend=-1) != 0
    is_new = opens_column | (threshold != np.roll(threshold, 1))
    distinct = np.cumsum(is_new) - 1
    rank = (distinct - np.maximum.accumulate(np.where(opens_column, distinct, 0))) % _MOST_THRESHOLDS
    opens_list = is_new & (rank == 0)
    gaps_left = 1 - (nodes["link"][chosen] & 1)
    tests["slot"][chosen], tests["shift"][chosen] = np.cumsum(opens_list) - 1, gaps_left
    tests["mask"][chosen], tests["bound"][chosen] = 255, rank + gaps_left
    return pack_edges(np.split(threshold[is_new], distinct[opens_list])[1:]), column[opens_list].tolist()


def _category_tests(
    trees: Trees, splits: Splits, n_codes: Integers, slot_columns: list[int], tests: NDArray[Any]
) -> list[NDArray[np.uint8]]:
    """Fill in the tests of splits on categories, add their slots to `slot_columns`, and return the tables."""
    tables: list[NDArray[np.uint8]] = []
    for column in np.unique(splits.column[splits.positions >= 0]).tolist():
        chosen = np.flatnonzero(splits.column == column)
        nodes = trees.nodes[splits.node[chosen], None]
        positions = np.lib.stride_tricks.sliding_window_view(trees.positions, n_codes[column])[splits.positions[chosen]]
        goes_right = np.where(positions == UNKNOWN, nodes["link"] & 1 == 1, positions > nodes["value"])
        slot, bit = np.divmod(np.arange(len(chosen)), 8)
        tests["slot"][chosen], tests["mask"][chosen] = len(slot_columns) + slot, 1 << bit
        tables.extend(np.packbits(goes_right, axis=0, bitorder="little"))
        slot_columns.extend([column] * (slot[-1] + 1))
    return tables


def _name_nodes(trees: Trees, splits: Splits) -> Integers:
    heir_of = np.arange(len(trees.nodes))
    heir_of[splits.left] = splits.node
    while ((further := heir_of[heir_of]) != heir_of).any():
        heir_of = further
    return (heir_of - trees.starts[tree_of(trees, NODES), NODES]) // 2


def make_plan(trees: Trees, n_codes: Integers) -> Plan | None:
    """None unless the trees are small and each adds to one output."""
    most_leaves = (int(np.diff(trees.starts[:, NODES]).max(initial=1)) + 1) // 2
    if most_leaves > MOST_LEAVES or len(trees.shares):
        return None
    leaves = np.flatnonzero(trees.nodes["link"] == 0)
    leaf_tree, leaf_output = tree_of(trees, NODES)[leaves], trees.nodes["source"][leaves]
    outputs = np.zeros(count_trees(trees), np.int64)
    outputs[leaf_tree] = leaf_output
    splits = list_splits(trees, len(n_codes))
    if (outputs[leaf_tree] != leaf_output).any() or n_codes[splits.column].sum() > _MOST_TABLE_BITS:
        return None
    names = _name_nodes(trees, splits)
    leaf_values = aligned_zeros((len(outputs), max(32, most_leaves)), np.float64)
    leaf_values[leaf_tree, names[leaves]] = trees.nodes["value"][leaves]
    tests = np.zeros(len(splits.node), _TEST)
    edges, slot_columns = _number_tests(splits, trees.nodes[splits.node], tests)
    tables = _category_tests(trees, splits, n_codes, slot_columns, tests)
    distinct, test_of = np.unique(tests.view(np.uint64), return_inverse=True)  # the slot is the highest part
    tests = distinct.view(_TEST)
    return Plan(
        np.array(slot_columns, np.int64),
        edges,
        np.concatenate([np.empty(0, np.uint8), *tables]),
        np.cumsum([0, *map(len, tables)], dtype=np.int64),
        tests,
        np.searchsorted(tests["slot"], np.arange(len(slot_columns) + 1)),
        np.column_stack([test_of, names[splits.node]]).astype(np.uint32)[np.argsort(splits.left)],
        np.searchsorted(splits.tree, np.arange(len(outputs) + 1)),
        leaf_values,
        outputs,
    )
