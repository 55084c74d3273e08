"""How much one tree's error rises when a group of columns is shuffled, for all groups in one walk.

Rows come in a random order, and each borrows the shuffled values from the next. A row goes down the tree once. At each
split it also tests the borrowed value, and the first time that a group's value would go the other way, a *fork* is
noted at the other child. Only the forks are walked again, from there. As in prediction, a vector of rows moves down
one level in each pass, so that their cache misses overlap.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Layout, Rows, Table, read_values
from soop._model.model import Floats, Model
from soop._model.trees import NODES, RECODINGS, SHARES, Trees, goes_right
from soop._model.verdicts import verdict_in
from soop._model.walk import Block, Walkers, append_walkers, items_at, new_block, read_nodes, recode_block
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.simd import LANES, first_lanes, load, splat, store, where

# A walker is known by one number: its group, then its row of the block in these low bits.
_ROW_BITS = 9
_ROW_MASK = (1 << _ROW_BITS) - 1
_MOST_ROWS = _ROW_MASK  # one more row lends its values to the last
_CELLS_A_BLOCK = 500_000
_FORKS_AT_ONCE = 2048


class Judge(NamedTuple):
    targets: Floats  # for each row of the table: a number, or the code of a class
    n_classes: int
    counts_mistakes: bool  # rather than squared errors


class _Work(NamedTuple):
    block: Block
    groups: Rows  # for each source: its group, shifted past the row bits
    is_plain: NDArray[np.bool_]  # one item: whether each source is the group of its own number, which saves a gather
    is_read: NDArray[np.bool_]  # for each column
    has_forked: NDArray[np.uint8]  # (groups, rows of the block)
    strays: Walkers  # those whose borrowed value went the other way in this pass
    forks: Walkers
    targets: Floats  # for each row of the block
    errors: Floats  # for each row of the block, with nothing shuffled


@step
def _keep_first_strays(n_strays: int, n_forks: int, work: _Work) -> int:
    for i in range(n_strays):
        walker = work.strays.rows[i]
        work.forks.rows[n_forks], work.forks.places[n_forks] = walker, work.strays.places[i]
        n_forks += 1 - int64(work.has_forked[walker >> _ROW_BITS, walker & _ROW_MASK])
        work.has_forked[walker >> _ROW_BITS, walker & _ROW_MASK] = 1
    return n_forks


@inline
def _descend(words: Floats, walkers: Walkers, n_walkers: int, are_forks: bool, work: _Work) -> int:
    """Take walkers to their leaves, into `block.finished`, and return the number of forks noted on the way."""
    block, unfinished, is_plain = work.block, work.block.unfinished, work.is_plain[0]
    for i in range(n_walkers):
        unfinished.rows[i], unfinished.places[i] = walkers.rows[i], walkers.places[i]
    n_finished = n_forks = 0
    while n_walkers:
        store(unfinished.places, n_walkers, splat(np.uint32(0), LANES))  # spare lanes must be at real nodes too
        n_kept = n_strays = 0
        for first in range(0, n_walkers, LANES):
            these, places = load(unfinished.rows, first, LANES), load(unfinished.places, first, LANES)
            thresholds, sources, links = read_nodes(words, unfinished, first)
            inside = first_lanes(n_walkers - first)
            at_split, lefts = inside & (links != 0), links & ~1
            groups = sources << _ROW_BITS if is_plain else items_at(work.groups, sources, at_split, block)
            cells = sources * block.values.shape[1] + (these & _ROW_MASK)
            if are_forks:
                cells = where(groups == (these & ~_ROW_MASK), cells + 1, cells)
            values = items_at(block.values, cells, at_split, block)
            children = where(goes_right(values, thresholds, links), lefts + 2, lefts)
            if not are_forks:
                borrowed = items_at(block.values, cells + 1, at_split, block)
                others = where(goes_right(borrowed, thresholds, links), lefts + 2, lefts)
                is_astray = at_split & (others != children)
                n_strays = append_walkers(work.strays, n_strays, groups | these, others, is_astray)
            n_finished = append_walkers(block.finished, n_finished, these, places, inside & (links == 0))
            n_kept = append_walkers(unfinished, n_kept, these, children, at_split)
        n_walkers, n_forks = n_kept, _keep_first_strays(n_strays, n_forks, work)
    return n_forks


@inline
def _error_in(leaf: Any, shares: NDArray[Any], target: float, judge: Judge) -> float:
    """For classes, a squared error is half the squared distance of the probabilities from the truth."""
    if judge.counts_mistakes or (judge.n_classes > 2 and leaf.source >= 0):
        return (verdict_in(leaf, shares, judge.n_classes, 0.5) != target) * 1.0
    if judge.n_classes <= 2:
        return (leaf.value - target) ** 2 if judge.n_classes != 1 else 0.0
    error = 0.5
    for index in range(~leaf.source, ~leaf.source + int(leaf.value)):
        error += shares[index].value * (shares[index].value / 2 - (shares[index].output == target) * 1.0)
    return error


@step
def _note_sources(trees: Trees, tree: int, group_of: Rows, work: _Work) -> None:
    n_columns = len(group_of)
    work.is_plain[0] = trees.starts[tree, RECODINGS] == trees.starts[tree + 1, RECODINGS]
    for column in range(n_columns):
        work.groups[column], work.is_read[column] = group_of[column] << _ROW_BITS, False
        work.is_plain[0] &= group_of[column] == column
    for node in trees.nodes[trees.starts[tree, NODES] : trees.starts[tree + 1, NODES]]:
        work.is_read[node.source if (node.link != 0) & (node.source < n_columns) else n_columns] = True
    recodings = trees.recodings[trees.starts[tree, RECODINGS] : trees.starts[tree + 1, RECODINGS]]
    for number in range(len(recodings)):
        work.groups[n_columns + number] = work.groups[recodings[number].column]
        work.is_read[recodings[number].column] = True


@step
def _add_block(trees: Trees, words: Floats, tree: int, n_rows: int, judge: Judge, work: _Work, rises: Floats) -> None:
    nodes, shares = trees.nodes[trees.starts[tree, NODES] :], trees.shares[trees.starts[tree, SHARES] :]
    words, finished, forks = words[2 * trees.starts[tree, NODES] :], work.block.finished, work.forks
    for row in range(n_rows):
        work.strays.rows[row], work.strays.places[row] = row, 0
    n_forks = _descend(words, work.strays, n_rows, False, work)
    for i in range(n_rows):
        row = finished.rows[i]
        work.errors[row] = _error_in(nodes[finished.places[i] // 2], shares, work.targets[row], judge)
    for first in range(0, n_forks, _FORKS_AT_ONCE):
        count = min(_FORKS_AT_ONCE, n_forks - first)
        _descend(words, Walkers(forks.rows[first:], forks.places[first:]), count, True, work)
        for i in range(count):
            group, row = finished.rows[i] >> _ROW_BITS, finished.rows[i] & _ROW_MASK
            error = _error_in(nodes[finished.places[i] // 2], shares, work.targets[row], judge)
            rises[group] += error - work.errors[row]
            work.has_forked[group, row] = 0


@kernel
def _add_rises(
    layout: Layout,
    trees: Trees,
    words: Floats,
    tree: int,
    ring: Rows,
    group_of: Rows,
    judge: Judge,
    work: _Work,
    rises: Floats,
) -> None:
    """`ring` is the rows, and then the first of them again."""
    _note_sources(trees, tree, group_of, work)
    for start in range(0, len(ring) - 1, len(work.errors)):
        rows = ring[start : start + len(work.errors) + 1]
        for column in range(len(layout)):
            if work.is_read[column]:
                read_values(layout, column, rows, work.block.values[column])
        recode_block(trees, tree, len(layout), len(rows), work.block)
        for row in range(len(rows) - 1):
            work.targets[row] = judge.targets[rows[row]]
        _add_block(trees, words, tree, len(rows) - 1, judge, work, rises)


class Shuffler:
    """Scores the trees of a forest with shuffled columns, from any number of threads."""

    def __init__(self, model: Model, table: Table, group_of: NDArray[np.intp], judge: Judge) -> None:
        """`group_of` numbers each column's group, from 0."""
        self._trees, self._table, self._judge = model.trees, table, judge
        self._group_of, self._n_groups = group_of.astype(np.uint32), int(group_of.max()) + 1
        self._work: dict[int, _Work] = {}

    def _new_work(self) -> _Work:
        n_sources = self._table.n_columns + int(np.diff(self._trees.starts[:, RECODINGS]).max())
        n_rows = min(_MOST_ROWS, max(LANES, _CELLS_A_BLOCK // n_sources))
        return _Work(
            block=new_block(n_sources, n_rows + 1, _FORKS_AT_ONCE),
            groups=np.zeros(n_sources, np.uint32),
            is_plain=np.zeros(1, bool),
            is_read=np.zeros(self._table.n_columns + 1, bool),  # the spare item saves a branch
            has_forked=np.zeros((self._n_groups, n_rows), np.uint8),
            strays=Walkers(*np.empty((2, n_rows + LANES), np.uint32)),
            forks=Walkers(*np.empty((2, self._n_groups * n_rows + 1), np.uint32)),
            targets=np.empty(n_rows),
            errors=np.empty(n_rows),
        )

    def rises(self, tree: int, rows: NDArray[np.intp], thread: int) -> Floats:
        """For each group, the rise in a tree's mean error on `rows` when each takes its values from the next."""
        if thread not in self._work:
            self._work[thread] = self._new_work()
        trees, ring, total = self._trees, np.append(rows, rows[0]).astype(np.uint32), np.zeros(self._n_groups)
        words, work = trees.nodes.view(np.float64), self._work[thread]
        _add_rises(self._table.layout, trees, words, tree, ring, self._group_of, self._judge, work, total)
        return total / len(rows)
