"""Which columns are categories, and how their levels are matched."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal

import soop


def fit(X, y, marks=None):
    return soop.DecisionTreeRegressor(categorical_features=marks).fit(X, y)


@pytest.mark.parametrize(
    "marks", [["code"], [4], (-1,), {"code", "city"}, np.arange(5) == 4, np.array([4]), pd.Index(["code"])], ids=str
)
def test_columns_are_marked_by_name_position_or_mask(messy, marks):
    assert fit(*messy, marks).is_categorical_.tolist() == [False, True, False, False, True]


@pytest.mark.parametrize("marks", [None, "from_dtype", [], [False] * 5], ids=str)
def test_text_needs_no_mark(messy, marks):
    assert fit(*messy, marks).is_categorical_.tolist() == [False, True, False, False, False]


def test_an_integer_is_a_position_and_text_is_a_label():
    X = pd.DataFrame([[0, 5], [1, 4]], columns=[1, 0])
    assert fit(X, [0, 1], [0]).is_categorical_.tolist() == [True, False]
    assert fit(X, [0, 1], ["0"]).is_categorical_.tolist() == [False, True]


@pytest.mark.parametrize("marks", ["code", 4, ["Code"], [5], [-6], [1.0], [True], [True, 1], [None]], ids=str)
def test_bad_marks_are_refused_by_name(messy, marks):
    with pytest.raises(ValueError, match="categorical_features"):
        fit(*messy, marks)


def test_marked_codes_have_no_order_and_match_in_any_dtype():
    codes = np.array([[-5], [7], [1000], [10**12]]).repeat(10, 0)
    y = np.repeat([0, 1, 0, 1], 10)
    stump = soop.DecisionTreeRegressor(max_depth=1, categorical_features=[0]).fit(codes, y)
    for X in (codes, codes.astype(float), codes.astype(str), pd.DataFrame(codes, dtype="category")):
        assert_array_equal(stump.predict(X), y)


def test_a_categorical_dtype_makes_numbers_categories():
    assert fit(pd.DataFrame({"x": [1, 2]}, dtype="category"), [0, 1]).is_categorical_.all()
    assert fit(pa.table({"x": pa.array([1, 2]).dictionary_encode()}), [0, 1]).is_categorical_.all()


def test_a_marked_column_may_mix_text_and_numbers():
    X = [[1], ["1"], [2.5], ["other"]]
    assert fit(X, [0, 1, 2, 3], [0]).predict(X).tolist() == [0, 1, 2, 3]


def test_levels_are_matched_by_value_and_not_by_code(estimator, outputs, messy):
    X, y = messy
    estimator.fit(X.astype({"city": "category"}), y)
    recoded = X.astype({"city": pd.CategoricalDtype(["new", "東京", "Αθήνα", "Oslo", "Lima"])})
    assert_array_equal(outputs(estimator, recoded), outputs(estimator, X))


def test_unseen_levels_all_get_one_finite_prediction(estimator, outputs, messy):
    X, y = messy
    first = outputs(estimator.fit(X, y), X.assign(city="Atlantis"))
    assert np.isfinite(first).all()
    assert_array_equal(outputs(estimator, X.assign(city=[f"town {row}" for row in X.index])), first)


def test_more_levels_than_two_bytes_count():
    names = np.char.add("id", np.arange(70_000).astype(str)).repeat(2)[:, None]
    y = np.random.default_rng(0).integers(0, 2, 70_000).repeat(2)
    assert_array_equal(fit(names, y).predict(names), y)


def test_numbers_held_as_text_draw_a_warning_until_marked(recwarn):
    X, y = pd.DataFrame({"price": np.arange(30).astype(str)}), np.arange(30)
    fit(X, y, ["price"])
    assert not recwarn
    with pytest.warns(UserWarning, match=r"'price' look like numbers .* Convert"):
        fit(X, y)
