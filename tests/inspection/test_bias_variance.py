import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsRegressor
from sklearn.preprocessing import StandardScaler

import soop
from soop.inspection import bias_variance


def line(n_rows, n_columns=3):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_columns))
    return X, 2 * X[:, 0] + rng.normal(size=n_rows)


@pytest.mark.parametrize("n_repeats", [8, 100])
def test_least_squares_has_the_variance_of_theory_however_few_the_fits(n_repeats):
    X, y = line(1500, 40)
    found = bias_variance(LinearRegression(), X, y, n_repeats=n_repeats)
    assert found.variance == pytest.approx(41 / 1500, rel=0.2)
    assert found.bias == pytest.approx(1, rel=0.15)
    assert found.error == pytest.approx(found.bias + found.variance, rel=1e-12)


def test_a_constant_is_all_bias_and_bagging_removes_variance():
    X, y = line(300)
    estimators = DummyRegressor(), soop.DecisionTreeRegressor(), soop.BaggingRegressor(n_estimators=20)
    constant, tree, bagged = (bias_variance(each, X, y, n_repeats=15) for each in estimators)
    assert constant.variance < 0.01 * constant.bias
    assert tree.bias < constant.bias / 2
    assert bagged.variance < tree.variance / 2


def test_zero_one_parts_follow_domingos():
    answers = iter(["aaba", "abba", "aacc", "aabb", "acba"])

    class Scripted(ClassifierMixin, BaseEstimator):
        def fit(self, X, y):
            return self

        def predict(self, X):
            return list(next(answers))

    X = np.zeros((30, 1))
    found = bias_variance(Scripted(), X, list("abc") * 10, X[:4], list("aacb"), n_repeats=5)
    parts = found.error, found.bias, found.variance, found.unbiased_variance, found.biased_variance
    assert parts == pytest.approx((10 / 20, 2 / 4, 5 / 20, 2 / 20, 2 / 20))


@pytest.mark.parametrize("loss", ["zero_one", "squared_error"])
def test_raw_frames_pass_through_and_the_parts_add_up(messy, loss):
    X, y = messy
    estimator, labels = soop.RandomForestClassifier(n_estimators=3), np.array(["low", "mid", "top"])[y]
    found, again, other = (
        bias_variance(estimator, table, labels, loss=loss, n_repeats=8, random_state=seed)
        for table, seed in ((X, 0), (pl.from_pandas(X), 0), (X, 1))
    )
    assert found.error == pytest.approx(found.bias + found.unbiased_variance - found.biased_variance)
    assert 0 < found.variance < 0.5 and found.variance == again.variance != other.variance
    assert not hasattr(estimator, "classes_")
    assert found.to_frame()["value"][0] == found.error and "8 bootstrap fits" in repr(found)
    ax = Figure().subplots()
    assert found.plot(ax) is ax and ax.patches[-1].get_width() == found.error


def test_no_fit_is_scored_on_its_own_rows_or_groups():
    X, y = line(200)
    X, y, groups = np.repeat(X[:, 1:], 3, axis=0), np.repeat(y, 3), np.repeat(np.arange(200), 3)
    nearest = KNeighborsRegressor(1)
    assert bias_variance(nearest, X[::3], y[::3], n_repeats=10).error > 1.5 * y.var()
    assert bias_variance(nearest, X, y, n_repeats=10, groups=groups).error > 1.5 * y.var()
    assert bias_variance(nearest, X, y, n_repeats=10).error < 0.5 * y.var()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"estimator": StandardScaler()}, "classifier or a regressor"),
        ({"loss": "zero_one"}, "needs classes"),
        ({"loss": "absolute"}, "loss must be"),
        ({"n_repeats": 1}, "at least 2"),
        ({"X_test": np.zeros((2, 3))}, "Pass both"),
        ({"groups": np.zeros(20, int)}, "No row was left out"),
    ],
)
def test_bad_arguments(arguments, message):
    X, y = line(20)
    with pytest.raises((TypeError, ValueError), match=message):
        bias_variance(**{"estimator": LinearRegression(), "X": X, "y": y} | arguments)
