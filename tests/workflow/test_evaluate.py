import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.frozen import FrozenEstimator
from sklearn.tree import DecisionTreeClassifier as ForeignTree

import soop


def forest(kind=soop.RandomForestClassifier):
    return kind(n_estimators=40, min_samples_leaf=1, random_state=0)


@pytest.fixture
def noisy():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(500, 3)), columns=list("abc"))
    return X, (X["a"] + rng.normal(size=500)).to_numpy()


@pytest.mark.parametrize(
    "model",
    [
        soop.DecisionTreeClassifier(),
        soop.AdaBoostClassifier(n_estimators=3),
        soop.GradientBoostingClassifier(n_estimators=3, early_stopping=False),
        soop.VotingClassifier([("forest", forest()), ("tree", soop.DecisionTreeClassifier())]),
        soop.StackingClassifier([("forest", forest())]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_a_training_score_says_so_even_from_a_file_and_in_any_order(model, messy, tmp_path):
    X, y = messy
    model.fit(X[:90], y[:90]).save(tmp_path / "model.soop")
    model = soop.load(tmp_path / "model.soop")
    assert repr(soop.evaluate(model, X[:90], y[:90])).startswith("Training scores on 90 rows")
    assert soop.evaluate(model, pl.from_pandas(X[89::-1][X.columns[::-1]]), y[89::-1]).is_training_score
    assert not soop.evaluate(model, X[:90], y[89::-1]).is_training_score
    fresh = soop.evaluate(model, X[90:], y[90:])
    assert not fresh.is_training_score
    assert fresh["accuracy"] == pytest.approx(model.score(X[90:], y[90:]))


@pytest.mark.parametrize(
    "model",
    [
        soop.AdaBoostClassifier(ForeignTree(max_depth=1), n_estimators=3),
        soop.VotingClassifier([("tree", ForeignTree())]),
        soop.StackingClassifier([("tree", ForeignTree())]),
    ],
    ids=lambda model: type(model).__name__,
)
def test_so_does_that_of_foreign_members(model, noisy):
    X, y = noisy[0], noisy[1] > 0
    assert soop.evaluate(model.fit(X[:250], y[:250]), X[:250], y[:250]).is_training_score
    assert not soop.evaluate(model, X[250:], y[250:]).is_training_score


def test_training_rows_are_scored_by_the_trees_that_left_them_out(noisy):
    X, y = noisy
    bagged = forest(soop.RandomForestRegressor).fit(X, y)
    boosted = soop.GradientBoostingRegressor(n_estimators=9, early_stopping=True, validation_fraction=0.2).fit(X, y)
    assert soop.evaluate(bagged, X, y)["r2"] == pytest.approx(bagged.oob_score_)
    members = [("forest", FrozenEstimator(bagged)), ("booster", FrozenEstimator(boosted))]
    found = soop.evaluate(soop.VotingRegressor(members, weights=[3, 1]).fit(X, y), X, y)
    misses = 0.75 * bagged.oob_prediction_ + 0.25 * boosted.oob_prediction_ - y
    assert (found.n_rows, found.is_training_score) == (100, False)
    assert found["mae"] == pytest.approx(np.nanmean(np.abs(misses)))


@pytest.mark.parametrize("has_classes", [True, False])
def test_a_table_that_includes_the_training_rows_is_doubted(noisy, has_classes):
    X, y = noisy[0], noisy[1] > 0 if has_classes else noisy[1]
    model = forest(soop.RandomForestClassifier if has_classes else soop.RandomForestRegressor).fit(X[:400], y[:400])
    assert "far better here" in soop.evaluate(model, X, y).notes[0]
    fresh = soop.evaluate(model, X[400:], y[400:])
    assert not fresh.notes
    assert has_classes or fresh["coverage"] == pytest.approx(0.9, abs=0.08)


@pytest.mark.parametrize("container", [list, pd.Series, pl.Series, lambda labels: np.array(labels, object)])
def test_gaps_are_left_out_and_new_labels_are_errors(container):
    model = soop.DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    found = soop.evaluate(model, [[0], [0], [1], [1], [1]], container(["no", None, "yes", "maybe", "yes"]))
    assert (found.n_rows, found["accuracy"]) == (4, 0.75)
    assert "lack of a target: 1 row" in found.notes[0]
    assert "never saw 'maybe'" in found.notes[1]


def test_mistakes_are_named():
    model = soop.DecisionTreeClassifier().fit([[0], [1]], ["no", "yes"])
    with pytest.raises(ValueError, match="classes are 'no' and 'yes'"):
        soop.evaluate(model, [[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="only gaps"):
        soop.evaluate(model, [[0], [1]], [None, None])
    with pytest.raises(TypeError, match="fitted soop estimator"):
        soop.evaluate(ForeignTree(), [[0]], [0])
