"""The boosting loop: batches of rounds, with progress, Ctrl-C and early stopping between them."""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._fit.booster import Booster
from soop._fit.curves import Curves, Metric
from soop._fit.progress import Progress
from soop._fit.stopping import Patience
from soop._fit.training_set import TrainingSet, unit_of
from soop._grow.shallow.state import Rules
from soop._loss.losses import Loss, Units
from soop._model.model import Model
from soop._model.trees import Trees, join_trees, room_for_trees, scale_leaves, slice_trees

_SECONDS_A_BATCH = 0.1


class Schedule(NamedTuple):
    n_rounds: int
    patience: Patience | None  # goes by the validation rows or, without any, by the rows that each round leaves out
    metric: Metric | None
    max_bins: int
    seed: int
    n_jobs: int | None


def _unit_with_initial(training: TrainingSet) -> float:
    """Initial scores are part of the residuals, so they count towards the unit as targets do."""
    if training.initial is None:
        return unit_of(training)
    return unit_of(training._replace(targets=np.append(training.targets, training.initial)))


def _in_units(rows: TrainingSet, units: Units) -> TrainingSet:
    if units.target != 1:
        rows = rows._replace(targets=rows.targets / units.target)
    return rows if rows.initial is None else rows._replace(initial=rows.initial / units.score)


def _run(booster: Booster, curves: Curves, empty: Model, schedule: Schedule, progress: Progress) -> list[Trees]:
    def show_progress() -> None:
        progress.show(max(booster.n_rounds, 0) / schedule.n_rounds)

    parts: list[Trees] = []
    patience, seconds_a_round, n_rounds = schedule.patience, booster.nanoseconds_a_round / 1e9, 1
    while n_rounds > 0:
        began = time.perf_counter()
        trees, sums = booster.run(n_rounds, show_progress if seconds_a_round > _SECONDS_A_BATCH else None)
        if parts:
            seconds_a_round = max(time.perf_counter() - began, 1e-6) / n_rounds
        parts.append(trees)
        curves.record(empty.with_trees(trees), sums, booster.scores)
        show_progress()
        # The first batches are short, since the speed is only a guess until they have run.
        seconds = _SECONDS_A_BATCH * min(1, 0.02 * 3 ** min(len(parts), 4))
        most = 1 if schedule.metric else min(booster.most_rounds_at_once, int(seconds / seconds_a_round) + 1)
        if patience:
            for loss in curves.latest_losses(n_rounds):
                patience.record(loss)
            most = min(most, patience.rounds_left)
        n_rounds = min(most, schedule.n_rounds - booster.n_rounds)
    return parts


def fit_boosting(
    training: TrainingSet,
    validation: TrainingSet | None,
    loss: Loss,
    rules: Rules,
    schedule: Schedule,
    progress: Progress,
) -> tuple[Model, dict[str, NDArray[np.float64]]]:
    """The model, and its `Curves` over all the rounds that were tried."""
    units = loss.units(training.targets, _unit_with_initial(training))
    training, validation = _in_units(training, units), validation and _in_units(validation, units)
    rules = rules._replace(min_gain=rules.min_gain / max(units.gain, 1e-300), l2=rules.l2 / units.hessian)
    start = loss.begin(training.outcomes)
    booster = Booster(training, loss, rules, start, schedule.max_bins, schedule.seed, schedule.n_jobs)
    curves = Curves(training, validation, loss, units, start, schedule.metric, schedule.n_jobs)
    empty = Model(
        room_for_trees(0, (0, 0, 0, 0)),
        training.n_codes,
        start * units.score + units.score_shift,
        loss.link,
        is_mean=False,
    )
    trees = join_trees(_run(booster, curves, empty, schedule, progress))
    n_kept = schedule.patience.best_round if schedule.patience else booster.n_rounds
    if curves.has_diverged(n_kept) or not np.isfinite(booster.scores).all():
        remedy = "Lower it, or raise subsample." if rules.subsample < 1 else "Lower it."
        raise ValueError(f"Boosting diverged at learning_rate={rules.learning_rate:g}. {remedy}")
    if schedule.patience:
        trees = join_trees([slice_trees(trees, 0, n_kept * loss.n_outputs)])
    scale_leaves(trees, units.score)
    return empty.with_trees(trees), curves.finish()
