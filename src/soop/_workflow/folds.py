"""Cross-validation of a problem's rows."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from soop._data.passing import outline, take
from soop._estimators.base import Floats
from soop._estimators.boosting import GradientBoosting
from soop._estimators.members import fit_on_rows, spread_over
from soop._estimators.panel import Panel
from soop._estimators.state import Given
from soop._fit.stopping import deal_folds
from soop._fit.training_set import pick
from soop._fit.units import find_units
from soop._workflow.description import chosen_settings, parts_of
from soop._workflow.evaluation import predictions_of
from soop._workflow.problem import Problem

N_FOLDS = 5
_ROWS_TO_SHUFFLE = 300


def deal(problem: Problem, n_folds: int, seed: int) -> list[NDArray[np.intp]]:
    """The rows of each fold. Groups stay whole and classes are spread evenly; with too few, there are fewer folds."""
    labels = None if problem.classes is None else problem.targets
    units = find_units(len(problem.targets), problem.groups, labels)
    n_folds = min(n_folds, len(units.strata))
    folds = deal_folds(units, n_folds, seed)
    return [np.flatnonzero(folds == fold) for fold in range(n_folds)]


def enough_folds(folds: list[NDArray[np.intp]], n_rows: int) -> list[NDArray[np.intp]]:
    """As few as hold about this many rows, or else all."""
    return folds[: -(-n_rows * len(folds) // sum(map(len, folds)))]


def other_rows(problem: Problem, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.delete(np.arange(len(problem.targets)), rows)


def fit_copy_on(model: Any, problem: Problem, rows: NDArray[np.intp]) -> Any:
    given = Given(outline(problem.X), problem.targets, None, problem.classes, None, 0, problem.groups)
    return fit_on_rows(clone(model), problem.X, given, rows, pick(problem.weights, rows))


def _settled(model: Any) -> Any:
    """An unfitted copy, in which no member is frozen and a booster need not search for its settings again."""
    if isinstance(model, Panel):
        return clone(model).set_params(estimators=[(name, _settled(part)) for name, part in parts_of(model)])
    if not isinstance(model, GradientBoosting):
        return clone(model)
    return clone(model).set_params(**chosen_settings(model) | {"n_estimators": model.n_iter_, "early_stopping": False})


def held_out_copies(model: Any, problem: Problem, seed: int) -> Iterator[tuple[Any, NDArray[np.intp]]]:
    """Copies of a fitted model, each with rows that it did not train on but whose labels it knows."""
    for rows in enough_folds(deal(problem, N_FOLDS, seed), _ROWS_TO_SHUFFLE):
        copy = fit_copy_on(_settled(model), problem, other_rows(problem, rows))
        yield copy, rows if problem.classes is None else rows[np.isin(problem.y[rows], copy.classes_)]


def predict_rows(model: Any, problem: Problem, rows: NDArray[np.intp]) -> Floats:
    """Of shape (rows, classes or 1), even if the model missed a class."""
    predictions = predictions_of(model, take(problem.X, rows))
    return predictions if problem.classes is None else spread_over(problem.classes, model, predictions)
