"""Ordering a category's levels for one tree, from that tree's own rows, so that it splits like a number.

Levels are ordered by their mean score. A row's score is its target or, with more than two classes,
its class's place on the axis along which the levels' class shares differ most. With several targets it is
the row's own place on such an axis.

In a crowded category such means may only echo the rows' own targets. There the means are smoothed,
and if the levels differ no more than by chance they keep their sorted order, which owes nothing to the targets.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._grow.deep.options import Lines, Options
from soop._grow.deep.state import LevelScratch, Ranked, Rules, Sample
from soop._grow.ordering import rank_apart, spread_evenly
from soop._grow.smoothing import FEWEST_ROWS, Spread, levels_differ, prior_weight
from soop._model.trees import UNKNOWN
from soop._runtime.compiler import inline, step
from soop._runtime.random import uniform
from soop._runtime.simd import load, pack, store

Codes = NDArray[np.int32]
Floats = NDArray[np.float64]
Positions = NDArray[np.uint16]


_WEIGHT, _SCORE, _ROWS, _SQUARES = range(4)


@step
def _sum_by_level(codes: Codes, sample: Sample, scores: Floats, sums: Floats) -> None:
    """Scores are measured from the first, so that an offset cannot swamp their squares."""
    sums[:] = 0
    origin = scores[0]
    for i in range(len(sample.rows)):
        place, weight, score = 4 * codes[sample.rows[i]], sample.weights[i], scores[i] - origin
        store(sums, place, load(sums, place, 4) + pack((weight, weight * score, 1.0, weight * score * score)))


@step
def _score_classes(
    codes: Codes, sample: Sample, key: int, n_rounds: int, sums: Floats, scratch: LevelScratch, scores: Floats
) -> None:
    """Reciprocal averaging from a random start: a class takes the mean of its rows' levels, and back."""
    class_scores, class_sums = scratch.class_scores, scratch.class_sums
    for label in range(len(class_scores)):
        class_scores[label] = uniform(key, label)
    for rounds_left in range(n_rounds, -1, -1):
        for i in range(len(sample.rows)):
            scores[i] = class_scores[int(sample.targets[i])]
        if not rounds_left:
            return
        _sum_by_level(codes, sample, scores, sums)
        class_sums[:] = 0
        for i in range(len(sample.rows)):
            level, label = codes[sample.rows[i]], int(sample.targets[i])
            class_sums[label, 0] += sample.weights[i]
            class_sums[label, 1] += sample.weights[i] * sums[level, _SCORE] / sums[level, _WEIGHT]
        lowest, highest = np.inf, -np.inf
        for label in range(len(class_scores)):
            if class_sums[label, 0]:
                class_scores[label] = class_sums[label, 1] / class_sums[label, 0]
                lowest, highest = min(lowest, class_scores[label]), max(highest, class_scores[label])
        for label in range(len(class_scores)):
            class_scores[label] = (class_scores[label] - lowest) / max(highest - lowest, 1e-12)


@step
def _place_by_rank(sums: Floats, scratch: LevelScratch, positions: Positions) -> None:
    present, ranks, n_present = scratch.order[0], scratch.order[1], 0
    for level in range(len(sums)):
        if sums[level, _WEIGHT]:
            present[n_present], scratch.means[n_present] = level, sums[level, _SCORE] / sums[level, _WEIGHT]
            n_present += 1
    rank_apart(scratch.means, n_present, ranks, scratch.order[2])
    for k in range(n_present):
        positions[present[k]] = ranks[k]


@inline
def _spread(sums: Floats) -> tuple[Spread, float]:
    """With the overall mean."""
    weight = total = squares = explained = n_rows = 0.0
    n_levels = 0
    for level in range(len(sums)):
        if sums[level, _ROWS]:
            weight, total, n_rows = (
                weight + sums[level, _WEIGHT],
                total + sums[level, _SCORE],
                n_rows + sums[level, _ROWS],
            )
            squares += sums[level, _SQUARES]
            explained += sums[level, _SCORE] * sums[level, _SCORE] / sums[level, _WEIGHT]
            n_levels += 1
    of_mean = total * total / weight
    return Spread(explained - of_mean, squares - of_mean, n_levels, int(n_rows), weight), total / weight


@step
def _score_lines(codes: Codes, sample: Sample, key: int, n_rounds: int, sums: Floats, lines: Lines) -> None:
    """Make the scores the sample's targets. The axis comes by power iteration from a random start."""
    axis, scores, first = lines.centres, sample.targets, sample.rows[0]
    for line in range(len(axis)):
        axis[line] = uniform(key, line) - 0.5
    for rounds_left in range(n_rounds, -1, -1):
        scores[:] = 0
        for line in range(len(axis)):
            for i in range(len(scores)):
                scores[i] += axis[line] * (lines.values[line, sample.rows[i]] - lines.values[line, first])
        if not rounds_left:
            return
        _sum_by_level(codes, sample, scores, sums)
        mean, longest = _spread(sums)[1], 1e-300
        for line in range(len(axis)):
            axis[line] = 0
            for i in range(len(scores)):
                level, value = codes[sample.rows[i]], lines.values[line, sample.rows[i]] - lines.values[line, first]
                axis[line] += sample.weights[i] * (sums[level, _SCORE] / sums[level, _WEIGHT] - mean) * value
            longest = max(longest, abs(axis[line]))
        for line in range(len(axis)):
            axis[line] /= longest


@step
def _place_crowded(sums: Floats, scores: Floats, positions: Positions) -> None:
    spread, mean = _spread(sums)
    differ, prior = levels_differ(spread), prior_weight(spread)
    for level in range(len(sums)):
        weight = sums[level, _WEIGHT]
        # With little noise, even one row says where its level belongs.
        is_known = sums[level, _ROWS] >= FEWEST_ROWS or (differ and weight > 2 * prior)
        smoothed = (sums[level, _SCORE] - mean * weight) / (weight + prior)
        scores[level] = (smoothed if differ else level) if is_known else np.nan
    spread_evenly(scores, UNKNOWN, positions)


@step
def order_levels(
    data: Ranked,
    category: int,
    sample: Sample,
    key: int,
    rules: Rules,
    scratch: LevelScratch,
    spare: Floats,
    positions: Positions,
    ranks: NDArray[Any],
    options: Options | None,
) -> None:
    """Write each level's position, and the rank of each of the sample's rows."""
    codes, sums, scores = data.codes[category], scratch.sums[: len(positions)], sample.targets
    # A forest is the better for trees that disagree, so it stays near its random start.
    n_rounds = 10 if rules.exact else 1
    if options is not None and rules.n_targets > 1:
        _score_lines(codes, sample, key, n_rounds, sums, options.lines)
    if rules.n_classes > 2:
        _score_classes(codes, sample, key, n_rounds, sums, scratch, spare)
        scores = spare
    _sum_by_level(codes, sample, scores, sums)
    positions[:] = UNKNOWN
    if data.crowded[category]:
        _place_crowded(sums, scratch.means, positions)
    else:
        _place_by_rank(sums, scratch, positions)
    for row in sample.rows:
        position = positions[codes[row]]
        ranks[row] = data.gap if position == UNKNOWN else position
