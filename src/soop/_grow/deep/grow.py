"""The loop that grows deep trees."""

from typing import Any

import numpy as np

from soop._data.binning import threshold_between
from soop._grow.bags import Bagging, draw_bag
from soop._grow.deep.buckets import Keys
from soop._grow.deep.criteria import NO_SPLIT, Split, gain_of
from soop._grow.deep.leaves import write_leaf
from soop._grow.deep.levels import order_levels
from soop._grow.deep.lines import balance_lines, quantise_lines, summarise_node
from soop._grow.deep.options import Options
from soop._grow.deep.pruning import prune
from soop._grow.deep.random_cuts import find_random_split
from soop._grow.deep.search import find_best_split
from soop._grow.deep.state import Ranked, Rules, Sample, Workspace
from soop._grow.deep.summary import Totals, quantise, summarise
from soop._grow.deep.vetoes import bound_children
from soop._grow.ordering import pop, push
from soop._grow.partition import partition
from soop._model.trees import NODES, Trees, add_recoding, begin_tree, set_facts, set_split
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.random import Stream, mix, stream_key, uniform
from soop._runtime.simd import LANES, as_bits, first_lanes, largest, load, maximum, minimum, smallest, splat, where
from soop._runtime.threads import stop_if_cancelled


@step
def _fill_sample(data: Ranked, rules: Rules, work: Workspace) -> int:
    """Copy the bag's rows to the sample, each once with its count in its weight; return their number."""
    sample, size = work.sample, 0
    for row in range(len(data.targets)):
        count = work.bag[data.places[row]]
        sample.rows[size], sample.targets[size] = row, data.targets[row]
        sample.weights[size] = count * data.weights[row] if len(data.weights) else count
        size += sample.weights[size] > 0
    if rules.balance_classes:
        totals = summarise(sample, 0, size, rules, work.summary)
        for run in range(totals.n_runs):
            factor = totals.weight / (totals.n_runs * work.summary.run_weights[run])
            for i in range(work.summary.run_starts[run], work.summary.run_starts[run + 1]):
                sample.weights[i] *= factor
    return size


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
def _set_thresholds(trees: Trees, tree: int, data: Ranked, key: int, rules: Rules, work: Workspace) -> None:
    """Done for the whole tree at once, so that the cache misses on the edges overlap."""
    nodes = trees.nodes[trees.starts[tree, NODES] :]
    for index in range((trees.starts[tree + 1, NODES] - trees.starts[tree, NODES]) // 2):
        node, lower, upper = nodes[work.cuts[index, 0]], work.cuts[index, 1], work.cuts[index, 2]
        if upper == data.gap:
            node.value = np.inf
        elif node.source >= len(work.sources):
            node.value = (lower + upper) / 2
        else:
            share = uniform(key, index) if rules.random_cuts else 0.5
            node.value = threshold_between(data.bins, node.source, lower, upper, share)


@inline
def _set_task(task: Any, node: int, start: int, size: int, depth: int, column: int) -> None:
    task.node, task.start, task.size, task.depth, task.column = node, start, size, depth, column


@inline
def _divide(
    trees: Trees, tree: int, data: Ranked, split: Split, gain: float, n_fresh: int, rules: Rules, work: Workspace
) -> None:
    """Split the node of task `n_fresh`, and put its children's tasks in its place."""
    task = work.fresh[n_fresh]
    start, size, depth = int64(task.start), int64(task.size), task.depth + 1
    left = set_split(trees, tree, task.node, work.sources[split.column], np.nan, split.gaps_left, gain)
    cut = work.cuts[left // 2]
    cut[0], (cut[1], cut[2]) = task.node, _mark_sides(data, split, size, work)
    if rules.random_cuts and cut[2] != data.gap:
        cut[1], cut[2] = split.last_key, split.last_key + 1
    n_left = partition(work.sample.rows, start, size, work.sides, work.spare.rows)
    partition(work.sample.targets, start, size, work.sides, work.spare.targets)
    partition(work.sample.weights, start, size, work.sides, work.spare.weights)
    _set_task(work.fresh[n_fresh], left + 1, start + n_left, size - n_left, depth, -1)
    _set_task(work.fresh[n_fresh + 1], left, start, n_left, depth, -1)


@inline
def _search(
    data: Ranked,
    task: Any,
    pool: Keys,
    key: int,
    totals: Totals,
    min_weight: float,
    rules: Rules,
    work: Workspace,
    options: Options | None,
) -> tuple[Split, float]:
    """A node's split and its gain, which is negative if there is none."""
    start, stop = int64(task.start), int64(task.start + task.size)
    if options is not None and not rules.n_classes:
        scales = quantise_lines(work.sample, start, stop, totals.weight, rules, work.summary, options)
    else:
        scales = quantise(work.sample, start, stop, totals, work.summary)
    if options is not None and len(options.directions):
        current = options.current[0]
        current.lowest, current.highest = options.bounds[task.node, 0], options.bounds[task.node, 1]
    # Each row's weight was rounded down by less than 1.
    least = max(1, int(min_weight * scales.weight * (1 - 1e-12)) - task.size * (min_weight > 0))
    n_wanted = 1 if task.size == 2 else rules.max_features  # every split of two rows is as good as any
    if task.column >= 0:
        work.chosen[0], pool = task.column, work.chosen
    if rules.random_cuts:
        split = find_random_split(data, task, pool, n_wanted, key, totals, least, rules, work, options)
    else:
        split = find_best_split(data, task, pool, n_wanted, key, totals, least, rules, work, options)
    return split, gain_of(split.score, totals, scales, rules) if split.score >= 0 else -1.0


@step
def _grow_nodes(
    trees: Trees,
    tree: int,
    data: Ranked,
    size: int,
    pool: Keys,
    key: int,
    rules: Rules,
    work: Workspace,
    options: Options | None,
) -> None:
    """Work through the fresh nodes. Under a limit on leaves, each is scored first and split when it is the best."""
    tree_weight = summarise(work.sample, 0, size, rules, work.summary).weight
    min_weight, min_gain = rules.min_leaf_share * tree_weight, rules.min_gain * tree_weight
    _set_task(work.fresh[0], 0, 0, size, 0, -1)
    n_fresh, n_queued, n_leaves = 1, 0, 1
    while n_fresh or n_queued:
        stop_if_cancelled(work.gate)
        if n_fresh:
            n_fresh -= 1
        else:
            best = work.scored[pop(work.queue, n_queued)]
            _set_task(work.fresh[0], best.node, best.start, best.size, best.depth, best.column)
            n_queued -= 1
        task, split, gain = work.fresh[n_fresh], NO_SPLIT, -1.0
        start, stop = int64(task.start), int64(task.start + task.size)
        totals, node = summarise_node(start, stop, rules, work, options), task.node
        set_facts(trees, tree, task.node, task.size, totals.weight)
        is_final = task.depth >= rules.max_depth or task.size < rules.min_rows_to_split or n_leaves == rules.max_leaves
        if not (totals.is_pure or is_final or totals.weight < 2 * min_weight):
            split, gain = _search(data, task, pool, mix(key, task.node), totals, min_weight, rules, work, options)
        if options is not None and rules.split_price and (gain < min_gain or task.column >= 0 or not rules.max_leaves):
            write_leaf(options.pruning.stubs, 0, task, totals, mix(key, node), rules, work, options)
        if gain < min_gain:
            write_leaf(trees, tree, task, totals, mix(key, node), rules, work, options)
            work.progress[0] += task.size / size
        elif rules.max_leaves and task.column < 0:
            _set_task(work.scored[task.node], task.node, start, task.size, task.depth, split.column)
            push(work.queue, n_queued, gain, task.node)
            n_queued += 1
        else:
            _divide(trees, tree, data, split, gain, n_fresh, rules, work)
            if options is not None and len(options.directions):
                bound_children(node, n_fresh, split.column, rules, work, options)
            n_fresh, n_leaves = n_fresh + 2, n_leaves + 1


@step
def _recode_categories(
    trees: Trees, tree: int, data: Ranked, size: int, key: int, rules: Rules, work: Workspace, options: Options | None
) -> None:
    sample = Sample(work.sample.rows[:size], work.sample.targets[:size], work.sample.weights[:size])
    for category in range(len(data.categories)):
        column = data.categories[category]
        if not work.column_bag[column]:
            continue
        number, positions = add_recoding(trees, tree, column, data.n_codes[category])
        work.sources[column] = len(work.sources) + number
        ranks = data.ranks[work.rank_lines[column]]
        order_levels(
            data, category, sample, mix(key, column), rules, work.levels, work.spare.targets, positions, ranks, options
        )
        if rules.random_cuts:
            for row in sample.rows:
                work.random_cuts.by_row[row, column] = ranks[row]


@kernel
def grow_trees(
    data: Ranked,
    bagging: Bagging,
    rules: Rules,
    first: int,
    n_trees: int,
    work: Workspace,
    options: Options | None,
    trees: Trees,
) -> None:
    """Write trees `first` and on of a forest to the start of `trees`."""
    for tree in range(n_trees):
        seed, number, n_columns = bagging.seed, first + tree, 0
        draw_bag(bagging, number, work.bag, work.column_bag)
        size = _fill_sample(data, rules, work)
        if options is not None:
            begin_tree(options.pruning.stubs, 0)
            if rules.balance_classes and rules.n_targets > 1:
                balance_lines(work.sample, size, rules, options)
        for column in range(len(work.pool)):
            work.pool[n_columns] = column
            n_columns += work.column_bag[column] > 0
        begin_tree(trees, tree)
        _recode_categories(trees, tree, data, size, stream_key(seed, Stream.LEVELS, number), rules, work, options)
        pool, key = work.pool[:n_columns], stream_key(seed, Stream.FEATURES, number)
        _grow_nodes(trees, tree, data, size, pool, key, rules, work, options)
        _set_thresholds(trees, tree, data, stream_key(seed, Stream.CUTS, number), rules, work)
        if options is not None and rules.split_price:
            prune(trees, tree, rules.split_price, options.pruning)
