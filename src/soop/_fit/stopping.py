"""Holding rows out, and knowing when a loss has stopped falling."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.targets import Codes
from soop._fit.training_set import pick
from soop._fit.units import Units, find_units
from soop._runtime.random import Stream, uniforms


def _shuffle(units: Units, seed: int) -> NDArray[np.intp]:
    """The units in a random order within each stratum."""
    return np.argsort(units.strata + uniforms(seed, Stream.VALIDATION, len(units.strata)) / 2)


def deal_folds(units: Units, n_folds: int, seed: int) -> NDArray[np.intp]:
    """Each row's fold. Each stratum is spread evenly."""
    folds = np.empty(len(units.strata), np.intp)
    folds[_shuffle(units, seed)] = np.arange(len(folds)) % n_folds
    return folds[units.of_row]


def hold_out(units: Units, share: float, seed: int) -> NDArray[np.bool_]:
    """Which rows to validate on. Each stratum gives its share of its units, but keeps one to train on."""
    sizes = np.bincount(units.strata)
    ends = np.cumsum(sizes)
    quotas = np.minimum(np.diff(np.ceil(ends * share - 1e-9), prepend=0), sizes - 1)
    held = np.zeros(len(units.strata), bool)
    held[_shuffle(units, seed)] = np.arange(len(held)) < np.repeat(ends - sizes + quotas, sizes)
    if not held.any():
        raise ValueError(
            f"With n_samples={len(units.of_row)} in {len(held)} groups, no row can be held out for early stopping. Set "
            "early_stopping=False, or pass X_val and y_val."
        )
    return held[units.of_row]


def validation_folds(
    is_spare: NDArray[np.bool_], groups: Codes | None, labels: Codes | None, n_folds: int, share: float, seed: int
) -> NDArray[np.intp]:
    """Each row's fold, or -1 if it is always trained on. A lone fold takes `share` of the spare rows."""
    folds, places = np.full(len(is_spare), -1), np.flatnonzero(is_spare if is_spare.any() else ~is_spare)
    units = find_units(len(places), pick(groups, places), pick(labels, places))
    if n_folds > 1 or (len(units.strata) == 1 and is_spare.any()):
        folds[places] = deal_folds(units, n_folds, seed)
    else:
        folds[places[hold_out(units, share, seed)]] = 0
    return folds


class Stopping(NamedTuple):
    patience: int  # the rounds without progress that end a fit
    tolerance: float  # a round is progress if it takes more than this share off the loss of the last that was
    floor: float = 0.0  # and more than this share of the first loss
    goes_by_gain: bool = False  # the shares are of the fall since the first loss, where that is less


class Patience:
    """Follows a loss round by round. Round 0 is the starting constant."""

    def __init__(self, stopping: Stopping) -> None:
        self._stopping = stopping
        self._losses: list[float] = []
        self._last_progress = 0

    def record(self, loss: float) -> None:
        self._losses.append(np.inf if np.isnan(loss) else loss)
        mark = self._losses[self._last_progress]
        _, tolerance, floor, goes_by_gain = self._stopping
        gain = self._losses[0] - loss if goes_by_gain else np.inf
        least = max(tolerance * min(abs(mark), abs(loss), gain), floor * min(abs(self._losses[0]), gain))
        if loss < mark and mark - loss > least:
            self._last_progress = len(self._losses) - 1

    @property
    def rounds_left(self) -> int:
        """Before it runs out, if there is no more progress."""
        return self._stopping.patience - (len(self._losses) - 1 - self._last_progress)

    @property
    def least_loss(self) -> float:
        return min(self._losses[1:])

    @property
    def best_round(self) -> int:
        return int(np.argmin(self._losses[1:])) + 1
