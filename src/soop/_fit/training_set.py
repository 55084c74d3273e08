"""The rows that a fit learns from."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows, Table
from soop._loss.losses import Outcomes

Floats = NDArray[np.float64]

LIGHTEST = 1e-100  # of the mean weight; keeps products of weights from underflowing


class TrainingSet(NamedTuple):
    """`rows` of a table, in order, each with its target or the code of its class, and a positive weight."""

    table: Table
    n_codes: NDArray[np.int64]
    rows: Rows
    targets: NDArray[Any]
    weights: Floats | None  # of mean 1, or None if all are equal
    n_classes: int  # 0 in regression
    initial: Floats | None = None  # (rows, outputs): scores that boosting adds to

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.targets, self.weights, self.initial)


def weighted_rows(n_rows: int, weights: Floats | None) -> Rows:
    return np.arange(n_rows, dtype=np.uint32) if weights is None else np.flatnonzero(weights).astype(np.uint32)


def select_rows(
    table: Table, n_codes: NDArray[np.int64], rows: Rows, targets: NDArray[Any], weights: Floats | None, n_classes: int
) -> TrainingSet:
    """`targets` and `weights` cover the whole table."""
    if len(rows) < table.n_rows:
        targets, weights = targets[rows], None if weights is None else weights[rows]
    if weights is not None:
        weights = None if weights.min() == weights.max() else np.maximum(weights / weights.mean(), LIGHTEST)
    return TrainingSet(table, n_codes, rows, targets, weights, n_classes)


def unit_of(training: TrainingSet) -> float:
    """What to divide the targets by, so that their squares fit float32: 1, or a power of two, which is exact."""
    extent = 1 if training.n_classes else training.targets.max() - training.targets.min()
    return 1.0 if 1e-6 < extent < 1e6 else float(np.ldexp(1.0, max(np.frexp(extent)[1], -1000)))
