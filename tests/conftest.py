"""Small estimators and a small messy table, for tests of the public API."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import is_classifier

import soop

_SMALL = {
    soop.DecisionTreeClassifier: {"max_depth": 4},
    soop.DecisionTreeRegressor: {"max_depth": 4},
    soop.RandomForestClassifier: {"n_estimators": 4, "max_depth": 4},
    soop.RandomForestRegressor: {"n_estimators": 4, "max_depth": 4},
    soop.GradientBoostingClassifier: {"n_estimators": 4, "min_samples_leaf": 3},
    soop.GradientBoostingRegressor: {"n_estimators": 4, "min_samples_leaf": 3},
}


def _make(request):
    return request.param(random_state=0, **_SMALL[request.param])


@pytest.fixture(params=_SMALL, ids=lambda each: each.__name__)
def estimator(request):
    """Each of the six estimators, unfitted."""
    return _make(request)


@pytest.fixture(params=[each for each in _SMALL if is_classifier(each())], ids=lambda each: each.__name__)
def classifier(request):
    return _make(request)


@pytest.fixture
def messy():
    """A frame of numbers, text, dates and flags, with gaps, and three classes that serve as numbers too."""
    rng, n_rows = np.random.default_rng(0), 120
    X = pd.DataFrame(
        {
            "size": rng.normal(size=n_rows),
            "city": rng.choice(["Oslo", "Lima", "東京", "Αθήνα"], n_rows),
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 400, n_rows), "D"),
            "member": pd.array(rng.random(n_rows) < 0.5, "boolean"),
            "code": rng.integers(0, 5, n_rows),
        }
    )
    y = (X["size"] > 0).to_numpy(int) + X["city"].isin(["Oslo", "東京"]).to_numpy(int)
    for name in ("size", "city", "day", "member"):
        X.loc[rng.random(n_rows) < 0.1, name] = None
    return X, y


@pytest.fixture
def outputs():
    """A function for a model's finest predictions: probabilities, if it has them."""
    return lambda model, X: model.predict_proba(X) if is_classifier(model) else model.predict(X)
