"""The best split of one column, from its histogram. All quantities are in the units of the integer statistics."""

from typing import Any, NamedTuple

import numpy as np

from soop._grow.ordering import rank_apart
from soop._grow.shallow.state import LEVELS, NUMBER, SCANNED_AT_ONCE, Binned, Floats, Integers, Member
from soop._grow.smoothing import FEWEST_ROWS
from soop._runtime.compiler import inline, step
from soop._runtime.maths import small_integers_as_floats
from soop._runtime.simd import LANES, largest, load, maximum, minimum, pack, ramp, smallest, splat, store, unzip, where

_SMOOTHING_ROWS = 10


class Terms(NamedTuple):
    """The rules of one tree, scaled like its statistics."""

    count_bits: int
    min_rows: float
    min_hessian: float
    min_gain: float
    l1: float
    l2: float
    mean_square: float
    is_constrained: bool
    is_plain: bool  # whether every cut is tried, and gains by the plain formula


class Sums(NamedTuple):
    gradient: Any
    hessian: Any
    rows: Any


@inline
def sums_at(cells: Integers, cell: int, count_bits: int) -> Sums:
    packed = cells[2 * cell + 1]
    return Sums(float(cells[2 * cell]), float(packed >> count_bits), float(packed & ((1 << count_bits) - 1)))


@inline
def _difference(whole: Sums, part: Sums) -> Sums:
    return Sums(whole.gradient - part.gradient, whole.hessian - part.hessian, whole.rows - part.rows)


@inline
def newton_step(gradient: float, hessian: float, terms: Terms, leaf: Any) -> float:
    pull = min(max(gradient, -terms.l1), terms.l1) - gradient if terms.l1 > 0 else -gradient
    return min(max(pull / (hessian + terms.l2), leaf.lowest), leaf.highest)


@inline
def _newton_steps(sums: Sums, terms: Terms, leaf: Any) -> Any:
    """`newton_step` in each lane."""
    pull = minimum(maximum(sums.gradient, -terms.l1), terms.l1) - sums.gradient
    return minimum(maximum(pull / (sums.hessian + terms.l2), leaf.lowest), leaf.highest)


@inline
def _benefit(sums: Sums, change: Any, size: Any, terms: Terms) -> Any:
    """Twice the fall in the loss's penalised quadratic model when the rows' scores make a `change` of this `size`."""
    return (-2 * sums.gradient - (sums.hessian + terms.l2) * change) * change - 2 * terms.l1 * size


@inline
def _score_splits(left: Sums, right: Sums, terms: Terms, leaf: Any, direction: int) -> Any:
    """The benefit of each lane's two sides together, or -1 where the rules forbid the split."""
    allowed = (minimum(left.rows, right.rows) >= terms.min_rows) & (
        minimum(left.hessian, right.hessian) >= terms.min_hessian
    )
    if terms.is_constrained | (terms.l1 > 0):
        left_step, right_step = _newton_steps(left, terms, leaf), _newton_steps(right, terms, leaf)
        scores = _benefit(left, left_step, maximum(left_step, 0 - left_step), terms)
        scores += _benefit(right, right_step, maximum(right_step, 0 - right_step), terms)
        return where(allowed & ((right_step - left_step) * direction >= 0), scores, -np.inf)
    left_hessian, right_hessian = left.hessian + terms.l2, right.hessian + terms.l2
    joined = left.gradient * left.gradient * right_hessian + right.gradient * right.gradient * left_hessian
    return where(allowed, joined / (left_hessian * right_hessian), -np.inf)


@inline
def _scan(
    cells: Integers,
    span: tuple[int, int],
    handicaps: Floats,
    extra: Sums,
    total: Sums,
    terms: Terms,
    leaf: Any,
    direction: int,
    to_beat: float,
) -> tuple[float, int]:
    """The best score of sending `extra` and a running sum in `span` left and, if above `to_beat`, its first cell."""
    best, best_start = splat(-np.inf, SCANNED_AT_ONCE), splat(np.int32(0), SCANNED_AT_ONCE)
    for start in range(span[0] & -SCANNED_AT_ONCE, span[1], SCANNED_AT_ONCE):
        gradients, packed = unzip(load(cells, 2 * start, LANES))
        left = Sums(
            small_integers_as_floats(gradients) + extra.gradient,
            small_integers_as_floats(packed >> terms.count_bits) + extra.hessian,
            small_integers_as_floats(packed & ((1 << terms.count_bits) - 1)) + extra.rows,
        )
        scores = _score_splits(left, _difference(total, left), terms, leaf, direction)
        if len(handicaps):
            scores -= load(handicaps, start, SCANNED_AT_ONCE)
        if span[1] == span[0] + 1:
            scores = where(ramp(start, SCANNED_AT_ONCE) == span[0], scores, -np.inf)
        best_start = where(scores > best, start, best_start)
        best = maximum(scores, best)
    score = largest(best)
    if score <= to_beat:
        return score, 0
    return score, smallest(where(best == score, best_start + ramp(0, SCANNED_AT_ONCE), span[1]))


_NOTHING = Sums(0.0, 0.0, 0.0)


@inline
def _record(found: Any, gain: float, column: int, last_bin: int, left: Sums, gaps_left: bool) -> None:
    found.gain, found.column, found.bin, found.gaps_left = gain, column, last_bin, gaps_left
    found.left_gradient, found.left_hessian, found.left_rows = left


@inline
def _first_cell_with(n_rows: float, cells: Integers, n_cells: int, count_bits: int) -> int:
    """The first whose running sum has so many rows, or else the last."""
    first, size = 0, n_cells
    while size > 1:
        half = size >> 1
        first += half * (sums_at(cells, first + half - 1, count_bits).rows < n_rows)
        size -= half
    return first


@inline
def _random_cell(cells: Integers, n_bins: int, total: Sums, terms: Terms, lot: float) -> int:
    """One of the cuts that leave enough rows on each side, if there is any. `lot` is in [0, 1)."""
    first = _first_cell_with(terms.min_rows, cells, n_bins, terms.count_bits)
    with_values = sums_at(cells, n_bins - 1, terms.count_bits).rows
    stop = _first_cell_with(min(total.rows - terms.min_rows + 1, with_values), cells, n_bins, terms.count_bits)
    return first + int(lot * max(stop - first, 0))


@inline
def _search_ordered(
    cells: Integers,
    n_bins: int,
    handicaps: Floats,
    column: int,
    total: Sums,
    unsplit: float,
    terms: Terms,
    leaf: Any,
    direction: int,
    cut: int,
    found: Any,
) -> bool:
    """Try one cut, or each if it is -1, with the gaps on either side, and return whether `found` was improved."""
    gaps, improved = _difference(total, sums_at(cells, n_bins - 1, terms.count_bits)), False
    # A lone cut is followed by the one that parts the gaps from the values.
    for attempt in range(1 + (gaps.rows > 0) * (1 + (cut >= 0))):
        with_gaps = attempt & 1
        extra = gaps if with_gaps else _NOTHING
        span = (0, n_bins) if cut < 0 else (cut, cut + 1) if attempt < 2 else (n_bins - 1, n_bins)
        score, cell = _scan(cells, span, handicaps, extra, total, terms, leaf, direction, unsplit)
        if score - unsplit > found.gain:
            part = sums_at(cells, cell, terms.count_bits)
            left = Sums(part.gradient + extra.gradient, part.hessian + extra.hessian, part.rows + extra.rows)
            last_empty = cell
            while last_empty < span[1] - 1 and cells[2 * last_empty + 3] == cells[2 * cell + 1]:
                last_empty += 1
            # The cut goes midway across bins that are empty here, and gaps never met here follow most rows.
            last_bin = last_empty if last_empty == n_bins - 1 else (cell + last_empty) // 2
            gaps_left = with_gaps == 1 if gaps.rows else 2 * left.rows >= total.rows
            _record(found, score - unsplit, column, last_bin, left, gaps_left)
            improved = True
    return improved


@inline
def _level_cell(cells: Integers, level: int) -> tuple[int, int]:
    if level == 0:
        return cells[0], cells[1]
    return cells[2 * level] - cells[2 * level - 2], cells[2 * level + 1] - cells[2 * level - 1]


@step
def _sort_levels(cells: Integers, n_bins: int, total: Sums, terms: Terms, member: Member) -> int:
    """Make a histogram of the levels that have enough rows, ordered by their smoothed step; return their number."""
    present, ranks, n_present = member.level_order[0], member.level_order[1], 0
    prior, mean = _SMOOTHING_ROWS * total.hessian / total.rows, total.gradient / total.hessian
    for level in range(n_bins):
        gradient, packed = _level_cell(cells, level)
        hessian = packed >> terms.count_bits
        present[n_present], member.level_scores[n_present] = level, (gradient - mean * hessian) / (hessian + prior)
        n_present += packed & ((1 << terms.count_bits) - 1) >= min(terms.min_rows, FEWEST_ROWS)
    rank_apart(member.level_scores, n_present, ranks, member.level_order[2])
    for k in range(n_present):
        member.level_order[2, ranks[k]] = present[k]
    running = splat(0, 2)
    for rank in range(n_present + SCANNED_AT_ONCE):
        if rank < n_present:
            running += pack(_level_cell(cells, member.level_order[2, rank]))
        store(member.level_sums, 2 * rank, running)
    return n_present


@inline
def _write_gains_by_chance(n_levels: int, total: Sums, terms: Terms, out: Floats) -> None:
    """What each cut of sorted levels would gain if the gradients were noise, beyond a plain two-way split.

    Halving normal means keeps 2/π of their variance. The power is fitted to how that falls towards the ends.
    """
    at_middle = 2 / np.pi * max(n_levels - 2, 0) * terms.mean_square * total.rows / total.hessian
    for cut in range(n_levels + SCANNED_AT_ONCE):
        share = (cut + 1) / (n_levels + 1)
        root = np.sqrt(max(4 * share * (1 - share), 0.0))
        out[cut] = at_middle * root * np.sqrt(root)


@step
def search_column(
    data: Binned,
    column: int,
    cells: Integers,
    terms: Terms,
    leaf: Any,
    direction: int,
    lot: float,
    member: Member,
    found: Any,
) -> None:
    """Put the column's best split in `found`, if it gains more than what is there. Unless `lot` is negative, it picks
    the one cut of a number that is tried."""
    n_bins, total = data.n_bins[column], Sums(found.gradient, found.hessian, found.rows)
    change = newton_step(total.gradient, total.hessian, terms, leaf)
    unsplit = _benefit(total, change, abs(change), terms)
    unsplit += 1e-12 * abs(unsplit)  # rounding is no gain
    has_levels = data.kinds[column] == LEVELS
    handicaps = member.level_scores[: len(member.level_scores) * has_levels]
    if has_levels:
        # Levels with too few rows are left over, and take the place of the gaps.
        n_bins, cells = _sort_levels(cells, n_bins, total, terms, member), member.level_sums
        _write_gains_by_chance(n_bins, total, terms, handicaps)
    cut = -1 if lot < 0 or data.kinds[column] != NUMBER else _random_cell(cells, n_bins, total, terms, lot)
    if (
        n_bins
        and _search_ordered(cells, n_bins, handicaps, column, total, unsplit, terms, leaf, direction, cut, found)
        and has_levels
    ):
        found.left_bins[:] = -found.gaps_left
        for rank in range(n_bins):
            level = member.level_order[2, rank]
            found.left_bins[level >> 6] ^= ((rank <= found.bin) ^ found.gaps_left) << (level & 63)
