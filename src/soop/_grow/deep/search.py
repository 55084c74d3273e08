"""The best split of a node in a deep tree.

A criterion sees *channels*: sums that a split divides between its sides. Regression has one, the
deviations from the mean, and classification has the weight of each class. A split is good where a
channel divides differently from the total weight.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._grow.deep.buckets import Buckets, Keys, fill_buckets
from soop._grow.deep.state import ENTROPY, GINI, Ranked, Rules, Scan, Summary, Workspace
from soop._grow.deep.summary import Scales, Totals
from soop._grow.ordering import draw_next
from soop._runtime.compiler import inline, step
from soop._runtime.maths import log
from soop._runtime.simd import (
    LANES,
    as_bits,
    convert,
    first_true,
    largest,
    load,
    maximum,
    ramp,
    running_sum,
    splat,
    spread_last,
    store,
    where,
)

_LN2 = 0.6931471805599453
_WORTH_TALLYING = 32 * LANES


class Split(NamedTuple):
    gain: float  # the fall in impurity times weight; negative if there is no split
    column: int
    line: int  # of the scan's ranks and keys
    last_key: int  # that goes left
    gap_key: int
    gaps_left: bool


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
def _information(part: Any, expected: Any) -> Any:
    return part * log(maximum(part, 1) / maximum(expected, 1e-30))


@step
def _add_information(scan: Scan, n_candidates: int, is_first: bool) -> None:
    """Add one class's term of the information gain to the scores."""
    weight, total = scan.left_weights[n_candidates - 1], scan.left_sums[n_candidates - 1]
    for first in range(0, n_candidates, LANES):
        left_weights, left = load(scan.left_weights, first, LANES), load(scan.left_sums, first, LANES)
        term = _information(convert(left, scan.scores), convert(left_weights, scan.scores) * (total / weight))
        term += _information(
            convert(total - left, scan.scores), convert(weight - left_weights, scan.scores) * (total / weight)
        )
        store(scan.scores, first, term if is_first else term + load(scan.scores, first, LANES))


@inline
def _add_squared_excess(scan: Scan, n_candidates: int, is_first: bool) -> None:
    """Add to the scores the square of what the left side holds beyond its share of one channel."""
    share = scan.left_sums[n_candidates - 1] / scan.left_weights[n_candidates - 1]
    for first in range(0, n_candidates, LANES):
        expected = convert(load(scan.left_weights, first, LANES), scan.scores) * share
        excess = convert(load(scan.left_sums, first, LANES), scan.scores) - expected
        store(scan.scores, first, excess * excess if is_first else excess * excess + load(scan.scores, first, LANES))


@inline
def _score_channels(
    keys: Keys, size: int, buckets: Buckets, totals: Totals, rules: Rules, summary: Summary, scan: Scan
) -> None:
    n_candidates = buckets.width << buckets.has_gaps
    _sum_left_sides(keys, summary.weights, 0, size, buckets, scan.cells, scan.left_weights)
    first_run, stop_run = 0, max(totals.n_runs, 1)
    if totals.n_runs == 2 and rules.criterion == GINI:
        # Two classes have equal excesses, so the one with fewer rows speaks for both.
        first_run = int(2 * summary.run_starts[1] > size)
        stop_run = first_run + 1
    values = summary.weights if totals.n_runs else summary.deviations
    for run in range(first_run, stop_run):
        start, stop = (summary.run_starts[run], summary.run_starts[run + 1]) if totals.n_runs else (0, size)
        _sum_left_sides(keys, values, start, stop, buckets, scan.cells, scan.left_sums)
        if rules.criterion == ENTROPY:
            _add_information(scan, n_candidates, run == first_run)
        else:
            _add_squared_excess(scan, n_candidates, run == first_run)


@inline
def _finish_scores(n_candidates: int, size: int, min_weight: int, rules: Rules, scan: Scan) -> float:
    """Complete the scores, with -1 for splits that the rules forbid, and return the best."""
    weight, best = scan.left_weights[n_candidates - 1], convert(splat(-1.0, LANES), scan.scores)
    for first in range(0, n_candidates, LANES):
        left, scores = load(scan.left_weights, first, LANES), load(scan.scores, first, LANES)
        if rules.criterion != ENTROPY:
            scores = scores / (convert(left, scores) * convert(weight - left, scores))
        allowed = (left >= min_weight) & (weight - left >= min_weight)
        if rules.min_leaf_rows > 1:
            left_rows = load(scan.left_sums, first, LANES)
            allowed &= (left_rows >= rules.min_leaf_rows) & (size - left_rows >= rules.min_leaf_rows)
        scores = where(allowed, maximum(scores, 0), -1)
        store(scan.scores, first, scores)
        best = maximum(scores, best)
    return largest(best)


@inline
def _locate(scores: NDArray[Any], score: float) -> int:
    first = 0
    while not as_bits(load(scores, first, LANES) == score):
        first += LANES
    return first + first_true(load(scores, first, LANES) == score)


@inline
def _gain_of(score: float, totals: Totals, scales: Scales, rules: Rules) -> float:
    if rules.criterion == ENTROPY:
        return score / (scales.weight * _LN2)
    ratio = scales.weight / scales.deviation
    return score * totals.weight * ratio * ratio * (2 if totals.n_runs == 2 else 1)


@inline
def find_split(
    data: Ranked, task: Any, key: int, totals: Totals, scales: Scales, min_weight: float, rules: Rules, work: Workspace
) -> Split:
    """Search `max_features` random columns, and more while none has a split; or only the task's column."""
    scan, size = work.scan, np.int64(task.size)
    least_weight = max(1, int(min_weight * scales.weight * (1 - 1e-12)))
    best, line = Split(-1.0, 0, 0, 0, 0, False), 0
    for n_drawn in range(len(work.pool) if task.column < 0 else 1):
        if n_drawn >= rules.max_features and best.gain >= 0:
            break
        column = np.int64(draw_next(work.pool, n_drawn, key) if task.column < 0 else task.column)
        ranks, keys = data.ranks[work.rank_lines[column]], scan.keys[line]
        buckets = fill_buckets(
            ranks, data.gap, work.sample.rows, task.start, size, rules.exact, scan.sorting, scan.ranks[line], keys
        )
        if not buckets.width:
            continue
        _score_channels(keys, size, buckets, totals, rules, work.summary, scan)
        if rules.min_leaf_rows > 1:
            _sum_left_sides(keys, work.summary.ones, 0, size, buckets, scan.cells, scan.left_sums)
        n_candidates = buckets.width << buckets.has_gaps
        score = _finish_scores(n_candidates, size, least_weight, rules, scan)
        if score > best.gain:
            candidate = _locate(scan.scores, score)
            with_gaps = candidate >= buckets.width
            # A gap that training never met here follows the greater weight.
            left_is_heavier = 2 * scan.left_weights[candidate] >= scan.left_weights[n_candidates - 1]
            gaps_left = with_gaps if buckets.has_gaps else left_is_heavier
            best = Split(
                np.float64(score), column, line, candidate - with_gaps * buckets.width, buckets.width, gaps_left
            )
            line = 1 - line
    gain = _gain_of(best.gain, totals, scales, rules) if best.gain >= 0 else -1.0
    return Split(gain, best.column, best.line, best.last_key, best.gap_key, best.gaps_left)
