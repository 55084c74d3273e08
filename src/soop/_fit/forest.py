"""Fitting independent deep trees, and finding the rows that each left out."""

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows, Table
from soop._fit.collection import Collection
from soop._fit.progress import Progress
from soop._fit.training_set import TrainingSet, unit_of
from soop._grow.bags import Bagging, bag_counts
from soop._grow.deep.grow import grow_trees
from soop._grow.deep.state import Ranked, Rules, Workspace, new_workspace, rank_table
from soop._model.model import Model
from soop._model.trees import Trees, room_for_trees, scale_leaves, slice_trees
from soop._runtime.threads import new_gate, run_tasks, threads_for

_NANOSECONDS_A_TASK = 2_000_000
_NANOSECONDS_UNWATCHED = 20_000_000


def _room_for_one_tree(data: Ranked, bagging: Bagging, rules: Rules) -> tuple[int, int, int, int]:
    n_rows = min(bagging.n_rows, bagging.n_draws)
    n_leaves = min(max(n_rows // rules.min_leaf_rows, 1), rules.max_leaves or n_rows, 1 << min(rules.max_depth, 40))
    n_shares = min(n_rows, n_leaves * rules.n_classes) if rules.n_classes > 2 else 0
    return 2 * n_leaves - 1, len(data.categories), int(data.n_codes.sum()), n_shares


def fit_forest(
    training: TrainingSet, bagging: Bagging, rules: Rules, n_trees: int, n_jobs: int | None, progress: Progress
) -> Model:
    n_rows = len(training.rows)
    unit = unit_of(training)
    targets = training.targets if unit == 1 else training.targets / unit
    rules = rules._replace(min_gain=rules.min_gain / unit / unit)
    depth = min(rules.max_depth, np.log2(n_rows) + 1)
    tree_cost = n_rows * depth * (rules.max_features + 3) * (4 if rules.exact else 0.7)
    n_threads = threads_for(n_trees * tree_cost + 10 * n_rows * training.table.n_columns, n_jobs)
    data = rank_table(training.table, training.n_codes, training.rows, targets, training.weights, rules, n_threads)

    at_once = int(max(1, min(_NANOSECONDS_A_TASK / tree_cost, n_trees / (4 * n_threads))))
    room = _room_for_one_tree(data, bagging, rules)
    gate = new_gate()
    workspaces: dict[int, tuple[Workspace, Trees]] = {}
    collection = Collection(n_trees)

    def grow(task: int, thread: int) -> None:
        if thread not in workspaces:
            workspaces[thread] = new_workspace(data, rules, thread), room_for_trees(at_once, room)
        work, trees = workspaces[thread]
        count = min(at_once, n_trees - task * at_once)
        grow_trees(data, bagging, rules, task * at_once, count, work, gate, trees)
        grown = slice_trees(trees, 0, count)
        scale_leaves(grown, unit)
        collection.add(task * at_once, grown)

    def show_progress() -> None:
        progress.show(sum(work.progress[0] for work, _ in list(workspaces.values())) / n_trees)

    n_tasks = -(-n_trees // at_once)
    run_tasks(grow, n_tasks, n_threads, gate, show_progress if n_trees * tree_cost > _NANOSECONDS_UNWATCHED else None)
    n_outputs = rules.n_classes if rules.n_classes > 2 else 1
    link = "complement" if rules.n_classes == 2 else "identity"
    return Model(collection.finish(), training.n_codes, np.zeros(n_outputs), link, is_mean=True)


def predict_out_of_bag(
    model: Model, table: Table, rows: Rows, bagging: Bagging, n_jobs: int | None
) -> NDArray[np.float64]:
    """Each of the table's rows as predicted by the trees that did not train on it. Bags were drawn from `rows`."""
    in_bag = np.empty((model.n_trees, (table.n_rows + 7) // 8), np.uint8)

    def mark(tree: int, _: int) -> None:
        drawn = bag_counts(bagging, tree) > 0
        if len(rows) < table.n_rows:
            among_rows, drawn = drawn, np.zeros(table.n_rows, bool)
            drawn[rows] = among_rows
        in_bag[tree] = np.packbits(drawn, bitorder="little")

    run_tasks(mark, model.n_trees, threads_for(2 * model.n_trees * len(rows), n_jobs) if len(rows) > 20_000 else 1)
    return model.predict_out_of_bag(table, in_bag, n_jobs)
