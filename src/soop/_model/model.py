"""A fitted model: a link applied to an offset plus the sum, or the mean, of its trees' leaves."""

import dataclasses
import functools
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.table import Table
from soop._model.links import LINKS, width_of
from soop._model.replay import Replayer
from soop._model.replay_plan import make_plan
from soop._model.tally import Tally
from soop._model.trees import Trees, count_trees, join_trees, list_splits, slice_trees
from soop._model.walk import Results, Walker
from soop._runtime.threads import run_on_ranges, run_tasks, threads_for

Floats = NDArray[np.float64]

_FEWEST_ROWS_TO_REPLAY = 16
_NANOSECONDS_A_RANGE = 50_000_000


@dataclasses.dataclass(frozen=True, eq=False)
class Model:
    trees: Trees
    n_codes: NDArray[np.int64]  # for each column; 0 unless it is a category
    offset: Floats  # for each output
    link: str
    is_mean: bool

    def __reduce__(self) -> tuple[Any, ...]:
        # The layouts derived for prediction are left behind.
        return _rebuild, tuple(getattr(self, field.name) for field in dataclasses.fields(self))

    @property
    def n_trees(self) -> int:
        return count_trees(self.trees)

    @property
    def width(self) -> int:
        return width_of(self.link, len(self.offset))

    @functools.cached_property
    def _walker(self) -> Walker:
        return Walker(self.trees, len(self.n_codes))

    @functools.cached_property
    def _replayer(self) -> Replayer | None:
        plan = make_plan(self.trees, self.n_codes)
        return None if plan is None else Replayer(plan)

    def with_trees(self, trees: Trees) -> "Model":
        return dataclasses.replace(self, trees=trees)

    def part(self, start: int, stop: int) -> "Model":
        """The model made of some consecutive trees."""
        return self.with_trees(slice_trees(self.trees, start, stop))

    def on_columns(self, columns: NDArray[np.intp]) -> "Model":
        """The same model for a table of just these columns, in rising order, among which are all that it reads."""
        trees, n_columns = join_trees([self.trees]), len(self.n_codes)
        sources = trees.nodes["source"]
        moved = np.where(sources < n_columns, np.searchsorted(columns, sources), sources - n_columns + len(columns))
        sources[:] = np.where(trees.nodes["link"] == 0, sources, moved)
        trees.recodings["column"] = np.searchsorted(columns, trees.recodings["column"])
        return dataclasses.replace(self, trees=trees, n_codes=self.n_codes[columns])

    def predict(self, table: Table, n_jobs: int | None, linked: bool = True, initial: Floats | None = None) -> Floats:
        """Predictions, or the scores before the link. `initial` is added to each row's scores."""
        replayer = self._replayer if table.n_rows >= _FEWEST_ROWS_TO_REPLAY else None
        scores = np.empty((table.n_rows, len(self.offset)))
        out = np.empty((table.n_rows, self.width)) if linked and self.link != "identity" else scores

        def predict_range(start: int, stop: int) -> None:
            part = scores[start:stop]
            part[:] = 0 if self.is_mean else self.offset
            if initial is not None:
                part += initial[start:stop]
            if replayer:
                replayer.run(table, start, stop, scores)
            else:
                self._walker.run(table, start, stop, Results(scores))
            if self.is_mean:
                part /= self.n_trees
                part += self.offset
            if out is not scores:
                LINKS[self.link](part, out[start:stop])

        _run(predict_range, table, replayer or self._walker, n_jobs)
        return out

    def _walk(self, table: Table, results: Results, n_jobs: int | None) -> None:
        _run(lambda start, stop: self._walker.run(table, start, stop, results), table, self._walker, n_jobs)

    def leaves(self, table: Table, n_jobs: int | None) -> NDArray[np.int32]:
        """The leaf that each row reaches in each tree."""
        leaves = np.empty((table.n_rows, self.n_trees), np.int32)
        self._walk(table, Results(np.empty((0, 0)), leaves), n_jobs)
        return leaves

    def add_rounds(self, table: Table, scores: Floats, size: int, n_jobs: int | None) -> Iterator[Floats]:
        """Add `size` trees at a time to `scores`, and yield it after each such round."""
        for start in range(0, self.n_trees, size):
            self.part(start, start + size)._walk(table, Results(scores), n_jobs)
            yield scores

    def tally(self, table: Table, sums: Floats, tally: Tally, n_jobs: int | None) -> Floats:
        """Add each tree's leaves to `sums` and `tally` for the rows that it left out, and return the trees' errors."""
        # The ranges do not depend on the threads, so neither do the last bits of the sums of errors.
        n_ranges = min(max(min(table.n_rows // 1024 + 1, 4), 2 * -(-table.n_rows // 32_768)), 1024, table.n_rows)
        cuts = np.linspace(0, table.n_rows, n_ranges + 1).astype(int).tolist()
        errors = np.zeros((n_ranges, self.n_trees, 4))

        def walk_range(index: int, _: int) -> None:
            results = Results(sums, tally=tally._replace(errors=errors[index]))
            self._walker.run(table, cuts[index], cuts[index + 1], results)

        run_tasks(walk_range, n_ranges, threads_for(self._walker.nanoseconds_a_row * table.n_rows / 2, n_jobs))
        return errors.sum(axis=0)

    @functools.cached_property
    def split_counts(self) -> NDArray[np.int64]:
        n_columns = len(self.n_codes)
        return np.bincount(list_splits(self.trees, n_columns).column, minlength=n_columns)

    @functools.cached_property
    def importances(self) -> Floats:
        """Each column's share of the gain. Trees that are averaged each have an equal say."""
        splits = list_splits(self.trees, len(self.n_codes))
        gains = self.trees.facts["gain"][splits.node].astype(np.float64)
        if self.is_mean:
            totals = np.bincount(splits.tree, gains)
            gains /= np.where(totals > 0, totals, 1)[splits.tree]
        shares: Floats = np.bincount(splits.column, gains, len(self.n_codes)).astype(np.float64)
        return shares / shares.sum() if shares.any() else shares


def _rebuild(trees: Trees, *fields: Any) -> Model:
    # Read-only or memory-mapped arrays would each make Numba compile the kernels again.
    return Model(Trees._make(np.require(array, requirements=["C", "A", "W", "E"]) for array in trees), *fields)


def _run(task: Any, table: Table, predictor: Walker | Replayer, n_jobs: int | None) -> None:
    cost = predictor.nanoseconds_a_row + 1
    longest = min(32_768, max(4096, int(_NANOSECONDS_A_RANGE / cost)))
    run_on_ranges(task, table.n_rows, threads_for(cost * table.n_rows, n_jobs), longest)
