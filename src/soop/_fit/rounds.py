"""The kernel that runs rounds of boosting: gradients, then a tree for each output."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._grow.shallow.grow import grow_tree
from soop._grow.shallow.state import Binned, Duties, Member, Rules, Team
from soop._grow.shallow.statistics import Peaks, quantise, size_bits
from soop._loss import formulas
from soop._loss.formulas import LOGISTIC, SOFTMAX, SQUARED_ERROR
from soop._model.trees import Trees
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.maths import exp
from soop._runtime.threads import Gate, barrier

Floats = NDArray[np.float64]


class Problem(NamedTuple):
    """The training rows' targets and current scores. Arrays that a loss does not need are empty."""

    formula: int
    seed: int
    targets: Floats
    labels: NDArray[np.int32]
    weights: Floats
    scores: Floats  # (outputs, rows)
    top: Floats  # (2, rows): the highest score at the start of the round, and its class's probability


class Post(NamedTuple):
    """A thread's place in the fit. Team `t` of `n_teams` grows the trees of every `n_teams`th output from `t`."""

    gate: Gate  # of all the threads
    thread: int
    n_threads: int
    team: int
    n_teams: int


@step
def _find_top(problem: Problem, start: int, stop: int) -> None:
    for first in range(start, stop, 1024):
        last = min(first + 1024, stop)
        top, total = problem.top[0, first:last], problem.top[1, first:last]
        top[:], total[:] = -np.inf, 0
        for output in range(len(problem.scores)):
            scores = problem.scores[output, first:last]
            for i in range(len(top)):
                top[i] = scores[i] if scores[i] > top[i] else top[i]
        for output in range(len(problem.scores)):
            scores = problem.scores[output, first:last]
            for i in range(len(top)):
                total[i] += exp(scores[i] - top[i])
        for i in range(len(top)):
            total[i] = 1 / total[i]


@inline
def _write_with(formula: int, problem: Problem, output: int, rows: tuple[int, int], out: NDArray[np.int32]) -> Peaks:
    scores, n_outputs, is_weighted = problem.scores[output], len(problem.scores), len(problem.weights) > 0
    gradient_peak = hessian_peak = unweighted_peak = np.int32(0)
    for row in range(*rows):
        if formula == SQUARED_ERROR:
            gradient, hessian = formulas.squared_error(problem.targets[row], scores[row])
        elif formula == LOGISTIC:
            gradient, hessian = formulas.logistic(problem.labels[row] == 1, scores[row])
        else:
            is_this_class, top, share = problem.labels[row] == output, problem.top[0, row], problem.top[1, row]
            gradient, hessian = formulas.softmax(is_this_class, scores[row], top, share, n_outputs)
        unweighted_peak = max(unweighted_peak, size_bits(hessian))
        if is_weighted:
            gradient, hessian = gradient * problem.weights[row], hessian * problem.weights[row]
        gradient_peak, hessian_peak = max(gradient_peak, size_bits(gradient)), max(hessian_peak, size_bits(hessian))
        out[2 * row], out[2 * row + 1] = np.float32(gradient).view(np.int32), np.float32(hessian).view(np.int32)
    return Peaks(gradient_peak, hessian_peak, unweighted_peak)


@step
def _write_statistics(problem: Problem, output: int, rows: tuple[int, int], out: NDArray[np.int32]) -> Peaks:
    """Write weighted gradients and hessians as float32. Each formula gets its own loop, which then vectorises."""
    if problem.formula == SQUARED_ERROR:
        return _write_with(SQUARED_ERROR, problem, output, rows, out)
    if problem.formula == LOGISTIC:
        return _write_with(LOGISTIC, problem, output, rows, out)
    return _write_with(SOFTMAX, problem, output, rows, out)


@kernel
def run_rounds(
    data: Binned,
    rules: Rules,
    problem: Problem,
    post: Post,
    team: Team,
    duties: Duties,
    member: Member,
    rounds: tuple[int, int],
    trees: Trees,
) -> None:
    """One thread's part in some rounds. Its team's trees are written to the start of `trees`."""
    (n_outputs, n_rows), n_grown = problem.scores.shape, 0
    for round_number in range(*rounds):
        if problem.formula == SOFTMAX:
            barrier(post.gate, post.n_threads)
            _find_top(problem, n_rows * post.thread // post.n_threads, n_rows * (post.thread + 1) // post.n_threads)
            barrier(post.gate, post.n_threads)
        for output in range(post.team, n_outputs, post.n_teams):
            scales = quantise(team, duties, _write_statistics(problem, output, duties.scored, team.statistics))
            number, scores = round_number * n_outputs + output, problem.scores[output]
            grow_tree(data, rules, team, duties, member, scales, problem.seed, number, output, scores, trees, n_grown)
            n_grown += 1
