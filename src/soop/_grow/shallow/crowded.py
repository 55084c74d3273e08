"""Grouping the levels of crowded categories into ordered bins, once for each tree.

Levels are ordered by their smoothed Newton step, over the rows that the tree trains on. If those differ
no more than by chance, the next try is how each level's step changes between the halves of a partner
column, which finds levels that act through another column. A partner that shows nothing gives way to
the next one. Failing both, the larger levels keep their sorted order, which owes nothing to the targets,
and only those that have stood out on their own are moved to its ends.
"""

import numpy as np
from numpy.typing import NDArray

from soop._grow.ordering import spread_evenly
from soop._grow.shallow.sampling import RowSample, is_sampled
from soop._grow.shallow.search import sums_at
from soop._grow.shallow.state import MOST_BINS, Binned, Duties, Integers, Member, Team
from soop._grow.shallow.statistics import Scales, as_cell
from soop._grow.smoothing import FEWEST_ROWS, Spread, levels_differ, prior_weight
from soop._runtime.compiler import step
from soop._runtime.random import uniform
from soop._runtime.simd import load, store
from soop._runtime.threads import barrier

Floats = NDArray[np.float64]

_LARGE_LEVEL = 20  # rows


@step
def _tally_halves(data: Binned, k: int, team: Team, count_bits: int, sample: RowSample, cells: Integers) -> None:
    """Fill two cells for each level: its rows in the lower bins of the partner column, and the others."""
    codes, partner, middle = data.codes[k], data.by_column[data.partners[k]], data.n_bins[data.partners[k]] // 2
    cells[: 4 * data.n_codes[data.crowded[k]]] = 0
    for row in range(len(codes)):
        if is_sampled(sample, row):
            place = 4 * codes[row] + 2 * (partner[row] >= middle)
            store(cells, place, load(cells, place, 2) + as_cell(team.statistics, row, count_bits))


@step
def _score_levels(cells: Integers, sign: int, scales: Scales, scores: Floats) -> bool:
    """Write each level's smoothed step, with the gradients of its upper half times `sign`, or NaN if it has too few
    rows. Return whether they differ by more than chance."""
    gradient = hessian = n_rows = explained = 0.0
    n_levels = 0
    for level in range(len(scores)):
        lower, upper = sums_at(cells, 2 * level, scales.count_bits), sums_at(cells, 2 * level + 1, scales.count_bits)
        scores[level] = np.nan
        if lower.rows + upper.rows >= FEWEST_ROWS:
            scores[level] = lower.gradient + sign * upper.gradient
            gradient, hessian = gradient + scores[level], hessian + lower.hessian + upper.hessian
            explained += scores[level] * scores[level] / (lower.hessian + upper.hessian)
            n_levels, n_rows = n_levels + 1, n_rows + lower.rows + upper.rows
    if not n_levels:
        return False
    of_mean, total = gradient * gradient / hessian, scales.mean_square * n_rows * n_rows / hessian
    spread = Spread(explained - of_mean, total - of_mean, n_levels, int(n_rows), hessian)
    prior = prior_weight(spread)
    for level in range(len(scores)):
        own = (cells[4 * level + 1] + cells[4 * level + 3]) >> scales.count_bits
        scores[level] = (scores[level] - own * gradient / hessian) / (own + prior)
    return levels_differ(spread)


@step
def _keep_sorted(cells: Integers, scales: Scales, key: int, has_stood_out: NDArray[np.bool_], scores: Floats) -> None:
    """Write the scores for sorted order. A level that has stood out once stays marked, so that it is learnt in full."""
    n_levels = len(scores)
    luckiest = 2 * np.log(n_levels) + 4  # about the largest squared standard score among this many, and a margin
    for level in range(n_levels):
        gradient, packed = cells[4 * level] + cells[4 * level + 2], cells[4 * level + 1] + cells[4 * level + 3]
        n_rows, scores[level] = packed & ((1 << scales.count_bits) - 1), np.nan
        if n_rows >= _LARGE_LEVEL:
            standard = gradient / np.sqrt(max(n_rows * scales.mean_square, 1.0))
            has_stood_out[level] |= standard * standard > luckiest
            # The jitter keeps neighbours from sharing a bin in every tree.
            place = (level + uniform(key, -2 - level)) / n_levels - 0.5
            scores[level] = np.sign(standard) * (0.51 + min(abs(standard), 20) / 100) if has_stood_out[level] else place


@step
def _group_levels(data: Binned, k: int, team: Team, scales: Scales, sample: RowSample, member: Member) -> None:
    n_codes = data.n_codes[data.crowded[k]]
    cells, scores = member.level_sums, member.level_scores[:n_codes]
    _tally_halves(data, k, team, scales.count_bits, sample, cells)
    if not (_score_levels(cells, 1, scales, scores) or _score_levels(cells, -1, scales, scores)):
        data.partners[k] = (data.partners[k] + 1) % len(data.kinds)
        _keep_sorted(cells, scales, sample.key, data.has_stood_out[k], scores)
    spread_evenly(scores, MOST_BINS, team.level_bins[k, :n_codes])


@step
def group_crowded(data: Binned, team: Team, duties: Duties, member: Member, scales: Scales, sample: RowSample) -> None:
    """Rewrite the crowded columns of `data` for the coming tree."""
    if not len(data.crowded):
        return
    for k in range(duties.rank, len(data.crowded), len(team.reports)):
        _group_levels(data, k, team, scales, sample, member)
    barrier(team.gate, len(team.reports))
    for k in range(len(data.crowded)):
        column = data.crowded[k]
        for row in range(*duties.scored):
            data.by_row[row, column] = data.by_column[column, row] = team.level_bins[k, data.codes[k, row]]
        member.recodings[column] = -1
    barrier(team.gate, len(team.reports))
