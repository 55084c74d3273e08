"""Setting a tree's leaves by line search, for losses whose Newton step says nothing of how far to go."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._grow.shallow.state import Duties, Member, Team
from soop._loss.formulas import HUBER
from soop._loss.line_search import Residuals, find_huber_centre, find_huber_width, find_quantile
from soop._loss.problem import Problem
from soop._runtime.compiler import inline, step
from soop._runtime.random import below
from soop._runtime.threads import barrier

_SAMPLE_FOR_WIDTH = 8192


@inline
def _note_residual(problem: Problem, output: int, row: int, residuals: Residuals, place: int) -> None:
    residuals.values[place] = problem.targets[row] - problem.scores[output, row]
    if len(problem.weights):
        residuals.weights[place] = problem.weights[row]


@step
def current_width(problem: Problem, level: float, key: int, residuals: Residuals) -> float:
    """Where Huber's loss turns linear in this round, from a sample of the rows that every thread draws alike."""
    n_rows = len(problem.targets)
    size = min(n_rows, _SAMPLE_FOR_WIDTH)
    for place in range(size):
        _note_residual(problem, 0, place if size == n_rows else below(key, place, n_rows), residuals, place)
        residuals.values[place] = abs(residuals.values[place])
    return find_huber_width(residuals, size, level)


@step
def _search_leaf(
    problem: Problem, output: int, parameter: float, team: Team, rank: int, leaf: int, residuals: Residuals
) -> float:
    """Members that divide the rows hold them in order, so the residuals line up the same however many they are."""
    size = 0
    for holder in range(0 if len(team.partials) else rank, len(team.rows) if len(team.partials) else rank + 1):
        held = team.leaves[holder, leaf]
        for row in team.rows[holder, held.start : held.start + held.size]:
            _note_residual(problem, output, row, residuals, size)
            size += 1
    if not size:
        return 0.0
    return (
        find_huber_centre(residuals, size, parameter)
        if problem.formula == HUBER
        else find_quantile(residuals, size, parameter)
    )


@step
def _restore_order(leaves: NDArray[Any]) -> None:
    """Bound the steps so that each monotone split holds again, at the middle between its sides' means."""
    for leaf in leaves:
        leaf.mean, leaf.lowest, leaf.highest = leaf.step, -np.inf, np.inf
    for index in range(len(leaves) - 1, 0, -1):
        right, left = leaves[index], leaves[leaves[index].sibling]
        right.middle = (left.mean + right.mean) / 2
        left.mean += (right.mean - left.mean) * right.share
    for index in range(1, len(leaves)):
        right, left = leaves[index], leaves[leaves[index].sibling]
        right.lowest, right.highest = left.lowest, left.highest
        if right.direction:
            lower, upper = (left, right) if right.direction > 0 else (right, left)
            lower.highest = upper.lowest = min(max(right.middle, left.lowest), left.highest)
    for leaf in leaves:
        leaf.step = min(max(leaf.step, leaf.lowest), leaf.highest)


@step
def search_leaves(
    problem: Problem,
    output: int,
    parameter: float,
    team: Team,
    duties: Duties,
    member: Member,
    n_leaves: int,
    residuals: Residuals,
) -> None:
    """Replace each leaf's step by the one that minimises the loss on its sampled rows."""
    n_members = len(team.reports)
    barrier(team.gate, n_members)
    for leaf in range(duties.rank, n_leaves, n_members):
        found = _search_leaf(problem, output, parameter, team, duties.rank, leaf, residuals)
        for holder in range(n_members):
            team.leaves[holder, leaf].step = found
    barrier(team.gate, n_members)
    _restore_order(member.leaves[:n_leaves])
