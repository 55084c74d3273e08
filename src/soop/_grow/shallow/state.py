"""What shallow trees are grown from, and the arrays of the threads that grow one together."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.binning import Bins, Entries, bin_columns, bin_entries, has_few_entries, make_bins
from soop._data.table import Rows, Table
from soop._grow.ordering import QUEUED
from soop._runtime.compiler import kernel
from soop._runtime.memory import aligned_zeros
from soop._runtime.random import Stream, uniforms
from soop._runtime.simd import LANES
from soop._runtime.threads import Gate, run_on_ranges

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Records = NDArray[Any]

NUMBER, LEVELS, CROWDED = range(3)
"""A category with too many levels for a byte is crowded. Each tree groups its levels into ordered bins."""
MOST_BINS = 255
SCANNED_AT_ONCE = 8
COLUMNS_A_WORD = 4
WORDS_A_PANEL = 16
TALLY_STRIDE = 520  # 512 would put the same bin of every column in the same cache set

_SAMPLE_FOR_EDGES = (200_000, 2_000_000)
_HISTOGRAM_BYTES = 1 << 29

_SUMS = [(f"{side}{name}", "f8") for side in ("", "left_") for name in ("gradient", "hessian", "rows")]
FOUND = np.dtype(
    [
        ("gain", "f8"),
        *_SUMS,
        ("column", "i8"),
        ("bin", "i8"),
        ("gaps_left", "i8"),
        ("left_bins", "i8", (4,)),
        ("padding", "i8", (2,)),
    ],
    align=True,
)
"""A node's sums and its best split, in the units of the integer statistics. It fills two cache lines."""
LEAF = np.dtype(
    [
        (name, "i8")
        for name in (
            "node",
            "depth",
            "slot",
            "start",
            "size",
            "rest_start",
            "rest_size",
            "sibling",
            "direction",
            "line",
        )
    ]
    + [(name, "f8") for name in ("lowest", "highest", "step", "share", "mean", "middle")],
    align=True,
)
"""A leaf's ranges of sampled and other rows, the slot of its histogram, and its step with the bounds on it.
It was made as the right side of a split of leaf `sibling`, with `share` of the hessian and a monotone `direction`.
The larger child of a split carries on its parent's `line`."""
MEMO = np.dtype([("line", "i8")] + [(name, "f8") for name in ("gain", "mean", "sizes", "hessian")], align=True)
"""The last search of a sparse column: the leaf's line, the gain, the leaf's mean gradient, and the sums of the entries'
absolute gradients and of their hessians."""


class Interactions(NamedTuple):
    """Which columns may meet on a branch: any `most_columns` of them, or else those of one set. Empty if all may."""

    most_columns: int = 0
    starts: Integers = np.zeros(1, np.int64)  # of each set among `columns`
    columns: Integers = np.empty(0, np.int64)


class Rules(NamedTuple):
    max_leaves: int
    max_depth: int
    max_features: int
    min_leaf_rows: int
    min_leaf_hessian: float
    learning_rate: float
    max_value: float  # of a leaf, after shrinking
    min_gain: float = 0.0
    l2: float = 0.0
    subsample: float = 1.0
    monotone: NDArray[np.int8] = np.empty(0, np.int8)  # for each column; empty if none is constrained
    random_cuts: bool = False  # try one random threshold in each column
    l1: float = 0.0
    interactions: Interactions = Interactions()
    min_rows_to_split: int = 2


class Binned(NamedTuple):
    by_column: NDArray[np.uint8]
    by_row: NDArray[np.uint8]  # padded to whole words
    kinds: Integers
    n_bins: Integers  # for values; the next bin holds the gaps
    cell_starts: Integers  # each column's place in a histogram
    bins: Bins
    n_codes: Integers
    crowded: Integers
    codes: NDArray[np.int32]  # (crowded columns, rows)
    partners: Integers  # for each crowded column; changes as trees grow, like the next
    has_stood_out: NDArray[np.bool_]  # (crowded columns, codes)
    entries: Entries  # in place of `by_column` and `by_row`, which then have no columns


class Team(NamedTuple):
    """What the threads that grow one tree share."""

    gate: Gate
    statistics: NDArray[np.int32]  # each row's gradient and hessian, first as float32, then as integers
    reports: Integers  # (members, 8)
    histograms: Integers  # (slots, 2 * cells); slot 0 is for passing use
    partials: Integers  # (members, 2 * cells) if members divide the rows; empty if they divide the columns
    found: Records  # (2, members, 2): two generations, for two siblings
    level_bins: NDArray[np.uint8]  # (crowded columns, codes)
    rows: Rows  # each member's, like the next
    leaves: Records


class Duties(NamedTuple):
    """One member's part of the work, as ranges."""

    rank: int
    scored: tuple[int, int]  # the rows whose scores and statistics it keeps
    rows: tuple[int, int]  # the rows it tallies and partitions
    columns: tuple[int, int]  # the columns it searches


class Member(NamedTuple):
    """One thread's own arrays. All members make the same decisions, so each keeps its own leaves."""

    rows: Rows  # sampled rows, then the rest; each leaf owns a range of both
    spare: Rows
    sides: NDArray[np.uint16]
    tallies: Integers  # zero between uses
    leaves: Records
    splits: Records  # for each leaf
    queue: Records
    free_slots: Integers
    counters: Integers
    pool: NDArray[np.int32]
    allowed: NDArray[np.bool_]  # (2, columns)
    lineage: Integers  # (splits, 2): the node and the column of the split that made nodes 2k + 1 and 2k + 2
    on_branch: NDArray[np.bool_]  # for each column; false between uses
    level_sums: Integers
    level_scores: Floats
    level_order: NDArray[np.int32]
    bin_sides: NDArray[np.uint8]
    recodings: Integers  # for each column: the current tree's recoding of it, if it is crowded and in use
    row_cells: Integers  # for a sparse table, like the rest
    row_bins: NDArray[np.uint8]
    entry_counts: NDArray[np.int32]
    memos: Records
    trial: Records


@kernel
def _transpose(by_column: NDArray[np.uint8], start: int, stop: int, words: NDArray[np.uint32]) -> None:
    last = len(by_column) - 1
    for first in range(start, stop, 256):
        for word in range(words.shape[1]):
            column = COLUMNS_A_WORD * word
            lines = (by_column[column], by_column[min(column + 1, last)], by_column[min(column + 2, last)])
            high = by_column[min(column + 3, last)]
            for row in range(first, min(first + 256, stop)):
                words[row, word] = lines[0][row] | lines[1][row] << 8 | lines[2][row] << 16 | high[row] << 24


def bin_table(table: Table, n_codes: Integers, rows: Rows, max_bins: int, seed: int, n_threads: int) -> Binned:
    kinds = np.where(n_codes == 0, NUMBER, np.where(n_codes - 1 <= MOST_BINS, LEVELS, CROWDED))
    numeric, levels, crowded = (np.flatnonzero(kinds == kind) for kind in (NUMBER, LEVELS, CROWDED))
    # With half of the rows, a value that could fill a leaf is all but sure to be seen.
    sample, size = rows, np.clip(len(rows) // 2, *_SAMPLE_FOR_EDGES)
    if len(rows) > size:
        sample = rows[uniforms(seed, Stream.BIN_SAMPLE, len(rows)) < size / len(rows)]
    bins = make_bins(table, numeric, sample, max_bins, False, n_threads)
    n_bins = np.where(kinds == NUMBER, bins.edges.counts + 1, np.minimum(n_codes - 1, MOST_BINS))
    entries = bin_entries(table, rows, bins, n_bins) if has_few_entries(table) else Entries()
    by_column = np.zeros((table.n_columns - len(entries.zero_bins), len(rows)), np.uint8)
    bin_columns(table, numeric[: len(by_column)], rows, bins, n_bins, by_column, n_threads)
    for column in levels.tolist():
        by_column[column] = table.take_codes(np.array([column]), rows)[0]
    words = aligned_zeros((len(rows), -(-len(by_column) // COLUMNS_A_WORD)), np.uint32)
    run_on_ranges(lambda start, stop: _transpose(by_column, start, stop, words), len(rows), n_threads, 1 << 20)
    cell_starts = np.cumsum([0, *(n_bins // SCANNED_AT_ONCE + 1) * SCANNED_AT_ONCE], dtype=np.int64)
    codes = table.take_codes(crowded, rows)
    return Binned(
        by_column,
        words.view(np.uint8),
        kinds,
        n_bins,
        cell_starts,
        bins,
        n_codes,
        crowded,
        codes,
        np.zeros_like(crowded),
        np.zeros((len(crowded), n_codes[crowded].max(initial=0)), bool),
        entries,
    )


def own_copy(data: Binned, is_concurrent: bool = True) -> Binned:
    """For another fit of the same rows, since growing rewrites what concerns the crowded columns."""
    data = data._replace(partners=np.zeros_like(data.partners), has_stood_out=np.zeros_like(data.has_stood_out))
    if len(data.crowded) and is_concurrent:
        return data._replace(by_column=data.by_column.copy(), by_row=data.by_row.copy())
    return data


class Habits(NamedTuple):
    """What `Binned` has learnt of its crowded columns, with a line for each of some boosters."""

    partners: Integers
    has_stood_out: NDArray[np.bool_]


def _even_range(size: int, rank: int, n_parts: int) -> tuple[int, int]:
    return -(-size * rank // n_parts), -(-size * (rank + 1) // n_parts)


def _column_ranges(data: Binned, n_members: int, whole_words: bool) -> list[int]:
    """Cuts that give members equal work; the first always has a column."""
    n_columns, unit = len(data.kinds), COLUMNS_A_WORD if whole_words else 1
    work = data.cell_starts + np.arange(n_columns + 1) * (512 if whole_words else 16)
    cuts = np.interp(np.linspace(0, work[-1], n_members + 1)[1:-1], work, np.arange(n_columns + 1))
    return [0, *np.clip(np.round(cuts / unit) * unit, min(unit, n_columns), n_columns).astype(int).tolist(), n_columns]


def _new_member(data: Binned, rules: Rules, team: Team, rank: int) -> Member:
    n_columns, n_codes = len(data.kinds), max(int(data.n_codes.max()), MOST_BINS) + 2 * LANES
    n_sparse = len(data.entries.zero_bins)
    n_rows = len(data.by_row) if n_sparse else 0
    return Member(
        rows=team.rows[rank],
        spare=np.zeros(team.rows.shape[1], np.uint32),
        sides=np.empty(team.rows.shape[1] // LANES, np.uint16),
        tallies=aligned_zeros(min(data.by_row.shape[1] or 1, WORDS_A_PANEL * COLUMNS_A_WORD) * TALLY_STRIDE, np.int64),
        leaves=team.leaves[rank],
        splits=np.zeros(rules.max_leaves, FOUND),
        queue=np.zeros(rules.max_leaves, QUEUED),
        free_slots=np.zeros(len(team.histograms), np.int64),
        counters=aligned_zeros(8, np.int64),
        pool=np.zeros(n_columns, np.int32),
        allowed=np.ones((2, n_columns), bool),
        lineage=np.zeros((rules.max_leaves, 2), np.int64),
        on_branch=np.zeros(n_columns, bool),
        level_sums=aligned_zeros(4 * n_codes, np.int64),
        level_scores=np.zeros(n_codes),
        level_order=np.zeros((3, MOST_BINS + 2 * LANES), np.int32),
        bin_sides=np.zeros(MOST_BINS + 1 + LANES, np.uint8),
        recodings=np.zeros(n_columns, np.int64),
        row_cells=aligned_zeros(2 * n_rows, np.int64),
        row_bins=np.zeros(n_rows, np.uint8),
        entry_counts=np.zeros(n_sparse, np.int32),
        memos=np.zeros(n_sparse, MEMO),
        trial=np.zeros(1, FOUND),
    )


def new_team(
    data: Binned, rules: Rules, gate: Gate, n_members: int, by_rows: bool
) -> list[tuple[Team, Duties, Member]]:
    """The arguments of each thread of a team. They divide the rows or the columns; the trees are the same."""
    n_rows, n_lanes = len(data.by_row), 2 * int(data.cell_starts[-1]) if len(data.by_column) else 2
    by_rows = by_rows and n_members > 1 and len(data.by_column) > 0
    n_slots = 1 + min(rules.max_leaves, max(2, _HISTOGRAM_BYTES // (8 * n_lanes)))
    team = Team(
        gate,
        aligned_zeros(2 * n_rows, np.int32),
        aligned_zeros((n_members, 8), np.int64),
        aligned_zeros((n_slots, n_lanes), np.int64),
        aligned_zeros((n_members if by_rows else 0, n_lanes), np.int64),
        aligned_zeros((2, n_members, 2), FOUND),
        np.zeros(data.has_stood_out.shape, np.uint8),
        aligned_zeros((n_members, (n_rows // (n_members if by_rows else 1) // LANES + 3) * LANES), np.uint32),
        aligned_zeros((n_members, rules.max_leaves + 1), LEAF),
    )
    cuts = _column_ranges(data, n_members, whole_words=not by_rows)
    threads = []
    for rank in range(n_members):
        scored = _even_range(n_rows, rank, n_members)
        rows = scored if by_rows else (0, n_rows)
        duties = Duties(rank, scored, rows, (cuts[rank], cuts[rank + 1]))
        threads.append((team, duties, _new_member(data, rules, team, rank)))
    return threads
