"""The whole graph: links, votes, outputs and metadata."""

import json
from collections.abc import Callable
from typing import Any

import numpy as np
import onnx
from numpy.typing import NDArray

from soop._formats.onnx.ensembles import add_scores
from soop._formats.onnx.graph import DOUBLE, Graph
from soop._formats.onnx.inputs import Input
from soop._formats.onnx.recipe import Recipe, Sum, Vote, sums_in


def _softmax_of(*factors: float) -> Callable[[Graph, str], str]:
    """A logistic link is the softmax of zero and the score."""
    return lambda graph, scores: graph.add("Softmax", graph.add("Mul", scores, np.array(factors, float)), axis=1)


def _ordered(graph: Graph, scores: str) -> str:
    return graph.add("TopK", scores, graph.add("Shape", scores, start=1), n_results=2, axis=1, largest=0)


LINKS: dict[str, Callable[[Graph, str], str]] = {
    "identity": lambda _, scores: scores,
    "complement": lambda graph, scores: graph.add("Concat", graph.add("Sub", 1.0, scores), scores, axis=1),
    "logistic": _softmax_of(0, 1),
    "softmax": _softmax_of(1),
    "double logistic": _softmax_of(0, 2),
    "double softmax": _softmax_of(2),
    "exponential": lambda graph, scores: graph.add("Exp", scores),
    "ordered": _ordered,
}


def _add_ballots(graph: Graph, vote: Vote, member: int) -> str:
    predicted = _add_predictions(graph, vote.members[member])
    if not vote.n_classes:
        return predicted
    # For each of the vote's classes, the member's column for it, or else one past its last.
    own = vote.classes[member]
    columns = np.full(vote.n_classes, len(own))
    columns[own] = np.arange(len(own))
    if vote.is_hard:
        return graph.add("Cast", graph.add("Equal", graph.add("ArgMax", predicted, axis=1), columns), to=DOUBLE)
    return graph.add("Gather", graph.add("Pad", predicted, np.array([0, 0, 0, 1])), columns, axis=1)


def _add_predictions(graph: Graph, recipe: Recipe) -> str:
    if isinstance(recipe, Sum):
        return LINKS[recipe.model.link](graph, add_scores(graph, recipe))
    total = ""
    for member, say in enumerate(recipe.says.tolist()):
        ballots = graph.add("Mul", _add_ballots(graph, recipe, member), say)
        total = graph.add("Add", total, ballots) if total else ballots
    shares = graph.add("Div", total, recipe.total)
    if recipe.tie:
        top = graph.add("ReduceMax", shares, np.array([1]))
        shares = graph.add("Where", graph.add("Greater", shares, graph.add("Sub", top, recipe.tie)), top, shares)
    return LINKS[recipe.link](graph, shares)


def portable_labels(classes: NDArray[Any]) -> NDArray[Any]:
    """Labels as ONNX can hold them: booleans, 64-bit numbers, or else text."""
    if classes.dtype.kind in "iuf":
        fits = classes.dtype.kind == "i" or (classes.dtype.kind == "u" and classes.max() < 2**63)
        return classes.astype(np.int64 if fits else f"{classes.dtype.kind}8")
    if classes.dtype.kind == "b":
        return classes
    return np.array([label.decode() if isinstance(label, bytes) else str(label) for label in classes], object)


def build_model(recipe: Recipe, inputs: list[Input], labels: list[NDArray[Any]]) -> onnx.ModelProto:
    """`labels` has the classes of each target."""
    graph = Graph(inputs)
    predicted = _add_predictions(graph, recipe)
    columns = [
        {
            "name": each.name,
            "kind": each.kind,
            "dtype": each.type,
            "gap": None if each.type == "float64" else each.gaps[0],
        }
        for each in inputs
    ]
    metadata: dict[str, Any] = {"columns": columns}
    if not labels:
        graph.add_output("prediction", predicted, np.float64, [next(sums_in(recipe)).model.width])
    else:
        metadata["classes"] = [own.tolist() for own in labels] if len(labels) > 1 else labels[0].tolist()
    start = 0
    for target, own in enumerate(labels):
        shares, suffix = predicted, ""
        if len(labels) > 1:
            shares, suffix = graph.add("Gather", predicted, start + np.arange(len(own)), axis=1), f"_{target}"
        winners, start = graph.add("ArgMax", shares, axis=1, keepdims=0), start + len(own)
        graph.add_output(f"label{suffix}", graph.add("Gather", own, winners), own.dtype, [])
        graph.add_output(f"probabilities{suffix}", shares, np.float64, [len(own)])
    for key, value in metadata.items():
        graph.model.metadata_props.add(key=key, value=json.dumps(value, ensure_ascii=False))
    return graph.model
