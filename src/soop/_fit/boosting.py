"""The boosting loop: batches of rounds, with progress, Ctrl-C and early stopping between them."""

import copy
import dataclasses
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._fit.booster import Booster, Ground
from soop._fit.committee import Committee
from soop._fit.curves import Curves, Metric, Round
from soop._fit.stopping import Patience, Stopping
from soop._fit.training_set import TrainingSet, unit_of
from soop._grow.shallow.state import Habits, Rules, bin_table, own_copy
from soop._loss.formulas import GIVEN
from soop._loss.losses import DivergedError, Loss
from soop._model.links import apply_link
from soop._model.model import Model
from soop._model.trees import Trees, count_trees, join_trees, room_for_trees, scale_leaves, slice_trees, take_trees
from soop._runtime.threads import threads_for, usable_threads

Floats = NDArray[np.float64]

_SECONDS_A_BATCH = 0.1


class Schedule(NamedTuple):
    most_rounds: int
    stopping: Stopping | None  # goes by the validation rows or, without any, by the rows that each round leaves out
    metric: Metric | None
    show: Callable[[float], None]  # takes the share that is done
    watch: Callable[[Round, Callable[[], Model]], bool] | None = None  # is true to stop; can ask for the model so far


class Earlier(NamedTuple):
    """The fit that a warm start goes on from."""

    model: Model
    n_rounds: int
    habits: Habits

    @property
    def n_members(self) -> int:
        return self.model.n_trees // self.n_rounds // len(self.model.offset)


class Boosted(NamedTuple):
    model: Model
    rules: Rules
    n_rounds: int  # with the earlier ones
    curves: dict[str, Floats]  # over all the rounds that this fit tried
    loss: float  # what stopping went by, at its lowest
    held: TrainingSet | None  # rows that were not trained on
    held_predictions: Floats | None  # for each of those, by trees that did not train on it
    habits: Habits
    was_stopped: bool  # by `Schedule.watch`
    is_refit: bool = False  # then `model` did train on `held`


def _unit_with_initial(training: TrainingSet) -> float:
    """Initial scores are part of the residuals, so they count towards the unit as targets do."""
    if training.initial is None:
        return unit_of(training)
    return unit_of(training._replace(targets=np.append(training.targets, training.initial)))


def _run(
    crew: Booster | Committee,
    curves: Curves,
    patience: Patience | None,
    schedule: Schedule,
    stops: Callable[[list[Trees]], bool],
) -> tuple[Trees, bool]:
    """The trees, and whether `stops` ended the fit."""

    def show_progress() -> None:
        n_done = max(crew.n_rounds, 0)
        schedule.show(n_done / min(schedule.most_rounds, 1.5 * n_done + 100 if patience else np.inf))

    parts: list[Trees] = []
    seconds_a_round, n_rounds = crew.nanoseconds_a_round / 1e9, 1
    while n_rounds > 0:
        began = time.perf_counter()
        trees, sums = crew.run(n_rounds, show_progress if seconds_a_round > _SECONDS_A_BATCH else None)
        if parts:
            seconds_a_round = max(time.perf_counter() - began, 1e-6) / n_rounds
        parts.append(trees)
        curves.record(trees, sums, crew)
        show_progress()
        # The first batches are short, since the speed is only a guess until they have run.
        seconds = _SECONDS_A_BATCH * min(1, 0.02 * 3 ** min(len(parts), 4))
        most = min(crew.most_rounds_at_once, int(seconds / seconds_a_round) + 1)
        most = 1 if schedule.metric or schedule.watch else most
        if patience:
            for loss in curves.latest_losses(n_rounds):
                patience.record(loss)
            most = min(most, patience.rounds_left)
        if crew.n_rounds > 0 and stops(parts):
            return join_trees(parts), True
        n_rounds = min(most, schedule.most_rounds - crew.n_rounds)
    return join_trees(parts), False


class Boosting:
    """Training rows, binned once for any number of fits."""

    def __init__(
        self,
        training: TrainingSet,
        loss: Loss,
        max_bins: int,
        seed: int,
        n_jobs: int | None,
        earlier: Earlier | None = None,
    ) -> None:
        self.training, self.seed, self._n_jobs, self.earlier = training, seed, n_jobs, earlier
        self._units = loss.units(training.targets, _unit_with_initial(training))
        scaled = training._replace(**self._units.convert(training.outcomes)._asdict())
        n_threads = threads_for(10 * len(training.rows) * training.table.n_columns, n_jobs)
        start = loss.begin(scaled.outcomes)
        data = bin_table(training.table, training.n_codes, training.rows, max_bins, seed, n_threads)
        self._ground = Ground(scaled, data, loss, start, seed)
        offset = start * self._units.score + self._units.score_shift
        self._empty = Model(room_for_trees(0, (0, 0, 0, 0)), training.n_codes, offset, loss.link, is_mean=False)
        self._loss_of_constant = 0.0  # needed only where the curve starts elsewhere
        if earlier:
            self._resume(earlier)

    def _resume(self, earlier: Earlier) -> None:
        ground, units, model, n_members = self._ground, self._units, earlier.model, earlier.n_members
        if ground.loss.formula != GIVEN:
            outcomes = ground.training.outcomes
            self._loss_of_constant = outcomes.mean(ground.loss.of_rows(outcomes, outcomes.scores(ground.start)))
        start, boosters = (model.offset - units.score_shift) / units.score, []
        for numbers in np.arange(model.n_trees).reshape(-1, n_members, len(start)).transpose(1, 0, 2):
            boosters.append(dataclasses.replace(model, trees=take_trees(model.trees, numbers.ravel()), offset=start))
            scale_leaves(boosters[-1].trees, n_members / units.score)
        self._ground = ground._replace(start=start, earlier=tuple(boosters), habits=earlier.habits)

    def _assemble(self, trees: Trees, n_members: int) -> Model:
        """The model in the user's units. It takes over the trees."""
        scale_leaves(trees, self._units.score / n_members)
        if self.earlier is None:
            return self._empty.with_trees(trees)
        return self.earlier.model.with_trees(join_trees([self.earlier.model.trees, trees]))

    def _scaled(self, rules: Rules) -> Rules:
        least_hessian = self._ground.loss.min_leaf_hessian * self.training.usual_weight
        return rules._replace(
            min_leaf_hessian=max(rules.min_leaf_hessian / self._units.hessian, least_hessian),
            min_gain=rules.min_gain / max(self._units.gain, 1e-300),
            l1=min(rules.l1 / self._units.gradient, 1e100),  # past any sum of gradients, and finite when scaled
            l2=rules.l2 / self._units.hessian,
        )

    def alone(self, rules: Rules, schedule: Schedule, validation: TrainingSet | None = None) -> Boosted:
        """One booster on all the training rows."""
        groups, ground = self.training.groups, self._ground
        ground = ground._replace(data=own_copy(ground.data, False), loss=copy.copy(ground.loss))
        units = np.empty(0, np.int32) if groups is None or rules.subsample == 1 else groups
        booster = Booster(ground, self._scaled(rules), units, usable_threads(self._n_jobs))
        boosted = self._fit(booster, rules, schedule, validation, 1)[0]
        if validation is None:
            return boosted
        predictions = boosted.model.predict(validation.own_table(), self._n_jobs, initial=validation.initial)
        return boosted._replace(held_predictions=predictions)

    def in_folds(self, rules: Rules, schedule: Schedule, folds: NDArray[np.intp]) -> Boosted:
        """The mean of a `Committee`, which is validated on its folds."""
        committee = Committee(self._ground, self._scaled(rules), folds, self._n_jobs)
        held, n_members = self.training.part(np.concatenate(committee.places)), len(committee.places)
        boosted, dropped = self._fit(committee, rules, schedule, held, n_members)
        # Taking the few dropped trees off the last scores is much quicker than adding up those that are kept.
        numbers = np.arange(count_trees(dropped)).reshape(-1, n_members, len(self._empty.offset))
        scores, first = committee.held_scores(), 0
        for member, places in enumerate(committee.places if numbers.size else ()):
            trees = take_trees(dropped, numbers[:, member].ravel())
            excess = Model(trees, self._empty.n_codes, np.zeros_like(self._empty.offset), "identity", is_mean=False)
            scores[first : first + len(places)] -= excess.predict(self.training.part(places).own_table(), self._n_jobs)
            first += len(places)
        scores = scores * self._units.score + self._units.score_shift
        return boosted._replace(held_predictions=apply_link(self._empty.link, scores))

    def _fit(
        self, crew: Booster | Committee, rules: Rules, schedule: Schedule, held: TrainingSet | None, n_members: int
    ) -> tuple[Boosted, Trees]:
        """With the trees that were grown but not kept."""
        ground, units, n_earlier = self._ground, self._units, self.earlier.n_rounds if self.earlier else 0
        patience = schedule.stopping and Patience(schedule.stopping, 0 if n_earlier else 1)
        curves = Curves(self.training, held, copy.copy(ground.loss), units, schedule.metric, self._empty, self._n_jobs)

        def stops(parts: list[Trees]) -> bool:
            return schedule.watch is not None and schedule.watch(
                curves.latest_round(n_earlier + crew.n_rounds), lambda: self._assemble(join_trees(parts), n_members)
            )

        grown, was_stopped = _run(crew, curves, patience, schedule, stops)
        n_kept = patience.best_round if patience else crew.n_rounds
        if curves.has_diverged(n_kept, self._loss_of_constant) or not np.isfinite(crew.scores).all():
            remedy = "Lower it, or raise subsample." if rules.subsample < 1 else "Lower it."
            raise DivergedError(f"Boosting diverged at learning_rate={rules.learning_rate:g}. {remedy}")
        n_trees = n_kept * n_members * ground.loss.n_outputs
        trees = join_trees([slice_trees(grown, 0, n_trees)]) if patience else grown
        model, least = self._assemble(trees, n_members), patience.least_loss if patience else np.nan
        boosted = Boosted(
            model, rules, n_earlier + n_kept, curves.finish(), least, held, None, crew.habits, was_stopped
        )
        return boosted, slice_trees(grown, n_trees, count_trees(grown))
