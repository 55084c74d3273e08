"""What boosting needs to know of each loss besides its formula."""

import math
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._loss import formulas
from soop._loss.line_search import huber_centre, huber_width, weighted_quantile
from soop._loss.problem import Problem, write_all_losses
from soop._model.links import apply_link

Floats = NDArray[np.float64]


class DivergedError(ValueError):
    """The steps were too long for the loss."""


class Outcomes(NamedTuple):
    """For each row: a number or the code of a class, a weight, and a score for each output that trees add to."""

    targets: NDArray[Any]
    weights: Floats | None
    initial: Floats | None
    groups: NDArray[np.int32] | None = None  # the queries, in ranking

    def mean(self, values: Floats) -> float:
        return float(np.average(values, weights=self.weights))

    def scores(self, constant: Floats) -> Floats:
        """The scores before any tree, of shape (outputs, rows)."""
        scores = np.repeat(constant[:, None], len(self.targets), axis=1)
        return scores if self.initial is None else np.add(scores, self.initial.T, out=scores)

    def offset(self, output: int) -> Floats | float:
        return 0.0 if self.initial is None else self.initial[:, output]


class Units(NamedTuple):
    """Extreme targets are divided by a unit, so that float32 holds their gradients. These undo that."""

    target: float = 1.0
    score: float = 1.0
    score_shift: float = 0.0
    value: float = 1.0
    gain: float = 1.0
    hessian: float = 1.0

    def convert(self, outcomes: Outcomes) -> Outcomes:
        targets, weights, initial, groups = outcomes
        return Outcomes(
            targets if self.target == 1 else targets / self.target,
            weights,
            None if initial is None else initial / self.score,
            groups,
        )


class Loss(ABC):
    formula: int
    link = "identity"
    n_outputs = 1
    parameters: Sequence[float] = (0.0,)
    level = 0.0  # of the residuals that Huber's loss treats as inliers
    min_leaf_hessian = 0.0
    max_leaf_value = np.inf

    def check(self, targets: NDArray[Any], argument: str) -> None:  # noqa: B027
        """Refuse targets outside the loss's range."""

    def units(self, targets: NDArray[Any], unit: float) -> Units:
        return Units()

    def usual_hessian(self, targets: NDArray[Any]) -> float:
        """The order of a row's hessian at the start, which is the unit of an automatic L2 term."""
        return 1.0

    @abstractmethod
    def begin(self, outcomes: Outcomes) -> Floats:
        """Take note of the training rows, and return the best constant for each output."""

    def problem(self, outcomes: Outcomes, scores: Floats) -> Problem:
        is_number = outcomes.targets.dtype.kind == "f"
        return Problem(
            self.formula,
            np.resize(np.array(self.parameters, np.float64), self.n_outputs),
            np.require(outcomes.targets, requirements=["C", "A", "W"]) if is_number else np.empty(0),
            np.empty(0, np.int32) if is_number else outcomes.targets,
            np.empty(0) if outcomes.weights is None else outcomes.weights,
            self._baselines(outcomes.targets),
            scores,
            np.empty(scores.shape[1] * (self.formula == formulas.SOFTMAX)),
            np.empty((2 * (self.formula == formulas.GIVEN), *scores.shape)),
        )

    def of_rows(self, outcomes: Outcomes, scores: Floats) -> Floats:
        """Each row's loss, from scores of shape (outputs, rows)."""
        losses = np.empty(scores.shape[1])
        write_all_losses(self.problem(outcomes, np.ascontiguousarray(scores)), losses)
        return losses

    def of_validation(self, outcomes: Outcomes, scores: Floats) -> float:
        """The mean loss of some rows, which must be the same in every call."""
        return outcomes.mean(self.of_rows(outcomes, scores))

    def _baselines(self, targets: NDArray[Any]) -> Floats:
        return np.empty(0)


class SquaredError(Loss):
    formula = formulas.SQUARED_ERROR

    def units(self, targets: NDArray[Any], unit: float) -> Units:
        return Units(unit, unit, value=unit * unit, gain=unit * unit)

    def begin(self, outcomes: Outcomes) -> Floats:
        residuals = outcomes.targets - outcomes.offset(0)
        return np.array([residuals[0] + outcomes.mean(residuals - residuals[0])])


class Huber(SquaredError):
    """Each round's gradients and leaves use that round's width; the loss is reported at the first width."""

    formula = formulas.HUBER

    def __init__(self, level: float) -> None:
        self.level = level

    def units(self, targets: NDArray[Any], unit: float) -> Units:
        """Scale down no further than float32 needs, or one wild target would flush the others' gradients to zero."""
        return super().units(targets, min(unit, max(1.0, unit / 2**46)))  # gains are sums of squares

    def begin(self, outcomes: Outcomes) -> Floats:
        residuals, weights = outcomes.targets - outcomes.offset(0), outcomes.weights
        median = weighted_quantile(residuals, weights, 0.5)
        self.parameters = (huber_width(np.abs(residuals - median), weights, self.level),)
        return np.array([median + huber_centre(residuals - median, weights, self.parameters[0])])


class Quantiles(Loss):
    formula = formulas.QUANTILE

    def __init__(self, levels: Sequence[float], factor: float = 1.0) -> None:
        """The loss is reported times `factor`; 2 at the median makes it the absolute error."""
        self.parameters, self.n_outputs, self._factor = levels, len(levels), factor
        self.link = "ordered" if len(levels) > 1 else "identity"

    def units(self, targets: NDArray[Any], unit: float) -> Units:
        return Units(unit, unit, value=unit * self._factor / self.n_outputs)

    def begin(self, outcomes: Outcomes) -> Floats:
        residuals = (outcomes.targets - outcomes.offset(output) for output in range(self.n_outputs))
        return np.array(
            [
                weighted_quantile(each, outcomes.weights, level)
                for each, level in zip(residuals, self.parameters, strict=True)
            ]
        )

    def of_rows(self, outcomes: Outcomes, scores: Floats) -> Floats:
        """Of the quantiles in rising order, as they are predicted."""
        return super().of_rows(outcomes, np.sort(scores, axis=0) if self.n_outputs > 1 else scores)


class Curved(Loss):
    # Where the hessian vanishes, as for probabilities near 0 or 1, a bare Newton step overshoots without bound.
    min_leaf_hessian, max_leaf_value = 1e-3, 3.0


class Tweedie(Curved):
    """Poisson at power 1 and gamma at power 2."""

    formula, link = formulas.TWEEDIE, "exponential"

    def __init__(self, name: str, power: float) -> None:
        self._name, self._power, self.parameters = name, power, (power,)

    def check(self, targets: NDArray[Any], argument: str) -> None:
        lowest, needs_positive = targets.min(), self._power == 2
        if lowest < 0 or (lowest == 0 and needs_positive):
            raise ValueError(
                f"loss={self._name!r} needs {'positive' if needs_positive else 'non-negative'} targets, but {argument} "
                f"holds {lowest:g}. Drop those rows, or choose another loss."
            )
        if argument == "y" and not targets.any():
            raise ValueError(f"loss={self._name!r} needs some positive target, but y is all zero.")

    def units(self, targets: NDArray[Any], unit: float) -> Units:
        unit = math.ldexp(1.0, math.frexp(targets.mean())[1])
        factor = unit ** (2 - self._power)
        return Units(unit, score_shift=math.log(unit), value=factor, gain=factor, hessian=factor)

    def usual_hessian(self, targets: NDArray[Any]) -> float:
        """Where most targets are zero, a leaf needs several of the others before it can be trusted."""
        return float(targets[targets > 0].mean() ** (2 - self._power))

    def begin(self, outcomes: Outcomes) -> Floats:
        offsets = np.broadcast_to(outcomes.offset(0), outcomes.targets.shape)
        middle = offsets.mean()
        exposure = np.exp(offsets - middle)
        ratio = outcomes.mean(outcomes.targets * exposure ** (1 - self._power)) / outcomes.mean(
            exposure ** (2 - self._power)
        )
        return np.array([np.log(ratio) - middle])

    def _baselines(self, targets: NDArray[Any]) -> Floats:
        if self._power == 1:
            return targets * (np.log(np.maximum(targets, 1e-300)) - 1)
        if self._power == 2:
            return -np.log(targets) - 1
        return targets ** (2 - self._power) / ((1 - self._power) * (2 - self._power))


def _log_shares(outcomes: Outcomes, weights: Floats | None, n_classes: int) -> Floats:
    totals = np.bincount(outcomes.targets, weights, n_classes)
    return np.log(np.maximum(totals / totals.sum(), 1e-15))


class LogLoss(Curved):
    def __init__(self, n_classes: int) -> None:
        self._n_classes = n_classes
        self.formula, self.link = (formulas.LOGISTIC, "logistic") if n_classes == 2 else (formulas.SOFTMAX, "softmax")
        self.n_outputs = 1 if n_classes == 2 else n_classes

    def usual_hessian(self, targets: NDArray[Any]) -> float:
        return 2 / self._n_classes

    def _as_scores(self, logs: Floats) -> Floats:
        return logs[1:] - logs[0] if self._n_classes == 2 else logs - logs.mean()

    def begin(self, outcomes: Outcomes) -> Floats:
        wanted = _log_shares(outcomes, outcomes.weights, self._n_classes)
        constant = self._as_scores(wanted)
        # Beside initial scores, the best constant is the one that predicts each class's true share on average.
        for _ in range(0 if outcomes.initial is None else 200):
            shares = np.average(apply_link(self.link, outcomes.scores(constant).T), axis=0, weights=outcomes.weights)
            change = self._as_scores(wanted - np.log(np.maximum(shares, 1e-300)))
            constant += change
            if np.abs(change).max() < 1e-10:
                break
        return constant


class Exponential(Curved):
    formula, link = formulas.EXPONENTIAL, "double logistic"

    def begin(self, outcomes: Outcomes) -> Floats:
        losses = np.exp(np.clip((1 - 2 * outcomes.targets) * outcomes.offset(0), -300, 300))
        logs = _log_shares(outcomes, losses if outcomes.weights is None else losses * outcomes.weights, 2)
        return (logs[1:] - logs[0]) / 2
