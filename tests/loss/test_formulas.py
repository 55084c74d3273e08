"""Each formula against numerical derivatives and scikit-learn's metrics."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from soop._estimators.boosting_options import choose_loss
from soop._loss.losses import Outcomes
from soop._loss.problem import BLOCK, evaluate, normalise
from soop._model.links import apply_link
from soop._runtime.compiler import kernel
from tests.loss.cases import N_CLASSES, every_loss, first_width, mean_loss, new_model, table_for


@kernel
def write_derivatives(problem, output, out):
    n_rows = problem.scores.shape[1]
    normalise(problem, 0, n_rows, out)
    evaluate(problem, output, 0, n_rows, problem.parameters[output], out[:0], out)


def begin(name, n_rows):
    _, y, weights = table_for(name, n_rows)
    outcomes = Outcomes(y.astype(np.int32) if name in N_CLASSES else y, weights, None)
    loss = choose_loss(new_model(name), N_CLASSES.get(name, 0))
    loss.begin(outcomes)
    return loss, outcomes, np.random.default_rng(1).normal(0, 1.5, (loss.n_outputs, n_rows))


@every_loss
@pytest.mark.parametrize("n_rows", [7, BLOCK + 5])
def test_values(name, n_rows):
    loss, outcomes, scores = begin(name, n_rows)
    y, weights = outcomes.targets, outcomes.weights
    found = outcomes.mean(loss.of_rows(outcomes, scores))
    factor = {"absolute_error": 2, "quantiles": 1 / 3}.get(name, 1)
    predicted = apply_link(loss.link, scores.T).squeeze()
    assert_allclose(factor * found, mean_loss(name, y, predicted, weights, first_width(y, weights)))


@every_loss
def test_derivatives(name):
    loss, outcomes, scores = begin(name, 101)
    scores.sort(axis=0)
    for output, nudge in enumerate(1e-4 * np.eye(loss.n_outputs)[:, :, None]):
        found = np.zeros((2, BLOCK))
        write_derivatives(loss.problem(outcomes, scores), output, found.ravel())
        below, at, above = (loss.of_rows(outcomes, scores + sign * nudge) for sign in (-1, 0, 1))
        gradients, hessians = (above - below) / 2e-4, (above - 2 * at + below) / 1e-8
        if name in ("absolute_error", "huber", "quantile", "quantiles"):
            hessians = 1  # their leaves are set by line search
        gradient_factor, hessian_factor = {"squared_error": (0.5, 0.5), "softmax": (1, 3 / 2)}.get(name, (1, 1))
        assert_allclose(found[0, :101], gradient_factor * gradients, rtol=1e-6, atol=1e-8)
        assert_allclose(found[1, :101], hessian_factor * hessians, rtol=1e-4, atol=1e-5)
