"""How boosting chooses its rounds and settings."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import log_loss, mean_squared_error, roc_auc_score

import soop
from soop._fit.stopping import deal_folds
from soop._fit.units import find_units
from tests.reference.tables import make_table

every_loss = pytest.mark.parametrize("n_classes", [0, 2, 3])


def new_booster(n_classes, **parameters):
    kind = soop.GradientBoostingClassifier if n_classes else soop.GradientBoostingRegressor
    return kind(**{"random_state": 0} | parameters)


def held_out(model):
    return model.oob_decision_function_ if hasattr(model, "classes_") else model.oob_prediction_


@every_loss
def test_the_curve_and_the_kept_round_follow_from_the_held_out_predictions(n_classes, outputs):
    X, y, weights = make_table(500, 4, n_classes, gaps=0.1)
    model = new_booster(n_classes).fit(X, y, weights)
    curve = model.curves_["validation"]
    assert model.n_estimators_ == curve.argmax() + 1 < len(curve)
    assert -curve.max() == pytest.approx(
        (log_loss if n_classes else mean_squared_error)(y, held_out(model), sample_weight=weights)
    )
    stages = list(getattr(model, "staged_predict_proba", model.staged_predict)(X))
    assert len(stages) == model.n_estimators_ == len(model.estimators_) == len(model.train_score_)
    assert_allclose(stages[-1], outputs(model, X))


def test_each_member_trains_without_its_fold_and_predicts_it():
    X, y, _ = make_table(400, 4)
    model = new_booster(0, learning_rate=0.3).fit(X, y)
    n_members = model.n_trees_per_iteration_
    folds = deal_folds(find_units(400, None, None), n_members, 0)
    members = np.array([y.mean() + 0.3 * sum(tree.predict(X) for tree in own) for own in model.estimators_.T])
    assert_allclose(model.predict(X), members.mean(axis=0))
    assert_allclose(model.oob_prediction_, members[folds, np.arange(400)])
    for member, first in enumerate(model.estimators_[0]):
        leaves, residuals = first.apply(X[folds != member]), y[folds != member] - y.mean()
        steps = np.bincount(leaves, residuals) / (np.bincount(leaves) + model.l2_regularization_)
        assert_allclose(first.predict(X[folds != member]), steps[leaves], atol=1e-5)


@every_loss
@pytest.mark.parametrize("options", [{}, {"subsample": 0.7}, {"validation_fraction": 0.2}], ids=str)
def test_the_model_is_the_same_on_any_number_of_threads(n_classes, options, outputs):
    X, y, _ = make_table(1500, 3, n_classes)
    X = pd.DataFrame(X).assign(crowded=[f"v{row % 300}" for row in range(1500)]).rename(columns=str)
    one, two = (new_booster(n_classes, n_jobs=n_jobs, learning_rate=0.2, **options).fit(X, y) for n_jobs in (1, 2))
    assert_array_equal(outputs(one, X), outputs(two, X))
    assert_array_equal(held_out(one), held_out(two))


def chosen(model):
    names = ["n_estimators", "learning_rate", "splitter", "max_leaf_nodes", "max_features", "min_samples_leaf"]
    return {name: getattr(model, f"{name}_") for name in [*names, "l2_regularization", "max_bins"]}


@every_loss
def test_after_a_lone_fold_it_is_fitted_again_on_all_rows(n_classes, outputs):
    X, y, _ = make_table(600, 4, n_classes)
    model = new_booster(n_classes, validation_fraction=0.25).fit(X, y)
    assert_array_equal(outputs(model, X), outputs(new_booster(n_classes, **chosen(model)).fit(X, y), X))


@every_loss
def test_given_validation_rows_it_stops_on_them_and_trains_on_the_others(n_classes, outputs):
    (X, y, _), (X_val, y_val, _) = (make_table(400, 4, n_classes, seed=seed) for seed in (0, 1))
    model = new_booster(n_classes).fit(X, y, X_val=X_val, y_val=y_val)
    assert model.n_estimators_ == model.curves_["validation"].argmax() + 1
    assert_array_equal(outputs(model, X), outputs(new_booster(n_classes, **chosen(model)).fit(X, y), X))


def test_given_values_are_obeyed():
    given = {"learning_rate": 0.3, "splitter": "best", "max_leaf_nodes": 3, "max_features": 2, "min_samples_leaf": 25}
    given |= {"l2_regularization": 4.0, "max_bins": 10}
    model = new_booster(0, n_iter_no_change=7, tol=0.0, **given).fit(*make_table(400)[:2])
    assert chosen(model).items() >= given.items()
    assert len(model.curves_["validation"]) == model.n_estimators_ + 7
    trees = [member.tree_ for member in model.estimators_.ravel()]
    assert max(tree.node_count for tree in trees) == 5 and min(tree.n_node_samples.min() for tree in trees) >= 25


@pytest.mark.parametrize(
    ("options", "n_rows"), [({"n_estimators": 100}, 500), ({"early_stopping": False}, 500), ({}, 19)]
)
def test_without_tuning_there_is_one_plain_fit(options, n_rows, monkeypatch):
    monkeypatch.setattr("soop._fit.boosting.Committee", None)
    model = new_booster(0, **options).fit(*make_table(n_rows)[:2])
    assert list(chosen(model).values()) == [
        100,
        0.1,
        "best",
        min(31, n_rows // min(20, max(1, n_rows // 20))),
        4,
        min(20, max(1, n_rows // 20)),
        0,
        255,
    ]


def test_a_metric_is_taken_of_the_held_out_predictions():
    X, y, _ = make_table(300, 4, 2)
    model = new_booster(2, scoring="roc_auc", learning_rate=0.3).fit(X, y)
    assert model.curves_["validation"].max() == pytest.approx(roc_auc_score(y, model.oob_decision_function_[:, 1]))


def test_a_loss_function_stops_where_the_loss_that_it_copies_does():
    X, y, _ = make_table(300)
    options = {
        "l2_regularization": 1.0,
        "learning_rate": 0.3,
        "tol": 0.0,
        "splitter": "best",
        "max_leaf_nodes": 6,
        "max_features": 4,
    }
    own, built_in = (
        new_booster(0, loss=loss, **options).fit(X, y) for loss in (lambda y, s: (s - y, 1.0), "squared_error")
    )
    assert own.n_estimators_ == built_in.n_estimators_
    assert_allclose(own.predict(X), built_in.predict(X), atol=1e-5)


@pytest.mark.parametrize("loss", ["poisson", "tweedie"])
def test_a_small_table_of_mostly_zeros_is_not_overfitted(loss):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(6000, 6))
    means = 0.1 * np.exp(X[:, 0])
    model = new_booster(0, loss=loss).fit(X[:1000], rng.poisson(means[:1000]))
    assert np.mean(np.abs(model.predict(X) - means)) < 0.7 * np.mean(np.abs(means.mean() - means))


def test_rare_classes_that_can_be_told_apart_do_not_diverge():
    rng = np.random.default_rng(0)
    X = rng.integers(0, 100, (12_000, 4))
    y = np.select([(X[:, 0] > 97) & (X[:, 1] > 90), X[:, 2] < 1, X[:, 3] > 80], [3, 2, 1])
    assert new_booster(4).fit(X[:8000], y[:8000]).score(X[8000:], y[8000:]) > 0.998


def test_random_cuts_are_spread_evenly_over_those_that_are_allowed():
    x = np.repeat(np.arange(12.0), 5)
    options = {"splitter": "random", "max_depth": 1, "min_samples_leaf": 10, "learning_rate": 1e-6}
    model = new_booster(0, n_estimators=1800, **options).fit(x[:, None], x)
    cuts, counts = np.unique([tree.tree_.threshold[0] for tree in model.estimators_[:, 0]], return_counts=True)
    assert_array_equal(cuts, np.arange(1.5, 10))
    assert_allclose(counts, 200, rtol=0.25)


def test_random_cuts_can_part_gaps_from_values():
    x = np.where(np.arange(100) % 2, np.nan, np.arange(100.0))
    model = new_booster(0, n_estimators=1, splitter="random", max_depth=1, learning_rate=1).fit(x[:, None], np.isnan(x))
    assert_allclose(model.predict(x[:, None]), np.isnan(x), atol=1e-6)


def noisy_slope(n_rows):
    """A table, its target without noise, and with it."""
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, 3))
    return X, 2 * X[:, 0], 2 * X[:, 0] + rng.normal(size=n_rows) / 2


@pytest.mark.parametrize(
    "parameters", [{}, {"validation_fraction": 0.5}, {"n_estimators": 100, "early_stopping": True}]
)
@pytest.mark.parametrize("n_small", [3, 30])
@pytest.mark.parametrize("seed", [0, 1, 2])
def test_a_group_with_most_of_the_rows_is_always_trained_on(parameters, n_small, seed):
    X, truth, y = noisy_slope(400)
    model = new_booster(0, random_state=seed, **parameters).fit(X, y, groups=np.arange(400) < n_small)
    assert mean_squared_error(truth, model.predict(X)) < truth.var() / 10
    assert np.isnan(getattr(model, "oob_prediction_", np.full(400, np.nan))[n_small:]).all()


def test_a_row_with_most_of_the_weight_does_not_end_the_fit():
    X, truth, y = noisy_slope(400)
    model = new_booster(0).fit(X, y, np.where(np.arange(400) == 7, 1e6, 1))
    assert mean_squared_error(truth, model.predict(X)) < 0.1
    assert_array_equal(np.flatnonzero(np.isnan(model.oob_prediction_)), [7])


@pytest.mark.parametrize("n_groups", [1, 5])
def test_a_class_within_one_group_is_always_trained_on(n_groups):
    X = noisy_slope(300)[0]
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    groups = np.where(y == 2, -1, y + 2 * (np.arange(300) % n_groups))
    assert log_loss(y, new_booster(3).fit(X, y, groups=groups).predict_proba(X)) < 0.05


def test_a_lone_row_of_a_balanced_class_does_not_end_the_fit():
    X, truth, _ = noisy_slope(400)
    y = np.where(np.arange(400) == 7, 2, truth > 0)
    model = new_booster(3, class_weight="balanced").fit(X, y)
    assert log_loss(y, model.predict_proba(X)) < 0.05


@pytest.mark.parametrize("loss", ["absolute_error", "huber"])
def test_an_outlier_does_not_end_a_robust_fit(loss):
    X, truth, y = noisy_slope(600)
    plain = new_booster(0, loss=loss).fit(X, y)
    y[7] = 1e9
    wild = new_booster(0, loss=loss).fit(X, y)
    assert np.abs(wild.predict(X) - truth).mean() < 1.3 * np.abs(plain.predict(X) - truth).mean()


def test_a_loss_that_diverges_in_the_race_is_fitted_at_its_own_rate():
    X, truth, y = noisy_slope(300)
    # With a hessian a twentieth of the true one, steps overshoot from a rate of 0.1.
    model = new_booster(0, loss=lambda y, score: (score - y, np.full(len(y), 0.05)), learning_rate=0.005).fit(X, y)
    assert mean_squared_error(truth, model.predict(X)) < 0.2
