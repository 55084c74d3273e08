"""How much of an estimator's error is systematic, and how much comes from the luck of its training rows."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import is_classifier, is_regressor

from soop._data.passing import indexable, outline, take
from soop._data.targets import read_groups, read_labels
from soop._drawing.style import GREY, chart, colour, heading, prepare_axes
from soop._estimators.bag_options import choose_bags
from soop._estimators.base import Floats
from soop._estimators.members import ballots_of, fit_on_rows, seeded_copy, takes_weights
from soop._estimators.parameters import check_argument, integer
from soop._estimators.state import Given
from soop._grow.bags import bag_counts
from soop.inspection._results import Result, number_text
from soop.inspection._scoring import check_loss, name_of_error, read_scored_truth, residuals_of, seed_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes


@dataclass(frozen=True, repr=False, eq=False)
class BiasVariance(Result):
    """Means over rows. Under either loss, `error = bias + unbiased_variance - biased_variance`.

    Under squared loss no variance is biased, so `error = bias + variance`. Under 0-1 loss, `bias` is the error rate
    of the most frequent prediction and `variance` is how often a fit departs from it. Departures that spoil a right
    answer are unbiased, and those that mend a wrong one are biased. `bias` includes the noise in the target.
    """

    error: float
    bias: float
    variance: float
    unbiased_variance: float
    biased_variance: float
    loss: str
    measure: str  # the name of the error, such as "Brier score"
    estimator_name: str
    n_repeats: int
    n_rows: int

    def _title(self) -> str:
        fits = f"{self.n_repeats} bootstrap fits of {self.estimator_name}"
        return f"Parts of the {self.measure} of {fits}, on {self.n_rows:,} rows that they did not see"

    def _columns(self) -> dict[str, Any]:
        parts = ["error", "bias", "variance"] + ["unbiased_variance", "biased_variance"] * (self.loss == "zero_one")
        return {"part": parts, "value": [getattr(self, part) for part in parts]}

    @chart
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the parts as bars, each starting where the last ended, which add up to the error."""
        steps = {"bias and noise": self.bias, "variance": self.variance}
        if self.loss == "zero_one":
            harm, good = self.unbiased_variance, -self.biased_variance
            steps = {"bias and noise": self.bias, "variance that harms": harm, "variance that helps": good}
        ax, sizes = prepare_axes(ax, height=2.6), list(steps.values())
        bars = ax.barh(
            [*steps, "error"],
            [*sizes, self.error],
            left=[0, *np.cumsum(sizes[:-1]), 0],
            color=[*map(colour, range(len(sizes))), GREY],
        )
        for position, (bar, size) in enumerate(zip(bars, [*sizes, self.error], strict=True)):
            end = max(bar.get_x(), bar.get_x() + size)
            ax.annotate(number_text(size, 4), (end, position), (4, 0), textcoords="offset points", va="center")
        ax.set(xlabel=heading(self.measure), title=self.estimator_name, ylim=(len(sizes) + 0.6, -0.6))
        ax.set_xlim(0, 1.2 * (self.bias + self.unbiased_variance) or 1)
        ax.locator_params(axis="x", nbins=5)
        return ax


def bias_variance(
    estimator: Any,
    X: Any,
    y: Any,
    X_test: Any = None,
    y_test: Any = None,
    *,
    loss: str | None = None,
    n_repeats: int = 50,
    groups: Any = None,
    random_state: Any = 0,
) -> BiasVariance:
    """Split the error of any classifier or regressor into bias and variance, by refitting it on bootstrap samples.

    Each fit is scored on the rows that its sample left out or, if given, on `X_test` and `y_test`. `loss` is
    "squared_error" (for a classifier, of its probabilities) or "zero_one", which is the default for classifiers.
    Given a label for each row in `groups`, samples draw whole groups. `estimator` itself is left as it is.
    """
    if not hasattr(estimator, "__sklearn_tags__") or not (is_classifier(estimator) or is_regressor(estimator)):
        raise TypeError(f"estimator must be a classifier or a regressor, not {estimator!r}.")
    if (X_test is None) != (y_test is None):
        raise ValueError("X_test and y_test go together. Pass both, or neither.")
    has_classes = is_classifier(estimator)
    loss = loss or ("zero_one" if has_classes else "squared_error")
    check_loss(loss, estimator, has_classes)
    check_argument("n_repeats", n_repeats, integer(2))
    X = indexable(X)
    source = outline(X)
    n_rows = source.n_rows
    classes, targets = read_labels(y, "y", n_rows) if has_classes else (None, read_scored_truth(y, None, n_rows))
    given = Given(source, targets, None, classes, None, seed_of(random_state), read_groups(groups, n_rows))
    bagging = choose_bags(given, bootstrap=True, max_samples=None)
    asked = X if X_test is None else indexable(X_test)
    truth = targets if X_test is None else read_scored_truth(y_test, classes, outline(asked).n_rows, "y_test")

    n_fits, errors, sums = np.zeros(len(truth)), np.zeros(len(truth)), np.zeros((len(truth), given.n_classes or 1))
    for repeat in range(n_repeats):
        counts = bag_counts(bagging, repeat)[0]
        rows = np.flatnonzero(counts == 0) if X_test is None else np.arange(len(truth))
        if not len(rows):
            continue
        fitted = _fit_sample(seeded_copy(estimator, given.seed, repeat), X, given, counts)
        is_soft = loss == "squared_error" and hasattr(fitted, "predict_proba")
        ballots = ballots_of(fitted, take(asked, rows), classes, is_soft)
        residuals = residuals_of(ballots, truth[rows], has_classes)
        n_fits[rows] += 1
        errors[rows] += np.square(residuals).sum(axis=1)
        sums[rows] += ballots if loss == "zero_one" else residuals

    kept = n_fits >= 2
    if not kept.any():
        raise ValueError("No row was left out of two samples. Raise n_repeats, or pass more rows or groups.")
    means = sums[kept] / n_fits[kept, None]
    if loss == "zero_one":
        parts = _zero_one_parts(means, truth[kept])
    else:
        parts = _squared_parts(means, errors[kept] / n_fits[kept], n_fits[kept])
    measure = name_of_error(loss, has_classes)
    return BiasVariance(*parts, loss, measure, type(estimator).__name__, n_repeats, int(kept.sum()))


def _fit_sample(copy: Any, X: Any, given: Given, counts: NDArray[Any]) -> Any:
    # An estimator that tunes itself would find a repeated row on both sides of its own split, so weights are better.
    rows = np.flatnonzero(counts)
    if takes_weights(copy):
        return fit_on_rows(copy, X, given, rows, counts[rows].astype(np.float64))
    return fit_on_rows(copy, X, given, np.repeat(rows, counts[rows]), None)


def _squared_parts(mean_residuals: Floats, errors: Floats, n_fits: Floats) -> tuple[float, float, float, float, float]:
    # Without Bessel's correction, part of the variance would pass for bias, and more so with fewer fits.
    variances = (errors - np.square(mean_residuals).sum(axis=1)) * n_fits / (n_fits - 1)
    error = float(errors.mean())
    variance = float(np.clip(variances.mean(), 0, error))
    return error, error - variance, variance, variance, 0.0


def _zero_one_parts(shares: Floats, truth: NDArray[Any]) -> tuple[float, float, float, float, float]:
    right, is_biased = shares[np.arange(len(truth)), truth], shares.argmax(axis=1) != truth
    parts = 1 - right, is_biased, 1 - shares.max(axis=1), (1 - right) * ~is_biased, right * is_biased
    error, bias, variance, unbiased, biased = (float(part.mean()) for part in parts)
    return error, bias, variance, unbiased, biased
