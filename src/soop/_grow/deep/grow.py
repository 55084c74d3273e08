"""The loop that grows deep trees."""

from typing import Any

import numpy as np

from soop._data.binning import threshold_between
from soop._grow.bags import Bagging, draw_bag
from soop._grow.deep.levels import order_levels
from soop._grow.deep.search import Split, find_split
from soop._grow.deep.state import Ranked, Rules, Sample, Workspace
from soop._grow.deep.summary import Totals, quantise, summarise
from soop._grow.ordering import pop, push
from soop._grow.partition import partition
from soop._model.trees import NODES, Trees, add_recoding, begin_tree, set_facts, set_leaf, set_shared_leaf, set_split
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.random import Stream, mix, stream_key
from soop._runtime.simd import LANES, as_bits, first_lanes, largest, load, maximum, minimum, smallest, splat, where
from soop._runtime.threads import Gate, stop_if_cancelled

_NO_SPLIT = Split(-1.0, 0, 0, 0, 0, False)


@step
def _fill_sample(data: Ranked, rules: Rules, work: Workspace) -> int:
    """Copy the bag's rows to the sample, each once with its count in its weight; return their number."""
    sample, size = work.sample, 0
    for row in range(len(data.targets)):
        count = work.bag[data.places[row]]
        sample.rows[size], sample.targets[size] = row, data.targets[row]
        sample.weights[size] = count * data.weights[row] if len(data.weights) else count
        size += count > 0
    if rules.balance_classes:
        totals = summarise(sample, 0, size, rules, work.summary)
        for run in range(totals.n_runs):
            factor = totals.weight / (totals.n_runs * work.summary.run_weights[run])
            for i in range(work.summary.run_starts[run], work.summary.run_starts[run + 1]):
                sample.weights[i] *= factor
    return size


@inline
def _write_leaf(trees: Trees, tree: int, task: Any, totals: Totals, rules: Rules, work: Workspace) -> None:
    run_starts, run_weights = work.summary.run_starts, work.summary.run_weights
    labels = work.sample.targets[task.start :]
    if not rules.n_classes:
        set_leaf(trees, tree, task.node, 0, totals.mean)
    elif totals.is_pure or rules.hard_votes:
        winner = 0
        for run in range(1, totals.n_runs):
            winner = run if run_weights[run] > run_weights[winner] else winner
        label = labels[run_starts[winner]]
        output, value = (0, label) if rules.n_classes == 2 else (int(label), 1.0)
        set_leaf(trees, tree, task.node, output, value)
    elif rules.n_classes == 2:
        set_leaf(trees, tree, task.node, 0, run_weights[1] / totals.weight)
    else:
        shares = trees.shares[set_shared_leaf(trees, tree, task.node, totals.n_runs) :]
        for run in range(totals.n_runs):
            shares[run].output, shares[run].value = labels[run_starts[run]], run_weights[run] / totals.weight


@inline
def _mark_sides(data: Ranked, split: Split, size: int, work: Workspace) -> tuple[int, int]:
    """Set the bits of the rows that go left; return the ranks nearest to the cut on each side."""
    ranks, keys = work.scan.ranks[split.line], work.scan.keys[split.line]
    last_left, first_right = splat(np.int32(0), LANES), splat(np.int32(data.gap), LANES)
    gap_key = split.gap_key if split.gaps_left else -1
    for first in range(0, size, LANES):
        these, key, inside = load(ranks, first, LANES), load(keys, first, LANES), first_lanes(size - first)
        work.sides[first // LANES] = as_bits((key <= split.last_key) | (key == gap_key))
        last_left = where(inside & (key <= split.last_key), maximum(these, last_left), last_left)
        first_right = where(inside & (key > split.last_key), minimum(these, first_right), first_right)
    return largest(last_left), smallest(first_right)


@step
def _set_thresholds(trees: Trees, tree: int, data: Ranked, work: Workspace) -> None:
    """Done for the whole tree at once, so that the cache misses on the edges overlap."""
    nodes = trees.nodes[trees.starts[tree, NODES] :]
    for index in range((trees.starts[tree + 1, NODES] - trees.starts[tree, NODES]) // 2):
        node, lower, upper = nodes[work.cuts[index, 0]], work.cuts[index, 1], work.cuts[index, 2]
        if upper == data.gap:
            node.value = np.inf
        elif node.source >= len(work.sources):
            node.value = (lower + upper) / 2
        else:
            node.value = threshold_between(data.bins, node.source, lower, upper)


@inline
def _set_task(task: Any, node: int, start: int, size: int, depth: int, column: int) -> None:
    task.node, task.start, task.size, task.depth, task.column = node, start, size, depth, column


@inline
def _divide(trees: Trees, tree: int, data: Ranked, split: Split, n_fresh: int, work: Workspace) -> None:
    """Split the node of task `n_fresh`, and put its children's tasks in its place."""
    task = work.fresh[n_fresh]
    start, size, depth = np.int64(task.start), np.int64(task.size), task.depth + 1
    left = set_split(trees, tree, task.node, work.sources[split.column], np.nan, split.gaps_left, split.gain)
    cut = work.cuts[left // 2]
    cut[0], (cut[1], cut[2]) = task.node, _mark_sides(data, split, size, work)
    n_left = partition(work.sample.rows, start, size, work.sides, work.spare.rows)
    partition(work.sample.targets, start, size, work.sides, work.spare.targets)
    partition(work.sample.weights, start, size, work.sides, work.spare.weights)
    _set_task(work.fresh[n_fresh], left + 1, start + n_left, size - n_left, depth, -1)
    _set_task(work.fresh[n_fresh + 1], left, start, n_left, depth, -1)


@step
def _grow_nodes(
    trees: Trees, tree: int, data: Ranked, size: int, key: int, rules: Rules, work: Workspace, gate: Gate
) -> None:
    """Work through the fresh nodes. Under a limit on leaves, each is scored first and split when it is the best."""
    tree_weight = summarise(work.sample, 0, size, rules, work.summary).weight
    min_weight, min_gain = rules.min_leaf_share * tree_weight, rules.min_gain * tree_weight
    _set_task(work.fresh[0], 0, 0, size, 0, -1)
    n_fresh, n_queued, n_leaves = 1, 0, 1
    while n_fresh or n_queued:
        stop_if_cancelled(gate)
        if n_fresh:
            n_fresh -= 1
        else:
            best = work.scored[pop(work.queue, n_queued)]
            _set_task(work.fresh[0], best.node, best.start, best.size, best.depth, best.column)
            n_queued -= 1
        task, split = work.fresh[n_fresh], _NO_SPLIT
        start, stop = np.int64(task.start), np.int64(task.start + task.size)
        totals = summarise(work.sample, start, stop, rules, work.summary)
        set_facts(trees, tree, task.node, task.size, totals.weight)
        is_final = task.depth >= rules.max_depth or task.size < rules.min_rows_to_split or n_leaves == rules.max_leaves
        if not (totals.is_pure or is_final or totals.weight < 2 * min_weight):
            scales = quantise(work.sample, start, stop, totals, work.summary)
            split = find_split(data, task, mix(key, task.node), totals, scales, min_weight, rules, work)
        if split.gain < min_gain:
            _write_leaf(trees, tree, task, totals, rules, work)
            work.progress[0] += task.size / size
        elif rules.max_leaves and task.column < 0:
            _set_task(work.scored[task.node], task.node, start, task.size, task.depth, split.column)
            push(work.queue, n_queued, split.gain, task.node)
            n_queued += 1
        else:
            _divide(trees, tree, data, split, n_fresh, work)
            n_fresh, n_leaves = n_fresh + 2, n_leaves + 1


@kernel
def grow_trees(
    data: Ranked, bagging: Bagging, rules: Rules, first: int, n_trees: int, work: Workspace, gate: Gate, trees: Trees
) -> None:
    """Write trees `first` and on of a forest to the start of `trees`."""
    for tree in range(n_trees):
        draw_bag(bagging, first + tree, work.bag)
        size = _fill_sample(data, rules, work)
        sample = Sample(work.sample.rows[:size], work.sample.targets[:size], work.sample.weights[:size])
        begin_tree(trees, tree)
        for category in range(len(data.categories)):
            column = data.categories[category]
            _, positions = add_recoding(trees, tree, column, data.n_codes[category])
            key, ranks = (
                mix(stream_key(bagging.seed, Stream.LEVELS, first + tree), column),
                data.ranks[work.rank_lines[column]],
            )
            order_levels(data, category, sample, key, rules, work.levels, work.spare.targets, positions, ranks)
        for column in range(len(work.pool)):
            work.pool[column] = column
        _grow_nodes(trees, tree, data, size, stream_key(bagging.seed, Stream.FEATURES, first + tree), rules, work, gate)
        _set_thresholds(trees, tree, data, work)
