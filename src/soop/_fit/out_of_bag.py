"""What the members of a forest or of bagging say about the rows that they left out."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Rows, Table
from soop._fit.training_set import unit_for
from soop._grow.bags import Bagging, bag_counts
from soop._model.links import apply_link
from soop._model.model import Model
from soop._model.tally import ERROR_CHANGE, N_NEW, N_SCORED, OWN_ERROR, STANDING, Tally, add_ballots
from soop._model.trees import Trees, leaves_of
from soop._runtime.compiler import kernel
from soop._runtime.threads import run_tasks, threads_for

Floats = NDArray[np.float64]

_NO_LABELS = np.empty(0, np.int64)


@kernel
def _add_ballots(leaves: Trees, rows: Rows, places: Rows, sums: Floats, tally: Tally) -> None:
    add_ballots(leaves, 0, 0, rows, places, sums, tally)


def _ratio(totals: Floats, counts: NDArray[Any]) -> Floats:
    return totals / np.where(counts, counts, np.nan)


class OutOfBag:
    """Members are added in order. All the table's rows are predicted; `rows`, which bags draw from, are scored."""

    def __init__(
        self,
        bagging: Bagging,
        n_rows: int,
        rows: Rows,
        targets: NDArray[Any],
        n_classes: int,
        class_starts: NDArray[np.int64] = _NO_LABELS,
    ) -> None:
        """The last three arguments are as in a `TrainingSet`."""
        self._bagging, self._targets, self._n_classes = bagging, targets, n_classes
        self._rows = slice(None) if len(rows) == n_rows else rows
        self.unit = 1.0 if n_classes else unit_for(targets)
        self._sums = np.zeros((n_rows, n_classes if n_classes > 2 else targets[0].size))
        self._standings = np.zeros(n_rows, STANDING)
        # Of a single class, the one output is its probability.
        wanted = self._over_table(targets.astype(np.float64, order="C") + (n_classes == 1), np.nan)
        self._tally = Tally(targets=wanted, n_classes=n_classes, per_unit=1 / self.unit, standings=self._standings)
        if targets.ndim > 1:
            self._tally = self._tally._replace(targets=wanted[:, 0].copy(), several=wanted, class_starts=class_starts)
        self._errors: list[Floats] = []

    def _over_table(self, values: NDArray[Any], elsewhere: Any) -> NDArray[Any]:
        if len(values) == len(self._sums):
            return values
        spread = np.full((len(self._sums), *values.shape[1:]), elsewhere, values.dtype)
        spread[self._rows] = values
        return spread

    def in_bag(self, member: int) -> NDArray[np.bool_]:
        return self._over_table(bag_counts(self._bagging, member)[0] > 0, False)

    def add_trees(self, model: Model, table: Table, n_jobs: int | None) -> None:
        """Add those of the model's trees that are new."""
        first, n_rows = sum(map(len, self._errors)), len(self._targets)
        bits = np.empty((model.n_trees - first, (table.n_rows + 7) // 8), np.uint8)

        def mark(tree: int, _: int) -> None:
            bits[tree] = np.packbits(self.in_bag(first + tree), bitorder="little")

        run_tasks(mark, len(bits), threads_for(2 * len(bits) * n_rows, n_jobs) if n_rows > 20_000 else 1)
        new = model.part(first, model.n_trees)
        self._errors.append(new.tally(table, self._sums, self._tally._replace(in_bag=bits), n_jobs))

    def add_member(self, rows: Rows, ballots: Floats) -> None:
        """Add a member that is not a tree, from its predictions for the rows that it left out."""
        self._errors.append(np.zeros((1, 4)))
        leaves, places = leaves_of(ballots[:, -self._sums.shape[1] :]), 2 * np.arange(len(rows), dtype=np.uint32)
        _add_ballots(leaves, rows, places, self._sums, self._tally._replace(errors=self._errors[-1]))

    def _means(self) -> Floats:
        return _ratio(self._sums, self._standings["count"][:, None])

    def predictions(self) -> Floats:
        """NaN for rows that no member left out."""
        return apply_link("complement" if self._n_classes == 2 else "identity", self._means())

    def errors(self) -> tuple[Floats, Floats]:
        """Each member's own error, and that of the mean of the members up to it."""
        sums = np.concatenate(self._errors)
        own = _ratio(sums[:, OWN_ERROR], sums[:, N_SCORED])
        joint = _ratio(np.maximum(np.cumsum(sums[:, ERROR_CHANGE]), 0), np.cumsum(sums[:, N_NEW]))
        with np.errstate(over="ignore"):
            return own * self.unit * self.unit, joint * self.unit * self.unit

    def _squared_errors(self) -> tuple[Floats, Floats]:
        """For each scored row, that of the mean, and the variance among the members; NaN without two of them."""
        standings, misses = self._standings[self._rows], self._means()[self._rows]
        if self._n_classes > 2:
            misses[np.arange(len(misses)), self._targets] -= 1
        elif self._targets.ndim > 1:
            misses -= self._targets
        else:
            misses[:, 0] -= self._tally.targets[self._rows]
        misses /= self.unit
        joint, counts = np.einsum("ij,ij->i", misses, misses), standings["count"]
        return joint, np.maximum(_ratio(standings["squares"] - counts * joint, np.maximum(counts - 1, 0)), 0)

    def decompose(self, weights: Floats | None) -> tuple[float, float]:
        """The squared error of endless members, and the variance v of one. B members add v / B to that error."""
        joint, variances = self._squared_errors()
        known = ~np.isnan(variances) & (weights is None or weights > 0)
        if not known.any():
            return np.inf, 0.0
        floors, weights = (
            joint - variances / self._standings["count"][self._rows],
            None if weights is None else weights[known],
        )
        return float(np.average(floors[known], weights=weights)), float(np.average(variances[known], weights=weights))

    def spreads(self) -> Floats:
        """For each scored row, the standard deviation of the members' draws; NaN without two of them."""
        standings = self._standings[self._rows]
        return np.sqrt(self._squared_errors()[1] + _ratio(standings["strays"], standings["count"])) * self.unit

    def levels(self) -> Floats:
        """For each scored row, the level of the quantile of the members' draws at which its target lies."""
        standings = self._standings[self._rows]
        return _ratio(standings["rank"] + 1.0, 2 * (standings["count"] + 1) * (standings["count"] > 0))
