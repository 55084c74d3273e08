"""How good an ensemble's members are, how alike they are, and what more of them could gain."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soop._data.passing import indexable, outline, take
from soop._data.targets import read_truth
from soop._drawing.style import GREY, colour, literal, prepare_axes
from soop._estimators.bagged import Bagged
from soop._estimators.base import Floats
from soop._explain.votes import count_differences
from soop.inspection._results import Result
from soop.inspection._scoring import MAX_ROWS, check_argument, sample_rows
from soop.inspection._voters import voters_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELLS_AT_ONCE = 1 << 21
_MOST_NAMES_DRAWN = 12


@dataclass(frozen=True, repr=False, eq=False)
class Diversity(Result):
    """Means over members, or over pairs of different members, weighted by their say.

    A classifier's *outcome* on a row is its raw margin: 1 for the true class, -1 for the wrong class with the most
    votes, and otherwise 0. A regressor's is its residual.
    """

    strength: float  # the mean margin of the vote; for regressors, the members' mean R²
    correlation: float  # ρ, between two members' outcomes; NaN if those never vary
    member_variance: float  # σ², of one member's outcomes
    disagreement: float  # the share of rows on which two members differ; for regressors, the mean squared difference
    error_bound: float | None  # Breiman's, on the error rate of the vote
    members: list[Any]  # names, or else numbers
    weights: Floats
    strengths: Floats
    correlation_matrix: Floats
    disagreement_matrix: Floats
    n_rows: int
    is_training_data: bool
    is_out_of_bag: bool
    is_bagged: bool  # whether more members of the same kind could be drawn

    def variance_at(self, n_members: ArrayLike) -> Any:
        """ρσ² + (1 − ρ)σ²/B: the variance of the mean outcome of B such members. B may be an array, or infinite."""
        rho = np.nan_to_num(self.correlation)
        return self.member_variance * np.maximum(rho + (1 - rho) / np.asarray(n_members, np.float64), 0)

    @property
    def ensemble_variance(self) -> Floats:
        """Item k is `variance_at(k + 1)`, up to the ensemble's own size."""
        return self.variance_at(np.arange(1, len(self.members) + 1))

    @property
    def remaining_gain(self) -> float:
        """The share of the ensemble's variance that endlessly many such members would remove."""
        now, least = self.variance_at([len(self.members), np.inf])
        return float(1 - least / now) if now else 0.0

    def _title(self) -> str:
        how = "each member on those out of its bag" if self.is_out_of_bag else "which flatter them: pass held-out rows"
        rows = f"training rows, {how}" if self.is_training_data else "given rows"
        figures = {name: getattr(self, name) for name in ("strength", "correlation", "disagreement", "error_bound")}
        lines = [
            f"Diversity of {len(self.members):,} members on {self.n_rows:,} {rows}",
            ", ".join(f"{name} {value:.4g}" for name, value in figures.items() if value is not None),
        ]
        gain = f"More members could remove {self.remaining_gain:.1%} of the ensemble's variance"
        return "\n".join(lines + [gain] * self.is_bagged)

    def _columns(self) -> dict[str, Any]:
        others = self.weights * (1 - np.eye(len(self.members)))
        return {
            "member": self.members,
            "weight": self.weights,
            "strength": self.strengths,
            "correlation": _mean(self.correlation_matrix, others, axis=1),
            "disagreement": _mean(self.disagreement_matrix, others, axis=1),
        }

    def _shown(self) -> dict[str, Any]:
        if not self.is_bagged:
            return self._columns()
        count = len(self.members)
        sizes = [*(size for size in (1, 3, 10, 30, 100, 300) if size < count), count, 10 * count, np.inf]
        return {"members": sizes, "variance": self.variance_at(sizes)}

    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the ensemble's variance against the number of members; for bagged models, beyond their own."""
        ax, count = prepare_axes(ax), len(self.members)
        sizes = np.geomspace(1, count * (10 if self.is_bagged else 1), 200)
        ax.plot(sizes, self.variance_at(sizes), color=colour(0), label="ρσ² + (1 − ρ)σ²/B")
        ax.axhline(self.variance_at(np.inf), color=GREY, linestyle="--", label=f"floor, ρ = {self.correlation:.2f}")
        ax.plot(count, self.variance_at(count), "o", color=colour(1), label=f"this model, B = {count:,}")
        outcome = "residual" if self.error_bound is None else "margin"
        ax.set(xscale="log", xlabel="number of members, B", ylabel=f"variance of the {outcome}", ylim=(0, None))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.xaxis.set_minor_formatter("{x:.0f}" if sizes[-1] < 10 else "")
        ax.legend(frameon=False)
        return ax

    def plot_disagreement(self, ax: "Axes | None" = None) -> "Axes":
        """Draw how much each pair of members differs."""
        ax, matrix = prepare_axes(ax, 5.4, 4.2), self.disagreement_matrix
        label = "mean squared difference" if self.error_bound is None else "share of rows with different votes"
        ax.figure.colorbar(ax.imshow(matrix, cmap="Blues", vmin=0), ax=ax, label=label)
        if len(matrix) > _MOST_NAMES_DRAWN:
            ax.set(xlabel="member", ylabel="member")
            return ax
        names = [literal(name, 20) for name in self.members]
        ax.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
        ax.set_yticks(range(len(names)), names)
        for (line, place), value in np.ndenumerate(matrix if len(matrix) <= 6 else []):
            shade = "white" if value > 0.6 * np.nanmax(matrix) else "black"
            ax.text(place, line, f"{value:.3g}", ha="center", va="center", color=shade, fontsize="small")
        return ax


def diversity(model: Any, X: Any, y: Any, *, max_rows: int | None = None) -> Diversity:
    """The strength, correlation and disagreement of the members of a fitted forest, bagging, AdaBoost, vote or stack.

    Given the training data of a model with bags, each member is judged on the rows that it left out. Other models
    need held-out rows, or their members will seem stronger than they are. A longer table is sampled down to
    `max_rows`.
    """
    check_argument("max_rows", max_rows, MAX_ROWS)
    X = indexable(X)
    n_given = outline(X).n_rows
    rows = sample_rows(n_given, max_rows)
    voters = voters_of(model, take(X, rows) if len(rows) < n_given else X)
    n_members, n_rows, classes = len(voters.names), voters.n_rows, model._fitted.classes
    if np.count_nonzero(voters.weights) < 2:
        raise ValueError(f"Diversity takes two members that have a say, but this {type(model).__name__} has one.")
    truth, is_training_data = read_truth(y, classes, n_given)[rows], model._is_training_data(X, y, in_order=False)
    knows_bags = isinstance(model, Bagged) and model._is_training_data(X, y)
    out_of_bag = _out_of_bag_bits(model, n_given, rows) if knows_bags else None
    # For each pair, sums over the rows that both are judged on; `sums` and `squares` are of the first one's outcomes.
    counts, sums, squares, products, differences = np.zeros((5, n_members, n_members))
    total_margin, n_judged = 0.0, 0
    size = max(_CELLS_AT_ONCE // max(n_members, getattr(model, "n_classes_", 0)) // 8, 1) * 8
    for start in range(0, n_rows, size):
        stop = min(start + size, n_rows)
        verdicts = voters.verdicts(start, stop)
        judged = np.ones_like(verdicts)
        if out_of_bag is not None:
            judged[:] = np.unpackbits(out_of_bag[:, start // 8 :], axis=1, count=stop - start).T
        says = judged * voters.weights
        if classes is None:
            outcomes = (verdicts - truth[start:stop, None]) * judged
        else:
            outcomes = _raw_margins(verdicts.astype(np.intp), truth[start:stop], says, len(classes)) * judged
            differences += count_differences(np.where(judged, verdicts, np.nan))
            total_margin += np.nansum(_mean(outcomes, says, axis=1))
        n_judged += int(says.any(axis=1).sum())
        counts += judged.T @ judged
        sums += outcomes.T @ judged
        squares += np.square(outcomes).T @ judged
        products += outcomes.T @ outcomes

    pairs = np.outer(voters.weights, voters.weights) * counts * (1 - np.eye(n_members))
    if not pairs.any():
        raise ValueError("No two members left out the same row, so they cannot be compared. Pass held-out rows.")
    means, mean_squares, mean_products = (_ratio(each, counts) for each in (sums, squares, products))
    # A pair shares few out-of-bag rows, so each member's centre and spread come from all of its own.
    centres = means.diagonal()
    variances = np.maximum(mean_squares.diagonal() - centres * centres, 0)
    covariances = mean_products - means * centres - (means * centres).T + np.outer(centres, centres)
    spreads = np.where(counts, np.outer(np.sqrt(variances), np.sqrt(variances)), np.nan)
    # Breiman weighs each pair's correlation by the product of its standard deviations.
    correlation = float(np.clip(_ratio(_mean(covariances, pairs), _mean(spreads, pairs)), -1, 1))
    if classes is None:
        strengths = 1 - _ratio(mean_squares.diagonal(), truth.var())
        strength, bound = float(_mean(strengths, voters.weights)), None
        disagreements = np.maximum(mean_squares + mean_squares.T - 2 * mean_products, 0) * (1 - np.eye(n_members))
    else:
        strengths, strength = centres.copy(), float(total_margin / n_judged)
        bound = _error_bound(strength, covariances, spreads, np.outer(voters.weights, voters.weights))
        disagreements = _ratio(differences, counts)
    return Diversity(
        strength=strength,
        correlation=correlation,
        member_variance=float(_mean(variances, voters.weights)),
        disagreement=float(_mean(disagreements, pairs)),
        error_bound=bound,
        members=voters.names,
        weights=voters.weights,
        strengths=strengths,
        correlation_matrix=np.clip(_ratio(covariances, spreads), -1, 1),
        disagreement_matrix=disagreements,
        n_rows=n_judged,
        is_training_data=is_training_data,
        is_out_of_bag=out_of_bag is not None,
        is_bagged=isinstance(model, Bagged),
    )


def _out_of_bag_bits(model: Bagged, n_rows: int, rows: NDArray[np.intp]) -> NDArray[np.uint8] | None:
    """Of shape (members, rows / 8); None if no member left a row out."""
    bits = np.array([np.packbits(model._out_of_bag(member, n_rows)[rows]) for member in range(model._n_members)])
    return bits if bits.any() else None


def _raw_margins(votes: NDArray[np.intp], truth: NDArray[Any], says: Floats, n_classes: int) -> Floats:
    rows = np.arange(len(truth))
    cells = rows[:, None] * n_classes + votes
    tallies = np.bincount(cells.ravel(), says.ravel(), len(rows) * n_classes).reshape(len(rows), n_classes)
    tallies[rows, truth] = -1
    is_right = votes == truth[:, None]
    return np.where(is_right, 1.0, 0.0 - (votes == tallies.argmax(axis=1)[:, None]))


def _error_bound(strength: float, covariances: Floats, spreads: Floats, pairs: Floats) -> float:
    """ρ(1 − s²)/s². Here ρ also pairs each member with itself, so that the bound holds for a finite vote."""
    rho = np.nan_to_num(_ratio(_mean(covariances, pairs), _mean(spreads, pairs)))
    return float(max(rho * (1 - strength**2) / strength**2, 0)) if strength > 0 else np.inf


def _ratio(above: Any, below: Any) -> Any:
    return above / np.where(below > 0, below, np.nan)


def _mean(values: Floats, weights: Floats, axis: int | None = None) -> Any:
    """A weighted mean of the values that are not NaN."""
    return _ratio(np.nansum(values * weights, axis), np.sum(weights * ~np.isnan(values), axis))
