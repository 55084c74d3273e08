import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LinearRegression

import soop
from soop.inspection import _dependence, partial_dependence

TREE = soop.DecisionTreeRegressor(max_depth=5)
COMPOSITES = [
    soop.AdaBoostRegressor(TREE, n_estimators=3),
    soop.AdaBoostClassifier(n_estimators=5),
    soop.VotingRegressor([("a", TREE), ("b", soop.ExtraTreesRegressor(n_estimators=2))]),
    soop.StackingClassifier([("a", soop.DecisionTreeClassifier(max_depth=3))], cv=2),
]


def with_value(X, name, value):
    return X.assign(**{name: pd.Series([value] * len(X), X.index, object).astype(X[name].dtype)})


def test_curves_are_predictions_with_the_column_replaced(estimator, messy, outputs):
    X, y = messy
    estimator.fit(X, y)
    for name in X:
        result = partial_dependence(estimator, X.iloc[:, ::-1], name, n_points=4, max_rows=30)
        (grid,) = result.grid_values
        assert pd.isna(grid).tolist() == [False] * (len(grid) - 1) + [X[name].hasnans]
        assert X[name].isin(list(grid[:-1])).any()
        expected = np.stack([outputs(estimator, with_value(X.iloc[result.rows], name, each)) for each in grid], axis=1)
        np.testing.assert_allclose(result.individual, expected)
        np.testing.assert_allclose(result.average, expected.mean(axis=0))


@pytest.mark.parametrize("convert", [lambda X: X.set_axis([7] * len(X)), pl.from_pandas, pa.Table.from_pandas])
@pytest.mark.parametrize("model", COMPOSITES, ids=lambda model: type(model).__name__)
def test_two_columns_of_any_model_and_frame(model, convert, messy, outputs, monkeypatch):
    monkeypatch.setattr(_dependence, "_CELLS_AT_ONCE", 5000)
    X, y = messy
    result = partial_dependence(model.fit(X, y), convert(X.iloc[:, ::-1]), [0, "city"], n_points=4)
    sizes, cities = result.grid_values
    assert cities.tolist() == ["Lima", "Oslo", "Αθήνα", "東京", None]
    for i, j in [(0, 1), (3, 0), (4, 3), (2, 4)]:
        expected = outputs(model, with_value(with_value(X, "size", sizes[i]), "city", cities[j]))
        np.testing.assert_allclose(result.individual[:, i, j], expected)


def test_a_foreign_member_shows_its_slope_and_the_array_is_untouched():
    X = np.random.default_rng(0).normal(size=(900, 3))
    before, model = X.copy(), soop.VotingRegressor([("line", LinearRegression())]).fit(X, X @ [1, -2, 0])
    result = partial_dependence(model, X, 1)
    assert result.individual.shape == (500, 25)
    np.testing.assert_allclose(np.diff(result.average), -2 * np.diff(result.grid_values[0]))
    np.testing.assert_array_equal(X, before)
    np.testing.assert_array_equal(partial_dependence(model, X, 1).rows, result.rows)
    assert len(partial_dependence(model, X, 1, max_rows=None).rows) == 900


def test_grids_survive_ties_and_keep_the_commonest_levels():
    X = pd.DataFrame({"gain": np.r_[np.zeros(970), 1:31], "kind": np.repeat(list("abcd"), [10, 400, 90, 500])})
    model = TREE.fit(X, X["gain"])
    gains = partial_dependence(model, X, "gain", n_points=10).grid_values[0]
    assert len(gains) == 10 and gains[0] == 0 and (np.diff(gains) > 0).all() and np.diff(gains).max() <= 5
    assert partial_dependence(model, X, "kind", n_points=2).grid_values[0].tolist() == ["b", "d"]


@pytest.mark.parametrize("columns", ["size", "city", "day", "wait", "none", ["day", "city"], ["size", "day"]])
def test_the_result_prints_converts_and_draws(classifier, columns, messy):
    X, y = messy
    X = X.assign(wait=X["day"] - X["day"].min(), none=np.nan)
    result = partial_dependence(classifier.fit(X, y), X, columns, n_points=10, max_rows=10)
    assert repr(result).splitlines()[1].split()[0] == result.columns[0]
    for backend in ("pandas", "polars"):
        np.testing.assert_array_equal(result.to_frame(backend)["probability of 2"], result.average[..., 2].ravel())
    for output in (None, 1):
        ax = Figure().subplots()
        assert result.plot(ax, output=output) is ax
        assert ax.get_xlabel().startswith(result.columns[0])
    if ax.images:
        np.testing.assert_array_equal(ax.images[0].get_array(), result.average[..., 1].T)
    else:
        assert np.isin(result.average[..., 1], np.concatenate([line.get_ydata() for line in ax.lines])).all()


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ("sise", {}, "'sise', which is not a column"),
        (["size", 0], {}, "two different ones"),
        ([0, 1, 2], {}, "one column or two"),
        (0, {"n_points": 1}, "n_points must be"),
        (0, {"max_rows": 0}, "max_rows must be"),
    ],
)
def test_bad_arguments_are_named(columns, options, message, messy):
    with pytest.raises(ValueError, match=message):
        partial_dependence(TREE.fit(*messy), messy[0], columns, **options)
