"""A file with a valid checksum but wrong contents is refused before a kernel can read it."""

import functools
import operator

import numpy as np
import pytest

import soop
from soop._formats.container import read_document, write_document


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model"


def saved(model, path):
    model.save(path)
    return read_document(path)


def load_with(path, document, keys, value):
    """Load a document in which one entry has been replaced."""
    parent = functools.reduce(operator.getitem, keys[:-1], document)
    original, parent[keys[-1]] = parent[keys[-1]], value
    write_document(path, document)
    parent[keys[-1]] = original
    return soop.load(path)


def entries(value, keys=()):
    """Every entry of a document, at any depth, with the keys that lead to it."""
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        yield (*keys, key), child
        yield from entries(child, (*keys, key))


def changed(array, at, value):
    array = array.copy()
    array[at] = value
    return array


def at(index, value):
    return lambda array: changed(array, index, value)


FOREST_FAULTS = [
    ("estimator", "Popen"),
    ("parameters.max_depth", -1),
    ("parameters", {"unknown": 1}),
    ("seed", -1),
    ("classes", None),
    ("classes", np.arange(2)),
    ("classes", np.zeros(3, int)),
    ("attributes", lambda attributes: attributes | {"predict": 1}),
    ("attributes._bags.bagging.n_rows", 2**40),
    ("attributes._bags.bagging.strata", lambda strata: strata * [1, 0]),
    ("attributes._bags.bagging.strata", lambda strata: strata + 1),
    ("attributes._bags.bagging.units", np.full(120, 120, np.int32)),
    ("attributes._bags.bagging.units", np.full(120, -1, np.int32)),
    ("attributes._bags.n_table_rows", 3),
    ("attributes._range", np.array([1.0, 0.0])),
    ("calibration.scores", lambda scores: scores[::-1].copy()),
    ("calibration.scores", np.empty(0)),
    ("attributes._bags.rows", np.zeros(1, np.uint32)),
    ("schema.names", ["a"] * 5),
    ("schema.names", lambda names: names[1:]),
    ("schema.columns", []),
    ("schema.columns", lambda columns: columns[::-1]),
    ("schema.columns.0.kind", "colour"),
    ("schema.columns.0.origin", 2**64),
    ("schema.columns.1.levels", ["a", "a", "b", "c"]),
    ("schema.columns.1.levels", list(range(1000))),
    ("model.link", "exp"),
    ("model.link", "logistic"),
    ("model.offset", np.zeros(0)),
    ("model.offset", at(0, np.nan)),
    ("model.trees.starts", lambda starts: starts[:1]),
    ("model.trees.starts", lambda starts: starts[:, :3]),
    ("model.trees.starts", at((1, 0), -1)),
    ("model.trees.starts", at((-1, 2), 2**40)),
    ("model.trees.nodes.link", at(0, 1)),  # the root as its own child
    ("model.trees.nodes.link", at(0, 2**32 - 2)),
    ("model.trees.nodes.link", at(0, 0)),
    ("model.trees.nodes.link", lambda links: changed(links, 0, links[1:3].max())),
    ("model.trees.nodes.source", at(0, -1)),
    ("model.trees.nodes.source", at(0, 1000)),
    ("model.trees.nodes.source", at(0, 1)),  # a category as a number
    ("model.trees.nodes.source", at(-1, 3)),
    ("model.trees.nodes.source", at(-1, -(2**31))),
    ("model.trees.nodes.value", at(0, np.nan)),
    ("model.trees.nodes.value", at(-1, np.inf)),
    ("model.trees.facts.gain", at(0, -1)),
    ("model.trees.recodings.column", at(0, 5)),
    ("model.trees.recodings.column", at(0, 0)),
    ("model.trees.recodings.start", at(0, -1)),
    ("model.trees.recodings.start", at(0, 2**63 - 1)),
    ("model.trees.shares.output", at(0, 3)),
    ("model.trees.shares.value", at(0, np.nan)),
]
BOOSTING_FAULTS = [
    ("model.is_mean", True),
    ("attributes.n_estimators_", 5),
    ("attributes.n_estimators_", 4.0),
    ("attributes.n_trees_per_iteration_", 2),
    ("model.link", "identity"),
    ("estimator", "GradientBoostingRegressor"),
]


@pytest.mark.parametrize(
    ("model_class", "place", "change"),
    [(soop.RandomForestClassifier, *fault) for fault in FOREST_FAULTS]
    + [(soop.GradientBoostingClassifier, *fault) for fault in BOOSTING_FAULTS],
)
def test_a_wrong_entry_is_refused(model_class, place, change, messy, path):
    document = saved(model_class(n_estimators=4, max_depth=3, max_features=None, random_state=0).fit(*messy), path)
    keys = [int(key) if key.isdigit() else key for key in place.split(".")]
    value = change(functools.reduce(operator.getitem, keys, document)) if callable(change) else change
    with pytest.raises(soop.ModelFileError, match="is damaged"):
        load_with(path, document, keys, value)


def test_every_array_must_have_its_type_and_size(estimator, messy, path):
    document = saved(estimator.fit(*messy), path)
    arrays = {keys: value for keys, value in entries(document["model"], ["model"]) if isinstance(value, np.ndarray)}
    assert len(arrays) >= 13
    for keys, array in arrays.items():
        longer = np.concatenate([array, np.zeros((1, *array.shape[1:]), array.dtype)])
        for wrong in (np.zeros_like(array, np.int8), array[None], longer, array.tolist(), None):
            with pytest.raises(soop.ModelFileError):
                load_with(path, document, keys, wrong)


def test_a_file_with_any_one_number_changed_is_refused_or_works(estimator, outputs, messy, path):
    X, y = messy
    document, rng = saved(estimator.fit(X, y), path), np.random.default_rng(0)
    shape, n_loaded = outputs(estimator, X).shape, 0
    for keys, array in entries(document["model"]["trees"], ["model", "trees"]):
        if not isinstance(array, np.ndarray) or not array.size:
            continue
        for number in np.array([-1, 0, 1, 2, 3, 7, 300, 2**16 - 2, 2**31 - 1, -(2**63)]).astype(array.dtype):
            try:
                loaded = load_with(path, document, keys, changed(array, tuple(rng.integers(array.shape)), number))
            except soop.ModelFileError:
                continue
            n_loaded += 1
            predictions = outputs(loaded, X)
            assert predictions.shape == shape
            # Small and large tables take different kernels, which must read even odd trees alike.
            np.testing.assert_allclose(outputs(loaded, X[:15]), predictions[:15], err_msg=f"{keys} {number}")
    assert n_loaded > 0
