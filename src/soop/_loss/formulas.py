"""Each loss for one row: its value, and its gradient and hessian with respect to the score.

Callers inline these, so whichever of the three they ignore costs nothing.
"""

from typing import NamedTuple

from soop._runtime.compiler import inline
from soop._runtime.maths import exp, log

SQUARED_ERROR, QUANTILE, HUBER, TWEEDIE, LOGISTIC, EXPONENTIAL, SOFTMAX, GIVEN = range(8)

_SUREST = 60.0  # past this power, an exponential would leave the normal range of float32


class Terms(NamedTuple):
    value: float
    gradient: float
    hessian: float


@inline
def _tame_exp(power: float) -> float:
    return exp(min(max(power, -_SUREST), _SUREST))


@inline
def squared_error(target: float, score: float) -> Terms:
    """The value is the plain square, and the derivatives are those of its half."""
    return Terms((score - target) * (score - target), score - target, 1.0)


@inline
def quantile(target: float, score: float, level: float) -> Terms:
    """It has no curvature, so trees are fitted to the gradient by least squares and leaves set by line search."""
    gradient = (score > target) * (1 - level) - (score < target) * level
    return Terms(gradient * (score - target), gradient, 1.0)


@inline
def huber(target: float, score: float, width: float) -> Terms:
    gradient = min(max(score - target, -width), width)
    return Terms(gradient * (score - target - gradient / 2), gradient, 1.0)


@inline
def tweedie(target: float, score: float, power: float) -> Terms:
    """The score is the logarithm of the mean. The value is half the deviance, less its terms in the target alone."""
    expected, observed = _tame_exp((2 - power) * score), target * _tame_exp((1 - power) * score)
    of_expected = score if power == 2 else expected * (1 / (2 - power))
    of_observed = target * score if power == 1 else observed * (1 / (1 - power))
    return Terms(of_expected - of_observed, expected - observed, (2 - power) * expected + (power - 1) * observed)


@inline
def logistic(is_positive: bool, score: float) -> Terms:
    against = -score if is_positive else score
    odds = _tame_exp(against)
    right = 1 / (1 + odds)
    wrong = odds * right
    return Terms(max(log(1 + odds), against), -wrong if is_positive else wrong, wrong * right)


@inline
def exponential(is_positive: bool, score: float) -> Terms:
    value = _tame_exp(-score if is_positive else score)
    return Terms(value, -value if is_positive else value, value)


@inline
def softmax(is_this_class: bool, score: float, log_total: float, n_classes: int) -> Terms:
    """One class's part. All classes move at once, so the hessian has Friedman's factor."""
    probability = min(_tame_exp(score - log_total), 1.0)
    hessian = probability * (1 - probability) * (n_classes / (n_classes - 1))
    return Terms(is_this_class * (log_total - score), probability - is_this_class, hessian)
