"""A loaded model is the model that was saved."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal, assert_equal
from sklearn.base import clone
from sklearn.metrics import mean_absolute_error

import soop

ODD_TEXT = ["東京", "", "$array", '"\\\n\0', "\ud800", "\U0001f600", chr(0xD83D) + chr(0xDE00)]


@pytest.fixture
def reload(tmp_path):
    def reload(model):
        model.save(tmp_path / "модель.soop")
        return soop.load(str(tmp_path / "модель.soop"))

    return reload


def fitted_attributes(model):
    names = [name for name in vars(model) if name.endswith("_")]
    names += ["feature_importances_", "split_counts_", "is_categorical_", "estimators_samples_"]
    return {name: getattr(model, name, None) for name in names}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_every_estimator(estimator, outputs, messy, reload, n_classes):
    X, y = messy
    X = X.assign(id=2**62 + y, zoned=X["day"].dt.tz_localize("UTC"), age=X["day"] - X["day"].min(), blank=None)
    loaded = reload(estimator.fit(X, y % n_classes, X.index % 4))
    assert type(loaded) is type(estimator)
    assert loaded.get_params() == estimator.get_params()
    assert_equal(fitted_attributes(loaded), fitted_attributes(estimator))
    for table in (X.iloc[:, ::-1], X.assign(city="Atlantis", blank="text")):
        assert_array_equal(outputs(loaded, table), outputs(estimator, table))
        assert_array_equal(loaded.apply(table), estimator.apply(table))


@pytest.mark.parametrize(
    "model",
    [
        soop.DecisionTreeClassifier(class_weight={np.int64(0): np.float32(2), 1: 1}, max_features="log2"),
        soop.DecisionTreeRegressor(categorical_features=("code",), max_features=1, max_depth=np.int8(3)),
        soop.DecisionTreeRegressor(categorical_features=np.arange(5) == 4, max_features=1.0),
        soop.DecisionTreeRegressor(categorical_features=pd.Index(["code"]), min_samples_leaf=0.1),
        soop.DecisionTreeRegressor(categorical_features={4}, random_state=2**63 - 1),
        soop.RandomForestClassifier(40, oob_score=True, voting="hard", class_weight="balanced_subsample"),
        soop.RandomForestRegressor(40, oob_score=mean_absolute_error, max_samples=0.5, random_state=0),
        soop.RandomForestRegressor(3, random_state=np.random.RandomState(0), bootstrap=np.False_),
        soop.GradientBoostingClassifier(n_iter_no_change=2, subsample=0.5, random_state=np.random.default_rng(0)),
        soop.GradientBoostingRegressor(n_estimators=3, monotonic_cst={"size": 1, 4: -1}),
        soop.GradientBoostingRegressor(n_estimators=3, monotonic_cst=np.array([1, 0, 0, 0, -1])),
    ],
)
def test_saved_parameters_of_every_form_fit_the_same_model_again(model, messy, outputs, reload):
    X, y = messy
    model = clone(model).set_params(random_state=model.random_state or 0).fit(X, y)
    loaded = reload(model)
    assert_equal(fitted_attributes(loaded), fitted_attributes(model))
    assert_array_equal(outputs(loaded.fit(X, y), X), outputs(model, X))


def test_odd_text_as_names_levels_labels_and_keys(reload):
    X = pd.DataFrame([[text] * len(ODD_TEXT) for text in ODD_TEXT], columns=pd.Index(ODD_TEXT, object), dtype=object)
    loaded = reload(soop.DecisionTreeClassifier(class_weight={"$array": 2}).fit(X, ODD_TEXT))
    assert loaded.predict(X).tolist() == loaded.feature_names_in_.tolist() == ODD_TEXT
    assert loaded.class_weight == {"$array": 2}


def test_levels_of_every_type(reload):
    X = [[level] for level in (True, 2.5, -np.inf, 2**70, 2**70 + 1, "2.5", b"\xff", dt.date(2020, 1, 1))]
    loaded = reload(soop.DecisionTreeRegressor(categorical_features=[0]).fit(X, range(len(X))))
    assert loaded.predict(X).tolist() == list(range(len(X)))


@pytest.mark.parametrize(
    "y",
    [np.array([1, 0], dtype) for dtype in ("?", "i1", "u8", "f4", "U1", "S1", "M8[ns]", "m8[D]")]
    + [np.array(labels, object) for labels in (["a", "b"], [b"a", b"\xff"], [2**70, -1])],
    ids=repr,
)
def test_labels_keep_their_type(reload, y):
    loaded = reload(soop.DecisionTreeClassifier().fit([[0], [1]], y))
    assert_array_equal(loaded.predict([[0], [1]]), y, strict=True)


def test_a_subclass_is_loaded_as_its_base(messy, reload):
    class Mine(soop.DecisionTreeRegressor):
        pass

    assert type(reload(Mine().fit(*messy))) is soop.DecisionTreeRegressor
