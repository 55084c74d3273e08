"""Bags, random columns, votes and out-of-bag estimates."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

import soop
from tests.reference.splits import Limits, audit_tree, best_gain, goes_left, impurity
from tests.reference.tables import make_table


def new_forest(n_classes, n_estimators=10, **parameters):
    kind = soop.RandomForestClassifier if n_classes else soop.RandomForestRegressor
    return kind(n_estimators, **{"random_state": 0} | parameters)


def outputs(model, X):
    return model.predict_proba(X) if hasattr(model, "classes_") else model.predict(X)[:, None]


@pytest.mark.parametrize(
    ("criterion", "n_classes"), [("squared_error", 0), ("gini", 2), ("gini", 4), ("entropy", 2), ("entropy", 4)]
)
@pytest.mark.parametrize(("n_rows", "n_values"), [(250, 16), (32, None)])
def test_each_tree_is_greedy_on_its_bag_where_no_values_share_a_bucket(criterion, n_classes, n_rows, n_values):
    X, y, weights = make_table(n_rows, 3, n_classes, n_values, gaps=0.1)
    forest = new_forest(n_classes, 2, criterion=criterion, max_features=None, min_samples_leaf=2).fit(X, y, weights)
    for member, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        in_bag = np.bincount(drawn, minlength=n_rows) * weights
        rule, limits = impurity(criterion, y, in_bag), Limits(min_leaf_rows=2)
        truth, found = np.eye(n_classes)[y] if n_classes else y[:, None], outputs(member, X)
        for inside in audit_tree(member.tree_, X, np.unique(drawn), rule, limits, 1e-5 * n_rows).values():
            assert_allclose(found[inside[0]], np.average(truth[inside], 0, in_bag[inside]), atol=1e-12)


def test_bucketed_split_is_nearly_the_best():
    X, y, _ = make_table(20_000, gaps=0.05)
    tree = new_forest(0, 1, bootstrap=False, max_depth=1).fit(X, y).estimators_[0].tree_
    rule, rows = impurity("squared_error", y, np.ones(len(y))), np.arange(len(y))
    assert rule.gain_of_rows(rows, goes_left(tree, 0, X)) > 0.995 * best_gain(X, rows, rule, Limits())


@pytest.mark.parametrize("n_classes", [0, 2, 7])
def test_unpruned_trees_recall_their_bags(n_classes):
    X, y, _ = make_table(6000, 5, n_classes, gaps=0.02)  # more values than bins
    forest = new_forest(n_classes, 3).fit(X, y)
    for member, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        assert_array_equal(member.predict(X[drawn]), y[drawn])


def test_bootstrap_is_uniform_and_differs_between_trees():
    X, y, _ = make_table(500)
    bags = new_forest(0, 200, max_depth=1).fit(X, y).estimators_samples_
    counts = np.array([np.bincount(drawn, minlength=500) for drawn in bags])
    assert (counts.sum(axis=1) == 500).all()
    assert len(np.unique(counts, axis=0)) == 200
    assert (counts == 0).mean() == pytest.approx(np.exp(-1), abs=0.01)
    assert_allclose(counts.mean(axis=0), 1, atol=0.33)


@pytest.mark.parametrize(("max_samples", "n_draws"), [(1, 1), (30, 30), (0.25, 50), (1e-9, 1), (2.5, 500)])
def test_max_samples(max_samples, n_draws):
    X, y, _ = make_table(200)
    forest = new_forest(0, 3, max_samples=max_samples).fit(X, y)
    for member, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        assert len(drawn) == member.tree_.weighted_n_node_samples[0] == n_draws
        assert member.tree_.n_node_samples[0] == len(set(drawn))


def test_without_bootstrap_every_tree_takes_every_row():
    X, y, _ = make_table(50)
    assert_array_equal(new_forest(0, 3, bootstrap=False).fit(X, y).estimators_samples_, [np.arange(50)] * 3)


@pytest.mark.parametrize(("max_features", "count"), [(1, 1), (0.5, 13), ("sqrt", 5), ("log2", 4), (None, 26)])
def test_max_features_sets_how_often_the_best_column_is_seen(max_features, count):
    X = np.random.default_rng(0).normal(size=(100, 26))
    forest = new_forest(0, 1500, max_features=max_features, max_depth=1).fit(X, X[:, 7])
    assert forest.max_features_ == count
    assert forest.split_counts_[7] / 1500 == pytest.approx(count / 26, abs=0.04)


def test_columns_are_drawn_afresh_at_each_node():
    X, y, _ = make_table(3000, 6)
    counts = new_forest(0, 1, max_features=1).fit(X, y).split_counts_
    assert_allclose(counts / counts.sum(), 1 / 6, atol=0.04)


def test_constant_columns_do_not_end_a_tree():
    X, y, _ = make_table(100, 2)
    X = np.c_[np.ones((100, 20)), X]
    assert_allclose(new_forest(0, 2, max_features=1, bootstrap=False).fit(X, y).predict(X), y)


@pytest.mark.parametrize("n_classes", [2, 5])
def test_soft_and_hard_votes(n_classes):
    X, y, weights = make_table(300, 4, n_classes)
    soft, hard = (new_forest(n_classes, max_depth=3, voting=each).fit(X, y, weights) for each in ("soft", "hard"))
    each = np.array([member.predict_proba(X) for member in soft.estimators_])
    assert_allclose(soft.predict_proba(X), each.mean(axis=0), atol=1e-12)
    assert_allclose(hard.predict_proba(X), np.eye(n_classes)[each.argmax(axis=2)].mean(axis=0), atol=1e-12)


def test_balanced_subsample_evens_the_classes_in_each_bag():
    X, y, _ = make_table(300, 4, 10)
    forest = new_forest(3, class_weight="balanced_subsample", max_depth=2).fit(X, y.clip(0, 2))
    assert_allclose([member.tree_.value[0, 0] for member in forest.estimators_], 1 / 3, atol=1e-6)


@pytest.mark.parametrize("n_classes", [0, 2, 5])
def test_out_of_bag_values_are_those_of_the_trees_that_left_the_row_out(n_classes):
    X, y, weights = make_table(403, 4, n_classes, gaps=0.1)
    weights[::7] = 0
    with pytest.warns(UserWarning, match="no out-of-bag prediction"):
        forest = new_forest(n_classes, 5, oob_score=True, min_samples_leaf=3).fit(X, y, weights)
    is_out = np.array([np.bincount(drawn, minlength=len(y)) == 0 for drawn in forest.estimators_samples_])[..., None]
    with np.errstate(invalid="ignore"):
        expected = (is_out * [outputs(member, X) for member in forest.estimators_]).sum(axis=0) / is_out.sum(axis=0)
    found = forest.oob_decision_function_ if n_classes else forest.oob_prediction_[:, None]
    assert_allclose(found, expected, atol=1e-12)
    scored = (weights > 0) & ~np.isnan(expected[:, 0])
    score = np.mean(found[scored].argmax(axis=1) == y[scored]) if n_classes else r2_score(y[scored], found[scored])
    assert forest.oob_score_ == pytest.approx(score)


def test_rows_of_no_weight_change_nothing():
    X, y, weights = make_table(300, gaps=0.1)
    weights[::3], kept = 0, np.arange(300) % 3 > 0
    whole, part = new_forest(0).fit(X, y, weights), new_forest(0).fit(X[kept], y[kept], weights[kept])
    assert_array_equal(whole.predict(X), part.predict(X))
