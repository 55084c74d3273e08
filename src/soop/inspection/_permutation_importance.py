"""Importance from held-out rows, for any fitted model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import check_scoring
from sklearn.utils.validation import check_is_fitted

from soop._data.passing import in_fit_order, indexable, outline, outline_schema, take
from soop._data.table import Table
from soop._data.targets import read_labels, read_numbers, read_truth
from soop._estimators.adaboost import AdaBoostRegressor
from soop._estimators.base import Estimator, Floats
from soop._estimators.members import ballots_of
from soop._estimators.parameters import CALLABLE, NONE, Form, Parameter, integer
from soop.inspection._importance import Importance, Positions, group_columns, shuffled_rows, swapper
from soop.inspection._scoring import MAX_ROWS, check_argument, mean_error, name_of_error, seed_of

Trial = Callable[[Positions], Callable[[Positions], float]]
"""Given rows in some order, a function from columns to the error with those columns moved up one row."""

_N_REPEATS = Parameter("The number of shuffles of each column.", integer(1))
_SCORING = Parameter("What is measured.", Form("a scorer's name", lambda value: isinstance(value, str)), CALLABLE, NONE)


def permutation_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    n_repeats: int = 5,
    groups: Any = None,
    scoring: Any = None,
    max_rows: int | None = 50_000,
    random_state: Any = 0,
) -> Importance:
    """For each column, the rise in any fitted model's error on held-out rows when the column is shuffled.

    The error is the mean squared error, the Brier score or, without probabilities, the error rate. With a scikit-learn
    scorer or its name as `scoring`, the fall in that score is measured instead. `groups` is as in `oob_importance`.
    From a table of more than `max_rows`, each repeat draws that many rows anew.
    """
    check_is_fitted(model)
    check_argument("n_repeats", n_repeats, _N_REPEATS)
    check_argument("max_rows", max_rows, MAX_ROWS)
    check_argument("scoring", scoring, _SCORING)
    X, seed = indexable(X), seed_of(random_state)
    schema = model._fitted.schema if isinstance(model, Estimator) else outline_schema(outline(X))
    X = in_fit_order(X, schema, type(model).__name__)
    grouped, n_rows = group_columns(groups, schema), outline(X).n_rows
    if n_rows < 2:
        raise ValueError("X has one row, so there is nothing to shuffle. Pass more rows.")
    trial, measure = _choose_trial(model, X, y, n_rows, scoring)
    importances = np.empty((len(grouped.names), n_repeats))
    for repeat in range(n_repeats):
        error_with = trial(shuffled_rows(np.arange(n_rows), seed, repeat)[:max_rows])
        before = error_with(np.empty(0, np.intp))
        importances[:, repeat] = [error_with(grouped.columns(group)) - before for group in range(len(importances))]
    basis = f"in {n_repeats:,} repeat{'s' * (n_repeats > 1)} on {min(n_rows, max_rows or n_rows):,} rows"
    return Importance(grouped.names, importances, measure, basis)


def _choose_trial(model: Any, X: Any, y: Any, n_rows: int, scoring: Any) -> tuple[Trial, str]:
    classes = np.asarray(model.classes_) if is_classifier(model) else None
    trees = model._fitted.model if isinstance(model, Estimator) else None
    # Several quantiles, or a model that is no classifier or regressor, have only their own score to go by.
    has_error = classes is not None or (is_regressor(model) and not (trees and trees.width > 1))
    if scoring is not None or not has_error:
        scorer = check_scoring(model, scoring)
        labels = read_numbers(y, "y", n_rows) if classes is None else np.take(*read_labels(y, "y", n_rows))
        trial = _on_tables(X, lambda table, rows: -float(scorer(model, table, labels[rows])))
        return trial, f"fall in {scoring if isinstance(scoring, str) else 'score'}"
    truth, is_soft = read_truth(y, classes, n_rows), classes is None or hasattr(model, "predict_proba")

    def error(ballots: Floats, rows: Positions) -> float:
        return mean_error(ballots, truth[rows], classes is not None)

    measure = f"rise in {name_of_error('squared_error' if is_soft else 'zero_one', classes is not None)}"
    if trees and not isinstance(model, AdaBoostRegressor):  # a median is not a sum of trees
        return _on_encoded_table(model, X, error), measure
    return _on_tables(X, lambda table, rows: error(ballots_of(model, table, classes, is_soft), rows)), measure


def _on_tables(X: Any, error: Callable[[Any, Positions], float]) -> Trial:
    def trial(rows: Positions) -> Callable[[Positions], float]:
        part = take(X, rows)
        swap = swapper(part, len(rows))
        return lambda columns: error(swap(columns) if len(columns) else part, rows)

    return trial


def _on_encoded_table(model: Estimator, X: Any, error: Callable[[Floats, Positions], float]) -> Trial:
    trees, table = model._read(X)

    def trial(rows: Positions) -> Callable[[Positions], float]:
        plain = [column[rows] for column in table.columns]
        before = error(trees.predict(Table(plain), model.n_jobs), rows)

        def error_with(columns: Positions) -> float:
            if not trees.split_counts[columns].any():
                return before
            swapped = plain.copy()
            for column in columns:
                swapped[column] = np.roll(plain[column], -1)
            return error(trees.predict(Table(swapped), model.n_jobs), rows)

        return error_with

    return trial
