import numpy as np
import pytest

from soop._data.table import Table
from soop._explain.shapley import shapley_values
from soop._model.model import Model
from soop._model.trees import FACTS, NODE, RECODING, SHARE, Trees
from tests.reference.shapley import by_leaves, by_subsets
from tests.reference.walk import random_rows, random_trees

THRESHOLDS = np.linspace(-2, 2, 20)


def random_model(rng, n_codes, sizes, n_outputs, shared=False, is_mean=False):
    """Many covers are zero, some on both sides of a split."""
    trees = random_trees(rng, n_codes, sizes, THRESHOLDS, n_outputs, shared)
    trees.facts["rows"] = rng.integers(0, 4, len(trees.facts))
    trees.facts["weight"] = rng.choice([0, 1e-20, 0.3, 1, 50], len(trees.facts))
    return Model(trees, np.array(n_codes), rng.normal(size=n_outputs), "identity", is_mean)


@pytest.mark.parametrize("is_mean", [False, True])
@pytest.mark.parametrize(("n_outputs", "shared"), [(1, False), (3, False), (3, True), (70, True)])
def test_values_are_those_of_the_definition(n_outputs, shared, is_mean):
    rng, n_codes = np.random.default_rng(n_outputs), [0, 6, 0, 3, 0]
    model = random_model(rng, n_codes, [1, 2, 5, 40, 17], n_outputs, shared, is_mean)
    X, divisor = random_rows(rng, n_codes, 150, THRESHOLDS), 5 if is_mean else 1
    values, base = shapley_values(model, Table(X), 1)
    for row in (0, 15, 16, 127, 128, 149):
        expected, worth = by_subsets(model.trees, X[row].tolist(), n_outputs, "weight" if is_mean else "rows")
        np.testing.assert_allclose(values[row], expected / divisor, atol=1e-13)
        np.testing.assert_allclose(base, model.offset + worth / divisor, atol=1e-13)
    np.testing.assert_allclose(values.sum(axis=1) + base, model.predict(Table(X), 1), atol=1e-12)


@pytest.mark.parametrize(("depth", "n_columns"), [(45, 100), (300, 7)])
def test_long_paths_lose_no_precision(depth, n_columns):
    rng = np.random.default_rng(0)
    nodes, facts = np.zeros(2 * depth + 1, NODE), np.zeros(2 * depth + 1, FACTS)
    for level in range(depth):
        nodes[2 * level] = rng.normal(-1.5), (n_columns - 1 - 2 * level) % n_columns, 2 * (2 * level + 1)
    nodes["value"][[depth | 1, -2, -1]] = 1, -2, 3
    facts["rows"] = np.where(np.arange(len(nodes)) % 2, 1, rng.choice([1, 15, 1023], len(nodes)))
    starts = np.array([[0, 0, 0, 0], [len(nodes), 0, 0, 0]])
    trees = Trees(nodes, facts, np.zeros(0, RECODING), np.zeros(0, np.uint16), np.zeros(0, SHARE), starts)
    X = np.array([np.full(n_columns, 9.0), rng.normal(size=n_columns)])
    values, _ = shapley_values(Model(trees, np.zeros(n_columns, np.int64), np.zeros(1), "identity", False), Table(X), 1)
    assert np.abs(values[0]).max() > 0.01
    for row, found in zip(X.tolist(), values, strict=True):
        np.testing.assert_allclose(found[:, 0], by_leaves(trees, row, "rows"), rtol=0, atol=1e-13)


def test_a_row_has_the_same_bits_alone_and_on_any_threads():
    rng, n_codes = np.random.default_rng(0), [0, 9, 0, 0, 0, 0]
    model, X = random_model(rng, n_codes, [200] * 6, 2), random_rows(rng, n_codes, 2500, THRESHOLDS)
    values = shapley_values(model, Table(X), 1)[0]
    np.testing.assert_array_equal(shapley_values(model, Table(X), 2)[0], values)
    np.testing.assert_array_equal(shapley_values(model, Table(X[-1:]), 1)[0], values[-1:])


def test_trees_without_splits_credit_nothing():
    model = random_model(np.random.default_rng(0), [0, 0], [1, 1], 1)
    values, base = shapley_values(model, Table(np.ones((3, 2))), 1)
    assert not values.any()
    np.testing.assert_allclose(base, model.offset + model.trees.nodes["value"].sum())
