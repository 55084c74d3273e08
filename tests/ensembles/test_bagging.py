"""What each member of a bagged ensemble is given."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline

import soop
from tests.reference.tables import make_table


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.X_, self.y_ = X, y
        return self

    def predict(self, X):
        return np.zeros(len(X))


class WeightedRecorder(Recorder):
    def fit(self, X, y, sample_weight=None):
        self.weights_ = sample_weight
        return super().fit(X, y)


@pytest.mark.parametrize("base", [None, Ridge()])
@pytest.mark.parametrize("replace", [False, True])
def test_draws_have_the_size_and_the_repeats_asked_for(base, replace):
    sampling = {"max_samples": 0.5, "max_features": 6, "bootstrap": replace, "bootstrap_features": replace}
    model = soop.BaggingRegressor(base, 10, random_state=0, **sampling).fit(*make_table(80, 8)[:2])
    for draws, size in ((model.estimators_samples_, 40), (model.estimators_features_, 6)):
        assert np.shape(draws) == (10, size)
        assert len(np.unique(draws, axis=0)) > 5
        assert any(len(set(each)) < size for each in draws) == replace


def test_base_without_weights_gets_resampled_rows_of_the_frame(messy):
    X, y = messy
    model = soop.BaggingRegressor(Recorder(), 3, max_features=3, random_state=0).fit(X, y)
    for member, rows, columns in zip(
        model.estimators_, model.estimators_samples_, model.estimators_features_, strict=True
    ):
        pd.testing.assert_frame_equal(member.X_, X.iloc[rows, columns])
        assert_array_equal(member.y_, y[rows])


def test_base_with_weights_gets_its_counts_times_the_weights():
    X, y, weights = make_table(60)
    model = soop.BaggingRegressor(WeightedRecorder(), 3, random_state=0).fit(X, y, weights)
    for member, drawn in zip(model.estimators_, model.estimators_samples_, strict=True):
        rows, counts = np.unique(drawn, return_counts=True)
        assert_array_equal(member.X_, X[rows])
        assert_allclose(member.weights_, counts * weights[rows] / weights.mean())


def test_base_without_weights_draws_by_weight_within_its_bag():
    rows = np.arange(600)
    model = soop.BaggingRegressor(Recorder(), random_state=0).fit(rows[:, None], rows, np.array([0, 1, 3])[rows % 3])
    seen = np.array([member.y_ for member in model.estimators_], int)
    assert_allclose(np.bincount(seen.ravel() % 3) / seen.size, [0, 0.25, 0.75], atol=0.03)
    assert all(np.isin(own, drawn).all() for own, drawn in zip(seen, model.estimators_samples_, strict=True))


@pytest.mark.parametrize(
    "base", [LogisticRegression(), make_pipeline(LogisticRegression()), soop.GradientBoostingClassifier(n_estimators=2)]
)
def test_bag_that_misses_a_rare_class_votes_for_the_other(base):
    X, y = make_table(60)[0], np.where(np.arange(60) == 0, "fraud", "honest")
    model = soop.BaggingClassifier(base, voting="hard", random_state=0).fit(X, y)
    missed = [each for each, rows in zip(model.estimators_, model.estimators_samples_, strict=True) if 0 not in rows]
    assert {label for member in missed for label in member.predict(X)} == {"honest"}
    assert model.score(X, y) > 0.9


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("base", [None, Ridge()])
@pytest.mark.parametrize("fit_on_frame", [False, True])
def test_repeated_columns_survive_a_change_between_frame_and_array(base, fit_on_frame):
    X, y, _ = make_table(60)
    frame = pd.DataFrame(X, columns=list("abcd"))
    model = soop.BaggingRegressor(base, bootstrap_features=True, random_state=0).fit(frame if fit_on_frame else X, y)
    assert_allclose(model.predict(frame), model.predict(X))
