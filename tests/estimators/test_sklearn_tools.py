"""Metadata routing, and scikit-learn's tools that wrap or inspect a model."""

import numpy as np
import pandas as pd
import pytest
import sklearn
from matplotlib.figure import Figure
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import inspection
from sklearn.base import clone, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_selection import RFE, RFECV, SelectFromModel
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import make_pipeline

import soop

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(120, 3)), columns=["noise", "signal", "more noise"])
y, weights, groups = (X["signal"] > 0).to_numpy(int), rng.uniform(0.1, 3, 120), np.arange(120) // 4
noisy = np.where(rng.random(120) < 0.2, 1 - y, y)


def ensembles(task):
    sized = [
        getattr(soop, family + task)(n_estimators=5, random_state=0)
        for family in ("RandomForest", "ExtraTrees", "Bagging", "AdaBoost", "GradientBoosting")
    ]
    members = [("forest", sized[0]), ("boosting", sized[-1])]
    soft = {"voting": "soft"} if task == "Classifier" else {}
    return [*sized, getattr(soop, "Voting" + task)(members, **soft), getattr(soop, "Stacking" + task)(members, cv=2)]


ENSEMBLES = ensembles("Classifier") + ensembles("Regressor")
every_ensemble = pytest.mark.parametrize("model", ENSEMBLES, ids=lambda each: type(each).__name__)


@pytest.fixture
def routing():
    with sklearn.config_context(enable_metadata_routing=True):
        yield


@every_ensemble
def test_requested_weights_and_groups_arrive(model, outputs):
    passed = {"sample_weight": weights} | ({} if "AdaBoost" in repr(model) else {"groups": groups})
    expected = outputs(clone(model).fit(X, noisy, **passed), X)
    train, _ = next(GroupKFold(2).split(X, y, groups))
    of_fold = clone(model).fit(X.iloc[train], noisy[train], **{name: each[train] for name, each in passed.items()})
    with sklearn.config_context(enable_metadata_routing=True):
        with pytest.raises(UnsetMetadataPassedError):
            make_pipeline(clone(model)).fit(X, noisy, sample_weight=weights)
        asking = clone(model).set_fit_request(**dict.fromkeys(passed, True)).set_score_request(sample_weight=False)
        both = {"sample_weight": weights, "groups": groups}
        assert_array_equal(outputs(make_pipeline(clone(asking)).fit(X, noisy, **passed), X), expected)
        assert_array_equal(outputs(GridSearchCV(asking, {}, cv=GroupKFold(2)).fit(X, noisy, **both), X), expected)
        folds = cross_validate(asking, X, noisy, cv=GroupKFold(2), params=both, return_estimator=True)
        assert_array_equal(outputs(folds["estimator"][0], X), outputs(of_fold, X))


@every_ensemble
def test_groups_for_a_splitter_need_no_request(model, routing):
    assert np.isfinite(cross_validate(model, X, y, cv=GroupKFold(2), params={"groups": groups})["test_score"]).all()


class Witness(Ridge):
    def fit(self, X, y, sample_weight=None, tags=None, note=None):
        assert tags is None or list(tags) == X.index.tolist()
        self.seen_ = {"weights": sample_weight, "tags": tags, "note": note}
        return super().fit(X, y, sample_weight)


@pytest.mark.parametrize("kind", [soop.VotingRegressor, soop.StackingRegressor])
def test_each_member_gets_what_it_requests(kind, routing):
    keen = Witness().set_fit_request(sample_weight=True, tags="labels", note=True)
    aloof = Witness().set_fit_request(sample_weight=False, note=False)
    passed = {"sample_weight": weights, "labels": list(range(120)), "note": "hello"}
    model = make_pipeline(kind([("keen", keen), ("aloof", aloof), ("gone", "drop")])).fit(X, y, **passed)[-1]
    first, second = (member.seen_ for member in model.estimators_)
    assert_array_equal(first["weights"], weights)
    assert first["note"] == "hello" and len(first["tags"]) == 120
    assert set(second.values()) == {None}
    with pytest.raises(UnsetMetadataPassedError):
        kind([("silent", Witness())]).fit(X, y, sample_weight=weights)
    with pytest.raises(TypeError, match="unexpected"):
        model.fit(X, y, nothing=1)


def test_bagging_cuts_routed_arguments_to_each_members_rows(routing):
    base = Witness().set_fit_request(tags=True, note=True, sample_weight=True)
    model = soop.BaggingRegressor(base, 3, random_state=0)
    make_pipeline(model).fit(X, y, tags=pd.Series(range(120)), note="hello", sample_weight=weights)
    for member, drawn in zip(model.estimators_, model.estimators_samples_, strict=True):
        rows, counts = np.unique(drawn, return_counts=True)
        assert_array_equal(member.seen_["tags"], rows)
        assert_allclose(member.seen_["weights"], counts * weights[rows] / weights.mean())


def test_a_member_without_the_groups_is_not_judged_by_its_bags(routing):
    forest = soop.RandomForestRegressor(30, random_state=0)
    target = np.repeat(rng.normal(size=30), 4)  # which only twins give away
    table = pd.DataFrame({"id": np.repeat(rng.permutation(30), 4)})
    other = soop.RandomForestRegressor(30, random_state=0).set_fit_request(groups=True)
    stack = soop.StackingRegressor([("blind", forest), ("told", other)]).fit(table, target, groups=groups)
    assert stack.final_estimator_.coef_[0] < 0.5


def test_a_members_own_members_need_not_request_the_bags_weights(routing):
    vote = soop.VotingRegressor([("witness", Witness())])
    assert soop.BaggingRegressor(vote, 2).fit(X, y).estimators_[0].estimators_[0].seen_["weights"].sum() == 120


@pytest.mark.parametrize("model", [soop.BaggingRegressor(Witness()), soop.VotingRegressor([("a", Witness())])])
def test_further_arguments_need_routing(model):
    with pytest.raises(ValueError, match="enable_metadata_routing"):
        model.fit(X, y, note="hello")


@every_ensemble
def test_scikit_learns_inspection_finds_the_signal(model):
    model = clone(model).fit(X, y)
    assert inspection.permutation_importance(model, X, y, n_repeats=1, random_state=0).importances_mean.argmax() == 1
    curve = inspection.partial_dependence(model, X, ["signal"], grid_resolution=3)["average"][0]
    assert curve[-1] - curve[0] > 0.2
    shown = inspection.PartialDependenceDisplay.from_estimator(model, X, [1], grid_resolution=3, ax=Figure().gca())
    assert_allclose(shown.pd_results[0]["average"][0], curve)
    plane = X.iloc[:, :2]
    shown = inspection.DecisionBoundaryDisplay.from_estimator(
        model.fit(plane, y), plane, grid_resolution=4, ax=Figure().gca()
    )
    assert shown.response[-1].mean() > shown.response[0].mean()
    if is_classifier(model):
        assert CalibratedClassifierCV(model, cv=2).fit(X, y).score(X, y) > 0.9


@every_ensemble
def test_scikit_learns_selectors_keep_the_signal(model):
    is_panel = hasattr(model, "estimators")
    getter = {"importance_getter": "named_estimators_.forest.feature_importances_"} if is_panel else {}
    selectors = [SelectFromModel(model, **getter), RFE(model, n_features_to_select=1, **getter)]
    for selector in selectors:
        assert selector.fit(X, y).get_feature_names_out().tolist() == ["signal"]
    assert RFECV(model, cv=2, step=2, **getter).fit(X, y).support_[1]


def test_bagging_has_scores_if_its_base_has():
    assert not hasattr(soop.BaggingClassifier(), "decision_function")
    labels = np.where(np.arange(120) == 0, 2, y)  # some bags lack this class
    model = soop.BaggingClassifier(LogisticRegression(), 8, max_features=2, random_state=0).fit(X, labels)
    pairs = zip(model.estimators_, model.estimators_features_, strict=True)
    scores = [member.decision_function(X.iloc[:, columns]) for member, columns in pairs if len(member.classes_) == 3]
    assert 0 < len(scores) < 8
    assert_allclose(model.decision_function(X[X.columns[::-1]]), np.mean(scores, axis=0))


@pytest.mark.parametrize("kind", [soop.VotingRegressor, soop.StackingRegressor])
@pytest.mark.parametrize("verbose", [True, False])
def test_votes_and_stacks_show_progress_if_asked(kind, verbose, monkeypatch, capsys):
    monkeypatch.setattr("soop._fit.progress._SECONDS_UNSEEN", 0)
    kind([("a", Ridge()), ("b", Ridge())], verbose=verbose).fit(X, y)
    assert (kind.__name__ in capsys.readouterr().err) == verbose
