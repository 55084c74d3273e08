"""The working arrays of what few trees need: several targets, the rarer criteria, monotone columns and pruning.

The grower takes them as one argument, which is None for a plain tree. Numba then drops each branch that
tests for it, so plain trees pay nothing for them, at run time or when compiling.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._grow.deep.state import ABSOLUTE_ERROR, GROUP, POISSON, Floats, Integers, Rules, Workspace
from soop._grow.ordering import QUEUED
from soop._model.trees import Trees, room_for_trees
from soop._runtime.memory import aligned_zeros

_CURRENT = np.dtype([("n_varying", "i8"), *((field, "f8") for field in ("lowest", "highest", "slope"))], align=True)
"""Of the node being searched: how many lines vary in it, the bounds on its children's values, and what a ratio of
a channel to its weight is multiplied by to give a value."""


class Lines(NamedTuple):
    """Targets as lines of numbers. A column of labels has a line of zeros and ones for each of its classes."""

    values: Floats  # (lines, rows); no lines for a lone column of labels, which has runs
    class_starts: Integers  # the first line of each column of labels, and one past the last; empty for numbers
    centres: Floats  # each line's mean or median in the current node
    varying: Integers  # the lines that are not constant in it, which are its channels
    channels: NDArray[Any]  # (channels, rows): as `Summary.deviations`
    channel_totals: Integers


class Medians(NamedTuple):
    queue: NDArray[Any]
    ranks: NDArray[np.int32]  # (lines, rows): of the current node's targets, with no ties
    ordered: Floats  # (lines, rows): those targets by rank
    weights: Integers  # a Fenwick tree over the ranks
    sums: Floats  # another, of weight times target
    firsts: NDArray[np.int32]  # for each bucket, its first row or -1
    nexts: NDArray[np.int32]  # for each row, the next in its bucket or -1
    gains: Floats  # for each candidate split
    sides: Floats  # (2, candidates): the medians on the left and on the right


class Pruning(NamedTuple):
    stubs: Trees  # every node of the current tree, as the leaf that it would be
    worths: Floats  # for each node
    numbers: Integers  # for each node, its index after pruning or -1


class Options(NamedTuple):
    lines: Lines
    medians: Medians
    pruning: Pruning
    directions: NDArray[np.int8]  # for each column and some more; empty if none is monotone
    bounds: Floats  # (nodes, 2): the lowest and highest value that each may have
    current: NDArray[Any]  # one item


def needs_options(rules: Rules) -> bool:
    is_rare = rules.criterion in (POISSON, ABSOLUTE_ERROR)
    return is_rare or rules.n_targets > 1 or len(rules.directions) > 0 or rules.split_price > 0


def _new_medians(n_lines: int, n_rows: int, n_candidates: int) -> Medians:
    return Medians(
        np.empty(n_rows, QUEUED),
        np.empty((n_lines, n_rows), np.int32),
        np.empty((n_lines, n_rows)),
        np.empty(n_rows + 1, np.int64),
        np.empty(n_rows + 1),
        np.empty(n_candidates, np.int32),
        np.empty(n_rows, np.int32),
        np.empty(n_candidates),
        np.zeros((2, n_candidates)),
    )


def new_options(values: Floats, class_starts: Integers, rules: Rules, work: Workspace, n_nodes: int) -> Options:
    """For trees of up to `n_nodes` nodes."""
    n_lines, integers = len(values), work.summary.weights
    channels = aligned_zeros((n_lines, len(integers)), integers.dtype.type)
    has_medians, is_monotone = rules.criterion == ABSOLUTE_ERROR, len(rules.directions) > 0
    n_stubs, n_outputs = n_nodes * (rules.split_price > 0), n_lines or rules.n_classes
    stubs = room_for_trees(1, (n_stubs, 0, 0, n_stubs * n_outputs))
    return Options(
        Lines(
            values, class_starts, np.zeros(n_lines), np.zeros(n_lines, np.int64), channels, np.zeros(n_lines, np.int64)
        ),
        _new_medians(n_lines, len(integers) * has_medians, len(work.scan.scores) * has_medians),
        Pruning(stubs, np.empty(n_stubs), np.empty(n_stubs, np.int64)),
        np.pad(rules.directions, (0, GROUP * is_monotone)),
        np.tile([-np.inf, np.inf], (n_nodes * is_monotone, 1)),
        np.zeros(1, _CURRENT),
    )
