"""A user's function as the loss."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import expit, softmax

from tests.loss.cases import new_model, offsets_for, predictions, table_for


def softmax_loss(y, scores):
    shares = softmax(scores, axis=1)
    return shares - np.eye(3)[y], 1.5 * shares * (1 - shares)


FUNCTIONS = {
    "squared_error": lambda y, scores: (scores - y, 1),
    "log_loss": lambda y, scores: (expit(scores) - y, expit(scores) * expit(-scores)),
    "softmax": softmax_loss,
}


@pytest.mark.parametrize("name", FUNCTIONS)
@pytest.mark.parametrize("untidy", [False, True], ids=["plain", "weights, offsets and subsample"])
def test_it_equals_the_built_in_loss(name, untidy):
    X, y, weights = table_for(name)
    arguments = {"sample_weight": weights, "init_score": offsets_for(name)} if untidy else {}
    built_in, given = (
        new_model(name, subsample=0.7 if untidy else 1.0, **loss).fit(X, y, **arguments)
        for loss in ({}, {"loss": FUNCTIONS[name]})
    )
    assert_allclose(predictions(given, X), predictions(built_in, X), atol=1e-6)


def test_a_regressor_predicts_the_score_without_a_link():
    X, y, _ = table_for("poisson")
    given = new_model("poisson", loss=lambda y, scores: (np.exp(scores) - y, np.exp(scores))).fit(X, y)
    assert_allclose(np.exp(given.predict(X)), new_model("poisson").fit(X, y).predict(X), rtol=1e-5)


@pytest.mark.parametrize("name", FUNCTIONS)
def test_the_validation_curve_is_the_fall_in_loss_even_far_from_the_start(name):
    (X, y, _), (X_val, y_val, weights) = table_for(name), table_for(name, seed=1)
    built_in, given = (
        new_model(name, n_estimators=60, early_stopping=False, **loss)
        .fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights)
        .validation_score_
        for loss in ({}, {"loss": FUNCTIONS[name]})
    )
    assert_allclose(given, (built_in - built_in[0]) / (2 if name == "squared_error" else 1), atol=1e-4)


def test_it_may_overwrite_its_arguments():
    def in_place(y, scores):
        scores -= y
        y[:] = 1
        return scores, y

    X, y, _ = table_for("squared_error")
    given, built_in = (new_model(loss).fit(X, y).predict(X) for loss in (in_place, "squared_error"))
    assert_allclose(given, built_in, atol=1e-6)


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda y, scores: None, "must return"),
        (lambda y, scores: scores - y, "must return"),
        (lambda y, scores: (scores - y, 1, 1), "must return"),
        (lambda y, scores: ((scores - y)[:, None], 1), "must return"),
        (lambda y, scores: (scores - y, np.ones(3)), "must return"),
        (lambda y, scores: (scores - y, np.nan), "NaN"),
        (lambda y, scores: (1e40 * (scores - y), 1), "Rescale"),
        (lambda y, scores: (scores - 1e-45 * y, 1), "Rescale"),
        (lambda y, scores: (scores - y, 1e-45), "Rescale"),
        (lambda y, scores: (scores - y, -1), "negative"),
        (lambda y, scores: (scores - y, 0), "zero in every row"),
    ],
)
def test_bad_returns_are_refused(function, message):
    with pytest.raises(ValueError, match=message):
        new_model(function).fit(*table_for("squared_error"))
