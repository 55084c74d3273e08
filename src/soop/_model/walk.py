"""Prediction by walking any trees, a block of rows at a time.

Each pass moves every unfinished row down one level. The rows do not depend on each other, so their
cache misses overlap, and none of it branches on the data.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Layout, Rows, Table, read_values
from soop._model.trees import NODES, POSITIONS, RECODINGS, SHARES, Trees, count_trees, next_node, recoded_value
from soop._runtime.compiler import inline, kernel, step

Floats = NDArray[np.float64]

_MOST_ROWS = 4096
_ROWS_AT_ONCE = 512  # their values stay in the first-level cache from one pass to the next
_MOST_RECODED = 64  # further recodings are looked up only by the rows that meet them


class _Block(NamedTuple):
    values: Floats  # (sources, rows): the table's columns, then the current tree's recodings
    rows: Rows  # their numbers in the table
    walking: Rows  # the rows of the block that the current tree is applied to
    unfinished: Rows
    reached: Rows


class Results(NamedTuple):
    """What a walk reads and writes for each of its rows. An array of size 0 is left out."""

    sums: Floats  # (rows, outputs): leaf values are added to it
    leaves: NDArray[np.int32] = np.empty((0, 0), np.int32)  # (rows, trees)
    in_bag: NDArray[np.uint8] = np.empty((0, 0), np.uint8)  # (trees, rows / 8): bits for the rows a tree skips
    counts: NDArray[np.int32] = np.empty(0, np.int32)  # with `in_bag`: the trees that did not skip a row


@inline
def _recode(trees: Trees, tree: int, number: int, values: Floats, row: int) -> float:
    recoding = trees.recodings[trees.starts[tree, RECODINGS] + number]
    code = int(values[recoding.column, row])
    return recoded_value(trees.positions[trees.starts[tree, POSITIONS] + recoding.start + code])


@step
def _recode_block(trees: Trees, tree: int, n_columns: int, n_rows: int, values: Floats) -> None:
    n_recodings = trees.starts[tree + 1, RECODINGS] - trees.starts[tree, RECODINGS]
    for number in range(min(n_recodings, len(values) - n_columns)):
        recoding = trees.recodings[trees.starts[tree, RECODINGS] + number]
        positions = trees.positions[trees.starts[tree, POSITIONS] + recoding.start :]
        codes, out = values[recoding.column], values[n_columns + number]
        for row in range(n_rows):
            out[row] = recoded_value(positions[int(codes[row])])


@step
def _descend(trees: Trees, tree: int, n_columns: int, rows: Rows, block: _Block) -> None:
    """Set `block.reached` to the leaf of each of `rows`."""
    nodes = trees.nodes[trees.starts[tree, NODES] :]
    values, unfinished, reached = block.values, block.unfinished, block.reached
    for i in range(len(rows)):
        unfinished[i], reached[rows[i]] = rows[i], 0
    n_unfinished = len(rows) if nodes[0].link else 0
    while n_unfinished:
        kept = 0
        for i in range(n_unfinished):
            row = unfinished[i]
            node = nodes[reached[row]]
            if node.source < len(values):
                value = values[node.source, row]
            else:
                value = _recode(trees, tree, node.source - n_columns, values, row)
            child = next_node(node, value)
            unfinished[kept], reached[row] = row, child
            kept += nodes[child].link != 0
        n_unfinished = kept


@step
def _add_leaves(trees: Trees, tree: int, rows: Rows, reached: Rows, sums: Floats) -> None:
    nodes, shares = trees.nodes[trees.starts[tree, NODES] :], trees.shares[trees.starts[tree, SHARES] :]
    for row in rows:
        leaf = nodes[reached[row]]
        if leaf.source >= 0:
            sums[row, leaf.source] += leaf.value
        else:
            for index in range(~leaf.source, ~leaf.source + int(leaf.value)):
                sums[row, shares[index].output] += shares[index].value


@step
def _choose_rows(tree: int, start: int, n_rows: int, results: Results, chosen: Rows) -> int:
    if not results.in_bag.size:
        return n_rows
    n_chosen = 0
    for row in range(n_rows):
        is_out = ~(results.in_bag[tree, (start + row) >> 3] >> ((start + row) & 7)) & 1
        chosen[n_chosen] = row
        n_chosen += np.int64(is_out)
        results.counts[start + row] += is_out
    return n_chosen


@kernel
def _walk(
    layout: Layout, columns: NDArray[np.int64], trees: Trees, span: tuple[int, int], block: _Block, results: Results
) -> None:
    for start in range(span[0], span[1], len(block.rows)):
        n_rows = min(len(block.rows), span[1] - start)
        for row in range(n_rows):
            block.rows[row], block.walking[row] = start + row, row
        for first in range(0, n_rows, 128):
            for column in columns:
                read_values(layout, column, block.rows[first : min(first + 128, n_rows)], block.values[column, first:])
        for tree in range(len(trees.starts) - 1):
            _recode_block(trees, tree, len(layout), n_rows, block.values)
            n_walking = _choose_rows(tree, start, n_rows, results, block.walking)
            for first in range(0, n_walking, _ROWS_AT_ONCE):
                rows = block.walking[first : min(first + _ROWS_AT_ONCE, n_walking)]
                _descend(trees, tree, len(layout), rows, block)
                if results.sums.size:
                    _add_leaves(trees, tree, rows, block.reached, results.sums[start:])
                else:
                    for row in rows:
                        results.leaves[start + row, tree] = block.reached[row]


class Walker:
    """Walks some trees, from any number of threads."""

    def __init__(self, trees: Trees, n_columns: int) -> None:
        self._trees = trees
        self._columns = np.arange(n_columns, dtype=np.int64)
        if len(trees.nodes) < 100 * n_columns:  # few nodes may leave many columns unused
            sources = trees.nodes["source"][trees.nodes["link"] > 0]
            self._columns = np.union1d(sources[sources < n_columns], trees.recodings["column"])
        most_recodings = int(np.diff(trees.starts[:, RECODINGS]).max(initial=0))
        self._n_sources = n_columns + min(most_recodings, _MOST_RECODED)
        depth = np.log2(1 + len(trees.nodes) / max(1, count_trees(trees)))
        self.nanoseconds_a_row = len(self._columns) + 2 * depth * count_trees(trees)

    def run(self, table: Table, start: int, stop: int, results: Results) -> None:
        n_rows = min(stop - start, _MOST_ROWS, max(8, 500_000 // self._n_sources))
        # An odd number of cache lines keeps the columns out of each other's cache sets.
        values = np.empty((self._n_sources, (n_rows + 7) // 8 * 8 | 8))
        _walk(
            table.layout,
            self._columns,
            self._trees,
            (start, stop),
            _Block(values, *np.empty((4, n_rows), np.uint32)),
            results,
        )
