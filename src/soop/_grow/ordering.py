"""Priority queues, ranks and random draws, in arrays that the caller owns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._runtime.compiler import inline, step
from soop._runtime.random import below
from soop._runtime.simd import LANES, load, splat, store, where

QUEUED = np.dtype([("priority", "f8"), ("item", "i8")], align=True)


@inline
def _put(queue: NDArray[Any], place: int, priority: float, item: int) -> None:
    queue[place].priority, queue[place].item = priority, item


@step
def push(queue: NDArray[Any], size: int, priority: float, item: int) -> None:
    """Add to a binary heap that holds `size` items."""
    place = size
    while place and queue[(place - 1) >> 1].priority < priority:
        parent = (place - 1) >> 1
        _put(queue, place, queue[parent].priority, queue[parent].item)
        place = parent
    _put(queue, place, priority, item)


@step
def pop(queue: NDArray[Any], size: int) -> int:
    """Take the item of the highest priority from a heap that holds `size` items."""
    first, last = queue[0].item, size - 1
    priority, item = queue[last].priority, queue[last].item
    place, child = 0, 1
    while child < last:
        child += child + 1 < last and queue[child + 1].priority > queue[child].priority
        if queue[child].priority <= priority:
            break
        _put(queue, place, queue[child].priority, queue[child].item)
        place, child = child, 2 * child + 1
    _put(queue, place, priority, item)
    return first


@inline
def count_smaller(values: NDArray[Any], size: int, out: NDArray[np.int32]) -> None:
    """For each of the first `size` values, how many of them are smaller. Quadratic, but free of branches."""
    for first in range(0, size, LANES):
        these, counts = load(values, first, LANES), splat(np.int32(0), LANES)
        for other in range(size):
            counts = where(these > values[other], counts + 1, counts)
        store(out, first, counts)


@step
def rank_apart(values: NDArray[np.float64], size: int, out: NDArray[np.int32], taken: NDArray[np.int32]) -> None:
    """Give the first `size` values the ranks below `size`, ties in their present order."""
    count_smaller(values, size, out)
    taken[:size] = 0
    for i in range(size):
        tied = out[i]
        out[i] += taken[tied]
        taken[tied] += 1


@step
def spread_evenly(scores: NDArray[np.float64], gap: int, out: NDArray[Any]) -> None:
    """Fill `out` with the scores scaled to the integers below `gap`, and with `gap` for NaN."""
    lowest, highest = np.inf, -np.inf
    for score in scores[: len(out)]:
        lowest, highest = score if score < lowest else lowest, score if score > highest else highest
    scale = (gap - 1) / max(highest - lowest, 1e-300)
    for i in range(len(out)):
        out[i] = gap if np.isnan(scores[i]) else int((scores[i] - lowest) * scale + 0.5)


@inline
def draw_next(pool: NDArray[np.int32], n_drawn: int, key: int) -> int:
    """Draw without replacement: move a random one of the items from `n_drawn` on to that place, and return it."""
    pick = n_drawn + below(key, n_drawn, len(pool) - n_drawn)
    pool[n_drawn], pool[pick] = pool[pick], pool[n_drawn]
    return pool[n_drawn]
