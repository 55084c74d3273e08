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


def _exponential(scores: Floats, out: Floats) -> None:
    np.exp(scores, out=out)


def _ordered(scores: Floats, out: Floats) -> None:
    """Sorting quantiles that cross never raises their summed pinball loss."""
    out[:] = np.sort(scores, axis=1)


LINKS: dict[str, Callable[[Floats, Floats], None]] = {
    "identity": _identity,
    "complement": _complement,
    "logistic": _logistic,
    "softmax": _softmax,
    "double logistic": lambda scores, out: _logistic(2 * scores, out),
    "double softmax": lambda scores, out: _softmax(2 * scores, out),
    "exponential": _exponential,
    "ordered": _ordered,
}
TWO_CLASS_LINKS = ("complement", "logistic", "double logistic")
"""These turn one output into the probabilities of two classes."""
CLASS_LINKS = (*TWO_CLASS_LINKS, "softmax", "double softmax")


def width_of(link: str, n_outputs: int) -> int:
    """The number of columns in a prediction."""
    return 2 if link in TWO_CLASS_LINKS else n_outputs


def apply_link(link: str, scores: Floats) -> Floats:
    out = np.empty((len(scores), width_of(link, scores.shape[1])))
    LINKS[link](scores, out)
    return out
