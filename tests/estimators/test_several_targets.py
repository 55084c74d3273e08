"""Trees and forests of several targets, from the fit to files and explanations."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import sklearn.tree
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.metrics import r2_score

import soop

rng = np.random.default_rng(0)
X = pd.DataFrame({"a": rng.normal(size=300), "b": rng.normal(size=300), "town": rng.choice(list("pqrstu"), 300)})
NUMBERS = pd.DataFrame({"u": X.a + rng.normal(size=300) / 3, "v": X.b + 3 * X.town.isin(list("prt"))})
LABELS = pd.DataFrame({"sign": np.where(NUMBERS.u > 0, "up", "down"), "grade": np.digitize(NUMBERS.v, [0, 3])})
MODELS = [
    soop.DecisionTreeRegressor(max_depth=5),
    soop.DecisionTreeClassifier(max_depth=5, class_weight=[{"up": 2}, {0: 3}]),
    soop.RandomForestRegressor(),
    soop.RandomForestClassifier(class_weight="balanced_subsample"),
    soop.ExtraTreesClassifier(20, voting="hard", min_samples_leaf=3),
    soop.BaggingRegressor(n_estimators=20),
]


def targets_of(model):
    return LABELS if is_classifier(model) else NUMBERS


def outputs_of(model):
    return np.hstack(model.predict_proba(X)) if is_classifier(model) else model.predict(X)


@pytest.fixture(scope="module", params=MODELS, ids=lambda model: type(model).__name__)
def model(request):
    return clone(request.param).set_params(random_state=0).fit(X, targets_of(request.param))


def test_shapes_and_fit(model):
    assert model.n_outputs_ == 2
    if is_classifier(model):
        assert [own.tolist() for own in model.classes_] == [["down", "up"], [0, 1, 2]]
        assert model.n_classes_ == [own.shape[1] for own in model.predict_log_proba(X)] == [2, 3]
        assert_allclose([own.sum(axis=1) for own in model.predict_proba(X)], 1)
        assert (model.predict(X) == LABELS).mean().min() > 0.85
    else:
        assert model.score(X, NUMBERS) > 0.85
    if hasattr(model, "estimators_"):
        assert_allclose(np.mean([outputs_of(member) for member in model.estimators_], axis=0), outputs_of(model))


def test_any_form_of_y_and_any_threads_give_the_same_model(model):
    y = targets_of(model)
    for form in (y.to_numpy(), y.to_numpy().tolist(), pl.DataFrame(y.to_dict("list"))):
        assert_array_equal(outputs_of(clone(model).set_params(n_jobs=1).fit(X, form)), outputs_of(model))


def test_files_and_shap_values(model, tmp_path):
    model.save(tmp_path / "model")
    assert_array_equal(soop.load(tmp_path / "model").predict(X), model.predict(X))
    model.to_onnx(tmp_path / "model.onnx")  # which compares the graph's outputs with the model's
    shap = soop.inspection.shap_values(model, X)
    assert_allclose(shap.values.sum(axis=1) + shap.base_values, outputs_of(model), atol=1e-6)
    assert shap.outputs[1] == (("sign", "up") if is_classifier(model) else "v")


@pytest.mark.parametrize("kind", [soop.RandomForestRegressor, soop.RandomForestClassifier])
def test_out_of_bag_results_are_those_of_the_members(kind):
    forest, weights = kind(30, min_samples_leaf=3, random_state=0), np.arange(300) > 9
    y = targets_of(forest)
    forest.fit(X, y, weights)
    is_out = np.array([~np.isin(np.arange(300), rows) for rows in forest.estimators_samples_])
    ballots = np.array([outputs_of(member) for member in forest.estimators_])
    means, first = (ballots * is_out[..., None]).sum(axis=0) / is_out.sum(axis=0)[:, None], is_out[0] & weights
    own = forest.estimators_[0].predict(X)
    if is_classifier(forest):
        assert_allclose(
            np.hstack([forest.oob_decision_function_[:, :2, 0], forest.oob_decision_function_[..., 1]]), means
        )
        are_right = ((means[:, 1] > means[:, 0]) == (y.sign == "up")) & (means[:, 2:].argmax(axis=1) == y.grade)
        assert_allclose([forest.oob_score_, 1 - forest.oob_curve_[-1]], are_right[weights].mean())
        assert_allclose(forest.estimators_oob_errors_[0], (own != y).any(axis=1)[first].mean())
    else:
        assert_allclose(forest.oob_prediction_, means)
        assert_allclose(forest.oob_score_, r2_score(y[weights], means[weights]))
        assert_allclose(forest.oob_curve_[-1], np.square(y - means)[weights].to_numpy().mean())
        assert_allclose(forest.estimators_oob_errors_[0], np.square(y - own)[first].to_numpy().mean())


def test_levels_are_ordered_by_the_target_that_they_move():
    tree = soop.DecisionTreeRegressor(max_depth=1, random_state=0).fit(X, NUMBERS)
    assert "town in {p, r, t}" in soop.export_text(tree)


@pytest.mark.parametrize("class_weight", ["balanced", [{0: 1, 1: 4}, {0: 2, 1: 1, 2: 3}]])
def test_class_weights_are_those_of_scikit_learn(class_weight):
    table, y = X[["a", "b"]], LABELS.assign(sign=(NUMBERS.u > 1) * 1)
    ours, theirs = (
        library.DecisionTreeClassifier(max_depth=2, class_weight=class_weight).fit(table, y).tree_.value[0]
        for library in (soop, sklearn.tree)
    )
    assert_allclose(ours, theirs, atol=1e-6)
    if class_weight == "balanced":
        forest = soop.ExtraTreesClassifier(1, class_weight="balanced_subsample").fit(table, y)
        assert_allclose(forest.estimators_[0].tree_.value[0], theirs, atol=1e-6)


@pytest.mark.parametrize("kind", [soop.RandomForestRegressor, soop.RandomForestClassifier])
def test_what_needs_one_target_says_so(kind, tmp_path):
    forest = kind(5)
    y, table, inspection = targets_of(forest), X[["a", "b"]], soop.inspection
    forest.fit(table, y)
    scorers = [soop.evaluate, type(forest).calibrate, inspection.oob_importance, inspection.permutation_importance]
    for function in [*scorers, inspection.diversity, soop.plot.learning_curve, soop.plot.decision_boundary]:
        with pytest.raises(ValueError, match="needs a model of one target"):
            function(forest, table, y.iloc[:, 1])
    methods = ["predict_set"] if is_classifier(forest) else ["predict_interval", "predict_quantiles"]
    for ask in [
        *(lambda name=name: getattr(forest, name)(table) for name in methods),
        lambda: soop.report(forest, table, y, tmp_path / "report.html"),
        lambda: soop.plot.tree(forest),
        lambda: inspection.partial_dependence(forest, table, "a"),
    ]:
        with pytest.raises(ValueError, match="needs a model of one target"):
            ask()
    for family in ("Voting", "Stacking"):
        composite = getattr(soop, kind.__name__.replace("RandomForest", family))([("old", FrozenEstimator(forest))])
        with pytest.raises(ValueError, match=r"one target|one value"):
            composite.fit(table, y.iloc[:, 1]).predict(table)


@pytest.mark.parametrize(
    ("estimator", "y", "words"),
    [
        (soop.GradientBoostingRegressor(), NUMBERS, "random forests"),
        (soop.AdaBoostClassifier(), LABELS, "random forests"),
        (soop.DecisionTreeRegressor(), NUMBERS.assign(v=np.nan), r"y\['v'\] contains NaN"),
        (soop.DecisionTreeRegressor(monotonic_cst={"a": 1}), NUMBERS, "needs one target"),
        (soop.DecisionTreeClassifier(class_weight={"up": 2, "down": 1}), LABELS, "list of as many dicts"),
        (soop.DecisionTreeClassifier(class_weight=[{"up": 2}]), LABELS.sign, "one dict"),
        (soop.RandomForestClassifier(bootstrap="balanced"), LABELS, "one column of labels"),
    ],
)
def test_refusals(estimator, y, words):
    with pytest.raises(ValueError, match=words):
        estimator.fit(X, y)


@pytest.mark.parametrize("model", MODELS[:2], ids=["numbers", "labels"])
def test_a_file_gets_a_column_for_each_target(model, tmp_path):
    model, path, output = clone(model).fit(X, targets_of(model)), tmp_path / "in.csv", tmp_path / "out.csv"
    X.to_csv(path, index=False)
    soop.predict_file(model, path, output, probabilities=is_classifier(model))
    written = pd.read_csv(output)
    compare = assert_array_equal if is_classifier(model) else assert_allclose
    compare(written[[f"prediction_{name}" for name in targets_of(model)]], model.predict(X))
    if is_classifier(model):
        assert_allclose(written["probability_grade_2"], model.predict_proba(X)[1][:, 2])
    assert soop.describe(model).task == ("classification" if is_classifier(model) else "regression")
    for options in ({"reasons": 1}, {"interval": 0.9}):
        with pytest.raises(ValueError, match="needs a model of one target"):
            soop.predict_file(model, path, output, **options)
