"""The moments of each pair of members' *outcomes*: a classifier's raw margins, or a regressor's residuals."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._estimators.base import Floats
from soop._explain.votes import count_differences
from soop.inspection._voters import Voters

_CELLS_AT_ONCE = 1 << 21


class Pairs(NamedTuple):
    """Matrices are of shape (members, members), over the rows that both are judged on; NaN if there are none."""

    counts: Floats  # of those rows
    means: Floats  # of the first one's outcomes
    mean_squares: Floats  # likewise
    mean_products: Floats
    different_votes: Floats  # as a share
    margins: Floats  # of the whole vote, for each row
    is_judged: NDArray[np.bool_]  # for each row: by any member that has a say

    @property
    def variances(self) -> Floats:
        """For each member. A pair shares few out-of-bag rows, so centre and spread come from all of a member's own."""
        return np.maximum(self.mean_squares.diagonal() - np.square(self.means.diagonal()), 0)

    @property
    def covariances(self) -> Floats:
        centres = self.means.diagonal()
        return self.mean_products - self.means * centres - (self.means * centres).T + np.outer(centres, centres)

    @property
    def spreads(self) -> Floats:
        """The products of the standard deviations."""
        deviations = np.sqrt(self.variances)
        return np.where(self.counts, np.outer(deviations, deviations), np.nan)

    @property
    def squared_differences(self) -> Floats:
        differences = self.mean_squares + self.mean_squares.T - 2 * self.mean_products
        return np.maximum(differences, 0) * (1 - np.eye(len(differences)))

    def correlation(self, weights: Floats) -> float:
        """The mean over pairs. Breiman also weighs each by the product of its standard deviations."""
        covariance, spread = weighted_mean(self.covariances, weights), weighted_mean(self.spreads, weights)
        return float(np.clip(ratio(covariance, spread), -1, 1))


def compare_pairs(voters: Voters, truth: NDArray[Any], n_classes: int, out_of_bag: NDArray[np.uint8] | None) -> Pairs:
    """`out_of_bag` has a bit for each member and row that it is judged on; None means all."""
    n_members, n_rows = len(voters.names), voters.n_rows
    counts, sums, squares, products, differences = np.zeros((5, n_members, n_members))
    margins, is_judged = np.zeros(n_rows), np.zeros(n_rows, bool)
    size = max(_CELLS_AT_ONCE // max(n_members, n_classes) // 8, 1) * 8
    for start in range(0, n_rows, size):
        stop = min(start + size, n_rows)
        verdicts = voters.verdicts(start, stop)
        judged = np.ones_like(verdicts)
        if out_of_bag is not None:
            judged[:] = np.unpackbits(out_of_bag[:, start // 8 :], axis=1, count=stop - start).T
        says = judged * voters.weights
        if n_classes:
            outcomes = _raw_margins(verdicts.astype(np.intp), truth[start:stop], says, n_classes) * judged
            differences += count_differences(np.where(judged, verdicts, np.nan))
            margins[start:stop] = weighted_mean(outcomes, says, axis=1)
        else:
            outcomes = (verdicts - truth[start:stop, None]) * judged
        is_judged[start:stop] = says.any(axis=1)
        counts += judged.T @ judged
        sums += outcomes.T @ judged
        squares += np.square(outcomes).T @ judged
        products += outcomes.T @ outcomes
    means, squares, products, differences = (ratio(each, counts) for each in (sums, squares, products, differences))
    return Pairs(counts, means, squares, products, differences, margins, is_judged)


def _raw_margins(votes: NDArray[np.intp], truth: NDArray[Any], says: Floats, n_classes: int) -> Floats:
    rows = np.arange(len(truth))
    cells = rows[:, None] * n_classes + votes
    tallies = np.bincount(cells.ravel(), says.ravel(), len(rows) * n_classes).reshape(len(rows), n_classes)
    tallies[rows, truth] = -1
    is_right = votes == truth[:, None]
    return np.where(is_right, 1.0, 0.0 - (votes == tallies.argmax(axis=1)[:, None]))


def ratio(above: Any, below: Any) -> Any:
    return above / np.where(below > 0, below, np.nan)


def weighted_mean(values: Floats, weights: Floats, axis: int | None = None) -> Any:
    """A weighted mean of the values that are not NaN."""
    return ratio(np.nansum(values * weights, axis), np.sum(weights * ~np.isnan(values), axis))
