"""Out-of-bag estimates, added up one member at a time: each row's prediction, its spread, and the errors."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows
from soop._model.trees import NODES, SHARES, Trees
from soop._runtime.compiler import inline, step
from soop._runtime.memory import prefetch

Floats = NDArray[np.float64]

STANDING = np.dtype([("count", "i4"), ("rank", "i4"), ("error", "f8"), ("squares", "f8"), ("strays", "f8")], align=True)
"""A row's standing with the `count` members that left it out. `error` is that of their mean, and `squares` sums their
own squared errors. In regression, `rank` counts twice the draws below the target and once those equal to it, and
`strays` sums the leaves' squared strays. With more than two classes, `rank` is the leading class."""
OWN_ERROR, N_SCORED, ERROR_CHANGE, N_NEW = range(4)
"""What is summed for a member: its own error on how many rows, its effect on the mean's, and rows it scores first."""


class Tally(NamedTuple):
    """Errors are mistakes or, in regression, squares in the fit's own unit."""

    in_bag: NDArray[np.uint8] = np.empty((0, 0), np.uint8)  # (members, rows / 8), as bits
    targets: Floats = np.empty(0)  # NaN for rows that are not scored
    n_classes: int = 0
    per_unit: float = 1.0
    standings: NDArray[Any] = np.empty(0, STANDING)
    errors: Floats = np.empty((0, 4))  # for each member
    several: Floats = np.empty((0, 0))  # (rows, outputs), with several targets; `targets` then only marks the NaNs
    class_starts: NDArray[np.int64] = np.empty(0, np.int64)  # of columns of labels among those outputs


@inline
def _add_number(value: float, stray: float, target: float, per_unit: float, total: float, standing: Any) -> Any:
    miss, joint_miss = (value - target) * per_unit, (total / standing.count - target) * per_unit
    standing.squares += miss * miss
    standing.strays += stray * stray
    # A stray has only single precision.
    slack = 1e-6 * abs(stray)
    standing.rank += (miss + stray < -slack) + (miss + stray <= slack)
    return miss * miss, joint_miss * joint_miss


@inline
def _add_probability(value: float, target: float, total: float, standing: Any) -> Any:
    standing.squares += (value - target) * (value - target)
    return ((value > 0.5) != target) * 1.0, ((2 * total > standing.count) != target) * 1.0


@inline
def _add_shares(leaf: Any, shares: NDArray[Any], target: float, sums: Floats, row: int, standing: Any) -> Any:
    winner, most, square = 0, -1.0, 1.0
    for k in range(1 if leaf.source >= 0 else int(leaf.value)):
        output = leaf.source if leaf.source >= 0 else shares[~leaf.source + k].output
        value = leaf.value if leaf.source >= 0 else shares[~leaf.source + k].value
        sums[row, output] += value
        square += value * (value - 2 * (output == target))
        winner, most = (output, value) if value > most else (winner, most)
        lead = sums[row, output] - sums[row, standing.rank]
        standing.rank = output if lead > 0 or (lead == 0 and output < standing.rank) else standing.rank
    standing.squares += square
    return (winner != target) * 1.0, (standing.rank != target) * 1.0


@step
def _add_several(leaf: Any, shares: NDArray[Any], wanted: Floats, sums: Floats, tally: Tally, standing: Any) -> Any:
    """The errors are the mean over the numbers, or whether any of the labels is mistaken."""
    starts, index, stop = tally.class_starts, ~leaf.source, ~leaf.source + int(leaf.value)
    own = joint = 0.0
    own_right = joint_right = 1.0
    for column in range(max(len(starts) - 1, 1)):
        own_lead = joint_lead = (-1.0, 0.0)  # the highest value, and whether that is the row's class
        first, last = (starts[column], starts[column + 1]) if len(starts) else (0, len(sums))
        for output in range(first, last):
            value = 0.0
            if index < stop and shares[index].output == output:
                value, index = shares[index].value, index + 1
            sums[output] += value
            own += ((value - wanted[output]) * tally.per_unit) ** 2
            joint += ((sums[output] / standing.count - wanted[output]) * tally.per_unit) ** 2
            own_lead = (value, wanted[output]) if value > own_lead[0] else own_lead
            joint_lead = (sums[output], wanted[output]) if sums[output] > joint_lead[0] else joint_lead
        own_right, joint_right = own_right * own_lead[1], joint_right * joint_lead[1]
    standing.squares += own
    return (1 - own_right, 1 - joint_right) if len(starts) else (own / len(sums), joint / len(sums))


@step
def add_ballots(trees: Trees, tree: int, start: int, rows: Rows, places: Rows, sums: Floats, tally: Tally) -> None:
    """Add the leaves that the rows, counted from `start`, have reached. A place is twice the index of a leaf."""
    nodes, facts = trees.nodes[trees.starts[tree, NODES] :], trees.facts[trees.starts[tree, NODES] :]
    shares = trees.shares[trees.starts[tree, SHARES] :]
    own_error = error_change = 0.0
    n_scored = n_new = 0
    for i in range(0 if tally.n_classes else len(rows)):
        prefetch(facts, places[i] // 2)
    for i in range(len(rows)):
        row, index = start + rows[i], places[i] // 2
        leaf, target, standing = nodes[index], tally.targets[row], tally.standings[row]
        standing.count += 1
        if tally.n_classes > 2:
            own, joint = _add_shares(leaf, shares, target, sums, row, standing)
        elif len(tally.several):
            own, joint = _add_several(leaf, shares, tally.several[row], sums[row], tally, standing)
        else:
            sums[row, 0] += leaf.value
            if tally.n_classes:
                own, joint = _add_probability(leaf.value, target, sums[row, 0], standing)
            else:
                own, joint = _add_number(leaf.value, facts[index].gain, target, tally.per_unit, sums[row, 0], standing)
        if not np.isnan(target):
            own_error, error_change = own_error + own, error_change + (joint - standing.error)
            n_scored, n_new, standing.error = n_scored + 1, n_new + (standing.count == 1), joint
    errors = tally.errors[tree]
    errors[OWN_ERROR] += own_error
    errors[N_SCORED] += n_scored
    errors[ERROR_CHANGE] += error_change
    errors[N_NEW] += n_new
