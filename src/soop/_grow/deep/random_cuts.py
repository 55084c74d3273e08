"""The split of a node in an extra tree: the best of one random cut in each of some columns.

With only one cut to try, the lanes of a vector are neighbouring columns, read from the ranks by row.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.search import find_bins
from soop._grow.deep.buckets import Keys
from soop._grow.deep.criteria import (
    NO_SPLIT,
    Split,
    channel_rows,
    channels_to_score,
    finish_scores,
    score_channel,
)
from soop._grow.deep.medians import find_gains
from soop._grow.deep.options import Options
from soop._grow.deep.state import ABSOLUTE_ERROR, GROUP, Cuts, Ranked, Rules, Workspace
from soop._grow.deep.summary import Totals
from soop._grow.deep.vetoes import adopt_gains, veto_by_channel
from soop._grow.deep.views import View, is_sparse, open_node, view_of, write_ranks
from soop._grow.ordering import draw_next
from soop._model.trees import UNKNOWN
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.random import mix, scramble, uniform
from soop._runtime.simd import (
    as_bits,
    convert,
    first_true,
    largest,
    load,
    maximum,
    minimum,
    ramp,
    splat,
    store,
    where,
)

_CLOSE_RANGE = 32  # rows; within so few, ranks are about evenly spaced in value
_DRAWN, _VARYING, _GAPPY = range(3)
"""The lines of `Cuts.bits`."""


@inline
def _ranks_of(cuts: Cuts, row: int, group: int) -> Any:
    return load(cuts.by_row, row * cuts.by_row.shape[1] + (group * GROUP if cuts.by_row.shape[1] > GROUP else 0), GROUP)


@inline
def _survey(group: int, rows: NDArray[np.uint32], key: int, cuts: Cuts) -> None:
    """Find the range of each column in a group, and choose a cut within it and a side for gaps."""
    lowest = splat(np.uint16(UNKNOWN), GROUP)
    top = above = splat(np.uint16(0), GROUP)
    for row in rows:
        ranks = _ranks_of(cuts, row, group)
        lowest, top, above = minimum(ranks, lowest), maximum(ranks, top), maximum(ranks + 1, above)  # gaps wrap to 0
    low = convert(lowest, np.int32)
    span, noise = convert(above, np.int32) - 1 - low, scramble(ramp(group * GROUP, GROUP) + key)
    has_gaps, first = top == UNKNOWN, group * GROUP
    cuts.bits[_VARYING, group], cuts.bits[_GAPPY, group] = (
        as_bits((span > 0) | ((span == 0) & has_gaps)),
        as_bits(has_gaps),
    )
    store(cuts.lots, first, noise & 0xFFFE)
    store(cuts.lowest, first, low)
    store(cuts.spans, first, span)
    store(cuts.last_left, first, low + ((noise >> 16) * span >> 16))
    store(cuts.gaps_left, first, where(has_gaps & (span > 0), noise & 1, 0))


@step
def _cut_by_value(data: Ranked, column: int, share: float, work: Workspace) -> None:
    """Move a column's cut to the value that lies `share` of the way through its range, if that is finite."""
    edges, is_exact, cuts = data.bins.edges, data.bins.exact[column], work.random_cuts
    lowest, last = cuts.lowest[column], cuts.lowest[column] + cuts.spans[column] - 1
    values, found = edges.values[edges.starts[column, 0] :], work.scan.keys[0]
    value = work.spare.targets[0] = (1 - share) * values[lowest] + share * values[last + is_exact]
    if abs(value) < 1e307:
        find_bins(edges, column, work.spare.targets[:1], 0, found)
        cuts.last_left[column] = min(max(found[0] - is_exact, lowest), last)


@inline
def _sum_left(
    group: int, rows: NDArray[np.uint32], values: NDArray[Any], start: int, stop: int, cuts: Cuts, out: NDArray[Any]
) -> int:
    """Write each column's sum of the values that go left, and return the sum of them all."""
    shift = convert(load(cuts.gaps_left, group * GROUP, GROUP), np.uint16)
    bound = convert(load(cuts.last_left, group * GROUP, GROUP), np.uint16) + shift
    sums, total = convert(splat(np.int32(0), GROUP), values), 0
    for i in range(start, stop):
        sums += where(_ranks_of(cuts, rows[i], group) + shift <= bound, values[i], 0)
        total += values[i]
    store(out, 0, sums)
    return total


@step
def _score_medians(group: int, view: View, weight: int, work: Workspace, options: Options) -> None:
    """Each drawn column's cut makes two buckets."""
    cuts, keys = work.random_cuts, work.scan.keys[0]
    for lane in range(GROUP):
        column = group * GROUP + lane
        if cuts.bits[_DRAWN, group] >> lane & 1:
            for i in range(view.size):
                rank = cuts.by_row[view.rows[view.start + i], column if cuts.by_row.shape[1] > GROUP else lane]
                keys[i] = cuts.gaps_left[column] == 0 if rank == UNKNOWN else rank > cuts.last_left[column]
            find_gains(keys, 2, False, view.summary.weights[: view.size], options)
            adopt_gains(work.scan, lane, 1, column, weight, options)


@inline
def _best_in_group(
    group: int,
    view: View,
    n_rows: int,
    totals: Totals,
    min_weight: int,
    rules: Rules,
    work: Workspace,
    options: Options | None,
) -> Split:
    scan, summary, cuts, size, rows = work.scan, view.summary, work.random_cuts, view.size, view.rows[view.start :]
    weight = _sum_left(group, rows, summary.weights, 0, size, cuts, scan.left_weights)
    # With no weight on its left, a column that was not drawn is no split.
    is_drawn = (cuts.bits[_DRAWN, group] >> ramp(0, GROUP)) & 1 != 0
    store(scan.left_weights, 0, where(is_drawn, load(scan.left_weights, 0, GROUP), 0))
    first_channel, stop_channel = channels_to_score(totals, rules, work.summary, options)
    for channel in range(first_channel, stop_channel):
        values, start, stop = channel_rows(channel, view, totals, work, options)
        total = _sum_left(group, rows, values, start, stop, cuts, scan.left_sums)
        score_channel(scan, GROUP, weight, total, rules, channel == first_channel)
        if options is not None:
            veto_by_channel(scan, GROUP, group * GROUP, channel, weight, total, rules, options)
    if options is not None and rules.criterion == ABSOLUTE_ERROR:
        _score_medians(group, view, weight, work, options)
    if rules.min_leaf_rows > 1:
        _sum_left(group, rows, summary.ones, 0, size, cuts, scan.left_sums)
    score = finish_scores(GROUP, weight, n_rows, min_weight, rules, scan)
    lots = where(load(scan.scores, 0, GROUP) == score, load(cuts.lots, group * GROUP, GROUP), -1)
    lane = first_true(lots == largest(lots))
    column = group * GROUP + lane
    gaps_left = (
        cuts.gaps_left[column] != 0 if cuts.bits[_GAPPY, group] >> lane & 1 else 2 * scan.left_weights[lane] >= weight
    )
    return Split(np.float64(score), column, 0, int64(cuts.last_left[column]), UNKNOWN, gaps_left)


@inline
def _beats(trial: Split, best: Split, cuts: Cuts) -> bool:
    # Without a split, a trial's column may be one of the lanes past the last column.
    if trial.score != best.score or trial.score < 0:
        return trial.score > best.score
    return (cuts.lots[trial.column], best.column) > (cuts.lots[best.column], trial.column)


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
    options: Options | None,
) -> Split:
    """Try `n_wanted` random columns of `pool`, and more while none has a split."""
    cuts, n_rows, cut_key, one_by_one = work.random_cuts, int64(task.size), mix(key, -2), is_sparse(data)
    is_stamped = one_by_one and open_node(data, task, totals, n_wanted, key, work)
    best, n_drawn, group, view = NO_SPLIT, 0, 0, view_of(data, 0, task, totals, key, is_stamped, work, options)
    cuts.bits[_VARYING, :] = -1
    while n_drawn < len(pool) and (n_drawn < n_wanted or best.score < 0):
        n_usable = 0
        while n_drawn < len(pool) and (n_drawn < n_wanted or not (n_usable or best.score >= 0)):
            column = int64(draw_next(pool, n_drawn, key) if n_wanted < len(pool) else pool[n_drawn])
            group, lane, n_drawn = column // GROUP, column % GROUP, n_drawn + 1
            if one_by_one:
                view = view_of(data, column, task, totals, key, is_stamped, work, options)
                for i in range(view.size):
                    cuts.by_row[i, lane] = view.ranks[i]
            if not view.size:
                continue
            if one_by_one or cuts.bits[_VARYING, group] < 0:
                _survey(group, view.rows[view.start : view.start + view.size], cut_key, cuts)
            varies = cuts.bits[_VARYING, group] >> lane & 1
            cuts.bits[_DRAWN, group] |= varies << lane
            n_usable += varies
            if n_rows > _CLOSE_RANGE and cuts.spans[column] > 1 and work.sources[column] == column:
                _cut_by_value(data, column, uniform(cut_key, column), work)
            if one_by_one:
                break
        for drawn in range(group * one_by_one, group + 1 if one_by_one else cuts.bits.shape[1]):
            if cuts.bits[_DRAWN, drawn]:
                trial = _best_in_group(drawn, view, n_rows, totals, min_weight, rules, work, options)
                best, cuts.bits[_DRAWN, drawn] = trial if _beats(trial, best, cuts) else best, 0
    write_ranks(data, best.column, task, work)
    return best
