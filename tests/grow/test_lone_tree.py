"""A lone tree makes the best split at every node."""

import itertools

import numpy as np
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal

import soop
from tests.reference.splits import Limits, audit_tree, impurity
from tests.reference.tables import make_table

TASKS = [("squared_error", 0), ("gini", 2), ("gini", 5), ("entropy", 2), ("entropy", 5)]
every_task = pytest.mark.parametrize(("criterion", "n_classes"), TASKS)


def new_tree(criterion, library=soop, **parameters):
    kind = library.DecisionTreeRegressor if criterion == "squared_error" else library.DecisionTreeClassifier
    return kind(criterion=criterion, random_state=0, **parameters)


def fit_and_audit(criterion, X, y, weights=None, limits=None, **parameters):
    model = new_tree(criterion, **parameters).fit(X, y, weights)
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    rows, rule = np.arange(len(y)), impurity(criterion, y, weights)
    leaves = audit_tree(model.tree_, X, rows, rule, limits or Limits(), tolerance=1e-10 * len(y))
    is_regression = criterion == "squared_error"
    truth, found = (y, model.predict(X)) if is_regression else (y[:, None] == model.classes_, model.predict_proba(X))
    for inside in leaves.values():
        assert_allclose(found[inside] - np.average(truth[inside], 0, weights[inside]), 0, atol=1e-11)
    return model


@every_task
@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(("n_values", "weighted"), [(None, False), (None, True), (6, True), (40, False)])
def test_full_tree(criterion, n_classes, gaps, n_values, weighted):
    X, y, weights = make_table(120, 3, n_classes, n_values, gaps)
    fit_and_audit(criterion, X, y, weights if weighted else None)


@every_task
@pytest.mark.parametrize("n_rows", [2, 3, 15, 16, 17, 33])
def test_tiny_tables(criterion, n_classes, n_rows):
    assert fit_and_audit(criterion, *make_table(n_rows, 2, n_classes, gaps=0.1, seed=n_rows)).get_n_leaves() > 1


@every_task
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_nodes_large_enough_for_the_radix_sort(criterion, n_classes, gaps):
    X, y, weights = make_table(3000, 3, n_classes, gaps=gaps)
    sizes = fit_and_audit(criterion, X, y, weights, Limits(max_depth=5), max_depth=5).tree_.n_node_samples
    assert sizes[1:].max() > 192 > sizes.min()


def test_ranks_past_sixteen_bits():
    fit_and_audit("squared_error", *make_table(80_000, 2, gaps=0.05), Limits(max_depth=2), max_depth=2)


@pytest.mark.parametrize("criterion", ["gini", "entropy"])
@pytest.mark.parametrize("n_classes", [40, 300])
def test_many_classes(criterion, n_classes):
    fit_and_audit(criterion, *make_table(600, 3, n_classes, gaps=0.1), Limits(max_depth=5), max_depth=5)


@every_task
@pytest.mark.parametrize(
    ("parameters", "limits"),
    [
        ({"max_depth": 3}, Limits(max_depth=3)),
        ({"min_samples_split": 25}, Limits(min_rows_to_split=25)),
        ({"min_samples_split": 0.151}, Limits(min_rows_to_split=31)),
        ({"min_samples_leaf": 7}, Limits(min_leaf_rows=7)),
        ({"min_samples_leaf": 0.051}, Limits(min_leaf_rows=11)),
        ({"min_weight_fraction_leaf": 0.06}, Limits(min_leaf_weight=12)),
        ({"min_impurity_decrease": 0.015}, Limits(min_gain=3)),
        ({"max_leaf_nodes": 2}, Limits(max_leaves=2)),
        ({"max_leaf_nodes": 13}, Limits(max_leaves=13)),
        ({"max_leaf_nodes": 10**9, "max_depth": 4}, Limits(max_leaves=10**9, max_depth=4)),
        ({"max_leaf_nodes": 9, "min_samples_leaf": 12}, Limits(max_leaves=9, min_leaf_rows=12)),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_stopping_rules(criterion, n_classes, parameters, limits):
    assert fit_and_audit(criterion, *make_table(200, 3, n_classes, gaps=0.1), limits, **parameters).get_n_leaves() > 1


@every_task
def test_infinities_and_neighbouring_floats(criterion, n_classes):
    _, y, weights = make_table(100, 2, n_classes)
    largest = np.finfo(float).max
    values = [-np.inf, -largest, -5e-324, -0.0, 0.0, 5e-324, 1, 1 + 2**-52, 1 + 2**-51, largest, np.inf, np.nan]
    fit_and_audit(criterion, np.random.default_rng(0).choice(values, (100, 2)), y, weights)


def test_splits_that_gain_nothing_are_made_on_the_way_to_pure_leaves():
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert_array_equal(new_tree("gini").fit(X, y).predict(X), y)


def test_a_gap_that_training_never_met_follows_the_greater_weight():
    X, y = [[0], [0], [0], [1]], [5, 5, 5, 9]
    assert new_tree("squared_error").fit(X, y).predict([[np.nan]]) == 5
    assert new_tree("squared_error").fit(X, y, [1, 1, 1, 4]).predict([[np.nan]]) == 9


@pytest.mark.parametrize(("factor", "offset"), [(1e-200, 0), (1e200, 0), (1, 1e9)])
def test_unit_and_offset_of_the_target_do_not_matter(factor, offset):
    X, y, _ = make_table(300)
    plain, moved = (new_tree("squared_error", min_samples_leaf=5).fit(X, each) for each in (y, y * factor + offset))
    assert_allclose((moved.predict(X) - offset) / factor, plain.predict(X), atol=1e-6)


@every_task
@pytest.mark.parametrize("parameters", [{"max_depth": 3}, {"max_leaf_nodes": 8}, {"min_impurity_decrease": 0.02}])
def test_agrees_with_scikit_learn_where_nothing_ties(criterion, n_classes, parameters):
    X, y, weights = make_table(1500, 4, n_classes)
    X, fresh = X.astype(np.float32), make_table(500, seed=1)[0].astype(np.float32)
    ours, theirs = (
        new_tree(criterion, library, min_samples_leaf=20, **parameters).fit(X, y, weights)
        for library in (soop, sklearn.tree)
    )
    method = "predict_proba" if n_classes else "predict"
    assert_allclose(getattr(ours, method)(fresh), getattr(theirs, method)(fresh), atol=1e-10)
    assert_allclose(ours.feature_importances_, theirs.feature_importances_, atol=1e-6)


@pytest.mark.parametrize(("criterion", "n_classes"), [task for task in TASKS if task[1] <= 2])
@pytest.mark.parametrize("seed", range(3))
def test_root_finds_the_best_set_of_levels(criterion, n_classes, seed):
    X, y, weights = make_table(300, 2, n_classes, n_values=7, gaps=0.1, seed=seed)
    codes = np.nan_to_num(X[:, 1], nan=9)
    X = np.round((X[:, 1:] + 2) * 7 / 4)
    sides = new_tree(criterion, max_depth=1, categorical_features=[0]).fit(X, y, weights).apply(X)
    rule, rows = impurity(criterion, y, weights), np.arange(len(y))
    subsets = (subset for size in range(1, 5) for subset in itertools.combinations(np.unique(codes), size))
    best = max(rule.gain_of_rows(rows, np.isin(codes, subset)) for subset in subsets)
    assert rule.gain_of_rows(rows, sides == 1) == pytest.approx(best)


def test_random_splitter_draws_its_threshold():
    X = np.arange(100.0)[:, None]
    stumps = (soop.DecisionTreeRegressor(splitter="random", max_depth=1, random_state=seed) for seed in range(40))
    thresholds = [stump.fit(X, X[:, 0]).tree_.threshold[0] for stump in stumps]
    assert 0 <= min(thresholds) < 20 and 80 < max(thresholds) < 99
