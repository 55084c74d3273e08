"""Every family of model, on rows other than those that the export probes."""

import numpy as np
import pandas as pd
import pytest
from sklearn.frozen import FrozenEstimator

import soop
from soop._formats.onnx import assembly, ensembles
from soop._model.links import LINKS


def forest(**options):
    return soop.RandomForestClassifier(**{"n_estimators": 3, "random_state": 0} | options)


def booster(kind=soop.GradientBoostingClassifier, **options):
    return kind(n_estimators=4, min_samples_leaf=3, random_state=0, **options)


def test_every_link_has_a_graph():
    assert assembly.LINKS.keys() == LINKS.keys()


def test_the_main_estimators(estimator, messy, fresh, agrees):
    agrees(estimator.set_params(categorical_features=["code"]).fit(*messy), fresh)


def test_two_classes(classifier, messy, fresh, agrees):
    agrees(classifier.fit(messy[0], np.where(messy[1] == 1, "yes", "no")), fresh)


BALANCED = soop.DecisionTreeClassifier(max_depth=2, class_weight="balanced")


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        soop.ExtraTreesClassifier(n_estimators=3),
        soop.BaggingClassifier(n_estimators=4, max_features=3, voting="hard"),
        soop.BaggingClassifier(BALANCED, n_estimators=3, max_features=3),
        soop.BaggingClassifier(BALANCED, n_estimators=4, voting="hard"),
        soop.AdaBoostClassifier(n_estimators=6),
        soop.AdaBoostClassifier(BALANCED, n_estimators=3),
    ],
    ids=["extra", "bagging", "bagged members", "hard bagged members", "adaboost", "boosted members"],
)
def test_other_classifiers(model, n_classes, messy, fresh, agrees):
    agrees(model.set_params(random_state=0).fit(messy[0], messy[1] % n_classes), fresh)


def test_bagged_members_that_repeat_columns_of_an_array(agrees):
    X = np.random.default_rng(0).normal(size=(100, 4))
    base = booster(soop.GradientBoostingRegressor)
    agrees(soop.BaggingRegressor(base, 3, bootstrap_features=True, random_state=0).fit(X, X.sum(axis=1)), X + 0.1)


def test_an_exponential_link(messy, fresh, agrees):
    agrees(booster(soop.GradientBoostingRegressor, loss="poisson").fit(*messy), fresh)


def test_quantiles_that_cross_are_sorted(messy, fresh, agrees):
    model = booster(soop.GradientBoostingRegressor, loss="quantile", quantile=[0.45, 0.5, 0.55], learning_rate=1.0)
    model.fit(messy[0], np.random.default_rng(0).normal(size=120))
    assert (np.diff(model._scores(fresh, None, linked=False)) < 0).any()
    agrees(model, fresh)


@pytest.mark.parametrize("y", [np.arange(120) % 3, np.zeros(120, int)], ids=["three classes", "one"])
def test_trees_that_are_only_a_leaf(y, messy, fresh, agrees):
    agrees(forest(min_samples_leaf=120).fit(messy[0], y), fresh)


def test_bare_leaves_among_trees(agrees):
    X, y = np.arange(12.0)[:, None], np.arange(12) == 3
    model = forest(n_estimators=9, min_samples_leaf=1).fit(X, y)
    assert {tree.tree_.node_count == 1 for tree in model.estimators_} == {False, True}
    agrees(model, X)


@pytest.mark.parametrize("model", [forest(n_estimators=7, min_samples_leaf=4), booster()], ids=["forest", "booster"])
def test_many_levels_and_classes_in_several_groups(model, agrees, monkeypatch, path):
    monkeypatch.setattr(ensembles, "_NODES_IN_GROUP", 300)
    rng = np.random.default_rng(0)
    codes = rng.zipf(1.3, 4000) % 1500
    X = pd.DataFrame({"shop": [f"s{code}" for code in codes], "size": rng.normal(size=4000)})
    y = (codes + (X["size"] > 1) + (rng.random(4000) < 0.2)) % 5
    agrees(model.fit(X[:3000], y[:3000]), X)
    assert path.read_bytes().count(b"TreeEnsemble") > 1


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_a_nested_weighted_vote(voting, messy, fresh, agrees):
    inner = soop.VotingClassifier([("a", booster()), ("b", forest(categorical_features=["code"]))], voting="soft")
    tree = soop.DecisionTreeClassifier(max_depth=1)
    members = [("inner", inner), ("gone", "drop"), ("forest", forest(max_depth=2)), ("tree", tree)]
    vote = soop.VotingClassifier(members, voting=voting, weights=[0.3, 5, 0.1, 0.2]).fit(*messy)
    if voting == "hard":  # 0.1 + 0.2 against 0.3
        assert (np.sum(vote.predict_proba(fresh) > 0.49, axis=1) == 2).any()
    agrees(vote, fresh)


@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_frozen_members_with_their_own_columns_levels_and_classes(voting, messy, fresh, agrees):
    X, y = messy
    kept = (X["city"] != "Lima").to_numpy() & (y > 0)
    frozen = FrozenEstimator(booster().fit(X.loc[kept, ["code", "city", "size"]], y[kept] * 2))
    agrees(soop.VotingClassifier([("old", frozen), ("new", booster())], voting=voting).fit(X, y), fresh)


def test_a_mean_of_regressors_on_an_array_with_a_member_from_a_frame(agrees):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 2)), columns=["a", "b"])
    frozen = FrozenEstimator(soop.DecisionTreeRegressor().fit(X, X["a"]))
    members = [("old", frozen), ("new", booster(soop.GradientBoostingRegressor))]
    agrees(soop.VotingRegressor(members, weights=[1, 3]).fit(X.to_numpy(), X["b"]), X.to_numpy() * 2)


def test_a_loaded_model(messy, fresh, agrees, tmp_path):
    forest().fit(*messy).save(tmp_path / "forest.soop")
    agrees(soop.load(tmp_path / "forest.soop"), fresh)
