"""Choosing a forest's columns for each node and rows for each leaf, by the out-of-bag error of small forests."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from soop._fit.forest import Nursery, new_out_of_bag, plant
from soop._fit.progress import Progress
from soop._fit.training_set import TrainingSet
from soop._fit.units import FEWEST_SPARE_ROWS, bootstrap_of, find_spare, find_units
from soop._grow.bags import Bagging
from soop._grow.deep.state import Rules
from soop._runtime.random import Stream, uniforms

_MOST_ROWS, _MOST_CELLS = 30_000, 3_000_000
_ROWS_OF_ALL_TREES = 500_000
_LEAF_ROWS = (1, 2, 4, 8, 16, 32, 64)
_LEAST_GAIN = 0.002  # a share of the error; less is taken for chance


def _sample(training: TrainingSet, seed: int) -> TrainingSet:
    n_rows = len(training.rows)
    wanted = int(np.clip(_MOST_CELLS // training.table.n_columns, _MOST_ROWS // 10, _MOST_ROWS))
    units = find_units(n_rows, training.groups, None)
    lots = uniforms(seed, Stream.PILOT, len(units.strata))
    # Whole groups are taken, and enough of them that each has others to be predicted from.
    share = max(wanted / n_rows, np.sort(lots)[:20][-1])
    return training.subset(np.flatnonzero(lots[units.of_row] <= share))


def _column_counts(start: int, most: int) -> list[int]:
    counts = {int(np.clip(round(start * 1.8**power), 1, most)) for power in range(-4, 5)}
    return sorted(counts)


def _descend(ladder: Sequence[int], start: int, error: Callable[[int], float]) -> int:
    """The rung reached by stepping up, or else down, for as long as the error falls."""
    for direction in (1, -1):
        rung = ladder.index(start)
        while 0 <= rung + direction < len(ladder):
            if not error(ladder[rung + direction]) < (1 - _LEAST_GAIN) * error(ladder[rung]):
                break
            rung += direction
        if ladder[rung] != start:
            return ladder[rung]
    return start


def with_leaf_rows(rules: Rules, count: int) -> Rules:
    return rules._replace(min_leaf_rows=count, min_rows_to_split=max(rules.min_rows_to_split, 2 * count))


def choose_rules(
    training: TrainingSet, bags: Bagging, rules: Rules, tunes_columns: bool, tunes_leaves: bool, n_jobs: int | None
) -> Rules:
    """`rules` with the values chosen for a forest on these bags. The search starts from those that it has."""
    pilot, n_columns = _sample(training, bags.seed), training.table.n_columns
    n_rows = len(pilot.rows)
    is_spare = find_spare(n_rows, pilot.groups, pilot.labels, pilot.weights)
    if is_spare.sum() < FEWEST_SPARE_ROWS:
        return rules
    weights = np.where(is_spare, 1.0 if pilot.weights is None else pilot.weights, 0.0)
    # All the pilots share their bags, so that they differ by little chance, but not with the forest that they tune.
    bagging = bootstrap_of(pilot, bags.seed ^ 1)
    n_trees = int(np.clip(_ROWS_OF_ALL_TREES / n_rows / max(1, rules.max_features / 10), 24, 200))
    nursery, quiet = Nursery(pilot, bagging, rules, n_trees, n_jobs), Progress("", False)

    def rules_for(max_features: int, leaf_rows: int) -> Rules:
        return with_leaf_rows(rules._replace(max_features=max_features), leaf_rows)

    @functools.cache
    def error(max_features: int, leaf_rows: int) -> float:
        out_of_bag = new_out_of_bag(pilot, bagging)
        model = plant(nursery.under(rules_for(max_features, leaf_rows)), n_trees, quiet)
        out_of_bag.add_trees(model, pilot.table, n_jobs)
        floor, variance = out_of_bag.decompose(weights)
        return floor + variance / 200

    columns, leaves = rules.max_features, rules.min_leaf_rows
    column_ladder = _column_counts(columns, n_columns) if tunes_columns else [columns]
    leaf_ladder = [count for count in _LEAF_ROWS if count <= max(1, n_rows // 20)] if tunes_leaves else [leaves]
    for _ in range(3):
        leaves = _descend(leaf_ladder, leaves, functools.partial(error, columns))
        columns = _descend(column_ladder, columns, functools.partial(error, leaf_rows=leaves))
    if tunes_leaves:
        # Bags that are smaller than the pilots' get leaves as much smaller, or their trees might not split at all.
        n_units, n_draws = bags.strata.sum(axis=0)
        scaled = leaves * min(1, bags.n_rows / n_rows * n_draws / n_units)
        leaves = min(leaf_ladder, key=lambda count: abs(np.log(count / scaled)))
    return rules_for(columns, leaves)
