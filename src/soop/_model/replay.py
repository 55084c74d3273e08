"""Prediction from small trees, by replaying their splits on sets of rows.

A set of the block's 1,024 rows is a vector of bits. Each distinct test is made once, giving the set that
goes right. A split then divides its node's set with two bitwise operations.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.search import find_bins
from soop._data.table import Layout, Rows, Table, read_values
from soop._model.replay_plan import GAP, MOST_LEAVES, Plan
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.maths import bit_length
from soop._runtime.memory import aligned_zeros
from soop._runtime.permute import from_bits, look_up
from soop._runtime.simd import LANES, as_bits, load, splat, store, where

Floats = NDArray[np.float64]
Sets = NDArray[np.int64]

_WORDS = 16
_ROWS = 64 * _WORDS


class _Block(NamedTuple):
    rows: Rows
    codes: Rows
    bytes: NDArray[np.uint8]  # of the current slot, and later the names of the current tree's leaves
    values: Floats
    sums: Floats  # (outputs, rows)
    going_right: Sets  # for each test
    members: Sets  # for each name
    having_bit: Sets  # for each bit of a name


@inline
def _fill_slot(layout: Layout, plan: Plan, slot: int, rows: Rows, block: _Block) -> None:
    column, values, n_lists = plan.slot_columns[slot], block.values[: len(rows)], len(plan.edges.counts)
    if slot < n_lists:
        read_values(layout, column, rows, values)
        find_bins(plan.edges, slot, values, GAP, block.bytes)
        return
    if slot == n_lists or column != plan.slot_columns[slot - 1]:
        read_values(layout, column, rows, values)
        for row in range(len(rows)):
            block.codes[row] = np.int32(values[row])
    table = plan.tables[plan.table_starts[slot - n_lists] :]
    for row in range(len(rows)):
        block.bytes[row] = table[block.codes[row]]


@step
def _make_tests(layout: Layout, plan: Plan, rows: Rows, block: _Block) -> None:
    for slot in range(len(plan.slot_columns)):
        _fill_slot(layout, plan, slot, rows, block)
        for index in range(plan.test_starts[slot], plan.test_starts[slot + 1]):
            shift, mask, bound = plan.tests[index].shift, plan.tests[index].mask, plan.tests[index].bound
            for word in range(_WORDS):
                passes = (load(block.bytes, 64 * word, 64) + shift) & mask > bound
                block.going_right[index * _WORDS + word] = as_bits(passes)


@inline
def _divide_rows(plan: Plan, tree: int, members: Sets, going_right: Sets) -> int:
    """Find the set of rows in each leaf, and return the number of bits in a name."""
    first, n_splits = plan.split_starts[tree], plan.split_starts[tree + 1] - plan.split_starts[tree]
    store(members, 0, splat(-1, _WORDS))
    for k in range(n_splits):
        test, name = plan.splits[first + k, 0], plan.splits[first + k, 1]
        rows = load(members, name * _WORDS, _WORDS)
        right = rows & load(going_right, test * _WORDS, _WORDS)
        store(members, name * _WORDS, rows ^ right)
        store(members, (k + 1) * _WORDS, right)
    for unused in range(n_splits + 1, 1 << bit_length(n_splits)):
        store(members, unused * _WORDS, splat(0, _WORDS))
    return bit_length(n_splits)


@inline
def _name_rows(n_bits: int, block: _Block) -> None:
    """Write the name of each row's leaf, from the sets of the leaves."""
    members = block.members
    for bit in range(n_bits - 1, -1, -1):
        having, half = splat(0, _WORDS), _WORDS << bit
        for lower in range(0, half, _WORDS):
            upper = load(members, half + lower, _WORDS)
            store(members, lower, load(members, lower, _WORDS) | upper)
            having |= upper
        store(block.having_bit, bit * _WORDS, having)
    for word in range(0, _WORDS, 4):
        names = splat(np.uint8(0), 256)
        for bit in range(n_bits):
            names = where(from_bits(load(block.having_bit, bit * _WORDS + word, 4)), names | (1 << bit), names)
        store(block.bytes, 64 * word, names)


@step
def _add_tree(plan: Plan, tree: int, n_rows: int, block: _Block) -> None:
    _name_rows(_divide_rows(plan, tree, block.members, block.going_right), block)
    leaf_values, sums = plan.leaf_values[tree], block.sums[plan.outputs[tree]]
    for row in range(0, n_rows, LANES):
        store(sums, row, load(sums, row, LANES) + look_up(leaf_values, block.bytes, row, LANES))


@kernel
def _replay(layout: Layout, plan: Plan, span: tuple[int, int], block: _Block, sums: Floats) -> None:
    for start in range(span[0], span[1], _ROWS):
        n_rows = min(_ROWS, span[1] - start)
        for row in range(n_rows):
            block.rows[row] = start + row
        _make_tests(layout, plan, block.rows[:n_rows], block)
        for output in range(sums.shape[1]):
            for row in range(n_rows):
                block.sums[output, row] = sums[start + row, output]
        for tree in range(len(plan.outputs)):
            _add_tree(plan, tree, n_rows, block)
        for output in range(sums.shape[1]):
            for row in range(n_rows):
                sums[start + row, output] = block.sums[output, row]


class Replayer:
    """Replays some trees, from any number of threads. It adds the same bits as a walk."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.nanoseconds_a_row = len(plan.slot_columns) + len(plan.outputs) / 5 + len(plan.splits) / 200

    def run(self, table: Table, start: int, stop: int, sums: Floats) -> None:
        rows, codes = np.empty((2, _ROWS), np.uint32)
        floats = aligned_zeros((sums.shape[1] + 1, _ROWS), np.float64)
        sets = aligned_zeros(_WORDS * (16 + MOST_LEAVES + len(self._plan.tests)), np.int64)
        byte_words, having_bit, members, going_right = (
            sets[_WORDS * first : _WORDS * last]
            for first, last in ((0, 8), (8, 16), (16, 16 + MOST_LEAVES), (16 + MOST_LEAVES, len(sets)))
        )
        block = _Block(rows, codes, byte_words.view(np.uint8), floats[0], floats[1:], going_right, members, having_bit)
        _replay(table.layout, self._plan, (start, stop), block, sums)
