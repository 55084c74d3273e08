"""Boosters that advance in step, each without one fold of the rows. Their mean is the model."""

import copy
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from soop._fit.booster import Booster, Ground
from soop._fit.rounds import ALL, HELD_OUT
from soop._grow.shallow.state import Habits, Rules, own_copy
from soop._loss.custom import Custom
from soop._model.trees import Trees, count_trees, join_trees, take_trees
from soop._runtime.threads import run_tasks, usable_threads

Floats = NDArray[np.float64]


class Committee:
    """It serves as a `Booster` does. Its trees come by round, then by member, then by output, and are not yet divided
    by the number of members."""

    def __init__(self, ground: Ground, rules: Rules, folds: NDArray[np.intp], n_jobs: int | None) -> None:
        """`folds` has the member that holds each row out, or -1 for none."""
        n_members, n_threads, training = int(folds.max()) + 1, usable_threads(n_jobs), ground.training
        # A user's function may not be safe to call from several threads.
        self._n_at_once = 1 if isinstance(ground.loss, Custom) else min(n_members, n_threads)
        self.places = [np.flatnonzero(folds == member) for member in range(n_members)]
        self._members = []
        for member, places in enumerate(self.places):
            units = np.arange(len(folds), dtype=np.int32) if training.groups is None else training.groups.copy()
            units[places] = -1
            own = ground._replace(
                data=own_copy(ground.data), loss=copy.copy(ground.loss), seed=ground.seed ^ member << 40
            )
            self._members.append(Booster(own, rules, units, n_threads // self._n_at_once, member))
        self._held_weight = float(
            (folds >= 0).sum() if training.weights is None else training.weights[folds >= 0].sum()
        )
        self._trained_share = n_members - self._held_weight / len(folds)
        self.nanoseconds_a_round = self._members[0].nanoseconds_a_round * n_members / self._n_at_once
        self.most_rounds_at_once = max(1, self._members[0].most_rounds_at_once // n_members)

    @property
    def n_rounds(self) -> int:
        return self._members[0].n_rounds

    @property
    def scores(self) -> Floats:
        return sum((member.scores for member in self._members), np.zeros(1)) / len(self._members)

    @property
    def habits(self) -> Habits:
        return Habits(*map(np.concatenate, zip(*(member.habits for member in self._members), strict=True)))

    def held_scores(self) -> Floats:
        """The scores of the rows in `places`, one fold after another, of shape (rows, outputs)."""
        return np.concatenate([member.scores.T[held] for member, held in zip(self._members, self.places, strict=True)])

    def run(self, n_rounds: int, while_waiting: Callable[[], None] | None) -> tuple[Trees, Floats]:
        results: dict[int, tuple[Trees, Floats]] = {}
        n_members, n_outputs = len(self._members), len(self._members[0].scores)

        def advance(member: int, _: int) -> None:
            results[member] = self._members[member].run(n_rounds, while_waiting if self._n_at_once == 1 else None)

        run_tasks(advance, n_members, self._n_at_once)
        trees = join_trees([results[member][0] for member in range(n_members)])
        order = np.arange(count_trees(trees)).reshape(n_members, -1, n_outputs).transpose(1, 0, 2)
        sums = np.sum([results[member][1] for member in range(n_members)], axis=0)
        sums[:, ALL] /= self._trained_share
        sums[:, HELD_OUT] /= self._held_weight
        return take_trees(trees, order.ravel()), sums
