"""What stacking's final model learns from, and how often members are fitted."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.svm import LinearSVC

import soop
from tests.reference.tables import make_table


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        self.X_, self.y_, self.weights_ = X, y, sample_weight
        return self


def final_model(member, X, y, weights=None, **parameters):
    return soop.StackingRegressor([("member", member)], Recorder(), **parameters).fit(X, y, weights).final_estimator_


@pytest.mark.parametrize(
    ("member", "cv", "n_fits"),
    [
        (soop.RandomForestRegressor(30, random_state=0), None, 1),
        (soop.BaggingRegressor(Ridge(), 30, random_state=0), 3, 1),
        (soop.BaggingRegressor(max_samples=0.5, bootstrap=False, random_state=0), None, 1),
        (ensemble.RandomForestRegressor(30, oob_score=True, random_state=0), None, 1),
        (soop.RandomForestRegressor(2, random_state=0), None, 6),  # too few rows are ever out of bag
        (soop.ExtraTreesRegressor(5), None, 6),
        (soop.RandomForestRegressor(30), KFold(3), 4),
    ],
)
def test_member_with_bags_is_fitted_once(member, cv, n_fits, monkeypatch):
    fits, fit = [], type(member).fit
    monkeypatch.setattr(type(member), "fit", lambda *arguments: fits.append(1) or fit(*arguments))
    final_model(member, *make_table(100)[:2], cv=cv)
    assert len(fits) == n_fits


def test_final_model_gets_out_of_bag_predictions_and_the_users_weights():
    X, y, weights = make_table(200)
    weights[:20] = 0
    final = final_model(soop.RandomForestRegressor(40, random_state=0), X, y, weights)
    alone = soop.RandomForestRegressor(40, random_state=0, oob_score=True).fit(X, y, weights)
    assert_allclose(final.X_[:, 0], alone.oob_prediction_[20:])
    assert_array_equal(final.y_, y[20:])
    assert_allclose(final.weights_, weights[20:])


@pytest.mark.filterwarnings("ignore:Some inputs do not have OOB")
@pytest.mark.parametrize("cv", [None, KFold(3), TimeSeriesSplit(3)])
@pytest.mark.parametrize(
    "member",
    [
        KNeighborsRegressor(1),
        soop.RandomForestRegressor(8, random_state=0),
        soop.RandomForestRegressor(2, random_state=0),
        soop.ExtraTreesRegressor(5, random_state=0),
        soop.BaggingRegressor(KNeighborsRegressor(1), random_state=0),
        soop.VotingRegressor([("forest", soop.RandomForestRegressor(5, random_state=0))]),
        ensemble.RandomForestRegressor(8, oob_score=True, random_state=0),
    ],
)
def test_final_model_never_sees_in_sample_predictions(member, cv):
    X, noise = make_table(500)[0], np.random.default_rng(1).normal(100, 1, 500)
    final = final_model(member, X, noise, cv=cv)
    assert abs(np.corrcoef(final.X_[:, 0], final.y_)[0, 1]) < 0.2  # in sample, it is above 0.6
    assert final.X_.min() > 90  # no row stands in with a zero


def test_levels_of_a_category_do_not_leak_the_target():
    X, noise = pd.DataFrame({"id": pd.Categorical(np.arange(600) // 2)}), np.random.default_rng(0).normal(size=600)
    final = final_model(soop.RandomForestRegressor(30, random_state=0), X, noise)
    assert abs(np.corrcoef(final.X_[:, 0], final.y_)[0, 1]) < 0.2


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("passthrough", [False, True])
def test_agrees_with_scikit_learn_on_the_same_folds(n_classes, passthrough):
    X, codes, _ = make_table(150, 3, n_classes)
    y, members = np.array(list("cab"))[codes], [("logistic", LogisticRegression()), ("svm", LinearSVC())]
    ours, theirs = (
        library.StackingClassifier(members, cv=KFold(3), passthrough=passthrough).fit(X, y)
        for library in (soop, ensemble)
    )
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=1e-6)
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_fitted_members_are_taken_as_they_are():
    X, y, weights = make_table(100)
    member = KNeighborsRegressor().fit(X[:50], y[:50])
    for final in final_model(FrozenEstimator(member), X, y, weights), final_model(member, X, y, weights, cv="prefit"):
        assert_array_equal(final.X_[:, 0], member.predict(X))


def test_splits_may_be_masks_but_may_not_overlap():
    X, y, _ = make_table(60)
    early = np.arange(60) < 40
    final = final_model(Ridge(), X, y, cv=[(early, ~early)])
    assert_allclose(final.X_[:, 0], Ridge().fit(X[early], y[early]).predict(X[~early]))
    with pytest.raises(ValueError, match="rows that it trains on"):
        final_model(Ridge(), X, y, cv=[(np.arange(60), np.arange(40, 60))])


def test_passthrough_keeps_a_frames_rows_and_dtypes(messy):
    X, y = messy
    X = X.set_axis(np.arange(len(X))[::-1] // 2).rename(columns={"code": "stackingregressor_member"})
    member = soop.DecisionTreeRegressor(max_depth=3, random_state=0)
    seen = final_model(member, X, y, passthrough=True).X_
    pd.testing.assert_frame_equal(seen.iloc[:, 1:], X)
    assert_array_equal(seen.iloc[:, 0], final_model(member, X, y).X_[:, 0])


def test_passthrough_keeps_numbers_beside_text_and_gaps_under_a_mask():
    X, y, _ = make_table(50)
    member = soop.DecisionTreeRegressor()
    assert isinstance(final_model(member, np.where(X > 0, "high", "low"), y, passthrough=True).X_[0, 0], float)
    assert_array_equal(final_model(member, np.ma.masked_greater(X, 1), y, passthrough=True).X_.mask[:, 1:], X > 1)


def test_passthrough_takes_a_frame_with_numbered_columns():
    X, y, _ = make_table(50)
    stack = soop.StackingRegressor([("ridge", Ridge())], Ridge(), passthrough=True)
    assert_allclose(stack.fit(pd.DataFrame(X), y).predict(pd.DataFrame(X)), stack.fit(X, y).predict(X))


def test_true_zeros_out_of_a_foreign_bag_are_kept():
    X = make_table(300)[0]
    final = final_model(ensemble.RandomForestRegressor(40, oob_score=True, random_state=0), X, X[:, 0].clip(-1.7) + 1.7)
    assert (final.X_ == 0).any()
    assert len(final.y_) == 300
