"""Holding rows out, and knowing when a loss has stopped falling."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows
from soop._runtime.random import Stream, uniforms


def _shuffle_by_class(rows: Rows, labels: NDArray[Any] | None, seed: int) -> tuple[NDArray[Any], NDArray[np.intp]]:
    groups = np.zeros(len(rows), np.int32) if labels is None else labels[rows]
    return groups, np.argsort(groups + uniforms(seed, Stream.VALIDATION, len(rows)) / 2)


def deal_folds(rows: Rows, labels: NDArray[Any] | None, n_folds: int) -> list[tuple[Rows, Rows]]:
    """Training and test rows for each fold. The shuffle is always the same, and spreads each class evenly."""
    if len(rows) < n_folds:
        raise ValueError(f"{n_folds} folds need as many rows, but n_samples={len(rows)}. Lower cv.")
    folds = np.empty(len(rows), np.intp)
    folds[_shuffle_by_class(rows, labels, 0)[1]] = np.arange(len(rows)) % n_folds
    return [(rows[folds != fold], rows[folds == fold]) for fold in range(n_folds)]


def hold_out(rows: Rows, labels: NDArray[np.int32] | None, share: float, seed: int) -> tuple[Rows, Rows]:
    """The rows to train on and those to validate on. Each class gives its share, but keeps a row to train on."""
    groups, order = _shuffle_by_class(rows, labels, seed)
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


class Patience:
    """Follows a loss round by round. Round 0 is the starting constant."""

    def __init__(self, n_rounds: int, tolerance: float) -> None:
        """A round counts as progress if it takes more than the share `tolerance` off the loss of the last such."""
        self._n_rounds, self._tolerance = n_rounds, tolerance
        self._losses: list[float] = []
        self._last_progress = 0

    def record(self, loss: float) -> None:
        self._losses.append(np.inf if np.isnan(loss) else loss)
        mark = self._losses[self._last_progress]
        if loss < mark and mark - loss > self._tolerance * min(abs(mark), abs(loss)):
            self._last_progress = len(self._losses) - 1

    @property
    def rounds_left(self) -> int:
        """Before it runs out, if there is no more progress."""
        return self._n_rounds - (len(self._losses) - 1 - self._last_progress)

    @property
    def best_round(self) -> int:
        return int(np.argmin(self._losses[1:])) + 1
