"""Labels come back as they went in, and a target that cannot be learnt is refused."""

import datetime as dt
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from sklearn.exceptions import DataConversionWarning

import soop

X = np.arange(4.0)[:, None]
TEXT = ["yes", "no", "yes", "東京"]
DATES = [dt.date(2020, 1, day) for day in (3, 1, 3, 2)]
LABELS = {
    **{dtype: np.array([3, 1, 3, 0], dtype) for dtype in ("i1", ">i4", "u8", "f4", "?", "U1", "S1", "M8[ns]", "m8[D]")},
    "text": TEXT,
    "text of numbers": ["1", "01", "1", "1.0"],
    "bytes": [b"a", b"\xff", b"a", b""],
    "booleans": [True, False, True, True],
    "past 2**53": [2**62 + 1, 2**62, 2**62 + 1, -1],
    "past any dtype": [2**63 + 1, 2**63 + 2, 2**63 + 1, -1],
    "decimals": [Decimal(2**62 + 1), Decimal(2**62), Decimal(1), Decimal(1)],
    "dates": DATES,
    "intervals": pd.Series(pd.cut([1, 5, 1, 9], [0, 2, 6, 10])),
    "pandas text": pd.Series(TEXT, index=[3, 2, 1, 0]),
    "pandas category": pd.Series(TEXT, dtype=pd.CategoricalDtype(["unused", "東京", "yes", "no"])),
    "pandas nullable": pd.Series([3, 1, 3, 0], dtype="Int8"),
    "pandas booleans": pd.Series([True, False, True, True], dtype=object),
    "polars enum": pl.Series(TEXT, dtype=pl.Enum(["unused", "東京", "yes", "no"])),
    "polars dates": pl.Series(DATES),
    "Arrow slice": pa.array(["unused", *TEXT]).dictionary_encode()[1:],
}


@pytest.mark.parametrize("y", LABELS.values(), ids=LABELS)
def test_labels_come_back_as_they_went_in(y):
    model = soop.DecisionTreeClassifier().fit(X, y)
    expected = y.tolist() if hasattr(y, "tolist") else list(y)
    assert model.predict(X).tolist() == expected
    assert model.classes_.tolist() == sorted(set(expected))
    assert (model.classes_.dtype == bool) == isinstance(expected[0], bool)
    if isinstance(y, np.ndarray):
        assert model.classes_.dtype == y.dtype


@pytest.mark.parametrize(
    "y",
    [
        range(4),
        np.arange(4, dtype=">f4"),
        np.arange(8.0)[::2] / 2,
        list(map(Decimal, range(4))),
        pd.Series(range(4), dtype="category"),
        pl.Series(range(4)),
        pa.chunked_array([[0], [1, 2, 3]]),
    ],
    ids=lambda y: type(y).__name__,
)
def test_a_regression_target_in_any_container(y):
    assert soop.DecisionTreeRegressor().fit(X, y).predict(X).tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize(
    "y", [np.array(TEXT)[:, None], [[label] for label in TEXT], pd.DataFrame(TEXT), pl.DataFrame(TEXT)], ids=type
)
def test_a_table_of_one_column_serves_with_a_warning(y):
    with pytest.warns(DataConversionWarning, match="column-vector y"):
        assert soop.DecisionTreeClassifier().fit(X, y).predict(X).tolist() == TEXT


@pytest.mark.parametrize("tree", [soop.DecisionTreeClassifier, soop.DecisionTreeRegressor])
@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([0, 1, 0], "4 rows but y has 3 values. Give"),
        (np.zeros((4, 2, 2)), "y should be a 1d array"),
        ([0, 1, np.nan, 1], "y contains NaN .* position 2. Drop"),
        ([0, 1, None, 1], "y contains NaN .* position 2. Drop"),
        (np.ma.masked_equal([0, 1, 9, 1], 9), "y contains NaN .* position 2. Drop"),
        (pl.Series([0, 1, None, 1]), "y contains NaN .* position 2. Drop"),
        ([0, 1, np.inf, 1], "y (holds|contains) .*infinity"),
        ([0, 1, "one", 1], "y .*'one'.* Convert"),
        (pd.Series(pd.date_range("2020", periods=4, tz="UTC")), "y .*date.* Convert"),
    ],
)
def test_targets_that_no_estimator_takes(tree, y, message):
    with pytest.raises(ValueError, match=message):
        tree().fit(X, y)


def test_the_wrong_kind_of_estimator_is_pointed_out():
    with pytest.raises(ValueError, match="Use a regressor"):
        soop.DecisionTreeClassifier().fit(X, [0.5, 1, 2, 3])
    with pytest.raises(ValueError, match="use a classifier"):
        soop.DecisionTreeRegressor().fit(X, TEXT)


def test_a_gap_among_dates_is_not_a_class():
    with pytest.raises(ValueError, match=r"y contains NaN .* position 3"):
        soop.DecisionTreeClassifier().fit(X, np.array([*DATES[:3], None], "M8[D]"))


@pytest.mark.parametrize(
    ("y", "y_val"),
    [(TEXT, pl.Series(TEXT[:1])), ([3, 1, 3, 0], [3.0]), (np.array(DATES, "M8[ns]"), np.array(DATES[:1], "M8[D]"))],
)
def test_validation_labels_are_matched_by_value(y, y_val):
    model = soop.GradientBoostingClassifier(n_estimators=3, min_samples_leaf=1)
    expected = model.fit(X, y, X_val=X[:1], y_val=y[:1]).validation_score_
    assert_array_equal(model.fit(X, y, X_val=X[:1], y_val=y_val).validation_score_, expected)
    assert expected[-1] > expected[0]


def test_a_validation_label_must_be_one_of_the_classes():
    with pytest.raises(ValueError, match=r"y_val holds the label 'maybe'.* Drop"):
        soop.GradientBoostingClassifier().fit(X, TEXT, X_val=X[:1], y_val=["maybe"])
