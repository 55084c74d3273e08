"""The rows of one table that share the most leaves with each row of another, a piece of each at a time."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Table
from soop._model.model import Model
from soop._runtime.compiler import inline, kernel
from soop._runtime.simd import LANES, count_true, load
from soop._runtime.threads import run_on_ranges, threads_for

Leaves = NDArray[np.int32]
Integers = NDArray[np.int64]

_LEAVES_AT_ONCE = 1 << 22
_QUERIES_AT_ONCE = 64  # their leaves stay in the cache while the candidates pass by


class Nearest(NamedTuple):
    """Of shape (queries, neighbours), nearest first; in a tie, the earlier row."""

    rows: Integers
    n_shared: Integers


@inline
def _count_shared(first: Leaves, second: Leaves) -> int:
    n_whole, count = len(first) // LANES * LANES, 0
    for tree in range(0, n_whole, LANES):
        count += count_true(load(first, tree, LANES) == load(second, tree, LANES))
    for tree in range(n_whole, len(first)):
        count += first[tree] == second[tree]
    return count


@kernel
def _offer(candidates: Leaves, first_row: int, queries: Leaves, barred: Integers, nearest: Nearest) -> None:
    last = nearest.rows.shape[1] - 1
    for candidate in range(len(candidates)):
        for query in range(len(queries)):
            count = _count_shared(candidates[candidate], queries[query])
            rows, n_shared = nearest.rows[query], nearest.n_shared[query]
            if count > n_shared[last] and first_row + candidate != barred[query]:
                place = last
                while place and n_shared[place - 1] < count:
                    rows[place], n_shared[place] = rows[place - 1], n_shared[place - 1]
                    place -= 1
                rows[place], n_shared[place] = first_row + candidate, count


def find_nearest(
    model: Model, candidates: Table, queries: Table, barred: Integers, n_neighbours: int, n_jobs: int | None
) -> Nearest:
    """`barred` is, for each query, a candidate that may not be its neighbour, or -1."""
    nearest = Nearest(*np.full((2, queries.n_rows, n_neighbours), -1, np.int64))
    size = max(1, _LEAVES_AT_ONCE // model.n_trees)

    def leaves_from(table: Table, start: int) -> Leaves:
        return model.leaves(table.take(slice(start, start + size)), n_jobs)

    def compare(offered: Leaves, first_row: int, asked: Leaves, first_query: int) -> None:
        def offer(start: int, stop: int) -> None:
            own = slice(first_query + start, first_query + stop)
            _offer(offered, first_row, asked[start:stop], barred[own], Nearest(*(part[own] for part in nearest)))

        run_on_ranges(offer, len(asked), threads_for(offered.size * len(asked) / LANES, n_jobs), _QUERIES_AT_ONCE)

    for first_query in range(0, queries.n_rows, size):
        asked = leaves_from(queries, first_query)
        for first_row in range(0, candidates.n_rows, size):
            compare(leaves_from(candidates, first_row), first_row, asked, first_query)
    return nearest
