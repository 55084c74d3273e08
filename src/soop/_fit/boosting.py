"""The boosting loop: batches of rounds, with progress, Ctrl-C and early stopping between them."""

import time
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._fit.booster import Booster
from soop._fit.progress import Progress
from soop._fit.stopping import Watch
from soop._fit.training_set import TrainingSet, unit_of
from soop._grow.shallow.state import Rules
from soop._loss.losses import Loss
from soop._model.model import Model
from soop._model.trees import join_trees, scale_leaves, slice_trees

_SECONDS_A_BATCH = 0.1


class Schedule(NamedTuple):
    n_rounds: int
    patience: int
    tolerance: float
    max_bins: int
    seed: int
    n_jobs: int | None


def fit_boosting(
    training: TrainingSet,
    validation: TrainingSet | None,
    loss: Loss,
    rules: Rules,
    schedule: Schedule,
    progress: Progress,
) -> tuple[Model, NDArray[np.float64]]:
    """The model, and its validation loss after each round that was tried."""
    unit = unit_of(training)
    if not training.n_classes:
        training = training._replace(targets=training.targets / unit)
        validation = validation and validation._replace(targets=validation.targets / unit)
    start = loss.best_constant(training.targets, training.weights)
    rules = rules._replace(min_gain=rules.min_gain / unit / unit)
    booster = Booster(training, loss, rules, start, schedule.max_bins, schedule.seed, schedule.n_jobs)
    watch = validation and Watch(validation, loss, schedule.patience, schedule.tolerance, schedule.n_jobs)
    if watch:
        watch.begin(start)

    def show_progress() -> None:
        progress.show(booster.n_rounds / schedule.n_rounds)

    parts, seconds_a_round = [], booster.nanoseconds_a_round / 1e9
    while booster.n_rounds < schedule.n_rounds and not (watch and watch.rounds_until_verdict == 0):
        # The first batches are short, since the speed is only a guess until they have run.
        seconds = _SECONDS_A_BATCH * min(1, 0.05 * 3 ** min(len(parts), 3))
        n_left = schedule.n_rounds - booster.n_rounds
        n_rounds = min(n_left, booster.most_rounds_at_once, int(seconds / seconds_a_round) + 1)
        if watch:
            n_rounds = min(n_rounds, watch.rounds_until_verdict)
        began = time.perf_counter()
        parts.append(booster.run(n_rounds, show_progress if seconds_a_round > _SECONDS_A_BATCH else None))
        seconds_a_round = max(time.perf_counter() - began, 1e-6) / n_rounds
        if watch:
            watch.follow(Model(parts[-1], training.n_codes, start, loss.link, is_mean=False))
        show_progress()

    trees = join_trees(parts)
    if watch:
        trees = join_trees([slice_trees(trees, 0, watch.best_round * loss.n_outputs)])
    scale_leaves(trees, unit)
    with np.errstate(over="ignore"):
        losses = np.array(watch.losses if watch else []) * unit * unit
    return Model(trees, training.n_codes, start * unit, loss.link, is_mean=False), losses
