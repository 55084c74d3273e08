"""All that kernels take for granted about trees, checked for trees that come from a file."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._model.trees import NODES, POSITIONS, RECODINGS, SHARES, Trees, sections_of, tree_of


def require(condition: Any, fault: str) -> None:
    if not np.all(condition):
        raise ValueError(fault)


def _within(indices: NDArray[Any], stop: Any) -> Any:
    return (indices >= 0) & (indices < stop)


def check_trees(trees: Trees, n_codes: NDArray[np.int64], n_outputs: int) -> None:
    starts = trees.starts
    require(starts.shape[0] > 1 and starts.shape[1] == 4, "there are no trees")
    require(np.all(starts[0] == 0) and np.all(starts[1:] >= starts[:-1]), "the trees are out of order")
    lengths_match = [starts[-1, section] == len(array) for array, section in sections_of(trees)]
    require(lengths_match, "the trees' sizes do not add up")
    sizes = np.diff(starts, axis=0)
    require(sizes[:, NODES] % 2 == 1, "a tree has an impossible number of nodes")
    require(_within(trees.facts["weight"], np.inf), "a node's weight is negative or not finite")
    gains = np.where(trees.nodes["link"] == 0, np.abs(trees.facts["gain"]), trees.facts["gain"])
    require(_within(gains, np.inf), "a node's gain is negative or not finite")
    _check_recodings(trees, sizes, n_codes)
    tree, is_split = tree_of(trees, NODES), trees.nodes["link"] != 0
    _check_splits(trees, sizes, np.flatnonzero(is_split), tree[is_split], n_codes)
    _check_leaves(trees, trees.nodes[~is_split], sizes[tree[~is_split], SHARES], n_outputs)


def _check_recodings(trees: Trees, sizes: NDArray[np.int64], n_codes: NDArray[np.int64]) -> None:
    columns = trees.recodings["column"]
    require(_within(columns, len(n_codes)), "a recoding's column does not exist")
    require(n_codes[columns] > 0, "a recoding's column is not a category")
    room = sizes[tree_of(trees, RECODINGS), POSITIONS] - n_codes[columns]
    require(_within(trees.recodings["start"], room + 1), "a recoding lies outside its tree")


def _check_splits(
    trees: Trees, sizes: NDArray[np.int64], index: NDArray[np.intp], tree: NDArray[np.intp], n_codes: NDArray[np.int64]
) -> None:
    splits, first = trees.nodes[index], trees.starts[tree, NODES]
    left, sources = (splits["link"] >> 1).astype(np.int64), splits["source"]
    require((left % 2 == 1) & (left > index - first) & (left < sizes[tree, NODES]), "a split's children are misplaced")
    n_parents = np.bincount(first + left, minlength=1)
    n_pairs = (len(trees.nodes) - len(sizes)) // 2
    require(n_parents.max() <= 1 and len(index) == n_pairs, "a node does not have exactly one parent")
    require(_within(sources, len(n_codes) + sizes[tree, RECODINGS]), "a split's column does not exist")
    require(n_codes[sources[sources < len(n_codes)]] == 0, "a split reads a category as a number")
    require(~np.isnan(splits["value"]), "a threshold is NaN")


def _check_leaves(trees: Trees, leaves: NDArray[Any], n_shares: NDArray[np.int64], n_outputs: int) -> None:
    require(np.isfinite(leaves["value"]).all() and np.isfinite(trees.shares["value"]).all(), "a leaf is not finite")
    require(leaves["source"] < n_outputs, "a leaf's output does not exist")
    require(_within(trees.shares["output"], n_outputs), "a share's output does not exist")
    shared = leaves["source"] < 0
    first, count = ~leaves["source"][shared], leaves["value"][shared]
    require(
        (count >= 1) & (count % 1 == 0) & (first + count <= n_shares[shared]), "a leaf's shares lie outside its tree"
    )
