"""Gradients and hessians as integers, whose sums are exact in any order.

A histogram cell is two int64 lanes, updated by one 128-bit addition: the gradient, and the hessian with
the count of rows in its low bits.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._grow.shallow.state import Duties, Team
from soop._runtime.casts import int32
from soop._runtime.compiler import inline, step
from soop._runtime.maths import bit_length, scale_to
from soop._runtime.simd import pack
from soop._runtime.threads import barrier

_ROW_BITS = 30
_SUM_BITS = 51  # sums convert to floats in bulk, and exactly


class Peaks(NamedTuple):
    """The largest sizes among some rows, as the bits of float32 values, which sort as the values do."""

    gradient: int
    hessian: int
    unweighted_hessian: int


class Scales(NamedTuple):
    """What gradients and hessians were multiplied by."""

    gradient: float
    hessian: float
    count_bits: int
    mean_square: float  # of the integer gradients


@inline
def size_bits(value: float) -> int:
    return int32(np.float32(value).view(np.int32) & 0x7FFFFFFF)


@inline
def as_cell(statistics: NDArray[np.int32], row: int, count_bits: int) -> Any:
    return pack((np.int64(statistics[2 * row]), np.int64(statistics[2 * row + 1]) << count_bits | 1))


@inline
def _team_peak(team: Team, field: int) -> float:
    peak = 0
    for member in range(len(team.reports)):
        peak = max(peak, team.reports[member, field])
    return max(np.float64(np.int32(peak).view(np.float32)), 1e-28)


@step
def quantise(team: Team, duties: Duties, peaks: Peaks) -> Scales:
    """Turn the float statistics of the team's rows into integers, in place. Row weights must have a mean of 1."""
    report, n_members, n_rows = team.reports[duties.rank], len(team.reports), len(team.statistics) // 2
    report[0], report[1], report[2] = peaks
    barrier(team.gate, n_members)
    count_bits = bit_length(n_rows)
    gradient_bits = min(_ROW_BITS, _SUM_BITS - count_bits)
    gradient_scale = np.float32(scale_to(_team_peak(team, 0), gradient_bits))
    sum_scale = scale_to(n_rows * _team_peak(team, 2), min(_SUM_BITS, 63 - count_bits) - 1)
    hessian_scale = np.float32(min(scale_to(_team_peak(team, 1), _ROW_BITS), sum_scale))
    dropped_bits, squares = max(0, gradient_bits - (62 - count_bits) // 2), 0
    statistics = team.statistics
    for row in range(*duties.scored):
        gradient = int32(np.rint(np.int32(statistics[2 * row]).view(np.float32) * gradient_scale))
        hessian = np.int32(np.rint(np.int32(statistics[2 * row + 1]).view(np.float32) * hessian_scale))
        statistics[2 * row], statistics[2 * row + 1] = gradient, max(hessian, np.int32(1))
        squares += (abs(gradient) >> dropped_bits) * (abs(gradient) >> dropped_bits)
    report[3] = squares
    barrier(team.gate, n_members)
    squares = 0
    for member in range(n_members):
        squares += team.reports[member, 3]
    mean_square = squares / n_rows * (1 << 2 * dropped_bits)
    return Scales(np.float64(gradient_scale), np.float64(hessian_scale), count_bits, mean_square)
