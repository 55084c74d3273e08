"""The searches for a quantile and for Huber's centre, against brute force."""

import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import huber

from soop._loss.line_search import huber_centre, huber_width, weighted_quantile
from tests.loss.cases import quantile_of

DRAWS = {
    "normal": lambda rng, size: rng.normal(5, 1, size),
    "heavy tails": lambda rng, size: rng.standard_cauchy(size),
    "ties": lambda rng, size: rng.integers(-2, 3, size).astype(float),
    "mostly zeros": lambda rng, size: rng.exponential(1, size) * (rng.random(size) < 0.1),
    "sorted": lambda _, size: np.arange(size, dtype=float),
}


@pytest.fixture(params=DRAWS)
def samples(request):
    """Values and weights, in sizes around the edges of vectors."""
    rng = np.random.default_rng(0)
    return [
        (DRAWS[request.param](rng, size), weights)
        for size in (1, 2, 3, 7, 8, 9, 16, 17, 40, 300)
        for weights in (None, rng.lognormal(0, 2, size), rng.integers(1, 4, size).astype(float))
    ]


def or_ones(weights, values):
    return np.ones(len(values)) if weights is None else weights


@pytest.mark.parametrize("level", [0.001, 0.1, 0.25, 0.5, 0.9, 0.999])
def test_quantile(samples, level):
    for values, weights in samples:
        assert weighted_quantile(values, weights, level) == quantile_of(values, or_ones(weights, values), level)


def huber_loss(centre, values, weights, width):
    return huber(width, values - centre) @ or_ones(weights, values)


@pytest.mark.parametrize("width", [1e-6, 0.3, 2.0, 1e6])
def test_huber_centre(samples, width):
    for values, weights in samples:
        arguments = (values, weights, width)
        tried = [*values, minimize_scalar(huber_loss, args=arguments).x]
        least = min(huber_loss(centre, *arguments) for centre in tried)
        assert huber_loss(huber_centre(*arguments), *arguments) <= least * (1 + 1e-9) + 1e-20


def test_huber_width_is_a_quantile_unless_that_is_zero():
    sizes = np.array([0, 0, 0, 2, 8.0])
    assert huber_width(sizes, None, 0.9) == 8
    assert huber_width(sizes, None, 0.5) == pytest.approx(sizes.mean())
