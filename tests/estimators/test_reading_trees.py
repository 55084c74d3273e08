"""Paths through trees, and trees as text."""

import numpy as np
import pandas as pd
import sklearn.tree
from numpy.testing import assert_array_equal

import soop
from tests.reference.splits import goes_left
from tests.reference.tables import make_table

HOUSES = pd.DataFrame({"town": ["Ash", "Elm", "Oak", "Oak", "Oak"], "rooms": [1, 9, 2, 3, 6]})


def test_decision_paths_follow_the_splits():
    X, y, _ = make_table(80, 3, 3, gaps=0.2)
    forest = soop.RandomForestClassifier(3, random_state=0).fit(X, y)
    paths, starts = forest.decision_path(X)
    for number, member in enumerate(forest.estimators_):
        tree, passes = member.tree_, np.ones((len(X), member.tree_.node_count), bool)
        for node in np.flatnonzero(tree.children_left >= 0):
            left = goes_left(tree, node, X)
            passes[:, tree.children_left[node]] = passes[:, node] & left
            passes[:, tree.children_right[node]] = passes[:, node] & ~left
        assert_array_equal(member.decision_path(X).toarray(), passes)
        assert_array_equal(paths[:, starts[number] : starts[number + 1]].toarray(), passes)


def test_text_has_the_user_s_names():
    tree = soop.DecisionTreeRegressor(random_state=0).fit(HOUSES, [1, 1, 20, 20, 26])
    assert soop.export_text(tree).splitlines() == [
        "town in {Ash, Elm} → predicts 1 (2 rows)",
        "town = Oak or missing",
        "|   rooms ≤ 4.5 or missing → predicts 20 (2 rows)",
        "|   rooms > 4.5 → predicts 26 (1 row)",
    ]
    assert soop.export_text(tree, max_depth=0) == "all rows → predicts 13.6 on average (5 rows in 3 leaves)"


def test_text_of_several_targets_and_of_an_ensemble():
    y = pd.DataFrame({"sold": list("nnyyy"), "kind": list("abaaa")})
    tree = soop.DecisionTreeClassifier(max_depth=1, random_state=0).fit(HOUSES, y)
    assert "town in {Ash, Elm} → sold n: 100%; kind a: 50%, b: 50% (2 rows)" in soop.export_text(tree)
    boosting = soop.GradientBoostingClassifier(n_estimators=2).fit(HOUSES, y.sold)
    assert soop.export_text(boosting, 1).startswith("Index 1 among 2 trees, for the score of y\n")


def test_scikit_learn_s_graphviz_export_reads_the_tree():
    X, y = np.arange(6)[:, None], list("aaabbc")
    ours, theirs = (
        sklearn.tree.export_graphviz(library.DecisionTreeClassifier(max_depth=1).fit(X, y), filled=True)
        for library in (soop, sklearn.tree)
    )
    assert ours == theirs


def test_a_regression_forest_s_impurities_are_unknown():
    X, y, _ = make_table(80, 3)
    assert np.isnan(soop.RandomForestRegressor(1, max_depth=2).fit(X, y).estimators_[0].tree_.impurity).all()
