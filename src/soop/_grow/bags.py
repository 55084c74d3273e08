"""The rows and columns that each tree of a forest trains on. They are drawn again when needed, never stored."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._runtime.compiler import kernel, step
from soop._runtime.random import Stream, below, mix, stream_key

Counts = NDArray[np.uint16]

MOST_DRAWS_A_ROW = 1000  # keeps the counts within 16 bits


class Bagging(NamedTuple):
    """What is drawn is *units*: rows, or whole groups of rows. Each stratum is a range of units with its own draws."""

    seed: int
    n_rows: int
    units: NDArray[np.int32]  # for each row; empty if each row is the unit of its own number
    strata: NDArray[np.int64]  # (strata, 2): the number of units and of draws
    with_replacement: bool
    n_columns: int
    n_column_draws: int
    columns_with_replacement: bool

    @property
    def leaves_rows_out(self) -> bool:
        return self.with_replacement or bool((self.strata[:, 1] < self.strata[:, 0]).any())

    @property
    def most_rows(self) -> int:
        """That one bag can hold, without counting repeats."""
        return self.n_rows if len(self.units) else int(self.strata.min())


def whole_table(seed: int, n_rows: int, n_columns: int) -> Bagging:
    strata = np.array([[n_rows, n_rows]], np.int64)
    return Bagging(seed, n_rows, np.empty(0, np.int32), strata, False, n_columns, n_columns, False)


@step
def _draw(key: int, n_draws: int, with_replacement: bool, counts: Counts) -> None:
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
def draw_bag(bagging: Bagging, tree: int, rows: Counts, columns: Counts) -> None:
    """`rows` needs room for the rows' counts and, after them, for one more count for each item of `units`."""
    key, of_units, first = stream_key(bagging.seed, Stream.ROWS, tree), rows[len(bagging.units) :], 0
    for stratum in range(len(bagging.strata)):
        size, n_draws = bagging.strata[stratum, 0], bagging.strata[stratum, 1]
        _draw(key, n_draws, bagging.with_replacement, of_units[first : first + size])
        key, first = mix(key, -1), first + size
    for row in range(len(bagging.units)):
        rows[row] = of_units[bagging.units[row]]
    key = stream_key(bagging.seed, Stream.COLUMNS, tree)
    _draw(key, bagging.n_column_draws, bagging.columns_with_replacement, columns)


@kernel
def _draw_bag(bagging: Bagging, tree: int, rows: Counts, columns: Counts) -> None:
    draw_bag(bagging, tree, rows, columns)


def bag_counts(bagging: Bagging, tree: int) -> tuple[Counts, Counts]:
    """How often a tree drew each row, and each column."""
    rows, columns = np.empty(bagging.n_rows + len(bagging.units), np.uint16), np.empty(bagging.n_columns, np.uint16)
    _draw_bag(bagging, tree, rows, columns)
    return rows[: bagging.n_rows], columns


def column_counts(bagging: Bagging, tree: int) -> Counts:
    return bag_counts(bagging._replace(n_rows=0, units=np.empty(0, np.int32), strata=np.empty((0, 2), np.int64)), tree)[
        1
    ]
