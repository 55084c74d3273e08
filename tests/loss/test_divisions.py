"""However threads divide a line search, it gives the same bits."""

import pytest

from soop._fit.booster import Booster, Division
from tests.loss.cases import new_model, table_for

ONE_TEAM = [Division(1, n_members, by_rows) for n_members in (2, 3, 7) for by_rows in (False, True)]
TEAMS = [Division(2, 1, False), Division(3, 1, False)]


def bits_of_fit(monkeypatch, division, name, untidy):
    monkeypatch.setattr("soop._fit.booster.choose_division", lambda *_: (division, 1e7))
    monkeypatch.setattr(Booster, "_adapt", lambda *_: None)
    X, y, weights = table_for(name, 9000 if untidy else 300)  # Huber's width comes from a sample of the larger
    parameters = {"subsample": 0.7, "monotonic_cst": {1: -1}} if untidy else {}
    model = new_model(name, n_estimators=3, **parameters).fit(X, y, weights if untidy else None)
    return [array.tobytes() for array in (*model._fitted.model.trees, model.train_score_)]


@pytest.mark.parametrize("untidy", [False, True], ids=["plain", "weighted, sampled and constrained"])
@pytest.mark.parametrize(
    ("name", "divisions"), [("absolute_error", ONE_TEAM), ("huber", ONE_TEAM), ("quantiles", ONE_TEAM + TEAMS)]
)
def test_same_bits(monkeypatch, name, divisions, untidy):
    alone = bits_of_fit(monkeypatch, Division(1, 1, False), name, untidy)
    for division in divisions:
        assert bits_of_fit(monkeypatch, division, name, untidy) == alone, division
