"""A sum of trees as TreeEnsemble nodes, the one ONNX operator whose thresholds and sums are both doubles.

A leaf of that operator adds to one output. So a tree becomes *layers*: layer j adds each leaf's j-th share, and is
pruned to the branches that have one. Every split is a threshold: a recoding becomes a column, looked up by code.
"""

from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._formats.onnx.graph import DOUBLE, ML, Graph
from soop._formats.onnx.recipe import Sum
from soop._model.trees import NODES, RECODINGS, SHARES, UNKNOWN, Splits, Trees, list_splits, slice_trees, tree_of

Integers = NDArray[np.int64]

# Trees go to the runtime in groups. It holds a group's recodings for all the rows of a batch at once, and needs far
# more memory while it loads a group than afterwards.
_RECODINGS_IN_GROUP = 256
_NODES_IN_GROUP = 100_000
_BYTES_A_SPLIT = 35  # with its leaf: two doubles, a mode, and seven integers with their tags


def _groups(part: Sum) -> Iterator[tuple[Trees, Splits]]:
    # Each group copies the numeric columns, which for a wide table is only worth it for more trees.
    starts, n_columns = part.model.trees.starts, len(part.columns)
    load = starts[:, RECODINGS] / max(_RECODINGS_IN_GROUP, n_columns) + starts[:, NODES] / _NODES_IN_GROUP
    firsts = np.unique(load[:-1].astype(np.int64), return_index=True)[1].tolist()
    for first, stop in zip(firsts, [*firsts[1:], part.model.n_trees], strict=False):
        trees = slice_trees(part.model.trees, first, stop)
        yield trees, list_splits(trees, n_columns)


def parents_of(trees: Trees, splits: Splits) -> Integers:
    """For each node, its parent; a root is its own."""
    parents = np.arange(len(trees.nodes))
    parents[splits.left] = parents[splits.left + 1] = splits.node
    return parents


def _count_layers(trees: Trees, splits: Splits) -> Integers:
    """For each node, the most shares that a leaf at or below it has."""
    is_shared = (trees.nodes["link"] == 0) & (trees.nodes["source"] < 0)
    layers, parents = np.where(is_shared, trees.nodes["value"], 1).astype(np.int64), parents_of(trees, splits)
    raised = np.flatnonzero(layers > 1)
    while len(raised):
        raised = raised[layers[raised] > layers[parents[raised]]]
        np.maximum.at(layers, parents[raised], layers[raised])
        raised = parents[raised]
    return layers


def _spread(counts: Integers) -> tuple[Integers, Integers]:
    """Every pair of an item and a layer below that item's count."""
    items = np.repeat(np.arange(len(counts)), counts)
    return items, np.arange(len(items)) - (counts.cumsum() - counts)[items]


def _shares(trees: Trees, layers: Integers, nodes: Integers, layer: Integers) -> tuple[Integers, NDArray[np.float64]]:
    """The output and the value that each of some nodes adds in a layer. One that has run out of shares adds zero."""
    records, is_live = trees.nodes[nodes], layer < layers[nodes]
    outputs, values = np.where(is_live, records["source"], 0).astype(np.int64), np.where(is_live, records["value"], 0)
    shared = np.flatnonzero(outputs < 0)
    found = trees.shares[trees.starts[tree_of(trees, NODES)[nodes[shared]], SHARES] + ~outputs[shared] + layer[shared]]
    outputs[shared], values[shared] = found["output"], found["value"]
    return outputs, values


def _add_features(graph: Graph, part: Sum, trees: Trees, splits: Splits) -> tuple[str, Integers]:
    """A matrix of all that the splits compare, and the column of it that each split reads."""

    def read(column: int) -> str:
        return graph.read(int(part.columns[column]), part.schema.columns[column])

    features, is_recoded = np.empty(len(splits.node), np.int64), splits.positions >= 0
    numeric, features[~is_recoded] = np.unique(splits.column[~is_recoded], return_inverse=True)
    pieces, width = [read(column) for column in numeric.tolist()], len(numeric)
    for column in np.unique(splits.column[is_recoded]).tolist():
        chosen, n_codes = np.flatnonzero(splits.column == column), int(part.model.n_codes[column])
        starts, recoding = np.unique(splits.positions[chosen], return_inverse=True)
        orders = trees.positions[starts[:, None] + np.arange(n_codes)]
        _, distinct, twin = np.unique(orders.view(f"V{2 * n_codes}")[:, 0], return_index=True, return_inverse=True)
        # The file holds two bytes for a position. The runtime widens them once, as it loads.
        table = graph.add("Cast", orders[distinct].T, to=DOUBLE)
        table = graph.add("Where", graph.add("Equal", table, float(UNKNOWN)), np.nan, table)
        pieces.append(graph.add("Gather", table, read(column)))
        features[chosen] = width + twin[recoding]
        width += len(distinct)
    return graph.add("Concat", *pieces, axis=1), features


def _add_ensemble(graph: Graph, part: Sum, trees: Trees, splits: Splits, layers: Integers) -> str:
    matrix, features = _add_features(graph, part, trees, splits)
    is_split = trees.nodes["link"] != 0
    copies = layers * is_split
    first_copy = copies.cumsum() - copies
    split, layer = _spread(layers[splits.node])
    records = trees.nodes[splits.node[split]]
    children, child_layer = splits.left[split] + [[0], [1]], np.stack([layer, layer])
    is_leaf = child_layer >= copies[children]
    targets = np.where(is_leaf, is_leaf.cumsum().reshape(2, -1) - 1, first_copy[children] + child_layer)
    # onnxruntime 1.22 takes a root for a leaf if its children, a split and a leaf, happen to have the same number.
    clashes, leaves = is_leaf & (targets[0] == targets[1]), np.arange(is_leaf.sum())
    leaves, targets[clashes] = np.append(leaves, targets[clashes]), len(leaves) + np.arange(clashes.sum())
    outputs, values = _shares(trees, layers, children[is_leaf][leaves], child_layer[is_leaf][leaves])
    roots = trees.starts[:-1, NODES]
    tree, root_layer = _spread(copies[roots])
    lists: dict[str, NDArray[Any]] = {
        "tree_roots": first_copy[roots[tree]] + root_layer,
        "nodes_featureids": features[split],
        "nodes_missing_value_tracks_true": 1 - (records["link"] & 1),
        "nodes_truenodeids": targets[0],
        "nodes_falsenodeids": targets[1],
        "nodes_trueleafs": is_leaf[0].view(np.uint8),
        "nodes_falseleafs": is_leaf[1].view(np.uint8),
        "leaf_targetids": outputs,
    }
    return graph.add(
        "TreeEnsemble",
        matrix,
        domain=ML,
        n_targets=len(part.model.offset),
        nodes_modes=np.zeros(len(split), np.uint8),  # true, which is left, if the value is at most the threshold
        nodes_splits=records["value"],
        leaf_weights=values,
        **{name: array.tolist() for name, array in lists.items()},
    )


def add_scores(graph: Graph, part: Sum) -> str:
    """A model's scores before its link, of shape (rows, outputs)."""
    model, total = part.model, None
    constant = np.zeros(len(model.offset)) if model.is_mean else model.offset.copy()
    for trees, splits in _groups(part):
        layers, roots = _count_layers(trees, splits), trees.starts[:-1, NODES]
        bare = roots[trees.nodes["link"][roots] == 0]  # the operator has no tree that is only a leaf
        tree, layer = _spread(layers[bare])
        np.add.at(constant, *_shares(trees, layers, bare[tree], layer))
        if len(splits.node):
            scores = _add_ensemble(graph, part, trees, splits, layers)
            total = graph.add("Add", total, scores) if total else scores
    total = graph.add("Add", total, constant) if total else graph.fill_rows(constant)
    return graph.add("Add", graph.add("Div", total, float(model.n_trees)), model.offset) if model.is_mean else total


def estimate_bytes(part: Sum) -> int:
    """About what the trees take in a file, without building anything."""
    n_splits = sum(int(_count_layers(trees, splits)[splits.node].sum()) for trees, splits in _groups(part))
    return _BYTES_A_SPLIT * n_splits + part.model.trees.positions.nbytes
