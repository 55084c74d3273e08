"""What forests and bagging share: members on random rows and columns, and out-of-bag estimates."""

import functools
import numbers
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import r2_score

from soop._data.limits import LIMITS
from soop._data.schema import Schema
from soop._estimators.base import Estimator, Fitted, Floats, Given
from soop._estimators.tree import DecisionTree, deep_rules
from soop._fit.forest import fit_forest, predict_out_of_bag
from soop._fit.progress import Progress
from soop._formats.checks import require
from soop._formats.documents import read_array
from soop._grow.bags import MOST_DRAWS_A_ROW, Bagging, bag_counts


def count_draws(wanted: float | None, total: int, with_replacement: bool, parameter: str) -> int:
    """A number of rows or columns to draw, given as a count, as a share of `total`, or as None for all."""
    count = int(wanted) if isinstance(wanted, numbers.Integral) else max(1, int((wanted or 1.0) * total))
    most = total * (MOST_DRAWS_A_ROW if with_replacement else 1)
    if count > most:
        how = "with" if with_replacement else "without"
        raise ValueError(f"{parameter} is {count} out of {total}, but {how} replacement it may be at most {most}.")
    return count


class Bagged(Estimator):
    _attribute_names = (
        "max_features_",
        "oob_score_",
        "oob_prediction_",
        "oob_decision_function_",
        "estimators_oob_errors_",
        "_bags",
    )
    n_estimators: int
    bootstrap: bool
    max_samples: float | None
    oob_score: bool | Callable[..., float]

    def _tree(self) -> DecisionTree:
        """An unfitted tree with the members' parameters."""
        raise NotImplementedError

    def _fit_trees(self, given: Given, bagging: Bagging, progress: Progress) -> Fitted:
        tree = self._tree()
        schema, training = tree._training_set(given, given.rows)
        rules = deep_rules(tree, training, bagging.n_column_draws)._replace(
            hard_votes=getattr(self, "voting", "soft") == "hard",
            balance_classes=getattr(self, "class_weight", None) == "balanced_subsample",
            exact=False,
        )
        model = fit_forest(training, bagging, rules, int(self.n_estimators), self.n_jobs, progress)
        attributes = {"max_features_": rules.max_features} | self._note_bags(given, bagging)
        if self.oob_score:
            attributes |= self._score(given, *predict_out_of_bag(model, training, bagging, self.n_jobs))
        return Fitted(schema, model, given.classes, given.seed, attributes)

    def _note_bags(self, given: Given, bagging: Bagging) -> dict[str, Any]:
        rows = given.rows if bagging.n_rows < given.source.n_rows else None
        return {"_bags": {"bagging": bagging._asdict(), "rows": rows}}

    def _score(self, given: Given, predictions: Floats, errors: Floats) -> dict[str, Any]:
        rows = given.rows
        scored = rows[~np.isnan(predictions[rows, 0])]
        if len(scored) < len(rows):
            warnings.warn(
                f"{len(rows) - len(scored)} of {len(rows)} rows were in every member's sample, so they have no "
                "out-of-bag prediction and are not scored. Raise n_estimators to score them.",
                stacklevel=4,
            )
        truth, metric = given.targets[scored], self.oob_score if callable(self.oob_score) else None
        if not len(scored):
            score = np.nan
        elif given.classes is None:
            score = (metric or r2_score)(truth, predictions[scored, 0])
        else:
            winners = predictions[scored].argmax(axis=1)
            score = metric(given.classes[truth], given.classes[winners]) if metric else np.mean(truth == winners)
        by_row = {"oob_decision_function_": predictions} if given.n_classes else {"oob_prediction_": predictions[:, 0]}
        return by_row | {"oob_score_": float(score), "estimators_oob_errors_": errors}

    def _check_loaded(self, fitted: Fitted) -> None:
        bags = fitted.attributes["_bags"]
        bagging = Bagging(**bags["bagging"])
        require([type(value) for value in bagging] == list(Bagging.__annotations__.values()), "the bags are unclear")
        require(fitted.model is None or fitted.attributes["max_features_"] > 0, "the trees have no columns")
        require(0 <= bagging.seed < 2**63 and bagging.n_columns == len(fitted.schema.columns), "the bags are wrong")
        # A table that only the members can read has no columns, and draws none.
        columns = (bagging.n_columns, bagging.n_column_draws)
        for total, n_draws in ((bagging.n_rows, bagging.n_draws), columns if any(columns) else (1, 1)):
            require(
                0 < total <= LIMITS["rows"] and 0 < n_draws <= MOST_DRAWS_A_ROW * total, "the bags' sizes are wrong"
            )
        require(
            bags["rows"] is None or len(read_array(bags["rows"], np.uint32)) == bagging.n_rows,
            "the bags' rows are wrong",
        )

    def _rows_of(self, member: int) -> NDArray[np.intp]:
        bags = self._fitted.attributes["_bags"]
        counts = bag_counts(Bagging(**bags["bagging"]), member)[0]
        return np.repeat(np.arange(len(counts)) if bags["rows"] is None else bags["rows"].astype(np.intp), counts)

    def _columns_of(self, member: int) -> NDArray[np.intp]:
        # Drawing no rows leaves the columns as they are.
        bagging = Bagging(**self._fitted.attributes["_bags"]["bagging"])._replace(n_rows=0, n_draws=0)
        counts = bag_counts(bagging, member)[1]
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
        attributes = {"max_features_": fitted.attributes["max_features_"]}
        return self._tree()._adopt(fitted._replace(schema=schema, model=model, attributes=attributes))

    @property
    def estimators_samples_(self) -> list[NDArray[np.intp]]:
        """For each member, the rows that it drew, in order and with repeats."""
        return [self._rows_of(member) for member in range(self._n_members)]
