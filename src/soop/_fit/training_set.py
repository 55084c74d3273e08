"""The rows that a fit learns from."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows, Table
from soop._loss.losses import Outcomes

Floats = NDArray[np.float64]

LIGHTEST = 1e-100  # of the mean weight; keeps products of weights from underflowing


class TrainingSet(NamedTuple):
    """`rows` of a table, each with its target or the code of its class, and a positive weight.

    Several targets are a matrix. In it a column of labels becomes a column of zeros and ones for each class.
    """

    table: Table
    n_codes: NDArray[np.int64]
    rows: Rows
    targets: NDArray[Any]
    weights: Floats | None  # of mean 1, or None if all are equal
    n_classes: int  # 0 in regression, and with several targets
    initial: Floats | None = None  # (rows, outputs): scores that boosting adds to
    groups: NDArray[np.int32] | None = None
    class_counts: tuple[int, ...] = ()  # for each of several columns of labels

    @property
    def n_targets(self) -> int:
        return len(self.class_counts) or (1 if self.targets.ndim == 1 else self.targets.shape[1])

    @property
    def class_starts(self) -> NDArray[np.int64]:
        """Where each of several columns of labels starts in `targets`, and where the last one stops."""
        return np.cumsum((0, *self.class_counts) if self.class_counts else (), dtype=np.int64)

    @property
    def outcomes(self) -> Outcomes:
        return Outcomes(self.targets, self.weights, self.initial, self.groups)

    @property
    def labels(self) -> NDArray[np.int32] | None:
        return self.targets if self.n_classes else None

    @property
    def usual_weight(self) -> float:
        """The unit of automatic limits. A few very heavy rows must not make all the others too light to split."""
        return 1.0 if self.weights is None else min(1.0, float(np.median(self.weights)))

    def part(self, places: NDArray[Any]) -> "TrainingSet":
        """Some of the rows, by their places in `rows`."""
        weights, initial, groups = (pick(each, places) for each in (self.weights, self.initial, self.groups))
        return self._replace(
            rows=self.rows[places],
            targets=self.targets[places],
            weights=_scaled(weights),
            initial=initial,
            groups=groups,
        )

    def balanced(self) -> "TrainingSet":
        """With weights that give each class the same total."""
        weights = np.ones(len(self.rows)) if self.weights is None else self.weights
        columns = [self.targets[:, a:b].argmax(axis=1) for a, b in itertools.pairwise(self.class_starts)]
        balanced = weights
        for codes in columns or [self.targets]:
            balanced = balanced / np.bincount(codes, weights)[codes]
            balanced /= balanced.max()
        return self._replace(weights=_scaled(balanced))

    def own_table(self) -> Table:
        """Of just these rows."""
        is_whole = len(self.rows) == self.table.n_rows and (self.rows[1:] > self.rows[:-1]).all()
        return self.table if is_whole else self.table.take(self.rows)

    def subset(self, places: NDArray[Any]) -> "TrainingSet":
        """A `part` with its own table."""
        part = self.part(places)
        return part._replace(table=part.own_table(), rows=weighted_rows(len(places), None))


def pick(values: NDArray[Any] | None, places: NDArray[Any]) -> NDArray[Any] | None:
    return None if values is None else values[places]


def _scaled(weights: Floats | None) -> Floats | None:
    if weights is None or not len(weights) or weights.min() == weights.max():
        return None
    return np.maximum(weights / weights.mean(), LIGHTEST)


def weighted_rows(n_rows: int, weights: Floats | None) -> Rows:
    return np.arange(n_rows, dtype=np.uint32) if weights is None else np.flatnonzero(weights).astype(np.uint32)


def select_rows(
    table: Table, n_codes: NDArray[np.int64], rows: Rows, targets: NDArray[Any], weights: Floats | None, n_classes: int
) -> TrainingSet:
    """`targets` and `weights` cover the whole table."""
    if len(rows) < table.n_rows:
        targets, weights = targets[rows], pick(weights, rows)
    return TrainingSet(table, n_codes, rows, targets, _scaled(weights), n_classes)


def unit_for(targets: Floats) -> float:
    """What to divide the targets by, so that their squares fit float32: 1, or a power of two, which is exact."""
    extent = targets.max() - targets.min()
    return 1.0 if 1e-6 < extent < 1e6 else float(np.ldexp(1.0, max(np.frexp(extent)[1], -1000)))


def unit_of(training: TrainingSet) -> float:
    return 1.0 if training.n_classes else unit_for(training.targets)
