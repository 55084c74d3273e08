"""Intervals for a model whose trees do not show where it is unsure: small trees learn the size of its misses."""

import numpy as np
from numpy.typing import NDArray

from soop._explain.conformal import Calibration, calibrate_intervals, sample_places
from soop._fit.boosting import Boosting, Schedule
from soop._fit.recipe import Folds
from soop._fit.stopping import Stopping
from soop._fit.training_set import TrainingSet
from soop._fit.tuning import fit_on_all_rows
from soop._grow.shallow.state import Rules
from soop._loss.losses import Tweedie

Floats = NDArray[np.float64]

_FEWEST_ROWS, _MOST_CELLS = 100, 1_000_000


def calibrate_with_noise(held: TrainingSet, predictions: Floats, seed: int, n_jobs: int | None) -> Calibration | None:
    """`predictions` are for the rows of `held`, from trees that did not train on them."""
    n_columns = held.table.n_columns
    places = sample_places(np.isfinite(predictions), int(np.clip(_MOST_CELLS // n_columns, 2000, 10_000)))
    rows, predictions = held.subset(places)._replace(weights=None, initial=None), predictions[places]
    sizes = np.abs(rows.targets - predictions)
    if len(places) < _FEWEST_ROWS or not sizes.any() or (rows.groups is not None and not np.ptp(rows.groups)):
        calibration = calibrate_intervals(rows.targets, predictions, np.ones(len(places)))
    else:
        loss = Tweedie("tweedie", 1.5)  # which, unlike gamma's, takes misses of zero
        rules = Rules(
            6, 6, -(-n_columns // 2), 20, loss.min_leaf_hessian, 0.0, 0.0, 1.0, 0.15, 1.0, np.empty(0, np.int8), False
        )
        boosting = Boosting(rows._replace(targets=sizes), loss, 63, seed, n_jobs)
        noise = fit_on_all_rows(
            boosting, [rules], Schedule(200, Stopping(10, 1e-4), None, lambda _: None), Folds(4, 0, 0.0)
        )
        assert noise.held is not None and noise.held_predictions is not None
        hints = np.empty(len(places))
        hints[noise.held.rows] = noise.held_predictions[:, 0]
        calibration = calibrate_intervals(rows.targets, predictions, hints)
        calibration = calibration and calibration._replace(noise=noise.model)
    return calibration and calibration._replace(is_never_negative=bool(held.targets.min() >= 0))
