import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from scipy import sparse
from sklearn.base import is_classifier
from sklearn.linear_model import LinearRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB

import soop
from soop.inspection import Importance, oob_importance, permutation_importance
from soop.inspection._scoring import shuffled_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*no out-of-bag prediction")


def table(n_classes=0, n_rows=400, seed=0):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({name: rng.normal(size=n_rows) for name in ("strong", "weak", "noise")})
    X["city"], X["id"] = rng.choice(list("abcdef"), n_rows), [f"id{each}" for each in rng.integers(0, 500, n_rows)]
    y = (2 * X["strong"] + X["weak"] + 2 * X["city"].isin(list("ad")) + rng.normal(size=n_rows)).to_numpy()
    for name in ("weak", "city"):
        X.loc[rng.random(n_rows) < 0.1, name] = None
    return X, np.digitize(y, np.linspace(-3, 4, n_classes + 1)[1:-1]) if n_classes else y


def slow_rises(model, X, y, rows, groups, loss="squared_error", columns=slice(None)):
    def error(frame):
        frame = frame.iloc[:, columns]
        if not is_classifier(model):
            return np.mean((model.predict(frame) - y[rows]) ** 2)
        if loss == "zero_one":
            return np.mean(model.predict(frame) != y[rows])
        return np.mean(np.sum((model.predict_proba(frame) - (y[rows, None] == model.classes_)) ** 2, axis=1)) / 2

    own, lent = (X.iloc[each].reset_index(drop=True) for each in (rows, np.roll(rows, -1)))
    return [error(own.assign(**{name: lent[name] for name in group})) - error(own) for group in groups]


def check_against_reference(model, X, y, groups=None, loss="squared_error", weights=None):
    found = oob_importance(model.fit(X, y, weights), X, y, groups=groups, loss=loss, random_state=3)
    groups = (groups or []) + [[name] for name in X if not any(name in group for group in groups or [])]
    counted = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    for number, member in enumerate(model.estimators_):
        rows = shuffled_rows(np.setdiff1d(counted, model.estimators_samples_[number]), 3, number)
        columns = model.estimators_features_[number] if hasattr(model, "estimators_features_") else slice(None)
        expected = slow_rises(member, X, y, rows, groups, loss, columns)
        np.testing.assert_allclose(found.importances[:, number], expected, atol=1e-11)
    assert found.importances.any()


@pytest.mark.parametrize("groups", [None, [["city", "strong"], ["noise"]]])
@pytest.mark.parametrize(
    ("model", "n_classes", "loss"),
    [
        (soop.RandomForestRegressor(3, min_samples_leaf=1), 0, "squared_error"),
        (soop.RandomForestClassifier(3, min_samples_leaf=5), 2, "squared_error"),
        (soop.RandomForestClassifier(3, min_samples_leaf=5), 2, "zero_one"),
        (soop.RandomForestClassifier(3, min_samples_leaf=5), 4, "squared_error"),
        (soop.ExtraTreesClassifier(3, min_samples_leaf=3, bootstrap=True), 4, "zero_one"),
        (soop.BaggingRegressor(n_estimators=3, max_features=3, bootstrap=False, max_samples=0.5), 0, "squared_error"),
    ],
)
def test_the_kernel_agrees_with_predicting_shuffled_frames(model, n_classes, loss, groups):
    check_against_reference(model.set_params(random_state=0), *table(n_classes, 3500), groups, loss)


def test_foreign_members_wide_tables_and_weightless_rows_agree_too():
    X, y = table(3)
    bagged = soop.BaggingClassifier(GaussianNB(), 3, max_features=2, random_state=0)
    for loss in ("squared_error", "zero_one"):
        check_against_reference(bagged, X.iloc[:, :3].fillna(0), y, [["noise", "weak"]], loss)
    check_against_reference(soop.RandomForestClassifier(3, random_state=0), X, y, weights=np.arange(len(y)) % 3)
    check_against_reference(soop.RandomForestClassifier(3, random_state=0), X.iloc[:, :3], y)  # no group is looked up
    wide = pd.DataFrame(np.random.default_rng(0).normal(size=(2500, 1200))).add_prefix("c")
    groups = [list(wide.columns[start::4]) for start in range(4)]
    check_against_reference(soop.RandomForestRegressor(2, max_features=20), wide, wide["c7"].to_numpy(), groups)


@pytest.mark.parametrize(("kind", "n_classes"), [(soop.RandomForestRegressor, 0), (soop.RandomForestClassifier, 2)])
def test_noise_is_near_zero_for_any_threads_and_after_saving(kind, n_classes, tmp_path):
    X, y = table(n_classes, 4000)
    model = kind(40, random_state=0, n_jobs=1).fit(X, y)
    found = oob_importance(model, X, y)
    strong, weak, noise, city, identifier = found.importances_mean
    assert strong > max(weak, city) and max(abs(noise), abs(identifier)) < 0.1 * min(weak, city)
    model.set_params(n_jobs=2).save(tmp_path / "model.soop")
    again = oob_importance(soop.load(tmp_path / "model.soop"), X.iloc[:, ::-1], y)
    np.testing.assert_array_equal(again.importances, found.importances)


def test_one_class_gives_zeros():
    X, y = table()[0], np.zeros(400, int)
    assert not oob_importance(soop.RandomForestClassifier(3).fit(X, y), X, y).importances.any()


def test_other_data_and_models_without_bags_are_refused():
    X, y = table()
    model = soop.RandomForestRegressor(3).fit(X, y)
    for other in (table(seed=1), (X[:-1], y[:-1]), (X[::-1], y[::-1]), (X, y + 1), (X.assign(noise=0.0), y)):
        with pytest.raises(ValueError, match="not the data"):
            oob_importance(model, *other)
    for model in (soop.ExtraTreesRegressor(3, bootstrap=False), soop.GradientBoostingRegressor(n_estimators=3)):
        with pytest.raises((TypeError, ValueError), match="permutation_importance"):
            oob_importance(model.fit(X, y), X, y)


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (soop.GradientBoostingRegressor(n_estimators=8), 0),
        (soop.GradientBoostingClassifier(n_estimators=8), 3),
        (soop.AdaBoostClassifier(n_estimators=8), 2),
        (soop.AdaBoostRegressor(n_estimators=8), 0),
        (soop.VotingRegressor([("tree", soop.DecisionTreeRegressor(max_depth=5))]), 0),
    ],
)
def test_held_out_importance_agrees_with_predicting_shuffled_frames(model, n_classes):
    model.fit(*table(n_classes))
    X, y = table(n_classes, seed=1)
    groups = [["weak", "city"], ["strong"], ["noise"], ["id"]]
    expected = [slow_rises(model, X, y, shuffled_rows(np.arange(400), 0, each)[:300], groups) for each in range(2)]
    for given in (X.iloc[:, ::-1].set_axis([7] * 400), pl.from_pandas(X), pa.Table.from_pandas(X)):
        found = permutation_importance(model, given, y, n_repeats=2, groups={"pair": ["weak", 3]}, max_rows=300)
        assert found.feature_names == ["pair", "strong", "noise", "id"]
        np.testing.assert_allclose(found.importances.T, expected, atol=1e-11)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.csc_array, np.ndarray.tolist])
def test_a_linear_model_loses_twice_each_squared_coefficient(form):
    X = np.random.default_rng(0).normal(size=(3000, 3))
    y = X @ [2, 1, 0]
    model = LinearRegression().fit(X, y)
    found, scored = (permutation_importance(model, form(X), y, scoring=scoring) for scoring in (None, "r2"))
    np.testing.assert_allclose(found.importances_mean, [8, 2, 0], rtol=0.06, atol=1e-9)
    np.testing.assert_allclose(scored.importances * y.var(), found.importances, atol=1e-9)


def test_models_without_probabilities_or_with_several_quantiles():
    X, y = table()
    numbers, labels = X.iloc[:, :3].fillna(0), np.where(y > 0, "up", "down")
    model = RidgeClassifier().fit(numbers, labels)
    found, scored = (permutation_importance(model, numbers, labels, scoring=each) for each in (None, "accuracy"))
    np.testing.assert_allclose(found.importances, scored.importances, atol=1e-12)
    assert found.measure == "rise in error rate"
    model = soop.GradientBoostingRegressor(loss="quantile", quantile=[0.2, 0.8], n_estimators=10).fit(X, y)
    assert permutation_importance(model, X, y, n_repeats=1).importances_mean.argmax() == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"groups": [["weak"], ["weak", "id"]]}, "'weak' is in two groups"),
        ({"groups": {"a": ["wek"]}}, "'wek', which is not a column"),
        ({"groups": ["weak", "id"]}, "lists of columns"),
        ({"groups": [[]]}, "is empty"),
        ({"n_repeats": 0}, "n_repeats must be"),
        ({"max_rows": 0.5}, "max_rows must be"),
        ({"scoring": ["r2"]}, "scoring must be"),
    ],
)
def test_bad_arguments(arguments, message):
    X, y = table()
    with pytest.raises((TypeError, ValueError), match=message):
        permutation_importance(soop.DecisionTreeRegressor(max_depth=1).fit(X, y), X, y, **arguments)


def test_the_result_keeps_column_order_but_prints_and_draws_sorted():
    found = Importance(["flat", "$big$", "small"], np.array([[0.1] * 3, [2, 4, 6], [0, 0, 3]]), "rise", "here")
    np.testing.assert_allclose(found.importances_scaled, [0, 4 / np.sqrt(8 / 3), 1 / np.sqrt(2)])
    assert found.to_frame("polars")["column"].to_list() == found.feature_names
    assert [line.split()[0] for line in repr(found).splitlines()[2:]] == ["$big$", "small", "flat"]
    assert [bar.get_width() for bar in found.plot(Figure().subplots(), top=2).patches] == [4, 1]
