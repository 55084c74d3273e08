"""The absolute error of each side of every candidate split, in n log n.

A side gains one bucket after another. Two Fenwick trees over the ranks of the node's targets give its median, and
the sums below that, in one descent.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._grow.deep.options import Medians, Options
from soop._grow.deep.state import Sample
from soop._grow.ordering import pop, push
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.maths import bit_length

LEFT, RIGHT = range(2)


@step
def find_median(sample: Sample, start: int, stop: int, weight: float, line: int, medians: Medians) -> float:
    """Rank a node's targets and return their weighted median, which is halfway between two that both qualify."""
    size, below, lower, upper = stop - start, 0.0, 0.0, 0.0
    for i in range(size):
        push(medians.queue, i, -sample.targets[start + i], i)
    for rank in range(size):
        i = pop(medians.queue, size - rank)
        target = sample.targets[start + i]
        medians.ranks[line, i], medians.ordered[line, rank] = rank, target
        lower = target if below < weight * (0.5 - 1e-13) else lower
        upper = target if below <= weight * (0.5 + 1e-13) else upper
        below += sample.weights[start + i]
    return (lower + upper) / 2


@inline
def _descend(wanted: int, size: int, medians: Medians) -> tuple[int, int, float]:
    """The first rank at which the weight reaches `wanted`, with the weight and the sum below it."""
    rank, weight, total, stride = 0, 0, 0.0, 1 << (bit_length(size) - 1)
    while stride:
        if rank + stride < size and weight + medians.weights[rank + stride] < wanted:
            rank += stride
            weight, total = weight + medians.weights[rank], total + medians.sums[rank]
        stride >>= 1
    return rank, weight, total


@inline
def _add_bucket(key: int, line: int, weights: NDArray[Any], options: Options) -> tuple[int, float]:
    """Return the bucket's weight and sum."""
    medians, weight, total = options.medians, 0, 0.0
    i = medians.firsts[key]
    while i >= 0:
        place = int64(medians.ranks[line, i]) + 1
        term = weights[i] * (medians.ordered[line, place - 1] - options.lines.centres[line])
        while place < len(weights):
            medians.weights[place] += weights[i]
            medians.sums[place] += term
            place += place & -place
        weight, total, i = weight + weights[i], total + term, medians.nexts[i]
    return weight, total


@step
def _sweep(
    side: int, first: int, width: int, has_gaps: bool, line: int, weights: NDArray[Any], options: Options
) -> None:
    """Take one side's errors off the gains of `width` candidates from `first`. The side may hold the gaps."""
    medians, size, centre = options.medians, len(weights), options.lines.centres[line]
    medians.weights[:size] = 0
    medians.sums[:size] = 0
    weight, total, error, median = 0, 0.0, 0.0, 0.0
    # The gaps' key is `width`. They come first, and then the keys from the side's own end.
    for count in range(-1 if has_gaps else 0, width - side):
        key = width if count < 0 else count if side == LEFT else width - 1 - count
        if medians.firsts[key] >= 0:
            added = _add_bucket(key, line, weights, options)
            weight, total = weight + added[0], total + added[1]
            rank, weight_below, total_below = _descend((weight + 1) // 2, size, medians)
            median = medians.ordered[line, rank]
            error = total - 2 * total_below - (median - centre) * (weight - 2 * weight_below)
            if len(options.directions):
                median = (median + medians.ordered[line, _descend(weight // 2 + 1, size, medians)[0]]) / 2
        if key - side < width:
            medians.gains[first + key - side] -= error
            medians.sides[side, first + key - side] = median


@step
def find_gains(keys: NDArray[np.int32], width: int, has_gaps: bool, weights: NDArray[Any], options: Options) -> None:
    """Fill `gains` and `sides` for the candidates that `Buckets` describes. `weights` has one item for each row."""
    medians, lines, error = options.medians, options.lines, 0.0
    medians.firsts[: width + 1] = -1
    for i in range(len(weights)):
        medians.nexts[i], medians.firsts[keys[i]] = medians.firsts[keys[i]], i
    for line in lines.varying[: options.current[0].n_varying]:
        for i in range(len(weights)):
            error += weights[i] * abs(medians.ordered[line, medians.ranks[line, i]] - lines.centres[line])
    medians.gains[: width << has_gaps] = error
    for line in lines.varying[: options.current[0].n_varying]:
        for gaps_left in range(1 + has_gaps):
            for side in range(2):
                _sweep(side, gaps_left * width, width, has_gaps and side != gaps_left, line, weights, options)
