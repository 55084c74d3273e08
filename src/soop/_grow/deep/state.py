"""What deep trees are grown from, and each thread's working arrays."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.binning import Bins, Entries, bin_columns, bin_entries, has_few_entries, make_bins
from soop._data.table import Rows, Table
from soop._grow.ordering import QUEUED
from soop._model.trees import UNKNOWN
from soop._runtime.memory import aligned_zeros
from soop._runtime.simd import LANES
from soop._runtime.threads import Gate, run_on_ranges

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

SQUARED_ERROR, GINI, ENTROPY, POISSON, ABSOLUTE_ERROR = range(5)
"""Those up to `GINI` are sums of squares."""
MOST_BUCKETS = 256
GROUP = 32
"""The columns whose random cuts are tried at once."""

TASK = np.dtype([(field, "i4") for field in ("node", "start", "size", "depth", "column")], align=True)
"""A node that awaits its split. `column` is -1 until a search has chosen one."""


class Rules(NamedTuple):
    criterion: int
    n_classes: int  # 0 in regression, and with several targets
    max_features: int
    max_depth: int
    min_rows_to_split: int
    min_leaf_rows: int
    max_leaves: int = 0  # 0 for no limit; with one, the best leaf is split first
    min_leaf_share: float = 0.0  # of the tree's weight
    min_gain: float = 0.0  # for each unit of the tree's weight
    hard_votes: bool = False
    balance_classes: bool = False
    exact: bool = False  # try every threshold, in double precision
    random_cuts: bool = False  # try one random threshold in each column
    keeps_strays: bool = True  # in the leaves of one numeric target, in place of their losses
    n_targets: int = 1
    split_price: float = 0.0  # in pruning, for each unit of the tree's weight
    directions: NDArray[np.int8] = np.empty(0, np.int8)  # for each column; empty if none is monotone


class Ranked(NamedTuple):
    """The training rows, sorted by class. Partitions keep that order, so each node holds one run of each class."""

    ranks: NDArray[Any]  # (columns and more, rows); each thread has its own lines for the categories
    by_row: NDArray[np.uint16]  # (rows, padded columns): the same ranks, if cuts are random
    gap: int  # the rank of a gap, above all others
    bins: Bins
    categories: Integers  # the columns that are categories
    n_codes: Integers  # for each category
    crowded: NDArray[np.bool_]  # for each category
    codes: NDArray[np.int32]  # (categories, rows)
    targets: Floats
    weights: Floats  # empty if all are 1
    places: Rows  # each row's place before sorting
    entries: Entries  # in place of `ranks` and `by_row`


class Sample(NamedTuple):
    """One tree's rows. Each node owns a range of these arrays."""

    rows: Rows
    targets: Floats
    weights: Floats


class Summary(NamedTuple):
    """The current node's rows as integers, and its runs of classes."""

    weights: NDArray[Any]
    deviations: NDArray[Any]  # from the node's mean, times the weight
    ones: NDArray[Any]
    run_starts: Integers
    run_weights: Floats


class Scan(NamedTuple):
    """The search of one column. `ranks` and `keys` have two lines, so that the best column's survive."""

    ranks: NDArray[np.int32]
    keys: NDArray[np.int32]
    cells: NDArray[Any]  # for each bucket; zero between uses
    left_weights: NDArray[Any]  # for each candidate split, like the next two
    left_sums: NDArray[Any]
    scores: NDArray[Any]
    sorting: Integers


class Cuts(NamedTuple):
    """For random cuts: the ranks by row, and for each column its range and its cut in the current node."""

    by_row: NDArray[np.uint16]  # a thread's own copy if there are categories; of a sparse table, one group at a time
    bits: Integers  # (3, groups of columns)
    lowest: NDArray[np.int32]
    spans: NDArray[np.int32]
    last_left: NDArray[np.int32]
    gaps_left: NDArray[np.int32]
    lots: NDArray[np.int32]  # the highest wins a tie


class LevelScratch(NamedTuple):
    sums: Floats  # (codes, 4): weight, weighted score, rows and weighted square
    means: Floats
    class_scores: Floats
    class_sums: Floats
    order: NDArray[np.int32]  # (3, codes)


class Condensed(NamedTuple):
    """For a sparse table: the current node, and one of its columns without the repeated zeros."""

    places: NDArray[np.int32]  # for each row, where it last was within a node
    stamps: Integers  # for each column, the key of the last small node in which it had an entry
    run_sums: Integers  # (runs, 2): the integer weight and deviation
    rows: Rows  # 0, 1, 2...
    origins: NDArray[np.int32]  # for each item, its row's place in the node, or -1 if it stands for zeros
    ranks: NDArray[Any]
    summary: Summary


class Workspace(NamedTuple):
    sample: Sample
    spare: Sample
    summary: Summary
    scan: Scan
    random_cuts: Cuts
    condensed: Condensed
    levels: LevelScratch
    bag: NDArray[np.uint16]
    column_bag: NDArray[np.uint16]
    sides: NDArray[np.uint16]
    chosen: NDArray[np.int32]  # a pool of one column, for a node that has been scored
    pool: NDArray[np.int32]  # the tree's columns, in the order of drawing
    rank_lines: Integers  # for each column, its line in `Ranked.ranks`
    sources: Integers  # for each column, what a split on it reads in the current tree
    cuts: NDArray[np.int32]  # for each split: its node, and the ranks nearest to it on each side
    fresh: NDArray[Any]
    scored: NDArray[Any]
    queue: NDArray[Any]
    gate: Gate
    progress: Floats  # trees done, with the current one's share of rows in leaves


def is_crowded(n_levels: Integers, n_rows: int, exact: bool) -> NDArray[np.bool_]:
    """Whether levels are so many and so small that a tree would learn noise from their plain means."""
    rows_each = n_rows / np.maximum(n_levels, 1)
    are_identifiers = (n_levels > 8) & (rows_each < 3) & (not exact)  # an exact tree fits any small table
    return ((n_levels > 32) & (rows_each < 100)) | are_identifiers | (n_levels >= UNKNOWN - 2)


def rank_table(
    table: Table,
    n_codes: Integers,
    rows: Rows,
    targets: NDArray[Any],
    weights: Floats | None,
    rules: Rules,
    n_threads: int,
) -> Ranked:
    """`targets` and `weights` have one value for each of `rows`."""
    places = np.arange(len(rows), dtype=np.uint32)
    if rules.n_classes:
        narrow = targets.astype(np.min_scalar_type(rules.n_classes))  # NumPy sorts short integers by radix
        places = np.argsort(narrow, kind="stable").astype(np.uint32)
    sorted_rows = rows[places]
    categories, numeric = np.flatnonzero(n_codes), np.flatnonzero(n_codes == 0)
    # Past 4,095 bins, a column's edges may take no more memory than half of its ranks.
    max_bins = len(rows) if rules.exact else min(max(len(rows) // 8, 4095), UNKNOWN - 1)
    dtype, gap = (np.uint32, 2**31 - 1) if rules.exact else (np.uint16, UNKNOWN)
    bins = make_bins(table, numeric, rows, max_bins, True, n_threads)
    gaps = np.full(table.n_columns, gap, np.int64)
    entries = bin_entries(table, sorted_rows, bins, gaps) if has_few_entries(table) else Entries()
    n_dense = table.n_columns - len(entries.zero_bins)
    ranks = np.empty((n_dense + (n_threads - 1) * len(categories), len(rows)), dtype)
    bin_columns(table, numeric[:n_dense], sorted_rows, bins, gaps, ranks, n_threads)
    by_row = aligned_zeros((len(rows), -(-max(n_dense, 1) // GROUP) * GROUP * rules.random_cuts), np.uint16)

    def transpose(start: int, stop: int) -> None:
        by_row[start:stop, : table.n_columns] = ranks[: table.n_columns, start:stop].T

    if rules.random_cuts and n_dense:
        run_on_ranges(transpose, len(rows), n_threads, longest=max(256, 200_000 // table.n_columns))
    return Ranked(
        ranks,
        by_row,
        gap,
        bins,
        categories,
        n_codes[categories],
        is_crowded(n_codes[categories] - 2, len(rows), rules.exact),
        table.take_codes(categories, sorted_rows),
        targets[places].astype(np.float64, copy=False),
        np.empty(0) if weights is None else weights[places],
        places,
        entries,
    )


def _new_cuts(data: Ranked, rules: Rules) -> Cuts:
    is_shared = not (len(data.categories) or len(data.entries.zero_bins))
    by_row, n_groups = (
        data.by_row if is_shared else data.by_row.copy(),
        -(-len(data.bins.exact) // GROUP) * rules.random_cuts,
    )
    return Cuts(by_row, np.zeros((3, n_groups), np.int64), *aligned_zeros((5, n_groups * GROUP), np.int32))


def _new_summary(size: int, n_ones: int, rules: Rules) -> Summary:
    integer = np.int64 if rules.exact else np.int32
    runs = np.zeros(rules.n_classes + 2, np.int64), np.zeros(rules.n_classes + 1)
    return Summary(aligned_zeros(size, integer), aligned_zeros(size, integer), np.ones(n_ones, integer), *runs)


def _new_condensed(data: Ranked, rules: Rules, padded: int) -> Condensed:
    n_columns = len(data.entries.zero_bins)
    size = padded if n_columns else 0
    return Condensed(
        np.zeros(size, np.int32),
        np.zeros(n_columns, np.int64),
        np.zeros((rules.n_classes + 1, 2), np.int64),
        np.arange(size, dtype=np.uint32),
        np.zeros(size, np.int32),
        np.zeros(size, data.ranks.dtype),
        _new_summary(size, size, rules),
    )


def new_workspace(data: Ranked, rules: Rules, thread: int, gate: Gate) -> Workspace:
    n_columns, n_rows, n_categories = len(data.bins.exact), len(data.targets), len(data.categories)
    integer, real = (np.int64, np.float64) if rules.exact else (np.int32, np.float32)
    padded = (n_rows // LANES + 2) * LANES
    n_candidates = 2 * (max(padded, min(4 * padded, UNKNOWN + 1)) + LANES if rules.exact else MOST_BUCKETS + LANES)
    n_codes = int(data.n_codes.max(initial=0)) + LANES
    rank_lines, sources = np.arange(n_columns, dtype=np.int64), np.arange(n_columns, dtype=np.int64)
    if thread:
        rank_lines[data.categories] = n_columns + (thread - 1) * n_categories + np.arange(n_categories)
    sample, spare = (Sample(np.zeros(padded, np.uint32), np.zeros(padded), np.zeros(padded)) for _ in range(2))
    return Workspace(
        sample,
        spare,
        _new_summary(padded, padded if rules.min_leaf_rows > 1 else 0, rules),
        Scan(
            aligned_zeros((2, padded), np.int32),
            aligned_zeros((2, padded), np.int32),
            aligned_zeros(n_candidates, integer),
            aligned_zeros(n_candidates, integer),
            aligned_zeros(n_candidates, integer),
            aligned_zeros(n_candidates, real),
            np.empty((3, max(padded, 256) if rules.exact else 0), np.int64),
        ),
        _new_cuts(data, rules),
        _new_condensed(data, rules, padded),
        LevelScratch(
            np.zeros((n_codes, 4)),
            np.zeros(n_codes),
            np.zeros(rules.n_classes),
            np.zeros((rules.n_classes, 2)),
            np.zeros((3, n_codes), np.int32),
        ),
        bag=np.empty(2 * n_rows, np.uint16),
        column_bag=np.empty(n_columns, np.uint16),
        sides=np.empty(padded // LANES, np.uint16),
        chosen=np.empty(1, np.int32),
        pool=np.empty(n_columns, np.int32),
        rank_lines=rank_lines,
        sources=sources,
        cuts=np.empty((n_rows, 3), np.int32),
        fresh=np.empty(n_rows + 1, TASK),
        scored=np.empty(2 * min(rules.max_leaves, n_rows), TASK),
        queue=np.empty(min(rules.max_leaves, n_rows), QUEUED),
        gate=gate,
        progress=aligned_zeros(1, np.float64),
    )
