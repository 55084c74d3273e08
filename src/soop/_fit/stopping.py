"""Early stopping: holding rows out, and following the loss on them."""

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows, Table
from soop._fit.training_set import TrainingSet
from soop._loss.losses import Loss
from soop._model.model import Model
from soop._runtime.random import Stream, uniforms


def hold_out(rows: Rows, labels: NDArray[np.int32] | None, share: float, seed: int) -> tuple[Rows, Rows]:
    """The rows to train on and those to validate on. Each class gives its share, but keeps a row to train on."""
    groups = np.zeros(len(rows), np.int32) if labels is None else labels[rows]
    order = np.argsort(groups + uniforms(seed, Stream.VALIDATION, len(rows)) / 2)
    sizes = np.bincount(groups)
    ends = np.cumsum(sizes)
    quotas = np.minimum(np.diff(np.ceil(ends * share - 1e-9), prepend=0), sizes - 1)
    held = np.zeros(len(rows), bool)
    held[order] = np.arange(len(rows)) < np.repeat(ends - sizes + quotas, sizes)
    if not held.any():
        raise ValueError(
            f"With n_samples={len(rows)}, no row can be held out for early stopping. Set n_iter_no_change=None, "
            "or pass X_val and y_val."
        )
    return rows[~held], rows[held]


class Watch:
    """Follows the validation loss round by round. Round 0 is the starting constant."""

    def __init__(
        self, validation: TrainingSet, loss: Loss, patience: int, tolerance: float, n_jobs: int | None
    ) -> None:
        """A round counts as progress if it takes more than the share `tolerance` off the loss of the last such."""
        self._validation, self._loss, self._patience, self._tolerance = validation, loss, patience, tolerance
        self._n_jobs = n_jobs
        table, rows = validation.table, validation.rows
        self._table = table if len(rows) == table.n_rows else Table([column[rows] for column in table.columns])
        self._scores = np.zeros((len(rows), loss.n_outputs))
        self._last_progress = 0
        self.losses: list[float] = []

    @property
    def best_round(self) -> int:
        return int(np.argmin(self.losses[1:])) + 1

    @property
    def rounds_until_verdict(self) -> int:
        return self._patience - (len(self.losses) - 1 - self._last_progress)

    def _record(self) -> None:
        losses = self._loss.of_rows(self._validation.targets, self._scores)
        self.losses.append(float(np.average(losses, weights=self._validation.weights)))
        if self.losses[-1] < self.losses[self._last_progress] * (1 - self._tolerance):
            self._last_progress = len(self.losses) - 1

    def begin(self, start: NDArray[np.float64]) -> None:
        self._scores[:] = start
        self._record()

    def follow(self, rounds: Model) -> None:
        for _ in rounds.add_rounds(self._table, self._scores, self._n_jobs):
            self._record()
