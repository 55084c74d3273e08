"""AdaBoost against a round-by-round calculation, on soop's engine and over a foreign base."""

from itertools import islice

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, softmax
from sklearn import ensemble, tree
from sklearn.dummy import DummyClassifier
from sklearn.neighbors import KNeighborsClassifier

import soop
from tests.reference import adaboost
from tests.reference.tables import make_table

N_ROUNDS = 12
STUMP = tree.DecisionTreeClassifier(max_depth=1)
each_base = pytest.mark.parametrize("base", [None, STUMP], ids=["native", "foreign"])
each_rate = pytest.mark.parametrize("rate", [1.0, 0.4])


def follow(model, rounds, X, y, first, scale=1):
    """Assert that a model went through `rounds`, and return their predictions and says."""
    weights, predicted, errors, says = map(np.array, zip(*islice(rounds, N_ROUNDS), strict=True))
    assert len(says) > 2
    assert_allclose(model.estimator_errors_, errors)
    assert_allclose(model.estimator_weights_, says * scale)
    assert_allclose(list(model.staged_sample_weights(X, y, first)), weights)
    return predicted, says * scale


@each_base
@each_rate
def test_two_classes_follow_the_textbook(base, rate):
    X, codes, first = make_table(80, 3, 2, n_values=16)
    y = np.array(["no", "yes"])[codes]
    model = soop.AdaBoostClassifier(base, n_estimators=N_ROUNDS, learning_rate=rate).fit(X, y, first)
    signs, says = follow(model, adaboost.two_classes(X, 2 * codes - 1, first, rate), X, y, first)
    margins = np.cumsum(says[:, None] * signs, axis=0)
    assert_array_equal([member.predict(X) for member in model.estimators_], np.where(signs > 0, "yes", "no"))
    assert_allclose(list(model.staged_decision_function(X)), margins)
    assert_allclose(model.decision_function(X), margins[-1])
    assert_allclose([each[:, 1] for each in model.staged_predict_proba(X)], expit(2 * margins))
    assert_allclose(model.predict_proba(X), expit(2 * margins[-1][:, None] * [-1, 1]))
    assert_array_equal(list(model.staged_predict(X)), np.where(margins > 0, "yes", "no"))
    assert_array_equal(model.predict(X), np.where(margins[-1] > 0, "yes", "no"))
    assert_allclose(list(model.staged_score(X, y)), ((margins > 0) == codes).mean(axis=1))


@each_base
@each_rate
def test_more_classes_follow_samme(base, rate):
    X, y, first = make_table(80, 3, 4, n_values=16)
    model = soop.AdaBoostClassifier(base, n_estimators=N_ROUNDS, learning_rate=rate).fit(X, y, first)
    codes, says = follow(model, adaboost.samme(X, y, first, rate), X, y, first, scale=0.5)
    votes = np.cumsum(says[:, None, None] * np.eye(4)[codes], axis=0)
    assert_array_equal([member.predict(X) for member in model.estimators_], codes)
    assert_allclose(list(model.staged_decision_function(X)), votes)
    assert_allclose(model.predict_proba(X), softmax(2 * votes[-1], axis=1))
    assert_array_equal(model.predict(X), votes[-1].argmax(axis=1))


@pytest.mark.parametrize("base", [None, tree.DecisionTreeRegressor(max_depth=1)], ids=["native", "foreign"])
@pytest.mark.parametrize(("loss", "rate"), [("linear", 0.4), ("square", 1.0), ("exponential", 1.0)])
def test_regression_follows_r2(base, loss, rate):
    X, y, first = make_table(80, 3, n_values=16)
    model = soop.AdaBoostRegressor(base, n_estimators=N_ROUNDS, learning_rate=rate, loss=loss, sampling="reweight")
    predicted, says = follow(model.fit(X, y, first), adaboost.r2(X, y, first, rate, loss), X, y, first)
    medians = [[adaboost.weighted_median(row[:n], says[:n]) for row in predicted.T] for n in range(1, len(says) + 1)]
    assert_allclose(list(model.staged_predict(X)), medians)
    assert_allclose(model.predict(X), medians[-1])


@pytest.mark.parametrize("n_classes", [2, 3])
def test_says_are_half_of_scikit_learns(n_classes):
    X, y, weights = make_table(300, 4, n_classes)
    ours, theirs = soop.AdaBoostClassifier().fit(X, y, weights), ensemble.AdaBoostClassifier().fit(X, y, weights)
    assert_allclose(ours.estimator_errors_, theirs.estimator_errors_)
    assert_allclose(ours.estimator_weights_, theirs.estimator_weights_ / 2)
    assert_array_equal(ours.predict(X), theirs.predict(X))


@each_base
@pytest.mark.parametrize("sampling", ["reweight", "resample"])
def test_rows_of_no_weight_are_as_if_absent(base, sampling):
    X, y, weights = make_table(150, 3, 2)
    weights[100:] = 0
    model = soop.AdaBoostClassifier(base, n_estimators=8, sampling=sampling, random_state=0)
    without = model.fit(X[:100], y[:100], weights[:100]).predict_proba(X)
    assert_allclose(model.fit(X, y, weights).predict_proba(X), without)
    assert not np.array(list(model.staged_sample_weights(X, y, weights)))[:, 100:].any()


@pytest.mark.parametrize("base", [None, KNeighborsClassifier(15)], ids=["native", "without weights"])
def test_resampled_members_are_judged_on_every_row(base):
    X, y, _ = make_table(200, 3, 2)
    model = soop.AdaBoostClassifier(base, n_estimators=6, sampling="resample", random_state=0).fit(X, y)
    pairs = zip(model.estimators_, model.staged_sample_weights(X, y), strict=True)
    assert_allclose(model.estimator_errors_, [weights @ (member.predict(X) != y) for member, weights in pairs])
    assert len(model.estimators_) > 2


def test_reweighting_needs_a_base_that_takes_weights():
    with pytest.raises(ValueError, match="sampling='resample'"):
        soop.AdaBoostClassifier(KNeighborsClassifier(), sampling="reweight").fit(*make_table(30, 3, 2)[:2])


@each_base
def test_perfect_member_ends_the_fit_with_certainty(base):
    X, y = np.arange(10.0)[:, None], np.arange(10) // 5
    model = soop.AdaBoostClassifier(base).fit(X, y)
    assert model.estimator_errors_.tolist() == [0]
    assert_allclose(model.predict_proba(X), np.eye(2)[y], atol=1e-9)


def test_member_at_chance_ends_the_fit_or_is_refused_if_first():
    X, always_zero = np.zeros((4, 1)), DummyClassifier(strategy="constant", constant=0)
    assert soop.AdaBoostClassifier(always_zero).fit(X, [0, 0, 0, 1]).estimator_errors_.tolist() == [0.25]
    with pytest.raises(ValueError, match="no better than chance"):
        soop.AdaBoostClassifier(always_zero).fit(X, [0, 0, 1, 1])
