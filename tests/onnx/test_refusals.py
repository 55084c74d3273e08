"""What is refused, and that the check catches a wrong graph."""

import subprocess
import sys

import numpy as np
import onnx
import pandas as pd
import pytest
from onnx import helper, numpy_helper
from sklearn.dummy import DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator

import soop
from soop._formats.onnx import export
from soop._formats.onnx.ensembles import estimate_bytes
from soop._formats.onnx.inputs import plan_inputs
from soop._formats.onnx.probes import make_probes
from soop._formats.onnx.recipe import Sum

TREE = soop.DecisionTreeRegressor(max_depth=2)


def as_sum(model):
    return Sum(model._model, model._fitted.schema, np.arange(model.n_features_in_))


def attribute(graph, name):
    return next(each for node in graph.node for each in node.attribute if each.name == name)


def change(tensor, function):
    tensor.CopyFrom(numpy_helper.from_array(function(numpy_helper.to_array(tensor)), tensor.name))


def flip_gaps(graph):
    ways = attribute(graph, "nodes_missing_value_tracks_true").ints
    ways[0] = 1 - ways[0]


CORRUPTIONS = {
    "float32 thresholds": lambda graph: change(
        attribute(graph, "nodes_splits").t, lambda a: a.astype("f4").astype("f8")
    ),
    "float32 leaves": lambda graph: change(attribute(graph, "leaf_weights").t, lambda a: a.astype("f4").astype("f8")),
    "less than": lambda graph: change(attribute(graph, "nodes_modes").t, lambda a: a + 1),
    "gaps": flip_gaps,
    "unseen as gap": lambda graph: change(attribute(graph, "default_tensor").t, lambda a: a - 1),
    "levels": lambda graph: change(attribute(graph, "values_tensor").t, lambda a: np.roll(a, 1)),
    "labels": lambda graph: change(graph.initializer[-1], lambda a: a[::-1]),
}


def corrupt(monkeypatch, corruption):
    build = export.build_model

    def build_wrongly(*arguments):
        model = build(*arguments)
        corruption(model.graph)
        return model

    monkeypatch.setattr(export, "build_model", build_wrongly)


@pytest.mark.parametrize("corruption", CORRUPTIONS.values(), ids=CORRUPTIONS)
def test_a_wrong_graph_is_not_written(corruption, messy, monkeypatch, path):
    X, y = messy
    model = soop.RandomForestClassifier(3, max_depth=4, random_state=0).fit(X, y + 3 * X["city"].isna())
    model.to_onnx(path)
    before = path.read_bytes()
    corrupt(monkeypatch, corruption)
    with pytest.raises(RuntimeError, match=r"disagrees with the model on .* no file was written"):
        model.to_onnx(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_wrong_hard_vote_is_not_written(messy, monkeypatch, path):
    corrupt(monkeypatch, CORRUPTIONS["less than"])
    with pytest.raises(RuntimeError, match="disagrees"):
        soop.VotingClassifier([("tree", soop.DecisionTreeClassifier())]).fit(*messy).to_onnx(path)
    assert not path.exists()


def test_a_member_may_break_a_tie_either_way(monkeypatch, exported):
    def prefer_the_last(graph):
        ballot = next(node for node in graph.node if node.op_type == "ArgMax")
        ballot.attribute.append(helper.make_attribute("select_last_index", 1))

    corrupt(monkeypatch, prefer_the_last)
    X = np.array([[0.0], [0.0], [1.0], [1.0]])
    vote = soop.VotingClassifier([("tree", soop.DecisionTreeClassifier())]).fit(X, [0, 1, 0, 0])
    assert exported(vote).run(["label"], {"x0": X})[0].tolist() == [1, 1, 0, 0]


def test_no_split_has_children_of_one_number(path):
    X = np.array([[1], [0], [np.nan]] * 4)
    soop.DecisionTreeRegressor().fit(X, [0, 1, 2] * 4).to_onnx(path)
    left, right = (attribute(onnx.load(path).graph, f"nodes_{way}nodeids").ints for way in ("true", "false"))
    assert np.not_equal(left, right).all()


def test_probes_reach_every_leaf_and_sit_on_every_threshold():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(400, 6))).add_prefix("n").assign(level=rng.choice(list("abcdefghij"), 400))
    model = soop.DecisionTreeRegressor().fit(X, rng.normal(size=400))
    probes = make_probes(as_sum(model), plan_inputs(as_sum(model), model._fitted.schema))
    tree, leaves = model.tree_, np.ravel(model.apply(probes))
    assert tree.max_depth > 15
    assert len(set(leaves)) == tree.n_leaves
    rows = {leaf: np.flatnonzero(leaves == leaf) for leaf in set(leaves)}
    for node in np.flatnonzero(tree.children_left >= 0)[::-1]:
        rows[node] = np.append(rows[tree.children_left[node]], rows[tree.children_right[node]])
        if not np.isnan(at := tree.threshold[node]):
            assert {np.nextafter(at, -9), at, np.nextafter(at, 9)} <= set(probes[rows[node], tree.feature[node]])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (soop.AdaBoostRegressor(n_estimators=2), "it is an AdaBoostRegressor, which takes a median"),
        (soop.StackingRegressor([("tree", TREE)], cv=2), "it is a StackingRegressor"),
        (soop.VotingRegressor([("tree", TREE), ("mean", DummyRegressor())]), "its member 'mean' is a DummyRegressor"),
        (soop.BaggingRegressor(DummyRegressor(), 2), "its member 0 is a DummyRegressor"),
    ],
    ids=["median", "stack", "vote", "bagging"],
)
def test_other_models(model, cause, messy, path):
    with pytest.raises(TypeError, match=cause):
        model.fit(*messy).to_onnx(path)


def test_an_unfitted_model(path):
    with pytest.raises(NotFittedError):
        soop.RandomForestRegressor().to_onnx(path)


@pytest.mark.parametrize(
    ("values", "cause"),
    [([1, "1"], "both the number 1 and the text '1'"), ([b"\xff", b"a"], "column 'v' is not valid Unicode")],
)
def test_levels_that_onnx_cannot_hold(values, cause, path):
    model = soop.DecisionTreeRegressor(categorical_features=["v"]).fit(pd.DataFrame({"v": values}), [0, 1])
    with pytest.raises(ValueError, match=cause):
        model.to_onnx(path)


def test_members_that_want_text_and_numbers_in_one_column(path):
    frozen = FrozenEstimator(soop.DecisionTreeRegressor().fit(pd.DataFrame({"v": ["a", "b"]}), [0, 1]))
    vote = soop.VotingRegressor([("old", frozen), ("new", TREE)]).fit(pd.DataFrame({"v": [1, 2]}), [0, 1])
    with pytest.raises(ValueError, match="read column 'v' as different kinds"):
        vote.to_onnx(path)


def test_a_model_past_the_limit_is_refused_before_it_is_built(monkeypatch, path):
    rng = np.random.default_rng(0)
    model = soop.RandomForestClassifier(8, min_samples_leaf=3).fit(rng.random((2000, 3)), rng.integers(0, 4, 2000))
    model.to_onnx(path)
    assert estimate_bytes(as_sum(model)) == pytest.approx(path.stat().st_size, rel=0.1)
    monkeypatch.setattr(export, "_MOST_BYTES", path.stat().st_size // 2)
    monkeypatch.delattr(export, "build_model")
    with pytest.raises(ValueError, match=r"at most 2 GB\. Fit fewer trees"):
        model.to_onnx(path)


def test_without_the_extra_the_error_gives_the_install_line(messy, monkeypatch, path):
    monkeypatch.delitem(sys.modules, export.__name__)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(ImportError, match=r'needs onnxruntime.*pip install "soop\[onnx\]"'):
        soop.DecisionTreeRegressor().fit(*messy).to_onnx(path)


def test_importing_soop_leaves_onnx_alone():
    script = "import sys, soop._estimators.exporting; sys.exit(any(name.startswith('onnx') for name in sys.modules))"
    subprocess.run([sys.executable, "-c", script], check=True)
