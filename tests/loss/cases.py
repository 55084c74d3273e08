"""Every built-in loss as a small model, a table that suits it, and its loss by scikit-learn's metrics."""

import numpy as np
import pytest
from scipy.special import huber
from sklearn import metrics
from sklearn.base import is_classifier

import soop
from soop._runtime.random import Stream
from tests.reference.random import mix, uniforms
from tests.reference.tables import make_table

LEVELS = [0.2, 0.5, 0.6]
POWERS = {"poisson": 1, "tweedie": 1.3, "gamma": 2}
N_CLASSES = {"log_loss": 2, "exponential": 2, "softmax": 3}
REGRESSION = ["squared_error", "absolute_error", "huber", "quantile", "quantiles", *POWERS]
ALL = [*REGRESSION, *N_CLASSES]
_PARAMETERS = {
    "huber": {"alpha": 0.7},
    "quantile": {"quantile": 0.8},
    "quantiles": {"loss": "quantile", "quantile": LEVELS},
    "tweedie": {"tweedie_power": POWERS["tweedie"]},
    "softmax": {"loss": "log_loss"},
}

every_loss = pytest.mark.parametrize("name", ALL)


def every_loss_but(*names):
    return pytest.mark.parametrize("name", [name for name in ALL if name not in names])


def new_model(name, **parameters):
    kind = soop.GradientBoostingClassifier if name in N_CLASSES else soop.GradientBoostingRegressor
    small = {"n_estimators": 6, "learning_rate": 0.3, "max_leaf_nodes": 6, "min_samples_leaf": 10, "random_state": 3}
    return kind(**small | {"loss": name} | _PARAMETERS.get(name, {}) | parameters)


def table_for(name, n_rows=400, seed=0):
    X, y, weights = make_table(n_rows, 4, N_CLASSES.get(name, 0), gaps=0.05, seed=seed)
    if name in POWERS:
        y = 7 * np.exp(y / 2) * (y > -1 if name != "gamma" else 1)
    return X, y, weights


def offsets_for(name, n_rows=400, seed=0):
    return np.random.default_rng(seed + 50).normal(0.5, 0.5, (n_rows, 3) if name == "softmax" else n_rows)


def predictions(model, X, init_score=None):
    return (model.predict_proba if is_classifier(model) else model.predict)(X, init_score)


def stages(model, X, init_score=None):
    return list((model.staged_predict_proba if is_classifier(model) else model.staged_predict)(X, init_score))


def steps(model, X):
    """What each tree adds to the scores, of shape (rounds, rows, outputs)."""
    return model.learning_rate * np.array(
        [[tree.predict(X) for tree in trees] for trees in model.estimators_]
    ).swapaxes(1, 2)


def constant_of(model):
    return model._fitted.model.offset


def rows_of_round(model, number, n_rows):
    """Whether each row is in a round's subsample."""
    return uniforms(mix(mix(model.random_state, Stream.ROWS), number), n_rows) < model.subsample


def quantile_of(values, weights, level):
    """The middle of the interval that minimises the pinball loss, by trying every value."""
    gaps = values - values[:, None]
    losses = np.maximum(level * gaps, (level - 1) * gaps) @ weights
    best = values[losses <= losses.min() * (1 + 1e-12)]
    return (best.min() + best.max()) / 2


def first_width(residuals, weights):
    return quantile_of(np.abs(residuals - quantile_of(residuals, weights, 0.5)), weights, 0.7)


def mean_loss(name, y, predicted, weights, width=None):
    if name == "huber":
        return np.average(huber(width, y - predicted), weights=weights)
    if name == "exponential":
        own = predicted[np.arange(len(y)), y]
        return np.average(np.sqrt((1 - own) / own), weights=weights)
    if name in N_CLASSES:
        return metrics.log_loss(y, predicted, sample_weight=weights)
    if name in POWERS:
        return metrics.mean_tweedie_deviance(y, predicted, sample_weight=weights, power=POWERS[name]) / 2
    if name.startswith("quantile"):
        pairs = zip(predicted.reshape(len(y), -1).T, LEVELS if name == "quantiles" else [0.8], strict=True)
        return np.mean(
            [metrics.mean_pinball_loss(y, each, sample_weight=weights, alpha=level) for each, level in pairs]
        )
    return getattr(metrics, f"mean_{name}")(y, predicted, sample_weight=weights)
