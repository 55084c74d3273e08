"""Boosting against a NumPy reference, and its constraints."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import soop
from tests.reference.boosting import audit_boosting
from tests.reference.tables import make_table

every_loss = pytest.mark.parametrize("n_classes", [0, 2, 3])


def new_booster(n_classes, **parameters):
    kind = soop.GradientBoostingClassifier if n_classes else soop.GradientBoostingRegressor
    defaults = {"n_estimators": 3, "learning_rate": 0.4, "max_leaf_nodes": 8, "min_samples_leaf": 5, "random_state": 3}
    return kind(**defaults | parameters)


def scores_of(model, X):
    return getattr(model, "decision_function", model.predict)(X).reshape(len(X), -1)


def fit_and_audit(n_classes, X, y, weights, **parameters):
    model = new_booster(n_classes, **parameters).fit(X, y, weights)
    assert_allclose(scores_of(model, X), audit_boosting(model, X, y, weights), atol=1e-5)
    return model


@every_loss
@pytest.mark.parametrize("untidy", [False, True], ids=["plain", "weights and gaps"])
@pytest.mark.parametrize(
    "parameters",
    [
        {},
        {"l2_regularization": 7.0},
        {"l1_regularization": 2.0, "max_leaf_nodes": 31},
        {"l1_regularization": 0.5, "l2_regularization": 3.0, "min_split_gain": 0.5},
        {"min_split_gain": 4.0, "max_leaf_nodes": 31},
        {"min_split_gain": 1.0, "l2_regularization": 3.0, "max_leaf_nodes": 31},
        {"max_depth": 1},
        {"max_depth": 3, "max_leaf_nodes": None},
        {"max_depth": 3, "max_leaf_nodes": 6},
        {"min_samples_leaf": 1},
        {"min_samples_leaf": 30, "max_leaf_nodes": None},
        {"min_samples_split": 90, "max_leaf_nodes": None},
        {"min_child_weight": 9.5, "max_leaf_nodes": None},
        {"subsample": 0.6},
        {"learning_rate": 1.9},
    ],
    ids="-".join,
)
def test_every_round_is_a_greedy_newton_step(n_classes, untidy, parameters):
    X, y, weights = make_table(300, 3, n_classes, n_values=60, gaps=0.15 * untidy)
    assert fit_and_audit(n_classes, X, y, weights if untidy else None, **parameters).split_counts_.any()


@pytest.mark.parametrize("n_columns", [2, 4, 5, 8, 13, 64, 65, 133])
def test_columns_around_word_and_panel_edges(n_columns):
    fit_and_audit(0, *make_table(150, n_columns, gaps=0.1), n_estimators=2, max_leaf_nodes=5)


@pytest.mark.parametrize("n_values", [2, 7, 8, 9, 16, 254, 255])
def test_bins_around_vector_edges(n_values):
    fit_and_audit(0, *make_table(3000, 2, n_values=n_values, gaps=0.1), n_estimators=2)


def test_infinities_and_columns_of_gaps():
    X, y, weights = make_table(200, 5)
    X[X > 1.2], X[X < -1.2], X[:, 2], X[:, 3] = np.inf, -np.inf, np.nan, np.where(y > 1, np.nan, 3)
    assert fit_and_audit(0, X, y, weights).split_counts_[3]


@every_loss
def test_running_out_of_histogram_slots_changes_nothing(n_classes, monkeypatch):
    X, y, weights = make_table(800, 4, n_classes, gaps=0.1)
    expected = scores_of(new_booster(n_classes, max_leaf_nodes=60).fit(X, y, weights), X)
    monkeypatch.setattr("soop._grow.shallow.state._HISTOGRAM_BYTES", 0)
    assert_array_equal(scores_of(new_booster(n_classes, max_leaf_nodes=60).fit(X, y, weights), X), expected)


def test_trees_without_sampled_rows_add_nothing():
    X, y, _ = make_table(50)
    assert_allclose(new_booster(0, subsample=1e-9).fit(X, y).predict(X), y.mean())


@pytest.mark.parametrize("n_classes", [0, 2])
@pytest.mark.parametrize("parameters", [{}, {"subsample": 0.5, "l2_regularization": 2.0}, {"learning_rate": 1.5}])
def test_monotone_constraints_hold_against_the_data(n_classes, parameters):
    X, y, weights = make_table(1000, 4, n_classes, gaps=0.1)
    model = new_booster(n_classes, n_estimators=25, max_leaf_nodes=31, monotonic_cst=[1, -1, 0, 1], **parameters)
    model.fit(X, y, weights)
    for column, direction in [(0, 1), (1, -1), (3, 1)]:
        sweeps = np.repeat(X[:60], 100, axis=0)
        sweeps[:, column] = np.tile(np.linspace(-2.1, 2.1, 100), 60)
        changes = direction * np.diff(scores_of(model, sweeps).reshape(60, 100))
        assert changes.min() >= -1e-12
        assert changes.max() > 1e-3


def test_a_constraint_that_the_data_obeys_costs_nothing():
    X = np.arange(200.0)[:, None]
    free, bound = (new_booster(0, n_estimators=1, monotonic_cst=each).fit(X, X[:, 0] ** 1.5) for each in (None, [1]))
    assert_allclose(bound.predict(X), free.predict(X))


def test_columns_are_drawn_afresh_at_each_node():
    X = np.random.default_rng(0).normal(size=(200, 8))
    stumps = new_booster(0, n_estimators=1000, learning_rate=1e-6, max_depth=1, max_features=2).fit(X, X[:, 5])
    assert stumps.split_counts_[5] / 1000 == pytest.approx(2 / 8, abs=0.05)
    one_tree = new_booster(0, n_estimators=1, max_leaf_nodes=31, max_features=1).fit(X, X.sum(axis=1))
    assert np.count_nonzero(one_tree.split_counts_) > 5


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_unit_and_offset_of_the_target_do_not_matter(factor, offset):
    X, y, _ = make_table(300)
    plain, moved = (new_booster(0).fit(X, each) for each in (y, y * factor + offset))
    assert_allclose((moved.predict(X) - offset) / factor, plain.predict(X), atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separable_classes_stay_finite_for_many_rounds(n_classes):
    X = np.arange(90.0)[:, None]
    y = np.arange(90) * n_classes // 90
    model = new_booster(n_classes, n_estimators=500, learning_rate=1.0).fit(X, y)
    assert np.isfinite(model.decision_function(X)).all()
    assert_allclose(model.predict_proba(X), np.eye(n_classes)[y], atol=1e-3)
