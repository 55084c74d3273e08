"""Several quantiles in one model."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.loss.cases import LEVELS, constant_of, new_model, stages, steps, table_for


def test_they_never_cross_though_their_sums_of_trees_do():
    (X, y, _), (X_new, _, _) = table_for("quantiles"), table_for("quantiles", seed=1)
    model = new_model("quantiles", quantile=[0.45, 0.5, 0.55], n_estimators=20, learning_rate=1.0).fit(X, y)
    assert np.diff(constant_of(model) + steps(model, X_new).sum(axis=0)).min() < 0
    assert np.diff(stages(model, X_new)).min() >= 0
    assert_array_equal(model.predict(X_new), stages(model, X_new)[-1])


def test_they_are_the_lone_quantiles_sorted():
    X, y, weights = table_for("quantiles")
    lone = [new_model("quantile", quantile=level).fit(X, y, weights).predict(X) for level in LEVELS]
    assert_allclose(new_model("quantiles").fit(X, y, weights).predict(X), np.sort(lone, axis=0).T)


def test_they_cover_about_their_level_of_new_rows():
    (X, y, _), (X_new, y_new, _) = table_for("quantiles", 6000), table_for("quantiles", 6000, seed=1)
    model = new_model("quantiles", quantile=[0.05, 0.5, 0.9], n_estimators=60, learning_rate=0.1).fit(X, y)
    assert_allclose((y_new[:, None] <= model.predict(X_new)).mean(axis=0), model.quantile, atol=0.025)
    assert model.score(X_new, y_new) > 0.4


@pytest.mark.parametrize("levels", [[], [0.5, 0.5], [0.9, 0.1], [0.0, 0.5], [0.5, 1.0], [0.5, np.nan], ["0.5"]])
def test_bad_levels_are_refused(levels):
    with pytest.raises(ValueError, match="quantile must be"):
        new_model("quantiles", quantile=levels).fit(*table_for("quantiles"))
