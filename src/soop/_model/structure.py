"""One tree as the parallel arrays that scikit-learn's `tree_` has."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from soop._data.schema import Schema
from soop._model.links import apply_link
from soop._model.model import Model
from soop._model.trees import list_splits

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]


@dataclass(frozen=True)
class TreeStructure:
    """Node 0 is the root. In a leaf the children are -1, and `feature` and `threshold` are -2.

    A row goes left if its value is at most the threshold. In a split on a category the threshold is NaN.
    """

    children_left: Integers
    children_right: Integers
    feature: Integers
    threshold: Floats
    missing_go_to_left: NDArray[np.bool_]
    value: Floats  # (nodes, 1, classes or 1)
    n_node_samples: Integers
    weighted_n_node_samples: Floats
    node_count: int
    n_leaves: int
    max_depth: int


def _leaf_scores(model: Model) -> Floats:
    nodes, shares = model.trees.nodes, model.trees.shares
    scores = np.zeros((len(nodes), len(model.offset)))
    leaves = np.flatnonzero(nodes["link"] == 0)
    plain, shared = leaves[nodes["source"][leaves] >= 0], leaves[nodes["source"][leaves] < 0]
    scores[plain, nodes["source"][plain]] = nodes["value"][plain]
    counts = nodes["value"][shared].astype(np.int64)
    chosen = shares[np.arange(counts.sum()) + np.repeat(~nodes["source"][shared] - counts.cumsum() + counts, counts)]
    scores[np.repeat(shared, counts), chosen["output"]] = chosen["value"]
    return scores + model.offset


def describe_tree(model: Model, schema: Schema) -> TreeStructure:
    """The structure of a model that has one tree."""
    nodes, facts = model.trees.nodes, model.trees.facts
    splits = list_splits(model.trees, len(model.n_codes))
    left, feature, threshold = np.full(len(nodes), -1), np.full(len(nodes), -2), np.full(len(nodes), -2.0)
    left[splits.node], feature[splits.node] = splits.left, splits.column
    origins = np.array([column.origin for column in schema.columns], float)[splits.column]
    threshold[splits.node] = np.where(splits.positions < 0, nodes["value"][splits.node] + origins, np.nan)
    weights, scores = facts["weight"].astype(np.float64), _leaf_scores(model)
    generations = [splits.node[:1]]
    while len(generations[-1]):
        children = (left[generations[-1], None] + [0, 1]).ravel()
        generations.append(children[left[children] >= 0])
    for parents in reversed(generations):
        first, second = left[parents], left[parents] + 1
        share = weights[second] / np.maximum(weights[first] + weights[second], 1e-300)
        scores[parents] = scores[first] + share[:, None] * (scores[second] - scores[first])
    return TreeStructure(
        children_left=left,
        children_right=np.where(left < 0, -1, left + 1),
        feature=feature,
        threshold=threshold,
        missing_go_to_left=(left >= 0) & (nodes["link"] & 1 == 0),
        value=apply_link(model.link, scores)[:, None, :],
        n_node_samples=facts["rows"].astype(np.int64),
        weighted_n_node_samples=weights,
        node_count=len(nodes),
        n_leaves=len(nodes) - len(splits.node),
        max_depth=len(generations) - 1,
    )
