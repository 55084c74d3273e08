import itertools

import numpy as np
import pytest
from matplotlib.figure import Figure
from sklearn.base import is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB

import soop
from soop.inspection import _pairs, diversity


def table(n_classes, seed=0, n_rows=300):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, 6))
    y = X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=n_rows) / 2
    return X, np.digitize(y, np.linspace(-2, 2, n_classes + 1)[1:-1]) if n_classes else y


def predictions(model, X):
    columns = getattr(model, "estimators_features_", itertools.repeat(slice(None)))
    return np.array([member.predict(X[:, own]) for member, own in zip(model.estimators_, columns, strict=False)])


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (soop.RandomForestClassifier(7, min_samples_leaf=9, random_state=0), 2),
        (soop.RandomForestClassifier(7, min_samples_leaf=9, random_state=0), 4),
        (soop.ExtraTreesRegressor(7, random_state=0), 0),
        (soop.BaggingRegressor(n_estimators=5, max_features=3, random_state=0), 0),
        (soop.BaggingClassifier(GaussianNB(), 5, max_features=3, bootstrap_features=True, random_state=0), 3),
        (soop.AdaBoostClassifier(n_estimators=6, random_state=0), 2),
        (soop.AdaBoostClassifier(n_estimators=6, random_state=0), 3),
        (soop.AdaBoostRegressor(soop.DecisionTreeRegressor(max_depth=3), n_estimators=4, random_state=0), 0),
        (soop.StackingRegressor([("line", LinearRegression()), ("tree", soop.DecisionTreeRegressor())]), 0),
    ],
)
def test_agrees_with_the_definitions_on_new_rows(model, n_classes, monkeypatch):
    monkeypatch.setattr(_pairs, "_CELLS_AT_ONCE", 500)
    model.fit(*table(n_classes))
    X, y = table(n_classes, seed=1)
    found, said = diversity(model, X, y), predictions(model, X)
    weights = getattr(model, "estimator_weights_", np.ones(len(said)))
    weights = weights / weights.sum()
    if is_classifier(model):
        shares = np.array([weights @ (said == label) - 2 * (y == label) for label in range(n_classes)])
        outcomes = 1.0 * (said == y) - (said == shares.round(12).argmax(axis=0))
        margins, differences = weights @ outcomes, (said[:, None] != said).mean(axis=2)
        assert found.strength == pytest.approx(margins.mean())
        rho = margins.var() / (weights @ outcomes.std(axis=1)) ** 2
        assert found.error_bound == pytest.approx(rho * (1 / margins.mean() ** 2 - 1) if margins.mean() > 0 else np.inf)
        assert found.error_bound > np.mean(margins < 0)
    else:
        outcomes, differences = said - y, np.square(said[:, None] - said).mean(axis=2)
        assert found.strength == pytest.approx(1 - weights @ np.square(outcomes).mean(axis=1) / y.var())
    pairs, spreads = np.outer(weights, weights) * (1 - np.eye(len(said))), outcomes.std(axis=1)
    expected = np.average(np.corrcoef(outcomes), weights=pairs * np.outer(spreads, spreads))
    assert found.correlation == pytest.approx(expected)
    assert found.member_variance == pytest.approx(weights @ spreads**2)
    np.testing.assert_allclose(found.correlation_matrix, np.corrcoef(outcomes))
    np.testing.assert_allclose(found.disagreement_matrix, differences)
    assert found.disagreement == pytest.approx(np.average(differences, weights=pairs))
    assert not found.is_out_of_bag


@pytest.mark.parametrize(("kind", "n_classes"), [(soop.RandomForestClassifier, 3), (soop.RandomForestRegressor, 0)])
def test_training_rows_give_the_figures_of_new_rows(kind, n_classes, monkeypatch):
    monkeypatch.setattr(_pairs, "_CELLS_AT_ONCE", 50_000)
    X, y = table(n_classes, n_rows=3000)
    model = kind(60, min_samples_leaf=1, random_state=0).fit(X, y)
    found, new = diversity(model, X, y), diversity(model, *table(n_classes, 1, 3000))
    for name in ("strength", "correlation", "disagreement", "member_variance"):
        assert getattr(found, name) == pytest.approx(getattr(new, name), rel=0.12)
    assert "out of its bag" in repr(found) and "out of its bag" not in repr(new)
    first, second = predictions(model, X)[:2]
    both = np.setdiff1d(np.arange(len(y)), np.concatenate(model.estimators_samples_[:2]))
    differences = first != second if n_classes else np.square(first - second)
    assert found.disagreement_matrix[0, 1] == pytest.approx(differences[both].mean())


def test_a_small_forest_foretells_the_variance_of_a_large_one():
    (X, y), (new_X, new_y) = table(0), table(0, 1, 2000)
    small, large = (soop.RandomForestRegressor(size, min_samples_leaf=1, random_state=0).fit(X, y) for size in (8, 200))
    found = diversity(small, new_X, new_y)
    assert found.ensemble_variance[-1] == pytest.approx(np.var(small.predict(new_X) - new_y), rel=0.01)
    assert found.variance_at(200) == pytest.approx(np.var(large.predict(new_X) - new_y), rel=0.08)
    assert found.remaining_gain > 5 * diversity(large, new_X, new_y).remaining_gain > 0


def test_a_vote_reports_by_name_on_a_raw_frame(messy):
    X, y = messy
    stump = soop.DecisionTreeClassifier(max_depth=1, random_state=0)
    members = [("stump", stump), ("gone", "drop"), ("twin", stump), ("forest", soop.RandomForestClassifier(9))]
    model = soop.VotingClassifier(members, weights=[1, 5, 1, 2]).fit(X[:80], y[:80])
    found = diversity(model, X[80:].iloc[:, ::-1], y[80:])
    assert found.to_frame()[["member", "weight"]].values.tolist() == [["stump", 0.25], ["twin", 0.25], ["forest", 0.5]]
    assert found.disagreement_matrix[0, 1] == 0 < found.disagreement_matrix[0, 2]
    assert found.plot(Figure().subplots()).lines[0].get_ydata()[0] == pytest.approx(found.member_variance)
    assert [
        label.get_text() for label in found.plot_disagreement(Figure().subplots()).get_yticklabels()
    ] == found.members


@pytest.mark.filterwarnings("error")
def test_members_that_never_err_have_no_correlation():
    X, y = np.repeat([[0.0], [1.0]], 20, axis=0), np.repeat([0, 1], 20)
    found = diversity(soop.RandomForestClassifier(20, random_state=0).fit(X, y), X, y)
    assert (found.strength, found.disagreement, found.error_bound, found.remaining_gain) == (1, 0, 0, 0)
    assert np.isnan(found.correlation)


def test_training_rows_without_bags_are_called_flattering():
    X, y = table(0)
    assert "pass held-out rows" in repr(diversity(soop.ExtraTreesRegressor(3, bootstrap=False).fit(X, y), X, y))


def test_models_without_voters_are_refused():
    X, y = table(0)
    for model, message in (
        (soop.GradientBoostingRegressor(n_estimators=2), "not voters"),
        (soop.DecisionTreeRegressor(), "must be a soop forest"),
        (soop.RandomForestRegressor(1, oob_score=False), "two members"),
    ):
        with pytest.raises((TypeError, ValueError), match=message):
            diversity(model.fit(X, y), X, y)
    with pytest.raises(NotFittedError):
        diversity(soop.RandomForestRegressor(), X, y)


def test_a_sample_of_the_training_rows_is_still_judged_out_of_bag():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 3))
    y = X[:, 0] + rng.normal(size=1500) > 0
    model = soop.RandomForestClassifier(n_estimators=30, min_samples_leaf=1, random_state=0).fit(X, y)
    whole, part = soop.inspection.diversity(model, X, y), soop.inspection.diversity(model, X, y, max_rows=700)
    assert (part.n_rows, part.is_out_of_bag) == (700, True)
    assert part.strength == pytest.approx(whole.strength, abs=0.05)
