"""How a forest chooses its trees, columns and leaves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone, is_classifier
from sklearn.linear_model import LogisticRegression, Ridge

import soop
from soop._fit.out_of_bag import OutOfBag
from soop._grow.bags import whole_table
from tests.reference.tables import make_table


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (soop.RandomForestRegressor(), 0),
        (soop.RandomForestClassifier(), 2),
        (soop.RandomForestClassifier(min_samples_leaf=4), 4),
        (soop.BaggingRegressor(Ridge()), 0),
        (soop.BaggingClassifier(LogisticRegression()), 3),
    ],
)
def test_the_curve_is_the_error_of_each_first_few_members(model, n_classes):
    X, y, _ = make_table(150, 4, n_classes)
    model = clone(model).set_params(n_estimators=12, random_state=0).fit(X, y)
    sums, counts, expected = 0, 0, []
    for member, drawn in zip(model.estimators_, model.estimators_samples_, strict=True):
        out = ~np.isin(np.arange(150), drawn)
        ballots = member.predict_proba(X) if n_classes else member.predict(X)[:, None]
        sums, counts = sums + ballots * out[:, None], counts + out
        means, truth = sums[counts > 0] / counts[counts > 0, None], y[counts > 0]
        expected.append(np.mean(means.argmax(axis=1) != truth if n_classes else np.square(means[:, 0] - truth)))
    assert_allclose(model.oob_curve_, expected)


@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_error_splits_into_a_floor_and_a_variance(n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(0, n_classes, 50).astype(np.int32) if n_classes else rng.normal(size=50)
    ballots = rng.dirichlet(np.ones(n_classes), (30, 50)) if n_classes else rng.normal(size=(30, 50, 1))
    rows, out = np.arange(50, dtype=np.uint32), rng.random((30, 50)) < 0.5
    out_of_bag = OutOfBag(whole_table(0, 50, 1), 50, rows, y, n_classes)
    for own, is_out in zip(ballots, out, strict=True):
        out_of_bag.add_member(rows[is_out], own[is_out])
    misses = (ballots - (np.eye(n_classes)[y] if n_classes else y[:, None]))[..., int(n_classes == 2) :]
    variances = misses.var(axis=0, ddof=1, where=out[..., None]).sum(axis=1)
    floors = np.square(misses.mean(axis=0, where=out[..., None])).sum(axis=1) - variances / out.sum(axis=0)
    assert_allclose(out_of_bag.decompose(None), [floors.mean(), variances.mean()])


@pytest.mark.parametrize("kind", [soop.RandomForestClassifier, soop.RandomForestRegressor, soop.ExtraTreesRegressor])
def test_the_chosen_values_give_the_same_forest_on_any_number_of_threads(kind, outputs):
    X, y, weights = make_table(1500, 8, 3 if is_classifier(kind()) else 0, gaps=0.1)
    one, two = (kind(random_state=0, n_jobs=n_jobs).fit(X, y, weights) for n_jobs in (1, 2))
    chosen = {name: getattr(one, f"{name}_") for name in ("n_estimators", "max_features", "min_samples_leaf")}
    given = kind(random_state=0, **chosen).fit(X, y, weights)
    assert len(one.estimators_) == one.n_estimators_ == two.n_estimators_
    for other in (two, given):
        assert_array_equal(outputs(other, X), outputs(one, X))
        assert_allclose(getattr(other, "oob_curve_", 0), getattr(one, "oob_curve_", 0))


def test_many_more_trees_gain_next_to_nothing():
    (X, y, _), (new_X, new_y, _) = make_table(600, 8), make_table(3000, 8, seed=1)

    def error(n_estimators, seed):
        model = soop.RandomForestRegressor(n_estimators, max_features=2, min_samples_leaf=1, random_state=seed)
        return np.mean(np.square(model.fit(X, y).predict(new_X) - new_y))

    # One forest's luck is several times what is left to gain.
    auto, fewest = (np.mean([error(count, seed) for seed in range(12)]) for count in ("auto", 100))
    assert auto < 1.01 * error(6000, 99) < fewest


def test_pilots_take_more_columns_among_noise_and_larger_leaves_for_noisy_labels():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1500, 60))
    assert soop.RandomForestClassifier(random_state=0).fit(X, X[:, 0] * X[:, 1] > 0.1).max_features_ > 20
    noisy = rng.random(1500) < np.where(X[:, 0] > 0, 0.7, 0.3)
    assert soop.RandomForestClassifier(random_state=0).fit(X[:, :3], noisy).min_samples_leaf_ >= 8
    assert soop.RandomForestClassifier(random_state=0, min_samples_leaf=2).fit(X[:, :3], noisy).min_samples_leaf_ == 2


@pytest.mark.parametrize(
    ("kind", "n_columns", "expected"),
    [(soop.RandomForestClassifier, 50, 7), (soop.RandomForestRegressor, 60, 20), (soop.RandomForestRegressor, 8, 8)],
)
def test_a_given_number_of_trees_has_no_pilot(kind, n_columns, expected, monkeypatch):
    monkeypatch.setattr("soop._estimators.forest.choose_rules", None)
    model = kind(7).fit(*make_table(100, n_columns, 2)[:2])
    assert (model.n_estimators_, model.max_features_, model.min_samples_leaf_) == (7, expected, 1)


@pytest.mark.filterwarnings("error")
def test_out_of_bag_results_come_by_default_where_rows_are_left_out():
    X, y, _ = make_table(100)
    assert len(soop.RandomForestRegressor(2).fit(X, y).oob_curve_) == 2
    assert not hasattr(soop.RandomForestRegressor(oob_score=False).fit(X, y), "oob_score_")
    assert soop.BaggingRegressor(Ridge()).fit(X, y).oob_curve_.shape == (10,)
    without_bags = soop.ExtraTreesRegressor().fit(X, y)
    assert without_bags.n_estimators_ == 200 and not hasattr(without_bags, "oob_score_")


@pytest.mark.parametrize("parameters", [{"bootstrap": "balanced"}, {"max_samples": 0.03}])
def test_small_bags_get_leaves_that_let_their_trees_split(parameters):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 2))
    signal = X[:, 0] + rng.normal(size=2000)
    y = signal > np.quantile(signal, 0.5 if "max_samples" in parameters else 0.99)
    model = soop.RandomForestClassifier(random_state=0, **parameters).fit(X, y)
    assert model.min_samples_leaf_ <= 4
    assert np.corrcoef(model.predict_proba(X)[:, 1], X[:, 0])[0, 1] > 0.6


def test_classes_that_are_each_one_group_do_not_mislead_the_pilots():
    X = np.random.default_rng(0).normal(size=(1500, 8))
    y = np.digitize(X[:, 0], [-0.5, 0.5])
    assert soop.RandomForestClassifier(random_state=0).fit(X, y, groups=y).score(X, y) > 0.99
