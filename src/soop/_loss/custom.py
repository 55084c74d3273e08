"""A loss given as a user's function of targets and scores, which returns gradients and hessians."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._loss import formulas
from soop._loss.losses import DivergedError, LogLoss, Loss, Outcomes

Floats = NDArray[np.float64]

_LARGEST = 1e28  # leaves room in float32 for weights
_MOST_GROWTH = 1000  # of the mean gradient's size, in a fit that has not diverged


class Custom(Loss):
    formula = formulas.GIVEN

    def __init__(self, function: Callable[..., Any], n_classes: int) -> None:
        self._function, self._log_loss = function, LogLoss(n_classes) if n_classes else None
        self._arguments: tuple[NDArray[Any], Floats] | None = None
        self._first_size: float | None = None
        self._reached: tuple[Floats, Floats] | None = None  # the scores last given to `of_rows`, and their losses
        if like := self._log_loss:
            self.link, self.n_outputs = like.link, like.n_outputs
            self.min_leaf_hessian, self.max_leaf_value = like.min_leaf_hessian, like.max_leaf_value

    def derivatives(self, outcomes: Outcomes, scores: Floats, out: Floats | None = None) -> Floats:
        """Gradients and hessians of shape (2, outputs, rows), from scores of shape (outputs, rows)."""
        # The function gets copies, in case it writes to them. Fresh memory costs more than the copying.
        if self._arguments is None or len(self._arguments[0]) != len(outcomes.targets):
            self._arguments = np.empty_like(outcomes.targets), np.empty(scores.T.shape)
        targets, raw = self._arguments
        targets[:], raw[:] = outcomes.targets, scores.T
        raw = raw[:, 0] if self.n_outputs == 1 else raw
        returned = self._function(targets, raw)
        try:
            gradients, hessians = (np.asarray(each, np.float64) for each in returned)
            fits = gradients.shape == raw.shape and hessians.shape in (raw.shape, ())
        except (TypeError, ValueError):
            fits = False
        if not fits:
            raise ValueError(f"The loss function must return a gradient and a hessian, each of the shape {raw.shape}.")
        both = np.empty((2, *scores.shape)) if out is None else out
        both[0], both[1] = gradients.T, hessians.T
        if not -_LARGEST < both.min() <= both.max() < _LARGEST:
            raise ValueError(f"The loss function returned NaN, or a value past {_LARGEST}. Rescale y or the loss.")
        return both

    def for_round(self, outcomes: Outcomes, scores: Floats, out: Floats) -> None:
        """Write the derivatives that a round's trees are grown from."""
        both = self.derivatives(outcomes, scores, out)
        if (least := both[1].min()) < 0 or (least == 0 and both[0].any() and not both[1].any()):
            raise ValueError(
                "The loss function's hessian must not be negative, nor zero in every row. Clip it from below, or "
                "return 1 for a loss without curvature."
            )
        size = outcomes.mean(np.abs(both[0, 0]) if self.n_outputs == 1 else np.abs(both[0]).sum(axis=0))
        if self._first_size is None:
            self._first_size = size
            if any(0 < np.abs(each).max() < 1 / _LARGEST for each in both):
                raise ValueError(
                    f"The loss function returned only values below {1 / _LARGEST:g}. Rescale y or the loss."
                )
        if size > _MOST_GROWTH * self._first_size > 0:
            raise DivergedError(
                "Boosting diverged: the loss function's gradient keeps growing. Lower learning_rate, or check the "
                "gradient's sign and the hessian."
            )

    def usual_hessian(self, targets: NDArray[Any]) -> float:
        return 0.0  # its scale is unknown

    def begin(self, outcomes: Outcomes) -> Floats:
        if self._log_loss and self.n_outputs > 1:
            return self._log_loss.begin(outcomes)
        return np.array([self._root_of_gradient(outcomes)])

    def _root_of_gradient(self, outcomes: Outcomes) -> float:
        """The best constant, or 0 if the loss falls without end."""
        from scipy.optimize import brentq

        def slope(constant: float) -> float:
            return outcomes.mean(self.derivatives(outcomes, outcomes.scores(np.array([constant])))[0, 0])

        near, direction = 0.0, -np.sign(slope(0.0))
        for power in range(5 if self._log_loss else 90):
            far = direction * 2.0**power
            if slope(far) * direction >= 0:
                return (
                    float(brentq(slope, near, far, xtol=1e-300, rtol=1e-12, maxiter=200, disp=False))
                    if direction
                    else 0.0
                )
            near = far
        return 0.0

    def of_rows(self, outcomes: Outcomes, scores: Floats) -> Floats:
        """The change in each row's loss since the first call, which must have had the same rows.

        The gradient is integrated from each call's scores to the next's, by Gauss's two-point rule.
        """
        start, losses = self._reached or (scores, np.zeros(scores.shape[1]))
        moves, spread = scores - start, 3**-0.5 / 2
        gradients = sum(self.derivatives(outcomes, start + share * moves)[0] for share in (0.5 - spread, 0.5 + spread))
        self._reached = scores.copy(), losses + (gradients * moves).sum(axis=0) / 2
        return self._reached[1]
