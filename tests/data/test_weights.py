"""`sample_weight` and `class_weight`."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

import soop

CONSTANT, LABELS = np.zeros((4, 1)), ["a", "a", "a", "b"]


def shares(sample_weight=None, class_weight=None):
    tree = soop.DecisionTreeClassifier(class_weight=class_weight).fit(CONSTANT, LABELS, sample_weight)
    return tree.predict_proba(CONSTANT)[0]


@pytest.mark.parametrize("container", [list, np.array, pd.Series, pl.Series])
@pytest.mark.parametrize("scale", [1, 1e-300, 1e290])
def test_weights_count_in_any_container_and_scale(container, scale):
    assert_allclose(shares(container([scale, scale, 0 * scale, 6 * scale])), [0.25, 0.75], rtol=1e-6)


@pytest.mark.parametrize(
    ("sample_weight", "class_weight", "share_of_b"),
    [
        (2.5, None, 0.25),
        (None, {"b": 9}, 0.75),
        (None, {"a": 0}, 1),
        (None, {"a": 1, "b": 3, "absent from this fold": 5}, 0.5),
        (None, "balanced", 0.5),
        ([1, 2, 3, 1], "balanced", 0.5),
        ([1, 2, 3, 1], {"b": 2}, 0.25),
    ],
)
def test_class_weights_multiply_row_weights(sample_weight, class_weight, share_of_b):
    assert shares(sample_weight, class_weight)[1] == pytest.approx(share_of_b)


def test_class_weight_equals_the_same_weights_by_row(classifier, messy):
    X, y = messy
    by_row = clone(classifier).fit(X, y, np.array([1, 4, 2])[y]).predict_proba(X)
    assert not np.allclose(classifier.fit(X, y).predict_proba(X), by_row)
    assert_array_equal(classifier.set_params(class_weight={1: 4, 2: 2}).fit(X, y).predict_proba(X), by_row)


def test_a_row_of_no_weight_is_a_row_left_out(estimator, outputs, messy):
    X, y = messy
    kept = (X.index % 3 > 0) & (X["city"] != "Lima").to_numpy()
    expected = outputs(clone(estimator).fit(X[kept], y[kept]), X)
    assert_array_equal(outputs(estimator.fit(X, y, kept), X), expected)


@pytest.mark.parametrize(
    ("sample_weight", "class_weight", "message"),
    [
        ([1, 1, 1], None, "sample_weight has 3 values. Give"),
        ([1, -1, 1, 1], None, "sample_weight contains a negative weight .* position 1"),
        ([1, None, 1, 1], None, "sample_weight contains NaN"),
        ([1, np.inf, 1, 1], None, "sample_weight contains infinity"),
        ([0, 0, 0, 0], None, "sample_weight is zero. Give"),
        ("balanced", None, "sample_weight must hold numbers"),
        (np.ones((4, 1)), None, "sample_weight should be a 1d array"),
        (None, {"c": 2}, "class_weight names 'c'.* classes are"),
        (None, {"a": -1}, "class_weight gives 'a' the weight -1. Give"),
        (None, {"a": np.nan}, "class_weight gives 'a' the weight nan"),
        (None, {"a": "2"}, "class_weight gives 'a' the weight '2'"),
        (None, {"a": 0, "b": 0}, "class_weight is zero"),
        ([1, 1, 1, 0], {"a": 0}, "class_weight and sample_weight together"),
    ],
)
def test_bad_weights_are_refused_by_name(sample_weight, class_weight, message):
    with pytest.raises(ValueError, match=message):
        shares(sample_weight, class_weight)
