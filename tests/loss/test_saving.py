"""A model file keeps every loss's predictions and curves."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_equal

import soop
from tests.loss.cases import every_loss, new_model, offsets_for, predictions, table_for


@every_loss
def test_round_trip(name, tmp_path):
    (X, y, weights), offsets = table_for(name), offsets_for(name)
    model = new_model(name, subsample=0.8, early_stopping=True).fit(X, y, weights, init_score=offsets)
    model.save(tmp_path / "model")
    loaded = soop.load(tmp_path / "model")
    assert_array_equal(predictions(loaded, X, offsets), predictions(model, X, offsets))
    assert loaded.score(X, y) == model.score(X, y)
    for attribute in ("train_score_", "validation_score_", "oob_improvement_", "curves_"):
        assert_equal(getattr(loaded, attribute), getattr(model, attribute))


def test_a_loss_function_is_needed_again_only_to_refit(tmp_path):
    X, y, _ = table_for("squared_error")
    model = new_model(lambda y, scores: (scores - y, 1)).fit(X, y)
    model.save(tmp_path / "model")
    loaded = soop.load(tmp_path / "model")
    assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="set_params"):
        loaded.fit(X, y)


def test_a_huber_model_of_huge_targets_keeps_finite_gains(tmp_path):
    X = np.random.default_rng(0).normal(size=(120, 2))
    soop.GradientBoostingRegressor(loss="huber", n_estimators=5).fit(X, X[:, 0] * 1e25).save(tmp_path / "model.soop")
    assert soop.load(tmp_path / "model.soop").feature_importances_[0] > 0.9
