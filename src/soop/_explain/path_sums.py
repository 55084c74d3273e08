"""The Shapley values of one tree, with a block of rows in the lanes of the vectors.

A path gives each of its columns a cover z, the share of the training data that passes all the path's splits on
that column, and a factor f(t) = z (1 - t) + o t, where o is 1 if the row passes them too and 0 if not. The
Shapley weights are beta integrals, so a leaf of value v gives the column the integral over t in (0, 1) of
v (o - z) / f(t) times the product of all the factors. That is a polynomial, which a few Gauss-Legendre points
integrate exactly. Products go down the tree, their sums over leaves come back up, and each edge is credited
with the change that it makes to (o - z) / f(t). Every divisor is at least t or 1 - t.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._model.trees import UNKNOWN, Records, Trees, goes_right
from soop._runtime.compiler import inline, step
from soop._runtime.memory import aligned_zeros
from soop._runtime.simd import LANES, load, splat, store, where

Floats = NDArray[np.float64]

POINTS_AT_ONCE = 8
_FOLLOWING, _STRAYING = 0, 1  # a row that has passed the column's splits so far follows an edge or strays from it
_RATIO, _CREDIT = 0, 2

_SPLIT = np.dtype([(name, np.int64) for name in ("left", "column", "earlier", "n_sides_taken")], align=True)
"""`earlier` is the path's last edge on the same column before this split."""


class Rule(NamedTuple):
    """Gauss-Legendre points and weights on (0, 1), padded to a multiple of POINTS_AT_ONCE."""

    size: int
    points: Floats
    weights: Floats


class Path(NamedTuple):
    """The splits above the current node. The edges from depth d are 2d + 1 and 2d + 2; edge 0 stands for none."""

    splits: Records
    latest: NDArray[np.int64]  # for each column: its last edge on the path
    covers: Floats  # for each edge: z
    passes: NDArray[np.uint8]  # (edges, rows): o
    terms: Floats  # (depths, 4, points): what the edge in use multiplies the products by, and what it is credited
    products: Floats  # (depths, rows × points), a vector of rows for each point in turn
    sums: Floats  # likewise: values times products, over the leaves visited so far
    recoded: Floats  # for each row


def new_path(n_columns: int, depth: int, n_points: int, n_rows: int) -> Path:
    """Room for trees of this depth. `n_points` and `n_rows` are padded."""
    products, sums = aligned_zeros((2, depth + 1, n_rows * n_points), np.float64)
    products[0] = 1
    n_edges = 2 * depth + 1
    return Path(
        np.zeros(depth, _SPLIT),
        np.zeros(n_columns, np.int64),
        np.ones(n_edges),
        np.ones((n_edges, n_rows), np.uint8),
        aligned_zeros((depth, 4, n_points), np.float64),
        products,
        sums,
        aligned_zeros(n_rows, np.float64),
    )


@inline
def column_of(tree: Trees, source: int, n_columns: int) -> int:
    return source if source < n_columns else tree.recodings[source - n_columns].column


@inline
def share_of(tree: Trees, left: int, side: int, by_weight: bool) -> float:
    """The part of a split's training data that went to one side; a half if it had none."""
    this, other = tree.facts[left + side], tree.facts[left + 1 - side]
    own = np.float64(this.weight) if by_weight else np.float64(this.rows)
    total = own + (np.float64(other.weight) if by_weight else np.float64(other.rows))
    return own / total if total > 0 else 0.5


@inline
def _value_of(tree: Trees, node: int, output: int) -> float:
    leaf = tree.nodes[node]
    if leaf.source >= 0:
        return leaf.value if leaf.source == output else 0.0
    for index in range(~leaf.source, ~leaf.source + int(leaf.value)):
        if tree.shares[index].output == output:
            return tree.shares[index].value
    return 0.0


@inline
def _open(tree: Trees, node: int, values: Floats, n_rows: int, path: Path, depth: int) -> None:
    """Put a split on the path, and find which rows pass each of its edges."""
    test, split, n_columns = tree.nodes[node], path.splits[depth], len(values)
    column = column_of(tree, test.source, n_columns)
    split.left, split.column, split.earlier, split.n_sides_taken = test.link >> 1, column, path.latest[column], 0
    line = values[column]
    if test.source >= n_columns:
        positions = tree.positions[tree.recodings[test.source - n_columns].start :]
        for row in range(n_rows):
            position = positions[int(line[row])]
            path.recoded[row] = np.nan if position == UNKNOWN else position
        line = path.recoded
    before, lefts, rights = path.passes[split.earlier], path.passes[2 * depth + 1], path.passes[2 * depth + 2]
    threshold, link = test.value, test.link
    for first in range(0, n_rows, LANES):
        is_right, passed = goes_right(load(line, first, LANES), threshold, link), load(before, first, LANES)
        store(lefts, first, where(is_right, 0, passed))
        store(rights, first, where(is_right, passed, 0))


@inline
def _find_terms(rule: Rule, old_cover: float, cover: float, terms: Floats) -> None:
    for first in range(0, rule.size, POINTS_AT_ONCE):
        t, weights = load(rule.points, first, POINTS_AT_ONCE), load(rule.weights, first, POINTS_AT_ONCE)
        rest = 1 - t
        factor, inverse = cover * rest + t, 1 / (old_cover * rest + t)
        store(terms[_RATIO + _FOLLOWING], first, factor * inverse)
        store(terms[_RATIO + _STRAYING], first, cover * rest * inverse)
        store(terms[_CREDIT + _FOLLOWING], first, (old_cover - cover) * weights * inverse / factor)
        store(terms[_CREDIT + _STRAYING], first, -1 * weights * inverse / rest)


@inline
def _fates(path: Path, depth: int, first: int) -> tuple[Any, Any]:
    """Which of a vector of rows pass the edge in use at this depth, and which had passed its column until then."""
    split = path.splits[depth]
    edge = 2 * depth + split.n_sides_taken
    return load(path.passes[edge], first, LANES) != 0, load(path.passes[split.earlier], first, LANES) != 0


@inline
def _ratios(terms: Floats, point: int, fates: tuple[Any, Any], share: float) -> Any:
    return where(fates[0], terms[_RATIO + _FOLLOWING, point], where(fates[1], terms[_RATIO + _STRAYING, point], share))


@inline
def _descend(path: Path, depth: int, n_rows: int, n_points: int, share: float) -> None:
    terms, above, below, sums = path.terms[depth], path.products[depth], path.products[depth + 1], path.sums[depth + 1]
    for first in range(0, n_rows, LANES):
        fates = _fates(path, depth, first)
        for point in range(n_points):
            place = first * n_points + point * LANES
            store(below, place, load(above, place, LANES) * _ratios(terms, point, fates, share))
            store(sums, place, splat(0.0, LANES))


@inline
def _ascend(
    path: Path, depth: int, n_rows: int, n_points: int, is_leaf: bool, share: float, value: float, out: Floats
) -> None:
    """Credit an edge's column, and hand up its sums. A leaf's are made on the way, from its share and value."""
    terms, sums, credits = path.terms[depth], path.sums[depth], out[path.splits[depth].column]
    source = path.products[depth] if is_leaf else path.sums[depth + 1]
    for first in range(0, n_rows, LANES):
        fates = _fates(path, depth, first)
        following = straying = splat(0.0, LANES)
        for point in range(n_points):
            place = first * n_points + point * LANES
            below = load(source, place, LANES)
            if is_leaf:
                below *= value * _ratios(terms, point, fates, share)
            following += below * terms[_CREDIT + _FOLLOWING, point]
            straying += below * terms[_CREDIT + _STRAYING, point]
            store(sums, place, load(sums, place, LANES) + below)
        store(credits, first, load(credits, first, LANES) + where(fates[0], following, where(fates[1], straying, 0.0)))


@step
def add_tree(
    tree: Trees,
    by_weight: bool,
    output: int,
    reached: NDArray[np.int64],
    rule: Rule,
    values: Floats,
    n_rows: int,
    path: Path,
    out: Floats,
) -> None:
    """Add one output's Shapley values to `out`. That and `values` have the shape (columns, rows).

    Only nodes with the output's bit in `reached` are visited. The sums at the root are never read.
    """
    depth = 0
    _open(tree, 0, values, n_rows, path, 0)
    while depth >= 0:
        split = path.splits[depth]
        side = split.n_sides_taken
        if side == 2:
            path.latest[split.column] = split.earlier
            depth -= 1
            if depth >= 0:
                _ascend(path, depth, n_rows, rule.size, False, 0.0, 0.0, out)
            continue
        split.n_sides_taken += 1
        child, edge = split.left + side, 2 * depth + 1 + side
        if not reached[child] >> (output & 63) & 1:
            continue
        share = share_of(tree, split.left, side, by_weight)
        path.latest[split.column], path.covers[edge] = edge, path.covers[split.earlier] * share
        _find_terms(rule, path.covers[split.earlier], path.covers[edge], path.terms[depth])
        if tree.nodes[child].link:
            _descend(path, depth, n_rows, rule.size, share)
            depth += 1
            _open(tree, child, values, n_rows, path, depth)
        else:
            _ascend(path, depth, n_rows, rule.size, True, share, _value_of(tree, child, output), out)
