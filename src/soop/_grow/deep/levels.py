"""Ordering a category's levels for one tree, from that tree's own rows, so that it splits like a number.

Levels are ordered by their mean score. A row's score is its target or, with more than two classes,
its class's place on the axis along which the levels' class shares differ most.

In a crowded category such means mostly echo the rows' own targets. So each training row is placed by
the smoothed mean of the *other* folds of its level, and a split gains only what would hold on new rows.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._grow.deep.state import N_FOLDS, LevelScratch, Ranked, Rules, Sample
from soop._grow.ordering import rank_apart
from soop._grow.smoothing import Spread, prior_weight
from soop._model.trees import UNKNOWN
from soop._runtime.compiler import inline, step
from soop._runtime.random import mix, uniform

Codes = NDArray[np.int32]
Floats = NDArray[np.float64]
Positions = NDArray[np.uint16]


@step
def _sum_by_level(codes: Codes, sample: Sample, scores: Floats, sums: Floats) -> None:
    for level in range(len(sums)):
        sums[level, 0, 0] = sums[level, 0, 1] = 0
    for i in range(len(sample.rows)):
        level = codes[sample.rows[i]]
        sums[level, 0, 0] += sample.weights[i]
        sums[level, 0, 1] += sample.weights[i] * scores[i]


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
            class_sums[label, 1] += sample.weights[i] * sums[level, 0, 1] / sums[level, 0, 0]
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
        if sums[level, 0, 0]:
            present[n_present], scratch.means[n_present] = level, sums[level, 0, 1] / sums[level, 0, 0]
            n_present += 1
    rank_apart(scratch.means, n_present, ranks, scratch.order[2])
    for k in range(n_present):
        positions[present[k]] = ranks[k]


@inline
def _fold_of(key: int, row: int) -> int:
    return 1 + (mix(key, row) & (N_FOLDS - 1))


@step
def _sum_by_fold(codes: Codes, sample: Sample, scores: Floats, key: int, sums: Floats) -> Spread:
    """Refill `sums`, by level and by fold, with scores measured from their overall mean."""
    weight = total = between = squares = 0.0
    n_levels = 0
    for level in range(len(sums)):
        weight, total = weight + sums[level, 0, 0], total + sums[level, 0, 1]
    sums[:] = 0
    for i in range(len(sample.rows)):
        level, fold, deviation = codes[sample.rows[i]], _fold_of(key, sample.rows[i]), scores[i] - total / weight
        sums[level, fold, 0] += sample.weights[i]
        sums[level, fold, 1] += sample.weights[i] * deviation
        squares += sample.weights[i] * deviation * deviation
    for level in range(len(sums)):
        for fold in range(1, N_FOLDS + 1):
            sums[level, 0, 0] += sums[level, fold, 0]
            sums[level, 0, 1] += sums[level, fold, 1]
        if sums[level, 0, 0]:
            between += sums[level, 0, 1] * sums[level, 0, 1] / sums[level, 0, 0]
            n_levels += 1
    return Spread(between, squares, n_levels, len(sample.rows), weight)


@step
def _place_by_folds(sums: Floats, prior: float, positions: Positions) -> None:
    """Fill `positions`, and leave in each fold's first sum the position for its rows, or `UNKNOWN`."""
    lowest, highest = np.inf, -np.inf
    for level in range(len(sums)):
        if sums[level, 0, 0]:
            mean = sums[level, 0, 1] / (sums[level, 0, 0] + prior)
            lowest, highest = min(lowest, mean), max(highest, mean)
    scale = (UNKNOWN - 1) / max(highest - lowest, 1e-300)
    for level in range(len(sums)):
        weight, total = sums[level, 0, 0], sums[level, 0, 1]
        if not weight:
            continue
        positions[level] = (total / (weight + prior) - lowest) * scale + 0.5
        for fold in range(1, N_FOLDS + 1):
            others = weight - sums[level, fold, 0]
            mean = min(max((total - sums[level, fold, 1]) / (others + prior), lowest), highest)
            sums[level, fold, 0] = (mean - lowest) * scale + 0.5 if others > 0 else UNKNOWN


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
) -> None:
    """Write each level's position, and the rank of each of the sample's rows."""
    codes, sums, scores = data.codes[category], scratch.sums[: len(positions)], sample.targets
    if rules.n_classes > 2:
        # A forest is the better for trees that disagree, so it stays near its random start.
        _score_classes(codes, sample, mix(key, -1), 10 if rules.exact else 1, sums, scratch, spare)
        scores = spare
    _sum_by_level(codes, sample, scores, sums)
    positions[:] = UNKNOWN
    if not data.crowded[category]:
        _place_by_rank(sums, scratch, positions)
        for row in sample.rows:
            ranks[row] = positions[codes[row]]
        return
    _place_by_folds(sums, prior_weight(_sum_by_fold(codes, sample, scores, key, sums)), positions)
    for row in sample.rows:
        position = int(sums[codes[row], _fold_of(key, row), 0])
        ranks[row] = data.gap if position == UNKNOWN else position
