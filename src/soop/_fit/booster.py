"""A boosting fit in progress: its binned rows, its scores, and how its threads divide the work."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._fit.rounds import Post, Problem, run_rounds
from soop._fit.training_set import TrainingSet
from soop._grow.shallow.state import COLUMNS_A_WORD, LEVELS, Binned, Rules, bin_table, new_team
from soop._loss.formulas import SOFTMAX
from soop._loss.losses import Loss
from soop._model.trees import Trees, join_trees, room_for_trees, take_trees
from soop._runtime.threads import new_gate, run_threads, threads_for, usable_threads

_MOST_BYTES_A_BATCH = 1 << 26
_SECONDS_TO_JUDGE = 0.03


class Division(NamedTuple):
    """How threads share a round. Every division gives the same trees."""

    n_teams: int
    n_members: int
    by_rows: bool


def _nanoseconds_a_tree(data: Binned, rules: Rules, division: Division) -> float:
    """A rough model, fitted to measurements, that only has to rank the divisions."""
    n_rows, n_columns = data.by_row.shape
    n_members, n_cells = division.n_members, int(data.cell_starts[-1])
    depth = np.log2(rules.max_leaves)
    tallying = 0.2 * depth * n_rows * rules.subsample
    parting = (0.5 * depth + 2) * n_rows
    searching = rules.max_leaves * (1.3 * n_cells + 40 * n_columns)
    if division.by_rows:
        merging = rules.max_leaves * (0.9 * n_cells + 600 * n_members)
        return (tallying * n_columns + parting + searching) / n_members + merging
    words = n_columns // COLUMNS_A_WORD
    share = -(-words // n_members) / words
    return share * (tallying * n_columns + searching) + parting + rules.max_leaves * 300 * (n_members - 1)


def choose_division(data: Binned, rules: Rules, n_outputs: int, n_threads: int) -> tuple[Division, float]:
    """The fastest division, and about how many nanoseconds it takes for a round."""
    sizes = sorted({n_threads, *(1 << power for power in range(n_threads.bit_length()))})
    divisions = [Division(1, size, by_rows) for size in sizes for by_rows in (False, True)]
    # Each team has its own statistics and histograms; crowded columns are rewritten for each tree in turn.
    if (
        not len(data.crowded)
        and n_threads * (16 * len(data.by_row) + 16 * rules.max_leaves * data.cell_starts[-1]) < 1 << 28
    ):
        divisions.append(Division(min(n_threads, n_outputs), 1, False))
    costs = [-(-n_outputs // each.n_teams) * _nanoseconds_a_tree(data, rules, each) for each in divisions]
    return divisions[int(np.argmin(costs))], min(costs)


class Booster:
    def __init__(
        self,
        training: TrainingSet,
        loss: Loss,
        rules: Rules,
        start: NDArray[np.float64],
        max_bins: int,
        seed: int,
        n_jobs: int | None,
    ) -> None:
        """`start` holds the scores that all rows begin with."""
        n_rows = len(training.rows)
        n_threads = threads_for(10 * n_rows * training.table.n_columns, n_jobs)
        self._data = bin_table(training.table, training.n_codes, training.rows, max_bins, seed, n_threads)
        self._rules = rules
        self._problem = Problem(
            loss.formula,
            seed,
            np.empty(0) if training.n_classes else training.targets,
            training.targets if training.n_classes else np.empty(0, np.int32),
            np.empty(0) if training.weights is None else training.weights,
            np.repeat(start[:, None], n_rows, axis=1),
            np.empty((2, n_rows if loss.formula == SOFTMAX else 0)),
        )
        self.n_rounds = 0
        self._most_threads, self._retry_at = usable_threads(n_jobs), math.inf
        self._divide(self._most_threads)
        data = self._data
        n_splits, most_codes = rules.max_leaves - 1, int(data.n_codes[data.kinds == LEVELS].max(initial=0))
        n_positions = n_splits * most_codes + int(data.n_codes[data.crowded].sum())
        self._room = (2 * n_splits + 1, n_splits, n_positions, 0)
        self.most_rounds_at_once = max(
            1, _MOST_BYTES_A_BATCH // (loss.n_outputs * (72 * n_splits + 2 * n_positions + 64))
        )

    def _divide(self, n_threads: int) -> None:
        """Share the coming rounds among up to this many threads."""
        self._division, self.nanoseconds_a_round = choose_division(
            self._data, self._rules, len(self._problem.scores), n_threads
        )
        n_teams, n_members, by_rows = self._division
        # There is one team, or else teams of one that never wait, so a single gate serves all.
        self._gate, self._threads = new_gate(), []
        self._threads += [
            thread
            for _ in range(n_teams)
            for thread in new_team(self._data, self._rules, self._gate, n_members, by_rows)
        ]

    def _adapt(self, seconds: float, busy_seconds: float) -> None:
        """Threads that wait for each other stall when other work takes their cores, so use fewer for a while."""
        n_cores_had = busy_seconds / seconds
        if seconds > _SECONDS_TO_JUDGE and n_cores_had < 0.7 * len(self._threads) and len(self._threads) > 1:
            self._retry_at = time.monotonic() + 10 * min(seconds, 1)
            self._divide(max(1, round(n_cores_had)))
        elif time.monotonic() > self._retry_at:
            self._retry_at = math.inf
            self._divide(self._most_threads)

    def run(self, n_rounds: int, while_waiting: Callable[[], None] | None) -> Trees:
        """Boost for some more rounds, and return their trees."""
        n_teams, n_members, _ = self._division
        n_outputs, rounds = len(self._problem.scores), (self.n_rounds, self.n_rounds + n_rounds)
        outputs_of = [np.arange(team, n_outputs, n_teams) for team in range(n_teams)]
        grown = [room_for_trees(n_rounds * len(outputs), self._room) for outputs in outputs_of]

        busy_seconds, began = [], time.perf_counter()

        def work(thread: int) -> None:
            cpu_began = time.thread_time()
            team, duties, member = self._threads[thread]
            post = Post(self._gate, thread, len(self._threads), thread // n_members, n_teams)
            run_rounds(self._data, self._rules, self._problem, post, team, duties, member, rounds, grown[post.team])
            busy_seconds.append(time.thread_time() - cpu_began)

        run_threads(work, len(self._threads), self._gate, while_waiting)
        if self.n_rounds:  # the first rounds may have waited for the compiler
            self._adapt(time.perf_counter() - began, sum(busy_seconds))
        self.n_rounds += n_rounds
        if n_teams == 1:
            return join_trees(grown)
        numbers = [(np.arange(n_rounds)[:, None] * n_outputs + outputs).ravel() for outputs in outputs_of]
        return take_trees(join_trees(grown), np.argsort(np.concatenate(numbers)))
