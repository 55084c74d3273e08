"""Every predictor gives the bits of a plain Python walk."""

import functools
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from soop._data.table import Table
from soop._model.model import Model
from soop._model.replay import Replayer
from soop._model.replay_plan import make_plan
from soop._model.tally import STANDING, Tally
from soop._model.walk import Results, Walker
from tests.reference.walk import EXTREMES, random_rows, random_trees, walk

# Each has the codes of its columns, the leaves of its trees, and its number of thresholds.
SMALL = {
    "only leaves": ([0, 3], [1, 1, 1], 10),
    "numbers": ([0, 0, 0], [1, 2, 3, 16, 17, 31, 32], 10),
    "only categories": ([2, 5, 300], [2, 9, 32], 10),
    "mixed": ([0, 7, 0, 300, 0], [33, 1, 64, 65, 5, 129], 40),
    "thresholds past one byte": ([0], [256, 255, 256, 200], 2000),
    "too many recodings to do ahead": ([4, 0, 9], [200, 3, 200], 10),
    "unused columns": ([0] * 150 + [4] * 50, [4, 5, 6], 10),
}
LARGE = {"many leaves": ([0, 0, 0, 0, 0, 6], [257, 600, 2], 100), "shared leaves": ([0, 5, 0], [1, 20, 40], 10)}
BATCHES = [1, 7, 8, 9, 15, 16, 17, 63, 64, 65, 127, 128, 129, 1023, 1024, 1025, 4095, 4096, 4097]


@functools.cache
def example(name):
    """A model, rows, and the leaves and sums that they must give."""
    rng = np.random.default_rng(len(name))
    n_codes, sizes, n_thresholds = (SMALL | LARGE)[name]
    n_codes, thresholds = np.array(n_codes, np.int64), np.r_[EXTREMES, rng.normal(size=n_thresholds)]
    trees = random_trees(rng, n_codes, sizes, thresholds, n_outputs=3, shared=name == "shared leaves")
    model, X = Model(trees, n_codes, rng.normal(size=3), "identity", False), random_rows(rng, n_codes, 4100, thresholds)
    return model, X, *walk(trees, X, model.offset)


def assert_range_is_filled(name, run):
    model, X, _, expected = example(name)
    for size in BATCHES:
        sums = np.tile(model.offset, (len(X), 1))
        run(Table(X), 2, 2 + size, sums)
        assert_array_equal(sums[2 : 2 + size], expected[2 : 2 + size], f"{size} rows")
        assert (np.delete(sums, np.s_[2 : 2 + size], axis=0) == model.offset).all()


@pytest.mark.parametrize("name", SMALL | LARGE)
def test_walk(name):
    model = example(name)[0]
    walker = Walker(model.trees, len(model.n_codes))
    assert_range_is_filled(name, lambda table, start, stop, sums: walker.run(table, start, stop, Results(sums)))


@pytest.mark.parametrize("name", SMALL | LARGE)
def test_walk_one_row_at_a_time(name):
    model, X, _, expected = example(name)
    assert_array_equal([model.predict(Table(row[None]), 1)[0] for row in X[:300]], expected[:300])


@pytest.mark.parametrize("name", SMALL)
def test_replay(name):
    model = example(name)[0]
    assert_range_is_filled(name, Replayer(make_plan(model.trees, model.n_codes)).run)


@pytest.mark.parametrize("name", LARGE)
def test_replay_declines_what_it_cannot_hold(name):
    model = example(name)[0]
    assert make_plan(model.trees, model.n_codes) is None


@pytest.mark.parametrize("name", SMALL | LARGE)
def test_model_on_several_threads(name, monkeypatch):
    monkeypatch.setattr("soop._model.model.threads_for", lambda *_: 3)
    model, X, leaves, sums = example(name)
    assert_array_equal(model.predict(Table(X), None), sums)
    assert_array_equal(model.leaves(Table(np.asfortranarray(X)), None), leaves)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict(Table(X), None), sums)


def test_rounds_add_up_tree_by_tree():
    model, X, _, _ = example("mixed")
    stages = [scores.copy() for scores in model.add_rounds(Table(X), np.tile(model.offset, (len(X), 1)), 3, 1)]
    assert_array_equal(stages, [walk(model.part(0, stop).trees, X, model.offset)[1] for stop in (3, 6)])


@pytest.mark.parametrize("name", ["mixed", "shared leaves"])
def test_out_of_bag_skips_the_marked_rows(name, monkeypatch):
    monkeypatch.setattr("soop._model.model.threads_for", lambda *_: 3)
    model, X, _, _ = example(name)
    in_bag = np.random.default_rng(0).random((model.n_trees, len(X))) < 0.6
    each = np.array([walk(model.part(tree, tree + 1).trees, X, model.offset)[1] for tree in range(model.n_trees)])
    expected = np.ma.array(each, mask=np.repeat(in_bag[..., None], 3, axis=2)).mean(axis=0).filled(np.nan)
    bits = np.packbits(in_bag, axis=1, bitorder="little")
    sums, standings = np.zeros((len(X), 3)), np.zeros(len(X), STANDING)
    model.tally(Table(X), sums, Tally(bits, np.zeros(len(X)), 3, 1.0, standings), None)
    found = sums / np.where(standings["count"], standings["count"], np.nan)[:, None] + model.offset
    assert np.isnan(expected).any()
    assert_allclose(found, expected, atol=1e-12)
