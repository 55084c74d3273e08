"""Constraints hold under every loss, also after a line search has moved the leaves."""

import numpy as np
import pytest

from tests.loss.cases import every_loss_but, new_model, predictions, table_for


@every_loss_but("softmax")
@pytest.mark.parametrize("parameters", [{}, {"subsample": 0.6, "learning_rate": 0.8}])
def test_constraints_hold_against_the_data(name, parameters):
    X, y, weights = table_for(name, 1000)
    model = new_model(name, n_estimators=15, max_leaf_nodes=24, monotonic_cst=[1, -1, 0, 1], **parameters)
    model.fit(X, y, weights)
    for column, direction in [(0, 1), (1, -1), (3, 1)]:
        sweeps = np.repeat(X[:50], 80, axis=0)
        sweeps[:, column] = np.tile(np.linspace(-2.1, 2.1, 80), 50)
        predicted = predictions(model, sweeps).reshape(50, 80, -1)
        changes = direction * np.diff(predicted[..., 1:] if hasattr(model, "classes_") else predicted, axis=1)
        assert changes.min() >= -1e-12
        assert changes.max() > 1e-3
