"""Prediction from small trees, by replaying their splits on a block of rows at once.

Each row of the block is reduced to one byte for each *slot*: its bin among a column's thresholds, or
the sides it takes in eight splits on a category. Each row also holds a byte that names its current
leaf. A split then is a few vector operations: rows that are in its node and pass its test take the
name of the right child, while the left child inherits its parent's name.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.search import Edges, find_bins, pack_edges
from soop._data.table import Layout, Rows, Table, read_values
from soop._model.trees import NODES, UNKNOWN, Splits, Trees, count_trees, list_splits, tree_of
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.memory import aligned_zeros
from soop._runtime.permute import look_up
from soop._runtime.simd import LANES, load, reinterpret, splat, store, where

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_ROWS = 256
_WORDS = _ROWS // 4
_GAP = 255
_MOST_THRESHOLDS = 254  # in one slot
_MOST_LEAVES = 256
_MOST_TABLE_BITS = 100_000_000

# Bytes are stored four times over, because a word is spread across a vector faster than a byte.
_TEST = np.dtype([("slot", "u4"), ("mask", "u4"), ("bound", "u4"), ("name", "u4"), ("new_name", "u4")], align=True)
_IN_EACH_BYTE = 0x01010101


class _Program(NamedTuple):
    """Numeric list `k` fills slot `2k`, in which gaps are highest, and slot `2k + 1`, in which they are lowest.
    Table `k` fills the `k`th slot after those."""

    edges: Edges
    edge_columns: Integers
    tables: NDArray[np.uint8]
    table_starts: Integers
    table_columns: Integers
    tests: NDArray[Any]
    test_starts: Integers
    leaf_values: Floats  # (trees, names)
    outputs: Integers


class _Block(NamedTuple):
    rows: Rows
    values: Floats
    codes: NDArray[np.int32]
    slots: NDArray[np.uint8]  # (slots, rows)
    names: NDArray[np.uint8]
    sums: Floats  # (outputs, rows)


@step
def _fill_slots(layout: Layout, program: _Program, rows: Rows, block: _Block) -> None:
    values = block.values[: len(rows)]
    for k in range(len(program.edge_columns)):
        read_values(layout, program.edge_columns[k], rows, values)
        find_bins(program.edges, k, values, _GAP, block.slots[2 * k])
        store(block.slots, (2 * k + 1) * _ROWS, load(block.slots, 2 * k * _ROWS, _ROWS) + 1)
    for k in range(len(program.table_columns)):
        if k == 0 or program.table_columns[k] != program.table_columns[k - 1]:
            read_values(layout, program.table_columns[k], rows, values)
            for row in range(len(rows)):
                block.codes[row] = values[row]
        table, slot = program.tables[program.table_starts[k] :], block.slots[2 * len(program.edge_columns) + k]
        for row in range(len(rows)):
            slot[row] = table[block.codes[row]]


@inline
def _bytes(word: int) -> Any:
    return reinterpret(splat(word, _WORDS), np.uint8)


@step
def _add_tree(program: _Program, tree: int, n_rows: int, block: _Block) -> None:
    names = splat(np.uint8(0), _ROWS)
    for index in range(program.test_starts[tree], program.test_starts[tree + 1]):
        test = program.tests[index]
        passes = (load(block.slots, test.slot * _ROWS, _ROWS) & _bytes(test.mask)) > _bytes(test.bound)
        names = where(passes & (names == _bytes(test.name)), _bytes(test.new_name), names)
    store(block.names, 0, names)
    leaf_values, sums = program.leaf_values[tree], block.sums[program.outputs[tree]]
    for row in range(0, n_rows, LANES):
        store(sums, row, load(sums, row, LANES) + look_up(leaf_values, block.names, row, LANES))


@kernel
def _replay(layout: Layout, program: _Program, span: tuple[int, int], block: _Block, sums: Floats) -> None:
    for start in range(span[0], span[1], _ROWS):
        n_rows = min(_ROWS, span[1] - start)
        for row in range(n_rows):
            block.rows[row] = start + row
        _fill_slots(layout, program, block.rows[:n_rows], block)
        for output in range(sums.shape[1]):
            for row in range(n_rows):
                block.sums[output, row] = sums[start + row, output]
        for tree in range(len(program.outputs)):
            _add_tree(program, tree, n_rows, block)
        for output in range(sums.shape[1]):
            for row in range(n_rows):
                sums[start + row, output] = block.sums[output, row]


def _number_tests(splits: Splits, nodes: NDArray[Any], tests: NDArray[Any]) -> tuple[Edges, Integers]:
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
    tests["slot"][chosen] = 2 * (np.cumsum(opens_list) - 1) + gaps_left
    tests["mask"][chosen], tests["bound"][chosen] = 255, rank + gaps_left
    return pack_edges(np.split(threshold[is_new], distinct[opens_list])[1:]), column[opens_list]


def _category_tests(
    trees: Trees, splits: Splits, n_codes: Integers, first_slot: int, tests: NDArray[Any]
) -> tuple[list[NDArray[np.uint8]], list[int]]:
    """Fill in the tests of splits on categories; return the tables and their columns."""
    tables: list[NDArray[np.uint8]] = []
    columns: list[int] = []
    for column in np.unique(splits.column[splits.positions >= 0]).tolist():
        chosen = np.flatnonzero(splits.column == column)
        nodes = trees.nodes[splits.node[chosen], None]
        positions = np.lib.stride_tricks.sliding_window_view(trees.positions, n_codes[column])[splits.positions[chosen]]
        goes_right = np.where(positions == UNKNOWN, nodes["link"] & 1 == 1, positions > nodes["value"])
        slot, bit = np.divmod(np.arange(len(chosen)), 8)
        tests["slot"][chosen], tests["mask"][chosen] = first_slot + len(tables) + slot, 1 << bit
        tables.extend(np.packbits(goes_right, axis=0, bitorder="little"))
        columns.extend([column] * (len(tables) - len(columns)))
    return tables, columns


def _name_nodes(trees: Trees, splits: Splits) -> Integers:
    heir_of = np.arange(len(trees.nodes))
    heir_of[splits.left] = splits.node
    while ((further := heir_of[heir_of]) != heir_of).any():
        heir_of = further
    return (heir_of - trees.starts[tree_of(trees, NODES), NODES]) // 2


def _compile(trees: Trees, n_codes: Integers) -> _Program | None:
    most_leaves = (int(np.diff(trees.starts[:, NODES]).max(initial=1)) + 1) // 2
    if most_leaves > _MOST_LEAVES or len(trees.shares):
        return None
    leaves = np.flatnonzero(trees.nodes["link"] == 0)
    leaf_tree = tree_of(trees, NODES)[leaves]
    outputs = np.zeros(count_trees(trees), np.int64)
    outputs[leaf_tree] = trees.nodes["source"][leaves]
    splits = list_splits(trees, len(n_codes))
    if (outputs[leaf_tree] != trees.nodes["source"][leaves]).any() or n_codes[splits.column].sum() > _MOST_TABLE_BITS:
        return None
    names = _name_nodes(trees, splits)
    leaf_values = aligned_zeros((len(outputs), max(32, most_leaves)), np.float64)
    leaf_values[leaf_tree, names[leaves]] = trees.nodes["value"][leaves]
    tests = np.zeros(len(splits.node), _TEST)
    edges, edge_columns = _number_tests(splits, trees.nodes[splits.node], tests)
    tables, table_columns = _category_tests(trees, splits, n_codes, 2 * len(edge_columns), tests)
    tests["name"], tests["new_name"] = names[splits.node], names[splits.left + 1]
    for field in ("mask", "bound", "name", "new_name"):
        tests[field] *= _IN_EACH_BYTE
    return _Program(
        edges,
        edge_columns,
        np.concatenate([np.empty(0, np.uint8), *tables]),
        np.cumsum([0, *map(len, tables)], dtype=np.int64),
        np.array(table_columns, np.int64),
        tests,
        np.searchsorted(splits.tree, np.arange(len(outputs) + 1)),
        leaf_values,
        outputs,
    )


class Replayer:
    """Replays some trees, from any number of threads. It adds the same bits as a walk."""

    def __init__(self, program: _Program) -> None:
        self._program = program
        self._n_slots = 2 * len(program.edge_columns) + len(program.table_columns)
        self.nanoseconds_a_row = self._n_slots / 2 + len(program.outputs) / 5 + len(program.tests) / 100

    @classmethod
    def if_suited(cls, trees: Trees, n_codes: Integers) -> "Replayer | None":
        program = _compile(trees, n_codes)
        return None if program is None else cls(program)

    def run(self, table: Table, start: int, stop: int, sums: Floats) -> None:
        slots = aligned_zeros((self._n_slots + 1, _ROWS), np.uint8)
        floats = aligned_zeros((sums.shape[1] + 1, _ROWS), np.float64)
        block = _Block(
            np.empty(_ROWS, np.uint32), floats[0], np.empty(_ROWS, np.int32), slots[1:], slots[0], floats[1:]
        )
        _replay(table.layout, self._program, (start, stop), block, sums)
