"""From summed leaf values, of shape (rows, outputs), to what a model predicts."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def _identity(scores: Floats, out: Floats) -> None:
    out[:] = scores


def _complement(scores: Floats, out: Floats) -> None:
    out[:, 1] = scores[:, 0]
    np.subtract(1, scores[:, 0], out=out[:, 0])


def _logistic(scores: Floats, out: Floats) -> None:
    # Each column has its own division, since 1 - p would lose the smallest probabilities.
    odds = np.exp(np.clip(scores[:, 0], -700, 700))
    total = odds + 1
    np.divide(1, total, out=out[:, 0])
    np.divide(odds, total, out=out[:, 1])


def _softmax(scores: Floats, out: Floats) -> None:
    # NumPy reduces many short rows slowly, so this works on the transpose.
    odds = np.ascontiguousarray(scores.T)
    odds = np.exp(odds - odds.max(axis=0))
    np.divide(odds, sum(odds), out=out.T)


LINKS: dict[str, Callable[[Floats, Floats], None]] = {
    "identity": _identity,
    "complement": _complement,
    "logistic": _logistic,
    "softmax": _softmax,
}
TWO_CLASS_LINKS = ("complement", "logistic")
"""These turn one output into the probabilities of two classes."""
