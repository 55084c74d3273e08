import html
import re

import matplotlib
import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import confusion_matrix

import soop
from soop._report.drivers import dependence_charts
from soop._report.mistakes import confusion, outcomes_of
from soop._report.page import write_report
from soop._workflow.columns import features_of
from soop._workflow.evaluation import put_on_trial

pytestmark = pytest.mark.filterwarnings("error")

FOREST = soop.RandomForestClassifier(n_estimators=15, random_state=0)
HOLDING_OUT = {"n_estimators": 8, "early_stopping": True, "validation_fraction": 0.3, "min_samples_leaf": 3}


@pytest.fixture
def words(tmp_path):
    """A function from the arguments of `report` to the words of each section."""

    def words(*arguments, write=soop.report, **options):
        write(*arguments, tmp_path / "report.html", **options)
        page = (tmp_path / "report.html").read_text(encoding="utf-8")
        sections = re.findall(r'<section \w+="(\w+)".*?>(.*?)</section>', page, re.DOTALL)
        found = {name: " ".join(html.unescape(re.sub("<.*?>", " ", body)).split()) for name, body in sections}
        assert not re.search(r"\b(nan|None)\b", " ".join(found.values()))
        return found

    return words


@pytest.mark.parametrize(
    ("model", "holds_rows_out"),
    [
        (soop.RandomForestRegressor(n_estimators=15), True),
        (soop.GradientBoostingClassifier(**HOLDING_OUT), True),
        (soop.GradientBoostingRegressor(n_estimators=5, loss="quantile", quantile=[0.1, 0.9]), False),
        (soop.DecisionTreeClassifier(), False),
        (soop.AdaBoostRegressor(n_estimators=3), False),
        (soop.VotingClassifier([("a", FOREST), ("b", soop.DecisionTreeClassifier())]), False),
        (soop.StackingClassifier([("a", FOREST)], RidgeClassifier()), False),
    ],
    ids=lambda each: type(each).__name__,
)
def test_every_kind_of_model_says_which_rows_it_is_scored_on(model, holds_rows_out, messy, words):
    X, y = messy
    own, fresh = words(model.fit(X[:80], y[:80]), X[:80], y[:80]), words(model, X[80:], y[80:])
    assert ("These are training scores" in own["summary"]) != holds_rows_out
    assert ("did not train on it" in own["mistakes"]) == holds_rows_out
    assert "40 rows that you gave" in fresh["scores"]
    assert "rows that you gave" in fresh["importance"]
    assert soop.evaluate(model, X[80:], y[80:]).error_text in fresh["summary"]
    assert ("ROC curve" if is_classifier(model) else "Residuals") in fresh["mistakes"]


def test_a_blend_is_explained_from_rows_that_its_forest_left_out(messy, words):
    X, y = pl.from_pandas(messy[0]), messy[1] > 1
    members = {"forest": FOREST, "booster": soop.GradientBoostingClassifier(**HOLDING_OUT)}
    frozen = [(name, FrozenEstimator(member.fit(X, y))) for name, member in members.items()]
    found = words(soop.VotingClassifier(frozen, voting="soft").fit(X, y), X, y)
    assert "36 held-out rows" in found["summary"]
    assert re.search("relies most on (size , then city|city , then size)", found["summary"])
    assert "“forest” alone, on the out-of-bag rows" in found["importance"]
    assert "each member judged on those that it did not train on" in found["diversity"]
    assert "out-of-bag" in found["size"] and "validation" in found["size"]


def test_a_wrong_target_is_the_worst_row_under_its_own_number(words):
    X = np.random.default_rng(0).normal(size=(400, 40))
    y = X[:, 35] * 10
    model = soop.RandomForestRegressor(n_estimators=15, max_features=1.0, random_state=0).fit(X[:200], y[:200])
    y[200], y[206] = np.nan, 999
    found = words(model, X[200:], y[200:])
    assert "Chief columns 7 999" in found["worst"]
    assert "relies most on x35" in found["summary"] and "lack of a target: 1 row" in found["summary"]
    assert "Only the 30 columns" in found["importance"]
    assert "Actual values inside" in found["mistakes"]


def test_a_caller_may_bring_its_own_predictions_and_notes(messy, words):
    X, y = messy
    model = soop.DecisionTreeClassifier().fit(X, y)
    trial = put_on_trial(model, X, y, np.where(y == 1, 1.0, 0.0), (np.eye(3)[np.ones(len(y), int)], "rows in folds"))
    found = words(model, trial, write=write_report, notes=["Mind the gap."])
    assert f"{np.sum(y == 1)} rows in folds" in found["summary"] and "Mind the gap." in found["summary"]
    assert "Accuracy 100.0%" in found["summary"] and "training scores" not in found["summary"]


@pytest.mark.parametrize("y", [[1.0], [2.0] * 30, ["a"] * 30, ["a", "b"], [1e60, -1e60, 0.0] * 10])
def test_degenerate_tables_still_get_a_report(y, words):
    X = pd.DataFrame({"none": np.nan, "same": 1, "wild": np.resize([np.inf, 1, 2], len(y)), "wait": pd.Timedelta(1)})
    model = (soop.RandomForestClassifier if isinstance(y[0], str) else soop.RandomForestRegressor)(n_estimators=5)
    assert f"With only {len(y)} row" in words(model.fit(X, y), X, y)["summary"]


def test_many_classes_are_pooled_and_a_new_one_is_counted(words):
    rng = np.random.default_rng(0)
    y = rng.integers(0, 15, 600)
    X = (y + rng.normal(0, 0.4, 600))[:, None]
    model = soop.DecisionTreeClassifier(max_depth=5).fit(X[y < 14], y[y < 14])
    trial = put_on_trial(model, X, y)
    labels, counts, _ = confusion(outcomes_of(trial), trial.classes)
    kept = [int(label) for label in labels[:-1]]
    assert (labels[-1], counts.sum()) == ("(5 others)", 600)
    assert (counts[:-1, :-1] == confusion_matrix(y, model.predict(X), labels=kept)).all()
    assert "never saw 14" in words(model, X, y)["summary"]


def test_it_is_the_same_each_time_and_leaves_no_trace(messy, tmp_path):
    model, settings = FOREST.fit(*messy), matplotlib.rcParams.copy()
    for name in "ab":
        soop.report(model, *messy, tmp_path / name)
    with pytest.raises(ValueError, match="lacks columns"):
        soop.report(model, messy[0].iloc[:, 1:], messy[1], tmp_path / "b")
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [(tmp_path / "a").read_bytes()] * 2
    assert matplotlib.rcParams.copy() == settings


def test_a_class_has_one_colour_in_all_the_dependence_charts():
    X = pd.DataFrame(np.random.default_rng(0).random((600, 2)), columns=["a", "b"])
    model = soop.DecisionTreeClassifier().fit(X, np.where(X["a"] < 0.5, X["a"] * 12, 6 + X["b"] * 6).astype(int))
    charts = dependence_charts(model, X, features_of(X, model), None)
    first, second = ([text.get_text() for text in chart[2].get_legend().get_texts()] for chart in charts)
    assert first == second and len(first) == 8
