import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor

import soop

ENSEMBLES = [
    soop.RandomForestClassifier(max_features=1, min_samples_leaf=1),
    soop.ExtraTreesRegressor(max_features=1, min_samples_leaf=1),
    soop.BaggingClassifier(KNeighborsClassifier(), max_features=1),
    soop.BaggingRegressor(KNeighborsRegressor(), bootstrap_features=True),
    soop.AdaBoostClassifier(),
    soop.AdaBoostRegressor(soop.DecisionTreeRegressor(max_depth=3)),
    soop.GradientBoostingClassifier(learning_rate=0.5, min_samples_leaf=5),
    soop.GradientBoostingRegressor(learning_rate=0.5, min_samples_leaf=5),
]


def legend_of(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


def test_matplotlib_is_loaded_only_for_plots():
    code = "import soop, sys; assert 'matplotlib' not in sys.modules; soop.plot.tree"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("model", ENSEMBLES, ids=lambda each: type(each).__name__)
def test_each_point_is_the_error_of_a_smaller_ensemble(model, moons):
    X, y = moons
    y = np.array(["no", "yes"])[y] if is_classifier(model) else y + X[:, 0]
    fits = [clone(model).set_params(n_estimators=size, random_state=0).fit(X[:100], y[:100]) for size in range(1, 6)]
    predictions = [fit.predict(X[100:]) for fit in fits]
    errors = [np.mean(each != y[100:] if is_classifier(model) else (each - y[100:]) ** 2) for each in predictions]
    (line,) = soop.plot.learning_curve(fits[-1], X[100:], y[100:]).lines
    np.testing.assert_allclose(line.get_xydata(), np.c_[1:6, errors])


def test_curves_share_axes_and_read_reordered_frames(messy):
    X, y = messy
    model = soop.RandomForestClassifier(n_estimators=5, random_state=0).fit(X, y)
    ax = soop.plot.learning_curve(model, X, y, label="_in $ or $")
    assert soop.plot.learning_curve(model, X.iloc[:, ::-1], y, label="reordered", ax=ax) is ax
    assert legend_of(ax) == [r" _in \$ or \$", "reordered"]
    assert ax.lines[0].get_color() != ax.lines[1].get_color()
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), ax.lines[1].get_ydata())


@pytest.mark.parametrize(("scoring", "best"), [(None, np.argmin), ("r2", np.argmax)])
def test_boostings_own_curves_mark_the_best_round(moons, scoring, best):
    X, y = moons
    model = soop.GradientBoostingRegressor(
        n_estimators=99, learning_rate=0.3, min_samples_leaf=2, n_iter_no_change=5, scoring=scoring, random_state=0
    )
    ax = soop.plot.learning_curve(model.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:]))
    _, validation, kept = ax.lines
    assert kept.get_xdata()[0] == validation.get_xdata()[best(validation.get_ydata())] == model.n_estimators_
    assert legend_of(ax) == ["train", "validation", f"kept: round {model.n_estimators_}"]


def test_oob_curves_end_at_the_oob_error(moons):
    models = {k: soop.RandomForestClassifier(30, max_features=k, oob_score=True, random_state=0) for k in (1, 2)}
    ax = soop.plot.oob_curve({k: model.fit(*moons) for k, model in models.items()})
    assert legend_of(ax) == ["1", "2"]
    for line, model in zip(ax.lines, models.values(), strict=True):
        np.testing.assert_allclose(line.get_xydata()[-1], [30, 1 - model.oob_score_])
    assert soop.plot.oob_curve(models[1]).get_legend() is None
    with pytest.raises(ValueError, match="either classifiers or regressors"):
        soop.plot.oob_curve(models | {3: soop.RandomForestRegressor(30, oob_score=True, random_state=0).fit(*moons)})


def test_errors_name_the_remedy(moons):
    forest = soop.RandomForestClassifier(3, oob_score=False)
    with pytest.raises(NotFittedError):
        soop.plot.oob_curve(forest)
    with pytest.raises(ValueError, match="oob_score=True"):
        soop.plot.oob_curve(forest.fit(*moons))
    with pytest.raises(ValueError, match="needs both X and y"):
        soop.plot.learning_curve(forest)
    with pytest.raises(TypeError, match="not KNeighborsClassifier"):
        soop.plot.learning_curve(KNeighborsClassifier(), *moons)
    quantiles = soop.GradientBoostingRegressor(n_estimators=2, loss="quantile", quantile=[0.1, 0.9]).fit(*moons)
    with pytest.raises(ValueError, match="several quantiles"):
        soop.plot.learning_curve(quantiles, *moons)


def test_default_boosting_grows_by_whole_rounds(moons):
    model = soop.GradientBoostingRegressor(random_state=0).fit(*moons)
    (line,) = soop.plot.learning_curve(model, *moons).lines
    error = np.mean((model.predict(moons[0]) - moons[1]) ** 2)
    np.testing.assert_allclose(line.get_xydata()[-1], [model.n_estimators_, error])
    assert soop.plot.learning_curve(model).lines[-1].get_xdata()[0] == model.n_estimators_
