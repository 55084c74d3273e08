"""Learning where a model misses by much. Its own trees follow the mean, so they may never split on what sets the noise.

Small trees are fitted to the sizes of the misses, and each row's *hint* comes from those that did not train on it.
There are two learners so that neither a forest nor a booster has to wait for the other's kernels to compile.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from soop._explain.conformal import MOST_ROWS, Calibration, calibrate_intervals, sample_places
from soop._fit.boosting import Boosting, Schedule
from soop._fit.forest import fit_forest, new_out_of_bag
from soop._fit.progress import Progress
from soop._fit.recipe import Folds
from soop._fit.stopping import Stopping
from soop._fit.training_set import TrainingSet
from soop._fit.tuning import fit_on_all_rows
from soop._fit.units import bootstrap_of
from soop._grow.deep import state as deep
from soop._grow.shallow import state as shallow
from soop._loss.losses import Tweedie
from soop._model.model import Model

Floats = NDArray[np.float64]
Learner = Callable[[TrainingSet, int, int | None], tuple[Model, Floats]]
"""From rows, a seed and `n_jobs` to a model and the rows' hints."""

_FEWEST_ROWS, _MOST_CELLS = 100, 500_000
_N_TREES = 20


def by_boosting(rows: TrainingSet, seed: int, n_jobs: int | None) -> tuple[Model, Floats]:
    loss = Tweedie("tweedie", 1.5)  # which, unlike gamma's, takes misses of zero
    rules = shallow.Rules(
        max_leaves=6,
        max_depth=6,
        max_features=-(-rows.table.n_columns // 2),
        min_leaf_rows=20,
        min_leaf_hessian=0.0,
        learning_rate=0.15,
        max_value=1.0,
    )
    schedule = Schedule(200, Stopping(10, 1e-4), None, lambda _: None)
    boosting, every_row = Boosting(rows, loss, 63, seed, n_jobs), np.ones(len(rows.rows), bool)
    boosted = fit_on_all_rows(boosting, [rules], schedule, Folds(4, 0, 0.0), every_row)
    assert boosted.held is not None and boosted.held_predictions is not None
    return boosted.model, boosted.held_predictions[np.argsort(boosted.held.rows), 0]


def by_forest(rows: TrainingSet, seed: int, n_jobs: int | None) -> tuple[Model, Floats]:
    bagging, leaf_rows = bootstrap_of(rows, seed, 0.4), max(8, len(rows.rows) // 150)
    rules = deep.Rules(
        criterion=deep.SQUARED_ERROR,
        n_classes=0,
        max_features=-(-rows.table.n_columns // 2),
        max_depth=8,
        min_rows_to_split=2 * leaf_rows,
        min_leaf_rows=leaf_rows,
    )
    model, out_of_bag = (
        fit_forest(rows, bagging, rules, _N_TREES, n_jobs, Progress("", False)),
        new_out_of_bag(rows, bagging),
    )
    out_of_bag.add_trees(model, rows.table, n_jobs)
    return model, out_of_bag.predictions()[:, 0]


def calibrate_with_noise(
    held: TrainingSet, predictions: Floats, spreads: Floats, learn: Learner, seed: int, n_jobs: int | None
) -> Calibration | None:
    """The predictions and `spreads`, which has one column or none, are for the rows of `held`; NaN where unknown."""
    most = int(np.clip(_MOST_CELLS // held.table.n_columns, 2000, MOST_ROWS))
    places = sample_places(np.isfinite(predictions + spreads.sum(axis=1)), most)
    rows, predictions, hints, noise = held.subset(places), predictions[places], spreads[places], None
    sizes = np.abs(rows.targets - predictions)
    if len(places) >= _FEWEST_ROWS and sizes.any() and (rows.groups is None or np.ptp(rows.groups)):
        # A few huge misses would otherwise take all the splits.
        sizes = np.minimum(sizes, np.quantile(sizes[sizes > 0], 0.99))
        noise, learnt = learn(rows._replace(targets=sizes, weights=None, initial=None), seed ^ 2, n_jobs)
        hints = np.column_stack([hints, learnt])
    calibration = calibrate_intervals(rows.targets, predictions, hints)
    return calibration and calibration._replace(is_never_negative=bool(held.targets.min() >= 0), noise=noise)
