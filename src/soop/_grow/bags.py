"""The rows and columns that each tree of a forest trains on. They are drawn again when needed, never stored."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._runtime.compiler import kernel, step
from soop._runtime.random import Stream, below, stream_key

MOST_DRAWS_A_ROW = 1000  # keeps the counts within 16 bits


class Bagging(NamedTuple):
    seed: int
    n_rows: int
    n_draws: int
    with_replacement: bool
    n_columns: int
    n_column_draws: int
    columns_with_replacement: bool


def whole_table(seed: int, n_rows: int, n_columns: int) -> Bagging:
    return Bagging(seed, n_rows, n_rows, False, n_columns, n_columns, False)


@step
def _draw(key: int, n_draws: int, with_replacement: bool, counts: NDArray[np.uint16]) -> None:
    """Write how often each item is drawn."""
    if with_replacement:
        counts[:] = 0
        for draw in range(n_draws):
            counts[below(key, draw, len(counts))] += 1
    elif n_draws == len(counts):
        counts[:] = 1
    else:
        for item in range(len(counts)):
            counts[item] = below(key, item, len(counts) - item) < n_draws
            n_draws -= counts[item]


@step
def draw_bag(bagging: Bagging, tree: int, rows: NDArray[np.uint16], columns: NDArray[np.uint16]) -> None:
    _draw(stream_key(bagging.seed, Stream.ROWS, tree), bagging.n_draws, bagging.with_replacement, rows)
    key = stream_key(bagging.seed, Stream.COLUMNS, tree)
    _draw(key, bagging.n_column_draws, bagging.columns_with_replacement, columns)


@kernel
def _draw_bag(bagging: Bagging, tree: int, rows: NDArray[np.uint16], columns: NDArray[np.uint16]) -> None:
    draw_bag(bagging, tree, rows, columns)


def bag_counts(bagging: Bagging, tree: int) -> tuple[NDArray[np.uint16], NDArray[np.uint16]]:
    """How often a tree drew each row, and each column."""
    counts = np.empty(bagging.n_rows, np.uint16), np.empty(bagging.n_columns, np.uint16)
    _draw_bag(bagging, tree, *counts)
    return counts
