"""Shapley values from their definition, and, for paths too long for that, leaf by leaf in exact fractions."""

import itertools
import math
from fractions import Fraction

import numpy as np

from soop._model.trees import UNKNOWN, slice_trees


def _paths(trees, row, cover):
    """Each leaf's (output, value) pairs, and its path as (column, share of the cover, whether the row follows)."""
    for tree in range(len(trees.starts) - 1):
        part = slice_trees(trees, tree, tree + 1)
        nodes, _, recodings, positions, shares, _ = (array.tolist() for array in part)
        covers, waiting = part.facts[cover].tolist(), [(0, [])]
        while waiting:
            node, path = waiting.pop()
            threshold, source, link = nodes[node]
            if not link:
                yield [(source, threshold)] if source >= 0 else shares[~source : ~source + int(threshold)], path
                continue
            column, start = (source, None) if source < len(row) else recodings[source - len(row)]
            value = row[column] if start is None else positions[start + int(row[column])]
            is_gap = value != value or (start is not None and value == UNKNOWN)
            taken, left = link % 2 if is_gap else value > threshold, link // 2
            total = covers[left] + covers[left + 1]
            for side in (0, 1):
                waiting.append(
                    (left + side, [*path, (column, covers[left + side] / total if total else 0.5, side == taken)])
                )


def by_subsets(trees, row, n_outputs, cover):
    """Values of shape (columns, outputs), and the worth of knowing no column."""
    n, paths, worth = len(row), list(_paths(trees, row, cover)), {}
    for size in range(n + 1):
        for known in map(frozenset, itertools.combinations(range(n), size)):
            worth[known] = np.zeros(n_outputs)
            for shares, path in paths:
                chance = math.prod(follows if column in known else share for column, share, follows in path)
                for output, value in shares:
                    worth[known][output] += chance * value
    values = np.zeros((n, n_outputs))
    for known in worth:
        for column in set(range(n)) - known:
            values[column] += (worth[known | {column}] - worth[known]) / (n * math.comb(n - 1, len(known)))
    return values, worth[frozenset()]


def by_leaves(trees, row, cover):
    """For one output. Subsets of one size have one weight, so they are summed as the terms of a polynomial."""
    values = [Fraction()] * len(row)
    for ((_, value),), path in _paths(trees, row, cover):
        covers, passes = {}, {}
        for column, share, follows in path:
            covers[column], passes[column] = (
                covers.get(column, 1) * Fraction(share),
                passes.get(column, 1) * int(follows),
            )
        for column in covers if value else ():
            terms = [1]
            for other in covers.keys() - {column}:
                terms = [covers[other] * a + passes[other] * b for a, b in zip([*terms, 0], [0, *terms], strict=True)]
            weight = sum(Fraction(term, len(terms) * math.comb(len(terms) - 1, k)) for k, term in enumerate(terms))
            values[column] += Fraction(value) * (passes[column] - covers[column]) * weight
    return np.array(values, float)
