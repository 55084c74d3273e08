"""Predictions and out-of-bag estimates, worked out again from the members, their rows and their columns."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, r2_score
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import soop
from tests.reference.tables import make_table

COLUMNS = {"max_features": 4, "bootstrap_features": True}
MODELS = [
    soop.RandomForestClassifier(min_samples_leaf=3),
    soop.RandomForestClassifier(min_samples_leaf=3, voting="hard"),
    soop.RandomForestRegressor(max_samples=0.5),
    soop.ExtraTreesClassifier(bootstrap=True),
    soop.ExtraTreesRegressor(bootstrap=True),
    soop.BaggingClassifier(soop.DecisionTreeClassifier(max_depth=3), **COLUMNS),
    soop.BaggingClassifier(soop.DecisionTreeClassifier(max_depth=3), voting="hard", max_features=2),
    soop.BaggingRegressor(bootstrap=False, max_samples=0.6, **COLUMNS),
    soop.BaggingClassifier(LogisticRegression(), **COLUMNS),
    soop.BaggingClassifier(KNeighborsClassifier(), voting="hard", max_features=2),
    soop.BaggingRegressor(Ridge(), bootstrap=False, max_samples=0.6),
    soop.BaggingRegressor(KNeighborsRegressor(), **COLUMNS),
]


def ballot(model, member, X):
    if not is_classifier(model):
        return member.predict(X)[:, None]
    if model.voting == "hard":
        return member.predict(X)[:, None] == model.classes_
    return member.predict_proba(X) @ (member.classes_[:, None] == model.classes_)


@pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
@pytest.mark.parametrize(("n_classes", "is_weighted_frame"), [(2, False), (3, True)])
def test_estimates_follow_from_the_members(model, n_classes, is_weighted_frame, outputs):
    X, y, weights = make_table(120, 5, n_classes if is_classifier(model) else 0)
    y, kept = np.array(list("cab"))[y] if is_classifier(model) else y, np.ones(120, bool)
    if is_weighted_frame:
        X, kept = pd.DataFrame(X, columns=list("vwxyz")), np.arange(120) % 7 > 0
    model = clone(model).set_params(n_estimators=25, oob_score=True, random_state=0)
    model.fit(X, y, weights * kept if is_weighted_frame else None)

    columns = getattr(model, "estimators_features_", [np.arange(5)] * 25)
    pairs = zip(model.estimators_, columns, strict=True)
    ballots = np.array([ballot(model, member, X.take(own, axis=1)) for member, own in pairs])
    out = np.array([~np.isin(np.arange(120), drawn) for drawn in model.estimators_samples_])
    expected = (ballots * out[..., None]).sum(axis=0) / out.sum(axis=0)[:, None]
    assert out[:, ~kept].all()
    assert_allclose(outputs(model, X).reshape(120, -1), ballots.mean(axis=0), atol=1e-12)
    if is_classifier(model):
        found, misses = model.oob_decision_function_, model.classes_[ballots.argmax(axis=2)] != y
        score = accuracy_score(y[kept], model.classes_[found.argmax(axis=1)][kept])
    else:
        found, misses = model.oob_prediction_[:, None], np.square(ballots[..., 0] - y)
        score = r2_score(y[kept], expected[kept])
    assert_allclose(found, expected, atol=1e-12)
    assert_allclose(model.estimators_oob_errors_, misses.mean(axis=1, where=out & kept))
    assert model.oob_score_ == pytest.approx(score)


@pytest.mark.parametrize("base", [None, Ridge()])
def test_rows_that_are_in_every_bag_have_no_estimate(base):
    with pytest.warns(UserWarning, match="no out-of-bag prediction"):
        model = soop.BaggingRegressor(base, 2, oob_score=True, random_state=0).fit(*make_table(60)[:2])
    assert (
        np.flatnonzero(np.isnan(model.oob_prediction_)).tolist() == np.intersect1d(*model.estimators_samples_).tolist()
    )
