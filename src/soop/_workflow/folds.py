"""Cross-validation of a problem's rows."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from soop._data.passing import outline, take
from soop._estimators.base import Floats, Given
from soop._estimators.members import fit_on_rows, spread_over
from soop._fit.stopping import deal_folds
from soop._fit.training_set import pick
from soop._fit.units import find_units
from soop._workflow.evaluation import predictions_of
from soop._workflow.problem import Problem


def deal(problem: Problem, n_folds: int, seed: int) -> list[NDArray[np.intp]]:
    """The rows of each fold. Groups stay whole and classes are spread evenly; with too few, there are fewer folds."""
    labels = None if problem.classes is None else problem.targets
    units = find_units(len(problem.targets), problem.groups, labels)
    n_folds = min(n_folds, len(units.strata))
    folds = deal_folds(units, n_folds, seed)
    return [np.flatnonzero(folds == fold) for fold in range(n_folds)]


def other_rows(problem: Problem, rows: NDArray[np.intp]) -> NDArray[np.intp]:
    return np.delete(np.arange(len(problem.targets)), rows)


def fit_copy_on(model: Any, problem: Problem, rows: NDArray[np.intp]) -> Any:
    # A lone group cannot be held out, so its rows then count singly.
    groups = problem.groups if problem.groups is not None and np.ptp(problem.groups[rows]) else None
    given = Given(outline(problem.X), problem.targets, None, problem.classes, None, 0, groups)
    return fit_on_rows(clone(model), problem.X, given, rows, pick(problem.weights, rows))


def predict_rows(model: Any, problem: Problem, rows: NDArray[np.intp]) -> Floats:
    """Of shape (rows, classes or 1), even if the model missed a class."""
    predictions = predictions_of(model, take(problem.X, rows))
    return predictions if problem.classes is None else spread_over(problem.classes, model, predictions)
