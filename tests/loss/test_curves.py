"""Every recorded curve, against staged predictions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics

from tests.loss import cases
from tests.loss.cases import every_loss, every_loss_but, mean_loss, new_model, offsets_for, stages, table_for


def fit_with_validation(name, **parameters):
    """The model, and for "train" and "validation" the targets, weights and staged predictions."""
    (X, y, weights), offsets = table_for(name, 1100), offsets_for(name, 1100)
    (X_val, y_val, weights_val), offsets_val = table_for(name, seed=1), offsets_for(name, seed=1)
    validation = {"X_val": X_val, "y_val": y_val, "sample_weight_val": weights_val, "init_score_val": offsets_val}
    model = new_model(name, early_stopping=False, **parameters).fit(X, y, weights, init_score=offsets, **validation)
    return model, {
        "train": (y, weights, stages(model, X, offsets)),
        "validation": (y_val, weights_val, stages(model, X_val, offsets_val)),
    }


@every_loss
def test_losses(name):
    model, parts = fit_with_validation(name)
    y, weights, _ = parts["train"]
    width = cases.first_width(y - offsets_for(name, 1100), weights) if name == "huber" else None
    train, validation = (
        np.array([mean_loss(name, y, stage, weights, width) for stage in staged])
        for y, weights, staged in parts.values()
    )
    assert_allclose(-model.validation_score_[1:], validation)
    assert_array_equal(model.curves_["validation"], model.validation_score_[1:])
    assert_array_equal(model.curves_["train"], -model.train_score_)
    if name != "quantiles":
        assert_allclose(model.train_score_, train)


def test_the_training_loss_of_several_quantiles_is_taken_before_sorting():
    X, y, weights = table_for("quantiles")
    model = new_model("quantiles").fit(X, y, weights)
    unsorted = cases.constant_of(model) + cases.steps(model, X).cumsum(axis=0)
    assert_allclose(model.train_score_, [mean_loss("quantiles", y, stage, weights) for stage in unsorted])


def worst_miss(model, X, y, sample_weight):
    return -np.abs(model.predict(X) - y).max()


@pytest.mark.parametrize(
    ("name", "scoring", "metric"),
    [
        ("poisson", "r2", metrics.r2_score),
        ("huber", metrics.make_scorer(metrics.d2_absolute_error_score), metrics.d2_absolute_error_score),
        ("gamma", worst_miss, lambda y, predicted, **_: -metrics.max_error(y, predicted)),
        ("exponential", "roc_auc", lambda y, shares, **more: metrics.roc_auc_score(y, shares[:, 1], **more)),
        ("softmax", "accuracy", lambda y, shares, **more: metrics.accuracy_score(y, shares.argmax(axis=1), **more)),
        ("softmax", "neg_log_loss", lambda y, shares, **more: -metrics.log_loss(y, shares, **more)),
    ],
)
def test_metrics(name, scoring, metric):
    model, parts = fit_with_validation(name, scoring=scoring)
    for rows, (y, weights, staged) in parts.items():
        assert_allclose(model.curves_[rows], [metric(y, stage, sample_weight=weights) for stage in staged])
    assert_array_equal(model.validation_score_[1:], model.curves_["validation"])


@every_loss_but("quantiles")
def test_out_of_bag_improvement(name):
    X, y, weights = table_for(name, 1100)
    model = new_model(name, subsample=0.6).fit(X, y, weights)
    start = cases.predictions(new_model(name, n_estimators=1, learning_rate=1e-300).fit(X, y, weights), X)
    staged, width = [start, *stages(model, X)], cases.first_width(y, weights) if name == "huber" else None
    assert len(model.oob_improvement_) == model.n_estimators
    for number, improvement in enumerate(model.oob_improvement_):
        out = ~cases.rows_of_round(model, number, len(y))
        before, after = (
            mean_loss(name, y[out], each[out], weights[out], width) for each in staged[number : number + 2]
        )
        assert improvement == pytest.approx(before - after)
        assert model.oob_scores_[number] == pytest.approx(after)
    assert model.oob_score_ == model.oob_scores_[-1]
