"""Composites in model files."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge

import soop
from soop._formats.container import read_document, write_document
from tests.reference.tables import make_table

TREE, NUMBERS = soop.DecisionTreeClassifier(max_depth=2, random_state=0), soop.DecisionTreeRegressor(random_state=0)
FOREST = soop.ExtraTreesClassifier(3, max_depth=3, random_state=0)
VOTE = soop.VotingClassifier([("a", TREE), ("b", "drop"), ("c", FOREST)], voting="soft", weights=np.array([1, 5, 2]))
STACK = soop.StackingClassifier([("vote", VOTE), ("none", "drop"), ("tree", TREE)], cv=2)
BOOST = soop.AdaBoostClassifier(n_estimators=4, random_state=0)
BAG = soop.BaggingClassifier(FOREST, 2, max_features=4, bootstrap_features=True, random_state=0)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


@pytest.fixture
def check_round_trip(messy, outputs, path):
    def check(model):
        X, y = messy
        expected = outputs(model.fit(X, y), X)
        model.save(path)
        soop.load(path).save(path)
        loaded = soop.load(path)
        assert_array_equal(outputs(loaded, X.iloc[:, ::-1]), expected)
        assert_array_equal(outputs(clone(loaded).fit(X, y), X), expected)

    return check


@pytest.mark.parametrize(
    "model",
    [
        *(FOREST, VOTE, STACK, BOOST, BAG),
        soop.BaggingClassifier(VOTE, 2, random_state=0),
        soop.BaggingRegressor(max_features=0.6, random_state=0),
        soop.AdaBoostClassifier(FOREST, n_estimators=2, random_state=0),
        soop.AdaBoostRegressor(n_estimators=4, random_state=0),
        soop.StackingClassifier([("boost", BOOST)], VOTE, passthrough=True),
        soop.StackingRegressor([("mean", soop.VotingRegressor([("tree", NUMBERS)]))]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_loaded_model_predicts_and_refits_the_same(model, check_round_trip):
    check_round_trip(clone(model))


def test_fitted_members_stay_fitted(messy, check_round_trip):
    fitted = clone(VOTE).fit(messy[0][:60], messy[1][:60])
    vote = soop.VotingClassifier([("old", FrozenEstimator(fitted)), ("new", TREE)], voting="soft")
    check_round_trip(vote)
    check_round_trip(soop.StackingClassifier([("vote", vote)]))
    check_round_trip(soop.BaggingClassifier(vote, 2, random_state=0))
    check_round_trip(soop.StackingClassifier([("old", fitted)], cv="prefit"))


@pytest.mark.parametrize(
    ("model", "title"),
    [
        (soop.VotingRegressor([("tree", NUMBERS), ("line", Ridge())]), "member 'line'"),
        (soop.VotingRegressor([("line", FrozenEstimator(Ridge().fit(*make_table(20))))]), "member 'line'"),
        (soop.StackingRegressor([("vote", soop.VotingRegressor([("line", Ridge())]))]), "member 'line'"),
        (soop.StackingRegressor([("tree", NUMBERS)], Ridge()), "final_estimator"),
        (soop.BaggingRegressor(Ridge()), "estimator"),
        (soop.AdaBoostRegressor(Ridge()), "estimator"),
    ],
)
def test_foreign_member_is_named(model, title, path):
    with pytest.raises(TypeError, match=f"its {title} is a Ridge"):
        model.fit(*make_table(40)[:2]).save(path)
    assert not path.exists()


def test_members_changed_since_the_fit_are_refused(messy, path):
    with pytest.raises(ValueError, match="changed after fit"):
        clone(VOTE).fit(*messy).set_params(a="drop").save(path)


@pytest.mark.parametrize(
    ("model", "entry", "change"),
    [
        (VOTE, "members", lambda members: members[1:]),
        (VOTE, "members", lambda members: members * 2),
        (VOTE, "attributes._names", lambda names: names[::-1]),
        (VOTE, "parameters.weights", lambda weights: weights[1:]),
        (VOTE, "classes", lambda classes: classes + 5),
        (STACK, "members", lambda members: members[:-1]),
        (STACK, "attributes.stack_method_", lambda methods: ["save"] * len(methods)),
        (STACK, "attributes._widths", lambda widths: [1] * len(widths)),
        (STACK, "attributes._passes_through", lambda _: True),
        (STACK, "members.2.attributes.coef_", lambda coefficients: coefficients[:, 1:]),
        (STACK, "members.2.attributes.coef_", lambda coefficients: coefficients * np.nan),
        (STACK, "members.2.attributes.intercept_", lambda _: ["a", "b", "c"]),
        (BOOST, "attributes.estimator_weights_", lambda says: says[1:]),
        (BOOST, "attributes.estimator_weights_", lambda says: -says),
        (BOOST, "attributes.estimator_errors_", lambda _: None),
        (BOOST, "model", lambda _: None),
        (BAG, "members", lambda _: []),
        (BAG, "attributes._bags.bagging.n_columns", lambda count: count + 1),
    ],
)
def test_wrong_contents_are_refused(model, entry, change, messy, path):
    clone(model).fit(*messy).save(path)
    parent = document = read_document(path)
    *keys, last = entry.split(".")
    for key in keys:
        parent = parent[int(key) if key.isdigit() else key]
    parent[last] = change(parent[last])
    write_document(path, document)
    with pytest.raises(soop.ModelFileError):
        soop.load(path)


def test_bagging_of_records_is_loaded(path):
    X, y, _ = make_table(40, 2, 2)
    records = np.rec.fromarrays(X.T, names="a,b")
    model = soop.BaggingClassifier(FOREST, 2).fit(records, y)
    model.save(path)
    assert_array_equal(soop.load(path).predict_proba(records), model.predict_proba(records))
