"""Intervals, sets and quantiles hold their share of new rows, and follow the noise."""

import functools
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.tree import DecisionTreeRegressor as ForeignTree

import soop
from soop._explain.conformal import calibrate_intervals, intervals


def table(n_rows, seed):
    """The site has no bearing on the mean, but one site is five times as noisy."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(
        {"x": rng.normal(size=n_rows), "z": rng.random(n_rows), "site": rng.choice(["calm", "wild"], n_rows)}
    )
    return X, 2 * X["x"].to_numpy() + np.where(X["site"] == "wild", 2.5, 0.5) * rng.normal(size=n_rows)


def classes_of(y):
    return np.array(["low", "mid", "top"])[np.digitize(y, [-1, 1])]


def covered(bounds, y):
    return np.mean((bounds[:, 0] <= y) & (y <= bounds[:, 1]))


TRAINING, (NEW_X, NEW_Y) = table(3000, 0), table(6000, 1)
REGRESSORS = {
    "forest": soop.RandomForestRegressor(),
    "forest of given size": soop.RandomForestRegressor(100),
    "extra trees": soop.ExtraTreesRegressor(bootstrap=True),
    "bagging": soop.BaggingRegressor(),
    "boosting": soop.GradientBoostingRegressor(),
    "stopped boosting": soop.GradientBoostingRegressor(n_estimators=300, early_stopping=True, validation_fraction=0.4),
    "refitted boosting": soop.GradientBoostingRegressor(validation_fraction=0.4),
}


@functools.cache
def fitted(name):
    return clone(REGRESSORS[name]).set_params(random_state=0).fit(*TRAINING)


@pytest.mark.parametrize("name", REGRESSORS)
def test_intervals_cover_and_are_wider_where_the_data_are_noisier(name):
    model, is_wild = fitted(name), (NEW_X["site"] == "wild").to_numpy()
    for coverage in (0.5, 0.9, 0.97):
        assert covered(model.predict_interval(NEW_X, coverage), NEW_Y) == pytest.approx(coverage, abs=0.03)
    widths = np.diff(model.predict_interval(NEW_X))[:, 0]
    assert widths[is_wild].mean() > 2 * widths[~is_wild].mean()
    assert widths.mean() < 2 * np.quantile(np.abs(model.predict(NEW_X) - NEW_Y), 0.9)


@pytest.mark.parametrize("name", REGRESSORS)
def test_intervals_survive_saving_and_pickling(name, tmp_path):
    fitted(name).save(tmp_path / "model.soop")
    for copy in (soop.load(tmp_path / "model.soop"), pickle.loads(pickle.dumps(fitted(name)))):
        for method in ("predict_interval", "predict_quantiles")[: 1 + hasattr(copy, "predict_quantiles")]:
            assert_array_equal(getattr(copy, method)(NEW_X[:50]), getattr(fitted(name), method)(NEW_X[:50]))


def test_bagging_of_other_estimators_has_intervals():
    X, new_X = (each.assign(site=each["site"] == "wild") for each in (TRAINING[0], NEW_X))
    bounds = soop.BaggingRegressor(ForeignTree(), 40, random_state=0).fit(X, TRAINING[1]).predict_interval(new_X)
    assert covered(bounds, NEW_Y) == pytest.approx(0.9, abs=0.03)
    assert np.diff(bounds)[new_X["site"]].mean() > 2 * np.diff(bounds)[~new_X["site"]].mean()


def test_validation_rows_and_offsets_calibrate_boosting():
    rng = np.random.default_rng(0)
    X, years = rng.normal(size=(9000, 2)), rng.uniform(5, 50, 9000)
    y, offsets = rng.poisson(years * np.exp(X[:, 0] / 2)), np.log(years)
    model = soop.GradientBoostingRegressor(loss="poisson", random_state=0)
    model.fit(
        X[:3000],
        y[:3000],
        init_score=offsets[:3000],
        X_val=X[3000:6000],
        y_val=y[3000:6000],
        init_score_val=offsets[3000:6000],
    )
    bounds = model.predict_interval(X[6000:], init_score=offsets[6000:])
    assert covered(bounds, y[6000:]) == pytest.approx(0.9, abs=0.03)
    assert model.predict_interval(X, 0.999).min() == 0


@pytest.mark.parametrize("model", [soop.RandomForestRegressor(30), soop.GradientBoostingRegressor()])
@pytest.mark.parametrize(("factor", "shift"), [(2.0**-600, 0), (2.0**600, 0), (1, -1e9)])
def test_intervals_follow_the_unit_and_offset_of_the_target(model, factor, shift):
    X, y = table(600, 2)
    plain, moved = (clone(model).set_params(random_state=0).fit(X, each) for each in (y, y * factor + shift))
    widths = np.diff(moved.predict_interval(NEW_X)) / factor
    assert widths.mean() == pytest.approx(np.diff(plain.predict_interval(NEW_X)).mean(), rel=0.05)


@pytest.mark.parametrize("model", [soop.RandomForestRegressor(), soop.GradientBoostingRegressor()])
def test_a_constant_target_has_intervals_of_no_width(model):
    assert_array_equal(model.fit(TRAINING[0][:200], np.full(200, 3.5)).predict_interval(NEW_X[:5]), 3.5)


def test_with_19_rows_the_bounds_are_the_extreme_misses():
    targets = np.random.default_rng(0).normal(size=19)
    calibration = calibrate_intervals(targets, np.zeros(19), np.empty((19, 0)))
    assert_allclose(intervals(calibration, np.zeros(1), np.empty((1, 0)), 0.9)[0], np.sort(targets)[[0, -1]])
    assert_allclose(intervals(calibration, np.zeros(1), np.empty((1, 0)), 0.8)[0], np.sort(targets)[[1, -2]])
    with pytest.raises(ValueError, match=r"coverage=0.95 needs 39 rows .* has 19"):
        intervals(calibration, np.zeros(1), np.empty((1, 0)), 0.95)


@pytest.mark.parametrize(
    "model",
    [
        soop.RandomForestClassifier(),
        soop.RandomForestClassifier(100, bootstrap="balanced"),
        soop.BaggingClassifier(),
        soop.GradientBoostingClassifier(),
    ],
    ids=lambda model: type(model).__name__,
)
def test_sets_cover_and_hold_the_predicted_class(model, tmp_path):
    clone(model).set_params(random_state=0).fit(TRAINING[0], classes_of(TRAINING[1])).save(tmp_path / "model.soop")
    model = soop.load(tmp_path / "model.soop")
    truth, predicted = (each[:, None] == model.classes_ for each in (classes_of(NEW_Y), model.predict(NEW_X)))
    for coverage in (0.85, 0.9, 0.95):
        sets = model.predict_set(NEW_X, coverage)
        assert sets.dtype == bool and sets[predicted].all()
        assert sets[truth].mean() == pytest.approx(coverage, abs=0.025)
    assert_array_equal(model.predict_set(NEW_X, 0.3), predicted)
    assert model.predict_set(NEW_X, 0.99999).all()


@pytest.mark.parametrize(
    "model",
    [
        soop.DecisionTreeRegressor(max_depth=4),
        soop.ExtraTreesRegressor(30),
        soop.RandomForestRegressor(30, oob_score=False),
        soop.AdaBoostRegressor(),
        soop.GradientBoostingRegressor(n_estimators=30),
        soop.VotingRegressor([("ridge", Ridge())]),
        soop.DecisionTreeClassifier(min_samples_leaf=50),
        soop.GradientBoostingClassifier(n_estimators=30),
        soop.StackingClassifier([("linear", LogisticRegression())]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_model_with_nothing_to_calibrate_on_names_a_remedy_that_works(model):
    is_classifier = hasattr(model, "predict_set")
    (X, y), (held_X, held_y), (new_X, new_y) = (
        (X.assign(site=X["site"] == "wild"), classes_of(y) if is_classifier else y)
        for X, y in (table(1000, 2), TRAINING, (NEW_X, NEW_Y))
    )
    model = clone(model).fit(X, y)
    method, before = getattr(model, "predict_set" if is_classifier else "predict_interval"), model.predict(X)
    with pytest.raises(ValueError, match=r"no out-of-bag or held-out rows.* calibrate\(X, y\)"):
        method(X)
    assert_array_equal(model.calibrate(held_X, held_y).predict(X), before)
    share = method(new_X)[new_y[:, None] == model.classes_].mean() if is_classifier else covered(method(new_X), new_y)
    assert share == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize("coverage", [0, 1, 90, np.nan, "0.9"])
def test_coverage_is_a_share(coverage):
    with pytest.raises(ValueError, match=r"coverage must be a float in \(0, 1\)"):
        fitted("forest").predict_interval(NEW_X, coverage)


@pytest.mark.parametrize("name", ["forest", "forest of given size", "extra trees"])
def test_each_quantile_has_its_share_below_it(name):
    levels = [0.05, 0.25, 0.5, 0.9]
    found = fitted(name).predict_quantiles(NEW_X, levels)
    assert (np.diff(found) >= 0).all()
    assert_allclose((NEW_Y[:, None] <= found).mean(axis=0), levels, atol=0.025)


def test_quantiles_follow_the_shape_of_the_target_and_the_weights():
    rng = np.random.default_rng(0)
    side = rng.integers(0, 2, 6000)
    y = np.where(side, rng.exponential(size=6000), rng.choice([-5.0, 5.0], 6000))
    model = soop.ExtraTreesRegressor(2000, random_state=0).fit(side[:, None], y, np.where(y == -5, 3.0, 1.0))
    forked, skewed = model.predict_quantiles([[0], [1]], [0.1, 0.7, 0.8])
    assert_allclose(forked, [-5, -5, 5], atol=1e-5)
    assert_allclose(skewed, -np.log1p(-np.array([0.1, 0.7, 0.8])), rtol=0.2)


@pytest.mark.parametrize("quantiles", [[], [5, 95], "median", [np.nan]])
def test_quantiles_are_shares(quantiles):
    with pytest.raises(ValueError, match="quantiles must be floats in"):
        fitted("forest").predict_quantiles(NEW_X, quantiles)
