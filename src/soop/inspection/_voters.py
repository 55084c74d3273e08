"""The members of any ensemble that votes or averages, asked one by one."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier, is_regressor

from soop._data.passing import in_fit_order, indexable, outline, take
from soop._estimators.adaboost import AdaBoost
from soop._estimators.bagged import Bagged
from soop._estimators.bagging import BaggingEnsemble
from soop._estimators.base import Floats
from soop._estimators.boosting import GradientBoosting
from soop._estimators.members import verdicts_of
from soop._estimators.panel import Panel
from soop._estimators.voting import Voting
from soop._model.trees import NODES
from soop._model.verdicts import leaf_verdicts


class Voters(NamedTuple):
    names: list[Any]
    weights: Floats  # with a sum of 1
    n_rows: int
    verdicts: Callable[[int, int], Floats]  # for a range of rows: numbers or codes, of shape (rows, members)


def voters_of(model: Any, X: Any) -> Voters:
    if isinstance(model, GradientBoosting):
        raise TypeError(
            "The trees of gradient boosting are steps that correct each other, not voters, so they have no strength "
            "or correlation. Use bias_variance, or put the model in a vote beside others."
        )
    if not isinstance(model, Bagged | AdaBoost | Panel):
        raise TypeError(f"model must be a soop forest, bagging, AdaBoost, vote or stack, not {type(model).__name__}.")
    if isinstance(model, Panel) and is_classifier(model) and any(map(is_regressor, model.estimators_)):
        raise TypeError("A regressor in a stack of classes casts no vote. Drop it to compare the other members.")
    trees = model._fitted.model
    n_members = trees.n_trees if trees else len(model.estimators_)
    names = model._fitted.attributes["_names"] if isinstance(model, Panel) else range(n_members)
    says = model._says() if isinstance(model, Voting) else getattr(model, "estimator_weights_", np.ones(n_members))
    return Voters(list(names), says / says.sum(), *(_ask_trees if trees else _ask_members)(model, indexable(X)))


def _ask_trees(model: Any, X: Any) -> tuple[int, Callable[[int, int], Floats]]:
    trees, table = model._read(X)
    by_node = leaf_verdicts(trees, getattr(model, "n_classes_", 0))

    def verdicts(start: int, stop: int) -> Floats:
        leaves = trees.leaves(table.take(slice(start, stop)), model.n_jobs)
        return by_node.take(leaves + trees.trees.starts[:-1, NODES])

    return table.n_rows, verdicts


def _ask_members(model: Any, X: Any) -> tuple[int, Callable[[int, int], Floats]]:
    is_bagged, fitted = isinstance(model, BaggingEnsemble), model._fitted
    X = model._in_fit_order(X) if is_bagged else in_fit_order(X, fitted.schema, type(model).__name__)

    def verdicts(start: int, stop: int) -> Floats:
        part = take(X, np.arange(start, stop))
        each = [
            verdicts_of(member, model._table_of(number, part) if is_bagged else part, fitted.classes)
            for number, member in enumerate(model.estimators_)
        ]
        return np.column_stack(each).astype(np.float64)

    return outline(X).n_rows, verdicts
