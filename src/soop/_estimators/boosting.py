"""Gradient boosting."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import d2_pinball_score

from soop._data.schema import Schema
from soop._data.source import open_table
from soop._data.table import Table
from soop._data.targets import codes_among, read_numbers, read_weights
from soop._estimators.base import Classifier, Estimator, Fitted, Floats, Given, Regressor, flatten_lone, weigh_classes
from soop._estimators.boosting_options import (
    choose_loss,
    make_metric,
    quantile_levels,
    read_directions,
    read_initial,
)
from soop._estimators.parameters import CALLABLE, PARAMETERS, count_features, count_of, one_of, with_parameters
from soop._estimators.tree import DecisionTreeRegressor
from soop._fit.boosting import Schedule, fit_boosting
from soop._fit.stopping import Patience, hold_out
from soop._fit.training_set import TrainingSet, select_rows, weighted_rows
from soop._formats.checks import require
from soop._grow.shallow.state import Rules
from soop._loss.losses import Loss
from soop._model.links import CLASS_LINKS, apply_link
from soop._model.model import Model
from soop._model.trees import join_trees, scale_leaves

_DEFAULT_PATIENCE = 30
_SAVED_FUNCTION = one_of("custom")._replace(description="'custom' as loaded from a file")


class _Validation(NamedTuple):
    X: Any
    y: Any
    sample_weight: Any
    init_score: Any


def _with_initial(rows: TrainingSet, initial: Floats | None) -> TrainingSet:
    return rows if initial is None else rows._replace(initial=initial[rows.rows])


class GradientBoosting(Estimator):
    _attribute_names = (
        "max_features_",
        "n_estimators_",
        "n_iter_",
        "n_trees_per_iteration_",
        "train_score_",
        "validation_score_",
        "oob_improvement_",
        "oob_scores_",
        "oob_score_",
        "curves_",
        "_rate",
    )
    loss: Any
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
    early_stopping: bool | str
    scoring: Any

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        init_score: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        sample_weight_val: Any = None,
        init_score_val: Any = None,
    ) -> Self:
        """Boost on a table, its target and, optionally, a weight for each row.

        `init_score` is a known part of each row's score, before the link, such as the logarithm of an exposure.
        Given `X_val` and `y_val`, it stops early by the loss on those rows, which it never trains on.
        """
        extra = _Validation(X_val, y_val, sample_weight_val, init_score_val)
        with self._progress() as progress:
            given = self._read_given(X, y, sample_weight)
            given.require_two_classes()
            loss, patience = choose_loss(self, given.n_classes), self._patience(extra, init_score is not None)
            initial = read_initial(init_score, "init_score", given.source.n_rows, loss.n_outputs)
            schema, training, validation = self._split(given, initial, patience is not None and X_val is None)
            loss.check(training.targets, "y")
            if X_val is not None:
                validation = self._read_validation(given, schema, loss, extra)
            if validation:
                loss.check(validation.targets, "the validation target")
            rules = self._rules(training, schema, loss)
            metric = make_metric(self.scoring, given.classes, training, validation)
            schedule = Schedule(int(self.n_estimators), patience, metric, int(self.max_bins), given.seed, self.n_jobs)
            model, curves = fit_boosting(training, validation, loss, rules, schedule, progress)
        attributes = self._describe(curves, model.n_trees // loss.n_outputs)
        attributes |= {"max_features_": rules.max_features, "n_trees_per_iteration_": loss.n_outputs}
        attributes["_rate"] = rules.learning_rate
        return self._adopt(Fitted(schema, model, given.classes, given.seed, attributes))

    def _patience(self, extra: _Validation, has_initial: bool) -> Patience | None:
        if (extra.X is None or extra.y is None) and any(part is not None for part in extra):
            raise ValueError("X_val and y_val go together, and the other arguments for validation need both.")
        if extra.X is not None and has_initial != (extra.init_score is not None):
            raise ValueError("With X_val, init_score and init_score_val go together. Pass both or neither.")
        if self.early_stopping == "oob":
            if self.subsample == 1:
                raise ValueError("early_stopping='oob' needs rows that each round leaves out. Set subsample below 1.")
            if extra.X is not None or callable(self.loss):
                raise ValueError("early_stopping='oob' takes neither X_val nor a loss function. Use 'auto' for those.")
        is_asked_for = self.n_iter_no_change is not None or extra.X is not None
        if is_asked_for if self.early_stopping == "auto" else self.early_stopping:
            return Patience(int(self.n_iter_no_change or _DEFAULT_PATIENCE), self.tol)
        return None

    def _split(
        self, given: Given, initial: Floats | None, needs_rows: bool
    ) -> tuple[Schema, TrainingSet, TrainingSet | None]:
        if not needs_rows or self.early_stopping == "oob":
            schema, training = self._training_set(given, given.rows)
            return schema, _with_initial(training, initial), None
        rows, held = hold_out(
            given.rows, given.targets if given.n_classes else None, self.validation_fraction, given.seed
        )
        schema, training = self._training_set(given, rows)
        validation = select_rows(training.table, schema.n_codes, held, given.targets, given.weights, given.n_classes)
        return schema, _with_initial(training, initial), _with_initial(validation, initial)

    def _read_validation(self, given: Given, schema: Schema, loss: Loss, extra: _Validation) -> TrainingSet:
        table = schema.encode(open_table(extra.X, "X_val"), type(self).__name__)
        read = read_numbers if given.classes is None else functools.partial(codes_among, given.classes)
        targets = read(extra.y, "y_val", table.n_rows)
        weights = weigh_classes(
            read_weights(extra.sample_weight, "sample_weight_val", table.n_rows), given.class_factors, targets
        )
        rows = select_rows(
            table, schema.n_codes, weighted_rows(table.n_rows, weights), targets, weights, given.n_classes
        )
        return _with_initial(rows, read_initial(extra.init_score, "init_score_val", table.n_rows, loss.n_outputs))

    def _describe(self, curves: dict[str, Floats], n_rounds: int) -> dict[str, Any]:
        if callable(self.loss):
            curves["train"] = curves["train"][:0]  # a function gives no values, only gradients
        has_metric = len(curves["train metric"]) > 0
        rated = {rows: curves[f"{rows} metric"] if has_metric else -curves[rows] for rows in ("train", "validation")}
        attributes: dict[str, Any] = {
            "n_estimators_": n_rounds,
            "n_iter_": n_rounds,
            "train_score_": curves["train"][1 : n_rounds + 1],
            "validation_score_": rated["validation"],
            "curves_": {rows: curve[1:] for rows, curve in rated.items() if len(curve)},
        }
        if self.subsample < 1 and not callable(self.loss):
            attributes["oob_improvement_"] = curves["improvement"][1 : n_rounds + 1]
            attributes["oob_scores_"] = curves["left out"][1 : n_rounds + 1]
            attributes["oob_score_"] = float(attributes["oob_scores_"][-1])
        return attributes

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
            # A few very heavy rows must not make all the others too light to split.
            min_leaf_hessian=loss.min_leaf_hessian
            * (1.0 if training.weights is None else min(1.0, float(np.median(training.weights)))),
            min_gain=float(self.min_split_gain),
            l2=float(self.l2_regularization),
            subsample=float(self.subsample),
            learning_rate=float(self.learning_rate),
            max_value=loss.max_leaf_value,
            monotone=read_directions(self.monotonic_cst, schema, training.n_classes),
        )

    def _check_loaded(self, fitted: Fitted) -> None:
        model, attributes = fitted.model, fitted.attributes
        assert model is not None
        n_rounds, n_outputs = attributes["n_estimators_"], attributes["n_trees_per_iteration_"]
        require(type(n_rounds) is type(n_outputs) is int and n_outputs == len(model.offset), "the rounds are unclear")
        require(model.n_trees == n_rounds * n_outputs and not model.is_mean, "the trees do not make whole rounds")
        require((model.link in CLASS_LINKS) == (fitted.classes is not None), "the link does not suit the target")

    def _read_rows(self, X: Any, init_score: Any) -> tuple[Model, Table, Floats | None]:
        model, table = self._read(X)
        return model, table, read_initial(init_score, "init_score", table.n_rows, len(model.offset))

    def _scores(self, X: Any, init_score: Any, linked: bool) -> Floats:
        model, table, initial = self._read_rows(X, init_score)
        return model.predict(table, self.n_jobs, linked, initial)

    def _staged_scores(self, X: Any, init_score: Any) -> Iterator[Floats]:
        model, table, initial = self._read_rows(X, init_score)
        scores = np.tile(model.offset, (table.n_rows, 1))
        return model.add_rounds(table, scores if initial is None else scores + initial, self.n_jobs)

    def _staged_predictions(self, X: Any, init_score: Any) -> Iterator[Floats]:
        return map(functools.partial(apply_link, self._model.link), self._staged_scores(X, init_score))

    @functools.cached_property
    def estimators_(self) -> NDArray[Any]:
        """The trees as regressors, of shape (rounds, outputs). Each predicts its step before `learning_rate`."""
        fitted = self._fitted._replace(classes=None, attributes={"max_features_": self.max_features_})
        steps = dataclasses.replace(
            self._model, trees=join_trees([self._model.trees]), offset=np.zeros(1), link="identity"
        )
        scale_leaves(steps.trees, 1 / self._fitted.attributes["_rate"])
        steps.trees.nodes["source"][steps.trees.nodes["link"] == 0] = 0
        parts = (steps.part(tree, tree + 1) for tree in range(steps.n_trees))
        members = (DecisionTreeRegressor()._adopt(fitted._replace(model=part)) for part in parts)
        return np.fromiter(members, object).reshape(-1, len(self._model.offset))


@with_parameters(loss=PARAMETERS["loss"].narrowed(one_of("log_loss", "exponential"), CALLABLE, _SAVED_FUNCTION))
class GradientBoostingClassifier(GradientBoosting, Classifier):
    """A sum of small trees, each a Newton step on the loss. More than two classes take a tree each in a round."""

    def __init__(
        self,
        *,
        loss: Any = "log_loss",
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
        early_stopping: bool | str = "auto",
        scoring: Any = None,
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

    def decision_function(self, X: Any, init_score: Any = None) -> Floats:
        """The score of the second class or, with more than two, of each class."""
        return flatten_lone(self._scores(X, init_score, linked=False))

    def predict_proba(self, X: Any, init_score: Any = None) -> Floats:
        """Each row's probability of each of `classes_`."""
        return self._scores(X, init_score, linked=True)

    def predict(self, X: Any, init_score: Any = None) -> NDArray[Any]:
        """Each row's most probable class."""
        return self._labeller()(self.predict_proba(X, init_score))

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The index of the leaf that each row reaches in each tree, of shape (rows, rounds, outputs)."""
        return super().apply(X).reshape(-1, self.n_estimators_, self.n_trees_per_iteration_)

    def staged_decision_function(self, X: Any, init_score: Any = None) -> Iterator[Floats]:
        """`decision_function` after each round."""
        return (flatten_lone(scores).copy() for scores in self._staged_scores(X, init_score))

    def staged_predict_proba(self, X: Any, init_score: Any = None) -> Iterator[Floats]:
        """`predict_proba` after each round."""
        return self._staged_predictions(X, init_score)

    def staged_predict(self, X: Any, init_score: Any = None) -> Iterator[NDArray[Any]]:
        """`predict` after each round."""
        return map(self._labeller(), self._staged_predictions(X, init_score))


_REGRESSION_LOSSES = one_of("squared_error", "absolute_error", "huber", "quantile", "poisson", "gamma", "tweedie")


@with_parameters(loss=PARAMETERS["loss"].narrowed(_REGRESSION_LOSSES, CALLABLE, _SAVED_FUNCTION))
class GradientBoostingRegressor(GradientBoosting, Regressor):
    """A sum of small trees, each fitted to the residuals of those before it."""

    def __init__(
        self,
        *,
        loss: Any = "squared_error",
        alpha: float = 0.9,
        quantile: Any = None,
        tweedie_power: float = 1.5,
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
        early_stopping: bool | str = "auto",
        scoring: Any = None,
        n_iter_no_change: int | None = None,
        validation_fraction: float = 0.1,
        tol: float = 1e-7,
        categorical_features: Any = None,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: bool | int | None = None,
    ) -> None:
        self._keep_arguments(locals())

    def predict(self, X: Any, init_score: Any = None) -> Floats:
        """Each row's predicted target; with several quantiles, a column for each."""
        return flatten_lone(self._scores(X, init_score, linked=True))

    def staged_predict(self, X: Any, init_score: Any = None) -> Iterator[Floats]:
        """`predict` after each round."""
        return map(flatten_lone, self._staged_predictions(X, init_score))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² or, with several quantiles, the mean share of the pinball loss that they explain."""
        if self._model.width == 1:
            return super().score(X, y, sample_weight)
        pairs = zip(self.predict(X).T, quantile_levels(self), strict=True)
        return float(
            np.mean([d2_pinball_score(y, each, sample_weight=sample_weight, alpha=level) for each, level in pairs])
        )
