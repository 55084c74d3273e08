"""However threads divide a fit, it gives the same bits."""

import itertools

import numpy as np
import pytest

import soop
from soop._fit.booster import Booster, Division
from tests.reference.tables import make_table

ONE_TEAM = [Division(1, n_members, by_rows) for n_members in (2, 3, 7) for by_rows in (False, True)]
TEAMS = [Division(2, 1, False), Division(3, 1, False), Division(4, 1, False)]


def untidy_table(n_rows, n_columns, n_classes, n_levels):
    X, y, weights = make_table(n_rows, n_columns, n_classes, gaps=0.05)
    X[:, 0] = np.floor((X[:, 0] + 2) / 4 * n_levels)
    return X, y, weights


def bits_of(model):
    return [array.tobytes() for array in model._fitted.model.trees]


def boost(monkeypatch, divisions, table, **parameters):
    """Fit with the next of `divisions` in each batch of rounds."""
    coming = itertools.cycle(divisions)
    monkeypatch.setattr("soop._fit.booster.choose_division", lambda *_: (next(coming), 1e7))
    monkeypatch.setattr(Booster, "_adapt", lambda booster, *_: booster._divide(1))
    kind = soop.GradientBoostingRegressor if table[1].dtype == float else soop.GradientBoostingClassifier
    defaults = {"n_estimators": 4, "max_leaf_nodes": 9, "min_samples_leaf": 2, "categorical_features": [0]}
    return bits_of(kind(**defaults | parameters, random_state=0).fit(*table))


@pytest.mark.parametrize("division", ONE_TEAM, ids=str)
@pytest.mark.parametrize(
    ("shape", "parameters"),
    [
        pytest.param((500, 9, 0, 12), {"monotonic_cst": {1: -1}}, id="constrained"),
        pytest.param((3000, 6, 2, 400), {"subsample": 0.7, "max_features": 3}, id="crowded and sampled"),
        pytest.param((300, 2, 3, 5), {"n_estimators": 2}, id="more threads than columns"),
        pytest.param((5, 3, 0, 2), {}, id="more threads than rows"),
        pytest.param((200, 150, 0, 5), {}, id="several panels"),
    ],
)
def test_one_team(monkeypatch, division, shape, parameters):
    table = untidy_table(*shape)
    alone = boost(monkeypatch, [Division(1, 1, False)], table, **parameters)
    assert boost(monkeypatch, [division], table, **parameters) == alone


@pytest.mark.parametrize(
    "divisions", [*([each] for each in TEAMS), [TEAMS[1], *ONE_TEAM[:4]]], ids=[*"234", "changing"]
)
def test_a_team_for_some_classes(monkeypatch, divisions):
    table, parameters = untidy_table(600, 6, 4, 12), {"n_estimators": 8, "subsample": 0.8, "max_features": 3}
    monkeypatch.setattr("soop._fit.boosting._SECONDS_A_BATCH", 1e-9 if len(divisions) > 1 else 10)
    alone = boost(monkeypatch, [Division(1, 1, False)], table, **parameters)
    assert boost(monkeypatch, divisions, table, **parameters) == alone


@pytest.mark.parametrize("division", ONE_TEAM[:4], ids=str)
def test_a_team_short_of_histogram_slots(monkeypatch, division):
    table = untidy_table(500, 9, 0, 12)
    alone = boost(monkeypatch, [Division(1, 1, False)], table, max_leaf_nodes=25)
    monkeypatch.setattr("soop._grow.shallow.state._HISTOGRAM_BYTES", 0)
    assert boost(monkeypatch, [division], table, max_leaf_nodes=25) == alone


@pytest.mark.parametrize("n_threads", [2, 5])
@pytest.mark.parametrize(("n_classes", "n_levels"), [(0, 8), (2, 300), (4, 300)])
def test_forest(monkeypatch, n_threads, n_classes, n_levels):
    kind = soop.RandomForestClassifier if n_classes else soop.RandomForestRegressor
    forest = kind(23, max_features=2, categorical_features=[0], random_state=0, n_jobs=1)
    table = untidy_table(1500, 5, n_classes, n_levels)
    alone = bits_of(forest.fit(*table))
    monkeypatch.setattr("soop._fit.forest.threads_for", lambda *_: n_threads)
    assert bits_of(forest.fit(*table)) == alone
