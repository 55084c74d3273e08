"""Random models, and prediction from them one row and one node at a time."""

import numpy as np

from soop._model.trees import FACTS, NODE, RECODING, SHARE, UNKNOWN, Trees, join_trees, slice_trees

EXTREMES = [-np.inf, -np.finfo(float).max, -0.0, 0.0, 5e-324, np.finfo(float).max, np.inf]


def random_tree(rng, n_codes, n_leaves, thresholds, outputs, shared):
    """Each split on a category has its own recoding. Leaves add to one of `outputs` or, if `shared`, maybe to all."""
    nodes, leaves, recodings, positions, shares = np.zeros(2 * n_leaves - 1, NODE), [0], [], [], []
    for left in range(1, len(nodes), 2):
        source, threshold = rng.integers(len(n_codes)), rng.choice(thresholds)
        if n_codes[source]:
            recodings.append((source, len(positions)))
            positions += rng.choice([0, 1, 2, 40_000, UNKNOWN], n_codes[source]).tolist()
            source, threshold = len(n_codes) + len(recodings) - 1, rng.choice([0.5, 1.0, 300.0, np.inf])
        nodes[leaves.pop(rng.integers(len(leaves)))] = threshold, source, 2 * left + rng.integers(2)
        leaves += [left, left + 1]
    for leaf in leaves:
        if shared and rng.random() < 0.5:
            nodes[leaf] = len(outputs), ~len(shares), 0
            shares += [(output, rng.normal()) for output in outputs]
        else:
            nodes[leaf] = rng.normal(), rng.choice(outputs), 0
    starts = np.array([[0, 0, 0, 0], [len(nodes), len(recodings), len(positions), len(shares)]], np.int64)
    arrays = np.array(recodings, RECODING), np.array(positions, np.uint16), np.array(shares, SHARE)
    return Trees(nodes, np.zeros(len(nodes), FACTS), *arrays, starts)


def random_trees(rng, n_codes, sizes, thresholds, n_outputs, shared=False):
    outputs = [range(n_outputs) if shared else [tree % n_outputs] for tree in range(len(sizes))]
    return join_trees(
        [random_tree(rng, n_codes, size, thresholds, own, shared) for size, own in zip(sizes, outputs, strict=True)]
    )


def random_rows(rng, n_codes, n_rows, thresholds):
    """Numbers on and beside the thresholds, gaps, and every code up to that of an unseen level."""
    with np.errstate(over="ignore"):
        values = np.r_[thresholds, np.nextafter(thresholds, np.inf), np.nextafter(thresholds, -np.inf)]
    values = np.r_[values, np.tile([*EXTREMES, np.nan, np.nan, np.nan], len(thresholds) // 10)]
    return np.column_stack([rng.integers(n, size=n_rows) if n else rng.choice(values, n_rows) for n in n_codes])


def walk(trees, X, offset):
    """The leaf of each row in each tree, and each row's sums, added in the order of the trees."""
    leaves, sums = np.zeros((len(X), len(trees.starts) - 1), int), np.tile(offset, (len(X), 1))
    for tree in range(leaves.shape[1]):
        nodes, _, recodings, positions, shares, _ = (array.tolist() for array in slice_trees(trees, tree, tree + 1))
        for row, values in enumerate(X.tolist()):
            node = 0
            while nodes[node][2]:
                threshold, source, link = nodes[node]
                if source < len(values):
                    value = values[source]
                else:
                    column, start = recodings[source - len(values)]
                    position = positions[start + int(values[column])]
                    value = np.nan if position == UNKNOWN else position
                node = link // 2 + (link % 2 if value != value else value > threshold)
            leaves[row, tree], (value, source, _) = node, nodes[node]
            for output, share in [(source, value)] if source >= 0 else shares[~source : ~source + int(value)]:
                sums[row, output] += share
    return leaves, sums
