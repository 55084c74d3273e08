"""A fit that diverges raises, long before its scores overflow."""

import pytest

from tests.loss.cases import REGRESSION, every_loss, new_model, table_for


@pytest.mark.parametrize("name", REGRESSION)
def test_steps_that_overshoot(name):
    with pytest.raises(ValueError, match="diverged at learning_rate=4"):
        new_model(name, learning_rate=4.0, n_estimators=30).fit(*table_for(name))


def test_full_steps_on_small_subsamples():
    model = new_model("huber", learning_rate=1.0, subsample=0.2, min_samples_leaf=2, max_leaf_nodes=31, n_estimators=99)
    with pytest.raises(ValueError, match="raise subsample"):
        model.fit(*table_for("huber"))


def test_a_gradient_of_the_wrong_sign():
    with pytest.raises(ValueError, match="diverged"):
        new_model(lambda y, scores: (y - scores, 1), n_estimators=60).fit(*table_for("squared_error"))


def test_only_the_rounds_that_are_kept_count():
    model = new_model("squared_error", learning_rate=2.5, early_stopping=True, n_estimators=50)
    model.fit(*table_for("squared_error"))
    assert -model.curves_["train"][-1] > 1e6 * model.train_score_[-1]


@every_loss
def test_full_steps_on_all_rows_converge(name):
    model = new_model(name, learning_rate=1.0, n_estimators=100).fit(*table_for(name))
    assert model.train_score_[-1] < model.train_score_[0] / 2
