"""The kernel that runs rounds of boosting: gradients, a tree for each output, and the loss that is left."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._fit.leaf_search import current_width, search_leaves
from soop._grow.shallow.grow import finish_tree, grow_tree
from soop._grow.shallow.sampling import RowSample, is_held_out, is_sampled, sample_of_round
from soop._grow.shallow.state import Binned, Duties, Member, Rules, Team
from soop._grow.shallow.statistics import Peaks, quantise, size_bits
from soop._loss.formulas import HUBER, QUANTILE
from soop._loss.line_search import Residuals
from soop._loss.problem import BLOCK, Problem, evaluate, write_losses
from soop._model.trees import Trees
from soop._runtime.casts import int32
from soop._runtime.compiler import inline, kernel, step
from soop._runtime.random import Stream, stream_key
from soop._runtime.simd import LANES, first_lanes, lane_sum, load, splat, where
from soop._runtime.threads import Gate, barrier

Floats = NDArray[np.float64]

ALL, HELD_OUT, LEFT_OUT, LEFT_OUT_NEXT, LEFT_OUT_WEIGHT = range(N_SUMS := 5)
"""What is summed after a round: the loss of all training rows, of the held-out rows, of the training rows that the
round left out, and of those that the next will leave out."""


class Post(NamedTuple):
    """A thread's place in the fit, and its scratch. Team `t` grows every `n_teams`th output's trees, from `t`."""

    gate: Gate  # of all the threads
    thread: int
    n_threads: int
    team: int
    n_teams: int
    scratch: Floats  # two blocks
    residuals: Residuals


class Rounds(NamedTuple):
    seed: int
    level: float  # see `Loss.level`
    units: NDArray[np.int32]  # see `RowSample`
    first: int
    first_grown: int  # the round before it only measures
    sums: Floats  # (rounds, N_SUMS, blocks)


@step
def _write_statistics(
    problem: Problem, output: int, parameter: float, rows: tuple[int, int], scratch: Floats, out: NDArray[np.int32]
) -> Peaks:
    """Write weighted gradients and hessians as float32."""
    gradient_peak = hessian_peak = unweighted_peak = int32(0)
    for start in range(rows[0], rows[1], BLOCK):
        stop = min(start + BLOCK, rows[1])
        evaluate(problem, output, start, stop, parameter, scratch[:0], scratch)
        for i in range(stop - start):
            gradient, hessian = scratch[i], scratch[BLOCK + i]
            unweighted_peak = max(unweighted_peak, size_bits(hessian))
            if len(problem.weights):
                gradient, hessian = gradient * problem.weights[start + i], hessian * problem.weights[start + i]
            gradient_peak, hessian_peak = max(gradient_peak, size_bits(gradient)), max(hessian_peak, size_bits(hessian))
            out[2 * (start + i)] = np.float32(gradient).view(np.int32)
            out[2 * (start + i) + 1] = np.float32(hessian).view(np.int32)
    return Peaks(gradient_peak, hessian_peak, unweighted_peak)


@step
def _sum(values: Floats, size: int) -> float:
    total = splat(0.0, LANES)
    for first in range(0, size, LANES):
        total += where(first_lanes(size - first), load(values, first, LANES), 0)
    return lane_sum(total)


@inline
def _weight(problem: Problem, row: int) -> float:
    return problem.weights[row] if len(problem.weights) else 1.0


@step
def _measure(problem: Problem, post: Post, sample: RowSample, next_sample: RowSample, sums: Floats) -> None:
    n_rows, n_blocks = problem.scores.shape[1], sums.shape[1]
    losses, chosen = post.scratch[:BLOCK], post.scratch[BLOCK:]
    for block in range(n_blocks * post.thread // post.n_threads, n_blocks * (post.thread + 1) // post.n_threads):
        start, size = block * BLOCK, min(BLOCK, n_rows - block * BLOCK)
        write_losses(problem, start, start + size, losses)
        for i in range(size if len(problem.weights) else 0):
            losses[i] *= problem.weights[start + i]
        if len(sample.units):
            for i in range(size):
                losses[i], chosen[i] = (0.0, losses[i]) if is_held_out(sample, start + i) else (losses[i], 0.0)
            sums[HELD_OUT, block] = _sum(chosen, size)
        sums[ALL, block] = _sum(losses, size)
        if sample.share == 1:
            continue
        for i in range(size):
            chosen[i] = 0.0 if is_sampled(next_sample, start + i) else losses[i]
        sums[LEFT_OUT_NEXT, block] = _sum(chosen, size)
        for i in range(size):
            is_out = not (is_sampled(sample, start + i) or is_held_out(sample, start + i))
            losses[i], chosen[i] = losses[i] if is_out else 0.0, _weight(problem, start + i) if is_out else 0.0
        sums[LEFT_OUT, block], sums[LEFT_OUT_WEIGHT, block] = _sum(losses, size), _sum(chosen, size)


@kernel
def run_rounds(
    data: Binned,
    rules: Rules,
    problem: Problem,
    rounds: Rounds,
    post: Post,
    team: Team,
    duties: Duties,
    member: Member,
    trees: Trees,
) -> None:
    """One thread's part in some rounds. Its team's trees go to the start of `trees`."""
    seed, n_outputs, n_grown = rounds.seed, len(problem.scores), 0
    for number in range(rounds.first, rounds.first + len(rounds.sums)):
        sample = sample_of_round(seed, number, rules.subsample, rounds.units)
        for output in range(post.team, n_outputs if number >= rounds.first_grown else 0, post.n_teams):
            parameter, key = problem.parameters[output], stream_key(seed, Stream.FEATURES, number * n_outputs + output)
            if problem.formula == HUBER:
                parameter = current_width(
                    problem, rounds.level, stream_key(seed, Stream.RESIDUAL_SAMPLE, number), post.residuals
                )
            scales = quantise(
                team,
                duties,
                _write_statistics(problem, output, parameter, duties.scored, post.scratch, team.statistics),
            )
            n_leaves = grow_tree(data, rules, team, duties, member, scales, sample, key, trees, n_grown)
            if problem.formula == QUANTILE or problem.formula == HUBER:
                search_leaves(problem, output, parameter, team, duties, member, n_leaves, post.residuals)
            finish_tree(rules, duties, member, n_leaves, output, problem.scores[output], trees, n_grown)
            n_grown += 1
        barrier(post.gate, post.n_threads)
        _measure(
            problem,
            post,
            sample,
            sample_of_round(seed, number + 1, rules.subsample, rounds.units),
            rounds.sums[number - rounds.first],
        )
        barrier(post.gate, post.n_threads)
