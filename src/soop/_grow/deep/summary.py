"""A node's totals, and its rows as integers.

Each node centres and scales its own rows. So the target's unit and offset do not matter, and sums of
integers over buckets are exact.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from soop._grow.deep.state import ENTROPY, Rules, Sample, Summary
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

_LN2 = 0.6931471805599453


class Totals(NamedTuple):
    weight: float
    mean: float  # in regression; under absolute error, the median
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
def find_mean(sample: Sample, start: int, stop: int) -> Totals:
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
    return _find_runs(sample, start, stop, summary) if rules.n_classes else find_mean(sample, start, stop)


@inline
def value_of(totals: Totals, first_target: float, summary: Summary) -> float:
    """What a node predicts: a number, or the share of the second of two classes."""
    if totals.n_runs == 2:
        return summary.run_weights[1] / totals.weight
    return first_target if totals.n_runs else totals.mean


@inline
def in_criterion_unit(loss: float, rules: Rules) -> float:
    """From a sum over the targets to their mean, with entropy in bits."""
    return loss / (rules.n_targets * (_LN2 if rules.criterion == ENTROPY else 1.0))


@inline
def integer_bits(summary: Summary) -> int:
    """So few that twice any sum fits the dtype."""
    return 8 * summary.weights.itemsize - 3


@inline
def quantise_weights(sample: Sample, start: int, stop: int, weight: float, summary: Summary) -> float:
    """Return the scale. No weight rounds to zero."""
    scale = scale_to(weight, integer_bits(summary))
    for first in range(start, stop, LANES):
        scaled = convert(_weights_within(sample, first, stop) * scale, summary.weights)  # type: ignore[operator]
        store(summary.weights, first - start, maximum(scaled, 1))
    return scale


@inline
def _deviations(sample: Sample, first: int, stop: int, origin: float) -> Any:
    return _weights_within(sample, first, stop) * (load(sample.targets, first, LANES) - origin)


@inline
def sum_of_deviations(sample: Sample, start: int, stop: int, origin: float) -> float:
    """Without their signs."""
    sizes = splat(0.0, LANES)
    for first in range(start, stop, LANES):
        deviations = _deviations(sample, first, stop, origin)
        sizes += maximum(deviations, 0 - deviations)
    return lane_sum(sizes)


@inline
def store_deviations(sample: Sample, start: int, stop: int, origin: float, scale: float, out: NDArray[Any]) -> None:
    for first in range(start, stop, LANES):
        store(out, first - start, _deviations(sample, first, stop, origin) * scale)


@inline
def quantise(sample: Sample, start: int, stop: int, totals: Totals, summary: Summary) -> Scales:
    """Fill in the summary's integers."""
    weight_scale = quantise_weights(sample, start, stop, totals.weight, summary)
    if totals.n_runs:
        return Scales(weight_scale, weight_scale)
    scale = scale_to(sum_of_deviations(sample, start, stop, totals.mean), integer_bits(summary))
    store_deviations(sample, start, stop, totals.mean, scale, summary.deviations)
    return Scales(weight_scale, scale)
