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
    np.subtract(scores, scores.max(axis=1, keepdims=True), out=out)
    np.exp(out, out=out)
    out /= out.sum(axis=1, keepdims=True)


LINKS: dict[str, Callable[[Floats, Floats], None]] = {
    "identity": _identity,
    "complement": _complement,
    "logistic": _logistic,
    "softmax": _softmax,
}
TWO_CLASS_LINKS = ("complement", "logistic")
"""These turn one output into the probabilities of two classes."""
