"""A node's totals, and its rows as integers.

Each node centres and scales its own rows. So the target's unit and offset do not matter, and sums of
integers over buckets are exact.
"""

from typing import NamedTuple

from soop._grow.deep.state import Rules, Sample, Summary
from soop._runtime.compiler import inline
from soop._runtime.maths import scale_to
from soop._runtime.simd import (
    LANES,
    as_bits,
    convert,
    count_true,
    first_lanes,
    lane_sum,
    load,
    maximum,
    splat,
    store,
    where,
)


class Totals(NamedTuple):
    weight: float
    mean: float  # in regression
    n_runs: int  # in classification: the classes present
    is_pure: bool


class Scales(NamedTuple):
    """What the node's weights and deviations were multiplied by."""

    weight: float
    deviation: float


@inline
def _weights_within(sample: Sample, first: int, stop: int) -> object:
    return where(first_lanes(stop - first), load(sample.weights, first, LANES), 0)


@inline
def _find_runs(sample: Sample, start: int, stop: int, summary: Summary) -> Totals:
    n_runs, first, weight = 0, start, 0.0
    while first < stop:
        summary.run_starts[n_runs] = first - start
        label, weights, n_same = sample.targets[first], splat(0.0, LANES), LANES
        while n_same == LANES:
            same = (load(sample.targets, first, LANES) == label) & first_lanes(stop - first)
            weights += where(same, load(sample.weights, first, LANES), 0)
            n_same = count_true(same)
            first += n_same
        summary.run_weights[n_runs] = lane_sum(weights)
        weight += summary.run_weights[n_runs]
        n_runs += 1
    summary.run_starts[n_runs] = stop - start
    return Totals(weight, 0.0, n_runs, n_runs == 1)


@inline
def _find_mean(sample: Sample, start: int, stop: int) -> Totals:
    # Measuring from the first target keeps the mean of equal targets exact.
    origin, differing = sample.targets[start], 0
    weights = sums = splat(0.0, LANES)
    for first in range(start, stop, LANES):
        weight, distance = _weights_within(sample, first, stop), load(sample.targets, first, LANES) - origin
        weights += weight
        sums += weight * distance
        differing |= as_bits((distance != 0) & first_lanes(stop - first))
    total = lane_sum(weights)
    return Totals(total, origin + lane_sum(sums) / total, 0, differing == 0)


@inline
def summarise(sample: Sample, start: int, stop: int, rules: Rules, summary: Summary) -> Totals:
    return _find_runs(sample, start, stop, summary) if rules.n_classes else _find_mean(sample, start, stop)


@inline
def quantise(sample: Sample, start: int, stop: int, totals: Totals, summary: Summary) -> Scales:
    """Fill in the summary's integers. No weight rounds to zero, and twice any sum fits the dtype."""
    bits = 8 * summary.weights.itemsize - 3
    weight_scale = scale_to(totals.weight, bits)
    for first in range(start, stop, LANES):
        scaled = convert(_weights_within(sample, first, stop) * weight_scale, summary.weights)  # type: ignore[operator]
        store(summary.weights, first - start, maximum(scaled, 1))
    if totals.n_runs:
        return Scales(weight_scale, weight_scale)
    sizes = splat(0.0, LANES)
    for first in range(start, stop, LANES):
        deviations = _weights_within(sample, first, stop) * (load(sample.targets, first, LANES) - totals.mean)
        sizes += maximum(deviations, 0 - deviations)
    scale = scale_to(lane_sum(sizes), bits)
    for first in range(start, stop, LANES):
        deviations = _weights_within(sample, first, stop) * (load(sample.targets, first, LANES) - totals.mean)
        store(summary.deviations, first - start, deviations * scale)
    return Scales(weight_scale, scale)
