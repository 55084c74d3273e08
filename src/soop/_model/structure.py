"""One tree as the parallel arrays that scikit-learn's `tree_` has."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from soop._data.schema import Schema
from soop._data.several import Several
from soop._data.source import open_table
from soop._model.links import apply_link
from soop._model.model import Model
from soop._model.trees import NODES, Trees, list_splits, parents_of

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
    value: Floats  # (nodes, targets, most classes or 1)
    impurity: Floats  # NaN in a regression forest of one target, whose leaves do not keep it
    n_node_samples: Integers
    weighted_n_node_samples: Floats
    node_count: int
    capacity: int  # the same
    n_leaves: int
    max_depth: int
    n_features: int
    n_outputs: int
    n_classes: Integers  # for each target; 1 for a number
    max_n_classes: int
    _model: Model = field(repr=False)
    _schema: Schema = field(repr=False)
    _gain_unit: float = field(repr=False)

    def __post_init__(self) -> None:
        for each in vars(self).values():
            if isinstance(each, np.ndarray):
                each.flags.writeable = False  # an edit would not reach the model

    def _leaves(self, X: Any) -> NDArray[np.int32]:
        return self._model.leaves(self._schema.encode(open_table(X), "the tree"), None)

    def apply(self, X: Any) -> NDArray[np.intp]:
        """The leaf that each row reaches."""
        return self._leaves(X)[:, 0].astype(np.intp)

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix of shape (rows, nodes), with a 1 for each node that a row passes through."""
        return paths_to(self._model.trees, self._leaves(X))

    def predict(self, X: Any) -> Floats:
        """The `value` of each row's leaf, without the axis of targets if there is just one."""
        return self.value[self.apply(X), 0 if self.n_outputs == 1 else slice(None)]

    def compute_node_depths(self) -> Integers:
        """Each node's depth, counting the root as 1."""
        depths = np.ones(self.node_count, np.int64)
        for depth, parents in enumerate(_generations(self.children_left), 2):
            depths[self.children_left[parents]] = depths[self.children_right[parents]] = depth
        return depths

    def compute_feature_importances(self, normalize: bool = True) -> Floats:
        """Each column's share of the gain or, without `normalize`, what it takes off the tree's mean impurity."""
        gain = self._model.trees.facts["gain"][self.children_left >= 0].sum(dtype=np.float64)
        return self._model.importances * (1 if normalize else self._gain_unit * gain / self.weighted_n_node_samples[0])


def _generations(left: Integers) -> list[Integers]:
    """The splits at each depth. The last item is empty."""
    generations = [np.flatnonzero(left[:1] >= 0)]
    while len(generations[-1]):
        children = (left[generations[-1], None] + np.arange(2)).ravel()
        generations.append(children[left[children] >= 0])
    return generations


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


def describe_tree(
    model: Model, schema: Schema, several: Several | None = None, gain_unit: float = np.nan
) -> TreeStructure:
    """The structure of a model that has one tree."""
    nodes, facts = model.trees.nodes, model.trees.facts
    splits = list_splits(model.trees, len(model.n_codes))
    left, feature, threshold = np.full(len(nodes), -1), np.full(len(nodes), -2), np.full(len(nodes), -2.0)
    left[splits.node], feature[splits.node] = splits.left, splits.column
    origins = np.array([column.origin for column in schema.columns], float)[splits.column]
    threshold[splits.node] = np.where(splits.positions < 0, nodes["value"][splits.node] + origins, np.nan)
    weights, scores = facts["weight"].astype(np.float64), _leaf_scores(model)
    losses = facts["gain"].astype(np.float64)  # a split's is its gain and those of its children
    generations = _generations(left)
    for parents in reversed(generations):
        first, second = left[parents], left[parents] + 1
        share = weights[second] / np.maximum(weights[first] + weights[second], 1e-300)
        scores[parents] = scores[first] + share[:, None] * (scores[second] - scores[first])
        losses[parents] += losses[first] + losses[second]
    value = several.stack(scores) if several else apply_link(model.link, scores)[:, None, :]
    return TreeStructure(
        children_left=left,
        children_right=np.where(left < 0, -1, left + 1),
        feature=feature,
        threshold=threshold,
        missing_go_to_left=(left >= 0) & (nodes["link"] & 1 == 0),
        value=value,
        impurity=gain_unit * losses / np.maximum(weights, 1e-300),
        n_node_samples=facts["rows"].astype(np.int64),
        weighted_n_node_samples=weights,
        node_count=len(nodes),
        capacity=len(nodes),
        n_leaves=len(nodes) - len(splits.node),
        max_depth=len(generations) - 1,
        n_features=len(model.n_codes),
        n_outputs=value.shape[1],
        n_classes=np.array((several and several.class_counts) or [value.shape[2]] * value.shape[1]),
        max_n_classes=value.shape[2],
        _model=model,
        _schema=schema,
        _gain_unit=gain_unit,
    )


def paths_to(trees: Trees, leaves: NDArray[np.int32]) -> Any:
    """For leaves of shape (rows, trees), a sparse matrix of shape (rows, nodes) that marks the way to each."""
    parents = parents_of(trees)
    steps = [(np.repeat(np.arange(len(leaves)), leaves.shape[1]), (leaves + trees.starts[:-1, NODES]).ravel())]
    while len(steps[-1][0]):
        rows, nodes = steps[-1][0], parents[steps[-1][1]]
        steps.append((rows[nodes >= 0], nodes[nodes >= 0]))
    rows, nodes = map(np.concatenate, zip(*steps, strict=True))
    return sparse.csr_matrix((np.ones(len(rows), np.int64), (rows, nodes)), (len(leaves), len(parents)))
