"""What boosting needs to know of each loss besides its gradients."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._loss import formulas

Floats = NDArray[np.float64]


class Loss(ABC):
    """`targets` are numbers or the codes of classes, `scores` have the shape (rows, outputs)."""

    formula: int
    link: str
    n_outputs = 1
    min_leaf_hessian = 0.0
    max_leaf_value = np.inf

    @abstractmethod
    def best_constant(self, targets: NDArray[Any], weights: Floats | None) -> Floats:
        """The scores, one for each output, that minimise the loss on their own."""

    @abstractmethod
    def of_rows(self, targets: NDArray[Any], scores: Floats) -> Floats:
        """Each row's loss."""


class SquaredError(Loss):
    formula, link = formulas.SQUARED_ERROR, "identity"

    def best_constant(self, targets: NDArray[Any], weights: Floats | None) -> Floats:
        return np.array([targets[0] + np.average(targets - targets[0], weights=weights)])

    def of_rows(self, targets: NDArray[Any], scores: Floats) -> Floats:
        return np.square(scores[:, 0] - targets) / 2


class LogLoss(Loss):
    # Where probabilities are near 0 or 1 the hessian vanishes, and a bare Newton step overshoots without bound.
    min_leaf_hessian, max_leaf_value = 1e-3, 3.0

    def __init__(self, n_classes: int) -> None:
        self._n_classes = n_classes
        self.formula, self.link = (formulas.LOGISTIC, "logistic") if n_classes == 2 else (formulas.SOFTMAX, "softmax")
        self.n_outputs = 1 if n_classes == 2 else n_classes

    def best_constant(self, targets: NDArray[Any], weights: Floats | None) -> Floats:
        totals = np.bincount(targets, weights, self._n_classes)
        logs: Floats = np.log(np.maximum(totals / totals.sum(), 1e-15))
        return logs[1:] - logs[0] if self._n_classes == 2 else logs - logs.mean()

    def of_rows(self, targets: NDArray[Any], scores: Floats) -> Floats:
        if self._n_classes == 2:
            against = scores[:, 0] * (1 - 2 * targets)
            return np.maximum(against, 0) + np.log1p(np.exp(-np.abs(against)))
        shifted = scores - scores.max(axis=1, keepdims=True)
        return np.log(np.exp(shifted).sum(axis=1)) - shifted[np.arange(len(targets)), targets]
