import re

import numpy as np
import pandas as pd
import pytest

import soop
from soop._data.schema import Column
from soop._model.structure import describe_tree
from soop._model.trees import UNKNOWN
from soop._model.wording import word_branches, word_threshold


def holds(condition, value):
    """Read a condition as a person would."""
    test, *others = condition.partition(" ")[2].split(" or ")
    others += [test.removeprefix("is ")]
    if pd.isna(value):
        return "missing" in others
    if test.startswith("is "):
        return test == "is not missing"
    sign, operand = re.fullmatch(r"(not in|in|[=≠≤>]) (.*)", test).groups()
    if sign in "≤>":
        return (value <= (pd.Timestamp if isinstance(value, pd.Timestamp) else float)(operand)) == (sign == "≤")
    return (value in operand.strip("{}").split(", ")) == (sign in ("in", "="))


@pytest.mark.parametrize("most_levels", [None, 2])
def test_following_the_words_leads_to_the_rows_leaf(estimator, messy, most_levels):
    X, y = messy
    estimator.fit(X, np.random.default_rng(0).permutation(y) // 2 + y)
    schema = estimator._fitted.schema
    leaves = estimator.apply(X).reshape(len(X), -1)
    for tree in range(leaves.shape[1]):
        model = estimator._model.part(tree, tree + 1)
        words = word_branches(model, schema, list(X), most_levels=most_levels)
        lefts = describe_tree(model, schema).children_left
        for row, leaf in zip(X.to_dict("records"), leaves[:, tree], strict=True):
            node = 0
            while (left := lefts[node]) >= 0:
                (node,) = (each for each in (left, left + 1) if holds(words[each], row[words[each].split()[0]]))
            assert node == leaf


def test_long_sets_are_shortened_and_earlier_splits_narrow_them():
    X = pd.DataFrame({"k": list("abcdefgh") * 20})
    tree = soop.DecisionTreeRegressor().fit(X, X["k"].map({"a": 0, "b": 0, "c": 0, "d": 99}).fillna(90))
    words = word_branches(tree._model, tree._fitted.schema, ["k"], most_levels=2)
    conditions = [words[node].removesuffix(" or missing") for node in sorted(words)]
    assert conditions == ["k in {a, b, … 1 more}", "k not in {a, b, … 1 more}", "k ≠ d", "k = d"]


@pytest.mark.parametrize(
    ("column", "threshold", "expected"),
    [
        (Column("number"), 0.1 + 0.2, "0.3"),
        (Column("number"), 20240101.5, "20240101.5"),
        (Column("number", origin=2**60), 2.5, str(2**60 + 2)),
        (Column("date"), 86_400e6, "1970-01-02"),
        (Column("zoned date"), -43_200e6, "1969-12-31 12:00 UTC"),
        (Column("duration"), -90e6, "-0:01:30"),
    ],
)
def test_thresholds_are_in_the_columns_own_terms(column, threshold, expected):
    assert word_threshold(column, threshold) == expected


def test_an_unseen_level_is_named_only_where_it_parts_from_the_gaps():
    X = pd.DataFrame({"k": ["a", "a", "b", None]})
    tree = soop.DecisionTreeRegressor().fit(X, [0, 0, 1, 1])
    model, schema = tree._model, tree._fitted.schema
    model.trees.positions[:4] = 0, 1, 1, UNKNOWN  # a, b, a gap and an unseen level
    model.trees.nodes[["value", "link"]][0] = 0.5, 3
    assert word_branches(model, schema, ["k"]) == {1: "k = a", 2: "k = b or missing"}
    model.trees.nodes["link"][0] = 2
    assert word_branches(model, schema, ["k"]) == {1: "k = a or unseen", 2: "k = b or missing"}
