"""Each query's NDCG, and LambdaMART's gradients and hessians from its pairs of rows.

Only a query's leaders, its few rows of highest score, have a discount. So only they are sorted, and every pair that
matters has one of them: the work is linear in the rows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._grow.ordering import rank_apart
from soop._runtime.compiler import kernel, step
from soop._runtime.maths import exp, log
from soop._runtime.simd import LANES, count_true, first_lanes, lane_sum, load, maximum, splat, store, where

Floats = NDArray[np.float64]

_ENTRANTS_A_LEADER = 4
_LEAST_DISTANCE = 0.01


class Lists(NamedTuple):
    """Rows by query. Of two rows with the same score, the earlier leads."""

    starts: NDArray[np.intp]  # for each query, and the end
    rows: NDArray[np.intp]
    gains: Floats  # in the order of `rows`, and padded
    discounts: Floats  # for each rank of a leader
    cutoff: int  # the ranks that NDCG counts
    ideal: Floats  # for each query: the best DCG to the cutoff
    ideal_of_leaders: Floats  # and over all the leaders


class Heat(NamedTuple):
    """Room to find the leaders among some entrants."""

    places: NDArray[np.int32]  # in the query
    keys: Floats  # the negated scores
    ranks: NDArray[np.int32]
    spare: NDArray[np.int32]


class Query(NamedTuple):
    """Room for a value for each row of any one query."""

    scores: Floats
    strengths: Floats  # exp(score), so that a pair needs no exponential of its own
    discounts: Floats
    gradients: Floats
    hessians: Floats


def room_for_query(n_rows: int, n_leaders: int) -> tuple[Query, Heat]:
    size = _ENTRANTS_A_LEADER * n_leaders + LANES
    places, ranks, spare = np.zeros((3, size), np.int32)
    return Query(*np.zeros((len(Query._fields), n_rows + LANES))), Heat(places, np.zeros(size), ranks, spare)


@step
def _find_leaders(scores: Floats, size: int, n_leaders: int, heat: Heat) -> None:
    """Put their places first in the heat, in order. Each heat has the leaders so far, and rows that beat the last."""
    place = n_entrants = 0
    while place < size:
        is_open, bar = n_entrants == 0, heat.keys[n_leaders - 1]
        while place < size and n_entrants < _ENTRANTS_A_LEADER * n_leaders:
            heat.places[n_entrants], heat.keys[n_entrants] = place, -scores[place]
            n_entrants += is_open | (-scores[place] < bar)
            place += 1
        rank_apart(heat.keys, n_entrants, heat.ranks, heat.spare)
        for entrant in range(n_entrants):
            heat.spare[heat.ranks[entrant]] = heat.places[entrant]
        for rank in range(n_leaders):
            heat.places[rank], heat.keys[rank] = heat.spare[rank], -scores[heat.spare[rank]]
        n_entrants = n_leaders


@step
def _mean_gain_at(score: float, scores: Floats, gains: Floats, size: int) -> float:
    """Tied rows share their gains, so that their order does not count."""
    total, count = splat(0.0, LANES), 0
    for first in range(0, size, LANES):
        is_tied = (load(scores, first, LANES) == score) & first_lanes(size - first)
        total += where(is_tied, load(gains, first, LANES), 0)
        count += count_true(is_tied)
    return lane_sum(total) / count


@step
def _pull_pairs(query: Query, gains: Floats, size: int, leader: int, least_distance: float) -> float:
    """Add the logistic loss of a leader against each row below it, weighted by what swapping them does to DCG, and
    divided by their distance. Return the sum of the pulls."""
    score, strength = query.scores[leader], query.strengths[leader]
    gain, discount = gains[leader], query.discounts[leader]
    gradient = hessian = total = splat(0.0, LANES)
    for first in range(0, size, LANES):
        gaps, distances = gain - load(gains, first, LANES), score - load(query.scores, first, LANES)
        falls = where(first_lanes(size - first), maximum(discount - load(query.discounts, first, LANES), 0), 0)
        weights = gaps * falls / (least_distance + maximum(distances, 0))  # negative where the leader is the worse
        strengths = load(query.strengths, first, LANES)
        upsets = strengths / (strength + strengths)
        pulls = weights * where(gaps > 0, upsets, 1 - upsets)
        curvatures = maximum(weights, 0 - weights) * upsets * (1 - upsets)
        store(query.gradients, first, load(query.gradients, first, LANES) + pulls)
        store(query.hessians, first, load(query.hessians, first, LANES) + curvatures)
        gradient, hessian, total = gradient + pulls, hessian + curvatures, total + maximum(pulls, 0 - pulls)
    query.gradients[leader] -= lane_sum(gradient)
    query.hessians[leader] += lane_sum(hessian)
    return lane_sum(total)


@step
def _differentiate(
    query: Query, gains: Floats, size: int, leaders: NDArray[np.int32], discounts: Floats, ideal: float
) -> float:
    """Fill in the gradients and hessians, and return the factor that they still need."""
    top, is_level = query.scores[leaders[0]], True
    for place in range(size):
        query.strengths[place] = exp(query.scores[place] - top)
        query.discounts[place] = query.gradients[place] = query.hessians[place] = 0
        is_level &= query.scores[place] == top
    for rank in range(len(leaders)):
        query.discounts[leaders[rank]] = discounts[rank]
    total = 0.0
    for leader in leaders:
        total += 2 * _pull_pairs(query, gains, size, leader, 1.0 if is_level else _LEAST_DISTANCE)
    # A query's pull grows only as its logarithm, or long and badly ordered ones would drown the rest.
    return log(1 + total / ideal) / (np.log(2.0) * total) if total > 0 else 0.0


@kernel
def rate_queries(
    lists: Lists, scores: Floats, first: int, stop: int, query: Query, heat: Heat, ndcgs: Floats, derivatives: Floats
) -> None:
    """For some queries, write `ndcgs` and, unless it is empty, the gradients and hessians in `derivatives`."""
    for number in range(first, stop):
        rows = lists.rows[lists.starts[number] : lists.starts[number + 1]]
        size, gains = len(rows), lists.gains[lists.starts[number] :]
        n_leaders = min(size, len(lists.discounts))
        for place in range(size):
            query.scores[place] = scores[rows[place]]
        _find_leaders(query.scores, size, n_leaders, heat)
        dcg = 0.0
        for rank in range(min(size, lists.cutoff)):
            dcg += lists.discounts[rank] * _mean_gain_at(query.scores[heat.places[rank]], query.scores, gains, size)
        ndcgs[number] = dcg / lists.ideal[number] if lists.ideal[number] else 1.0
        if derivatives.size:
            leaders = heat.places[:n_leaders]
            factor = _differentiate(query, gains, size, leaders, lists.discounts, lists.ideal_of_leaders[number])
            for place in range(size):
                derivatives[0, rows[place]] = factor * query.gradients[place]
                derivatives[1, rows[place]] = factor * query.hessians[place]
