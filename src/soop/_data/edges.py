"""Where to cut a numeric column into bins.

A column with few enough distinct values gets a bin for each. Otherwise every gap between neighbouring
values is given a length, from the rows beside it and from its width, and cuts are spaced evenly along
that length. So bins hold about equal numbers of rows, yet a frequent value, a sentinel or a far tail
is not merged with its neighbours.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.sparse import SparseTable
from soop._data.table import Layout, Rows, Table, read_values
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.simd import LANES, lane_sum, load, minimum, splat, store
from soop._runtime.threads import run_on_ranges

Floats = NDArray[np.float64]

_LARGEST = sys.float_info.max
_WIDTH_SHARE = 0.05  # of the cuts, spread by value rather than by rows
_WIDE = 2.0  # a gap is wide if it is this many times the span of a bin's worth of values beside it
_READ_BLOCK = 512


@inline
def between(lower: float, upper: float, share: float) -> float:
    """A threshold that `lower` does not exceed and a greater `upper` does, about `share` of the way up."""
    middle = _LARGEST if upper == np.inf else lower * (1 - share) + upper * share
    return middle if lower <= middle < upper else lower


@kernel
def _read_columns(layout: Layout, columns: NDArray[np.int64], rows: Rows, out: Floats) -> None:
    for start in range(0, len(rows), _READ_BLOCK):
        for k in range(len(columns)):
            read_values(layout, columns[k], rows[start : start + _READ_BLOCK], out[k, start:])


@step
def _count_distinct(values: Floats, n_more_zeros: int, ends: Floats) -> int:
    """Keep one of each sorted value, without NaN, and write to `ends` the rows up to and including each."""
    n_values = len(values)
    while n_values and np.isnan(values[n_values - 1]):
        n_values -= 1
    last = 0
    for i in range(n_values):
        value, following = values[i], values[i + 1] if i + 1 < n_values else np.nan
        values[last], ends[last] = value, i + 1 + n_more_zeros * (value >= 0)
        last += value != following
    return last


@step
def _measure_gaps(values: Floats, ends: Floats, max_bins: int, lengths: Floats) -> None:
    n_gaps = len(values) - 1
    reach = max(16, n_gaps // max_bins)
    per_row = 1 / ends[n_gaps]
    # The extremes may be infinite, and their gaps are caught as wide ones.
    per_width = _WIDTH_SHARE / (values[n_gaps - 1] - values[1]) if n_gaps > 2 else 0.0
    lengths[0] = max(ends[0], ends[1] - ends[0])
    for gap in range(1, n_gaps):
        lengths[gap] = max(ends[gap] - ends[gap - 1], ends[gap + 1] - ends[gap])
    for gap in range(n_gaps):
        length = lengths[gap] * per_row + (values[gap + 1] - values[gap]) * per_width
        lengths[gap] = length if length < 1 else 1
    for gap in range(reach, n_gaps):
        is_wide = values[gap + 1] - values[gap] > _WIDE * (values[gap] - values[gap - reach])
        lengths[gap] = 1 if is_wide else lengths[gap]
    for gap in range(n_gaps - reach):
        is_wide = values[gap + 1] - values[gap] > _WIDE * (values[gap + 1 + reach] - values[gap + 1])
        lengths[gap] = 1 if is_wide else lengths[gap]
    store(lengths, n_gaps, splat(0.0, LANES))


@step
def _cut_evenly(values: Floats, lengths: Floats, max_bins: int) -> int:
    """Overwrite the start of `values` with the edges, and return their number."""
    n_gaps = len(values) - 1
    # A gap takes one cut however long it is, so lengths are capped at the spacing, which then shrinks.
    cap = spacing = 1.0
    for _ in range(20):
        cap, total = spacing, splat(0.0, LANES)
        for gap in range(0, n_gaps, LANES):
            total += minimum(load(lengths, gap, LANES), cap)
        spacing = lane_sum(total) / (max_bins - 0.02)  # so that a long last gap still gets its cut
        if spacing > 0.99 * cap:
            break
    n_edges, travelled, next_cut = 0, 0.0, spacing
    for gap in range(n_gaps):
        travelled += min(lengths[gap], cap)
        if travelled >= next_cut and n_edges < max_bins - 1:
            values[n_edges] = between(values[gap], values[gap + 1], 0.5)
            n_edges += 1
            next_cut += spacing
    return n_edges


@kernel
def _choose_edges(
    columns: Floats,
    n_more_zeros: NDArray[np.int64],
    max_bins: int,
    keep_values: bool,
    scratch: Floats,
    counts: NDArray[np.int64],
    exact: NDArray[np.bool_],
) -> None:
    """Overwrite the start of each sorted column with its edges."""
    for k in range(len(columns)):
        values = columns[k, : _count_distinct(columns[k], n_more_zeros[k], scratch[0])]
        if len(values) > max_bins:
            _measure_gaps(values, scratch[0], max_bins, scratch[1])
            counts[k] = _cut_evenly(values, scratch[1], max_bins)
        elif keep_values:
            counts[k], exact[k] = len(values), True
        else:
            counts[k] = max(0, len(values) - 1)
            for gap in range(counts[k]):
                values[gap] = between(values[gap], values[gap + 1], 0.5)


def _read_entries(matrix: Any, columns: NDArray[np.int64]) -> tuple[Floats, NDArray[np.int64]]:
    """A line for each column, with one of its zeros and its entries, filled up with NaN; and its other zeros."""
    part = matrix[:, columns]
    counts = np.diff(part.indptr).astype(np.int64)
    values = np.full((len(columns), counts.max() + 1), np.nan)
    values[:, 1:][np.arange(counts.max()) < counts[:, None]] = part.data
    values[counts < matrix.shape[0], 0] = 0
    return values, np.maximum(matrix.shape[0] - counts - 1, 0)


def find_edges(
    table: Table, columns: NDArray[np.int64], rows: Rows, max_bins: int, keep_values: bool, n_threads: int
) -> tuple[list[Floats], NDArray[np.bool_]]:
    """The edges of each of `columns`, chosen from `rows`, and which of them are exact.

    With `keep_values`, a column that has a bin for each value is exact: its edges are the values
    themselves, so that a threshold can later be put midway between any two.
    """
    edges: list[Floats] = [np.empty(0)] * len(columns)
    counts, exact = np.zeros(len(columns), np.int64), np.zeros(len(columns), bool)
    sparse = table.in_rows(rows).by_column if isinstance(table, SparseTable) else None
    most_values = len(rows) if sparse is None else int(np.diff(sparse.indptr).max()) + 1

    def find(start: int, stop: int) -> None:
        if sparse is None:
            values, n_more_zeros = np.empty((stop - start, len(rows))), np.zeros(stop - start, np.int64)
            _read_columns(table.layout, columns[start:stop], rows, values)
        else:
            values, n_more_zeros = _read_entries(sparse, columns[start:stop])
        values.sort(axis=1)
        scratch = np.empty((2, values.shape[1] + LANES))
        _choose_edges(values, n_more_zeros, max_bins, keep_values, scratch, counts[start:stop], exact[start:stop])
        edges[start:stop] = [column[:count].copy() for column, count in zip(values, counts[start:stop], strict=True)]

    n_threads = min(n_threads, max(2, len(columns) // 6))  # each holds as much as six columns of float32
    # Neighbouring columns of a row-major table share cache lines, so several are read at once.
    run_on_ranges(find, len(columns), n_threads, longest=max(1, 800_000 // most_values))
    return edges, exact
