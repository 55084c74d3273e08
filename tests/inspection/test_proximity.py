import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import Ridge

import soop
from soop._explain import neighbours
from soop.inspection import proximity


def all_proximities(model, X):
    leaves = model.apply(X).reshape(len(X), -1)
    return (leaves[:, None] == leaves).mean(axis=2)


def assert_nearest(result, shares):
    nearest = np.argsort(-shares, axis=1, kind="stable")[:, : result.indices.shape[1]]
    np.testing.assert_array_equal(result.indices, nearest)
    np.testing.assert_allclose(result.proximities, np.take_along_axis(shares, nearest, axis=1))


def test_new_rows_get_the_rows_that_share_most_leaves(estimator, messy):
    X, y = messy
    shares = all_proximities(estimator.fit(X[:100], y[:100]), X)
    assert_nearest(proximity(estimator, X[:100], X.iloc[100:, ::-1]), shares[100:, :100])
    assert_nearest(proximity(estimator, X[:100], pl.from_pandas(X[-1:]), 100), shares[-1:, :100])


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_positions_leave_out_the_row_itself_whatever_the_pieces(n_jobs, messy, monkeypatch):
    monkeypatch.setattr(neighbours, "_LEAVES_AT_ONCE", 37 * 70)
    X, y = messy
    model = soop.ExtraTreesRegressor(n_estimators=37, random_state=0, n_jobs=n_jobs).fit(X, y)
    shares = all_proximities(model, X) - 2 * np.eye(len(X))
    assert_nearest(proximity(model, X, range(len(X)), 7), shares)
    assert_nearest(proximity(model, X, -2, len(X) - 1), shares[[-2]])


def test_the_result_prints_converts_and_draws(messy):
    X, y = messy
    result = proximity(soop.RandomForestClassifier(n_estimators=9).fit(X, y), X, np.array([5, 9]), 3)
    assert result.to_frame()["row"].tolist() == [5, 5, 5, 9, 9, 9]
    assert repr(result).splitlines()[2].split()[:2] == ["5", str(result.indices[0, 0])]
    np.testing.assert_allclose(
        [bar.get_width() for bar in result.plot(Figure().subplots()).patches], result.proximities.ravel()
    )


def test_bad_arguments_are_named(messy):
    X, y = messy
    model = soop.DecisionTreeRegressor().fit(X, y)
    for rows, count, message in [
        (120, 5, "from -120 to 119"),
        (X.iloc[0], 5, r"X.iloc\[\[i\]\]"),
        ([], 5, "rows must be"),
        (0, 120, "only 119 rows"),
        (0, 0, "n_neighbors must be"),
    ]:
        with pytest.raises(ValueError, match=message):
            proximity(model, X, rows, count)
    with pytest.raises(TypeError, match="none of its own"):
        proximity(soop.VotingRegressor([("a", model)]).fit(X, y), X, 0)
    with pytest.raises(TypeError, match="soop estimator, not Ridge"):
        proximity(Ridge(), X, 0)
