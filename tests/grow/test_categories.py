"""Real levels are learnt, and noise in many levels is not."""

import itertools

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import soop
from tests.reference.splits import impurity
from tests.reference.tables import make_levels, make_table

both_families = pytest.mark.parametrize("family", ["RandomForest", "GradientBoosting"])


def new_model(name, **parameters):
    return getattr(soop, name)(**{"n_estimators": 40, "categorical_features": [0], "random_state": 0} | parameters)


@both_families
@pytest.mark.parametrize("n_levels", [20, 200, 253, 254, 255, 256, 400])
def test_real_levels_of_twelve_rows_are_learnt(family, n_levels):
    rng, (codes, effects) = np.random.default_rng(1), make_levels(n_levels, 12)
    X = np.column_stack([codes, rng.normal(size=len(codes))])
    model = new_model(family + "Regressor").fit(X, effects + rng.normal(0, 0.5, len(codes)))
    X[:, 1] = rng.normal(size=len(codes))
    assert model.score(X, effects) > 0.85


@both_families
@pytest.mark.parametrize("n_classes", [2, 5])
def test_classes_of_400_levels_are_learnt(family, n_classes):
    rng, codes = np.random.default_rng(1), make_levels(400, 12)[0]
    truth = rng.integers(n_classes, size=400)[codes]
    y = np.where(rng.random(len(codes)) < 0.2, rng.integers(n_classes, size=len(codes)), truth)
    X = np.column_stack([codes, rng.normal(size=len(codes))])
    model = new_model(family + "Classifier").fit(X, y)
    X[:, 1] = rng.normal(size=len(codes))
    assert model.score(X, truth) > 0.9


@both_families
@pytest.mark.parametrize("n_rows", [200, 3000])
def test_identifiers_are_not_learnt(family, n_rows):
    (X, y, _), (fresh, truth, _) = make_table(n_rows), make_table(2000, seed=1)
    model = new_model(family + "Regressor").fit(np.c_[np.arange(n_rows), X], y)
    without = new_model(family + "Regressor", categorical_features=None).fit(X, y)
    assert model.feature_importances_[0] < 0.02
    assert model.score(np.c_[n_rows + np.arange(2000), fresh], truth) > without.score(fresh, truth) - 0.02


@pytest.mark.parametrize("n_classes", [2, 4])
def test_random_labels_do_not_leak_into_out_of_bag_scores(n_classes):
    X, y = make_levels(500, 8)[0][:, None], np.random.default_rng(1).integers(n_classes, size=4000)
    model = new_model("RandomForestClassifier", oob_score=True).fit(X, y)
    assert model.oob_score_ == pytest.approx(1 / n_classes, abs=0.035)


def test_random_labels_do_not_leak_into_validation_scores():
    X, y = make_levels(500, 8)[0][:, None], np.random.default_rng(1).integers(2, size=4000)
    model = new_model("GradientBoostingClassifier", n_iter_no_change=10, validation_fraction=0.3).fit(X, y)
    assert -model.validation_score_.max() > np.log(2) - 0.005


@pytest.mark.parametrize("seed", range(3))
def test_boosting_finds_the_best_set_of_equally_large_levels(seed):
    rng, codes = np.random.default_rng(seed), make_levels(8, 50, seed)[0]
    X, y = codes[:, None], rng.normal(size=8)[codes] + rng.normal(0, 0.3, 400)
    sides = new_model("GradientBoostingRegressor", n_estimators=1, max_depth=1).fit(X, y).apply(X)[:, 0]
    rule, rows = impurity("squared_error", y, np.ones(400)), np.arange(400)
    subsets = (subset for size in range(1, 5) for subset in itertools.combinations(range(8), size))
    best = max(rule.gain_of_rows(rows, np.isin(codes, subset)) for subset in subsets)
    assert rule.gain_of_rows(rows, sides == 1) == pytest.approx(best)


@pytest.mark.parametrize("n_levels", [5, 100, 254, 255, 600])
def test_boosting_routes_rows_in_training_as_in_prediction(n_levels):
    rng, (codes, effects) = np.random.default_rng(1), make_levels(n_levels, 10)
    X = np.c_[np.where(rng.random(len(codes)) < 0.1, np.nan, codes), rng.normal(size=len(codes))]
    model = new_model("GradientBoostingRegressor", n_estimators=5, min_samples_leaf=4).fit(X, effects + X[:, 1])
    assert model.split_counts_[0]
    for member in model.estimators_[:, 0]:
        tree = member.tree_
        counts = np.bincount(member.apply(X), minlength=tree.node_count)
        assert_array_equal(counts, np.where(tree.children_left < 0, tree.n_node_samples, 0))


@both_families
@pytest.mark.parametrize("n_levels", [32, 40, 300])
def test_levels_that_act_only_through_another_column_are_learnt(family, n_levels):
    codes, effects = make_levels(n_levels, 60)
    seen, fresh = np.random.default_rng(1).normal(size=(2, len(codes)))
    model = new_model(family + "Regressor").fit(np.c_[codes, seen], effects * np.sign(seen))
    assert model.score(np.c_[codes, fresh], effects * np.sign(fresh)) > 0.5


@pytest.mark.parametrize("n_levels", [32, 50])
def test_leaves_of_a_lone_tree_hold_the_rows_that_reach_them(n_levels):
    X, y = make_levels(n_levels, 10)[0][:, None], np.random.default_rng(1).normal(size=10 * n_levels)
    model = soop.DecisionTreeRegressor(min_samples_leaf=20, categorical_features=[0], random_state=0).fit(X, y)
    tree = model.tree_
    counts = np.bincount(model.apply(X), minlength=tree.node_count)
    assert_array_equal(counts, np.where(tree.children_left < 0, tree.n_node_samples, 0))


@pytest.mark.parametrize("n_levels", [50, 200, 5000])
def test_boosting_learns_one_level_that_stands_out(n_levels):
    rng = np.random.default_rng(0)
    codes = np.r_[np.zeros(100), rng.integers(1, n_levels, 50_000)]
    y = rng.normal(size=len(codes)) + 3 * (codes == 0)
    predicted = new_model("GradientBoostingRegressor", n_estimators=100).fit(codes[:, None], y).predict(codes[:, None])
    assert predicted[:100].mean() == pytest.approx(y[:100].mean(), abs=0.35)
    assert np.abs(predicted[100:]).mean() < 0.05


def test_boosting_stores_nothing_for_many_small_levels_of_noise():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(0, 5000, 10_000), rng.normal(size=10_000)])
    model = new_model("GradientBoostingClassifier", n_estimators=10).fit(X, rng.integers(0, 3, 10_000))
    assert model.split_counts_[0] == 0 < model.split_counts_[1]


def test_lone_tree_fits_a_small_table_of_distinct_levels():
    X, y = np.arange(20)[:, None], np.arange(20) % 2
    assert soop.DecisionTreeClassifier(categorical_features=[0]).fit(X, y).score(X, y) == 1
