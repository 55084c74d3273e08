"""What a boosting fit records after each round: losses, out-of-bag improvements and a user's metric."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from soop._fit.booster import Booster
from soop._fit.committee import Committee
from soop._fit.rounds import ALL, HELD_OUT, LEFT_OUT, LEFT_OUT_NEXT, LEFT_OUT_WEIGHT
from soop._fit.training_set import TrainingSet
from soop._loss.formulas import GIVEN
from soop._loss.losses import Loss, Units
from soop._loss.ranking import Ranking
from soop._model.links import apply_link
from soop._model.model import Model
from soop._model.trees import Trees, count_trees

Floats = NDArray[np.float64]
Metric = Callable[[Floats, Floats, TrainingSet], float]
"""Rates scores and predictions for some rows. Higher is better."""


class Curves:
    """Each list starts with the constant, before any tree; losses are in the fit's own units until `finish`."""

    def __init__(
        self,
        training: TrainingSet,
        validation: TrainingSet | None,
        loss: Loss,
        units: Units,
        metric: Metric | None,
        empty: Model,
        n_jobs: int | None,
    ) -> None:
        """The rows and `empty`, the model before any tree, are in the user's units."""
        self._loss, self._units, self._metric, self._empty, self._n_jobs = loss, units, metric, empty, n_jobs
        self._training, self._validation = training, validation
        self._outcomes = validation and units.convert(validation.outcomes)
        self._scores = np.empty(0)
        self._left_out_before = 0.0
        self._lists: dict[str, list[float]] = {
            name: [] for name in ("train", "validation", "improvement", "left out", "train metric", "validation metric")
        }

    def _rate(self, scores: Floats, rows: TrainingSet) -> float:
        assert self._metric is not None
        scores = scores * self._units.score + self._units.score_shift
        return self._metric(scores, apply_link(self._loss.link, scores), rows)

    def _record_validation(self, scores: Floats) -> None:
        assert self._validation and self._outcomes
        self._lists["validation"].append(self._loss.of_validation(self._outcomes, scores.T))
        if self._metric:
            self._lists["validation metric"].append(self._rate(scores, self._validation))

    def _walk_validation(self, trees: Trees, start: Floats) -> None:
        assert self._validation and self._outcomes
        if not count_trees(trees):
            self._table = self._validation.own_table()
            self._scores = np.ascontiguousarray(self._outcomes.scores(start).T)
            self._record_validation(self._scores)
        for scores in self._empty.with_trees(trees).add_rounds(self._table, self._scores, len(start), self._n_jobs):
            self._record_validation(scores)

    def record(self, trees: Trees, sums: Floats, crew: Booster | Committee) -> None:
        """Take in some rounds. With a metric or a loss function they must come one at a time."""
        for row in sums.tolist():
            self._lists["train"].append(row[ALL] / len(self._training.rows))
            weight = row[LEFT_OUT_WEIGHT] * (len(self._lists["train"]) > 1)
            self._lists["improvement"].append((self._left_out_before - row[LEFT_OUT]) / weight if weight else 0.0)
            self._lists["left out"].append(row[LEFT_OUT] / weight if weight else np.nan)
            self._left_out_before = row[LEFT_OUT_NEXT]
        if self._metric:
            self._lists["train metric"].append(self._rate(crew.scores.T, self._training))
        if isinstance(crew, Booster):
            if self._validation:
                self._walk_validation(trees, crew.start)
        elif self._metric or self._loss.formula == GIVEN:
            self._record_validation(crew.held_scores())
        else:
            self._lists["validation"] += sums[:, HELD_OUT].tolist()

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
        return not (isinstance(self._loss, Ranking) or np.max(last_two) <= 2 * losses[0] + 1e-9)

    def finish(self) -> dict[str, Floats]:
        with np.errstate(over="ignore", invalid="ignore"):
            return {
                name: np.array(values) * (1 if "metric" in name else self._units.value)
                for name, values in self._lists.items()
            }
