"""Choosing boosting's rules and number of rounds on validation rows."""

import contextlib
import functools
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from soop._fit.boosting import Boosted, Boosting, Schedule
from soop._fit.recipe import Folds
from soop._fit.stopping import validation_folds
from soop._fit.training_set import TrainingSet
from soop._grow.shallow.state import Rules
from soop._loss.losses import DivergedError

_RACING_RATE, _RACING_PATIENCE, _RACING_TOLERANCE = 0.2, 14, 0.002


def _stage(schedule: Schedule, start: float, stop: float) -> Schedule:
    return schedule._replace(show=lambda share: schedule.show(start + share * (stop - start)))


def _race(
    fit: Callable[[Rules, Schedule], Boosted], candidates: Sequence[Rules], schedule: Schedule
) -> tuple[Rules, Schedule]:
    """The candidate that reaches the lowest loss at a high rate, which is quick, and the schedule that is left."""
    if len(candidates) == 1 or schedule.stopping is None:
        return candidates[0], schedule
    hasty = schedule._replace(
        stopping=schedule.stopping._replace(patience=_RACING_PATIENCE, tolerance=_RACING_TOLERANCE)
    )
    marks = np.linspace(0, 0.4, len(candidates) + 1)
    losses = np.full(len(candidates), np.inf)
    for k, rules in enumerate(candidates):
        quick = rules._replace(learning_rate=max(rules.learning_rate, _RACING_RATE))
        with contextlib.suppress(DivergedError):  # it may well hold at its own rate
            losses[k] = fit(quick, _stage(hasty, *marks[k : k + 2])).loss
    return candidates[int(np.argmin(losses))], _stage(schedule, marks[-1], 1)


def fit_beside(
    boosting: Boosting, candidates: Sequence[Rules], schedule: Schedule, validation: TrainingSet | None
) -> Boosted:
    """The validation rows, if any, are never trained on."""
    fit = functools.partial(boosting.alone, validation=validation)
    return fit(*_race(fit, candidates, schedule))


def fit_on_all_rows(
    boosting: Boosting, candidates: Sequence[Rules], schedule: Schedule, folds: Folds, is_spare: NDArray[np.bool_]
) -> Boosted:
    """Spare rows are held out to validate on, and the model still learns from them."""
    deal = functools.partial(validation_folds, is_spare, boosting.training.groups, boosting.training.labels)
    dealt = deal(folds.n_folds, folds.share, boosting.seed)
    raced = dealt if folds.n_folds == 1 else deal(5, folds.share, boosting.seed)
    rules, schedule = _race(
        functools.partial(boosting.in_folds, folds=np.where(raced < folds.n_raced, raced, -1)), candidates, schedule
    )
    if dealt.max() > 0:
        return boosting.in_folds(rules, schedule, dealt)
    probe = boosting.in_folds(rules, _stage(schedule, 0, 0.5), dealt)
    whole = boosting.alone(rules, _stage(Schedule(probe.n_rounds, None, None, schedule.show), 0.5, 1))
    return probe._replace(model=whole.model)
