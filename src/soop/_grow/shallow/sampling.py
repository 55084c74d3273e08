"""The rows that a tree trains on and the columns that a node may use, the same on every thread."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._grow.ordering import draw_next
from soop._grow.shallow.state import Duties, Member
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.random import Stream, stream_key, uniform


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


@step
def allow_columns(key: int, count: int, pool: NDArray[np.int32], allowed: NDArray[np.bool_]) -> None:
    for column in range(len(pool)):
        pool[column], allowed[column] = column, False
    for n_drawn in range(count):
        allowed[draw_next(pool, n_drawn, key)] = True
