"""A loss over many rows, in compiled code."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._loss import formulas
from soop._loss.formulas import EXPONENTIAL, HUBER, LOGISTIC, QUANTILE, SOFTMAX, SQUARED_ERROR, TWEEDIE, Terms
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.maths import exp, log

Floats = NDArray[np.float64]

BLOCK = 1024
"""Rows are taken this many at a time. Sums over them are kept by block, so they do not depend on the threads."""


class Problem(NamedTuple):
    """Some rows' targets and current scores. Arrays that a loss does not need are empty."""

    formula: int
    parameters: Floats  # for each output: the formula's last argument
    targets: Floats
    labels: NDArray[np.int32]
    weights: Floats
    baselines: Floats  # for each row: the part of its loss that does not depend on its score
    scores: Floats  # (outputs, rows)
    log_totals: Floats  # for each row: what softmax divides by, as of the last `normalise`
    given: Floats  # (2, outputs, rows): gradients and hessians from a user's function


@step
def normalise(problem: Problem, start: int, stop: int, scratch: Floats) -> None:
    if problem.formula != SOFTMAX:
        return
    top, total = problem.log_totals[start:stop], scratch[: stop - start]
    top[:], total[:] = -np.inf, 0
    for output in range(len(problem.scores)):
        scores = problem.scores[output, start:stop]
        for i in range(len(top)):
            top[i] = scores[i] if scores[i] > top[i] else top[i]
    for output in range(len(problem.scores)):
        scores = problem.scores[output, start:stop]
        for i in range(len(top)):
            total[i] += exp(scores[i] - top[i])
    for i in range(len(top)):
        top[i] += log(total[i])


@inline
def _terms(formula: int, problem: Problem, output: int, row: int, parameter: float) -> Terms:
    score = problem.scores[output, row]
    if formula == SQUARED_ERROR:
        return formulas.squared_error(problem.targets[row], score)
    if formula == QUANTILE:
        return formulas.quantile(problem.targets[row], score, parameter)
    if formula == HUBER:
        return formulas.huber(problem.targets[row], score, parameter)
    if formula == TWEEDIE:
        return formulas.tweedie(problem.targets[row], score, parameter)
    if formula == LOGISTIC:
        return formulas.logistic(problem.labels[row] == 1, score)
    if formula == EXPONENTIAL:
        return formulas.exponential(problem.labels[row] == 1, score)
    if formula == SOFTMAX:
        return formulas.softmax(problem.labels[row] == output, score, problem.log_totals[row], len(problem.scores))
    return Terms(0.0, problem.given[0, output, row], problem.given[1, output, row])


@inline
def _evaluate_as(
    formula: int,
    problem: Problem,
    output: int,
    start: int,
    stop: int,
    parameter: float,
    values: Floats,
    derivatives: Floats,
) -> None:
    for i in range(len(values)):
        values[i] += _terms(formula, problem, output, start + i, parameter).value
    for i in range(0 if len(values) else stop - start):
        _, derivatives[i], derivatives[BLOCK + i] = _terms(formula, problem, output, start + i, parameter)


@step
def evaluate(
    problem: Problem, output: int, start: int, stop: int, parameter: float, values: Floats, derivatives: Floats
) -> None:
    """For a block, add one output's losses to `values` or, if that is empty, write its gradients to `derivatives`
    and its hessians a block further on. Each formula gets its own loops, which then vectorise."""
    arguments = (problem, output, start, stop, parameter, values, derivatives)
    if problem.formula == SQUARED_ERROR:
        _evaluate_as(SQUARED_ERROR, *arguments)
    elif problem.formula == QUANTILE:
        _evaluate_as(QUANTILE, *arguments)
    elif problem.formula == HUBER:
        _evaluate_as(HUBER, *arguments)
    elif problem.formula == TWEEDIE:
        _evaluate_as(TWEEDIE, *arguments)
    elif problem.formula == LOGISTIC:
        _evaluate_as(LOGISTIC, *arguments)
    elif problem.formula == EXPONENTIAL:
        _evaluate_as(EXPONENTIAL, *arguments)
    elif problem.formula == SOFTMAX:
        _evaluate_as(SOFTMAX, *arguments)
    else:
        _evaluate_as(formulas.GIVEN, *arguments)


@step
def write_losses(problem: Problem, start: int, stop: int, out: Floats) -> None:
    """Normalise a block of rows, and write each one's loss over all the outputs."""
    normalise(problem, start, stop, out)
    values = out[: stop - start]
    for i in range(len(values)):
        values[i] = problem.baselines[start + i] if len(problem.baselines) else 0
    for output in range(len(problem.scores)):
        evaluate(problem, output, start, stop, problem.parameters[output], values, values)


@kernel
def write_all_losses(problem: Problem, out: Floats) -> None:
    for start in range(0, len(out), BLOCK):
        write_losses(problem, start, min(start + BLOCK, len(out)), out[start:])
