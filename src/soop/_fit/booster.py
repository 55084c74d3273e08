"""A boosting fit in progress: its binned rows, its scores, and how its threads divide the work."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._fit.rounds import ALL, N_SUMS, Post, Rounds, run_rounds
from soop._fit.training_set import TrainingSet
from soop._grow.shallow.state import COLUMNS_A_WORD, LEVELS, Binned, Duties, Member, Rules, Team, new_team
from soop._loss.custom import Custom
from soop._loss.formulas import GIVEN, HUBER, QUANTILE
from soop._loss.line_search import room_for_residuals
from soop._loss.losses import Loss
from soop._loss.problem import BLOCK
from soop._loss.ranking import Ranking
from soop._model.trees import Trees, join_trees, room_for_trees, take_trees
from soop._runtime.memory import aligned_zeros
from soop._runtime.threads import new_gate, run_threads

Floats = NDArray[np.float64]

_MOST_BYTES_A_BATCH = 1 << 26
_SECONDS_TO_JUDGE = 0.03


class Ground(NamedTuple):
    """What a booster starts from."""

    training: TrainingSet
    data: Binned
    loss: Loss
    start: Floats  # the constant that each output begins with
    seed: int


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
    if not n_columns:
        return 8 * len(data.entries.by_row.places) / n_members + rules.max_leaves * (2 * n_rows + 300 * n_members)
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
    def __init__(self, ground: Ground, rules: Rules, units: NDArray[np.int32], n_threads: int) -> None:
        """`units` says which rows are sampled together and which are held out; see `RowSample`."""
        training, data, loss, self.start, self._seed = ground
        self._data, self._rules, self._loss, self._units, self._outcomes = data, rules, loss, units, training.outcomes
        self._problem = loss.problem(training.outcomes, training.outcomes.scores(self.start))
        self.n_rounds = -1
        self._most_threads, self._retry_at = n_threads, math.inf
        self._divide(self._most_threads)
        n_splits, most_codes = rules.max_leaves - 1, int(data.n_codes[data.kinds == LEVELS].max(initial=0))
        n_positions = n_splits * most_codes + int(data.n_codes[data.crowded].sum())
        self._room = (2 * n_splits + 1, n_splits, n_positions, 0)
        n_bytes = loss.n_outputs * (72 * n_splits + 2 * n_positions + 64)
        self.most_rounds_at_once = 1 if loss.formula == GIVEN else max(1, _MOST_BYTES_A_BATCH // n_bytes)

    @property
    def scores(self) -> Floats:
        """The training rows' current scores, of shape (outputs, rows)."""
        return self._problem.scores

    def _divide(self, n_threads: int) -> None:
        """Share the coming rounds among up to this many threads."""
        self._division, self.nanoseconds_a_round = choose_division(
            self._data, self._rules, len(self._problem.scores), n_threads
        )
        n_teams, n_members, by_rows = self._division
        # There is one team, or else teams of one that never wait, so a single gate serves all.
        self._gate = new_gate()
        self._threads: list[tuple[Post, Team, Duties, Member]] = []
        n_residuals = len(self._data.by_row) * (self._loss.formula in (QUANTILE, HUBER))
        for number in range(n_teams):
            for team, duties, member in new_team(self._data, self._rules, self._gate, n_members, by_rows):
                residuals = room_for_residuals(n_residuals, self._outcomes.weights is not None)
                scratch = aligned_zeros(2 * BLOCK, np.float64)
                post = Post(self._gate, len(self._threads), n_teams * n_members, number, n_teams, scratch, residuals)
                self._threads.append((post, team, duties, member))

    def _adapt(self, seconds: float, busy_seconds: float) -> None:
        """Threads that wait for each other stall when other work takes their cores, so use fewer for a while."""
        n_cores_had = busy_seconds / seconds
        if seconds > _SECONDS_TO_JUDGE and n_cores_had < 0.7 * len(self._threads) and len(self._threads) > 1:
            self._retry_at = time.monotonic() + 10 * min(seconds, 1)
            self._divide(max(1, round(n_cores_had)))
        elif time.monotonic() > self._retry_at:
            self._retry_at = math.inf
            self._divide(self._most_threads)

    def run(self, n_rounds: int, while_waiting: Callable[[], None] | None) -> tuple[Trees, Floats]:
        """Boost for some more rounds; return their trees and the sums after each. The first round, -1, has no trees."""
        n_teams, (n_outputs, n_rows) = self._division.n_teams, self.scores.shape
        outputs_of = [np.arange(team, n_outputs, n_teams) for team in range(n_teams)]
        n_growing = n_rounds - (self.n_rounds < 0)
        grown = [room_for_trees(n_growing * len(outputs), self._room) for outputs in outputs_of]
        rounds = Rounds(
            self._seed, self._loss.level, self._units, self.n_rounds, np.zeros((n_rounds, N_SUMS, -(-n_rows // BLOCK)))
        )
        if isinstance(self._loss, Custom) and n_growing:
            self._loss.for_round(self._outcomes, self.scores, self._problem.given)
        busy_seconds, began = [], time.perf_counter()

        def work(thread: int) -> None:
            cpu_began, (post, team, duties, member) = time.thread_time(), self._threads[thread]
            run_rounds(self._data, self._rules, self._problem, rounds, post, team, duties, member, grown[post.team])
            busy_seconds.append(time.thread_time() - cpu_began)

        run_threads(work, len(self._threads), self._gate, while_waiting)
        if self.n_rounds >= 0:  # the first call may have waited for the compiler
            self._adapt(time.perf_counter() - began, sum(busy_seconds))
        self.n_rounds += n_rounds
        trees = join_trees(grown)
        if n_teams > 1:
            numbers = [(np.arange(n_growing)[:, None] * n_outputs + outputs).ravel() for outputs in outputs_of]
            trees = take_trees(trees, np.argsort(np.concatenate(numbers)))
        sums = rounds.sums.sum(axis=2)
        if isinstance(self._loss, Ranking):
            sums[0, ALL] = self._rank(self._loss)
        return trees, sums

    def _rank(self, loss: Ranking) -> float:
        """Ready the next round, and return the training loss as if it were a sum over rows."""
        is_trained = self._units >= 0 if len(self._units) else np.ones(self.scores.shape[1], bool)
        weights = self._outcomes.weights
        weight = np.count_nonzero(is_trained) if weights is None else weights.sum(where=is_trained)
        return float(weight) * loss.after_round(self.scores, is_trained, self._most_threads, self._problem.given)
