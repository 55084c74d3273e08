import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from matplotlib import pyplot
from matplotlib.colors import to_rgb
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression

import soop
from soop._drawing.style import colour


def assert_shows(panel, model):
    """Some pixels of the background have the colour of the class that the model predicts at their centres."""
    (image,) = panel.images
    pixels, (left, right, bottom, top) = np.asarray(image.get_array()), image.get_extent()
    cells = np.random.default_rng(0).integers(len(pixels), size=(400, 2))
    points = [left, bottom] + (cells + 0.5) / len(pixels) * [right - left, top - bottom]
    assert image.origin == "lower"
    expected = [to_rgb(colour(code)) for code in model.predict(points)]
    np.testing.assert_allclose(pixels[cells[:, 1], cells[:, 0], :3], expected)


@pytest.mark.parametrize(
    "model",
    [
        soop.RandomForestClassifier(max_features=1, min_samples_leaf=1),
        soop.BaggingClassifier(LogisticRegression(), max_features=1),
        soop.AdaBoostClassifier(),
        soop.GradientBoostingClassifier(learning_rate=0.5, min_samples_leaf=5),
    ],
    ids=lambda each: type(each).__name__,
)
def test_each_panel_is_a_smaller_ensemble(model, moons):
    fits = [clone(model).set_params(n_estimators=size, random_state=0).fit(*moons) for size in (3, 5, 11)]
    for panel, fit in zip(soop.plot.decision_boundary(fits[-1], *moons), fits, strict=True):
        assert_shows(panel, fit)
        assert panel.get_title().startswith(f"{fit.n_estimators} ")
        assert panel.get_title().endswith(f"{1 - fit.score(*moons):.1%} wrong")


def test_another_estimator_gets_one_panel(moons):
    model, ax = LogisticRegression().fit(*moons), pyplot.axes()
    assert list(soop.plot.decision_boundary(model, *moons, ax=ax)) == [ax]
    assert_shows(ax, model)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("make_frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_frames_keep_their_names_and_order(make_frame, moons):
    X, y = moons
    X[0, 0] = np.nan
    model = soop.RandomForestRegressor(4, random_state=0).fit(make_frame({"a": X[:, 0], "$b$": X[:, 1]}), y)
    straight, turned = (
        soop.plot.decision_boundary(model, make_frame(columns), y)
        for columns in ({"a": X[:, 0], "$b$": X[:, 1]}, {"$b$": X[:, 1], "a": X[:, 0]})
    )
    assert [panel.get_title().partition(":")[0] for panel in turned] == ["3 trees", "4 trees"]
    assert (turned[0].get_xlabel(), turned[0].get_ylabel()) == (r"\$b\$", "a")
    np.testing.assert_array_equal(turned[0].images[0].get_array(), straight[0].images[0].get_array().swapaxes(0, 1))
    turned[0].figure.canvas.draw()


def test_boundaries_refuse_what_is_not_a_plane(messy, moons):
    X, y = messy
    for names, marked, cause in [
        (list(X), None, "the model has 5"),
        (["size", "city"], None, "column 'city'"),
        (["size", "code"], ["code"], "as a category"),
    ]:
        model = soop.DecisionTreeClassifier(categorical_features=marked).fit(X[names], y)
        with pytest.raises(ValueError, match=f"two numeric columns.*{cause}"):
            soop.plot.decision_boundary(model, X[names], y)
    forest = soop.RandomForestClassifier(11).fit(*moons)
    with pytest.raises(ValueError, match="sizes must be whole numbers"):
        soop.plot.decision_boundary(forest, *moons, sizes=(0, 2))
    with pytest.raises(ValueError, match="ax must hold 3 axes"):
        soop.plot.decision_boundary(forest, *moons, ax=pyplot.axes())
    with pytest.raises(TypeError, match="Only soop's AdaBoost"):
        soop.plot.adaboost_weights(forest, *moons)


def test_areas_are_adaboosts_weights(moons):
    X, y = moons
    model = soop.AdaBoostClassifier(n_estimators=4).fit(X, y)
    first, second = soop.plot.adaboost_weights(model, X, y, rounds=(1, 2))
    assert np.ptp(first.collections[0].get_sizes()) == 0
    areas, is_missed = second.collections[0].get_sizes(), model.estimators_[0].predict(X) != y
    np.testing.assert_array_equal(second.collections[0].get_offsets(), X)
    assert areas[is_missed].sum() == pytest.approx(areas[~is_missed].sum())
    assert_shows(second, model.estimators_[1])


def test_other_tables_show_how_the_weight_concentrates(messy):
    X, y = messy[0], messy[1] > 0
    model = soop.AdaBoostClassifier(n_estimators=4).fit(X, y)
    (ax,) = soop.plot.adaboost_weights(model, X, y, rounds=(1, 2))
    np.testing.assert_allclose(*ax.lines[0].get_data())
    assert np.interp(model.estimator_errors_[0], *ax.lines[1].get_data()) == pytest.approx(0.5)
