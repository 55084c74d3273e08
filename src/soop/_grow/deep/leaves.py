"""Making a node a leaf: its values, and its stray or its loss."""

from typing import Any

from soop._grow.deep.lines import load_line
from soop._grow.deep.options import Lines, Options
from soop._grow.deep.state import ABSOLUTE_ERROR, GINI, Rules, Sample, Summary, Workspace
from soop._grow.deep.summary import Totals, in_criterion_unit, value_of
from soop._grow.deep.vetoes import within_bounds
from soop._model.trees import Trees, set_leaf, set_remainder, set_shared_leaf
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.maths import log
from soop._runtime.random import uniform


@inline
def _draw_target(sample: Sample, task: Any, weight: float, key: int) -> float:
    """One of a node's targets, with chances in proportion to their weights."""
    row, left_over = int64(task.start), uniform(key, -1) * weight
    while row < task.start + task.size - 1 and left_over >= sample.weights[row]:
        left_over -= sample.weights[row]
        row += 1
    return sample.targets[row]


@step
def _loss_of_numbers(sample: Sample, task: Any, centre: float, criterion: int) -> float:
    loss = 0.0
    for i in range(task.start, task.start + task.size):
        target = sample.targets[i]
        if criterion <= GINI:
            loss += sample.weights[i] * (target - centre) * (target - centre)
        elif criterion == ABSOLUTE_ERROR:
            loss += sample.weights[i] * abs(target - centre)
        elif target > 0 and centre > 0:
            loss += sample.weights[i] * target * log(target / centre)
    return max(loss, 0.0)


@inline
def _loss_of_runs(totals: Totals, criterion: int, summary: Summary) -> float:
    loss = 0.0
    for weight in summary.run_weights[: totals.n_runs]:
        loss += weight * (1 - weight / totals.weight if criterion == GINI else log(totals.weight / weight))
    return loss


@inline
def _vote(lines: Lines) -> None:
    """Give each column of labels wholly to its leading class."""
    for column in range(len(lines.class_starts) - 1):
        shares, winner = lines.centres[lines.class_starts[column] : lines.class_starts[column + 1]], 0
        for label in range(len(shares)):
            winner = label if shares[label] > shares[winner] else winner
        shares[:] = 0
        shares[winner] = 1


@step
def _write_lines(trees: Trees, tree: int, task: Any, rules: Rules, sample: Sample, options: Options) -> None:
    lines, loss = options.lines, 0.0
    for line in lines.varying[: options.current[0].n_varying]:
        load_line(lines, line, sample, int64(task.start), int64(task.start + task.size))
        loss += _loss_of_numbers(sample, task, lines.centres[line], rules.criterion)
    set_remainder(trees, tree, task.node, in_criterion_unit(loss, rules))
    if rules.hard_votes:
        _vote(lines)
    keeps_zeros, n_shares = not len(lines.class_starts), 0
    for centre in lines.centres:
        n_shares += keeps_zeros or centre != 0
    index = set_shared_leaf(trees, tree, task.node, n_shares)
    for line in range(len(lines.centres)):
        if keeps_zeros or lines.centres[line] != 0:
            trees.shares[index].output, trees.shares[index].value = line, lines.centres[line]
            index += 1


@inline
def _write_classes(trees: Trees, tree: int, task: Any, totals: Totals, rules: Rules, work: Workspace) -> None:
    run_starts, run_weights = work.summary.run_starts, work.summary.run_weights
    labels = work.sample.targets[task.start :]
    if totals.is_pure or rules.hard_votes:
        winner = 0
        for run in range(1, totals.n_runs):
            winner = run if run_weights[run] > run_weights[winner] else winner
        set_leaf(trees, tree, task.node, int(labels[run_starts[winner]]), 1.0)
    else:
        shares = trees.shares[set_shared_leaf(trees, tree, task.node, totals.n_runs) :]
        for run in range(totals.n_runs):
            shares[run].output, shares[run].value = labels[run_starts[run]], run_weights[run] / totals.weight


@inline
def write_leaf(
    trees: Trees, tree: int, task: Any, totals: Totals, key: int, rules: Rules, work: Workspace, options: Options | None
) -> None:
    if options is not None and rules.n_targets > 1:
        _write_lines(trees, tree, task, rules, work.sample, options)
        return
    value = 0.0
    if rules.n_classes == 0 or rules.n_classes == 2:
        value = within_bounds(value_of(totals, work.sample.targets[task.start], work.summary), task.node, options)
        set_leaf(trees, tree, task.node, 0, (value > 0.5) * 1.0 if rules.n_classes and rules.hard_votes else value)
    else:
        _write_classes(trees, tree, task, totals, rules, work)
    if totals.is_pure:
        remainder = 0.0
    elif rules.n_classes:
        remainder = in_criterion_unit(_loss_of_runs(totals, rules.criterion, work.summary), rules)
    elif rules.keeps_strays:
        remainder = _draw_target(work.sample, task, totals.weight, key) - value
    else:
        remainder = _loss_of_numbers(work.sample, task, totals.mean, rules.criterion)
    set_remainder(trees, tree, task.node, remainder)
