"""Hard, soft and weighted votes, and their ties."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import ensemble
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import LinearSVC

import soop
from tests.reference.tables import make_table

BLANK = np.zeros((2, 1))


def named(members):
    return [(f"m{number}", member) for number, member in enumerate(members)]


def voters(*labels):
    return named(DummyClassifier(strategy="constant", constant=label) for label in labels)


def believers(*chances):
    return named(FrozenEstimator(DummyClassifier().fit(BLANK, [0, 1], [1 - each, each])) for each in chances)


def test_regressors_are_averaged():
    members = named(DummyRegressor(strategy="constant", constant=value) for value in (110, 106, 115, 112))
    assert soop.VotingRegressor(members).fit(BLANK, [0, 1]).predict(BLANK)[0] == 110.75
    assert soop.VotingRegressor(members, weights=[3, 1, 0, 0]).fit(BLANK, [0, 1]).predict(BLANK)[0] == 109


def test_majority_wins():
    model = soop.VotingClassifier(voters(1, 0, 1, 1)).fit(BLANK, [0, 1])
    assert model.predict(BLANK)[0] == 1
    assert model.predict_proba(BLANK)[0].tolist() == [0.25, 0.75]


def test_probabilities_are_averaged():
    model = soop.VotingClassifier(believers(0.65, 0.45, 0.75, 0.7), voting="soft").fit(BLANK, [0, 1])
    assert model.predict_proba(BLANK)[0, 1] == pytest.approx(0.6375)


@pytest.mark.parametrize(
    ("labels", "weights"), [("ab", None), ("ba", None), ("bba", [1, 1, 2]), ("bba", [0.1, 0.2, 0.3])]
)
@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_tie_goes_to_the_first_class(labels, weights, voting):
    model = soop.VotingClassifier(voters(*labels), voting=voting, weights=weights).fit(BLANK, ["b", "a"])
    assert model.predict(BLANK)[0] == "a"


@pytest.mark.parametrize("voting", ["hard", "soft"])
def test_agrees_with_scikit_learn(voting):
    X, codes, weights = make_table(150, 3, 3)
    y, members = np.array(list("cab"))[codes], named([LogisticRegression(), "drop", GaussianNB(), DummyClassifier()])
    ours, theirs = (
        library.VotingClassifier(members, voting=voting, weights=[2, 9, 1.5, 1]).fit(X, y, sample_weight=weights)
        for library in (soop, ensemble)
    )
    assert_array_equal(ours.predict(X), theirs.predict(X))
    assert_allclose(ours.transform(X), theirs.transform(X))
    assert_array_equal(ours.get_feature_names_out(), theirs.get_feature_names_out())


def test_frozen_members_keep_their_fit_and_their_classes():
    members = named(FrozenEstimator(DummyClassifier().fit(BLANK, list(labels))) for labels in ("ab", "bc"))
    model = soop.VotingClassifier(members, voting="soft").fit(BLANK, ["b", "b"])
    assert model.classes_.tolist() == ["a", "b", "c"]
    assert model.predict_proba(BLANK)[0].tolist() == [0.25, 0.5, 0.25]


@pytest.mark.parametrize(
    ("members", "parameters", "message"),
    [
        (voters(0, 1), {"weights": [1]}, "one for each"),
        (voters(0, 1), {"weights": [1, -1]}, "non-negative"),
        (voters(0) * 2, {}, "distinct"),
        (named(["drop"]), {}, "Keep at least one"),
        (named([Ridge()]), {}, "'m0'.* should be a classifier"),
        (named([LinearSVC()]), {"voting": "soft"}, "'m0' lacks"),
        (named([KNeighborsClassifier()]), {}, "'m0'.* sample weights"),
        (named([FrozenEstimator(DummyClassifier().fit(BLANK, ["a", "b"]))]), {}, "'m0' was fitted on the labels"),
    ],
)
def test_mistakes_are_explained(members, parameters, message):
    with pytest.raises((TypeError, ValueError), match=message):
        soop.VotingClassifier(members, **parameters).fit(BLANK, [0, 1], [1, 2])
