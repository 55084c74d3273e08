"""Functions that follow a boosting fit round by round, and may end it."""

import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import r2_score

import soop
from tests.reference.tables import make_table

X, y, _ = make_table(200)


def new_booster(n_estimators=8, **parameters):
    return soop.GradientBoostingRegressor(n_estimators=n_estimators, random_state=0, **parameters)


def test_each_round_is_reported_in_the_users_units():
    rounds, target = [], y * 1e9
    model = new_booster(scoring="r2", early_stopping=False)
    model.fit(X[:150], target[:150], X_val=X[150:], y_val=target[150:], callbacks=[rounds.append])
    assert [done.number for done in rounds] == list(range(1, 9))
    for done, predicted in zip(rounds, model.staged_predict(X), strict=True):
        errors = (predicted - target) ** 2
        assert_allclose([done.train_loss, done.validation_loss], [errors[:150].mean(), errors[150:].mean()])
        assert done.train_score == pytest.approx(r2_score(target[:150], predicted[:150]))
        assert done.validation_score == pytest.approx(r2_score(target[150:], predicted[150:]))


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_true_result_keeps_the_model_so_far(n_jobs):
    rounds = []
    model = new_booster(n_jobs=n_jobs).fit(X, y, callbacks=[lambda done: done.number == 3, rounds.append])
    assert_array_equal(model.predict(X), new_booster(3).fit(X, y).predict(X))
    assert model.n_estimators_ == len(model.train_score_) == len(rounds) == 3
    assert rounds[-1].validation_loss is rounds[-1].train_score is None


@pytest.mark.parametrize("parameters", [{}, {"validation_fraction": 0.2}], ids=["folds", "refit"])
def test_an_automatic_fit_reports_each_round_once_and_is_not_changed(parameters):
    rounds = []
    model = new_booster("auto", learning_rate=0.3, **parameters).fit(X, y, callbacks=[rounds.append])
    assert [done.number for done in rounds] == list(range(1, len(rounds) + 1))
    assert_allclose([-done.validation_loss for done in rounds], model.curves_["validation"])
    assert_array_equal(model.predict(X), model.fit(X, y).predict(X))
    assert model.fit(X, y, callbacks=[lambda done: done.number == 2]).n_estimators_ == 2


def test_an_exception_leaves_the_earlier_model():
    model = new_booster().fit(X, y)
    before = model.predict(X)
    with pytest.raises(ZeroDivisionError):
        model.set_params(n_estimators=12, warm_start=True).fit(X, -y, callbacks=[lambda done: 0 / (done.number - 10)])
    assert_array_equal(model.predict(X), before)


@pytest.mark.parametrize("callbacks", [print, [3]])
def test_what_is_not_a_list_of_functions_is_refused(callbacks):
    with pytest.raises(ValueError, match="callbacks must be a list of functions"):
        new_booster().fit(X, y, callbacks=callbacks)


class Scorer:
    """One of scikit-learn's callbacks."""

    def setup(self, estimator, context):
        self.scores = []

    def teardown(self, estimator, context):
        self.scores.append("end")

    def on_fit_task_begin(self, estimator, context):
        pass

    def on_fit_task_end(self, estimator, context, *, X=None, y=None, fitted_estimator=None):
        self.scores.append(fitted_estimator.score(X, y))
        return len(self.scores) == 4


def test_scikit_learns_callbacks_see_the_model_so_far_and_can_stop_it():
    scorer = Scorer()
    model = new_booster().set_callbacks(scorer).fit(X, y)
    expected = [r2_score(y, predicted) for predicted in model.staged_predict(X)]
    assert model.n_estimators_ == 4
    assert scorer.scores == [*expected, expected[-1], "end"]
