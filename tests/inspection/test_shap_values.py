import numpy as np
import polars as pl
import pytest
from matplotlib.figure import Figure
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge

import soop
from soop.inspection import shap_values
from tests.reference.shapley import by_subsets

FEW = {"n_estimators": 4, "random_state": 0}
BOOSTED = FEW | {"min_samples_leaf": 3}
TREE, BOOSTER = soop.DecisionTreeClassifier(max_depth=3), soop.GradientBoostingRegressor(**BOOSTED)


def raw_prediction(model, X):
    if hasattr(model, "decision_function"):
        return model.decision_function(X)
    if hasattr(model, "predict_proba"):
        return model.predict_proba(X)
    return np.log(model.predict(X)) if getattr(model, "loss", "") in ("poisson", "gamma") else model.predict(X)


def totals(result):
    return result.values.sum(axis=1) + result.base_values


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        soop.DecisionTreeClassifier(),
        soop.DecisionTreeRegressor(),
        soop.RandomForestClassifier(**FEW, max_depth=3, class_weight="balanced"),
        soop.ExtraTreesRegressor(**FEW),
        soop.BaggingClassifier(**FEW, max_features=3, voting="hard"),
        soop.BaggingClassifier(soop.DecisionTreeClassifier(class_weight="balanced"), **FEW, max_features=3),
        soop.BaggingRegressor(BOOSTER, **FEW, bootstrap_features=True),
        soop.AdaBoostClassifier(TREE, **FEW),
        soop.GradientBoostingClassifier(**BOOSTED, subsample=0.7),
        soop.GradientBoostingClassifier(**BOOSTED, loss="exponential"),
        *(soop.GradientBoostingRegressor(**BOOSTED, loss=loss) for loss in ("huber", "poisson", "gamma")),
        soop.VotingClassifier([("a", TREE), ("b", soop.ExtraTreesClassifier(**FEW))], voting="soft", weights=[1, 3]),
        soop.VotingRegressor([("a", BOOSTER), ("b", "drop"), ("c", soop.RandomForestRegressor(**FEW))]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_values_add_up_to_the_raw_prediction(model, n_classes, messy):
    X, y = messy
    model.fit(X, 1 + y % (2 if getattr(model, "loss", "") == "exponential" else n_classes))
    new = X.assign(city=X["city"].replace("Lima", "Unseen"), spare=1).iloc[:, ::-1]
    result, expected = shap_values(model, new), raw_prediction(model, new)
    assert result.values.shape == (len(X), 5, *expected.shape[1:])
    assert result.columns == list(X)
    np.testing.assert_allclose(totals(result), expected, atol=1e-12)


def test_fitted_trees_agree_with_the_definition(estimator, messy):
    X, y = messy
    model, table = estimator.fit(X, y, np.arange(len(y)) % 4)._read(X[:6])
    values = np.atleast_3d(shap_values(estimator, pl.from_pandas(X[:6])).values)
    for row, found in zip(np.column_stack(table.columns).tolist(), values, strict=True):
        expected = by_subsets(model.trees, row, len(model.offset), "weight" if model.is_mean else "rows")[0]
        np.testing.assert_allclose(found, expected / (model.n_trees if model.is_mean else 1), atol=1e-12)


@pytest.mark.parametrize("kind", [soop.GradientBoostingClassifier, soop.AdaBoostClassifier])
def test_the_base_of_boosting_is_the_mean_over_its_training_rows(kind, messy):
    X, y = messy
    model = kind(n_estimators=20).fit(X, y)
    np.testing.assert_allclose(shap_values(model, X).base_values[0], model.decision_function(X).mean(axis=0))


def test_the_base_of_a_forest_counts_draws_and_weights(messy):
    X, y = messy
    weights = 1.0 + 5 * (y == 2)
    model = soop.RandomForestRegressor(**FEW).fit(X, y, weights)
    means = [np.average(y[rows], weights=weights[rows]) for rows in model.estimators_samples_]
    assert shap_values(model, X).base_values[0] == pytest.approx(np.mean(means), rel=1e-5)


def test_quantiles_are_explained_before_they_are_sorted(messy):
    X, y = messy
    model = soop.GradientBoostingRegressor(**BOOSTED, loss="quantile", quantile=[0.2, 0.8]).fit(X, y + X["code"])
    result = shap_values(model, X)
    assert result.outputs == [0.2, 0.8]
    np.testing.assert_allclose(np.sort(totals(result)), model.predict(X))


def test_a_frozen_member_is_credited_by_its_own_columns_and_classes(messy):
    X, y = messy
    frozen = soop.DecisionTreeClassifier().fit(X[["city", "size"]][y > 0], y[y > 0])
    vote = soop.VotingClassifier([("a", FrozenEstimator(frozen))], voting="soft").fit(X, y)
    expected = np.zeros((len(X), 5, 3))
    expected[:, [1, 0], 1:] = shap_values(frozen, X).values
    np.testing.assert_array_equal(shap_values(vote, X).values, expected)


def test_columns_of_an_array_that_a_member_drew_twice_are_summed():
    X = np.random.default_rng(0).normal(size=(80, 3))
    model = soop.BaggingRegressor(soop.ExtraTreesRegressor(**FEW), **FEW, bootstrap_features=True).fit(X, X[:, 1])
    result = shap_values(model, X)
    assert result.importances.argmax() == 1
    np.testing.assert_allclose(totals(result), model.predict(X))


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (soop.AdaBoostRegressor(**FEW), "AdaBoostRegressor is not"),
        (soop.VotingClassifier([("a", TREE)]), "VotingClassifier is not"),
        (soop.StackingRegressor([("a", BOOSTER)], cv=2), "StackingRegressor is not"),
        (soop.VotingRegressor([("a", BOOSTER), ("line", Ridge())]), "'line'.* is a Ridge"),
        (soop.VotingClassifier([("a", soop.GradientBoostingClassifier(**FEW))], voting="soft"), "softmax link"),
    ],
)
def test_what_is_no_sum_of_trees_is_refused(model, cause, messy):
    X, y = messy[0][["code"]], messy[1]
    with pytest.raises(NotFittedError):
        shap_values(model, X)
    with pytest.raises(TypeError, match=f"{cause}.*permutation_importance"):
        shap_values(model.fit(X, y), X)


def test_the_result_prints_converts_and_draws(estimator, messy):
    X, y = messy
    result = shap_values(estimator.fit(X, y), X)
    assert repr(result).splitlines()[2].split()[0] == X.columns[result.importances.argmax()]
    name, values = ("city", result.values) if result.values.ndim == 2 else ("city: 2", result.values[:, :, 2])
    np.testing.assert_array_equal(result.to_frame()[name], values[:, 1])
    ax = Figure().subplots()
    assert result.plot(ax) is ax
    assert {label.get_text() for label in ax.get_yticklabels()} == set(X)
    output = 2 if result.outputs else None
    last = result.plot(Figure().subplots(), row=-1, output=output, max_columns=2).patches[-1]
    assert last.get_x() + last.get_width() == pytest.approx(totals(result)[-1].flat[-1])
    with pytest.raises(ValueError, match="no output 'other'"):
        result.plot(output="other")
    with pytest.raises(ValueError, match="from -120 to 119"):
        result.plot(row=120)


def test_the_shap_package_draws_the_result_with_its_levels(messy):
    import shap
    from matplotlib import pyplot

    X, y = messy
    model = soop.RandomForestClassifier(**FEW).fit(X, np.array(["a", "b", "c"])[y])
    result = shap_values(model, X.assign(city="Unseen"))
    explanation = result.to_shap()[:, :, "b"]
    np.testing.assert_array_equal(explanation.values, result.values[:, :, 1])
    pyplot.switch_backend("agg")
    for draw, part, label in [
        (shap.plots.beeswarm, explanation, "city"),
        (shap.plots.bar, explanation, "city"),
        (shap.plots.waterfall, explanation[0], "Unseen = city"),
    ]:
        draw(part, show=False)
        assert label in [each.get_text() for each in pyplot.gcf().axes[0].get_yticklabels()]
        pyplot.close("all")
