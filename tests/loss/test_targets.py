"""Targets out of range are refused, and awkward ones are fitted."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.loss.cases import REGRESSION, new_model, table_for


@pytest.mark.parametrize(("name", "bad"), [("poisson", -1e-9), ("tweedie", -1), ("gamma", -1), ("gamma", 0)])
def test_a_target_out_of_range_is_refused(name, bad):
    X, y, _ = table_for(name)
    for row in range(30):  # some of these are held out
        spoiled = np.where(np.arange(len(y)) == row, bad, y)
        with pytest.raises(ValueError, match=f"loss='{name}' needs"):
            new_model(name, early_stopping=True).fit(X, spoiled)
    with pytest.raises(ValueError, match="validation target"):
        new_model(name).fit(X, y, X_val=X, y_val=spoiled)


@pytest.mark.parametrize("name", ["poisson", "tweedie"])
def test_zeros_alone_are_refused(name):
    X, y, _ = table_for(name)
    with pytest.raises(ValueError, match="all zero"):
        new_model(name).fit(X, y, sample_weight=y == 0)


def test_the_exponential_loss_refuses_three_classes():
    with pytest.raises(ValueError, match="two classes"):
        new_model("exponential").fit(*table_for("softmax"))


@pytest.mark.parametrize("name", REGRESSION)
@pytest.mark.parametrize("unit", [2.0**-600, 2.0**-30, 2.0**30, 2.0**600])
def test_the_unit_does_not_matter(name, unit):
    X, y, weights = table_for(name)
    plain, scaled = (new_model(name).fit(X, each, weights).predict(X) for each in (y, y * unit))
    assert_allclose(scaled / unit, plain)


@pytest.mark.parametrize("name", REGRESSION)
def test_a_constant_is_fitted(name):
    X, _, weights = table_for(name)
    assert_allclose(new_model(name).fit(X, np.full(len(X), 0.3), weights).predict(X), 0.3)


@pytest.mark.parametrize("name", ["absolute_error", "huber"])
def test_robust_losses_ignore_the_size_of_an_outlier(name):
    X, y, _ = table_for(name)
    mild, wild = (new_model(name).fit(X, np.r_[size, y[1:]]).predict(X) for size in (100, 1e40))
    assert_allclose(wild, mild, atol=1e-6)


@pytest.mark.parametrize("name", ["absolute_error", "huber", "quantile", "poisson", "tweedie"])
def test_a_target_that_is_mostly_zero_is_learned(name):
    X = np.arange(200.0)[:, None]
    y = 10.0 * (X[:, 0] >= 185)
    assert_allclose(new_model(name, n_estimators=60).fit(X, y).predict(X), y, atol=0.1)
