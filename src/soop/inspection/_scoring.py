"""What the diagnostics share: seeds, targets, and how far predictions miss them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.targets import read_truth
from soop._estimators.base import Floats
from soop._estimators.parameters import PARAMETERS, check_argument, draw_seed, one_of

_LARGEST_TARGET = 1e145  # its square can still be summed over any table


def seed_of(random_state: Any) -> int:
    check_argument("random_state", random_state, *PARAMETERS["random_state"].forms)
    return draw_seed(random_state)


def shuffled_rows(rows: NDArray[np.intp], seed: int, number: int = 0) -> NDArray[np.intp]:
    return np.random.default_rng([seed, number]).permutation(rows)


def sample_rows(n_rows: int, most: int | None) -> NDArray[np.intp]:
    """All the positions or, always the same, `most` of them at random, in order."""
    return np.sort(shuffled_rows(np.arange(n_rows), 0)[:most])


def read_scored_truth(y: Any, classes: NDArray[Any] | None, n_rows: int, argument: str = "y") -> NDArray[Any]:
    """The codes of classes, or numbers whose squared errors a float can hold."""
    truth = read_truth(y, classes, n_rows, argument)
    size = np.abs(truth).max()
    if size and not 1 / _LARGEST_TARGET < size < _LARGEST_TARGET:
        raise ValueError(
            f"The largest target in {argument} has the size {size:.3g}, so squared errors would not fit in a float. "
            "Rescale the target, and fit again."
        )
    return truth


def check_loss(loss: str, model: Any, has_classes: bool) -> None:
    check_argument("loss", loss, one_of("squared_error", "zero_one"))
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
