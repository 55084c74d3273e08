"""What boosting's "auto" settings are, given a table's shape, and the fit that chooses the number of rounds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from soop._fit.boosting import Boosted, Boosting, Schedule
from soop._fit.stopping import deal_folds, hold_out
from soop._fit.training_set import TrainingSet
from soop._fit.units import find_units
from soop._grow.shallow.state import Rules

FEWEST_ROWS_TO_TUNE = 20


class Recipe(NamedTuple):
    """The first fields are named as the parameters that they stand in for."""

    learning_rate: float
    max_leaf_nodes: int
    min_samples_leaf: int
    l2_regularization: float
    max_features: int
    max_bins: int
    subsample: float
    splitters: tuple[str, ...]  # the one with the lower validation loss wins
    n_folds: int  # 1 means one fit to find the number of rounds, and another on all rows
    most_rounds: int


def plain_recipe(n_rows: int, n_columns: int) -> Recipe:
    """For a given number of rounds."""
    return Recipe(0.1, 31, int(np.clip(n_rows // 20, 1, 20)), 0.0, n_columns, 255, 1.0, ("best",), 1, 100)


def tuned_recipe(n_rows: int, n_columns: int, n_outputs: int) -> Recipe:
    """For as many rounds as help."""
    is_small = n_rows < 10_000
    share = np.clip(2 / np.sqrt(n_columns), 0.1, 0.5)
    return Recipe(
        0.05 if is_small else 0.1,
        31 if is_small else 63,
        3 if is_small else 10,
        1.0,
        max(1, round(share * n_columns)),
        255,
        1.0,
        ("best", "random") if n_rows < 20_000 else ("best",),
        5,
        3000,
    )


def _stage(schedule: Schedule, number: int, n_stages: int) -> Schedule:
    return schedule._replace(show=lambda share: schedule.show((number + share) / n_stages))


def race_on(
    boosting: Boosting, candidates: Sequence[Rules], schedule: Schedule, validation: TrainingSet | None
) -> Boosted:
    fits = (
        boosting.alone(rules, _stage(schedule, k, len(candidates)), validation) for k, rules in enumerate(candidates)
    )
    return min(fits, key=lambda boosted: boosted.loss)


def fit_on_all_rows(
    boosting: Boosting, candidates: Sequence[Rules], schedule: Schedule, n_folds: int, share: float
) -> Boosted:
    """Choose the rules and the rounds on held-out rows, which the model still learns from."""
    training = boosting.training
    units = find_units(len(training.rows), training.groups, training.labels)
    if n_folds > 1:
        folds = deal_folds(units, min(n_folds, len(units.strata)), boosting.seed)
    else:
        folds = hold_out(units, share, boosting.seed).astype(np.intp) - 1
    n_stages = len(candidates) + (n_folds == 1)
    fits = (boosting.in_folds(rules, _stage(schedule, k, n_stages), folds) for k, rules in enumerate(candidates))
    best = min(fits, key=lambda boosted: boosted.loss)
    if n_folds > 1:
        return best
    whole = boosting.alone(
        best.rules, _stage(Schedule(best.n_rounds, None, None, schedule.show), n_stages - 1, n_stages)
    )
    return best._replace(model=whole.model)
