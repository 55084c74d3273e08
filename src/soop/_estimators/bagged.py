"""What forests and bagging share: members on random rows and columns, out-of-bag estimates and intervals."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soop._data.schema import Schema
from soop._data.table import Rows
from soop._estimators.bag_options import are_alike, check_bags, describe_bags, read_bags
from soop._estimators.base import Classifier, Floats, TakesGroups
from soop._estimators.listing import ListsMembers
from soop._estimators.state import MIXED, Fitted, Given
from soop._estimators.tree import DecisionTree, deep_rules, impurity_scale, member_attributes
from soop._explain.conformal import Calibration, calibrate_sets, sample_places
from soop._explain.draws import spreads
from soop._explain.noise import by_forest, calibrate_with_noise
from soop._fit.forest import fit_forest, fit_until_level, new_out_of_bag
from soop._fit.out_of_bag import OutOfBag
from soop._fit.progress import Progress
from soop._fit.training_set import TrainingSet, unit_for
from soop._formats.checks import require
from soop._formats.documents import read_array
from soop._grow.bags import Bagging, bag_counts, column_counts
from soop._grow.deep.state import Rules

TREES_WITHOUT_BAGS = 200
_BAGS_UNKNOWN = (
    "warm_start added members on other data or with other bags, so it is unknown which rows each one left out."
)


def range_of(given: Given) -> Floats:
    targets = given.targets[given.rows]
    if given.earlier:
        targets = np.append(targets, given.earlier.attributes["_range"])
    return np.array([targets.min(), targets.max()], np.float64)


def _explained_share(truth: Floats, predicted: Floats) -> float:
    """R², without the checks that make scikit-learn's take longer than a small forest."""
    total, left = np.square(truth - truth.mean()).sum(), np.square(truth - predicted).sum()
    return 1 - left / total if total else float(left == 0)


class Bagged(ListsMembers, TakesGroups):
    _attribute_names = (
        "n_estimators_",
        "max_features_",
        "min_samples_leaf_",
        "oob_score_",
        "oob_prediction_",
        "oob_decision_function_",
        "oob_curve_",
        "estimators_oob_errors_",
        "_bags",
        "_probe",
        "_range",
        "_gain_unit",
    )
    _has_spread = True
    _how_to_calibrate = "Fit it with bootstrap=True, out-of-bag results on and more members"
    n_estimators: int | str
    bootstrap: bool | str
    max_samples: float | None
    oob_score: bool | str | Callable[..., float]

    def _tree(self) -> DecisionTree:
        """An unfitted tree with the members' parameters."""
        raise NotImplementedError

    def _rules(self, tree: DecisionTree, schema: Schema, training: TrainingSet, bagging: Bagging) -> Rules:
        return deep_rules(tree, schema, training, bagging.n_column_draws)._replace(
            hard_votes=getattr(self, "voting", "soft") == "hard",
            balance_classes=getattr(self, "class_weight", None) == "balanced_subsample",
            exact=False,
            keeps_strays=True,
        )

    def _scores_out_of_bag(self, given: Given, bagging: Bagging) -> bool:
        if self.oob_score and self.oob_score != "auto" and not bagging.leaves_rows_out:
            raise ValueError("oob_score needs bootstrap=True: otherwise every member trains on every row.")
        is_mixed = given.earlier is not None and not given.is_same_data
        if self.oob_score and self.oob_score != "auto" and is_mixed:
            warnings.warn(f"There are no out-of-bag results. {_BAGS_UNKNOWN} Score held-out rows.", stacklevel=4)
        return bool(self.oob_score) and bagging.leaves_rows_out and not is_mixed

    def _resume(self, given: Given, bagging: Bagging) -> tuple[Given, int]:
        """For a warm start: `given`, whose data is the same only in the same bags, and the members to end with."""
        assert given.earlier is not None
        bags, n_present = given.earlier.attributes["_bags"], self._n_members
        if any(
            getattr(bagging, name) != bags["bagging"][name] for name in ("n_column_draws", "columns_with_replacement")
        ):
            raise ValueError("warm_start cannot change max_features or bootstrap_features in bagging. Set them back.")
        is_same = given.is_same_data and are_alike(describe_bags(bagging, given), bags)
        return given._replace(is_same_data=is_same), n_present + self._count_to_add(n_present)

    def _fit_trees(self, given: Given, bagging: Bagging, progress: Progress) -> Fitted:
        earlier, n_trees = given.earlier, TREES_WITHOUT_BAGS if self.n_estimators == "auto" else int(self.n_estimators)
        if earlier:
            given, n_trees = self._resume(given, bagging)
            if n_trees == self._n_members and not given.is_same_data:
                return earlier
        is_scored, tree = self._scores_out_of_bag(given, bagging), self._tree()
        schema, training = tree._training_set(given)
        rules = self._rules(tree, schema, training, bagging)
        if self.n_estimators == "auto" and bagging.leaves_rows_out and not earlier:
            model, out_of_bag = fit_until_level(training, bagging, rules, self.n_jobs, progress)
        else:
            model = fit_forest(
                training, bagging, rules, n_trees, self.n_jobs, progress, earlier.model if earlier else None
            )
            if is_scored:
                out_of_bag = new_out_of_bag(training, bagging)
                out_of_bag.add_trees(model, training.table, self.n_jobs)
        attributes = {
            "n_estimators_": model.n_trees,
            "max_features_": rules.max_features,
            "min_samples_leaf_": rules.min_leaf_rows,
            "_bags": describe_bags(bagging, given),
            **given.fingerprints(training.table),
            "_range": range_of(given),
            **impurity_scale(training, rules),
        }
        fitted = Fitted(schema, model, given.classes, given.seed, attributes, several=given.several)
        calibrate = functools.partial(
            calibrate_with_noise, training, learn=by_forest, seed=given.seed, n_jobs=self.n_jobs
        )
        return self._with_scores(fitted, given, out_of_bag, calibrate) if is_scored else fitted

    def _with_scores(
        self,
        fitted: Fitted,
        given: Given,
        out_of_bag: OutOfBag,
        calibrate: Callable[[Floats, Floats], Calibration | None],
    ) -> Fitted:
        """`calibrate` takes a regressor's predictions and spreads for the rows of positive weight."""
        predictions, rows = out_of_bag.predictions(), given.rows
        of_rows, targets = (each if len(rows) == len(each) else each[rows] for each in (predictions, given.targets))
        attributes = dict(zip(("estimators_oob_errors_", "oob_curve_"), out_of_bag.errors(), strict=True))
        calibration: Calibration | None
        if several := given.several:
            name = "oob_decision_function_" if several.classes else "oob_prediction_"
            attributes[name] = several.stack(predictions).swapaxes(1, 2) if several.classes else predictions
            calibration = None
        elif given.n_classes:
            attributes["oob_decision_function_"], calibration = predictions, calibrate_sets(targets, of_rows)
        else:
            attributes["oob_prediction_"] = predictions[:, 0]
            calibration, levels = calibrate(of_rows[:, 0], out_of_bag.spreads()[:, None]), out_of_bag.levels()
            calibration = calibration and calibration._replace(levels=np.sort(levels[sample_places(levels > 0)]))
        score = {"oob_score_": self._score(given, targets, of_rows, out_of_bag.unit)}
        return fitted._replace(attributes=fitted.attributes | attributes | score, calibration=calibration)

    def _score(self, given: Given, targets: NDArray[Any], predictions: Floats, unit: float) -> float:
        scored = ~np.isnan(predictions[:, 0])
        if not scored.all() and self.oob_score != "auto":
            warnings.warn(
                f"{np.count_nonzero(~scored)} of {len(scored)} rows were in every member's sample, so they have no "
                "out-of-bag prediction and are not scored. Raise n_estimators to score them.",
                stacklevel=5,
            )
        if not scored.any():
            return np.nan
        classes, several, truth, predictions = given.classes, given.several, targets[scored], predictions[scored]
        found: NDArray[Any] = predictions[:, 0] if classes is None else predictions.argmax(axis=1)
        if several:
            truth, found = several.verdicts(truth), several.verdicts(predictions)
        if callable(self.oob_score):
            return float(self.oob_score(*(each if classes is None else classes[each] for each in (truth, found))))
        truth, found = truth.reshape(len(truth), -1), found.reshape(len(truth), -1)
        if isinstance(self, Classifier):
            return float(np.mean((truth == found).all(axis=1)))
        return float(np.mean([*map(_explained_share, truth.T / unit, found.T / unit)]))

    def _spreads(self, X: Any) -> Floats:
        return spreads(*self._read(X), self._unit, self.n_jobs)[:, None]

    def _check_loaded(self, fitted: Fitted) -> None:
        attributes = fitted.attributes
        check_bags(attributes["_bags"], len(fitted.schema.columns))
        require(fitted.model is None or attributes["max_features_"] > 0, "the trees have no columns")
        lowest, highest = read_array(attributes["_range"], np.float64)
        require(-np.inf < lowest <= highest < np.inf, "the targets' range is wrong")

    @property
    def _unit(self) -> float:
        return unit_for(self._fitted.attributes["_range"])

    @property
    def _knows_bags(self) -> bool:
        return MIXED not in self._fitted.attributes

    @property
    def _bags(self) -> tuple[Bagging, Rows]:
        if not self._knows_bags:
            raise AttributeError(_BAGS_UNKNOWN)
        return read_bags(self._fitted.attributes["_bags"])

    def _out_of_bag(self, member: int, n_rows: int) -> NDArray[np.bool_]:
        """Which rows of the training table have a positive weight and were not drawn."""
        (bagging, rows), is_out = self._bags, np.zeros(n_rows, bool)
        is_out[slice(None) if len(rows) == n_rows else rows] = bag_counts(bagging, member)[0] == 0
        return is_out

    def _columns_of(self, member: int) -> NDArray[np.intp]:
        counts = column_counts(Bagging(**self._fitted.attributes["_bags"]["bagging"]), member)
        # Named columns cannot repeat.
        return np.flatnonzero(counts) if self._fitted.schema.names else np.repeat(np.arange(len(counts)), counts)

    @property
    def _n_members(self) -> int:
        return len(self._fitted.members) or self._model.n_trees

    @functools.cached_property
    def estimators_(self) -> list[Any]:
        """Each member as a model of its own. It takes the columns that it drew, and predicts the user's labels."""
        return list(self._fitted.members) or [self._member(number) for number in range(self._n_members)]

    def _member(self, number: int) -> DecisionTree:
        fitted, columns = self._fitted, self._columns_of(number)
        schema, model = fitted.schema, self._model.part(number, number + 1)
        if not np.array_equal(columns, np.arange(len(schema.columns))):
            names = schema.names and [schema.names[column] for column in columns]
            schema, model = Schema(names, [schema.columns[column] for column in columns]), model.on_columns(columns)
        attributes = member_attributes(fitted, fitted.attributes["max_features_"])
        return self.estimator_._adopt(
            Fitted(schema, model, fitted.classes, fitted.seed, attributes, several=fitted.several)
        )

    @property
    def estimators_samples_(self) -> list[NDArray[np.intp]]:
        """For each member, the rows that it drew, in order and with repeats."""
        bagging, rows = self._bags
        return [np.repeat(rows.astype(np.intp), bag_counts(bagging, member)[0]) for member in range(self._n_members)]
