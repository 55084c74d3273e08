"""How good an ensemble's members are, how alike they are, and what more of them could gain."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from soop._data.passing import indexable, outline, take
from soop._drawing.style import GREY, chart, colour, literal, prepare_axes
from soop._estimators.bagged import Bagged
from soop._estimators.base import Floats, require_one_target
from soop._estimators.parameters import NONE, check_argument, integer
from soop.inspection._pairs import compare_pairs, ratio, weighted_mean
from soop.inspection._results import Result, number_text
from soop.inspection._scoring import read_scored_truth, sample_rows
from soop.inspection._voters import voters_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes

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
    weights: Floats  # the members' say, with a sum of 1
    strengths: Floats  # for each member
    correlation_matrix: Floats
    disagreement_matrix: Floats
    n_rows: int  # the rows that were judged
    is_training_data: bool  # whether X and y were given to fit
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
            ", ".join(f"{name} {number_text(value, 4)}" for name, value in figures.items() if value is not None),
        ]
        gain = f"More members could remove {self.remaining_gain:.1%} of the ensemble's variance"
        return "\n".join(lines + [gain] * self.is_bagged)

    def _columns(self) -> dict[str, Any]:
        others = self.weights * (1 - np.eye(len(self.members)))
        return {
            "member": self.members,
            "weight": self.weights,
            "strength": self.strengths,
            "correlation": weighted_mean(self.correlation_matrix, others, axis=1),
            "disagreement": weighted_mean(self.disagreement_matrix, others, axis=1),
        }

    def _shown(self) -> dict[str, Any]:
        if not self.is_bagged:
            return self._columns()
        count = len(self.members)
        sizes = [*(size for size in (1, 3, 10, 30, 100, 300) if size < count), count, 10 * count, np.inf]
        return {"members": sizes, "variance": self.variance_at(sizes)}

    @chart
    def plot(self, ax: "Axes | None" = None) -> "Axes":
        """Draw the ensemble's variance against the number of members; for bagged models, beyond their own."""
        ax, count = prepare_axes(ax), len(self.members)
        sizes = np.geomspace(1, count * (10 if self.is_bagged else 1), 200)
        ax.plot(sizes, self.variance_at(sizes), color=colour(0), label="ρσ² + (1 − ρ)σ²/B")
        ax.axhline(self.variance_at(np.inf), color=GREY, linestyle="--", label=f"floor, ρ = {self.correlation:.2f}")
        ax.plot(count, self.variance_at(count), "o", color=colour(1), label=f"this model, B = {count:,}")
        outcome = "residual" if self.error_bound is None else "margin"
        ax.set(xscale="log", xlabel="Number of members, B", ylabel=f"Variance of the {outcome}", ylim=(0, None))
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.xaxis.set_minor_formatter("{x:.0f}" if sizes[-1] < 10 else "")
        ax.legend(frameon=False)
        return ax

    @chart
    def plot_disagreement(self, ax: "Axes | None" = None) -> "Axes":
        """Draw how much each pair of members differs."""
        ax, matrix = prepare_axes(ax, 5.4, 4.2), self.disagreement_matrix
        label = "Mean squared difference" if self.error_bound is None else "Share of rows with different votes"
        ax.figure.colorbar(ax.imshow(matrix, cmap="Blues", vmin=0), ax=ax, label=label)
        if len(matrix) > _MOST_NAMES_DRAWN:
            ax.set(xlabel="Member", ylabel="Member")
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
    require_one_target(model, "diversity")
    check_argument("max_rows", max_rows, integer(2), NONE)
    X = indexable(X)
    n_rows = outline(X).n_rows
    rows = sample_rows(n_rows, max_rows)
    voters, n_classes = voters_of(model, take(X, rows) if len(rows) < n_rows else X), getattr(model, "n_classes_", 0)
    if np.count_nonzero(voters.weights) < 2:
        raise ValueError(f"Diversity takes two members that have a say, but this {type(model).__name__} has one.")
    truth = read_scored_truth(y, model._fitted.classes, n_rows)[rows]
    is_training_data = model._is_training_data(X, y)
    has_bags = is_training_data and isinstance(model, Bagged) and model._knows_bags
    out_of_bag = _out_of_bag_bits(model, n_rows, rows) if has_bags else None
    pairs, says = compare_pairs(voters, truth, n_classes, out_of_bag), np.outer(voters.weights, voters.weights)
    weights = says * pairs.counts * (1 - np.eye(len(says)))
    if not weights.any():
        raise ValueError("No two members left out the same row, so they cannot be compared. Pass held-out rows.")
    if n_classes:
        strengths, disagreements = pairs.means.diagonal().copy(), pairs.different_votes
        strength = float(pairs.margins[pairs.is_judged].mean())
    else:
        strengths = 1 - ratio(pairs.mean_squares.diagonal(), truth[pairs.is_judged].var())
        strength, disagreements = float(weighted_mean(strengths, voters.weights)), pairs.squared_differences
    return Diversity(
        strength=strength,
        correlation=pairs.correlation(weights),
        member_variance=float(weighted_mean(pairs.variances, voters.weights)),
        disagreement=float(weighted_mean(disagreements, weights)),
        error_bound=_error_bound(strength, pairs.correlation(says)) if n_classes else None,
        members=voters.names,
        weights=voters.weights,
        strengths=strengths,
        correlation_matrix=np.clip(ratio(pairs.covariances, pairs.spreads), -1, 1),
        disagreement_matrix=disagreements,
        n_rows=int(pairs.is_judged.sum()),
        is_training_data=is_training_data,
        is_out_of_bag=out_of_bag is not None,
        is_bagged=isinstance(model, Bagged),
    )


def _out_of_bag_bits(model: Bagged, n_rows: int, rows: NDArray[np.intp]) -> NDArray[np.uint8] | None:
    """Of shape (members, rows / 8); None if no member left a row out."""
    bits = np.array([np.packbits(model._out_of_bag(member, n_rows)[rows]) for member in range(model._n_members)])
    return bits if bits.any() else None


def _error_bound(strength: float, correlation: float) -> float:
    """ρ(1 − s²)/s². It holds for a finite vote if ρ also pairs each member with itself."""
    return float(max(np.nan_to_num(correlation) * (1 - strength**2) / strength**2, 0)) if strength > 0 else np.inf
