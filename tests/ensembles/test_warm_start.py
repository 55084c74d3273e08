"""A warm start gives the model of one larger fit, and claims nothing that it cannot know."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge

import soop
from soop._data.sparse import SparseTable
from tests.reference.tables import make_table


def mean_log_probability(model, X, y, sample_weight=None):
    """Unlike scikit-learn's scorer, it takes rows that lack a class."""
    return np.average(np.log(model.predict_proba(X)[np.arange(len(y)), y]), weights=sample_weight)


SHALLOW = soop.DecisionTreeClassifier(max_depth=2, class_weight="balanced")
FORESTS = [
    soop.RandomForestClassifier(),
    soop.RandomForestRegressor(max_samples=0.7),
    soop.ExtraTreesClassifier(),
    soop.BaggingRegressor(max_features=0.6),
    soop.BaggingClassifier(SHALLOW, max_features=0.6),
]
ADABOOSTS = [soop.AdaBoostClassifier(), soop.AdaBoostRegressor(), soop.AdaBoostClassifier(SHALLOW)]
BOOSTERS = [
    soop.GradientBoostingClassifier(subsample=0.7, max_features=0.5),
    soop.GradientBoostingRegressor(loss="huber", splitter="random"),
    soop.GradientBoostingRegressor(loss="poisson", l2_regularization=2.0),
    soop.GradientBoostingRegressor(loss="quantile", quantile=[0.2, 0.8]),
    soop.GradientBoostingRegressor(loss=lambda y, score: (score - y, 1.0)),
    soop.GradientBoostingClassifier(n_iter_no_change=20, scoring=mean_log_probability, validation_fraction=0.3),
]
CURVES = ("oob_curve_", "oob_score_", "oob_prediction_", "oob_decision_function_", "oob_improvement_", "train_score_")
every_ensemble = pytest.mark.parametrize("model", FORESTS + ADABOOSTS + BOOSTERS, ids=lambda each: type(each).__name__)


def sized(model, n_estimators):
    return clone(model).set_params(n_estimators=n_estimators, random_state=1, warm_start=True)


@every_ensemble
@pytest.mark.parametrize("through_a_file", [False, True])
def test_two_fits_give_the_model_of_one(model, through_a_file, messy, outputs, tmp_path):
    X, y = messy
    y = np.minimum(y, 1) if through_a_file and is_classifier(model) else y
    weights = np.random.default_rng(0).integers(0, 4, len(y)) if through_a_file else None
    whole, warm = sized(model, 9).fit(X, y, weights), sized(model, 4).fit(X, y, weights)
    if through_a_file:
        warm.save(tmp_path / "model.soop")
        warm = soop.load(tmp_path / "model.soop").set_params(**model.get_params(deep=False) | {"warm_start": True})
    warm.set_params(n_estimators=9, random_state=2).fit(X[X.columns[::-1]].assign(extra=1), y, weights)
    tolerance = 1e-9 if model in BOOSTERS else 0
    assert_allclose(outputs(warm, X), outputs(whole, X), rtol=tolerance)
    for name in (*CURVES, "validation_score_", "estimator_weights_", "n_estimators_", "feature_importances_"):
        assert_allclose(getattr(warm, name, 0), getattr(whole, name, 0), rtol=1e3 * tolerance, err_msg=name)
    assert len(warm.estimators_) == len(whole.estimators_)
    if whole._fitted.calibration:
        assert_allclose(warm._fitted.calibration.scores, whole._fitted.calibration.scores, rtol=tolerance)


@pytest.mark.parametrize(
    "model",
    [soop.BaggingRegressor(Ridge()), soop.AdaBoostClassifier(LogisticRegression())],
    ids=["bagging", "adaboost"],
)
def test_foreign_members_are_kept_and_not_fitted_again(model, outputs):
    X, y, _ = make_table(200, 4, 2)
    warm = sized(model, 2).fit(X, y)
    first = warm.estimators_[0]
    warm.set_params(n_estimators=4).fit(X, y)
    assert warm.estimators_[0] is first
    assert_array_equal(outputs(warm, X), outputs(sized(model, 4).fit(X, y), X))
    with pytest.raises(ValueError, match="cannot mix"):
        warm.set_params(estimator=None, n_estimators=5).fit(X, y)


@every_ensemble
def test_fewer_members_are_an_error_and_as_many_a_warning(model, messy, outputs):
    X, y = messy
    warm = sized(model, 4).fit(X, y)
    before = outputs(warm, X)
    with pytest.raises(ValueError, match="n_estimators=3 must be larger or equal to the 4"):
        warm.set_params(n_estimators=3).fit(X, y)
    for rows in (slice(None), slice(60)):
        with pytest.warns(UserWarning, match="without increasing n_estimators"):
            warm.set_params(n_estimators=4).fit(X[rows], y[rows])
        assert_array_equal(outputs(warm, X), before)


@every_ensemble
def test_new_data_adds_members_and_ends_out_of_bag_results(model, messy, outputs, tmp_path):
    X, y = messy
    old, new = (X[:60], y[:60]), (X[60:][y[60:] < 2].replace({"Lima": "Quito"}), y[60:][y[60:] < 2])
    warm = sized(model, 3).fit(*old)
    before, schema = outputs(warm, X), warm._fitted.schema
    warm.set_params(n_estimators=6).fit(*new).save(tmp_path / "model.soop")
    assert not np.allclose(outputs(warm, X), before)
    warm = soop.load(tmp_path / "model.soop")
    assert warm._fitted.schema == schema and outputs(warm, X).shape == before.shape
    for name in ("oob_curve_", "oob_prediction_", "oob_decision_function_", "estimators_samples_"):
        assert not hasattr(warm, name)
    with pytest.raises(ValueError, match="calibrate"):
        (warm.predict_set if is_classifier(warm) else warm.predict_interval)(X)
    assert warm._is_training_data(*old) and warm._is_training_data(*new) and not warm._is_training_data(X, y)


def test_a_forest_on_other_data_or_bags_says_what_it_lacks(messy, tmp_path):
    X, y = messy
    forest = sized(soop.RandomForestRegressor(), 20).fit(X, y)
    with pytest.warns(UserWarning, match="no out-of-bag results"):
        forest.set_params(n_estimators=25, max_samples=0.5, oob_score=True).fit(X, y)
    forest.set_params(n_estimators=30, oob_score="auto").fit(X, y)
    assert not hasattr(forest, "oob_score_")
    with pytest.raises(ValueError, match="warm_start"):
        soop.inspection.oob_importance(forest, X, y)
    assert not soop.inspection.diversity(forest, X, y).is_out_of_bag
    assert soop.evaluate(forest, X, y).is_training_score


def test_out_of_bag_results_can_be_asked_for_later(messy):
    forest = sized(soop.RandomForestClassifier(oob_score=False), 30).fit(*messy)
    with pytest.warns(UserWarning, match="without increasing"):
        forest.set_params(oob_score=True).fit(*messy)
    assert forest.oob_score_ == clone(forest).fit(*messy).oob_score_


@pytest.mark.parametrize("model", [FORESTS[0], FORESTS[-1], ADABOOSTS[0], BOOSTERS[0]])
def test_an_unseen_class_is_refused(model, messy):
    X, y = messy
    warm = sized(model, 2).fit(X, np.minimum(y, 1))
    with pytest.raises(ValueError, match="label 2, which the earlier fit"):
        warm.set_params(n_estimators=3).fit(X, y)


def test_a_forest_keeps_what_auto_chose():
    X, y, _ = make_table(200, 6)
    warm = sized(soop.RandomForestRegressor(), "auto").fit(X, y + np.random.default_rng(0).normal(0, 3, 200))
    chosen = {"max_features": warm.max_features_, "min_samples_leaf": warm.min_samples_leaf_}
    assert chosen["min_samples_leaf"] > 1
    warm.set_params(n_estimators=warm.n_estimators_ + 5).fit(X, y)
    whole = clone(warm).set_params(**chosen).fit(X, y)
    assert_array_equal(warm.estimators_[-1].predict(X), whole.estimators_[-1].predict(X))


def test_a_committee_goes_on_in_its_folds(messy):
    X, y = messy
    whole = sized(soop.GradientBoostingRegressor(), "auto").fit(X, y)
    warm = clone(whole).fit(X, y, callbacks=[lambda done: done.number == 5])
    assert warm.n_estimators_ == 5 and warm.n_trees_per_iteration_ == 8
    with pytest.raises(ValueError, match="fitted in folds"):
        warm.set_params(n_estimators=whole.n_estimators_).fit(X, y, X_val=X, y_val=y)
    warm.fit(X, y)
    assert_allclose(warm.predict(X), whole.predict(X), atol=1e-9)
    assert_allclose(warm.oob_prediction_, whole.oob_prediction_, atol=1e-9)
    assert_allclose(warm.validation_score_, whole.validation_score_[: whole.n_estimators_ + 1])
    warm.set_params(n_estimators=warm.n_estimators_ + 1).fit(X, y, groups=np.arange(len(y)) // 2)
    assert not hasattr(warm, "oob_prediction_")


def test_rows_that_a_refit_trained_on_are_not_held_out_again(messy):
    warm = sized(soop.GradientBoostingRegressor(validation_fraction=0.2), "auto").fit(*messy)
    warm.set_params(n_estimators=warm.n_estimators_ + 3, early_stopping=True).fit(*messy)
    assert not hasattr(warm, "oob_prediction_")


def test_boosting_that_has_stopped_stays_stopped():
    X, y, _ = make_table(200)
    warm = sized(soop.GradientBoostingRegressor(learning_rate=0.8, n_iter_no_change=5), 100).fit(X, y)
    before = warm.predict(X), warm.validation_score_
    warm.set_params(n_estimators=200).fit(X, y)
    assert_array_equal(warm.predict(X), before[0])
    assert_allclose(warm.validation_score_, before[1])


def test_curves_do_not_run_across_different_rows():
    X, y, _ = make_table(200)
    warm = sized(soop.GradientBoostingRegressor(), 3).fit(X[:100], y[:100])
    warm.set_params(n_estimators=5).fit(X[100:], y[100:], X_val=X, y_val=y)
    assert np.isnan(warm.curves_["train"]).tolist() == [True] * 3 + [False] * 2
    assert warm.train_score_[-1] == pytest.approx(np.mean((warm.predict(X[100:]) - y[100:]) ** 2))
    assert len(warm.validation_score_) == 6


def test_boosting_needs_its_init_score_and_its_link_again():
    X, y, offsets = make_table(200)
    whole, warm = (sized(soop.GradientBoostingRegressor(), size).fit(X, y, init_score=offsets) for size in (6, 3))
    with pytest.raises(ValueError, match="had an init_score"):
        warm.set_params(n_estimators=6).fit(X, y)
    assert_allclose(warm.fit(X, y, init_score=offsets).predict(X), whole.predict(X))
    with pytest.raises(ValueError, match="under a loss"):
        warm.set_params(n_estimators=7, loss="poisson").fit(X, abs(y), init_score=offsets)


def test_later_trees_follow_changed_parameters():
    X, y, _ = make_table(300)
    warm = sized(soop.GradientBoostingRegressor(max_depth=1), 2).fit(X, y)
    warm.set_params(n_estimators=3, max_depth=3).fit(X, y)
    assert [tree.get_depth() for tree in warm.estimators_[:, 0]] == [1, 1, 3]


def test_crowded_categories_go_on_where_they_were():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=9000), "b": rng.normal(size=9000), "id": rng.integers(0, 300, 9000)})
    y = X["b"] * (X["id"] % 2 - 0.5) + X["a"]
    whole, warm = (sized(soop.GradientBoostingRegressor(categorical_features=["id"]), n).fit(X, y) for n in (6, 3))
    assert_allclose(warm.set_params(n_estimators=6).fit(X, y).predict(X), whole.predict(X))


def test_adaboost_that_made_no_mistake_has_ended():
    X = np.arange(20.0)[:, None]
    warm = sized(soop.AdaBoostClassifier(), 3).fit(X, X[:, 0] > 5)
    assert len(warm.set_params(n_estimators=6).fit(X, X[:, 0] > 5).estimators_) == 1


@pytest.mark.parametrize("model", [FORESTS[0], ADABOOSTS[0], BOOSTERS[0]])
def test_a_sparse_table_and_other_threads_change_nothing(model, monkeypatch):
    monkeypatch.setattr(SparseTable, "is_mostly_zeros", True)
    X, y, _ = make_table(300, 6, 3)
    X[X < 0.5] = 0
    warm = sized(model, 3).set_params(n_jobs=1).fit(X, y)
    warm.set_params(n_estimators=6, n_jobs=2).fit(sparse.csr_array(X), y)
    assert_allclose(warm.predict_proba(X), sized(model, 6).fit(X, y).predict_proba(X), rtol=1e-12)


@pytest.mark.parametrize("n_estimators", [8, "auto"])
def test_a_ranker_goes_on_after_a_callback_stopped_it(n_estimators):
    X, y, _ = make_table(600, 4, 3)
    qid = np.arange(600) // 6
    whole = sized(soop.GradientBoostingRanker(subsample=0.8), n_estimators).fit(X, y, qid=qid)
    warm = clone(whole).fit(X, y, qid=qid, callbacks=[lambda done: done.number == 1])
    assert warm.n_estimators_ == 1 < whole.n_estimators_
    warm.set_params(n_estimators=whole.n_estimators_).fit(X, y, qid=qid)
    assert_allclose(warm.predict(X), whole.predict(X), atol=1e-9)
