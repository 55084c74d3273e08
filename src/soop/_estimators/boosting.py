"""Gradient boosting."""

import dataclasses
import functools
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from soop._data.schema import Schema, position_of
from soop._data.source import open_table, title_of
from soop._data.targets import codes_among, read_numbers, read_weights
from soop._estimators.base import Classifier, Estimator, Fitted, Floats, Given, Regressor, weigh_classes
from soop._estimators.parameters import PARAMETERS, count_features, count_of, one_of, with_parameters
from soop._estimators.tree import DecisionTreeRegressor
from soop._fit.boosting import Schedule, fit_boosting
from soop._fit.stopping import hold_out
from soop._fit.training_set import TrainingSet, select_rows, weighted_rows
from soop._formats.checks import require
from soop._grow.shallow.state import Rules
from soop._loss.losses import LogLoss, Loss, SquaredError
from soop._model.trees import join_trees, scale_leaves

_DEFAULT_PATIENCE = 30


def _directions(constraints: Any, schema: Schema, n_classes: int) -> NDArray[np.int8]:
    """`monotonic_cst` as one direction for each column, or as none if it constrains nothing."""
    n_columns = len(schema.columns)
    if isinstance(constraints, Mapping):
        wanted = [0] * n_columns
        for key, direction in constraints.items():
            wanted[position_of(key, schema.names, n_columns, "monotonic_cst")] = direction
    else:
        wanted = [0] * n_columns if constraints is None else list(constraints)
    if len(wanted) != n_columns:
        raise ValueError(f"monotonic_cst has {len(wanted)} values for {n_columns} columns. Give one for each.")
    for position, direction in enumerate(wanted):
        if not np.isscalar(direction) or direction not in (-1, 0, 1):
            raise ValueError(f"Each value of monotonic_cst must be -1, 0 or 1, not {direction!r}.")
        if direction and schema.n_codes[position]:
            title = title_of(schema.names, position)
            raise ValueError(f"monotonic_cst constrains {title}, whose categories have no order. Pass it as numbers.")
    if any(wanted) and n_classes > 2:
        raise ValueError(f"monotonic_cst needs a number or two classes as the target, but y has {n_classes} classes.")
    return np.array(wanted if any(wanted) else [], np.int8)


class GradientBoosting(Estimator):
    _attribute_names = ("max_features_", "n_estimators_", "n_iter_", "n_trees_per_iteration_", "validation_score_")
    n_estimators: int
    learning_rate: float
    subsample: float
    max_features: float | str | None
    max_depth: int | None
    max_leaf_nodes: int | None
    min_samples_leaf: float
    min_split_gain: float
    l2_regularization: float
    max_bins: int
    monotonic_cst: Any
    n_iter_no_change: int | None
    validation_fraction: float
    tol: float

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
    ) -> Self:
        """Boost on a table, its target and, optionally, a weight for each row.

        Given `X_val` and `y_val`, it stops early by the loss on those rows, which it never trains on.
        """
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise ValueError("X_val and y_val go together, and sample_weight_val needs both. Pass both or neither.")
        with self._progress() as progress:
            given = self._read_given(X, y, sample_weight)
            loss, rows, held, validation = self._loss(given), given.rows, None, None
            if X_val is None and self.n_iter_no_change:
                rows, held = hold_out(
                    rows, given.targets if given.n_classes else None, self.validation_fraction, given.seed
                )
            schema, training = self._training_set(given, rows)
            if held is not None:
                validation = select_rows(
                    training.table, schema.n_codes, held, given.targets, given.weights, given.n_classes
                )
            elif X_val is not None:
                validation = self._read_validation(given, schema, X_val, y_val, sample_weight_val)
            rules, patience = self._rules(training, schema, loss), int(self.n_iter_no_change or _DEFAULT_PATIENCE)
            schedule = Schedule(int(self.n_estimators), patience, self.tol, int(self.max_bins), given.seed, self.n_jobs)
            model, losses = fit_boosting(training, validation, loss, rules, schedule, progress)
        n_rounds = model.n_trees // loss.n_outputs
        attributes = {
            "max_features_": rules.max_features,
            "n_estimators_": n_rounds,
            "n_iter_": n_rounds,
            "n_trees_per_iteration_": loss.n_outputs,
            "validation_score_": -losses,
        }
        return self._adopt(Fitted(schema, model, given.classes, given.seed, attributes))

    def _loss(self, given: Given) -> Loss:
        if given.n_classes == 1:
            raise ValueError("y has only one class, so there is nothing to boost. Include rows of another class.")
        return LogLoss(given.n_classes) if given.n_classes else SquaredError()

    def _read_validation(self, given: Given, schema: Schema, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        table = schema.encode(open_table(X, "X_val"), type(self).__name__)
        read = read_numbers if given.classes is None else functools.partial(codes_among, given.classes)
        targets = read(y, "y_val", table.n_rows)
        weights = weigh_classes(
            read_weights(sample_weight, "sample_weight_val", table.n_rows), given.class_factors, targets
        )
        return select_rows(
            table, schema.n_codes, weighted_rows(table.n_rows, weights), targets, weights, given.n_classes
        )

    def _rules(self, training: TrainingSet, schema: Schema, loss: Loss) -> Rules:
        n_rows = len(training.rows)
        min_leaf_rows, max_depth = count_of(self.min_samples_leaf, n_rows), int(self.max_depth or n_rows)
        return Rules(
            max_leaves=int(
                min(self.max_leaf_nodes or n_rows, max(1, n_rows // min_leaf_rows), 1 << min(max_depth, 40))
            ),
            max_depth=max_depth,
            max_features=count_features(self.max_features, len(schema.columns)),
            min_leaf_rows=min(min_leaf_rows, n_rows),
            min_leaf_hessian=loss.min_leaf_hessian,
            min_gain=float(self.min_split_gain),
            l2=float(self.l2_regularization),
            subsample=float(self.subsample),
            learning_rate=float(self.learning_rate),
            max_value=loss.max_leaf_value,
            monotone=_directions(self.monotonic_cst, schema, training.n_classes),
        )

    def _check_loaded(self, fitted: Fitted) -> None:
        model = fitted.model
        is_whole = model.n_trees == fitted.attributes["n_estimators_"] * len(model.offset)
        require(is_whole and not model.is_mean, "the trees do not make whole rounds")

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        model, table = self._fitted.model, self._encode(X)
        return model.add_rounds(table, np.tile(model.offset, (table.n_rows, 1)), self.n_jobs)

    def _staged_predictions(self, X: Any) -> Iterator[Floats]:
        return map(self._fitted.model.apply_link, self._staged_scores(X))

    @functools.cached_property
    def estimators_(self) -> NDArray[Any]:
        """The trees as regressors, of shape (rounds, outputs). Each predicts its step before `learning_rate`."""
        fitted = self._fitted._replace(classes=None, attributes={"max_features_": self.max_features_})
        steps = dataclasses.replace(
            fitted.model, trees=join_trees([fitted.model.trees]), offset=np.zeros(1), link="identity"
        )
        scale_leaves(steps.trees, 1 / self.learning_rate)
        steps.trees.nodes["source"][steps.trees.nodes["link"] == 0] = 0
        parts = (steps.part(tree, tree + 1) for tree in range(steps.n_trees))
        members = (DecisionTreeRegressor()._adopt(fitted._replace(model=part)) for part in parts)
        return np.fromiter(members, object).reshape(-1, len(fitted.model.offset))


def _as_decisions(scores: Floats) -> Floats:
    return scores[:, 0] if scores.shape[1] == 1 else scores


@with_parameters(loss=PARAMETERS["loss"].narrowed(one_of("log_loss")))
class GradientBoostingClassifier(GradientBoosting, Classifier):
    """A sum of small trees, each a Newton step on the loss. More than two classes take a tree each in a round."""

    def __init__(
        self,
        *,
        loss: str = "log_loss",
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        max_features: float | str | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = 31,
        min_samples_leaf: float = 20,
        min_split_gain: float = 0.0,
        l2_regularization: float = 0.0,
        max_bins: int = 255,
        monotonic_cst: Any = None,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-7,
        class_weight: Any = None,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def decision_function(self, X: Any) -> Floats:
        """The log-odds of the second class or, with more than two, a score for each class."""
        return _as_decisions(self._predict(X, linked=False))

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The index of the leaf that each row reaches in each tree, of shape (rows, rounds, outputs)."""
        return super().apply(X).reshape(-1, self.n_estimators_, self.n_trees_per_iteration_)

    def staged_decision_function(self, X: Any) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return (_as_decisions(scores).copy() for scores in self._staged_scores(X))

    def staged_predict_proba(self, X: Any) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return self._staged_predictions(X)

    def staged_predict(self, X: Any) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return (self.classes_[probabilities.argmax(axis=1)] for probabilities in self._staged_predictions(X))


@with_parameters()
class GradientBoostingRegressor(GradientBoosting, Regressor):
    """A sum of small trees, each fitted to the residuals of those before it."""

    def __init__(
        self,
        *,
        loss: str = "squared_error",
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        subsample: float = 1.0,
        max_features: float | str | None = None,
        max_depth: int | None = None,
        max_leaf_nodes: int | None = 31,
        min_samples_leaf: float = 20,
        min_split_gain: float = 0.0,
        l2_regularization: float = 0.0,
        max_bins: int = 255,
        monotonic_cst: Any = None,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-7,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def staged_predict(self, X: Any) -> Iterator[Floats]:
        """`predict` after each round."""
        return (predictions[:, 0] for predictions in self._staged_predictions(X))
