"""Fitting again, copying, and working inside scikit-learn's tools."""

import copy
import pickle

import joblib
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import soop


def test_an_unfitted_model_says_so(estimator, messy, tmp_path):
    for method, argument in (("predict", messy[0]), ("apply", messy[0]), ("save", tmp_path / "model")):
        with pytest.raises(NotFittedError, match="Call fit"):
            getattr(estimator, method)(argument)
    assert not any(hasattr(estimator, name) for name in ("feature_importances_", "estimators_", "tree_", "classes_"))


def test_a_failed_refit_leaves_the_old_model(estimator, outputs, messy):
    X, y = messy
    expected, before = outputs(estimator.fit(X, y), X), dict(vars(estimator))
    with pytest.raises(TypeError, match="column 'last'"):
        estimator.fit(X.assign(last=[[]] * len(X)), y > 0)
    assert vars(estimator).keys() == before.keys()
    assert all(getattr(estimator, name) is value for name, value in before.items())
    assert_array_equal(outputs(estimator, X), expected)


def test_a_refit_forgets_the_first_fit(estimator, outputs, messy):
    X, y = messy
    view = "tree_" if hasattr(estimator.fit(X, y), "tree_") else "estimators_"
    old_view, numbers = getattr(estimator, view), X[["code", "size"]].to_numpy()
    estimator.fit(numbers, y > 0)
    assert estimator.n_features_in_ == 2
    assert not hasattr(estimator, "feature_names_in_")
    assert getattr(estimator, view) is not old_view
    assert_array_equal(outputs(estimator, numbers), outputs(clone(estimator).fit(numbers, y > 0), numbers))


def test_a_prediction_that_a_refit_interrupts_uses_one_model_throughout():
    X, y = [[1], [2]], ["b", "c"]
    model = soop.DecisionTreeClassifier().fit(X, y)

    class Interrupted:
        """Does what another thread might while the table is being read."""

        def __array__(self, dtype=None, copy=None):
            model.fit([[0], *X], ["a", *y])
            return np.array(X)

    assert model.predict(Interrupted()).tolist() == y


def test_a_refit_drops_out_of_bag_results(messy):
    forest = soop.RandomForestRegressor(40, oob_score=True, random_state=0).fit(*messy)
    assert forest.oob_score_ > 0.5
    forest.set_params(oob_score=False).fit(*messy)
    assert not hasattr(forest, "oob_score_")
    assert not hasattr(forest, "oob_prediction_")


def test_copies_predict_the_same(estimator, outputs, messy, tmp_path):
    X, y = messy
    expected = outputs(estimator.fit(X, y), X)
    joblib.dump(estimator, tmp_path / "model")
    for copied in (
        pickle.loads(pickle.dumps(estimator)),
        copy.deepcopy(estimator),
        joblib.load(tmp_path / "model", mmap_mode="r"),
        clone(estimator).fit(X, y),
    ):
        assert_array_equal(outputs(copied, X), expected)
        assert_array_equal(copied.apply(X), estimator.apply(X))


def test_using_a_model_does_not_swell_its_pickle(estimator, messy):
    size = len(pickle.dumps(estimator.fit(*messy)))
    estimator.predict(messy[0]), getattr(estimator, "tree_", None), getattr(estimator, "estimators_", None)
    assert len(pickle.dumps(estimator)) == size


def test_a_grid_search_over_a_pipeline_takes_a_raw_frame(estimator, messy):
    pipeline = make_pipeline(FunctionTransformer(lambda X: X.drop(columns="code")), estimator)
    depth = f"{pipeline.steps[-1][0]}__max_depth"
    search = GridSearchCV(pipeline, {depth: [1, 4]}, cv=2, error_score="raise").fit(*messy)
    assert search.best_params_ == {depth: 4}
    assert search.best_estimator_[-1].feature_names_in_.tolist() == ["size", "city", "day", "member"]


@pytest.mark.parametrize("seeded", [int, np.int64, np.random.RandomState, np.random.default_rng])
def test_the_seed_decides_the_model(messy, seeded):
    first, again, other = (
        soop.RandomForestRegressor(3, random_state=seeded(seed)).fit(*messy).predict(messy[0]) for seed in (1, 1, 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()
