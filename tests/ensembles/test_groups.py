"""Bags and validation splits take whole groups, and out-of-bag estimates learn nothing from the labels they score."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.ensemble import RandomForestRegressor as ForeignForest
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeClassifier as ForeignTree

import soop


def noisy_table(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 5))
    return X, X[:, 0] + np.sin(2 * X[:, 1]) + rng.normal(size=n_rows)


def tripled(n_rows=700):
    groups = np.random.default_rng(0).permutation(np.repeat(np.arange(n_rows), 3))
    X, y = noisy_table(n_rows, 0)
    return X[groups], y[groups], groups


@pytest.mark.parametrize(
    "model",
    [
        soop.RandomForestRegressor(),
        soop.ExtraTreesRegressor(100, bootstrap=True),
        soop.BaggingRegressor(),
        soop.BaggingRegressor(KNeighborsRegressor(1), 40),
        soop.GradientBoostingRegressor(learning_rate=0.2),
    ],
    ids=lambda model: type(model).__name__,
)
def test_with_each_row_three_times_only_the_grouped_estimate_is_honest(model):
    (X, y, groups), (new_X, new_y) = tripled(), noisy_table(4000, 1)
    grouped, ungrouped = (clone(model).set_params(random_state=0).fit(X, y, groups=each) for each in (groups, None))
    assert r2_score(y, grouped.oob_prediction_) == pytest.approx(grouped.score(new_X, new_y), abs=0.06)
    assert r2_score(y, ungrouped.oob_prediction_) > ungrouped.score(new_X, new_y) + 0.25
    lower, upper = grouped.predict_interval(new_X).T
    assert np.mean((lower <= new_y) & (new_y <= upper)) == pytest.approx(0.9, abs=0.04)


@pytest.mark.parametrize(
    "model",
    [soop.RandomForestClassifier(), soop.RandomForestClassifier(100), soop.GradientBoostingClassifier()],
    ids=["pilots", "forest", "boosting"],
)
def test_random_labels_and_500_levels_score_at_chance(model):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"level": [f"v{code}" for code in rng.integers(0, 500, 5000)], "noise": rng.normal(size=5000)})
    y = rng.integers(0, 2, 5000)
    probabilities = clone(model).set_params(random_state=0).fit(X, y).oob_decision_function_
    assert roc_auc_score(y, probabilities[:, 1]) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize("base", [None, ForeignTree()])
@pytest.mark.parametrize("bootstrap", [True, False, "stratified", "balanced"])
def test_a_group_is_drawn_whole(base, bootstrap):
    X, y, groups = tripled(100)
    model = soop.BaggingClassifier(base, 5, bootstrap=bootstrap, max_samples=0.5, random_state=0)
    for drawn in model.fit(X, y > 1, groups=groups).estimators_samples_:
        counts = np.bincount(drawn, minlength=len(y))[np.argsort(groups)].reshape(-1, 3)
        assert (counts == counts[:, :1]).all() and counts[:, 0].sum() == 50


def test_groups_may_be_spelt_in_any_way():
    X, y, groups = tripled(50)
    spellings = [groups, 7.5 - groups, [f"p{group}" for group in groups], pl.Series(groups).cast(str)]
    spellings += [pd.Series(pd.to_datetime(groups, unit="D", utc=True)), pd.Series(groups, dtype="category")]
    first, *others = (soop.RandomForestRegressor(5, random_state=0).fit(X, y, groups=each) for each in spellings)
    for other in others:
        assert_array_equal(other.predict(X), first.predict(X))


@pytest.mark.parametrize("model", [soop.RandomForestRegressor(), soop.GradientBoostingRegressor()])
@pytest.mark.parametrize(
    ("groups", "message"),
    [([1] * 30, "one group"), ([1, 2], "groups has 2 values"), (["a", "b", None] * 10, "groups contains NaN or None")],
)
def test_bad_groups_are_refused(model, groups, message):
    with pytest.raises(ValueError, match=message):
        model.fit(*noisy_table(30, 0), groups=groups)


@pytest.mark.parametrize(
    "options", [{"n_estimators": 300, "n_iter_no_change": 5}, {"validation_fraction": 0.3}], ids=["given", "auto"]
)
def test_a_validation_split_takes_whole_groups(options):
    X, y, groups = tripled(200)
    model = soop.GradientBoostingRegressor(random_state=0, **options).fit(X, y, groups=groups)
    is_held = ~np.isnan(model.oob_prediction_)
    assert set(np.bincount(groups, is_held)) == {0, 3}
    assert is_held.mean() == pytest.approx(options.get("validation_fraction", 0.1))


def test_subsampling_takes_whole_groups():
    X, y, groups = tripled(200)
    model = soop.GradientBoostingRegressor(n_estimators=20, subsample=0.5, random_state=0).fit(X, y, groups=groups)
    assert all((tree.tree_.n_node_samples % 3 == 0).all() for tree in model.estimators_[:, 0])


@pytest.mark.parametrize("cv", [None, GroupKFold(3)])
@pytest.mark.parametrize("member", [soop.RandomForestRegressor(30), ForeignForest(30, oob_score=True)])
def test_a_stack_is_not_misled_by_a_member_that_recalls_its_rows(member, cv):
    X, y, groups = tripled(300)
    members = [("forest", member), ("neighbour", KNeighborsRegressor(1))]
    coefficients = soop.StackingRegressor(members, cv=cv).fit(X, y, groups=groups).final_estimator_.coef_
    assert coefficients[0] > 0.5 > 0.25 > coefficients[1]


def test_a_vote_hands_groups_to_the_members_that_take_them():
    X, y, groups = tripled(50)
    forest = soop.RandomForestRegressor(5, random_state=0)
    vote = soop.VotingRegressor([("forest", forest), ("neighbour", KNeighborsRegressor())]).fit(X, y, groups=groups)
    assert_array_equal(vote.estimators_[0].predict(X), clone(forest).fit(X, y, groups=groups).predict(X))


@pytest.mark.parametrize(
    ("bootstrap", "max_samples", "expected"),
    [
        ("stratified", None, [170, 27, 3]),
        ("stratified", 0.1, [17, 3, 1]),
        ("balanced", None, [3, 3, 3]),
        ("balanced", 60, [20, 20, 20]),
    ],
)
def test_draws_by_class(bootstrap, max_samples, expected, tmp_path):
    X, y = noisy_table(200, 0)[0], np.random.default_rng(0).permutation(np.repeat([0, 1, 2], [170, 27, 3]))
    model = soop.RandomForestClassifier(30, bootstrap=bootstrap, max_samples=max_samples, random_state=0).fit(X, y)
    model.save(tmp_path / "model.soop")
    samples = soop.load(tmp_path / "model.soop").estimators_samples_
    assert [np.bincount(y[drawn]).tolist() for drawn in samples] == [expected] * 30
    assert len({tuple(drawn) for drawn in samples}) == 30
    for tree, drawn in zip(model.estimators_, samples, strict=True):
        assert_allclose(tree.tree_.weighted_n_node_samples[0], len(drawn))
        assert_array_equal(tree.predict(X[drawn]), y[drawn])
