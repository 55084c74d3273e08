"""Fitting a gradient-boosting estimator: its settings, its validation rows, and what the fit leaves behind."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from soop._data.fingerprint import fingerprint
from soop._data.schema import Schema
from soop._data.source import open_table
from soop._data.targets import read_truth, read_weights
from soop._estimators.base import Floats, flatten_lone
from soop._estimators.boosting_options import (
    choose_loss,
    make_metric,
    read_directions,
    read_held_share,
    read_initial,
    read_interactions,
)
from soop._estimators.boosting_resume import earlier_boosters, earlier_settings, join_curves
from soop._estimators.callbacks import Watcher
from soop._estimators.parameters import count_features, count_of
from soop._estimators.state import Fitted, Given, weigh_classes
from soop._explain.conformal import Calibration, calibrate_sets
from soop._explain.noise import by_boosting, calibrate_with_noise
from soop._fit.boosting import Boosted, Boosting, Schedule
from soop._fit.curves import Round
from soop._fit.progress import Progress
from soop._fit.recipe import FEWEST_ROWS_TO_TUNE, Recipe, Settings, plain_recipe, tuned_recipe
from soop._fit.stopping import Stopping, validation_folds
from soop._fit.training_set import TrainingSet, pick, select_rows, weighted_rows
from soop._fit.tuning import fit_beside, fit_committee_further, fit_on_all_rows
from soop._fit.units import FEWEST_SPARE_ROWS, find_spare
from soop._grow.shallow.state import Rules
from soop._loss.formulas import HUBER, QUANTILE
from soop._loss.losses import Loss
from soop._model.model import Model

_PATIENCE, _TOLERANCE, _TUNED_TOLERANCE = 30, 1e-7, 0.001


class Validation(NamedTuple):
    """The arguments of `fit` that end in _val."""

    X: Any
    y: Any
    sample_weight: Any
    init_score: Any


def _describe_rounds(model: Model, n_rounds: int) -> dict[str, Any]:
    return {"n_estimators_": n_rounds, "n_iter_": n_rounds, "n_trees_per_iteration_": model.n_trees // n_rounds}


class BoostingFit:
    def __init__(self, estimator: Any, given: Given, init_score: Any, extra: Validation) -> None:
        given.require_two_classes()
        self._estimator, self._given, self._extra = estimator, given, extra
        self._loss: Loss = choose_loss(estimator, given.n_classes)
        self._check_stopping(init_score is not None)
        self._initial = read_initial(init_score, "init_score", given.source.n_rows, self._loss.n_outputs)
        n_rows, n_columns = len(given.rows), given.n_columns
        is_asked_for = estimator.n_iter_no_change is not None or extra.X is not None
        self._groups = pick(given.groups, given.rows)
        self._labels = given.targets[given.rows] if given.n_classes else None
        may_tune = estimator.n_estimators == "auto" and (extra.X is not None or self._can_spare_rows())
        self._stops = is_asked_for or may_tune if estimator.early_stopping == "auto" else bool(estimator.early_stopping)
        self._tunes = may_tune and self._stops
        recipe = (
            tuned_recipe(n_rows, n_columns, self._loss.n_outputs) if self._tunes else plain_recipe(n_rows, n_columns)
        )
        self._earlier = earlier_boosters(given.earlier, self._loss, init_score is not None) if given.earlier else None
        self._n_earlier, self._n_members = (
            (self._earlier.n_rounds, self._earlier.n_members) if self._earlier else (0, 1)
        )
        if given.earlier:
            recipe = recipe._replace(candidates=(earlier_settings(given.earlier),))
        if self._n_members > 1 and (extra.X is not None or estimator.early_stopping == "oob"):
            raise ValueError(
                "This model was fitted in folds, which warm_start goes on to validate it on. Leave out X_val and "
                "early_stopping='oob', or set warm_start=False."
            )
        self._recipe = self._overrule(recipe)

    @functools.cached_property
    def _is_spare(self) -> NDArray[np.bool_]:
        rows = self._given.rows
        return find_spare(len(rows), self._groups, self._labels, pick(self._given.weights, rows))

    def _can_spare_rows(self) -> bool:
        return bool(len(self._given.rows) >= FEWEST_ROWS_TO_TUNE and self._is_spare.sum() >= FEWEST_SPARE_ROWS)

    def _check_stopping(self, has_initial: bool) -> None:
        estimator, extra = self._estimator, self._extra
        if (extra.X is None or extra.y is None) and any(part is not None for part in extra):
            raise ValueError("X_val and y_val go together, and the other arguments for validation need both.")
        if extra.X is not None and has_initial != (extra.init_score is not None):
            raise ValueError("With X_val, init_score and init_score_val go together. Pass both or neither.")
        if estimator.early_stopping == "oob":
            if estimator.subsample == 1:
                raise ValueError("early_stopping='oob' needs rows that each round leaves out. Set subsample below 1.")
            if extra.X is not None or callable(estimator.loss):
                raise ValueError("early_stopping='oob' takes neither X_val nor a loss function. Use 'auto' for those.")

    def _overrule(self, recipe: Recipe) -> Recipe:
        """Put the values that the user gave in the place of the recipe's."""
        estimator = self._estimator
        own = {name: getattr(estimator, name) for name in Settings._fields if getattr(estimator, name) != "auto"}
        if estimator.max_depth and self._tunes and "max_leaf_nodes" not in own:
            own["max_leaf_nodes"] = 1 << min(int(estimator.max_depth), 8)
        recipe = recipe._replace(candidates=tuple(dict.fromkeys(each._replace(**own) for each in recipe.candidates)))
        if estimator.validation_fraction != "auto":
            share = read_held_share(estimator.validation_fraction, len(self._given.rows))
            recipe = recipe._replace(folds=recipe.folds._replace(n_folds=1, share=share))
        return recipe if estimator.n_estimators == "auto" else recipe._replace(most_rounds=int(estimator.n_estimators))

    def _stopping(self) -> Stopping | None:
        estimator, stopping = self._estimator, Stopping(_PATIENCE, _TOLERANCE)
        if self._tunes:
            patience = math.ceil(np.clip(2.5 / self._recipe.candidates[0].learning_rate, 10, 250))
            # Where the target is all but certain, the loss would fall by some share for ever.
            floor = 0.05 / len(self._given.rows) if self._given.n_classes else 1e-6
            # A robust loss leaves outliers unfitted, and one of them can make up nearly all of it.
            stopping = Stopping(patience, _TUNED_TOLERANCE, floor, self._loss.formula in (QUANTILE, HUBER))
        if estimator.tol != "auto":
            stopping = Stopping(stopping.patience, float(estimator.tol))
        return stopping._replace(patience=int(estimator.n_iter_no_change or stopping.patience)) if self._stops else None

    def _read_rows(self, holds_rows_out: bool) -> tuple[Schema, TrainingSet, TrainingSet | None]:
        given, rows, validation = self._given, self._given.rows, None
        if holds_rows_out:
            share = self._recipe.folds.share
            is_held = validation_folds(self._is_spare, self._groups, self._labels, 1, share, given.seed) == 0
            rows, held = rows[~is_held], rows[is_held]
        schema, training = self._estimator._training_set(given, rows)
        self._loss.check(training.targets, "y")
        if holds_rows_out:
            validation = select_rows(
                training.table, schema.n_codes, held, given.targets, given.weights, given.n_classes
            )
            validation = validation._replace(initial=pick(self._initial, held), groups=pick(given.groups, held))
        elif self._extra.X is not None:
            validation = self._read_validation(schema)
        if validation:
            self._loss.check(validation.targets, "the validation target")
        return schema, training._replace(initial=pick(self._initial, rows)), validation

    def _read_validation(self, schema: Schema) -> TrainingSet:
        given, extra = self._given, self._extra
        table = schema.encode(open_table(extra.X, "X_val"), type(self._estimator).__name__)
        targets = read_truth(extra.y, given.classes, table.n_rows, "y_val")
        weights = read_weights(extra.sample_weight, "sample_weight_val", table.n_rows)
        weights = weigh_classes(weights, given.class_factors, targets)
        rows = weighted_rows(table.n_rows, weights)
        initial = read_initial(extra.init_score, "init_score_val", table.n_rows, self._loss.n_outputs)
        return select_rows(table, schema.n_codes, rows, targets, weights, given.n_classes)._replace(
            initial=pick(initial, rows)
        )

    def _rules(self, training: TrainingSet, schema: Schema, settings: Settings) -> Rules:
        estimator, n_rows = self._estimator, len(training.rows)
        min_leaf_rows, max_depth = count_of(settings.min_samples_leaf, n_rows), int(estimator.max_depth or n_rows)
        is_from_recipe = estimator.l2_regularization == "auto" and not self._earlier
        l2_unit = training.usual_weight * self._loss.usual_hessian(training.targets) if is_from_recipe else 1
        most_leaves = min(settings.max_leaf_nodes or n_rows, max(1, n_rows // min_leaf_rows), 1 << min(max_depth, 40))
        return Rules(
            max_leaves=int(most_leaves),
            max_depth=max_depth,
            max_features=count_features(settings.max_features, len(schema.columns)),
            min_leaf_rows=min(min_leaf_rows, n_rows),
            min_leaf_hessian=float(estimator.min_child_weight),
            min_gain=float(estimator.min_split_gain),
            l2=float(settings.l2_regularization) * l2_unit,
            subsample=float(estimator.subsample),
            learning_rate=float(settings.learning_rate),
            max_value=self._loss.max_leaf_value,
            monotone=read_directions(estimator.monotonic_cst, schema, training.n_classes),
            random_cuts=settings.splitter == "random",
            l1=float(estimator.l1_regularization),
            interactions=read_interactions(estimator.interaction_cst, schema),
            min_rows_to_split=count_of(estimator.min_samples_split, n_rows),
        )

    def run(self, progress: Progress, watcher: Watcher | None = None) -> Fitted:
        estimator, given, recipe = self._estimator, self._given, self._recipe
        needs_rows = self._stops and self._extra.X is None and estimator.early_stopping != "oob"
        is_in_folds = self._n_members > 1 or (needs_rows and self._tunes)
        schema, training, validation = self._read_rows(needs_rows and not is_in_folds)
        candidates = [self._rules(training, schema, settings) for settings in recipe.candidates]
        metric = make_metric(estimator.scoring, given.classes)

        def watch(done: Round, model: Callable[[], Model]) -> bool:
            def so_far() -> Fitted:
                return Fitted(schema, (made := model()), given.classes, given.seed, _describe_rounds(made, done.number))

            return watcher is not None and watcher(done, so_far)

        n_rounds = recipe.most_rounds - self._n_earlier
        schedule = Schedule(n_rounds, self._stopping(), metric, progress.show, watch if watcher else None)
        boosting = Boosting(
            training, self._loss, int(recipe.candidates[0].max_bins), given.seed, estimator.n_jobs, self._earlier
        )
        if self._n_members > 1:
            boosted = fit_committee_further(boosting, candidates[0], schedule, self._n_members, self._is_spare)
        elif is_in_folds:
            boosted = fit_on_all_rows(boosting, candidates, schedule, recipe.folds, self._is_spare)
        else:
            boosted = fit_beside(boosting, candidates, schedule, validation)
        attributes = self._describe_settings(boosted) | self._describe_curves(boosted)
        attributes |= given.fingerprints(training.table)
        chosen = next(each for each, rules in zip(recipe.candidates, candidates, strict=True) if rules is boosted.rules)
        attributes |= {
            "_most_leaves": chosen.max_leaf_nodes,
            "_habits": list(boosted.habits),
            "_had_init_score": self._initial is not None,
        }
        if needs_rows or is_in_folds:
            boosted, of_held_rows = self._judge_held_rows(boosted)
            attributes |= of_held_rows
        return Fitted(schema, boosted.model, given.classes, given.seed, attributes, (), self._calibrate(boosted))

    def _judge_held_rows(self, boosted: Boosted) -> tuple[Boosted, dict[str, Any]]:
        """They say nothing about new rows unless all the earlier rounds held them out too."""
        assert boosted.held is not None
        given, held = self._given, fingerprint(None, boosted.held.rows, True)
        if given.earlier and not (given.is_same_data and given.earlier.attributes.get("_held") == held):
            return boosted._replace(held=None), {}
        return boosted, self._describe_held_rows(boosted) | ({} if boosted.is_refit else {"_held": held})

    def _calibrate(self, boosted: Boosted) -> Calibration | None:
        held, predictions = boosted.held, boosted.held_predictions
        if held is None or predictions is None:
            return None
        if held.n_classes:
            return calibrate_sets(held.targets, predictions)
        return calibrate_with_noise(
            held, predictions.mean(axis=1), predictions[:, :0], by_boosting, self._given.seed, self._estimator.n_jobs
        )

    def _describe_settings(self, boosted: Boosted) -> dict[str, Any]:
        rules = boosted.rules
        return {
            "learning_rate_": rules.learning_rate,
            "max_leaf_nodes_": rules.max_leaves,
            "l2_regularization_": rules.l2,
            "max_bins_": int(self._recipe.candidates[0].max_bins),
            "max_features_": rules.max_features,
            "min_samples_leaf_": rules.min_leaf_rows,
            "splitter_": "random" if rules.random_cuts else "best",
            **_describe_rounds(boosted.model, boosted.n_rounds),
        }

    def _describe_curves(self, boosted: Boosted) -> dict[str, Any]:
        curves, is_function = boosted.curves, callable(self._estimator.loss)
        kept = slice(1, boosted.n_rounds - self._n_earlier + 1)
        if is_function:
            curves["train"] = curves["train"][:0]  # a function gives no values, only gradients
        has_metric = len(curves["train metric"]) > 0
        rated = {rows: curves[f"{rows} metric"] if has_metric else -curves[rows] for rows in ("train", "validation")}
        attributes: dict[str, Any] = {
            "train_score_": curves["train"][kept],
            "validation_score_": rated["validation"],
            "curves_": {rows: curve[1:] for rows, curve in rated.items() if len(curve)},
        }
        if boosted.rules.subsample < 1 and not is_function:
            attributes["oob_improvement_"], attributes["oob_scores_"] = (
                curves["improvement"][kept],
                curves["left out"][kept],
            )
        if earlier := self._given.earlier:
            starts = {name: curve[0] for name, curve in (rated | {"loss": curves["train"]}).items() if len(curve)}
            attributes = join_curves(earlier, attributes, starts)
        if "oob_scores_" in attributes:
            attributes["oob_score_"] = float(attributes["oob_scores_"][-1])
        return attributes

    def _describe_held_rows(self, boosted: Boosted) -> dict[str, Floats]:
        assert boosted.held is not None and boosted.held_predictions is not None
        by_row = np.full((self._given.source.n_rows, boosted.model.width), np.nan)
        by_row[boosted.held.rows] = boosted.held_predictions
        return (
            {"oob_decision_function_": by_row} if self._given.n_classes else {"oob_prediction_": flatten_lone(by_row)}
        )
