"""Importance from held-out rows, for any fitted model."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.metrics import check_scoring
from sklearn.utils.validation import check_is_fitted

from soop._data.passing import in_fit_order, indexable, outline, outline_schema
from soop._data.targets import read_labels, read_numbers
from soop._estimators.base import Estimator, require_one_target
from soop._estimators.parameters import NONE, PARAMETERS, check_argument, integer
from soop._estimators.ranker import refuse_ranker
from soop.inspection._grafts import Positions, prepare_to_ask, take_rows
from soop.inspection._importance import Importance, group_columns, rises_in
from soop.inspection._scoring import mean_error, name_of_error, read_scored_truth, seed_of, shuffled_rows
from soop.inspection._subjects import sum_of_trees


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
    require_one_target(model, "permutation_importance")
    refuse_ranker(model, "error for each row", "Use shap_values or feature_importances_ instead.")
    check_argument("n_repeats", n_repeats, integer(1))
    check_argument("max_rows", max_rows, integer(2), NONE)
    check_argument("scoring", scoring, *PARAMETERS["scoring"].forms)
    X, seed = indexable(X), seed_of(random_state)
    schema = model._fitted.schema if isinstance(model, Estimator) else outline_schema(outline(X))
    X = in_fit_order(X, schema, type(model).__name__)
    grouped, n_rows = group_columns(groups, schema, X), outline(X).n_rows
    if n_rows < 2:
        raise ValueError("X has one row, so there is nothing to shuffle. Pass more rows.")
    table, error, measure = _choose_error(model, X, y, n_rows, scoring)
    trees = sum_of_trees(model)
    read = np.flatnonzero(trees.split_counts) if trees else np.arange(len(schema.columns))
    importances = np.empty((len(grouped.names), n_repeats))
    for repeat in range(n_repeats):
        rows = shuffled_rows(np.arange(n_rows), seed, repeat)[:max_rows]
        on_rows = functools.partial(error, rows)
        importances[:, repeat] = rises_in(on_rows, take_rows(table, rows), len(rows), grouped, read)
    basis = f"in {n_repeats:,} repeat{'s' * (n_repeats > 1)} on {min(n_rows, max_rows or n_rows):,} rows"
    return Importance(grouped.names, importances, measure, basis)


def _choose_error(
    model: Any, X: Any, y: Any, n_rows: int, scoring: Any
) -> tuple[Any, Callable[[Positions, Any], float], str]:
    """The table to shuffle, a function from some rows and their table to the error, and the name of its change."""
    classes, trees = np.asarray(model.classes_) if is_classifier(model) else None, sum_of_trees(model)
    has_classes = classes is not None
    # Several quantiles, or a model that is no classifier or regressor, have only their own score to go by.
    has_error = has_classes or (is_regressor(model) and not (trees and trees.width > 1))
    if scoring is not None or not has_error:
        scorer, name = check_scoring(model, scoring), scoring if isinstance(scoring, str) else "score"
        labels = np.take(*read_labels(y, "y", n_rows)) if has_classes else read_numbers(y, "y", n_rows)
        return X, lambda rows, part: -float(scorer(model, part, labels[rows])), f"fall in {name}"
    truth, (table, predict) = read_scored_truth(y, classes, n_rows), prepare_to_ask(model, X, classes)
    loss = "zero_one" if has_classes and not hasattr(model, "predict_proba") else "squared_error"
    measure = f"rise in {name_of_error(loss, has_classes)}"
    return table, lambda rows, part: mean_error(predict(part), truth[rows], has_classes), measure
