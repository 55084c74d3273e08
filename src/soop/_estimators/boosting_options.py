"""Boosting's parameters and fit arguments that need more than a range check."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.metrics import get_scorer, get_scorer_names

from soop._data.schema import Schema, position_of
from soop._data.source import title_of
from soop._data.targets import read_numbers
from soop._estimators.base import Floats, flatten_lone
from soop._estimators.equivalents import advice_on_value
from soop._estimators.parameters import SEQUENCE
from soop._fit.curves import Metric
from soop._fit.training_set import TrainingSet
from soop._grow.shallow.state import Interactions
from soop._loss.custom import Custom
from soop._loss.losses import Exponential, Huber, LogLoss, Loss, Quantiles, SquaredError, Tweedie
from soop._loss.ranking import Ranking


def quantile_levels(estimator: Any) -> list[float]:
    given = estimator.alpha if estimator.quantile is None else estimator.quantile
    levels = list(given) if np.iterable(given) else [given]
    are_shares = all(isinstance(level, float | np.floating) and 0 < level < 1 for level in levels)
    if not (levels and are_shares and (np.diff(levels) > 0).all()):
        raise ValueError(f"quantile must be a float in (0, 1) or a list of them in rising order, not {given!r}.")
    return [float(level) for level in levels]


def choose_loss(estimator: Any, n_classes: int) -> Loss:
    name = estimator.loss
    if getattr(estimator, "alpha", 0.9) != 0.9 and name not in ("huber", "quantile"):
        warnings.warn("alpha only affects the Huber and quantile losses. For L1, set l1_regularization.", stacklevel=5)
    if callable(name):
        return Custom(name, n_classes)
    if name == "custom":
        raise ValueError("A model file does not hold a loss function. Give it again with set_params(loss=...).")
    if name == "ndcg":
        return Ranking(int(estimator.ndcg_at))
    if name == "exponential" and n_classes > 2:
        raise ValueError(f"loss='exponential' needs two classes, but y has {n_classes}. Use loss='log_loss'.")
    if n_classes:
        return Exponential() if name == "exponential" else LogLoss(n_classes)
    if name in ("poisson", "gamma", "tweedie"):
        return Tweedie(name, {"poisson": 1.0, "gamma": 2.0}.get(name, float(estimator.tweedie_power)))
    if name == "quantile":
        return Quantiles(quantile_levels(estimator))
    if name == "absolute_error":
        return Quantiles([0.5], factor=2.0)
    return Huber(float(estimator.alpha)) if name == "huber" else SquaredError()


def read_initial(scores: Any, argument: str, n_rows: int, n_outputs: int) -> Floats | None:
    """`init_score` with one column for each output. A flat array serves all."""
    if scores is None:
        return None
    if np.ndim(scores) < 2:
        return np.repeat(read_numbers(scores, argument, n_rows)[:, None], n_outputs, axis=1)
    matrix = np.asarray(scores)
    if matrix.ndim != 2 or matrix.shape[1] != n_outputs:
        raise ValueError(f"{argument} must have the shape ({n_rows}, {n_outputs}), not {matrix.shape}.")
    return np.column_stack([read_numbers(column, argument, n_rows) for column in matrix.T])


def read_held_share(wanted: float, n_rows: int) -> float:
    """`validation_fraction`, which may be a number of rows."""
    if wanted >= n_rows:
        raise ValueError(f"validation_fraction={wanted} leaves none of the {n_rows} rows to train on. Lower it.")
    return float(wanted if wanted < 1 else wanted / n_rows)


def read_directions(constraints: Any, schema: Schema, n_classes: int) -> NDArray[np.int8]:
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


def read_interactions(constraints: Any, schema: Schema) -> Interactions:
    if constraints is None or isinstance(constraints, str):
        return Interactions({None: 0, "no_interactions": 1, "pairwise": 2}[constraints])
    if iter(constraints) is constraints or not all(map(SEQUENCE.admits, constraints)):
        raise ValueError(f"interaction_cst must be a list of sets of columns, as in [{{0, 1}}], not {constraints!r}.")
    n_columns = len(schema.columns)
    sets = [{position_of(key, schema.names, n_columns, "interaction_cst") for key in each} for each in constraints]
    sets.append(set(range(n_columns)).difference(*sets))
    starts = np.cumsum([0, *map(len, sets)], dtype=np.int64)
    return Interactions(0, starts, np.array([column for each in sets for column in each], np.int64))


class _Snapshot(BaseEstimator):
    """Stands in for the model after some round, so that a scorer can ask for its predictions."""

    def __init__(self, scores: Floats, predictions: Floats, classes_: NDArray[Any] | None) -> None:
        self.scores, self.predictions, self.classes_ = scores, predictions, classes_


class _ClassifierSnapshot(ClassifierMixin, _Snapshot):
    def decision_function(self, rows: Any) -> Floats:
        return flatten_lone(self.scores[rows])

    def predict_proba(self, rows: Any) -> Floats:
        return self.predictions[rows]

    def predict(self, rows: Any) -> NDArray[Any]:
        return np.take(self.classes_, self.predictions[rows].argmax(axis=1))  # type: ignore[arg-type]


class _RegressorSnapshot(RegressorMixin, _Snapshot):
    def predict(self, rows: Any) -> Floats:
        return flatten_lone(self.predictions[rows])


def make_metric(scoring: Any, classes: NDArray[Any] | None) -> Metric | None:
    if scoring is None or scoring == "loss":
        return None
    if isinstance(scoring, str) and scoring not in get_scorer_names():
        remedy = advice_on_value("scoring", scoring) or "Give a name such as 'r2' or 'roc_auc'."
        raise ValueError(f"scoring={scoring!r} is not a valid scoring value. {remedy}")
    scorer, snapshot = get_scorer(scoring), _RegressorSnapshot if classes is None else _ClassifierSnapshot

    def metric(scores: Floats, predictions: Floats, rows: TrainingSet) -> float:
        truth = rows.targets if classes is None else classes[rows.targets]
        weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        return float(scorer(snapshot(scores, predictions, classes), np.arange(len(truth)), truth, **weights))

    return metric
