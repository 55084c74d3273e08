"""A few unusual rows neither vanish in a large table nor drown the others."""

import numpy as np
import pytest

import soop


@pytest.mark.parametrize("seed", range(8))
def test_a_rare_flag_in_a_large_table_is_found(seed):
    flag = np.zeros(3_000_000, np.float32)
    flag[np.random.default_rng(0).choice(len(flag), 25, replace=False)] = 1
    model = soop.GradientBoostingRegressor(n_estimators=1, learning_rate=1, random_state=seed)
    assert model.fit(flag[:, None], 100 * flag).predict([[0], [1]]) == pytest.approx([0, 100], abs=1e-4)


def test_one_very_heavy_row_leaves_the_others_learnable():
    X, weights = np.random.default_rng(0).normal(size=(4000, 3)), np.ones(4000)
    weights[0] = 1e10
    assert soop.GradientBoostingClassifier().fit(X, X[:, 0] > 0, weights).score(X, X[:, 0] > 0) > 0.99
