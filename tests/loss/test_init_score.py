"""Initial scores, as exposure and as a known part of the target."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.loss.cases import POWERS, every_loss, new_model, offsets_for, predictions, stages, table_for


@pytest.mark.parametrize("name", POWERS)
@pytest.mark.parametrize("parameters", [{}, {"n_iter_no_change": 3, "n_estimators": 60}], ids=["plain", "held out"])
def test_exposure_equals_a_weighted_fit_of_rates(name, parameters):
    X, rates, _ = table_for(name)
    logs = offsets_for(name)
    exposure = np.exp(logs)
    model = new_model(name, **parameters).fit(X, rates * exposure, init_score=logs)
    of_rates = new_model(name, **parameters).fit(X, rates, exposure ** (2 - POWERS[name]))
    assert_allclose(model.predict(X), of_rates.predict(X), rtol=1e-5)
    assert_allclose(stages(model, X, logs), stages(of_rates, X) * exposure, rtol=1e-5)
    assert_allclose(model.predict(X, logs), model.predict(X) * exposure)


@pytest.mark.parametrize("name", ["squared_error", "huber"])
@pytest.mark.parametrize("unit", [1e-60, 1, 1e60])
def test_offsets_of_any_size_equal_a_fit_of_the_remainder(name, unit):
    X, y, weights = table_for(name)
    model = new_model(name).fit(X, np.zeros(len(y)), weights, init_score=-unit * y)
    assert_allclose(model.predict(X) / unit, new_model(name).fit(X, y, weights).predict(X), atol=1e-6)


@every_loss
def test_the_last_stage_is_the_prediction(name):
    (X, y, _), offsets = table_for(name), offsets_for(name)
    model = new_model(name).fit(X, y, init_score=offsets)
    assert_allclose(stages(model, X, offsets)[-1], predictions(model, X, offsets))
    assert not np.allclose(predictions(model, X), predictions(model, X, offsets))


@pytest.mark.parametrize("bad", [np.zeros(399), np.zeros((400, 2)), np.full(400, np.nan), np.full(400, -np.inf)])
def test_bad_scores_are_refused(bad):
    X, y, _ = table_for("poisson")
    with pytest.raises(ValueError, match="init_score"):
        new_model("poisson").fit(X, y, init_score=bad)
    with pytest.raises(ValueError, match="init_score"):
        new_model("poisson").fit(X, y).predict(X, bad)


@pytest.mark.parametrize("argument", ["init_score", "init_score_val"])
def test_training_and_validation_rows_both_need_them(argument):
    X, y, _ = table_for("poisson")
    with pytest.raises(ValueError, match="go together"):
        new_model("poisson").fit(X, y, X_val=X, y_val=y, **{argument: np.zeros(len(y))})
