"""LambdaMART: boosting towards the order of the rows within each query that has the highest NDCG."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._loss import formulas
from soop._loss.losses import Curved, Outcomes
from soop._loss.pairs import Lists, rate_queries, room_for_query
from soop._runtime.random import Stream, uniforms
from soop._runtime.simd import LANES
from soop._runtime.threads import run_on_ranges, threads_for

Floats = NDArray[np.float64]

_MOST_RELEVANCE = 31
_RANKS_PAST_CUTOFF = 20  # also pull, since their rows are the next to enter
_ROWS_AT_ONCE = 1 << 20


def check_relevance(relevance: Floats, argument: str) -> None:
    if relevance.min() < 0 or relevance.max() > _MOST_RELEVANCE:
        raise ValueError(
            f"Relevance must be from 0 to {_MOST_RELEVANCE}, since a row's gain is 2 ** relevance - 1, but {argument} "
            f"runs from {relevance.min():g} to {relevance.max():g}. Convert it to grades, such as 0 to 4."
        )


def count_useful_queries(relevance: Floats, queries: NDArray[np.int32]) -> int:
    """Those whose order matters, as they have rows of different relevance."""
    some_relevance = np.empty(queries.max() + 1)
    some_relevance[queries] = relevance
    return int(np.count_nonzero(np.bincount(queries, relevance != some_relevance[queries])))


class Queries:
    """Some rows, laid out once to be rated under any scores."""

    def __init__(self, outcomes: Outcomes, cutoff: int) -> None:
        assert outcomes.groups is not None
        by_query, sizes = np.argsort(outcomes.groups, kind="stable"), np.bincount(outcomes.groups)
        sizes = sizes[sizes > 0]
        starts, numbers = np.append(0, np.cumsum(sizes)), np.repeat(np.arange(len(sizes)), sizes)
        places, self._longest = np.arange(len(numbers)) - starts[numbers], int(sizes.max())
        # Tables are often sorted by relevance, so ties must not go to the earlier row.
        lots = np.argsort(np.argsort(uniforms(0, Stream.TIES, self._longest)))
        rows = by_query[np.argsort(numbers * self._longest + lots[places])]
        gains = np.expm1(np.log(2) * outcomes.targets[rows])
        discounts = 1 / np.log2(2 + np.arange(min(cutoff + _RANKS_PAST_CUTOFF, self._longest)))
        best_gains = gains[np.lexsort((-gains, numbers))]
        best_terms = best_gains * discounts.take(places, mode="clip")
        ideals = (np.add.reduceat(best_terms * (places < count), starts[:-1]) for count in (cutoff, len(discounts)))
        self._lists = Lists(starts, rows, np.pad(gains, (0, LANES)), discounts, cutoff, *ideals)
        self.first_rows = rows[starts[:-1]]
        self.weights = np.ones(len(sizes))
        if outcomes.weights is not None:
            self.weights = np.bincount(numbers, outcomes.weights[rows]) / sizes

    def rate(self, scores: Floats, n_jobs: int | None, derivatives: Floats | None = None) -> Floats:
        """Each query's NDCG. `derivatives`, of shape (2, rows), is filled with gradients and hessians."""
        lists, ndcgs = self._lists, np.empty(len(self.weights))
        scores, out = np.ascontiguousarray(scores), np.empty((2, 0)) if derivatives is None else derivatives

        def rate_range(start: int, stop: int) -> None:
            first, last = np.searchsorted(lists.starts, (start, stop)).tolist()
            rate_queries(lists, scores, first, last, *room_for_query(self._longest, len(lists.discounts)), ndcgs, out)

        run_on_ranges(rate_range, len(scores), threads_for(20 * len(scores), n_jobs), _ROWS_AT_ONCE)
        return ndcgs

    def mean_ndcg(self, scores: Floats, n_jobs: int | None) -> float:
        return float(np.average(self.rate(scores, n_jobs), weights=self.weights))


class Ranking(Curved):
    """The loss is the negated mean of the queries' NDCG. It is no sum over rows, so it is worked out between rounds."""

    formula = formulas.GIVEN

    def __init__(self, cutoff: int) -> None:
        self._cutoff = cutoff
        self._validation: Queries | None = None

    def check(self, targets: NDArray[Any], argument: str) -> None:
        check_relevance(targets, argument)

    def begin(self, outcomes: Outcomes) -> Floats:
        self._training = self._queries_of(outcomes, "training")
        return np.zeros(1)

    def _queries_of(self, outcomes: Outcomes, purpose: str) -> Queries:
        assert outcomes.groups is not None
        if not count_useful_queries(outcomes.targets, outcomes.groups):
            raise ValueError(
                f"No {purpose} query has two rows of different relevance, so every order is as good as any other. "
                "Check that the rows of a query share one qid, or give more queries."
            )
        return Queries(outcomes, self._cutoff)

    def after_round(self, scores: Floats, is_trained: NDArray[np.bool_], n_threads: int, out: Floats) -> float:
        """Write the derivatives for the next round, and return the loss of the queries that are trained on."""
        queries = self._training
        ndcgs = queries.rate(scores[0], n_threads, out.reshape(2, -1))
        return -float(np.average(ndcgs, weights=queries.weights * is_trained[queries.first_rows]))

    def of_validation(self, outcomes: Outcomes, scores: Floats) -> float:
        self._validation = self._validation or self._queries_of(outcomes, "validation")
        return -self._validation.mean_ndcg(scores[0], 1)
