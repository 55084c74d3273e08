import json

import numpy as np
import pytest
from sklearn import metrics

from soop._workflow.scores import score, share_text


@pytest.mark.parametrize("n_classes", [2, 4])
def test_class_metrics_agree_with_scikit_learn(n_classes):
    rng = np.random.default_rng(0)
    codes, weights = rng.integers(0, n_classes, 300), rng.random(300)
    votes = rng.integers(1, 5, (300, n_classes)) + 2 * np.eye(n_classes)[codes]  # with many ties
    shares = votes / votes.sum(axis=1, keepdims=True)
    found = score(codes, shares, "rows", classes=range(n_classes), weights=weights)
    verdicts, weighted = shares.argmax(axis=1), {"sample_weight": weights}
    assert found["accuracy"] == pytest.approx(metrics.accuracy_score(codes, verdicts, **weighted))
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(codes, verdicts, **weighted))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(codes, shares, **weighted))
    assert found["auc"] == pytest.approx(metrics.roc_auc_score(np.eye(n_classes)[codes], shares, **weighted))
    assert found.headline.baseline == pytest.approx(np.bincount(codes, weights).max() / weights.sum())


@pytest.mark.parametrize("unit", [1, 1e200])
def test_number_metrics_skip_rows_without_a_prediction(unit):
    rng = np.random.default_rng(0)
    targets = rng.normal(size=200)
    predictions = np.append(np.full(50, np.nan), targets[50:] + rng.normal(size=150))
    found = score(targets * unit, predictions * unit, "rows")
    assert found.n_rows == 150
    for name, metric in ("rmse", metrics.root_mean_squared_error), ("mae", metrics.mean_absolute_error):
        assert found[name] == pytest.approx(metric(targets[50:], predictions[50:]) * unit)
    assert found["r2"] == pytest.approx(metrics.r2_score(targets[50:], predictions[50:]))


def test_the_standard_error_is_the_spread_over_samples():
    rng = np.random.default_rng(0)
    found = [score(rng.normal(size=200), np.zeros(200), "rows") for _ in range(300)]
    spread = np.std([each["rmse"] for each in found])
    assert np.mean([each.standard_error for each in found]) == pytest.approx(spread, rel=0.15)


def test_one_row_still_gives_valid_json():
    for found in score(np.ones(1), np.ones(1), "rows"), score(np.zeros(1, int), np.eye(2)[1:], "rows", classes="ab"):
        assert json.loads(json.dumps(found.to_dict(), allow_nan=False))["n_rows"] == 1


def test_nearly_all_is_not_shown_as_all():
    assert [share_text(each) for each in (1, 0.9999, 1 - 1e-9, 0.5)] == ["100.0%", "99.990%", "99.999%", "50.0%"]
