"""The rows that each tree of a forest trains on. They are drawn again when needed, never stored."""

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


@step
def draw_bag(bagging: Bagging, tree: int, counts: NDArray[np.uint16]) -> None:
    """Write how often each row is drawn."""
    key = stream_key(bagging.seed, Stream.ROWS, tree)
    if bagging.with_replacement:
        counts[:] = 0
        for draw in range(bagging.n_draws):
            counts[below(key, draw, bagging.n_rows)] += 1
    else:
        wanted = bagging.n_draws
        for row in range(bagging.n_rows):
            counts[row] = below(key, row, bagging.n_rows - row) < wanted
            wanted -= counts[row]


@kernel
def _draw_bag(bagging: Bagging, tree: int, counts: NDArray[np.uint16]) -> None:
    draw_bag(bagging, tree, counts)


def bag_counts(bagging: Bagging, tree: int) -> NDArray[np.uint16]:
    counts = np.empty(bagging.n_rows, np.uint16)
    _draw_bag(bagging, tree, counts)
    return counts
