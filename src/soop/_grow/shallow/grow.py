"""The loop that grows a shallow tree. Every member of a team runs it, and the first writes the tree."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._grow.ordering import pop, push
from soop._grow.partition import partition
from soop._grow.shallow.crowded import group_crowded
from soop._grow.shallow.evaluate import N_FREE_SLOTS, N_QUEUED, Growth, evaluate, may_split
from soop._grow.shallow.sampling import RowSample, list_rows
from soop._grow.shallow.search import Terms, newton_step
from soop._grow.shallow.sparse import spread_column
from soop._grow.shallow.state import LEVELS, MOST_BINS, NUMBER, Binned, Duties, Member, Rules, Team
from soop._grow.shallow.statistics import Scales
from soop._model.trees import UNKNOWN, Trees, add_recoding, begin_tree, set_facts, set_leaf, set_split
from soop._runtime.compiler import inline, step
from soop._runtime.simd import LANES, as_bits, gather, store


@inline
def _level_goes_left(split: Any, level: int) -> int:
    return split.left_bins[level >> 6] >> (level & 63) & 1


@step
def _part_rows(data: Binned, split: Any, start: int, size: int, member: Member) -> int:
    """Bring first the rows of a range that go left, and return their number."""
    if not len(data.by_column):
        spread_column(data, split.column, member.row_bins)
    column, n_bins = data.by_column[split.column] if len(data.by_column) else member.row_bins, data.n_bins[split.column]
    if data.kinds[split.column] == LEVELS:
        for level in range(n_bins):
            member.bin_sides[LANES + level] = _level_goes_left(split, level)
        table = member.bin_sides[LANES:]
        for first in range(0, size, LANES):
            store(member.bin_sides, 0, gather(column, member.rows, start + first, LANES))
            member.sides[first // LANES] = as_bits(gather(table, member.bin_sides, 0, LANES) != 0)
    else:
        last_bin, also_left = split.bin, n_bins if split.gaps_left else 0
        for first in range(0, size, LANES):
            bins = gather(column, member.rows, start + first, LANES)
            member.sides[first // LANES] = as_bits((bins <= last_bin) | (bins == also_left))
    return partition(member.rows, start, size, member.sides, member.spare)


@step
def _write_split(trees: Trees, tree: int, growth: Growth, node: int, split: Any, scales: Scales) -> None:
    data, column = growth.data, split.column
    source, threshold = column, split.bin + 0.5
    if data.kinds[column] == NUMBER:
        # After the last edge comes infinity, which parts the values from the gaps.
        threshold = data.bins.edges.values[data.bins.edges.starts[column, 0] + split.bin]
    elif data.kinds[column] == LEVELS:
        number, positions = add_recoding(trees, tree, column, data.n_codes[column])
        for level in range(len(positions)):
            positions[level] = 1 - _level_goes_left(split, level) if level < data.n_bins[column] else UNKNOWN
        source, threshold = len(data.kinds) + number, 0.5
    else:
        source = len(data.kinds) + _crowded_recoding(trees, tree, growth, column)
    gain = split.gain * scales.hessian / scales.gradient / scales.gradient
    left = set_split(trees, tree, node, source, threshold, split.gaps_left != 0, gain)
    set_facts(trees, tree, left, split.left_rows, split.left_hessian / scales.hessian)
    set_facts(
        trees, tree, left + 1, split.rows - split.left_rows, (split.hessian - split.left_hessian) / scales.hessian
    )


@inline
def _crowded_recoding(trees: Trees, tree: int, growth: Growth, column: int) -> int:
    """The number of the tree's recoding of a crowded column, which is added on first use."""
    data, recodings = growth.data, growth.member.recodings
    for k in range(len(data.crowded)):
        if data.crowded[k] == column and recodings[column] < 0:
            recodings[column], positions = add_recoding(trees, tree, column, data.n_codes[column])
            for level in range(len(positions)):
                level_bin = growth.team.level_bins[k, level]
                positions[level] = UNKNOWN if level_bin == MOST_BINS else level_bin
    return recodings[column]


@inline
def _take_slot(member: Member) -> int:
    """A slot to keep a histogram in or, if memory for them has run out, the one for passing use."""
    if not member.counters[N_FREE_SLOTS]:
        return 0
    member.counters[N_FREE_SLOTS] -= 1
    return member.free_slots[member.counters[N_FREE_SLOTS]]


@inline
def _release_slot(member: Member, slot: int) -> None:
    member.free_slots[member.counters[N_FREE_SLOTS]] = slot
    member.counters[N_FREE_SLOTS] += slot != 0


@step
def _queue(member: Member, leaf: int) -> None:
    if member.splits[leaf].column < 0:
        _release_slot(member, member.leaves[leaf].slot)
    else:
        push(member.queue, member.counters[N_QUEUED], member.splits[leaf].gain, leaf)
        member.counters[N_QUEUED] += 1


@inline
def _divide(growth: Growth, parent: int, new: int) -> None:
    """Make leaf `parent` its own left child, and leaf `new` its right one."""
    data, rules, terms, _, _, member, _ = growth
    member.leaves[parent].depth += 1
    member.leaves[new] = member.leaves[parent]
    left, right, split = member.leaves[parent], member.leaves[new], member.splits[parent]
    member.lineage[new - 1, 0], member.lineage[new - 1, 1] = left.node, split.column
    left.node, right.node = 2 * new - 1, 2 * new
    left.size = _part_rows(data, split, left.start, left.size, member)
    right.start, right.size = right.start + left.size, right.size - left.size
    if left.rest_size:
        left.rest_size = _part_rows(data, split, left.rest_start, left.rest_size, member)
        right.rest_start, right.rest_size = right.rest_start + left.rest_size, right.rest_size - left.rest_size
    left.step = newton_step(split.left_gradient, split.left_hessian, terms, left)
    right.step = newton_step(split.gradient - split.left_gradient, split.hessian - split.left_hessian, terms, right)
    right.sibling, right.share = parent, 1 - split.left_hessian / split.hessian
    right.direction = rules.monotone[split.column] if terms.is_constrained else 0
    if right.direction:
        lower, upper = (left, right) if right.direction > 0 else (right, left)
        lower.highest = upper.lowest = (left.step + right.step) / 2


@inline
def _evaluate_children(growth: Growth, left: int, right: int) -> None:
    member, split = growth.member, growth.member.splits[left]
    small, large = (left, right) if 2 * split.left_rows <= split.rows else (right, left)
    parent_slot = member.leaves[left].slot
    if not may_split(max(split.left_rows, split.rows - split.left_rows), member.leaves[left].depth, growth.rules):
        _release_slot(member, parent_slot)
        return
    member.leaves[small].slot = _take_slot(member)
    evaluate(growth, small, large if parent_slot else -1)
    if not parent_slot:
        member.leaves[large].slot = _take_slot(member)
        evaluate(growth, large, -1)
    _queue(member, small)
    _queue(member, large)


@inline
def _plant(growth: Growth, sample: RowSample) -> None:
    """Make the root the only leaf, and evaluate it."""
    member, root = growth.member, growth.member.leaves[0]
    n_slots = len(member.free_slots)
    for k in range(n_slots - 1):
        member.free_slots[k] = n_slots - 1 - k
    member.counters[N_FREE_SLOTS], member.counters[N_QUEUED] = n_slots - 1, 0
    root.node = root.depth = root.start = 0
    root.size = root.rest_start = list_rows(sample, growth.duties, member)
    root.rest_size = growth.duties.rows[1] - growth.duties.rows[0] - root.size
    root.slot, root.lowest, root.highest = _take_slot(member), -np.inf, np.inf
    evaluate(growth, 0, -1)
    _queue(member, 0)
    sums = member.splits[0]
    root.step = newton_step(sums.gradient, sums.hessian, growth.terms, root) if sums.rows else 0.0


@step
def _add_to_scores(
    rows: NDArray[np.uint32], value: float, scored: tuple[int, int], scores: NDArray[np.float64]
) -> None:
    for row in rows:
        if scored[0] <= row < scored[1]:
            scores[row] += value


@step
def grow_tree(
    data: Binned,
    rules: Rules,
    team: Team,
    duties: Duties,
    member: Member,
    scales: Scales,
    sample: RowSample,
    key: int,
    trees: Trees,
    tree: int,
) -> int:
    """Write a tree's splits, from the team's statistics. Give each leaf its Newton step, and return their number."""
    terms = Terms(
        scales.count_bits,
        float(rules.min_leaf_rows),
        rules.min_leaf_hessian * scales.hessian,
        rules.min_gain * scales.gradient / scales.hessian * scales.gradient,
        rules.l1 * scales.gradient,
        rules.l2 * scales.hessian,
        scales.mean_square,
        len(rules.monotone) > 0,
        not (len(rules.monotone) or rules.random_cuts or rules.l1 > 0),
    )
    growth, is_writer = Growth(data, rules, terms, team, duties, member, key), duties.rank == 0
    group_crowded(data, team, duties, member, scales, sample)
    _plant(growth, sample)
    if is_writer:
        begin_tree(trees, tree)
        set_facts(trees, tree, 0, member.splits[0].rows, member.splits[0].hessian / scales.hessian)
    n_leaves = 1
    while n_leaves < rules.max_leaves and member.counters[N_QUEUED]:
        parent = pop(member.queue, member.counters[N_QUEUED])
        member.counters[N_QUEUED] -= 1
        if is_writer:
            _write_split(trees, tree, growth, member.leaves[parent].node, member.splits[parent], scales)
        _divide(growth, parent, n_leaves)
        n_leaves += 1
        if n_leaves < rules.max_leaves:
            _evaluate_children(growth, parent, n_leaves - 1)
    for leaf in member.leaves[:n_leaves]:
        leaf.step *= scales.hessian / scales.gradient
    return n_leaves


@step
def finish_tree(
    rules: Rules,
    duties: Duties,
    member: Member,
    n_leaves: int,
    output: int,
    scores: NDArray[np.float64],
    trees: Trees,
    tree: int,
) -> None:
    """Write the leaves, as their shrunk steps, and add them to `scores`."""
    for leaf in member.leaves[:n_leaves]:
        value = min(max(leaf.step * rules.learning_rate, -rules.max_value), rules.max_value)
        if duties.rank == 0:
            set_leaf(trees, tree, leaf.node, output, value)
        _add_to_scores(member.rows[leaf.start : leaf.start + leaf.size], value, duties.scored, scores)
        _add_to_scores(member.rows[leaf.rest_start : leaf.rest_start + leaf.rest_size], value, duties.scored, scores)
