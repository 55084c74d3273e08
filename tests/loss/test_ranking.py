"""NDCG and LambdaMART's derivatives, against scikit-learn and a slow reference."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.metrics import ndcg_score

from soop._loss.losses import Outcomes
from soop._loss.ranking import Queries
from tests.reference.ranking import lambdas

SIZES = [1, 2, 3, 15, 16, 17, 33, 84, 85, 121, 260]
SCORES = {
    "spread": lambda rng, n: rng.normal(size=n),
    "level": lambda rng, n: np.full(n, 3.0),
    "tied": lambda rng, n: rng.integers(0, 4, n) / 2,
    "far from zero": lambda rng, n: 5000 + 50 * rng.normal(size=n),
}


def _shuffled(rng, sizes):
    qid = rng.permutation(np.repeat(np.arange(len(sizes), dtype=np.int32) * 3, sizes))
    return rng.choice([0, 0, 0.5, 1, 4], len(qid)), qid


def _rate(relevance, qid, scores, cutoff=10, n_jobs=1):
    queries, derivatives = Queries(Outcomes(relevance, None, None, qid), cutoff), np.full((2, len(qid)), np.nan)
    return queries, queries.rate(scores, n_jobs, derivatives), derivatives


@pytest.mark.parametrize("cutoff", [1, 10])
@pytest.mark.parametrize("kind", SCORES)
def test_each_query_matches_the_references(kind, cutoff):
    rng = np.random.default_rng(cutoff)
    relevance, qid = _shuffled(rng, SIZES)
    scores = SCORES[kind](rng, len(qid))
    queries, ndcgs, derivatives = _rate(relevance, qid, scores, cutoff)
    for rows, ndcg in zip(np.split(queries._lists.rows, np.cumsum(SIZES)[:-1]), ndcgs, strict=True):
        assert len(set(qid[rows])) == 1
        assert_allclose(derivatives[:, rows], lambdas(relevance[rows], scores[rows], cutoff + 20), 1e-6, 1e-9)
        is_trivial = not np.ptp(relevance[rows])
        assert ndcg == pytest.approx(
            1 if is_trivial else ndcg_score([2 ** relevance[rows] - 1], [scores[rows]], k=cutoff)
        )


def test_a_cutoff_past_every_query_counts_all_rows():
    rng = np.random.default_rng(0)
    (relevance, qid), scores = _shuffled(rng, [200]), rng.normal(size=200)
    assert _rate(relevance, qid, scores, 2**62)[1] == pytest.approx(ndcg_score([2**relevance - 1], [scores]))


def test_a_long_query_pulls_its_best_row_up_from_anywhere():
    n_rows = 200_000  # far too many for all pairs
    relevance, scores = np.arange(n_rows) == 5, np.linspace(-900, 900, n_rows)
    _, ndcgs, (gradients, hessians) = _rate(relevance * 1.0, np.zeros(n_rows, np.int32), scores)
    assert ndcgs == [0] and np.isfinite(hessians).all()
    assert np.flatnonzero(gradients < 0) == [5]
    assert_array_equal(np.flatnonzero(gradients > 0), np.arange(n_rows - 30, n_rows))


def test_neither_threads_nor_interleaving_change_a_bit():
    rng = np.random.default_rng(0)
    relevance, qid = _shuffled(rng, rng.integers(1, 200, 600))
    scores, together = rng.integers(0, 9, len(qid)) / 4, np.argsort(qid, kind="stable")
    _, ndcgs, derivatives = _rate(relevance, qid, scores)
    _, other_ndcgs, others = _rate(relevance[together], qid[together], scores[together], n_jobs=2)
    assert_array_equal(ndcgs, other_ndcgs)
    assert_array_equal(derivatives[:, together], others)
