"""A table's training rows as small integers."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.edges import between, find_edges
from soop._data.search import Edges, find_bins, pack_edges
from soop._data.sparse import Lines, SparseTable, lines_of
from soop._data.table import Layout, Rows, Table, read_values
from soop._runtime.compiler import inline, kernel
from soop._runtime.threads import run_on_ranges

_ROW_BLOCK = 1024
_COLUMN_BLOCK = 32


class Bins(NamedTuple):
    """How each column was cut. A category has no edges."""

    edges: Edges
    exact: NDArray[np.bool_]


class Entries(NamedTuple):
    """The training rows of a table that is mostly zeros; all empty for any other."""

    by_column: Lines = Lines(values=np.empty(0, np.int32))  # with bins for values
    by_row: Lines = Lines()
    zero_bins: NDArray[np.int32] = np.empty(0, np.int32)


def make_bins(
    table: Table, numeric: NDArray[np.int64], rows: Rows, max_bins: int, keep_values: bool, n_threads: int
) -> Bins:
    """Bins for the `numeric` columns; see `find_edges`."""
    found, exact = find_edges(table, numeric, rows, max_bins, keep_values, n_threads)
    lists = [np.empty(0)] * table.n_columns
    for column, edges in zip(numeric.tolist(), found, strict=True):
        lists[column] = edges
    all_exact = np.zeros(table.n_columns, bool)
    all_exact[numeric] = exact
    return Bins(pack_edges(lists), all_exact)


@inline
def threshold_between(bins: Bins, column: int, last_left: int, first_right: int, share: float) -> float:
    """A value in the column's own units that parts two bins, `share` of the way across what lies between."""
    start = bins.edges.starts[column, 0]
    upper = first_right if bins.exact[column] else first_right - 1
    return between(bins.edges.values[start + last_left], bins.edges.values[start + upper], share)


@kernel
def _bin_rows(
    layout: Layout,
    columns: NDArray[np.int64],
    rows: Rows,
    edges: Edges,
    gap_bins: NDArray[np.int64],
    span: tuple[int, int],
    values: NDArray[np.float64],
    out: NDArray[Any],
) -> None:
    for first in range(0, len(columns), _COLUMN_BLOCK):
        for start in range(span[0], span[1], _ROW_BLOCK):
            block = rows[start : min(start + _ROW_BLOCK, span[1])]
            for column in columns[first : first + _COLUMN_BLOCK]:
                read_values(layout, column, block, values)
                find_bins(edges, column, values[: len(block)], gap_bins[column], out[column, start:])


def bin_columns(
    table: Table,
    numeric: NDArray[np.int64],
    rows: Rows,
    bins: Bins,
    gap_bins: NDArray[np.int64],
    out: NDArray[Any],
    n_threads: int,
) -> None:
    """For each `numeric` column, set `out[column, i]` to the bin of `rows[i]`."""

    def bin_span(start: int, stop: int) -> None:
        _bin_rows(table.layout, numeric, rows, bins.edges, gap_bins, (start, stop), np.empty(_ROW_BLOCK), out)

    run_on_ranges(bin_span, len(rows), n_threads, longest=max(_ROW_BLOCK, 20_000_000 // max(len(numeric), 1)))


@kernel
def _bin_entries(columns: Lines, edges: Edges, gap_bins: NDArray[np.int64], out: NDArray[np.int32]) -> None:
    for column in range(len(gap_bins)):
        start, stop = columns.starts[column], columns.starts[column + 1]
        find_bins(edges, column, columns.values[start:stop], gap_bins[column], out[start:])


def has_few_entries(table: Table) -> bool:
    return isinstance(table, SparseTable) and table.is_mostly_zeros


def bin_entries(table: Table, rows: Rows, bins: Bins, gap_bins: NDArray[np.int64]) -> Entries:
    """Rows are numbered by their places in `rows`."""
    assert isinstance(table, SparseTable)
    table, n_columns = table.in_rows(rows), table.n_columns
    columns, zeros = (
        lines_of(table.by_column),
        Lines(np.arange(n_columns + 1, dtype=np.int64), values=np.zeros(n_columns)),
    )
    found, zero_bins = np.empty(len(columns.values), np.int32), np.empty(n_columns, np.int32)
    _bin_entries(columns, bins.edges, gap_bins, found)
    _bin_entries(zeros, bins.edges, gap_bins, zero_bins)
    return Entries(columns._replace(values=found), table.by_row._replace(values=np.empty(0)), zero_bins)
