"""The rows that a tree trains on and the columns that a node may use, the same on every thread."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._grow.ordering import draw_next
from soop._grow.shallow.state import Duties, Interactions, Member, Rules
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.random import Stream, mix, stream_key, uniform


class RowSample(NamedTuple):
    key: int
    share: float
    units: NDArray[np.int32]  # rows of one unit are sampled together, and those of -1 never; empty if each is its own


@inline
def sample_of_round(seed: int, number: int, share: float, units: NDArray[np.int32]) -> RowSample:
    return RowSample(stream_key(seed, Stream.ROWS, number), share, units)


@inline
def is_held_out(sample: RowSample, row: int) -> bool:
    return len(sample.units) > 0 and sample.units[row] < 0


@inline
def is_sampled(sample: RowSample, row: int) -> bool:
    unit = int64(sample.units[row]) if len(sample.units) else row
    return (unit >= 0) & (sample.share == 1 or uniform(sample.key, unit) < sample.share)


@step
def list_rows(sample: RowSample, duties: Duties, member: Member) -> int:
    """Write the member's sampled rows and then its others; return the number of the former."""
    start, stop = duties.rows
    if sample.share == 1 and not len(sample.units):
        for row in range(start, stop):
            member.rows[row - start] = row
        return stop - start
    n_sampled = 0
    for row in range(start, stop):
        member.rows[n_sampled] = member.spare[row - start - n_sampled] = row
        n_sampled += is_sampled(sample, row)
    for i in range(stop - start - n_sampled):
        member.rows[n_sampled + i] = member.spare[i]
    return n_sampled


@inline
def _mark_branch(node: int, member: Member, mark: bool) -> int:
    """Mark or unmark the columns of the splits above a node, and return their number."""
    count = 0
    while node > 0:
        node, column = member.lineage[(node - 1) >> 1, 0], member.lineage[(node - 1) >> 1, 1]
        count += member.on_branch[column] != mark
        member.on_branch[column] = mark
    return count


@inline
def _allow_partners(interactions: Interactions, node: int, member: Member, allowed: NDArray[np.bool_]) -> None:
    n_above = _mark_branch(node, member, True)
    for column in range(len(allowed)):
        allowed[column] = member.on_branch[column] | (n_above < interactions.most_columns)
    for k in range(len(interactions.starts) - 1):
        columns, n_inside = interactions.columns[interactions.starts[k] : interactions.starts[k + 1]], 0
        for column in columns:
            n_inside += member.on_branch[column]
        if n_inside == n_above:
            for column in columns:
                allowed[column] = True
    _mark_branch(node, member, False)


@inline
def allow_columns(rules: Rules, key: int, node: int, member: Member, allowed: NDArray[np.bool_]) -> None:
    """Of the columns that may join a node's branch, draw the share that `max_features` is of all, rounded up."""
    is_limited, n_columns = rules.interactions.most_columns + len(rules.interactions.columns) > 0, len(allowed)
    if is_limited:
        _allow_partners(rules.interactions, node, member, allowed)
    if rules.max_features >= n_columns:
        return
    n_open = 0
    for column in range(n_columns):
        member.pool[n_open] = column
        n_open += allowed[column] | (not is_limited)
        allowed[column] = False
    for n_drawn in range((rules.max_features * n_open + n_columns - 1) // n_columns):
        allowed[draw_next(member.pool[:n_open], n_drawn, mix(key, node))] = True
