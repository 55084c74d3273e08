"""Growing a forest of deep trees: a given number, or until more would gain too little."""

import copy
import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from soop._fit.collection import Collection
from soop._fit.out_of_bag import OutOfBag
from soop._fit.progress import Progress
from soop._fit.training_set import TrainingSet, unit_of
from soop._grow.bags import Bagging
from soop._grow.deep.grow import grow_trees
from soop._grow.deep.options import Options, needs_options, new_options
from soop._grow.deep.state import ABSOLUTE_ERROR, GINI, Rules, Workspace, new_workspace, rank_table
from soop._model.model import Model
from soop._model.trees import NODES, Trees, room_for_trees, scale_leaves, slice_trees
from soop._runtime.threads import new_gate, run_tasks, threads_for

Floats = NDArray[np.float64]

_NANOSECONDS_A_TASK = 2_000_000
NANOSECONDS_UNWATCHED = 20_000_000

_FEWEST_TREES, _MOST_TREES = 100, 1000
_MOST_NODES = 8_000_000  # past the fewest trees
_ERROR_LEFT = 0.004  # the share of the squared error that endless further trees may still take off


def gain_unit(unit: float, criterion: int) -> float:
    """What a gain of 1 is in the user's terms, if the targets were divided by `unit`."""
    return unit * unit if criterion <= GINI else unit


class Nursery:
    """A table ranked once, from which threads grow any number of deep trees."""

    def __init__(self, training: TrainingSet, bagging: Bagging, rules: Rules, n_trees: int, n_jobs: int | None) -> None:
        """`n_trees` is how many may be grown side by side."""
        self._training, self._bagging, self._n_trees, self._unit = training, bagging, n_trees, unit_of(training)
        self._follow(rules)
        nanoseconds = n_trees * self.nanoseconds_a_tree + 10 * len(training.rows) * bagging.n_columns
        self.n_threads, self.gate = threads_for(nanoseconds, n_jobs), new_gate()
        targets = training.targets if self._unit == 1 else training.targets / self._unit
        lines = targets.reshape(len(targets), -1).T
        self._data = rank_table(
            training.table, training.n_codes, training.rows, lines[0], training.weights, rules, self.n_threads
        )
        self._lines = np.array(
            lines[: len(lines) * (needs_options(rules) and not rules.n_classes)], np.float64, order="C"
        )

    def _follow(self, rules: Rules) -> None:
        n_rows = len(self._training.rows)
        depth = min(rules.max_depth, np.log2(n_rows) + 1)
        self.nanoseconds_a_tree = n_rows * depth * (rules.max_features + 3) * (4 if rules.exact else 0.7)
        self.nanoseconds_a_tree *= self._training.targets[0].size * (20 if rules.criterion == ABSOLUTE_ERROR else 1)
        unit = max(gain_unit(self._unit, rules.criterion), 5e-324)
        self._rules = rules._replace(min_gain=rules.min_gain / unit, split_price=rules.split_price / unit)
        self._workspaces: dict[int, tuple[Workspace, Options | None, Trees]] = {}

    def under(self, rules: Rules) -> "Nursery":
        """A nursery that shares the ranks, for other numbers of columns and of rows in a leaf."""
        other = copy.copy(self)
        other._follow(rules)
        return other

    @property
    def trees_at_once(self) -> int:
        return int(max(1, min(_NANOSECONDS_A_TASK / self.nanoseconds_a_tree, self._n_trees / self.n_threads / 4)))

    def _room_for_one_tree(self) -> tuple[int, int, int, int]:
        rules, n_rows = self._rules, self._bagging.most_rows
        n_leaves = min(max(n_rows // rules.min_leaf_rows, 1), rules.max_leaves or n_rows, 1 << min(rules.max_depth, 40))
        n_shares = min(n_rows, n_leaves * rules.n_classes) if rules.n_classes > 2 else 0
        if rules.n_targets > 1:
            n_shares = min(n_rows * rules.n_targets, n_leaves * len(self._lines))
        return 2 * n_leaves - 1, len(self._data.categories), int(self._data.n_codes.sum()), n_shares

    def _new_workspace(self, thread: int) -> tuple[Workspace, Options | None, Trees]:
        rules, sizes = self._rules, self._room_for_one_tree()
        work, options = new_workspace(self._data, rules, thread, self.gate), None
        if needs_options(rules):
            options = new_options(self._lines, self._training.class_starts, rules, work, sizes[NODES])
        return work, options, room_for_trees(self.trees_at_once, sizes)

    def reweigh(self, weights: Floats) -> None:
        """Give the training rows new weights, of which some may be zero."""
        self._data = self._data._replace(weights=weights.take(self._data.places))

    def grow(self, first: int, count: int, thread: int) -> Trees:
        """Up to `trees_at_once` trees, as a view that the thread's next call overwrites."""
        if thread not in self._workspaces:
            self._workspaces[thread] = self._new_workspace(thread)
        work, options, room = self._workspaces[thread]
        grow_trees(self._data, self._bagging, self._rules, first, count, work, options, room)
        grown = slice_trees(room, 0, count)
        scale_leaves(grown, self._unit)
        return grown

    @property
    def n_grown(self) -> float:
        return sum(work.progress[0] for work, *_ in list(self._workspaces.values()))

    def average(self, trees: Trees) -> Model:
        n_classes = self._training.n_classes
        offset = np.zeros(n_classes if n_classes > 2 else self._training.targets[0].size)
        link = "complement" if n_classes == 2 else "identity"
        return Model(trees, self._training.n_codes, offset, link, is_mean=True)


def _grow_up_to(n_trees: int, nursery: Nursery, collection: Collection, show: Callable[[float], None]) -> None:
    firsts = range(collection.n_stored, n_trees, nursery.trees_at_once)
    collection.expect(n_trees)

    def grow(task: int, thread: int) -> None:
        collection.add(firsts[task], nursery.grow(firsts[task], min(firsts.step, n_trees - firsts[task]), thread))

    is_long = (n_trees - firsts.start) * nursery.nanoseconds_a_tree > NANOSECONDS_UNWATCHED
    run_tasks(grow, len(firsts), nursery.n_threads, nursery.gate, (lambda: show(nursery.n_grown)) if is_long else None)


def plant(nursery: Nursery, n_trees: int, progress: Progress, earlier: Model | None = None) -> Model:
    """A forest of `n_trees`, of which the first may be the `earlier` ones."""
    collection, n_new = Collection(), n_trees - (earlier.n_trees if earlier else 0)
    if earlier:
        collection.expect(earlier.n_trees)
        collection.add(0, earlier.trees)
    _grow_up_to(n_trees, nursery, collection, lambda n_grown: progress.show(n_grown / n_new))
    return nursery.average(collection.finish())


def new_out_of_bag(training: TrainingSet, bagging: Bagging) -> OutOfBag:
    return OutOfBag(
        bagging, training.table.n_rows, training.rows, training.targets, training.n_classes, training.class_starts
    )


def fit_forest(
    training: TrainingSet,
    bagging: Bagging,
    rules: Rules,
    n_trees: int,
    n_jobs: int | None,
    progress: Progress,
    earlier: Model | None = None,
) -> Model:
    return plant(Nursery(training, bagging, rules, n_trees, n_jobs), n_trees, progress, earlier)


def _trees_needed(model: Model, out_of_bag: OutOfBag, weights: Floats | None) -> int:
    """The curve itself is too noisy to show where it levels off, but its course follows from the trees' variance."""
    floor, variance = out_of_bag.decompose(weights)
    most = min(_MOST_TREES, _MOST_NODES * model.n_trees / len(model.trees.nodes))
    return 10 * math.ceil(min(variance / max(_ERROR_LEFT * floor, 1e-300), most) / 10)


def fit_until_level(
    training: TrainingSet, bagging: Bagging, rules: Rules, n_jobs: int | None, progress: Progress
) -> tuple[Model, OutOfBag]:
    """Add trees until the out-of-bag error has levelled off."""
    nursery, collection = Nursery(training, bagging, rules, _FEWEST_TREES, n_jobs), Collection()
    out_of_bag, n_trees = new_out_of_bag(training, bagging), _FEWEST_TREES

    def show(n_grown: float) -> None:
        progress.show(n_grown / n_trees)

    while n_trees > collection.n_stored:
        _grow_up_to(n_trees, nursery, collection, show)
        out_of_bag.add_trees(nursery.average(collection.view()), training.table, n_jobs)
        n_trees = _trees_needed(nursery.average(collection.view()), out_of_bag, training.weights)
    return nursery.average(collection.finish()), out_of_bag
