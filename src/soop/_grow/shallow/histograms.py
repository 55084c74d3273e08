"""Histograms of the integer statistics.

They are stored as running sums over each column's bins, which is the form that a search reads.
Running sums add and subtract like plain ones, so only a histogram built from rows is ever summed.
"""

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows
from soop._grow.shallow.state import COLUMNS_A_WORD, TALLY_STRIDE, WORDS_A_PANEL, Binned, Integers
from soop._grow.shallow.statistics import as_cell
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.memory import prefetch
from soop._runtime.simd import LANES, first_lane, load, reinterpret, splat, store

PANEL = WORDS_A_PANEL * COLUMNS_A_WORD
"""The most columns that are tallied in one pass over the rows, so that their cells stay in cache."""


@inline
def _tally_bins(bins: int, n_columns: int, cell: object, tallies: Integers, first: int) -> None:
    for k in range(n_columns):
        place = first + k * TALLY_STRIDE + 2 * (bins >> 8 * k & 255)
        store(tallies, place, load(tallies, place, 2) + cell)


@step
def _tally(
    data: Binned,
    statistics: NDArray[np.int32],
    count_bits: int,
    rows: Rows,
    size: int,
    first: int,
    stop: int,
    tallies: Integers,
) -> None:
    by_row, width = data.by_row, data.by_row.shape[1]
    n_pairs, odd_word = divmod(-(-(stop - first) // COLUMNS_A_WORD), 2)
    for i in range(size):
        ahead, row = int64(rows[i + LANES]), int64(rows[i])
        prefetch(by_row, ahead * width + first)
        prefetch(by_row, ahead * width + stop - 1)
        prefetch(statistics, 2 * ahead)
        cell, place = as_cell(statistics, row, count_bits), row * width + first
        for k in range(n_pairs):
            bins = first_lane(reinterpret(load(by_row, place + 8 * k, 8), np.int64))
            _tally_bins(bins, 8, cell, tallies, 8 * k * TALLY_STRIDE)
        if odd_word:
            bins = int64(first_lane(reinterpret(load(by_row, place + 8 * n_pairs, 4), np.uint32)))
            _tally_bins(bins, 4, cell, tallies, 8 * n_pairs * TALLY_STRIDE)


@step
def build_panel(
    data: Binned,
    statistics: NDArray[np.int32],
    count_bits: int,
    rows: Rows,
    size: int,
    first: int,
    stop: int,
    tallies: Integers,
    out: Integers,
) -> None:
    """Write the histogram of `size` rows for the columns from `first`, which starts a word, to `stop`."""
    _tally(data, statistics, count_bits, rows, size, first, stop, tallies)
    for column in range(first, stop):
        source, target = (column - first) * TALLY_STRIDE, 2 * data.cell_starts[column]
        total = splat(0, 2)
        for lane in range(0, 2 * data.cell_starts[column + 1] - target, LANES):
            for k in range(0, LANES, 2):
                total += load(tallies, source + lane + k, 2)
                store(out, target + lane + k, total)
            store(tallies, source + lane, splat(0, LANES))
    for padding in range(stop - first, -(-(stop - first) // COLUMNS_A_WORD) * COLUMNS_A_WORD):
        tallies[padding * TALLY_STRIDE : (padding + 1) * TALLY_STRIDE] = 0


@step
def add_partials(data: Binned, partials: Integers, first: int, stop: int, out: Integers) -> None:
    for lane in range(2 * data.cell_starts[first], 2 * data.cell_starts[stop], LANES):
        total = load(partials, lane, LANES)
        for member in range(1, len(partials)):
            total += load(partials, member * partials.shape[1] + lane, LANES)
        store(out, lane, total)


@inline
def subtract(data: Binned, column: int, part: Integers, whole: Integers) -> None:
    for lane in range(2 * data.cell_starts[column], 2 * data.cell_starts[column + 1], LANES):
        store(whole, lane, load(whole, lane, LANES) - load(part, lane, LANES))
