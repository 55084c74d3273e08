"""AdaBoost as the textbooks give it, one round at a time, over stumps that are found by trying every cut."""

from typing import Any, NamedTuple

import numpy as np


class Round(NamedTuple):
    weights: Any
    predicted: Any
    error: float
    say: float


def stump(X, targets, weights):
    """Each row's leaf mean under the cut of least squared error. For one-hot targets that is the Gini stump."""

    def means(left):
        return np.where(left[:, None], *(np.average(targets[side], 0, weights[side]) for side in (left, ~left)))

    fits = (means(column <= cut) for column in X.T for cut in np.unique(column)[:-1])
    return min(fits, key=lambda fit: weights @ np.square(targets - fit).sum(axis=1))


def two_classes(X, signs, weights, rate):
    while True:
        weights = weights / weights.sum()
        predicted = np.sign(stump(X, signs[:, None], weights)[:, 0])
        error = weights[predicted != signs].sum()
        if error >= 0.5:
            return
        say = rate * np.log((1 - error) / error) / 2
        yield Round(weights, predicted, error, say)
        weights = weights * np.exp(-say * signs * predicted)


def samme(X, codes, weights, rate):
    """Its says are on the paper's scale, which is twice that of `two_classes`."""
    n_classes = codes.max() + 1
    while True:
        weights = weights / weights.sum()
        predicted = stump(X, np.eye(n_classes)[codes], weights).argmax(axis=1)
        error = weights[predicted != codes].sum()
        if error >= 1 - 1 / n_classes:
            return
        say = rate * (np.log((1 - error) / error) + np.log(n_classes - 1))
        yield Round(weights, predicted, error, say)
        weights = weights * np.exp(say * (predicted != codes))


def r2(X, y, weights, rate, loss):
    while True:
        weights = weights / weights.sum()
        predicted = stump(X, y[:, None], weights)[:, 0]
        misses = np.abs(y - predicted) / np.abs(y - predicted).max()
        losses = {"linear": misses, "square": misses**2, "exponential": 1 - np.exp(-misses)}[loss]
        error = weights @ losses
        if error >= 0.5:
            return
        beta = error / (1 - error)
        yield Round(weights, predicted, error, rate * np.log(1 / beta))
        weights = weights * beta ** (rate * (1 - losses))


def weighted_median(values, says):
    return min(value for value in values if says[values <= value].sum() >= says.sum() / 2)
