"""The views of a fitted model agree with its predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import soop


def test_the_forms_of_a_classifiers_prediction_agree(classifier, messy):
    X, y = messy
    probabilities = classifier.fit(X, np.array(["c", "a", "b"])[y]).predict_proba(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert_allclose(np.exp(classifier.predict_log_proba(X)), probabilities)
    assert_array_equal(classifier.predict(X), np.array(["a", "b", "c"])[probabilities.argmax(axis=1)])


def test_importances_find_the_columns_that_matter(estimator, messy):
    X, y = messy
    estimator.set_params(max_features=None).fit(X.assign(constant=1), y)
    assert estimator.feature_importances_.sum() == pytest.approx(1)
    assert set(estimator.feature_names_in_[estimator.feature_importances_.argsort()[-2:]]) == {"size", "city"}
    assert estimator.split_counts_[-1] == estimator.feature_importances_[-1] == 0


@pytest.mark.parametrize("tree_class", [soop.DecisionTreeClassifier, soop.DecisionTreeRegressor])
def test_walking_tree_by_hand_gives_apply_and_predict(tree_class, messy, outputs):
    X, y = messy[0][["size", "code"]].to_numpy(), messy[1]
    model = tree_class(max_depth=3).fit(X, y)
    tree = model.tree_

    def leaf_of(row, node=0):
        if tree.children_left[node] < 0:
            return node
        value = row[tree.feature[node]]
        goes_left = tree.missing_go_to_left[node] if np.isnan(value) else value <= tree.threshold[node]
        return leaf_of(row, (tree.children_left if goes_left else tree.children_right)[node])

    leaves = [leaf_of(row) for row in X]
    assert_array_equal(model.apply(X), leaves)
    assert_allclose(tree.value[leaves].squeeze(), outputs(model, X))
    assert_allclose(tree.value[0].squeeze(), outputs(model, X).mean(axis=0))
    assert_array_equal(tree.n_node_samples[leaves], np.bincount(leaves)[leaves])
    assert_array_equal(model.split_counts_, np.bincount(tree.feature[tree.feature >= 0], minlength=2))
    assert (model.get_depth(), model.get_n_leaves()) == (3, len(set(leaves)))


@pytest.mark.parametrize("forest_class", [soop.RandomForestClassifier, soop.RandomForestRegressor])
def test_a_forest_is_the_mean_of_its_members(forest_class, messy, outputs):
    X, y = messy
    forest = forest_class(5, max_depth=3, random_state=0).fit(X, y)
    assert_allclose(np.mean([outputs(tree, X) for tree in forest.estimators_], axis=0), outputs(forest, X), atol=1e-12)
    assert_array_equal(np.transpose([tree.apply(X) for tree in forest.estimators_]), forest.apply(X))


def test_each_member_was_grown_on_its_sample(messy):
    X, y = messy
    forest = soop.RandomForestRegressor(3, max_samples=50, random_state=0).fit(X, y, X.index % 2)
    for tree, rows in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        assert len(rows) == 50
        assert (rows % 2 == 1).all()
        assert tree.tree_.value[0, 0, 0] == pytest.approx(y[rows].mean())


@pytest.mark.parametrize(
    ("boosting_class", "method"),
    [(soop.GradientBoostingRegressor, "predict")]
    + [(soop.GradientBoostingClassifier, method) for method in ("predict", "predict_proba", "decision_function")],
)
@pytest.mark.parametrize("n_classes", [2, 3])
def test_each_stage_is_the_model_of_that_many_rounds(boosting_class, method, n_classes, messy):
    X, y = messy[0], messy[1] % n_classes
    model = boosting_class(n_estimators=3, learning_rate=0.5, random_state=0).fit(X, y)
    stages = list(getattr(model, f"staged_{method}")(X))
    shorter = [getattr(clone(model).set_params(n_estimators=n).fit(X, y), method)(X) for n in (1, 2, 3)]
    assert_allclose(stages, shorter, atol=1e-12)


@pytest.mark.parametrize(("n_classes", "n_outputs"), [(2, 1), (3, 3)])
def test_a_boosting_round_adds_its_members_shrunken_steps(n_classes, n_outputs, messy):
    X, y = messy[0], messy[1] % n_classes
    model = soop.GradientBoostingClassifier(n_estimators=2, learning_rate=0.5).fit(X, y)
    first, second = model.staged_decision_function(X)
    steps = np.transpose([tree.predict(X) for tree in model.estimators_[1]])
    assert model.estimators_.shape == (2, n_outputs)
    assert_allclose(0.5 * steps.squeeze(), second - first, atol=1e-12)
    assert_array_equal(model.apply(X)[:, 1, -1], model.estimators_[1, -1].apply(X))


def test_members_do_not_depend_on_parameters_set_after_the_fit(messy):
    first, second = (soop.GradientBoostingRegressor(n_estimators=1, random_state=0).fit(*messy) for _ in range(2))
    second.set_params(learning_rate=1.0)
    assert_array_equal(second.estimators_[0, 0].predict(messy[0]), first.estimators_[0, 0].predict(messy[0]))
