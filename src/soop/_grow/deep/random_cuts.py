"""The split of a node in an extra tree: the best of one random cut in each of some columns.

Each cut takes one lane, so a node's cuts are scored together.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.search import find_bins
from soop._grow.deep.buckets import Keys, gather_ranks
from soop._grow.deep.criteria import (
    NO_SPLIT,
    Split,
    channel_rows,
    channels_to_score,
    finish_scores,
    left_is_heavier,
    locate,
    score_channel,
)
from soop._grow.deep.state import Ranked, Rules, Scan, Workspace
from soop._grow.deep.summary import Totals
from soop._grow.ordering import draw_next
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.random import below, mix, uniform
from soop._runtime.simd import LANES, convert, first_lanes, lane_sum, load, ramp, splat, store, where

_COLUMN, _CUT, _GAP_SIDE, _ROWS, _WEIGHT, _FIRST_CHANNEL = range(6)
"""The lines of `Scan.trials`."""
_NO_GAPS, _GAPS_LEFT, _GAPS_RIGHT = range(3)
_ANY_RANK = 2**31 - 1
_CLOSE_RANGE = 32  # rows; within so few, ranks are about evenly spaced in value


@step
def _cut_by_value(
    data: Ranked, column: int, lowest: int, highest: int, share: float, scratch: NDArray[np.float64], out: Keys
) -> int:
    """The last rank before the value that lies `share` of the way from rank `lowest` to `highest`; -1 if infinite."""
    edges, is_exact = data.bins.edges, data.bins.exact[column]
    start = edges.starts[column, 0]
    scratch[0] = (1 - share) * edges.values[start + lowest] + share * edges.values[start + highest - 1 + is_exact]
    if not abs(scratch[0]) < 1e307:
        return -1
    find_bins(edges, column, scratch[:1], 0, out)
    return min(max(out[0] - is_exact, lowest), highest - 1)


@inline
def _sum_left(ranks: Keys, cut: int, also_left: int, values: NDArray[Any], start: int, stop: int) -> int:
    sums = convert(splat(np.int32(0), LANES), values)
    for first in range(start, stop, LANES):
        these = load(ranks, first, LANES)
        sums += where(
            ((these <= cut) | (these == also_left)) & first_lanes(stop - first), load(values, first, LANES), 0
        )
    return lane_sum(sums)


@inline
def _fill_lane(lane: int, cut: int, also_left: int, size: int, totals: Totals, rules: Rules, work: Workspace) -> None:
    ranks, trials, summary = work.scan.ranks[0], work.scan.trials, work.summary
    trials[_WEIGHT, lane] = _sum_left(ranks, cut, also_left, summary.weights, 0, size)
    if rules.min_leaf_rows > 1:
        trials[_ROWS, lane] = _sum_left(ranks, cut, also_left, summary.ones, 0, size)
    for channel in range(*channels_to_score(totals, rules, summary)):
        values, start, stop = channel_rows(channel, size, totals, summary)
        trials[_FIRST_CHANNEL + channel, lane] = _sum_left(ranks, cut, also_left, values, start, stop)


@inline
def _try_column(
    data: Ranked, task: Any, column: int, key: int, lane: int, totals: Totals, rules: Rules, work: Workspace
) -> bool:
    """Fill a lane with a random cut of the column, unless the column is constant here."""
    scan, size = work.scan, int64(task.size)
    line = data.ranks[work.rank_lines[column]]
    lowest, highest, has_gaps = gather_ranks(line, data.gap, work.sample.rows, task.start, size, scan.ranks[0])
    if highest - lowest < 1 - has_gaps:
        return False
    cut = -1
    if size > _CLOSE_RANGE and highest - lowest > 1 and work.sources[column] == column:
        cut = _cut_by_value(data, column, lowest, highest, uniform(key, column), work.spare.targets, scan.keys[0])
    if cut < 0:
        cut = lowest + below(key, column, highest - lowest)
    gap_side = _NO_GAPS if not has_gaps else _GAPS_LEFT if highest > lowest and mix(key, column) & 1 else _GAPS_RIGHT
    scan.trials[_COLUMN, lane], scan.trials[_CUT, lane], scan.trials[_GAP_SIDE, lane] = column, cut, gap_side
    _fill_lane(lane, cut, data.gap if gap_side == _GAPS_LEFT else -1, size, totals, rules, work)
    return True


@inline
def _use_line(scan: Scan, line: int, n_trials: int, out: NDArray[Any]) -> None:
    """Copy a line of the trials. Lanes that are not in use get the total, which makes them no split."""
    store(
        out, 0, where(ramp(0, LANES) < n_trials, load(scan.trials, line * LANES, LANES), scan.trials[line, LANES - 1])
    )


@inline
def _best_trial(
    data: Ranked, n_trials: int, size: int, totals: Totals, min_weight: int, rules: Rules, work: Workspace
) -> Split:
    scan = work.scan
    _use_line(scan, _WEIGHT, n_trials, scan.left_weights)
    first_channel, stop_channel = channels_to_score(totals, rules, work.summary)
    for channel in range(first_channel, stop_channel):
        _use_line(scan, _FIRST_CHANNEL + channel, n_trials, scan.left_sums)
        score_channel(scan, LANES, rules, channel == first_channel)
    _use_line(scan, _ROWS, n_trials, scan.left_sums)
    score = finish_scores(LANES, size, min_weight, rules, scan)
    lane = locate(scan.scores, score)
    gap_side = scan.trials[_GAP_SIDE, lane]
    gaps_left = left_is_heavier(scan, lane, LANES) if gap_side == _NO_GAPS else gap_side == _GAPS_LEFT
    return Split(
        np.float64(score), int64(scan.trials[_COLUMN, lane]), 0, int64(scan.trials[_CUT, lane]), data.gap, gaps_left
    )


@inline
def find_random_split(
    data: Ranked,
    task: Any,
    pool: Keys,
    n_wanted: int,
    key: int,
    totals: Totals,
    min_weight: int,
    rules: Rules,
    work: Workspace,
) -> Split:
    """Try `n_wanted` random columns of `pool`, and more while none has a split."""
    scan, size, best, n_drawn, cut_key = work.scan, int64(task.size), NO_SPLIT, 0, mix(key, -2)
    _fill_lane(LANES - 1, _ANY_RANK, -1, size, totals, rules, work)
    while n_drawn < len(pool) and (n_drawn < n_wanted or best.score < 0):
        n_trials = 0
        while n_drawn < len(pool) and n_trials < LANES - 1 and (n_drawn < n_wanted or n_trials == 0 > best.score):
            n_trials += _try_column(
                data, task, int64(draw_next(pool, n_drawn, key)), cut_key, n_trials, totals, rules, work
            )
            n_drawn += 1
        trial = _best_trial(data, n_trials, size, totals, min_weight, rules, work)
        best = trial if trial.score > best.score else best
    if best.score >= 0:
        gather_ranks(
            data.ranks[work.rank_lines[best.column]], data.gap, work.sample.rows, task.start, size, scan.ranks[0]
        )
        for first in range(0, size, LANES):
            store(scan.keys, first, load(scan.ranks, first, LANES))
    return best
