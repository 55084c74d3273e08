"""What the diagnostics share: checked arguments, targets, and how far predictions miss them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._estimators.base import Floats
from soop._estimators.parameters import NONE, PARAMETERS, Parameter, draw_seed, integer, one_of

MAX_ROWS = Parameter("The most rows in a sample.", integer(2), NONE)
_LOSS = Parameter("How a miss counts.", one_of("squared_error", "zero_one"))


def check_argument(name: str, value: Any, parameter: Parameter) -> None:
    if not any(form.admits(value) for form in parameter.forms):
        raise ValueError(f"{name} must be {parameter.choices}, not {value!r}.")


def seed_of(random_state: Any) -> int:
    check_argument("random_state", random_state, PARAMETERS["random_state"])
    return draw_seed(random_state)


def sample_rows(n_rows: int, most: int | None) -> NDArray[np.intp]:
    """All the positions or, always the same, `most` of them at random, in order."""
    return np.sort(np.random.default_rng(0).permutation(n_rows)[:most])


def check_loss(loss: str, model: Any, has_classes: bool) -> None:
    check_argument("loss", loss, _LOSS)
    if loss == "zero_one" and not has_classes:
        raise ValueError(f"loss='zero_one' needs classes, which {type(model).__name__} lacks. Use 'squared_error'.")


def name_of_error(loss: str, has_classes: bool) -> str:
    return "error rate" if loss == "zero_one" else "Brier score" if has_classes else "mean squared error"


def residuals_of(ballots: Floats, truth: NDArray[Any], has_classes: bool) -> Floats:
    """A line for each row, whose squared length is the row's error. A sure vote for a wrong class has length 1."""
    if not has_classes:
        return ballots - truth[:, None]
    return (ballots - (truth[:, None] == np.arange(ballots.shape[1]))) * np.sqrt(0.5)


def mean_error(ballots: Floats, truth: NDArray[Any], has_classes: bool) -> float:
    return float(np.square(residuals_of(ballots, truth, has_classes)).sum() / len(truth))
