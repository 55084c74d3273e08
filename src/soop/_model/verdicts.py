"""What a leaf of a forest or of AdaBoost says on its own: a number, or the code of a class."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._model.model import Floats, Model
from soop._model.trees import NODES, SHARES, Trees
from soop._runtime.compiler import inline, kernel


@inline
def verdict_in(leaf: Any, shares: NDArray[Any], n_classes: int, middle: float) -> float:
    """Of two classes, a value above `middle` stands for the second."""
    if n_classes <= 2:
        return (leaf.value > middle) * 1.0 if n_classes == 2 else 0.0 if n_classes else leaf.value
    if leaf.source >= 0:
        return leaf.source
    winner = ~leaf.source
    for index in range(winner + 1, winner + int(leaf.value)):
        winner = index if shares[index].value > shares[winner].value else winner
    return shares[winner].output


@kernel
def _fill_verdicts(trees: Trees, n_classes: int, middle: float, out: Floats) -> None:
    for tree in range(len(trees.starts) - 1):
        shares = trees.shares[trees.starts[tree, SHARES] :]
        for node in range(trees.starts[tree, NODES], trees.starts[tree + 1, NODES]):
            if not trees.nodes[node].link:
                out[node] = verdict_in(trees.nodes[node], shares, n_classes, middle)


def leaf_verdicts(model: Model, n_classes: int) -> Floats:
    """For each node that is a leaf, its verdict. A mean's leaves hold probabilities, and a vote's hold signed says."""
    verdicts = np.zeros(len(model.trees.nodes))
    _fill_verdicts(model.trees, n_classes, 0.5 if model.is_mean else 0.0, verdicts)
    return verdicts
