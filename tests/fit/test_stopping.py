"""Early stopping keeps the best round, and never trains on validation rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, mean_squared_error

import soop
from soop._fit.stopping import hold_out
from soop._fit.units import find_units
from tests.reference.tables import make_table

every_loss = pytest.mark.parametrize("n_classes", [0, 2, 3])


def new_booster(n_classes, **parameters):
    kind = soop.GradientBoostingClassifier if n_classes else soop.GradientBoostingRegressor
    return kind(**{"n_estimators": 300, "learning_rate": 0.3, "min_samples_leaf": 5, "random_state": 0} | parameters)


def stages(model, X):
    return list(getattr(model, "staged_predict_proba", model.staged_predict)(X))


@every_loss
@pytest.mark.parametrize("patience", [1, 6, None])
def test_it_keeps_the_best_round_of_a_fit_without_validation(n_classes, patience):
    (X, y, _), (X_val, y_val, weights) = (make_table(400, 4, n_classes, gaps=0.1, seed=seed) for seed in (0, 1))
    model = new_booster(n_classes, n_iter_no_change=patience)
    model.fit(X, y, X_val=X_val, y_val=y_val, sample_weight_val=weights)
    n_tried = len(model.validation_score_) - 1
    plain = stages(new_booster(n_classes, n_estimators=n_tried).fit(X, y), X_val)
    metric = log_loss if n_classes else mean_squared_error
    losses = [metric(y_val, stage, sample_weight=weights) for stage in plain]
    assert_allclose(-model.validation_score_[1:], losses)
    assert model.n_estimators_ == np.argmin(losses) + 1 == n_tried - (patience or 30)
    assert_array_equal(stages(model, X_val), plain[: model.n_estimators_])


@every_loss
def test_held_out_rows_are_never_trained_on(n_classes):
    X, y, _ = make_table(1000, 4, n_classes)
    held = hold_out(find_units(1000, None, y if n_classes else None), 0.2, seed=0)
    model = new_booster(n_classes, n_iter_no_change=5, validation_fraction=0.2).fit(X, y)
    plain = new_booster(n_classes, n_estimators=model.n_estimators_).fit(X[~held], y[~held])
    assert held.sum() == 200
    assert_array_equal(stages(model, X), stages(plain, X))


def test_each_class_gives_its_share_and_keeps_a_row():
    labels = np.random.default_rng(0).permutation(np.repeat(np.arange(4, dtype=np.int32), [500, 100, 1, 2]))
    held = hold_out(find_units(603, None, labels), 0.7, seed=0)
    assert_array_equal(np.bincount(labels[~held]), [150, 30, 1, 1])


def test_a_larger_tolerance_stops_sooner():
    X, y, _ = make_table(2000)
    strict, loose = (new_booster(0, n_iter_no_change=3, learning_rate=0.05, tol=tol).fit(X, y) for tol in (0.0, 0.1))
    assert len(loose.validation_score_) < len(strict.validation_score_)


def test_validation_fraction_may_count_rows():
    X, y, _ = make_table(300)
    model = new_booster(0, early_stopping=True, validation_fraction=70).fit(X, y)
    assert np.isfinite(model.oob_prediction_).sum() == 70
    with pytest.raises(ValueError, match="leaves none of the 300 rows"):
        model.set_params(validation_fraction=300).fit(X, y)
