"""What code written for scikit-learn expects of trees and ensembles."""

import numpy as np
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import ensemble
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge, RidgeClassifier
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier

import soop

X = np.random.default_rng(0).normal(size=(90, 3)).astype(np.float32).astype(np.float64)
NUMBERS = np.column_stack([np.exp(X[:, 0]), np.abs(X[:, 1] + X[:, 2])])
FLAGS = (X > 0).astype(int)
GRADES = np.array(["a", "b", "c"])[np.digitize(X[:, 0], [-0.5, 0.5])]


class Plain(BaseEstimator):
    """It declares no kind."""

    def fit(self, X, y):
        self.format_, self.first_ = getattr(X, "format", None), y[0]

    def predict(self, X):
        return np.full(X.shape[0], self.first_)


def reloaded(model, folder):
    model.save(folder / "model.soop")
    return soop.load(folder / "model.soop")


@pytest.mark.parametrize("kind", [soop.RandomForestClassifier, soop.BaggingClassifier, soop.AdaBoostClassifier])
def test_an_ensemble_lists_its_members(kind):
    model = kind(n_estimators=3)
    assert model
    model.fit(X, GRADES)
    assert len(model) == 3
    assert [*model] == [model[0], *model[1:]] == model.estimators_


def test_the_structure_answers_as_scikit_learn_s():
    ours, theirs = (
        library.DecisionTreeRegressor(max_leaf_nodes=4).fit(X, NUMBERS[:, 1], NUMBERS[:, 0]).tree_
        for library in (soop, sklearn.tree)
    )
    rows = X.astype(np.float32)
    assert_allclose(ours.predict(rows), theirs.predict(rows), rtol=1e-5)
    assert_array_equal(ours.compute_node_depths()[ours.apply(rows)], theirs.compute_node_depths()[theirs.apply(rows)])
    assert_array_equal(ours.decision_path(rows).sum(axis=1), theirs.decision_path(rows).sum(axis=1))
    for normalize in (True, False):
        assert_allclose(*(each.compute_feature_importances(normalize) for each in (ours, theirs)), rtol=1e-4)
    with pytest.raises(ValueError, match="read-only"):
        ours.threshold[0] = 0


@pytest.mark.parametrize("criterion", ["squared_error", "poisson", "absolute_error"])
@pytest.mark.parametrize("y", [NUMBERS, NUMBERS[:, 0]], ids=["several", "one"])
def test_a_warm_start_gives_the_forest_of_one_fit(criterion, y, tmp_path):
    whole = soop.RandomForestRegressor(8, criterion=criterion, ccp_alpha=0.001, random_state=0).fit(X, y)
    part = reloaded(clone(whole).set_params(n_estimators=3, warm_start=True).fit(X, y), tmp_path)
    part.set_params(n_estimators=8).fit(X, y)
    assert_array_equal(part.predict(X), whole.predict(X))
    assert_array_equal(part.oob_prediction_, whole.oob_prediction_)


@pytest.mark.parametrize("form", ["csr", "csc"])
def test_a_base_of_no_declared_kind_gets_its_sparse_format(form):
    table = sparse.csr_array(X).asformat(form)
    bagging = soop.BaggingClassifier(Plain(), 2).fit(table, GRADES)
    assert [member.format_ for member in bagging] == [form, form]
    assert set(bagging.predict(table)) <= set(GRADES)
    stack = soop.StackingRegressor([("ridge", Ridge())], passthrough=True).fit(table, NUMBERS[:, 0])
    assert stack.transform(table).format == form


def test_a_base_of_the_wrong_kind_is_refused():
    with pytest.raises(ValueError, match="should be a classifier"):
        soop.BaggingClassifier(Ridge()).fit(X, GRADES)


def test_any_regressor_is_bagged_on_several_targets():
    bagging = soop.BaggingRegressor(Ridge(), 20, random_state=0).fit(X, NUMBERS)
    each = np.array([member.predict(X) for member in bagging])
    is_out = np.array([np.bincount(rows, minlength=len(X)) == 0 for rows in bagging.estimators_samples_])[:, :, None]
    assert_allclose(bagging.predict(X), each.mean(axis=0))
    assert_allclose(bagging.oob_prediction_, each.mean(axis=0, where=is_out), rtol=1e-5, atol=1e-6)
    assert_allclose(bagging.oob_curve_[-1], np.square(bagging.oob_prediction_ - NUMBERS).mean(), rtol=1e-5)


def test_bagged_forests_of_several_targets_are_saved_and_explained(tmp_path):
    bagging = soop.BaggingRegressor(soop.RandomForestRegressor(2), 2).fit(X, NUMBERS)
    assert_array_equal(reloaded(bagging, tmp_path).predict(X), bagging.predict(X))
    shap = soop.inspection.shap_values(bagging, X)
    assert_allclose(shap.values.sum(axis=1) + shap.base_values, bagging.predict(X), atol=1e-5)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize(
    ("member", "method", "y"),
    [
        (Ridge(), "auto", GRADES),
        (KNeighborsClassifier(), "auto", FLAGS),
        (KNeighborsClassifier(), "predict", FLAGS),
        (soop.DecisionTreeClassifier(max_depth=2, random_state=0), "auto", FLAGS),
        (MLPClassifier(3, max_iter=5, random_state=0), "auto", FLAGS),
        (RidgeClassifier(), "auto", FLAGS),
    ],
)
def test_stacks_of_regressors_or_of_several_targets_match_scikit_learn_s(member, method, y):
    ours, theirs = (
        library.StackingClassifier([("m", member)], KNeighborsClassifier(), cv=KFold(3), stack_method=method).fit(X, y)
        for library in (soop, ensemble)
    )
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.predict(X), theirs.predict(X))


@pytest.mark.parametrize("y", [GRADES, np.column_stack([GRADES, GRADES[::-1]])], ids=["one", "several"])
def test_a_mixed_stack_is_saved(y, tmp_path):
    members = [("classes", soop.RandomForestClassifier(20)), ("numbers", soop.RandomForestRegressor(20))]
    stack = soop.StackingClassifier(members, soop.DecisionTreeClassifier(), cv=2).fit(X, y)
    assert stack.predict(X).shape == y.shape
    assert_array_equal(reloaded(stack, tmp_path).predict_proba(X), stack.predict_proba(X))


@pytest.mark.parametrize("is_routing", [False, True])
def test_a_stack_hands_arguments_of_predict_to_its_final_model(is_routing):
    with sklearn.config_context(enable_metadata_routing=is_routing):
        final = BayesianRidge().set_predict_request(return_std=True) if is_routing else BayesianRidge()
        stack = soop.StackingRegressor([("ridge", Ridge())], final).fit(X, NUMBERS[:, 0])
        expected = stack.final_estimator_.predict(stack.transform(X), return_std=True)
        assert_array_equal(stack.predict(X, return_std=True), expected)


def test_prefit_members_are_kept_as_they_are():
    ridge = Ridge().fit(X, NUMBERS[:, 0])
    assert soop.StackingRegressor([("ridge", ridge)], cv="prefit").fit(X, NUMBERS[:, 0]).estimators_ == [ridge]


def test_a_vote_hands_weights_to_a_search():
    search, weights = GridSearchCV(LogisticRegression(), {"C": [1]}, cv=2), NUMBERS[:, 0]
    vote = soop.VotingClassifier([("search", search)]).fit(X, GRADES, weights)
    expected = clone(search).fit(X, GRADES, sample_weight=weights)
    assert_allclose(vote.estimators_[0].predict_proba(X), expected.predict_proba(X), atol=1e-8)
    assert_array_equal(vote.le_.inverse_transform(vote.transform(X)[:, 0]), vote.predict(X))


def test_unflattened_probabilities_have_no_names():
    vote = soop.VotingClassifier([("near", KNeighborsClassifier())], voting="soft", flatten_transform=False)
    with pytest.raises(ValueError, match="flatten_transform=True"):
        vote.fit(X, GRADES).get_feature_names_out()


def test_a_regressor_among_classifiers_is_no_voter():
    stack = soop.StackingClassifier([("ridge", Ridge()), ("near", KNeighborsClassifier())]).fit(X, GRADES)
    with pytest.raises(TypeError, match="casts no vote"):
        soop.inspection.diversity(stack, X, GRADES)


def test_gradient_boosting_lists_its_rounds():
    assert [len(trees) for trees in soop.GradientBoostingClassifier(n_estimators=2).fit(X, GRADES)] == [3, 3]
