"""The best split of a node in a deep tree, among all the thresholds of some columns."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._grow.deep.buckets import Buckets, Keys, fill_buckets
from soop._grow.deep.criteria import (
    NO_SPLIT,
    Split,
    channel_rows,
    channels_to_score,
    finish_scores,
    locate,
    score_channel,
)
from soop._grow.deep.medians import find_gains
from soop._grow.deep.options import Options
from soop._grow.deep.state import ABSOLUTE_ERROR, Ranked, Rules, Workspace
from soop._grow.deep.summary import Totals
from soop._grow.deep.vetoes import adopt_gains, veto_by_channel
from soop._grow.deep.views import View, is_sparse, open_node, view_of, write_ranks
from soop._grow.ordering import draw_next
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.simd import LANES, convert, load, ramp, running_sum, splat, spread_last, store, where
from soop._runtime.threads import stop_if_cancelled

_WORTH_TALLYING = 32 * LANES  # rows times candidates; below it, comparing every pair beats a trip through memory


@inline
def _sum_left_sides(
    keys: Keys, values: NDArray[Any], start: int, stop: int, buckets: Buckets, cells: NDArray[Any], out: NDArray[Any]
) -> None:
    """For each candidate, the sum of those values from `start` to `stop` that go left. The last is the total."""
    zeros, n_candidates = convert(splat(np.int32(0), LANES), cells), buckets.width << buckets.has_gaps
    if (n_candidates - LANES) * (stop - start) <= _WORTH_TALLYING:
        for first in range(0, n_candidates, LANES):
            # For the later candidates, a gap's key is as low as any.
            last_keys = ramp(first if first < buckets.width else first - buckets.width, LANES)
            sums, low_key = zeros, -1 if first < buckets.width else buckets.width
            for i in range(start, stop):
                sums += where(last_keys >= keys[i], values[i], 0)
            if low_key > 0:
                for i in range(start, stop):
                    sums += values[i] * (keys[i] == low_key)
            store(out, first, sums)
        return
    for i in range(start, stop):
        cells[keys[i]] += values[i]
    sums = zeros
    for first in range(0, buckets.width, LANES):
        sums = running_sum(load(cells, first, LANES)) + spread_last(sums)
        store(out, first, sums)
        store(cells, first, zeros)
    if buckets.has_gaps:
        for first in range(0, buckets.width, LANES):
            store(out, buckets.width + first, load(out, first, LANES) + cells[buckets.width])
        cells[buckets.width] = 0


@inline
def _score_candidates(
    column: int,
    keys: Keys,
    view: View,
    n_rows: int,
    buckets: Buckets,
    totals: Totals,
    min_weight: int,
    rules: Rules,
    work: Workspace,
    options: Options | None,
) -> float:
    summary, size, scan = view.summary, view.size, work.scan
    n_candidates = buckets.width << buckets.has_gaps
    _sum_left_sides(keys, summary.weights, 0, size, buckets, scan.cells, scan.left_weights)
    weight = scan.left_weights[n_candidates - 1]
    first_channel, stop_channel = channels_to_score(totals, rules, work.summary, options)
    for channel in range(first_channel, stop_channel):
        stop_if_cancelled(work.gate)
        values, start, stop = channel_rows(channel, view, totals, work, options)
        _sum_left_sides(keys, values, start, stop, buckets, scan.cells, scan.left_sums)
        total = scan.left_sums[n_candidates - 1]
        score_channel(scan, n_candidates, weight, total, rules, channel == first_channel)
        if options is not None:
            veto_by_channel(scan, n_candidates, column, channel, weight, total, rules, options)
    if options is not None and rules.criterion == ABSOLUTE_ERROR:
        stop_if_cancelled(work.gate)
        find_gains(keys, buckets.width, buckets.has_gaps, summary.weights[:size], options)
        adopt_gains(scan, 0, n_candidates, column, weight, options)
    if rules.min_leaf_rows > 1:
        _sum_left_sides(keys, summary.ones, 0, size, buckets, scan.cells, scan.left_sums)
    return finish_scores(n_candidates, weight, n_rows, min_weight, rules, scan)


@step
def _on_all_rows(data: Ranked, task: Any, split: Split, size: int, work: Workspace) -> Split:
    """The same split, with a key for each row instead of for each item of a view of this size."""
    last_left = 0
    for i in range(size):
        if work.scan.keys[split.line, i] <= split.last_key:
            last_left = max(last_left, work.scan.ranks[split.line, i])
    write_ranks(data, split.column, task, work)
    return Split(split.score, split.column, 0, last_left, data.gap, split.gaps_left)


@inline
def find_best_split(
    data: Ranked,
    task: Any,
    pool: Keys,
    n_wanted: int,
    key: int,
    totals: Totals,
    min_weight: int,
    rules: Rules,
    work: Workspace,
    options: Options | None,
) -> Split:
    """Search `n_wanted` random columns of `pool`, and more while none has a split."""
    scan, size, best, line = work.scan, int64(task.size), NO_SPLIT, 0
    is_stamped, best_size = is_sparse(data) and open_node(data, task, totals, n_wanted, key, work), 0
    for n_drawn in range(len(pool)):
        if n_drawn >= n_wanted and best.score >= 0:
            break
        column = int64(draw_next(pool, n_drawn, key))
        view, keys = view_of(data, column, task, totals, key, is_stamped, work, options), scan.keys[line]
        if not view.size:
            continue
        buckets = fill_buckets(view, size, data.gap, rules.exact, scan.sorting, scan.ranks[line], keys)
        if not buckets.width:
            continue
        score = _score_candidates(column, keys, view, size, buckets, totals, min_weight, rules, work, options)
        if score > best.score:
            candidate = locate(scan.scores, score)
            with_gaps, width = candidate >= buckets.width, buckets.width
            # A gap that training never met here follows the greater weight.
            left_is_heavier = 2 * scan.left_weights[candidate] >= scan.left_weights[width - 1]
            gaps_left = with_gaps if buckets.has_gaps else left_is_heavier
            best = Split(np.float64(score), column, line, candidate - with_gaps * width, width, gaps_left)
            line, best_size = 1 - line, view.size
    return _on_all_rows(data, task, best, best_size, work) if is_sparse(data) and best_size else best
