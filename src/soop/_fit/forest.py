"""Fitting deep trees, and scoring them on the rows that each left out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._fit.collection import Collection
from soop._fit.progress import Progress
from soop._fit.training_set import TrainingSet, unit_of
from soop._grow.bags import Bagging, bag_counts
from soop._grow.deep.grow import grow_trees
from soop._grow.deep.state import Rules, Workspace, new_workspace, rank_table
from soop._model.model import Model
from soop._model.trees import Trees, room_for_trees, scale_leaves, slice_trees
from soop._runtime.threads import new_gate, run_tasks, threads_for

Floats = NDArray[np.float64]

_NANOSECONDS_A_TASK = 2_000_000
NANOSECONDS_UNWATCHED = 20_000_000


class Nursery:
    """A table ranked once, from which threads grow any number of deep trees."""

    def __init__(self, training: TrainingSet, bagging: Bagging, rules: Rules, n_trees: int, n_jobs: int | None) -> None:
        """`n_trees` is how many may be grown side by side."""
        n_rows, self._unit = len(training.rows), unit_of(training)
        depth = min(rules.max_depth, np.log2(n_rows) + 1)
        self.nanoseconds_a_tree = n_rows * depth * (rules.max_features + 3) * (4 if rules.exact else 0.7)
        self.n_threads = threads_for(n_trees * self.nanoseconds_a_tree + 10 * n_rows * bagging.n_columns, n_jobs)
        self.trees_at_once = int(
            max(1, min(_NANOSECONDS_A_TASK / self.nanoseconds_a_tree, n_trees / self.n_threads / 4))
        )
        self.gate = new_gate()
        self._training, self._bagging = training, bagging
        self._rules = rules._replace(min_gain=rules.min_gain / self._unit / self._unit)
        targets = training.targets if self._unit == 1 else training.targets / self._unit
        self._data = rank_table(
            training.table, training.n_codes, training.rows, targets, training.weights, rules, self.n_threads
        )
        self._workspaces: dict[int, tuple[Workspace, Trees]] = {}

    def _room_for_one_tree(self) -> tuple[int, int, int, int]:
        rules, n_rows = self._rules, min(self._bagging.n_rows, self._bagging.n_draws)
        n_leaves = min(max(n_rows // rules.min_leaf_rows, 1), rules.max_leaves or n_rows, 1 << min(rules.max_depth, 40))
        n_shares = min(n_rows, n_leaves * rules.n_classes) if rules.n_classes > 2 else 0
        return 2 * n_leaves - 1, len(self._data.categories), int(self._data.n_codes.sum()), n_shares

    def reweigh(self, weights: Floats) -> None:
        """Give the training rows new weights, of which some may be zero."""
        self._data = self._data._replace(weights=weights.take(self._data.places))

    def grow(self, first: int, count: int, thread: int) -> Trees:
        """Up to `trees_at_once` trees, as a view that the thread's next call overwrites."""
        if thread not in self._workspaces:
            room = room_for_trees(self.trees_at_once, self._room_for_one_tree())
            self._workspaces[thread] = new_workspace(self._data, self._rules, thread, self.gate), room
        work, room = self._workspaces[thread]
        grow_trees(self._data, self._bagging, self._rules, first, count, work, room)
        grown = slice_trees(room, 0, count)
        scale_leaves(grown, self._unit)
        return grown

    @property
    def n_grown(self) -> float:
        return sum(work.progress[0] for work, _ in list(self._workspaces.values()))

    def average(self, trees: Trees) -> Model:
        n_classes = self._training.n_classes
        offset, link = np.zeros(n_classes if n_classes > 2 else 1), "complement" if n_classes == 2 else "identity"
        return Model(trees, self._training.n_codes, offset, link, is_mean=True)


def fit_forest(
    training: TrainingSet, bagging: Bagging, rules: Rules, n_trees: int, n_jobs: int | None, progress: Progress
) -> Model:
    nursery, collection = Nursery(training, bagging, rules, n_trees, n_jobs), Collection(n_trees)
    firsts = range(0, n_trees, nursery.trees_at_once)

    def grow(task: int, thread: int) -> None:
        collection.add(firsts[task], nursery.grow(firsts[task], min(firsts.step, n_trees - firsts[task]), thread))

    def show_progress() -> None:
        progress.show(nursery.n_grown / n_trees)

    is_long = n_trees * nursery.nanoseconds_a_tree > NANOSECONDS_UNWATCHED
    run_tasks(grow, len(firsts), nursery.n_threads, nursery.gate, show_progress if is_long else None)
    return nursery.average(collection.finish())


def predict_out_of_bag(
    model: Model, training: TrainingSet, bagging: Bagging, n_jobs: int | None
) -> tuple[Floats, Floats]:
    """Each row of the table as predicted by the trees that did not train on it, and each tree's error."""
    table, rows = training.table, training.rows
    in_bag = np.empty((model.n_trees, (table.n_rows + 7) // 8), np.uint8)

    def over_table(values: NDArray[Any], elsewhere: Any) -> NDArray[Any]:
        if len(rows) == table.n_rows:
            return values
        spread = np.full(table.n_rows, elsewhere, values.dtype)
        spread[rows] = values
        return spread

    def mark(tree: int, _: int) -> None:
        in_bag[tree] = np.packbits(over_table(bag_counts(bagging, tree)[0] > 0, False), bitorder="little")

    run_tasks(mark, model.n_trees, threads_for(2 * model.n_trees * len(rows), n_jobs) if len(rows) > 20_000 else 1)
    return model.predict_out_of_bag(table, in_bag, over_table(training.targets.astype(np.float64), np.nan), n_jobs)
