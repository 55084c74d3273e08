"""Searching a leaf of a sparse table, which keeps no histograms: each column's is made when needed from its entries.

Most columns need no search. One side of any split holds only entries, so a column needs enough of them in the leaf.
And most splits take a few rows off a large leaf, where a column without entries in those rows can gain hardly more
than when it was last searched. The splits found are those of the dense form.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows
from soop._grow.shallow.search import Terms, sums_at
from soop._grow.shallow.state import SCANNED_AT_ONCE, Binned, Integers, Member
from soop._grow.shallow.statistics import as_cell
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.simd import load, splat, store


@step
def spread_column(data: Binned, column: int, out: NDArray[np.uint8]) -> None:
    """Write each row's bin."""
    entries = data.entries.by_column
    out[:] = data.entries.zero_bins[column]
    for entry in range(entries.starts[column], entries.starts[column + 1]):
        out[entries.places[entry]] = entries.values[entry]


@step
def count_entries(data: Binned, rows: Rows, counts: NDArray[np.int32]) -> None:
    entries = data.entries.by_row
    counts[:] = 0
    for row in rows:
        for entry in range(entries.starts[row], entries.starts[row + 1]):
            counts[entries.places[entry]] += 1


@step
def mark_rows(rows: Rows, statistics: NDArray[np.int32], count_bits: int, member: Member) -> Any:
    """Make `member.row_cells` hold these rows' cells and zeros elsewhere, and return their sum."""
    total = splat(0, 2)
    member.row_cells[:] = 0
    for row in rows:
        cell = as_cell(statistics, int64(row), count_bits)
        store(member.row_cells, 2 * int64(row), cell)
        total += cell
    return total


@inline
def build_histogram(
    data: Binned, column: int, total: Any, terms: Terms, member: Member, memo: Any, out: Integers
) -> bool:
    """Write a column's running sums over the marked rows, unless too few of them have an entry for any split."""
    entries, tallies, stored, sizes = data.entries.by_column, member.tallies, splat(0, 2), 0
    for entry in range(entries.starts[column], entries.starts[column + 1]):
        row, place = 2 * int64(entries.places[entry]), 2 * int64(entries.values[entry])
        cell = load(member.row_cells, row, 2)
        store(tallies, place, load(tallies, place, 2) + cell)
        stored, sizes = stored + cell, sizes + abs(member.row_cells[row])
    store(out, 0, stored)
    _, memo.hessian, n_entries = sums_at(out, 0, terms.count_bits)
    memo.sizes, zeros, running = sizes, 2 * data.entries.zero_bins[column], splat(0, 2)
    store(tallies, zeros, load(tallies, zeros, 2) + total - stored)
    for place in range(0, 2 * SCANNED_AT_ONCE * (data.n_bins[column] // SCANNED_AT_ONCE + 1), 2):
        running += load(tallies, place, 2)
        store(out, place, running)
        store(tallies, place, splat(0, 2))
    return n_entries >= terms.min_rows


@inline
def most_gain(memo: Any, mean: float, room: float) -> float:
    """What a column can gain now that its leaf has lost rows in which it has no entry.

    With `room` = H + l2 and `mean` = G / room, a side of entries with the sums g and h gains
    g² / (h + l2) - 2 mean g + mean² h + (g - mean h)² / (room - h), and neither g nor h has changed.
    """
    drift = 2 * abs(mean - memo.mean) * memo.sizes + abs(mean * mean - memo.mean * memo.mean) * memo.hessian
    excess = memo.sizes + abs(mean) * memo.hessian
    return (memo.gain + drift + excess * excess / max(room - memo.hessian, 1e-300)) * (
        1 + 1e-9
    ) + 1e-9 * mean * mean * room
