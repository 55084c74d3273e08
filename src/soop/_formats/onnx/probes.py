"""Rows that would show up a wrong graph: they reach splits and sit on their thresholds, and hold levels and gaps.

Values here are raw, as a user's table has them: floats, integers (which for times count microseconds), levels, and
None for a gap.
"""

import itertools
import math
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._formats.onnx.ensembles import parents_of
from soop._formats.onnx.inputs import Input, free_name
from soop._formats.onnx.recipe import Recipe, Sum, sums_in
from soop._model.trees import UNKNOWN, list_splits

_MOST_SPLITS = 1000
_MOST_MIXED_ROWS = 5000
_FEWEST = 200  # of splits and of mixed rows, however wide the table
_CELLS = 400_000  # over the number of columns, this limits both


def _unseen(given: Input) -> Any:
    known = set(given.levels)
    if given.type == "object":
        return free_name("unseen", known)
    return next(number for number in itertools.count() if number not in known)


def _around(threshold: float, given: Input, origin: int) -> list[Any]:
    """The values at a threshold and next to it, as far as the column's type has any."""
    near = [math.nextafter(threshold, -math.inf), threshold, math.nextafter(threshold, math.inf)]
    if given.type == "float64" and given.kind == "number":
        return near
    if given.kind != "number":  # times have no infinity
        return [math.floor(near[0]), math.floor(near[1]), math.ceil(near[2])] if abs(threshold) < 2**62 else [0]
    limits = np.iinfo(np.dtype(given.type))
    below, at, above = (min(max(value, -(2.0**65)), 2.0**65) for value in near)
    whole = (math.floor(below), math.floor(at), math.ceil(above))
    return [value for each in whole if (value := min(max(each + origin, limits.min), limits.max)) not in given.gaps]


class _Paths:
    """Finds values that take a row down to a split of one sum."""

    def __init__(self, part: Sum, inputs: list[Input], rng: np.random.Generator) -> None:
        self._part, self._inputs, self._rng = part, [inputs[position] for position in part.columns], rng
        self._trees = part.model.trees
        self.splits = list_splits(self._trees, len(part.columns))
        self._parents = parents_of(self._trees, self.splits)
        self._unseen = [_unseen(given) for given in self._inputs]

    def _turns(self, split: int) -> dict[int, list[tuple[int, bool]]]:
        """By column, each split above this one, and whether the way down goes right there."""
        turns, node = defaultdict(list), self.splits.node[split]
        while (parent := self._parents[node]) != node:
            above = int(self.splits.node.searchsorted(parent))
            turns[int(self.splits.column[above])].append((above, bool(node != self.splits.left[above])))
            node = parent
        return turns

    def _goes_right(self, split: int, values: NDArray[Any]) -> NDArray[np.bool_]:
        """`values` are numbers less their origin, or codes."""
        node, start = self._trees.nodes[self.splits.node[split]], self.splits.positions[split]
        values = values if start < 0 else self._trees.positions[start + values]
        return np.where(
            np.isnan(values) if start < 0 else values == UNKNOWN, node["link"] % 2 == 1, values > node["value"]
        )

    def _survivors(self, values: NDArray[Any], turns: list[tuple[int, bool]]) -> NDArray[np.intp]:
        kept = np.arange(len(values))
        for split, is_right in turns:
            kept = kept[self._goes_right(split, values[kept]) == is_right]
        return kept

    def _near(self, split: int) -> list[Any]:
        own, threshold = self.splits.column[split], float(self._trees.nodes["value"][self.splits.node[split]])
        return _around(threshold, self._inputs[own], self._part.schema.columns[own].origin)

    def _level(self, own: int, code: int) -> Any:
        levels = self._part.schema.columns[own].levels
        return levels[code] if code < len(levels) else None if code == len(levels) else self._unseen[own]

    def _passing(self, own: int, turns: list[tuple[int, bool]]) -> Iterator[Any]:
        """One value of a column that takes all its turns, if there is any."""
        column = self._part.schema.columns[own]
        if column.n_codes:
            codes = self._survivors(np.arange(column.n_codes), turns)
            return (self._level(own, code) for code in self._draw(codes))
        values = [None, *(value for split, _ in turns for value in self._near(split))]
        numbers = np.array([math.nan if value is None else value - column.origin for value in values], np.float64)
        return (values[index] for index in self._draw(self._survivors(numbers, turns)))

    def _draw(self, choices: NDArray[np.intp]) -> list[int]:
        return [int(choices[self._rng.integers(len(choices))])] if len(choices) else []

    def _trials(self, split: int, turns: list[tuple[int, bool]]) -> list[Any]:
        """The values on which a split is most easily got wrong."""
        own = int(self.splits.column[split])
        n_codes = self._part.schema.columns[own].n_codes
        if not n_codes:
            return [*self._near(split), None]
        codes = self._survivors(np.arange(n_codes), turns)
        positions = self._trees.positions[self.splits.positions[split] + codes]
        is_known, is_right = positions != UNKNOWN, self._goes_right(split, codes)
        left, right = np.flatnonzero(is_known & ~is_right), np.flatnonzero(is_known & is_right)
        nearest = [
            *([left[positions[left].argmax()]] if len(left) else []),
            *([right[positions[right].argmin()]] if len(right) else []),
        ]
        return [self._level(own, code) for code in (*codes[nearest], n_codes - 2, n_codes - 1)]

    def rows_for(self, split: int) -> list[dict[int, Any]]:
        """Rows that reach a split and try it, as the values of the columns that matter."""
        turns, own, columns = self._turns(split), int(self.splits.column[split]), self._part.columns
        trials = self._trials(split, turns.pop(own, []))
        way = {columns[other]: value for other, each in turns.items() for value in self._passing(other, each)}
        return [way | {columns[own]: value} for value in trials]


def _extremes(given: Input) -> list[Any]:
    """Values to try in a column whatever its splits are."""
    if given.kind == "empty":
        return [None]
    if given.kind == "category":
        return [None, _unseen(given)]
    return [None, *(value for end in (-math.inf, 0.0, math.inf) for value in _around(end, given, 0))]


def make_probes(recipe: Recipe, inputs: list[Input]) -> NDArray[Any]:
    """Objects of shape (rows, columns): rows aimed at splits, then rows that mix the values of those."""
    rng, parts, room = np.random.default_rng(0), list(sums_in(recipe)), max(_FEWEST, _CELLS // len(inputs))
    quota = math.ceil(min(room, _MOST_SPLITS) / len(parts))
    aimed: list[dict[int, Any]] = []
    for part in parts:
        paths = _Paths(part, inputs, rng)
        n_splits = len(paths.splits.node)
        for split in rng.choice(n_splits, min(quota, n_splits), replace=False).tolist():
            aimed += paths.rows_for(split)
    pools = [dict.fromkeys([*_extremes(given), *given.levels]) for given in inputs]
    for row in aimed:
        for position, value in row.items():
            pools[position][value] = None
    n_mixed = max(_FEWEST, min(room, _MOST_MIXED_ROWS, max(map(len, pools))))
    probes = np.empty((len(aimed) + n_mixed, len(inputs)), object)
    for position, pool in enumerate(pools):
        values = np.fromiter(pool, object)
        # The last rows go through the whole pool, if there are enough of them.
        cycle = rng.permutation(np.resize(rng.permutation(len(values)), n_mixed))
        probes[:, position] = values[np.append(rng.integers(len(values), size=len(aimed)), cycle)]
    for probe, row in zip(probes, aimed, strict=False):
        probe[list(row)] = np.fromiter(row.values(), object)
    return probes
