"""Each form of `early_stopping` keeps the best round by its own measure."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from tests.loss.cases import every_loss, new_model, predictions, table_for


def eager_model(name, **parameters):
    return new_model(name, **{"n_estimators": 300, "learning_rate": 0.5, "tol": 0.0} | parameters)


@every_loss
def test_by_validation_rows(name):
    (X, y, _), (X_val, y_val, _) = table_for(name), table_for(name, seed=1)
    model = eager_model(name, n_iter_no_change=3).fit(X, y, X_val=X_val, y_val=y_val)
    assert model.n_iter_ == model.validation_score_.argmax() == len(model.curves_["validation"]) - 3
    assert_array_equal(predictions(model, X), predictions(eager_model(name, n_estimators=model.n_iter_).fit(X, y), X))


@every_loss
def test_by_the_rows_left_out(name):
    X, y, weights = table_for(name)
    model = eager_model(name, subsample=0.6, early_stopping="oob", n_iter_no_change=4).fit(X, y, weights)
    plain = eager_model(name, subsample=0.6, n_estimators=model.n_iter_ + 4).fit(X, y, weights)
    assert model.n_iter_ == plain.oob_improvement_.cumsum().argmax() + 1 == len(model.curves_["train"]) - 4
    assert_array_equal(model.oob_improvement_, plain.oob_improvement_[:-4])


def test_by_a_metric():
    ratings = iter(np.repeat([0, 1, 5, 2, 5, 3], 2))  # each for the training rows, and then the validation rows
    model = eager_model("huber", n_iter_no_change=3, scoring=lambda *_: next(ratings)).fit(*table_for("huber")[:2])
    assert model.n_iter_ == 2
    assert_array_equal(model.validation_score_, [0, 1, 5, 2, 5, 3])


@pytest.mark.parametrize(
    ("early_stopping", "n_iter_no_change", "patience"),
    [("auto", None, None), ("auto", 2, 2), (True, None, 30), (True, 2, 2), (False, 2, None)],
)
def test_when_rows_are_held_out(early_stopping, n_iter_no_change, patience):
    model = eager_model("poisson", early_stopping=early_stopping, n_iter_no_change=n_iter_no_change)
    model.fit(*table_for("poisson"))
    expected = (model.n_iter_ + patience,) * 2 if patience else (300, 0)
    assert (len(model.curves_["train"]), len(model.curves_.get("validation", []))) == expected


def test_what_oob_cannot_go_with():
    X, y, _ = table_for("huber")
    with pytest.raises(ValueError, match="subsample below 1"):
        new_model("huber", early_stopping="oob").fit(X, y)
    with pytest.raises(ValueError, match="neither X_val"):
        new_model("huber", early_stopping="oob", subsample=0.5).fit(X, y, X_val=X, y_val=y)
    with pytest.raises(ValueError, match="nor a loss function"):
        new_model(lambda y, scores: (scores - y, 1), early_stopping="oob", subsample=0.5).fit(X, y)
