"""What each tree of a forest votes for, and how often two voters differ."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._model.model import Floats, Model
from soop._model.trees import NODES, SHARES, Trees
from soop._runtime.casts import int32
from soop._runtime.compiler import inline, kernel


@inline
def verdict_in(leaf: Any, shares: NDArray[Any], n_classes: int) -> float:
    """What a forest's tree predicts from a leaf: a number, or the code of a class."""
    if n_classes <= 2:
        return (leaf.value > 0.5) * 1.0 if n_classes == 2 else 0.0 if n_classes else leaf.value
    if leaf.source >= 0:
        return leaf.source
    winner = ~leaf.source
    for index in range(winner + 1, winner + int(leaf.value)):
        winner = index if shares[index].value > shares[winner].value else winner
    return shares[winner].output


@kernel
def _fill_verdicts(trees: Trees, n_classes: int, out: Floats) -> None:
    for tree in range(len(trees.starts) - 1):
        shares = trees.shares[trees.starts[tree, SHARES] :]
        for node in range(trees.starts[tree, NODES], trees.starts[tree + 1, NODES]):
            if not trees.nodes[node].link:
                out[node] = verdict_in(trees.nodes[node], shares, n_classes)


def forest_verdicts(model: Model, n_classes: int) -> Floats:
    """For each node that is a leaf, the number or the code of the class that it predicts."""
    verdicts = np.zeros(len(model.trees.nodes))
    _fill_verdicts(model.trees, n_classes, verdicts)
    return verdicts


@kernel
def _count_differences(votes: NDArray[np.float32], counts: Floats) -> None:
    for one in range(len(votes)):
        for other in range(one):
            ours, theirs, count = votes[one], votes[other], int32(0)
            for row in range(len(ours)):
                count = int32(count + ((ours[row] < theirs[row]) | (ours[row] > theirs[row])))
            counts[one, other] = counts[other, one] = count


def count_differences(votes: NDArray[Any]) -> Floats:
    """For each pair of voters, the rows on which they differ. `votes` is (rows, voters), and NaN abstains."""
    counts = np.zeros((votes.shape[1], votes.shape[1]))
    _count_differences(np.ascontiguousarray(votes.T, np.float32), counts)
    return counts
