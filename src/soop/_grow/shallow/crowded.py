"""Grouping the levels of crowded categories into ordered bins, once for each tree.

Levels are ordered by their smoothed Newton step, over the rows that the tree trains on. A column whose
levels differ no more than chance would make them is left out of the tree: a column of identifiers is
never used, and real levels stop being used once they are learnt.
"""

import numpy as np
from numpy.typing import NDArray

from soop._grow.shallow.sampling import RowSample, is_sampled
from soop._grow.shallow.search import sums_at
from soop._grow.shallow.state import MOST_BINS, Binned, Duties, Member, Team
from soop._grow.shallow.statistics import Scales, as_cell
from soop._grow.smoothing import Spread, levels_differ, prior_weight
from soop._runtime.compiler import step
from soop._runtime.simd import load, store
from soop._runtime.threads import barrier

_FEWEST_ROWS = 3


@step
def _group_levels(
    codes: NDArray[np.int32],
    team: Team,
    scales: Scales,
    sample: RowSample,
    member: Member,
    level_bins: NDArray[np.uint8],
) -> None:
    """Write each level's bin. The bin of gaps is for levels with too few rows, or for all if they do not differ."""
    cells, n_codes = member.level_sums, len(level_bins)
    cells[: 2 * n_codes] = 0
    for row in range(len(codes)):
        if is_sampled(sample, row):
            store(
                cells, 2 * codes[row], load(cells, 2 * codes[row], 2) + as_cell(team.statistics, row, scales.count_bits)
            )
    gradient = hessian = n_rows = explained = 0.0
    n_levels = 0
    for level in range(n_codes):
        sums = sums_at(cells, level, scales.count_bits)
        if sums.rows >= _FEWEST_ROWS:
            gradient, hessian, n_rows = gradient + sums.gradient, hessian + sums.hessian, n_rows + sums.rows
            explained += sums.gradient * sums.gradient / sums.hessian
            n_levels += 1
    level_bins[:] = MOST_BINS
    if not n_levels:
        return
    of_mean = gradient * gradient / hessian
    total = scales.mean_square * n_rows * n_rows / hessian
    spread = Spread(explained - of_mean, total - of_mean, n_levels, int(n_rows), hessian)
    if not levels_differ(spread):
        return
    prior, scores, lowest, highest = prior_weight(spread), member.level_scores, np.inf, -np.inf
    for level in range(n_codes):
        sums, scores[level] = sums_at(cells, level, scales.count_bits), np.nan
        if sums.rows >= _FEWEST_ROWS:
            scores[level] = (sums.gradient - sums.hessian * gradient / hessian) / (sums.hessian + prior)
            lowest, highest = min(lowest, scores[level]), max(highest, scores[level])
    for level in range(n_codes):
        if not np.isnan(scores[level]):
            level_bins[level] = (scores[level] - lowest) * (MOST_BINS - 1) / max(highest - lowest, 1e-300) + 0.5


@step
def group_crowded(data: Binned, team: Team, duties: Duties, member: Member, scales: Scales, sample: RowSample) -> None:
    """Rewrite the crowded columns of `data` for the coming tree."""
    if not len(data.crowded):
        return
    for k in range(duties.rank, len(data.crowded), len(team.reports)):
        _group_levels(data.codes[k], team, scales, sample, member, team.level_bins[k, : data.n_codes[data.crowded[k]]])
    barrier(team.gate, len(team.reports))
    for k in range(len(data.crowded)):
        column = data.crowded[k]
        for row in range(*duties.scored):
            data.by_row[row, column] = data.by_column[column, row] = team.level_bins[k, data.codes[k, row]]
        member.recodings[column] = -1
    barrier(team.gate, len(team.reports))
