"""The starting constant minimises the loss, and each leaf holds its line-search or Newton value."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import brentq
from scipy.special import expit, softmax

from soop._model.links import apply_link
from tests.loss import cases
from tests.loss.cases import LEVELS, POWERS, constant_of, every_loss, new_model, quantile_of, table_for


@every_loss
@pytest.mark.parametrize("has_offsets", [False, True])
def test_no_nearby_constant_is_better(name, has_offsets):
    X, y, weights = table_for(name)
    offsets = cases.offsets_for(name) * has_offsets
    model = new_model(name, n_estimators=1).fit(X, y, weights, init_score=offsets if has_offsets else None)
    width = cases.first_width(y - offsets, weights) if name == "huber" else None

    def loss_at(constant):
        predicted = apply_link(model._fitted.model.link, constant + offsets.reshape(len(y), -1))
        return cases.mean_loss(name, y, predicted.squeeze(), weights, width)

    constant = constant_of(model)
    for nudge in 1e-5 * np.eye(len(constant)):
        assert loss_at(constant - nudge) > loss_at(constant) < loss_at(constant + nudge)


def derivatives(name, y, scores, output):
    score = scores[:, output]
    if name in POWERS:
        power, mean = POWERS[name], np.exp(score)
        return (mean - y) * mean ** (1 - power), ((2 - power) * mean + (power - 1) * y) * mean ** (1 - power)
    if name == "exponential":
        signs = 2 * y - 1
        return -signs * np.exp(-signs * score), np.exp(-signs * score)
    if name == "log_loss":
        return expit(score) - y, expit(score) * expit(-score)
    if name == "softmax":
        share = softmax(scores, axis=1)[:, output]
        return share - (y == output), 1.5 * share * (1 - share)
    return score - y, np.ones(len(y))


def best_step(name, y, weights, scores, output, rows):
    residuals = y - scores[:, output]
    if name == "huber":
        width = quantile_of(np.abs(residuals), weights, 0.7)
        return brentq(lambda step: (residuals[rows] - step).clip(-width, width) @ weights[rows], -99, 99)
    if levels := {"absolute_error": [0.5], "quantile": [0.8], "quantiles": LEVELS}.get(name):
        return quantile_of(residuals[rows], weights[rows], levels[output])
    gradient, hessian = (each[rows] @ weights[rows] for each in derivatives(name, y, scores, output))
    return -gradient / hessian


@every_loss
@pytest.mark.parametrize("subsample", [1.0, 0.6])
@pytest.mark.parametrize("untidy", [False, True], ids=["plain", "weights and offsets"])
def test_every_leaf(name, subsample, untidy):
    X, y, weights = table_for(name)
    weights, offsets = weights**untidy, cases.offsets_for(name) * untidy
    model = new_model(name, n_estimators=3, subsample=subsample)
    model.fit(X, y, weights, init_score=offsets if untidy else None)
    scores = constant_of(model) + offsets.reshape(len(y), -1)
    for number, (trees, steps) in enumerate(zip(model.estimators_, cases.steps(model, X), strict=True)):
        sampled = cases.rows_of_round(model, number, len(y))
        for output, tree in enumerate(trees):
            leaves = tree.apply(X)
            assert len(set(leaves)) > 1
            for leaf in set(leaves):
                best = best_step(name, y, weights, scores, output, sampled & (leaves == leaf))
                assert_allclose(steps[leaves == leaf, output], model.learning_rate * best, atol=1e-6)
        scores = scores + steps
