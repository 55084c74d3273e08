"""Each loss's gradient and hessian for one row, with respect to its score."""

from soop._runtime.compiler import inline
from soop._runtime.maths import exp

SQUARED_ERROR, LOGISTIC, SOFTMAX = range(3)

_SUREST = 60.0  # past this score, probabilities would leave the normal range of float32


@inline
def squared_error(target: float, score: float) -> tuple[float, float]:
    return score - target, 1.0


@inline
def logistic(is_positive: bool, score: float) -> tuple[float, float]:
    odds = exp(min(max(score, -_SUREST), _SUREST))
    negative = 1 / (1 + odds)
    positive = odds * negative
    return -negative if is_positive else positive, positive * negative


@inline
def softmax(
    is_this_class: bool, score: float, top_score: float, top_probability: float, n_classes: int
) -> tuple[float, float]:
    """All classes move at once, so the hessian has Friedman's factor, which makes two classes step as one score."""
    probability = exp(max(score - top_score, -_SUREST)) * top_probability
    return probability - is_this_class, probability * (1 - probability) * (n_classes / (n_classes - 1))
