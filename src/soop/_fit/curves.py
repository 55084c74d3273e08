"""What a boosting fit records after each round: losses, out-of-bag improvements and a user's metric."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Table
from soop._fit.rounds import ALL, LEFT_OUT, LEFT_OUT_NEXT, LEFT_OUT_WEIGHT
from soop._fit.training_set import TrainingSet
from soop._loss.losses import Loss, Units
from soop._model.links import apply_link
from soop._model.model import Model

Floats = NDArray[np.float64]
Metric = Callable[[Floats, Floats, bool], float]
"""Rates scores and predictions, for the validation rows if its last argument is true. Higher is better."""


class Curves:
    """Each list starts with the constant, before any tree; losses are in the fit's own units until `finish`."""

    def __init__(
        self,
        training: TrainingSet,
        validation: TrainingSet | None,
        loss: Loss,
        units: Units,
        start: Floats,
        metric: Metric | None,
        n_jobs: int | None,
    ) -> None:
        self._loss, self._units, self._metric, self._n_jobs = loss, units, metric, n_jobs
        self._n_rows = len(training.rows)
        self._validation = validation
        if validation:
            table, rows = validation.table, validation.rows
            self._table = table if len(rows) == table.n_rows else Table([column[rows] for column in table.columns])
            self._scores = np.ascontiguousarray(validation.outcomes.scores(start).T)
        self._left_out_before = 0.0
        self._lists: dict[str, list[float]] = {
            name: [] for name in ("train", "validation", "improvement", "left out", "train metric", "validation metric")
        }

    def _rate(self, scores: Floats, is_validation: bool) -> float:
        assert self._metric is not None
        scores = scores * self._units.score + self._units.score_shift
        return self._metric(scores, apply_link(self._loss.link, scores), is_validation)

    def _record_validation(self) -> None:
        assert self._validation is not None
        outcomes = self._validation.outcomes
        self._lists["validation"].append(outcomes.mean(self._loss.of_rows(outcomes, self._scores.T)))
        if self._metric:
            self._lists["validation metric"].append(self._rate(self._scores, True))

    def record(self, rounds: Model, sums: Floats, training_scores: Floats) -> None:
        """Take in some rounds. With a metric they must come one at a time."""
        for row in sums.tolist():
            self._lists["train"].append(row[ALL] / self._n_rows)
            weight = row[LEFT_OUT_WEIGHT] * (len(self._lists["train"]) > 1)
            self._lists["improvement"].append((self._left_out_before - row[LEFT_OUT]) / weight if weight else 0.0)
            self._lists["left out"].append(row[LEFT_OUT] / weight if weight else np.nan)
            self._left_out_before = row[LEFT_OUT_NEXT]
        if self._metric:
            self._lists["train metric"].append(self._rate(training_scores.T, False))
        if self._validation and not rounds.n_trees:
            self._record_validation()
        elif self._validation:
            for _ in rounds.add_rounds(self._table, self._scores, self._n_jobs):
                self._record_validation()

    def latest_losses(self, count: int) -> list[float]:
        """What early stopping goes by, for the last `count` rounds: the metric, the validation loss or the bags."""
        if self._validation and self._metric:
            return [-value for value in self._lists["validation metric"][-count:]]
        if self._validation:
            return self._lists["validation"][-count:]
        return (self._lists["train"][0] - np.cumsum(self._lists["improvement"]))[-count:].tolist()

    def has_diverged(self, n_rounds: int) -> bool:
        """Whether these rounds leave over twice the training loss that the constant does, rounding aside."""
        losses = self._lists["train"]
        last_two = losses[n_rounds - 1 : n_rounds + 1]  # clipped steps can swing to and fro
        return not np.max(last_two) <= 2 * losses[0] + 1e-9

    def finish(self) -> dict[str, Floats]:
        with np.errstate(over="ignore", invalid="ignore"):
            return {
                name: np.array(values) * (1 if "metric" in name else self._units.value)
                for name, values in self._lists.items()
            }
