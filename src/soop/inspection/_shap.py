"""SHAP values of the models that are sums of trees."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from soop._data.source import Source, open_table
from soop._drawing.style import chart
from soop._estimators.bagging import BaggingEnsemble
from soop._estimators.base import Classifier, Estimator, Floats, flatten_lone
from soop._estimators.members import codes_of
from soop._estimators.parameters import check_argument, integer
from soop._estimators.voting import Voting
from soop._explain.shapley import shapley_values
from soop.inspection._results import Result
from soop.inspection._shap_charts import draw_row, draw_summary
from soop.inspection._subjects import (
    Feature,
    fitted_state,
    output_names,
    output_position,
    read_features,
    row_position,
    sum_of_trees,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_REMEDY = "Use soop.inspection.permutation_importance or partial_dependence, which take any model."
_SCALES = {"logistic": "log-odds", "double logistic": "margin", "softmax": "score", "double softmax": "score"}


@dataclass(frozen=True, repr=False, eq=False)
class ShapValues(Result):
    """`values.sum(axis=1) + base_values` is each row's raw prediction."""

    values: Floats  # of shape (rows, columns), or (rows, columns, outputs)
    base_values: Floats  # of shape (rows,), or (rows, outputs); the same in every row
    outputs: list[Any]  # the classes, quantiles, targets or (target, class) pairs that are explained
    scale: str  # what the raw prediction is, such as "log-odds"
    _features: list[Feature]

    @property
    def columns(self) -> list[str]:
        """The names of the columns, in the order of the fit."""
        return [feature.name for feature in self._features]

    @property
    def importances(self) -> Floats:
        """Each column's mean absolute value, over the rows and the outputs."""
        return np.abs(np.atleast_3d(self.values)).mean(axis=(0, 2))

    def _title(self) -> str:
        return f"SHAP values of {len(self.values):,} row{'s' * (len(self.values) > 1)} ({self.scale})"

    def _columns(self) -> dict[str, Any]:
        if self.values.ndim == 2:
            return dict(zip(self.columns, self.values.T, strict=True))
        names = (f"{column}: {output}" for column in self.columns for output in self.outputs)
        return dict(zip(names, self.values.reshape(len(self.values), -1).T, strict=True))

    def _shown(self) -> dict[str, Any]:
        importances = self.importances
        order = np.argsort(-importances, kind="stable")
        return {"column": [self._features[column].name for column in order], "mean |value|": importances[order]}

    def to_shap(self) -> Any:
        """The result as a `shap.Explanation`, for the plots of the shap package, which you install yourself."""
        import shap

        data = np.column_stack([feature.numbers for feature in self._features])
        shown = data.astype(object)
        for column, feature in enumerate(self._features):
            if feature.kind != "number":
                shown[:, column] = feature.texts()
        names = [str(output) for output in self.outputs] if self.values.ndim == 3 else None
        return shap.Explanation(
            self.values, self.base_values, data, shown, feature_names=self.columns, output_names=names
        )

    @chart
    def plot(
        self, ax: "Axes | None" = None, *, row: int | None = None, output: Any = None, max_columns: int = 12
    ) -> "Axes":
        """A dot for each row and column or, given the position of a `row`, the steps to its prediction.

        `output` is a class or a quantile. By default it is the second of two; among more, the row's highest, or the
        one that the columns move most.
        """
        check_argument("max_columns", max_columns, integer(1))
        values, bases = np.atleast_3d(self.values), np.atleast_1d(self.base_values[0])
        row = None if row is None else row_position(row, len(values))
        if output is not None:
            chosen = output_position(output, self.outputs)
        elif len(bases) <= 2:
            chosen = len(bases) - 1
        else:
            chosen = int(np.argmax(np.abs(values).sum(axis=(0, 1)) if row is None else values[row].sum(axis=0) + bases))
        scale = f"{self.scale} of {self.outputs[chosen]}" if self.outputs else self.scale
        if row is None:
            return draw_summary(ax, values[:, :, chosen], self._features, scale, max_columns)
        features = [feature.at([row]) for feature in self._features]
        return draw_row(ax, values[row, :, chosen], bases[chosen], features, scale, max_columns)


def _explain(model: Any, X: Any, source: Source, title: str, is_member: bool = False) -> tuple[Floats, Floats]:
    """Values of shape (rows, columns, outputs), and the outputs' bases. `source` is X, opened."""
    if not isinstance(model, Estimator):
        raise TypeError(f"shap_values needs soop's own trees, but {title} is a {type(model).__name__}. {_REMEDY}")
    fitted, trees = model._fitted, sum_of_trees(model)
    if trees is None:
        is_mean = fitted.classes is None or getattr(model, "voting", "") == "soft"
        if is_mean and isinstance(model, Voting | BaggingEnsemble):
            return _explain_mean(model, X, title)
        raise TypeError(f"shap_values needs a sum of trees, which {title} is not. {_REMEDY}")
    if is_member and trees.link not in ("identity", "complement"):
        raise TypeError(
            f"shap_values needs a sum of trees, but {title} passes its sum through a {trees.link} link before "
            f"it is averaged. Explain that member alone. {_REMEDY}"
        )
    values, bases = shapley_values(trees, fitted.schema.encode(source, type(model).__name__), model.n_jobs)
    if trees.link == "complement":
        return np.concatenate([-values, values], axis=2), np.append(1 - bases, bases)
    return values, bases


def _explain_mean(model: Voting | BaggingEnsemble, X: Any, title: str) -> tuple[Floats, Floats]:
    """Shapley values are linear, so those of a mean are the mean of its members'."""
    schema, classes, members = model._fitted.schema, model._fitted.classes, model._fitted.members
    X, n_columns = model._in_fit_order(X), len(schema.columns)
    says = model._says() if isinstance(model, Voting) else np.ones(len(members))
    bases = np.zeros(model.n_outputs_ if classes is None else len(classes))
    values = np.zeros((open_table(X).n_rows, n_columns, len(bases)))
    for number in np.flatnonzero(says).tolist():
        member, say, columns, own = members[number], says[number] / says.sum(), np.arange(n_columns), X
        member = member.estimator if isinstance(member, FrozenEstimator) else member
        if isinstance(model, BaggingEnsemble):
            columns, own = model._columns_of(number), model._table_of(number, X)
        source = open_table(own)
        part, own_bases = _explain(member, own, source, f"member {model._title_of(number)} of {title}", is_member=True)
        # A frozen member may have been fitted on fewer columns or classes.
        columns = columns[member._fitted.schema.find_columns(source, title)]
        outputs = np.arange(len(bases)) if classes is None else codes_of(member.classes_, classes)
        for column, credits in zip(columns, part.swapaxes(0, 1), strict=True):
            values[:, column, outputs] += say * credits
        bases[outputs] += say * own_bases
    return values, bases


def shap_values(model: Any, X: Any) -> ShapValues:
    """What each column adds to each row's raw prediction, by exact path-dependent TreeSHAP.

    The raw prediction is `predict_proba` for trees, forests, bagging and votes, and `decision_function` for boosted
    classifiers. For regressors it is `predict`, before any logarithmic link is undone or quantiles are sorted.
    """
    fitted, name = fitted_state(model, "shap_values", takes_several=True), type(model).__name__
    source = open_table(X)
    if source.sparse and not source.sparse.can_be_dense:
        raise ValueError(
            f"shap_values gives a number for each cell, and the sparse X has {source.n_rows:,} × {source.n_columns:,}. "
            "Pass fewer rows at a time."
        )
    if source.matrix is None:  # columns are read for the trees, and again for the charts
        source = source._replace(read=functools.cache(source.read))
    values, bases = _explain(model, X, source, f"this {name}")
    link = fitted.model.link if fitted.model else "identity"
    features = read_features(fitted.schema, source, range(values.shape[1]), name)
    if not isinstance(model, Classifier):
        scale = "log of the prediction" if link == "exponential" else "prediction"
    else:
        scale = _SCALES.get(link, "probability")
    return ShapValues(
        values[:, :, 0] if len(bases) == 1 else values,
        flatten_lone(np.tile(bases, (len(values), 1))),
        output_names(model, len(bases)),
        scale,
        features,
    )
