"""Every composite takes raw tables and members of any kind, and fits into scikit-learn's tools."""

import pickle

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import soop
from tests.reference.tables import make_table

TREE = soop.DecisionTreeClassifier(max_depth=2, random_state=0)
FOREST = soop.RandomForestClassifier(3, max_depth=3, random_state=0)
FAMILIES = {
    "bagging": lambda member: soop.BaggingClassifier(member, 4, random_state=0),
    "adaboost": lambda member: soop.AdaBoostClassifier(member, n_estimators=3, random_state=0),
    "voting": lambda member: soop.VotingClassifier([("estimator", member)], voting="soft"),
    "stacking": lambda member: soop.StackingClassifier([("estimator", member)], cv=3),
}
LABELS = np.array(["low", "mid", "high"])


class NeedsNumbers(LogisticRegression):
    """As XGBoost's classifier does."""

    def fit(self, X, y, sample_weight=None):
        if np.unique(y).tolist() != list(range(len(np.unique(y)))):
            raise ValueError("Invalid classes")
        return super().fit(X, y, sample_weight)


@pytest.fixture(params=FAMILIES)
def around(request):
    """A function from a member to a composite of it."""
    return FAMILIES[request.param]


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas, pa.table], ids=["pandas", "polars", "arrow"])
@pytest.mark.parametrize("member", [TREE, FOREST], ids=["tree", "forest"])
def test_raw_frames_are_read_by_name(around, member, convert, messy):
    X, y = messy[0], LABELS[messy[1]]
    model = around(member).fit(convert(X), y)
    shuffled = convert(X.assign(extra="x").iloc[:, ::-1])
    assert_array_equal(model.predict_proba(shuffled), around(member).fit(X, y).predict_proba(X))
    assert model.score(shuffled, y) > 0.6
    with pytest.raises(ValueError, match="lacks columns"):
        model.predict(convert(X.drop(columns="city")))


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas], ids=["pandas", "polars"])
def test_pipeline_picks_its_columns_by_name(around, convert, messy):
    X = messy[0].fillna({"city": "Lima"})
    y, encode = X["city"] == "Oslo", make_column_transformer((OneHotEncoder(), ["city"]))
    model = around(make_pipeline(encode, LogisticRegression())).fit(convert(X), y)
    assert model.score(convert(X.assign(extra=1).iloc[:, ::-1]), y) == 1


@pytest.mark.parametrize("convert", [lambda X: X, pl.from_pandas, pa.table], ids=["pandas", "polars", "arrow"])
def test_columns_of_raw_frames_are_drawn_and_passed_through(convert, messy):
    X, y = messy
    bagging = soop.BaggingClassifier(FOREST, 3, max_features=4, bootstrap_features=True, random_state=0)
    model = soop.StackingClassifier([("bagging", bagging)], TREE, passthrough=True)
    expected = model.fit(X, y).predict_proba(X)
    assert_array_equal(model.fit(convert(X), y).predict_proba(convert(X.iloc[:, ::-1])), expected)


def test_texts_reach_a_pipeline(around):
    texts, y = ["good film", "bad film", "good book", "bad book"] * 10, ["+", "-"] * 20
    model = around(make_pipeline(CountVectorizer(), LogisticRegression())).fit(texts, y)
    assert model.predict(["bad", "good"]).tolist() == ["-", "+"]


def test_sparse_tables_reach_foreign_members(around):
    X, y, weights = make_table(100, 4, 3)
    model = around(LogisticRegression(tol=1e-9))
    dense = model.fit(X, y, weights).predict_proba(X)
    assert_allclose(model.fit(sparse.coo_array(X), y, weights).predict_proba(sparse.csc_matrix(X)), dense, atol=1e-5)


def test_member_that_needs_numbered_classes_gets_them(around):
    X, y, weights = make_table(100, 4, 3)
    model, plain = (around(kind()).fit(X, LABELS[y], weights) for kind in (NeedsNumbers, LogisticRegression))
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(X), plain.predict_proba(X))
    assert_array_equal(model.estimators_[0].predict(X), plain.estimators_[0].predict(X))


def test_members_own_error_is_not_hidden(around):
    with pytest.raises(ValueError, match="contains NaN"):
        around(LogisticRegression()).fit(*make_table(60, 4, 2, gaps=0.1)[:2])


@pytest.mark.parametrize("member", [TREE, LogisticRegression(tol=1e-9)])
def test_labels_of_weightless_rows_have_no_effect(around, member):
    X, y, weights = make_table(120, 4, 2)
    weights[::3] = 0
    flipped = np.where(weights, y, 1 - y)
    assert_allclose(*(around(member).fit(X, each, weights).predict_proba(X) for each in (y, flipped)))


@pytest.mark.parametrize("inner", FAMILIES)
@pytest.mark.parametrize("member", [TREE, KNeighborsClassifier(15)], ids=["tree", "without weights"])
def test_composites_nest(around, inner, member):
    X, y, _ = make_table(200, 3, 2)
    assert around(FAMILIES[inner](member)).fit(X[:150], LABELS[y[:150]]).score(X[150:], LABELS[y[150:]]) > 0.7


def test_grid_search_reaches_a_members_parameters(around):
    X = make_table(200)[0]
    search = GridSearchCV(around(TREE), {"estimator__min_samples_leaf": [45, 1]}, cv=2, error_score="raise")
    assert search.fit(X, X[:, 0] > 1.5).best_params_ == {"estimator__min_samples_leaf": 1}


@pytest.mark.parametrize("member", [TREE, FOREST, LogisticRegression()])
def test_results_survive_pickling_and_any_number_of_jobs(around, member):
    X, y, weights = make_table(200, 4, 3)
    model = around(member).set_params(n_jobs=1).fit(X, y, weights)
    for other in pickle.loads(pickle.dumps(model)), clone(model).set_params(n_jobs=2).fit(X, y, weights):
        assert_array_equal(other.predict_proba(X), model.predict_proba(X))


@pytest.mark.parametrize(
    "model",
    [soop.BaggingClassifier(FOREST, max_features=1), soop.StackingClassifier([("tree", TREE)], passthrough=True)],
)
def test_columns_are_not_drawn_or_passed_through_from_one_dimension(model):
    with pytest.raises(ValueError, match="no columns to"):
        model.fit(np.zeros(10, [("a", float), ("b", float)]), [0, 1] * 5)
