"""Prediction by walking any trees, a block of rows at a time.

Each pass moves every unfinished row down one level, a vector of rows at once. The rows do not depend
on each other, so their cache misses overlap, and nothing branches on the data.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.sparse import Lines, SparseTable
from soop._data.table import Layout, Rows, Table, read_values
from soop._model.tally import Tally, add_ballots
from soop._model.trees import (
    NODES,
    POSITIONS,
    RECODINGS,
    SHARES,
    UNKNOWN,
    Trees,
    count_trees,
    goes_right,
)
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.memory import CACHE_LINE, prefetch
from soop._runtime.permute import store_chosen
from soop._runtime.simd import (
    LANES,
    as_bits,
    convert,
    first_lanes,
    gather,
    load,
    reinterpret,
    splat,
    store,
    unzip,
    where,
)

Floats = NDArray[np.float64]

_MOST_ROWS = 4096
_ROWS_AT_ONCE = 1024
_NODES_A_ROW = 20
_FEWEST_ROWS = 8  # for vectors to pay
_MOST_RECODINGS = 64  # in a tree, for it to pay to recode every row ahead


class Walkers(NamedTuple):
    """Rows of the block, and twice the index of the node that each is at."""

    rows: Rows
    places: Rows


class Block(NamedTuple):
    values: Floats  # (sources, rows): the table's columns, then the current tree's recodings
    rows: Rows  # their numbers in the table
    chosen: Rows  # the rows of the block that the current tree is applied to
    indices: Rows
    unfinished: Walkers
    finished: Walkers


def new_block(n_sources: int, n_rows: int, n_walkers: int) -> Block:
    # An odd number of cache lines keeps the columns out of each other's cache sets.
    padded = (n_rows + LANES - 1) // LANES * LANES + LANES + 8
    rows, chosen, indices, *lines = np.empty((7, max(padded, n_walkers + LANES)), np.uint32)
    return Block(np.empty((n_sources, padded)), rows, chosen, indices, Walkers(*lines[:2]), Walkers(*lines[2:]))


class Results(NamedTuple):
    """What a walk writes for each of its rows. An array of size 0 is left out."""

    sums: Floats  # (rows, outputs): leaf values are added to it
    leaves: NDArray[np.int32] = np.empty((0, 0), np.int32)  # (rows, trees)
    tally: Tally = Tally()  # if it has bags, each tree skips the rows that it trained on


@inline
def _positions_of(trees: Trees, tree: int, number: int) -> tuple[int, NDArray[np.uint16]]:
    recoding = trees.recodings[trees.starts[tree, RECODINGS] + number]
    return recoding.column, trees.positions[trees.starts[tree, POSITIONS] + recoding.start :]


@step
def _descend_singly(trees: Trees, tree: int, n_columns: int, rows: Rows, block: Block) -> None:
    nodes = trees.nodes[trees.starts[tree, NODES] :]
    for i in range(len(rows)):
        index = 0
        while nodes[index].link:
            node = nodes[index]
            if node.source < n_columns:
                value = block.values[node.source, rows[i]]
            else:
                column, positions = _positions_of(trees, tree, node.source - n_columns)
                position = positions[int(block.values[column, rows[i]])]
                value = np.nan if position == UNKNOWN else position
            index = (node.link >> 1) + goes_right(value, node.value, node.link)
        block.finished.rows[i], block.finished.places[i] = rows[i], 2 * index


@step
def recode_block(trees: Trees, tree: int, n_columns: int, n_rows: int, block: Block) -> None:
    for number in range(trees.starts[tree + 1, RECODINGS] - trees.starts[tree, RECODINGS]):
        column, positions = _positions_of(trees, tree, number)
        codes, out = block.values[column], block.values[n_columns + number]
        for first in range(0, n_rows, LANES):
            store(block.indices, first, where(first_lanes(n_rows - first), load(codes, first, LANES), 0))
        for first in range(0, n_rows, LANES):
            found = convert(gather(positions, block.indices, first, LANES), np.int32)
            store(out, first, where(found == UNKNOWN, np.nan, convert(found, np.float64)))


@inline
def append_walkers(walkers: Walkers, size: int, rows: Any, places: Any, mask: Any) -> int:
    store_chosen(walkers.rows, size, rows, as_bits(mask))
    return store_chosen(walkers.places, size, places, as_bits(mask))


@inline
def read_nodes(words: Floats, walkers: Walkers, first: int) -> tuple[Any, Any, Any]:
    """A vector of walkers' thresholds, sources and links. `words` is a tree's nodes, each as two 64-bit words."""
    sources, links = unzip(reinterpret(gather(words[1:], walkers.places, first, LANES), np.uint32))
    return gather(words, walkers.places, first, LANES), sources, links


@inline
def items_at(array: NDArray[Any], indices: Any, mask: Any, block: Block) -> Any:
    """The items at a vector of flat indices, of which only those in `mask` need be valid."""
    store(block.indices, 0, where(mask, indices, 0))
    return gather(array, block.indices, 0, LANES)


@step
def _descend_together(words: Floats, rows: Rows, block: Block) -> None:
    unfinished, roots = block.unfinished, splat(np.uint32(0), LANES)
    n_unfinished, n_finished = len(rows), 0
    for i in range(n_unfinished):
        unfinished.rows[i], unfinished.places[i] = rows[i], 0
    while n_unfinished:
        store(unfinished.places, n_unfinished, roots)  # spare lanes must be at real nodes too
        n_kept = 0
        for first in range(0, n_unfinished, LANES):
            these, places = load(unfinished.rows, first, LANES), load(unfinished.places, first, LANES)
            thresholds, sources, links = read_nodes(words, unfinished, first)
            inside = first_lanes(n_unfinished - first)
            at_split = inside & (links != 0)
            values = items_at(block.values, sources * block.values.shape[1] + these, at_split, block)
            is_right = goes_right(values, thresholds, links)
            lefts = links & ~1
            n_finished = append_walkers(block.finished, n_finished, these, places, inside & (links == 0))
            n_kept = append_walkers(unfinished, n_kept, these, where(is_right, lefts + 2, lefts), at_split)
        n_unfinished = n_kept


@step
def _add_leaves(trees: Trees, tree: int, finished: Walkers, n_finished: int, sums: Floats) -> None:
    nodes, shares = trees.nodes[trees.starts[tree, NODES] :], trees.shares[trees.starts[tree, SHARES] :]
    for i in range(n_finished):
        row, leaf = finished.rows[i], nodes[finished.places[i] // 2]
        if leaf.source >= 0:
            sums[row, leaf.source] += leaf.value
        else:
            for index in range(~leaf.source, ~leaf.source + int(leaf.value)):
                sums[row, shares[index].output] += shares[index].value


@step
def _choose_rows(tree: int, start: int, n_rows: int, in_bag: NDArray[np.uint8], chosen: Rows) -> int:
    if not in_bag.size:
        return n_rows
    n_chosen = 0
    for row in range(n_rows):
        chosen[n_chosen] = row
        n_chosen += int64(~(in_bag[tree, (start + row) >> 3] >> ((start + row) & 7)) & 1)
    return n_chosen


@step
def _walk_tree(
    trees: Trees, words: Floats, tree: int, n_columns: int, start: int, n_rows: int, block: Block, results: Results
) -> None:
    n_recodings = trees.starts[tree + 1, RECODINGS] - trees.starts[tree, RECODINGS]
    together = n_rows >= _FEWEST_ROWS and n_recodings <= len(block.values) - n_columns
    if together:
        recode_block(trees, tree, n_columns, n_rows, block)
    n_chosen = _choose_rows(tree, start, n_rows, results.tally.in_bag, block.chosen)
    # Reading a whole tree in order is quicker than missing the cache all over it, if the rows reach most of it.
    if trees.starts[tree + 1, NODES] - trees.starts[tree, NODES] < _NODES_A_ROW * n_chosen:
        for word in range(2 * trees.starts[tree, NODES], 2 * trees.starts[tree + 1, NODES], CACHE_LINE // 8):
            prefetch(words, word)
    for first in range(0, n_chosen, _ROWS_AT_ONCE):
        rows = block.chosen[first : min(first + _ROWS_AT_ONCE, n_chosen)]
        if together:
            _descend_together(words[2 * trees.starts[tree, NODES] :], rows, block)
        else:
            _descend_singly(trees, tree, n_columns, rows, block)
        if results.tally.in_bag.size:
            reached = block.finished
            add_ballots(trees, tree, start, reached.rows[: len(rows)], reached.places, results.sums, results.tally)
        elif results.sums.size:
            _add_leaves(trees, tree, block.finished, len(rows), results.sums[start:])
        else:
            for i in range(len(rows)):
                results.leaves[start + block.finished.rows[i], tree] = block.finished.places[i] // 2


@step
def _write_entries(entries: Lines, start: int, n_rows: int, wipes: bool, values: Floats) -> None:
    for row in range(n_rows if len(entries.starts) else 0):
        for entry in range(entries.starts[start + row], entries.starts[start + row + 1]):
            values[entries.places[entry], row] = 0.0 if wipes else entries.values[entry]


@kernel
def _walk(
    layout: Layout,
    entries: Lines,
    columns: NDArray[np.int64],
    trees: Trees,
    words: Floats,
    span: tuple[int, int, int],
    block: Block,
    results: Results,
) -> None:
    """`span` is the start, the stop and the step of the blocks' rows. A sparse table has only `entries`."""
    for start in range(*span):
        n_rows = min(span[2], span[1] - start)
        for row in range(n_rows):
            block.rows[row], block.chosen[row] = start + row, row
        for first in range(0, n_rows, 128):
            for column in columns:
                read_values(layout, column, block.rows[first : min(first + 128, n_rows)], block.values[column, first:])
        _write_entries(entries, start, n_rows, False, block.values)
        for tree in range(len(trees.starts) - 1):
            _walk_tree(trees, words, tree, len(layout), start, n_rows, block, results)
        _write_entries(entries, start, n_rows, True, block.values)


class Walker:
    """Walks some trees, from any number of threads."""

    def __init__(self, trees: Trees, n_columns: int) -> None:
        self._trees, self._words = trees, trees.nodes.view(np.float64)
        self._columns = np.arange(n_columns, dtype=np.int64)
        if len(trees.nodes) < 100 * n_columns:  # few nodes may leave many columns unused
            sources = trees.nodes["source"][trees.nodes["link"] > 0]
            self._columns = np.union1d(sources[sources < n_columns], trees.recodings["column"])
        most_recodings = int(np.diff(trees.starts[:, RECODINGS]).max(initial=0))
        self._n_sources = n_columns + min(most_recodings, max(_MOST_RECODINGS, n_columns))
        depth = np.log2(1 + len(trees.nodes) / max(1, count_trees(trees)))
        self.nanoseconds_a_row = len(self._columns) + 2 * depth * count_trees(trees)

    def run(self, table: Table, start: int, stop: int, results: Results) -> None:
        is_sparse = isinstance(table, SparseTable)
        # A tree skips most rows of a tally, so it takes a longer block to pay for fetching the tree.
        most_rows = _MOST_ROWS * (4 if results.tally.in_bag.size else 1)
        n_rows = min(stop - start, most_rows, max(_FEWEST_ROWS, (500_000 << 2 * is_sparse) // self._n_sources))
        block, span = new_block(self._n_sources, n_rows, n_rows), (start, stop, n_rows)
        if isinstance(table, SparseTable):
            block, unread = (
                block._replace(values=np.zeros(block.values.shape)),
                np.empty((table.n_columns, 0), np.int64),
            )
            _walk(unread, table.by_row, self._columns[:0], self._trees, self._words, span, block, results)
        else:
            _walk(table.layout, Lines(), self._columns, self._trees, self._words, span, block, results)
