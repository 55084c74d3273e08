"""Scoring a node's candidate splits.

A criterion sees *channels*: sums that a split divides between its sides. Regression has the deviations
from the mean of each target, and classification has the weight of each class. A split is good where a
channel divides differently from the total weight. Poisson deviance is entropy, with the target itself as
the channel. Only absolute error has no channels.

Candidates lie side by side in the scan's arrays. `weight` is the node's, and `total` is a channel's.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from soop._grow.deep.options import Options
from soop._grow.deep.state import ABSOLUTE_ERROR, GINI, Rules, Scan, Summary, Workspace
from soop._grow.deep.summary import Scales, Totals, in_criterion_unit
from soop._grow.deep.views import View, channel_in_view
from soop._runtime.compiler import inline, step
from soop._runtime.maths import log
from soop._runtime.simd import LANES, as_bits, convert, first_true, largest, load, maximum, splat, store, where


class Split(NamedTuple):
    score: float  # negative if there is no split
    column: int
    line: int  # of the scan's ranks and keys
    last_key: int  # that goes left
    gap_key: int
    gaps_left: bool


NO_SPLIT = Split(-1.0, 0, 0, 0, 0, False)


@inline
def channels_to_score(totals: Totals, rules: Rules, summary: Summary, options: Options | None) -> tuple[int, int]:
    """A range of channels. Two classes have equal squared excesses, so the one with fewer rows speaks for both."""
    if options is not None and not rules.n_classes:
        return 0, 0 if rules.criterion == ABSOLUTE_ERROR else options.current[0].n_varying
    if totals.n_runs == 2 and rules.criterion == GINI:
        smaller = int(2 * summary.run_starts[1] > summary.run_starts[2])
        return smaller, smaller + 1
    return 0, max(totals.n_runs, 1)


@inline
def channel_rows(
    channel: int, view: View, totals: Totals, work: Workspace, options: Options | None
) -> tuple[NDArray[Any], int, int]:
    """The values that a channel sums, and their range."""
    summary = view.summary
    if totals.n_runs:
        return summary.weights, summary.run_starts[channel], summary.run_starts[channel + 1]
    if options is not None:
        return channel_in_view(channel, view, work.condensed, options.lines)
    return summary.deviations, 0, view.size


@inline
def _information(part: Any, expected: Any) -> Any:
    return part * log(maximum(part, 1) / maximum(expected, 1e-30))


@step
def _add_information(scan: Scan, n_candidates: int, weight: int, total: int, is_first: bool) -> None:
    """Add one class's term of the information gain to the scores."""
    for first in range(0, n_candidates, LANES):
        left_weights, left = load(scan.left_weights, first, LANES), load(scan.left_sums, first, LANES)
        term = _information(convert(left, scan.scores), convert(left_weights, scan.scores) * (total / weight))
        term += _information(
            convert(total - left, scan.scores), convert(weight - left_weights, scan.scores) * (total / weight)
        )
        store(scan.scores, first, term if is_first else term + load(scan.scores, first, LANES))


@inline
def _add_squared_excess(scan: Scan, n_candidates: int, weight: int, total: int, is_first: bool) -> None:
    """Add to the scores the square of what the left side holds beyond its share of one channel."""
    share = total / weight
    for first in range(0, n_candidates, LANES):
        expected = convert(load(scan.left_weights, first, LANES), scan.scores) * share
        excess = convert(load(scan.left_sums, first, LANES), scan.scores) - expected
        store(scan.scores, first, excess * excess if is_first else excess * excess + load(scan.scores, first, LANES))


@inline
def score_channel(scan: Scan, n_candidates: int, weight: int, total: int, rules: Rules, is_first: bool) -> None:
    """Add to the scores the term of the channel that is in `scan.left_sums`."""
    if rules.criterion > GINI:
        _add_information(scan, n_candidates, weight, total, is_first)
    else:
        _add_squared_excess(scan, n_candidates, weight, total, is_first)


@inline
def finish_scores(n_candidates: int, weight: int, size: int, min_weight: int, rules: Rules, scan: Scan) -> float:
    """Complete the scores, with -1 for splits that the rules forbid, and return the best.

    Under a least number of rows, `scan.left_sums` must hold the rows on the left.
    """
    best = convert(splat(-1.0, LANES), scan.scores)
    for first in range(0, n_candidates, LANES):
        left, scores = load(scan.left_weights, first, LANES), load(scan.scores, first, LANES)
        if rules.criterion <= GINI:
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
def locate(scores: NDArray[Any], score: float) -> int:
    first = 0
    while not as_bits(load(scores, first, LANES) == score):
        first += LANES
    return first + first_true(load(scores, first, LANES) == score)


@inline
def gain_of(score: float, totals: Totals, scales: Scales, rules: Rules) -> float:
    """The fall in impurity times weight that a score stands for."""
    if rules.criterion > GINI:
        return in_criterion_unit(score / scales.deviation, rules)
    ratio = scales.weight / scales.deviation
    return score * totals.weight * ratio * ratio * (2 if totals.n_runs == 2 else 1) / rules.n_targets
