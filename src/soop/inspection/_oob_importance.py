"""Importance from the rows that each member of a forest or of bagging left out."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.passing import indexable, outline, take
from soop._estimators.bagged import Bagged
from soop._estimators.base import Floats, require_one_target
from soop._estimators.members import ballots_of
from soop._estimators.parameters import NONE, check_argument, integer
from soop._explain.shuffles import Judge, Shuffler
from soop._runtime.threads import run_tasks, threads_for
from soop.inspection._grafts import Positions
from soop.inspection._importance import Groups, Importance, group_columns, rises_in
from soop.inspection._scoring import check_loss, mean_error, name_of_error, read_scored_truth, seed_of, shuffled_rows

_NANOSECONDS_A_ROW = 50  # of the table, for one tree


def oob_importance(
    model: Any,
    X: Any,
    y: Any,
    *,
    groups: Any = None,
    loss: str = "squared_error",
    max_rows: int | None = None,
    random_state: Any = 0,
) -> Importance:
    """For each member and column, the rise in error on the member's out-of-bag rows when the column is shuffled.

    `model` is a fitted forest or bagging, and `X` and `y` are its training data. `groups` are columns to shuffle
    together, as a dict from names to lists of columns or as a list of such lists. For classifiers, "squared_error" is
    the Brier score, which equals the error rate where leaves are pure; "zero_one" is the error rate itself. `max_rows`
    limits the rows that each member is scored on.
    """
    if not isinstance(model, Bagged):
        raise TypeError(
            f"Only soop's forests and bagging have out-of-bag rows, not {type(model).__name__}. Use "
            "permutation_importance on held-out rows."
        )
    require_one_target(model, "oob_importance")
    fitted, X = model._fitted, indexable(X)
    has_classes, n_rows, seed = fitted.classes is not None, outline(X).n_rows, seed_of(random_state)
    check_loss(loss, model, has_classes)
    check_argument("max_rows", max_rows, integer(2), NONE)
    grouped = group_columns(groups, fitted.schema, X)
    if not model._knows_bags:
        raise ValueError("warm_start gave this model's members different data or bags. Use permutation_importance.")
    if not model._is_training_data(X, y):
        raise ValueError(
            "X and y are not the data that this model was fitted on, so its out-of-bag rows are unknown. Pass the "
            "training rows in their order, or use permutation_importance for other rows."
        )
    truth = read_scored_truth(y, fitted.classes, n_rows)
    if fitted.model:
        judge = Judge(np.array(truth, np.float64), getattr(model, "n_classes_", 0), loss == "zero_one")
        rises_of: Callable[[int, Positions, int], Floats] = Shuffler(*model._read(X), grouped.of_column, judge).rises
        n_threads = threads_for(_NANOSECONDS_A_ROW * n_rows * model._n_members, model.n_jobs)
    else:
        rises_of, n_threads = _member_rises(model, X, truth, grouped, loss), 1
    rises: dict[int, Floats] = {}

    def score(member: int, thread: int) -> None:
        rows = np.flatnonzero(model._out_of_bag(member, n_rows))
        if len(rows) > 1:
            rises[member] = rises_of(member, shuffled_rows(rows, seed, member)[:max_rows], thread)

    run_tasks(score, model._n_members, n_threads)
    if not rises:
        raise ValueError(
            f"No member of this {type(model).__name__} left out rows to shuffle. Refit with bootstrap=True, or use "
            "permutation_importance on held-out rows."
        )
    importances = np.column_stack([rises[member] for member in sorted(rises)])
    basis = f"on the out-of-bag rows of each of {len(rises):,} {'trees' if fitted.model else 'members'}"
    return Importance(grouped.names, importances, f"rise in {name_of_error(loss, has_classes)}", basis)


def _member_rises(
    model: Any, X: Any, truth: NDArray[Any], groups: Groups, loss: str
) -> Callable[[int, Positions, int], Floats]:
    X, classes = model._in_fit_order(X), model._fitted.classes

    def rises(number: int, rows: Positions, _: int) -> Floats:
        member = model.estimators_[number]

        def error(table: Any) -> float:
            own = model._table_of(number, table)
            is_vote = loss == "zero_one"
            ballots = ballots_of(member, own, classes, False) if is_vote else model._ballots(member, own, model._fitted)
            return mean_error(ballots, truth[rows], classes is not None)

        return rises_in(error, take(X, rows), len(rows), groups, model._columns_of(number))

    return rises
