"""Ruling out candidate splits, by leaving them no weight on their left.

A split on a monotone column puts the lower value on the proper side, and passes the middle between its two values down
as a bound. Later such splits must keep within it, and leaves are clipped to it. So the order holds between subtrees.
"""

from soop._grow.deep.lines import origin_of, summarise_node
from soop._grow.deep.medians import LEFT, RIGHT
from soop._grow.deep.options import Options
from soop._grow.deep.state import POISSON, Rules, Scan, Workspace
from soop._grow.deep.summary import value_of
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step


@inline
def _breaks_order(left: float, right: float, column: int, options: Options) -> bool:
    current, direction = options.current[0], options.directions[column]
    is_outside = (min(left, right) < current.lowest) | (max(left, right) > current.highest)
    return (direction != 0) & (is_outside | ((left - right) * direction > 0))


@inline
def _veto(scan: Scan, candidate: int, weight: int, is_barred: bool) -> None:
    # The candidate that sends every row left is no split anyway, and holds the node's weight.
    left = scan.left_weights[candidate]
    scan.left_weights[candidate] = 0 if is_barred & (left < weight) else left


@step
def veto_by_channel(
    scan: Scan, n_candidates: int, column: int, channel: int, weight: int, total: int, rules: Rules, options: Options
) -> None:
    """Judge by the channel in `scan.left_sums`. Random cuts are of the columns from `column` on, and others of it."""
    if rules.criterion == POISSON:  # a leaf of zero would call any later count impossible
        for k in range(n_candidates):
            _veto(scan, k, weight, (scan.left_sums[k] == 0) | (scan.left_sums[k] == total))
    if len(options.directions):
        origin, slope = 1.0 - channel, 2.0 * channel - 1  # the share of the second class, from that of either
        if not rules.n_classes:
            origin, slope = origin_of(0, rules, options.lines), options.current[0].slope
        for k in range(n_candidates):
            left = origin + slope * scan.left_sums[k] / scan.left_weights[k]
            right = origin + slope * (total - scan.left_sums[k]) / (weight - scan.left_weights[k])
            _veto(scan, k, weight, _breaks_order(left, right, column + k * rules.random_cuts, options))


@step
def adopt_gains(scan: Scan, first: int, count: int, column: int, weight: int, options: Options) -> None:
    """Make the gains in absolute error the scores of `count` candidates from `first`."""
    medians = options.medians
    for k in range(count):
        scan.scores[first + k] = medians.gains[k]
        if len(options.directions):
            left, right = medians.sides[LEFT, k], medians.sides[RIGHT, k]
            _veto(scan, first + k, weight, _breaks_order(left, right, column, options))


@inline
def within_bounds(value: float, node: int, options: Options | None) -> float:
    if options is not None and len(options.directions):
        return min(max(value, options.bounds[node, 0]), options.bounds[node, 1])
    return value


@step
def bound_children(node: int, n_fresh: int, column: int, rules: Rules, work: Workspace, options: Options) -> None:
    """The tasks of the right and the left child are `n_fresh` and the next."""
    direction, middle = int64(options.directions[column]), 0.0
    for task in work.fresh[n_fresh : n_fresh + 2]:
        options.bounds[task.node, 0], options.bounds[task.node, 1] = options.bounds[node, 0], options.bounds[node, 1]
        if direction:
            start = int64(task.start)
            totals = summarise_node(start, start + task.size, rules, work, options)
            middle += value_of(totals, work.sample.targets[start], work.summary) / 2
    if direction:
        lower, upper = work.fresh[n_fresh + (direction > 0)].node, work.fresh[n_fresh + (direction < 0)].node
        options.bounds[lower, 1] = options.bounds[upper, 0] = within_bounds(middle, node, options)
