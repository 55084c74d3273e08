"""Exact path-dependent Shapley values of a model's scores. Nothing is kept for more than one tree at a time."""

import functools
import weakref
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Layout, Rows, Table, read_values
from soop._explain.path_sums import POINTS_AT_ONCE, Path, Rule, add_tree, column_of, new_path, share_of
from soop._model.model import Model
from soop._model.trees import NODES, POSITIONS, RECODINGS, SHARES, Records, Trees
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.memory import aligned_zeros
from soop._runtime.simd import LANES
from soop._runtime.threads import Gate, new_gate, run_tasks, stop_if_cancelled, threads_for

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]

_MOST_ROWS = 128  # in a block
_CELLS_A_BLOCK = 1 << 20
_TASKS_A_THREAD = 8
_NANOSECONDS_UNWATCHED = 200_000_000

_PLACE = np.dtype([("cover", np.float64), ("depth", np.int64), ("n_columns", np.int64), ("seen", np.int64)], align=True)
"""The path to a node. `seen` has a bit for each of the first 64 columns; any other counts as new each time."""


class _Survey(NamedTuple):
    depths: Integers  # for each tree
    n_points: Integers  # for each tree: enough to integrate its paths exactly
    expected: Floats  # for each output: the sum of the leaves times their covers


class _Plan(NamedTuple):
    """What explaining needs to know of a model, whatever the rows."""

    by_weight: bool
    n_points: Integers
    rules: Floats
    depth: int
    most_nodes: int
    nanoseconds_a_row: float
    expected: Floats


_PLANS: weakref.WeakKeyDictionary[Model, _Plan] = weakref.WeakKeyDictionary()


class _Block(NamedTuple):
    rows: Rows
    values: Floats  # (columns, rows)
    credits: Floats  # (outputs, columns, rows)
    reached: Integers  # for each node of a tree: a bit for each output, modulo 64, that some leaf below adds to


@inline
def _tree_at(trees: Trees, tree: int) -> Trees:
    """Views that start where the tree does, so that its own indices apply."""
    starts = trees.starts[tree]
    return Trees(
        trees.nodes[starts[NODES] : trees.starts[tree + 1, NODES]],
        trees.facts[starts[NODES] :],
        trees.recodings[starts[RECODINGS] :],
        trees.positions[starts[POSITIONS] :],
        trees.shares[starts[SHARES] :],
        trees.starts,
    )


@kernel
def _survey(trees: Trees, n_columns: int, by_weight: bool, places: Records, survey: _Survey) -> None:
    places[0].cover = 1.0
    for number in range(len(survey.depths)):
        tree, depth, most_columns = _tree_at(trees, number), 0, 0
        for index in range(len(tree.nodes)):
            node, place = tree.nodes[index], places[index]
            depth, most_columns = max(depth, place.depth), max(most_columns, place.n_columns)
            if node.link:
                column, left = column_of(tree, node.source, n_columns), node.link >> 1
                bit = 1 << column if column < 64 else 0
                for side in range(2):
                    child = places[left + side]
                    child.cover, child.depth = place.cover * share_of(tree, left, side, by_weight), place.depth + 1
                    child.n_columns, child.seen = place.n_columns + (place.seen & bit == 0), place.seen | bit
            elif node.source >= 0:
                survey.expected[node.source] += place.cover * node.value
            else:
                for share in range(~node.source, ~node.source + int(node.value)):
                    survey.expected[tree.shares[share].output] += place.cover * tree.shares[share].value
        survey.depths[number], survey.n_points[number] = depth, (min(most_columns, n_columns) + 1) // 2


@step
def _mark_outputs(tree: Trees, reached: Integers) -> None:
    """Most subtrees of a forest hold few of the classes, and need no visit for the others."""
    for index in range(len(tree.nodes) - 1, -1, -1):
        node, bits = tree.nodes[index], 0
        if node.link:
            bits = reached[node.link >> 1] | reached[(node.link >> 1) + 1]
        elif node.source >= 0:
            bits = 1 << (node.source & 63) if node.value else 0
        else:
            for share in range(~node.source, ~node.source + int(node.value)):
                bits |= 1 << (tree.shares[share].output & 63)
        reached[index] = bits


@kernel
def _explain_rows(
    layout: Layout, trees: Trees, plan: _Plan, span: tuple[int, int], block: _Block, path: Path, gate: Gate, out: Floats
) -> None:
    n_outputs, n_columns = block.credits.shape[:2]
    for start in range(span[0], span[1], len(block.rows)):
        n_rows = min(len(block.rows), span[1] - start)
        for row in range(n_rows):
            block.rows[row] = start + row
        for column in range(n_columns):
            read_values(layout, column, block.rows[:n_rows], block.values[column])
        for number in range(len(plan.n_points)):
            stop_if_cancelled(gate)
            tree, size = _tree_at(trees, number), plan.n_points[number]
            rule = Rule(size, plan.rules[size, 0], plan.rules[size, 1])
            _mark_outputs(tree, block.reached)
            for output in range(n_outputs):
                if size and block.reached[0] >> (output & 63) & 1:
                    credits = block.credits[output]
                    add_tree(tree, plan.by_weight, output, block.reached, rule, block.values, n_rows, path, credits)
        for row in range(n_rows):
            for column in range(n_columns):
                for output in range(n_outputs):
                    out[start + row, column, output] = block.credits[output, column, row]
                    block.credits[output, column, row] = 0


@functools.cache
def _gauss_legendre(size: int) -> Floats:
    points, weights = np.polynomial.legendre.leggauss(size)
    return np.array([(points + 1) / 2, weights / 2])


def _rules(n_points: Integers) -> Floats:
    """Points and weights by their number, for the numbers that occur."""
    most = int(n_points.max(initial=1))
    rules = np.full((most + 1, 2, _round_up(most, POINTS_AT_ONCE)), 0.5)
    for size in set(n_points.tolist()) - {0}:
        rules[size, :, :size] = _gauss_legendre(size)
    return rules


def _round_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def _make_plan(model: Model) -> _Plan:
    # A forest's weights are those of its data. Boosting's are hessians or change by round, so there rows count.
    by_weight, sizes = bool(model.is_mean), np.diff(model.trees.starts[:, NODES])
    survey = _Survey(np.zeros_like(sizes), np.zeros_like(sizes), np.zeros(len(model.offset)))
    most_nodes = int(sizes.max(initial=1))
    _survey(model.trees, len(model.n_codes), by_weight, np.zeros(most_nodes, _PLACE), survey)
    depth, nanoseconds = int(survey.depths.max(initial=0)), float(sizes @ (survey.n_points + 1)) / 4
    return _Plan(by_weight, survey.n_points, _rules(survey.n_points), depth, most_nodes, nanoseconds, survey.expected)


def shapley_values(model: Model, table: Table, n_jobs: int | None) -> tuple[Floats, Floats]:
    """Values of shape (rows, columns, outputs), and for each output the score that they are added to."""
    plan = _PLANS.get(model) or _PLANS.setdefault(model, _make_plan(model))
    n_columns, n_outputs, most_points = table.n_columns, len(model.offset), plan.rules.shape[2]
    n_threads = threads_for(plan.nanoseconds_a_row * table.n_rows, n_jobs)
    cells_a_row = n_columns * (n_outputs + 1) + 2 * plan.depth * most_points
    n_rows = _round_up(max(1, min(_MOST_ROWS, _CELLS_A_BLOCK // cells_a_row, table.n_rows // n_threads)), LANES)
    n_task_rows = n_rows * -(-table.n_rows // (_TASKS_A_THREAD * n_threads * n_rows))
    out, gate = np.empty((table.n_rows, n_columns, n_outputs)), new_gate()

    def explain(task: int, _: int) -> None:
        lines = aligned_zeros((n_outputs + 1, n_columns, n_rows), np.float64)
        block = _Block(np.empty(n_rows, np.uint32), lines[0], lines[1:], np.empty(plan.most_nodes, np.int64))
        span = task * n_task_rows, min((task + 1) * n_task_rows, table.n_rows)
        path = new_path(n_columns, plan.depth, most_points, n_rows)
        _explain_rows(table.layout, model.trees, plan, span, block, path, gate, out)

    stay_free = (lambda: None) if plan.nanoseconds_a_row * max(table.n_rows, LANES) > _NANOSECONDS_UNWATCHED else None
    run_tasks(explain, -(-table.n_rows // n_task_rows), n_threads, gate, stay_free)
    divisor = model.n_trees if model.is_mean else 1
    out /= divisor
    return out, model.offset + plan.expected / divisor
