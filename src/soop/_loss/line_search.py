"""The constant that minimises a quantile or Huber loss over some residuals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._grow.partition import partition
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.random import below
from soop._runtime.simd import (
    LANES,
    as_bits,
    first_lanes,
    lane_sum,
    largest,
    load,
    maximum,
    minimum,
    smallest,
    splat,
    where,
)

Floats = NDArray[np.float64]


class Residuals(NamedTuple):
    """Room for some residuals and their weights, which a search reorders."""

    values: Floats
    weights: Floats  # empty if all are 1
    spare: Floats
    sides: NDArray[np.uint16]


def room_for_residuals(size: int, is_weighted: bool) -> Residuals:
    padded = size + 2 * LANES
    return Residuals(
        np.zeros(padded), np.zeros(padded * is_weighted), np.zeros(padded), np.zeros(padded // LANES, np.uint16)
    )


@inline
def _weights_at(residuals: Residuals, first: int, mask: Any) -> Any:
    return where(mask, load(residuals.weights, first, LANES) if len(residuals.weights) else splat(1.0, LANES), 0)


@step
def _part(residuals: Residuals, start: int, size: int, pivot: float) -> tuple[int, float]:
    """Bring first the values of a range that are below `pivot`; return their number and their weight."""
    weights = splat(0.0, LANES)
    for first in range(0, size, LANES):
        is_below = (load(residuals.values, start + first, LANES) < pivot) & first_lanes(size - first)
        residuals.sides[first // LANES] = as_bits(is_below)
        weights += _weights_at(residuals, start + first, is_below)
    if len(residuals.weights):
        partition(residuals.weights, start, size, residuals.sides, residuals.spare)
    return partition(residuals.values, start, size, residuals.sides, residuals.spare), lane_sum(weights)


@step
def _survey(residuals: Residuals, start: int, size: int) -> tuple[float, float, float]:
    """The lowest and highest value of a range, and its weight."""
    lowest, highest, weights = splat(np.inf, LANES), splat(-np.inf, LANES), splat(0.0, LANES)
    for first in range(start, start + size, LANES):
        values, inside = load(residuals.values, first, LANES), first_lanes(start + size - first)
        lowest, highest = (
            where(inside, minimum(values, lowest), lowest),
            where(inside, maximum(values, highest), highest),
        )
        weights += _weights_at(residuals, first, inside)
    return smallest(lowest), largest(highest), lane_sum(weights)


@step
def find_quantile(residuals: Residuals, n_values: int, level: float) -> float:
    """By quickselect. Where a whole interval minimises the loss, as for the median of two values, its middle."""
    lowest, highest, weight = _survey(residuals, 0, n_values)
    wanted, slack = level * weight, 1e-12 * weight
    start, size, n_tries = 0, n_values, 0
    while lowest < highest:
        pivot = residuals.values[start + below(size, n_tries, size)]
        n_tries += 1
        n_below, weight_below = _part(residuals, start, size, pivot if pivot > lowest else np.nextafter(lowest, np.inf))
        if abs(weight_below - wanted) <= slack:
            return (
                _survey(residuals, start, n_below)[1] / 2 + _survey(residuals, start + n_below, size - n_below)[0] / 2
            )
        if weight_below > wanted:
            size = n_below
        else:
            start, size, wanted = start + n_below, size - n_below, wanted - weight_below
        lowest, highest, _ = _survey(residuals, start, size)
    return lowest


@step
def find_huber_centre(residuals: Residuals, n_values: int, width: float) -> float:
    """The root of the summed gradient, which is piecewise linear: Newton steps, kept within a shrinking bracket."""
    lowest, highest, weight = _survey(residuals, 0, n_values)
    centre = min(max(0.0, lowest), highest)
    for _ in range(200):
        pulls = slopes = splat(0.0, LANES)
        for first in range(0, n_values, LANES):
            inside, distances = first_lanes(n_values - first), load(residuals.values, first, LANES) - centre
            weights, clipped = _weights_at(residuals, first, inside), minimum(maximum(distances, -width), width)
            pulls += weights * clipped
            slopes += where(clipped == distances, weights, 0)
        pull = lane_sum(pulls)
        if abs(pull) <= 1e-12 * width * weight:
            break
        lowest, highest = (centre, highest) if pull > 0 else (lowest, centre)
        newton = centre + pull / lane_sum(slopes)
        centre = newton if lowest < newton < highest else lowest / 2 + highest / 2
        if not lowest < centre < highest:
            break
    return centre


@step
def find_huber_width(sizes: Residuals, n_values: int, level: float) -> float:
    """A quantile of absolute residuals. Where that is zero, which would stop all learning, their mean."""
    width = find_quantile(sizes, n_values, level)
    if width > 0:
        return width
    for i in range(n_values):
        width += sizes.values[i] / n_values
    return width


@kernel
def _search(residuals: Residuals, n_values: int, which: int, parameter: float) -> float:
    if which == 0:
        return find_quantile(residuals, n_values, parameter)
    if which == 1:
        return find_huber_width(residuals, n_values, parameter)
    return find_huber_centre(residuals, n_values, parameter)


def _searching(which: int) -> Any:
    def search(values: Floats, weights: Floats | None, parameter: float) -> float:
        residuals = room_for_residuals(len(values), weights is not None)
        residuals.values[: len(values)] = values
        if weights is not None:
            residuals.weights[: len(values)] = weights
        return _search(residuals, len(values), which, float(parameter))

    return search


weighted_quantile, huber_width, huber_centre = map(_searching, range(3))
"""The three searches for Python, as functions of values, weights and the level or width."""
