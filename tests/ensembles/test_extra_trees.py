"""The random cuts of extra trees."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import ensemble

import soop
from tests.reference.splits import goes_left
from tests.reference.tables import make_levels, make_table


def grow(X, y, n_trees, n_classes=0, weights=None, **parameters):
    kind = soop.ExtraTreesClassifier if n_classes else soop.ExtraTreesRegressor
    return [member.tree_ for member in kind(n_trees, random_state=0, **parameters).fit(X, y, weights).estimators_]


def rows_by_node(tree, X):
    rows = {0: np.arange(len(X))}
    for node in np.flatnonzero(tree.children_left >= 0):
        left = goes_left(tree, node, X[rows[node]])
        rows[tree.children_left[node]], rows[tree.children_right[node]] = rows[node][left], rows[node][~left]
    return rows


@pytest.mark.parametrize("n_classes", [0, 2, 5])
@pytest.mark.parametrize(("n_columns", "n_values", "gaps"), [(3, None, 0), (3, 6, 0.2), (70, None, 0.1)])
def test_cuts_divide_their_nodes_until_no_cut_is_left(n_classes, n_columns, n_values, gaps):
    X, y, weights = make_table(300, n_columns, n_classes, n_values, gaps)
    targets = np.eye(n_classes)[y] if n_classes else y[:, None]
    for tree in grow(X, y, 2, n_classes, weights, max_features=2):
        for node, rows in rows_by_node(tree, X).items():
            assert tree.n_node_samples[node] == len(rows) > 0
            if tree.children_left[node] < 0:
                assert np.ptp(y[rows]) == 0 or not np.ptp(np.nan_to_num(X[rows], nan=9), axis=0).any()
                assert_allclose(tree.value[node, 0], np.average(targets[rows], 0, weights[rows]), atol=1e-9)
            elif not np.isnan(values := X[rows, tree.feature[node]]).any():
                assert values.min() <= tree.threshold[node] < values.max()


def test_cut_is_uniform_over_the_range_of_values_not_of_ranks():
    x = np.linspace(0, 1, 2000) ** 3
    cuts = [tree.threshold[0] for tree in grow(x[:, None], x, 500, max_depth=1)]
    assert stats.kstest(cuts, "uniform").pvalue > 0.001


def test_small_node_draws_each_cut_equally_often():
    x = np.arange(6.0)
    cuts = [tree.threshold[0] for tree in grow(x[:, None], x, 1000, max_depth=1)]
    assert stats.chisquare(np.bincount(np.array(cuts, int), minlength=5)).pvalue > 0.001


@pytest.mark.parametrize(("n_classes", "criterion"), [(0, "squared_error"), (2, "gini"), (3, "entropy")])
@pytest.mark.parametrize("n_columns", [5, 70])
def test_best_of_the_drawn_cuts_is_taken(n_classes, criterion, n_columns):
    """A column of two values has only one cut, so the best of them all is the one that a lone tree takes."""
    for seed in range(5):
        X, y, weights = make_table(200, n_columns, n_classes, n_values=2, seed=seed)
        X = np.roll(X, 17 * seed, axis=1)
        lone = (soop.DecisionTreeClassifier if n_classes else soop.DecisionTreeRegressor)(criterion=criterion)
        trees = grow(X, y, 3, n_classes, weights, max_features=None, max_depth=1, criterion=criterion)
        assert {tree.feature[0] for tree in trees} == {lone.fit(X, y, weights).tree_.feature[0]}


def test_only_the_drawn_columns_compete():
    X = make_table(200, 40, n_values=2)[0]
    roots = np.array([tree.feature[0] for tree in grow(X, X[:, 35], 1000, max_features=10, max_depth=1)])
    assert np.mean(roots == 35) == pytest.approx(0.25, abs=0.05)


@pytest.mark.parametrize("max_features", [1, 6, None])
@pytest.mark.parametrize("n_values", [2, None], ids=["tied", "untied"])
def test_no_column_position_is_favoured(max_features, n_values):
    X, y, _ = make_table(100, 2, n_values=n_values)
    roots = [tree.feature[0] for tree in grow(X[:, [0] * 37], y, 1000, max_features=max_features, max_depth=1)]
    assert stats.chisquare(np.bincount(roots, minlength=37)).pvalue > 0.001


@pytest.mark.parametrize(
    ("parameter", "limit", "measure"),
    [
        ("max_depth", 4, lambda tree, _: tree.max_depth),
        ("max_leaf_nodes", 9, lambda tree, _: tree.n_leaves),
        ("min_samples_leaf", 7, lambda tree, leaves: tree.n_node_samples[leaves].min()),
        ("min_samples_split", 12, lambda tree, leaves: tree.n_node_samples[~leaves].min()),
    ],
)
def test_growth_reaches_its_limit_and_stops(parameter, limit, measure):
    X, y, _ = make_table(1500, gaps=0.1)
    assert {measure(tree, tree.children_left < 0) for tree in grow(X, y, 3, **{parameter: limit})} == {limit}


def test_leaves_keep_their_weight_and_splits_their_gain():
    X, y, weights = make_table(500)
    for tree in grow(X, y, 3, 0, weights, min_weight_fraction_leaf=0.05):
        assert 0.05 <= min(weights[rows].sum() for rows in rows_by_node(tree, X).values()) / weights.sum() < 0.07
    for tree in grow(X, y, 3, min_impurity_decrease=0.01):
        rows, splits = rows_by_node(tree, X), tree.children_left >= 0
        spread = np.array([y[rows[node]].var() * len(rows[node]) / 500 for node in range(tree.node_count)])
        assert (spread - spread[tree.children_left] - spread[tree.children_right])[splits].min() >= 0.01


def test_gaps_go_to_a_random_side_and_can_be_all_that_is_split_on():
    X, y, _ = make_table(200, 2, gaps=0.3)
    sides = [tree.missing_go_to_left[0] for tree in grow(X, y, 400, max_features=1, max_depth=1)]
    assert np.mean(sides) == pytest.approx(0.5, abs=0.1)
    flags = np.where(y > 0, np.nan, 1.0)[:, None]
    assert_array_equal(soop.ExtraTreesClassifier(1).fit(flags, y > 0).predict(flags), y > 0)


@pytest.mark.parametrize("n_levels", [4, 60])
def test_categories_are_learnt(n_levels):
    codes, effects = make_levels(n_levels, 20)
    X = pd.DataFrame({"noise": np.random.default_rng(0).random(len(codes)), "level": pd.Categorical(codes)})
    model = soop.ExtraTreesClassifier(30, random_state=0).fit(X[::2], effects[::2])
    assert model.score(X[1::2], effects[1::2]) > 0.97


@pytest.mark.parametrize(("kind", "n_classes"), [("ExtraTreesRegressor", 0), ("ExtraTreesClassifier", 3)])
@pytest.mark.parametrize("is_skewed", [False, True])
def test_accuracy_matches_scikit_learns(kind, n_classes, is_skewed):
    X, y, _ = make_table(4000, 8, n_classes)
    X = np.exp(2 * X) if is_skewed else X
    ours, theirs = (
        getattr(library, kind)(60, random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:])
        for library in (soop, ensemble)
    )
    assert ours > theirs - 0.015
