"""Each kind of column and label. A lone tree with a leaf for each row tells every value apart."""

import json

import numpy as np
import pandas as pd
import pytest

import soop

DAYS = pd.to_datetime(["1960-01-01", "2024-03-31", "2024-04-01", None]) + pd.Timedelta(1, "us")
COLUMNS = {
    "neighbours": (pd.Series([1.0, np.nextafter(1, 2), 1 + 1e-9, 5e-324, 0, -1e300, None]), "double"),
    "infinities": (pd.Series([-np.inf, 0, np.finfo(float).max, np.inf, None]), "double"),
    "value or gap": (pd.Series([1.0, None]), "double"),
    "flags": (pd.Series([True, False, None], dtype="boolean"), "double"),
    "dates": (pd.Series(DAYS), "double"),
    "zoned dates": (pd.Series(DAYS.tz_localize("Asia/Seoul")), "double"),
    "durations": (pd.Series(pd.to_timedelta([-5, 0, 1, None], "us")), "double"),
    "large": (pd.Series([-(2**63), 2**60, 2**60 + 1, 2**60 + 2, 2**60 + 3, 2**63 - 1, None], dtype="Int64"), "int64"),
    "negative": (pd.Series([-(2**60), -(2**60) - 1, -(2**60) - 2, None], dtype="Int64"), "int64"),
    "unsigned": (pd.Series([5, 2**63 - 1, 2**63, 2**63 + 1, 2**63 + 2, 2**64 - 1, None], dtype="UInt64"), "uint64"),
}
CATEGORIES = {
    "text": (pd.Series(["", " ", "a", "a\0b", "숲", None]), "string"),
    "spelt gaps": (pd.Series(["a", "nan", "nan_", "None", "<NA>", None]), "string"),
    "mixed": (pd.Series(["b", "a", 7, 2.5, True, None]), "string"),
    "fractions": (pd.Series([0.1, np.nextafter(0.1, 1), 0, np.inf, None]), "double"),
    "past 64 bits": (pd.Series([2**70, 2**70 + 1, None], dtype=object), "string"),
    **{name: COLUMNS[name] for name in ("flags", "zoned dates", "large", "unsigned")},
}


def memorise(X, **options):
    y = np.tile(np.arange(float(len(X))), 4)
    model = soop.DecisionTreeRegressor(**options).fit(pd.concat([X] * 4), y)
    np.testing.assert_allclose(model.predict(X), y[: len(X)], atol=1e-6)
    return model


@pytest.mark.parametrize(("values", "onnx_type"), COLUMNS.values(), ids=COLUMNS)
def test_ordered_columns(values, onnx_type, agrees):
    X = values.to_frame("v")
    (given,) = agrees(memorise(X), X).get_inputs()
    assert (given.name, given.type, given.shape) == ("v", f"tensor({onnx_type})", ["N", 1])


@pytest.mark.parametrize(("values", "onnx_type"), CATEGORIES.values(), ids=CATEGORIES)
def test_categories(values, onnx_type, agrees):
    X = values.to_frame("v")
    assert agrees(memorise(X, categorical_features=["v"]), X).get_inputs()[0].type == f"tensor({onnx_type})"
    agrees(memorise(X[1:], categorical_features=["v"]), X)  # the first level is now unseen


def test_python_gaps_and_their_spellings_are_gaps_but_the_empty_string_is_not(exported):
    X = pd.DataFrame({"v": ["a"] * 20 + [None] * 5})
    session = exported(soop.DecisionTreeRegressor().fit(X, X["v"].isna() * 1.0))
    (found,) = session.run(None, {"v": np.array([[None], [np.nan], [pd.NA], ["nan"], [""], ["b"]], object)})
    assert found[:, 0] == pytest.approx([1, 1, 1, 1, 0, 0])


def test_members_read_one_column_as_large_integers_and_as_levels(agrees):
    X = COLUMNS["large"][0].to_frame("v")
    members = [("a", soop.DecisionTreeRegressor()), ("b", soop.DecisionTreeRegressor(categorical_features=["v"]))]
    agrees(soop.VotingRegressor(members).fit(pd.concat([X] * 4), np.arange(28) % 7), X)


def test_an_array_of_objects(messy, fresh, exported, make_feed):
    X, y = messy
    zoned = {"day": lambda frame: frame["day"].dt.tz_localize("Asia/Seoul")}
    model = soop.DecisionTreeRegressor().fit(X.assign(**zoned).to_numpy(), y)
    session, fresh = exported(model), fresh.assign(**zoned)
    (found,) = session.run(None, make_feed(session, fresh.set_axis([f"x{j}" for j in range(5)], axis=1)))
    np.testing.assert_allclose(found[:, 0], model.predict(fresh.to_numpy()))


def test_names_and_metadata(exported):
    names = ["label", "_0", "집 값 (₩)", "", "x3"]
    X = pd.DataFrame([[1, "a", 0.5, None, 1], [2, "b", 0.5, None, 2]] * 3, columns=names)
    session = exported(soop.DecisionTreeClassifier().fit(X, ["예", "no"] * 3))
    metadata = {key: json.loads(value) for key, value in session.get_modelmeta().custom_metadata_map.items()}
    assert [each.name for each in session.get_inputs()] == ["label", "_0", "집 값 (₩)", "x3_", "x3"]
    assert [each.name for each in session.get_outputs()] == ["label_", "probabilities"]
    assert [each["kind"] for each in metadata["columns"]] == ["number", "category", "number", "empty", "number"]
    assert metadata["columns"][1] == {"name": "_0", "kind": "category", "dtype": "object", "gap": "nan"}
    assert metadata["classes"] == ["no", "예"]


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (np.array([False, True]), np.array([False, True])),
        (np.array([-3, 4], np.int8), np.array([-3, 4])),
        (np.array([1, 2**64 - 1], np.uint64), np.array([1, 2**64 - 1], np.uint64)),
        (np.array([1, 2], np.float32), np.array([1.0, 2.0])),
        (np.array([b"a", b"b"]), np.array(["a", "b"], object)),
    ],
    ids=["bool", "int", "unsigned", "float", "bytes"],
)
def test_labels(labels, expected, exported):
    X = np.array([[0.0], [1.0]])
    (found,) = exported(soop.DecisionTreeClassifier().fit(X, labels)).run(["label"], {"x0": X})
    np.testing.assert_array_equal(found, expected, strict=True)
