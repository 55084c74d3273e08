"""The heap and the ranks."""

import numpy as np
from numpy.testing import assert_array_equal

from soop._grow.ordering import QUEUED, pop, push, rank_apart
from soop._runtime.compiler import kernel
from soop._runtime.simd import LANES


@kernel
def push_or_pop(queue, size, priority, item):
    if item < 0:
        return pop(queue, size)
    push(queue, size, priority, item)
    return item


@kernel
def run_rank_apart(values, size, out, taken):
    rank_apart(values, size, out, taken)


def test_heap_always_gives_an_item_of_the_highest_priority():
    rng, queue, waiting = np.random.default_rng(0), np.zeros(1000, QUEUED), {}
    for item in range(2000):
        if item < 1000 and (not waiting or rng.random() < 0.65):
            waiting[item] = float(rng.integers(40))
            push_or_pop(queue, len(waiting) - 1, waiting[item], item)
        elif waiting:
            highest = max(waiting.values())
            assert waiting.pop(push_or_pop(queue, len(waiting), 0.0, -1)) == highest


def test_ranks_keep_ties_in_order():
    for size in range(70):
        values = np.random.default_rng(size).integers(10, size=size + LANES).astype(float)
        ranks, taken = np.full((2, size + LANES), 7, np.int32)
        run_rank_apart(values, size, ranks, taken)
        assert_array_equal(ranks[:size], values[:size].argsort(kind="stable").argsort())
