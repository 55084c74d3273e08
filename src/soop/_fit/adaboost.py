"""AdaBoost's rounds: the textbook rule for two classes, SAMME for more, and AdaBoost.R2 for numbers."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._fit.forest import NANOSECONDS_UNWATCHED, Nursery
from soop._fit.progress import Progress
from soop._fit.training_set import LIGHTEST, TrainingSet
from soop._grow.bags import whole_table
from soop._grow.deep.state import Rules
from soop._model.model import Model
from soop._model.trees import NODES, Trees, join_trees, tree_of
from soop._model.verdicts import leaf_verdicts
from soop._runtime.random import Stream, uniforms
from soop._runtime.threads import run_tasks

Floats = NDArray[np.float64]

_PERFECT = 1e-10  # the error that a member without mistakes is credited with


class Rule(NamedTuple):
    n_classes: int  # 0 in regression
    loss: str  # in regression: "linear", "square" or "exponential"
    learning_rate: float

    def losses(self, truth: NDArray[Any], predicted: NDArray[Any]) -> NDArray[Any]:
        """Each row's loss, from 0 to 1."""
        if self.n_classes:
            return truth != predicted
        misses = np.abs(truth - predicted)
        misses /= misses.max() or 1
        return misses if self.loss == "linear" else np.square(misses) if self.loss == "square" else -np.expm1(-misses)

    def beats_chance(self, error: float) -> bool:
        # Reweighting leaves the last member's error at chance exactly, give or take rounding.
        return error < 1 - 1 / max(self.n_classes, 2) - 1e-12

    def say(self, error: float) -> float:
        """A member's weight in the vote or in the median."""
        log_odds = math.log((1 - error) / error) + math.log(max(self.n_classes, 2) - 1)
        return self.learning_rate * log_odds / (2 if self.n_classes else 1)

    def reweigh(self, weights: Floats, losses: NDArray[Any], say: float) -> Floats:
        """The next weights, with a sum of 1. Only rows that did well are scaled, so nothing overflows."""
        factors = np.array([math.exp(-2 * say), 1.0]).take(losses) if self.n_classes else np.exp(say * (losses - 1))
        factors *= weights
        factors /= max(factors.sum(), 1e-300)
        return np.maximum(factors, LIGHTEST, out=factors)


def first_weights(weights: Floats | None, n_rows: int) -> Floats:
    return np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()


def draw_by_weight(weights: Floats, n_draws: int, seed: int, member: int) -> NDArray[np.intp]:
    """How often each row comes up in draws with replacement, with chances in proportion to `weights`."""
    ends = np.cumsum(weights)
    draws = np.sort(uniforms(seed, Stream.ROWS, n_draws, member))
    return np.diff(np.searchsorted(draws, ends / ends[-1]), prepend=0)


class History(NamedTuple):
    """The rounds that a warm start goes on from."""

    members: Sequence[Any] = ()
    errors: Sequence[float] = ()
    says: Sequence[float] = ()
    predictions: Iterable[NDArray[Any]] = ()  # each member's, for the rows of this fit
    is_same_data: bool = False


def run_adaboost(
    learn: Callable[[int, Floats], tuple[Any, NDArray[Any]]],
    truth: NDArray[Any],
    weights: Floats,
    rule: Rule,
    n_rounds: int,
    progress: Progress,
    history: History,
) -> tuple[list[Any], Floats, Floats]:
    """The members, their errors and their says. `learn(round, weights)` gives a member and its predictions."""
    members, errors, says = list(history.members), list(history.errors), list(history.says)
    for predicted, say in zip(history.predictions, says, strict=True):
        weights = rule.reweigh(weights, rule.losses(truth, predicted), say)
    had_ended = history.is_same_data and (errors[-1] == 0 or not rule.beats_chance(errors[-1]))
    for number in range(len(members), 0 if had_ended else n_rounds):
        member, predicted = learn(number, weights)
        losses = rule.losses(truth, predicted)
        error = float((weights * losses).sum())
        is_useful = error == 0 or rule.beats_chance(error)
        if not is_useful and members:
            break
        if not is_useful and rule.n_classes:
            raise ValueError(
                f"AdaBoost's first member is no better than chance: its weighted error is {error:.3g}. Give it a "
                "stronger estimator, such as soop.DecisionTreeClassifier(max_depth=3)."
            )
        members.append(member)
        errors.append(error)
        if error == 0 or not is_useful:
            says.append(sum(says) + rule.say(_PERFECT))  # it outweighs all the others, as an infinite say would
            break
        says.append(rule.say(error))
        weights = rule.reweigh(weights, losses, says[-1])
        progress.show((number + 1) / n_rounds)
    return members, np.array(errors), np.array(says)


def follow_weights(
    predictions: Iterable[NDArray[Any]], truth: NDArray[Any], weights: Floats, says: Floats, rule: Rule
) -> Iterator[Floats]:
    """The weights that each member was given."""
    for predicted, say in zip(predictions, says, strict=True):
        yield weights
        weights = rule.reweigh(weights, rule.losses(truth, predicted), say)


def weighted_median(predictions: Floats, says: Floats) -> Floats:
    """For each row of (rows, members), the lowest prediction that has half of the say at or below it."""
    order = np.argsort(predictions, axis=1, kind="stable")
    below = np.cumsum(says[order], axis=1)
    rows = np.arange(len(predictions))
    return predictions[rows, order[rows, (below >= below[:, -1:] / 2).argmax(axis=1)]]


class TreeLearner:
    """Grows AdaBoost's trees from one ranking of the table."""

    def __init__(self, training: TrainingSet, rules: Rules, resample: bool, seed: int, n_jobs: int | None) -> None:
        self._training, self._resample, self._seed = training, resample, seed
        bagging = whole_table(seed, len(training.rows), training.table.n_columns)
        self._nursery = Nursery(training, bagging, rules._replace(hard_votes=True), 1, n_jobs)

    def learn(self, number: int, weights: Floats) -> tuple[Trees, Floats]:
        nursery, training, grown = self._nursery, self._training, []
        n_rows = len(weights)
        nursery.reweigh(
            draw_by_weight(weights, n_rows, self._seed, number).astype(np.float64) if self._resample else weights
        )
        stay_free = (lambda: None) if nursery.nanoseconds_a_tree > 10 * NANOSECONDS_UNWATCHED else None
        run_tasks(lambda *_: grown.append(join_trees([nursery.grow(number, 1, 0)])), 1, 1, nursery.gate, stay_free)
        model = nursery.average(grown[0])
        leaves = model.leaves(training.table, 1)[:, 0]
        verdicts = leaf_verdicts(model, training.n_classes)
        return grown[0], verdicts.take(leaves if n_rows == len(leaves) else leaves[training.rows])

    def combine(self, members: list[Trees], says: Floats) -> Model:
        """For classes, the weighted vote. For numbers just the trees, since a median is not a sum."""
        mean = self._nursery.average(join_trees(members))
        if not self._training.n_classes:
            return mean
        nodes, signs = mean.trees.nodes, 2 * leaf_verdicts(mean, 2) - 1 if mean.width == 2 else 1
        nodes["value"] = np.where(nodes["link"] == 0, says[tree_of(mean.trees, NODES)] * signs, nodes["value"])
        return Model(
            mean.trees, mean.n_codes, mean.offset, "double logistic" if mean.width == 2 else "double softmax", False
        )


def voter_of(vote: Model, member: int) -> Model:
    """One tree of a weighted vote, as a model whose probabilities are 0 and 1."""
    trees = join_trees([vote.part(member, member + 1).trees])
    trees.nodes["value"] = np.where(trees.nodes["link"] == 0, trees.nodes["value"] > 0, trees.nodes["value"])
    return Model(trees, vote.n_codes, vote.offset, "complement" if vote.width == 2 else "identity", is_mean=True)
