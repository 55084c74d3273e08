"""Every parameter's meaning and allowed values, once. Checks and docstrings are made from this table."""

import inspect
import math
import numbers
import textwrap
from collections.abc import Callable, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np

from soop._estimators.equivalents import advice_on_value, naming_equivalents
from soop._grow.bags import MOST_DRAWS_A_ROW

Class = TypeVar("Class", bound=type)


class Form(NamedTuple):
    """One kind of value that a parameter may take."""

    description: str
    admits: Callable[[Any], Any]


def _is_number(value: Any, kind: type) -> bool:
    return isinstance(value, kind) and not isinstance(value, bool)


def integer(lowest: int, highest: int = 2**62) -> Form:
    words = f"an int of at least {lowest}" if highest == 2**62 else f"an int from {lowest} to {highest}"
    return Form(words, lambda value: _is_number(value, numbers.Integral) and lowest <= value <= highest)


def real(interval: str, kind: type = numbers.Real) -> Form:
    """`interval` is written as in "(0, 1]"."""
    lowest, highest = map(float, interval[1:-1].split(","))
    ends = [end for end, bracket in ((lowest, interval[0]), (highest, interval[-1])) if bracket in "[]"]
    return Form(
        f"a float in {interval}", lambda value: _is_number(value, kind) and (lowest < value < highest or value in ends)
    )


def share(interval: str) -> Form:
    """A float that stands for a part of something, where an int would stand for a count."""
    form = real(interval)
    return form._replace(admits=lambda value: form.admits(value) and not isinstance(value, numbers.Integral))


def one_of(*names: str) -> Form:
    return Form(", ".join(map(repr, names)), lambda value: isinstance(value, str) and value in names)


AUTO = one_of("auto")
NONE = Form("None", lambda value: value is None)
BOOLEAN = Form("a bool", lambda value: isinstance(value, bool | np.bool_))
MAPPING = Form("a dict", lambda value: isinstance(value, Mapping))
SEQUENCE = Form("a list", lambda value: np.iterable(value) and not isinstance(value, str | Mapping))
DICTS = Form("a list of dicts", lambda value: isinstance(value, list | tuple) and all(map(MAPPING.admits, value)))
ESTIMATOR = Form("an estimator", lambda value: hasattr(value, "fit") and not isinstance(value, type))
CALLABLE = Form("a function", callable)
GENERATOR = Form("a NumPy generator", lambda value: isinstance(value, np.random.RandomState | np.random.Generator))
NONZERO = Form("an int other than 0", lambda value: _is_number(value, numbers.Integral) and value != 0)


class Parameter:
    def __init__(self, meaning: str, *forms: Form) -> None:
        self.meaning, self.forms = meaning, forms

    def admits(self, value: Any) -> bool:
        return any(form.admits(value) for form in self.forms)

    def narrowed(self, *forms: Form) -> "Parameter":
        return Parameter(self.meaning, *forms)

    def or_auto(self, rule: str) -> "Parameter":
        return Parameter(f"{self.meaning} 'auto' {rule}", AUTO, *self.forms)

    @property
    def choices(self) -> str:
        *others, last = (form.description for form in self.forms)
        return f"{', '.join(others)} or {last}" if others else last


PARAMETERS = {
    "alpha": Parameter(
        "The share of residuals that the Huber loss treats as inliers; also the default `quantile`.", real("(0, 1)")
    ),
    "bootstrap": Parameter("Whether each member draws its rows with replacement.", BOOLEAN),
    "bootstrap_features": Parameter("Whether each member draws its columns with replacement.", BOOLEAN),
    "categorical_features": Parameter(
        "Names, positions or a mask of columns whose numbers are codes for categories. Text and categorical "
        "dtypes need no mention.",
        SEQUENCE,
        one_of("from_dtype"),
        NONE,
    ),
    "ccp_alpha": Parameter(
        "The impurity that each leaf must be worth. Branches that are not worth it are pruned after growth.",
        real("[0, inf)"),
    ),
    "class_weight": Parameter(
        "A factor for the rows of each label. 'balanced' gives all classes the same total weight.",
        MAPPING,
        one_of("balanced"),
        NONE,
    ),
    "criterion": Parameter("The impurity that splits reduce.", one_of("squared_error", "friedman_mse")),
    "cv": Parameter(
        "The folds that members without out-of-bag predictions are refitted on: a number (None means 5, or as "
        "many as there are groups if fewer), a splitter or a list of splits. A splitter or a list applies to every "
        "member. 'prefit' takes the members as fitted.",
        integer(2),
        Form("a splitter", lambda value: hasattr(value, "get_n_splits")),
        SEQUENCE,
        one_of("prefit"),
        NONE,
    ),
    "early_stopping": Parameter(
        "Whether to stop when validation rows show no progress. 'auto' does if there is `n_iter_no_change` or X_val, "
        "or if `n_estimators` is 'auto'; "
        "'oob' goes by the rows that `subsample` leaves out of each round instead.",
        BOOLEAN,
        one_of("auto", "oob"),
    ),
    "estimator": Parameter("The model that each member is a copy of; None means a soop tree.", ESTIMATOR, NONE),
    "estimators": Parameter("Pairs of a name and a model, which may be a FrozenEstimator, or 'drop'.", SEQUENCE),
    "final_estimator": Parameter(
        "The model that learns from the members' predictions; None means a logistic or a linear regression.",
        ESTIMATOR,
        NONE,
    ),
    "flatten_transform": Parameter("Whether `transform` puts the members' probabilities side by side.", BOOLEAN),
    "interaction_cst": Parameter(
        "Sets of columns, by name or position; a branch splits only on columns of one set, and those in no set form "
        "one more. 'pairwise' allows any two columns on a branch, and 'no_interactions' one.",
        SEQUENCE,
        one_of("pairwise", "no_interactions"),
        NONE,
    ),
    "l1_regularization": Parameter(
        "Taken off the size of a leaf's gradient, so that leaves with less have the value 0.", real("[0, inf)")
    ),
    "l2_regularization": Parameter(
        "Added to a leaf's hessian, which shrinks the values of small leaves.", real("[0, inf)")
    ),
    "learning_rate": Parameter("The factor on each tree's values.", real("(0, inf)")),
    "loss": Parameter(
        "What boosting minimises. A function takes the targets and the scores, and returns gradients and hessians.",
        one_of("squared_error"),
    ),
    "max_bins": Parameter("The most bins for a numeric column's values. Gaps get one more.", integer(2, 255)),
    "max_depth": Parameter("The most splits from the root to a leaf.", integer(1), NONE),
    "max_features": Parameter(
        "The number or share of columns that each node draws to choose its split from; None means all.",
        integer(1),
        share("(0, 1]"),
        one_of("sqrt", "log2"),
        NONE,
    ),
    "max_leaf_nodes": Parameter(
        "The most leaves in a tree. The splits that gain most are made first.", integer(2), NONE
    ),
    "max_samples": Parameter(
        "The number or share of rows that each member draws; None means as many as there are.",
        integer(1),
        share(f"(0, {MOST_DRAWS_A_ROW}]"),
        NONE,
    ),
    "min_child_weight": Parameter(
        "The least sum of hessians in a leaf, with the row weights scaled to a mean of 1.", real("[0, inf)")
    ),
    "min_impurity_decrease": Parameter(
        "The least that a split must lower impurity, weighted by its node's share of the tree's weight.",
        real("[0, inf)"),
    ),
    "min_samples_leaf": Parameter("The least number or share of rows in a leaf.", integer(1), share("(0, 1)")),
    "min_samples_split": Parameter("The least number or share of rows that can be split.", integer(2), share("(0, 1]")),
    "min_split_gain": Parameter(
        "What a split must gain, as G²/(H + l2) summed over its sides less that of its node.", real("[0, inf)")
    ),
    "min_weight_fraction_leaf": Parameter("The least share of a tree's weight in a leaf.", real("[0, 0.5]")),
    "monotonic_cst": Parameter(
        "For each column, or by name: 1 if predictions may only rise with it, -1 if only fall, 0 if neither.",
        SEQUENCE,
        MAPPING,
        NONE,
    ),
    "n_estimators": Parameter("The number of members, or of rounds in boosting.", integer(1, 10_000_000)),
    "n_iter_no_change": Parameter(
        "Stop after this many rounds without progress on validation rows, and keep the best round. None means 30, or "
        "2.5 / `learning_rate` if `n_estimators` is 'auto'.",
        integer(1),
        NONE,
    ),
    "n_jobs": Parameter(
        "The most threads. None or -1 means every core that the process may use, -2 all but one. The results do "
        "not depend on it.",
        NONZERO,
        NONE,
    ),
    "ndcg_at": Parameter("How many of the first rows of each query count towards NDCG.", integer(1)),
    "oob_score": Parameter(
        "Whether to score each row by the members that left it out: by accuracy, R², or a function of the true and "
        "predicted targets. 'auto' does if rows are left out.",
        AUTO,
        BOOLEAN,
        CALLABLE,
    ),
    "passthrough": Parameter("Whether the final model also sees the table's own columns.", BOOLEAN),
    "quantile": Parameter(
        "The level of the quantile loss, or several in rising order.", real("(0, 1)"), SEQUENCE, NONE
    ),
    "random_state": Parameter(
        "The seed. None takes one from NumPy's global generator.",
        integer(0, 2**63 - 1)._replace(description="an int of at least 0"),
        GENERATOR,
        NONE,
    ),
    "sampling": Parameter(
        "Whether a member is given the row weights, or rows drawn by those weights. 'auto' resamples in regression "
        "and for a model that takes no weights.",
        one_of("auto", "reweight", "resample"),
    ),
    "scoring": Parameter(
        "A scikit-learn scorer or its name, for `curves_` and early stopping; None means the loss.",
        Form("a str", lambda value: isinstance(value, str)),
        CALLABLE,
        NONE,
    ),
    "splitter": Parameter(
        "Whether a node tries every threshold, or one random cut in each column.", one_of("best", "random")
    ),
    "stack_method": Parameter(
        "What the members are asked for; 'auto' means the first of the others that a member has.",
        one_of("auto", "predict_proba", "decision_function", "predict"),
    ),
    "subsample": Parameter("The chance of each row to take part in each round.", real("(0, 1]")),
    "tol": Parameter(
        "The share of the validation loss that a round must take off to count as progress.", real("[0, 1)")
    ),
    "tweedie_power": Parameter(
        "The power of the mean that the variance follows: 1 is Poisson, 2 is gamma.", real("[1, 2]")
    ),
    "validation_fraction": Parameter(
        "The number or share of rows held out for early stopping, if there is no X_val.", integer(2), share("(0, 1)")
    ),
    "verbose": Parameter(
        "Whether a fit of over two seconds shows a progress bar. None means only in a terminal or a notebook.",
        BOOLEAN,
        integer(0),
        NONE,
    ),
    "voting": Parameter(
        "'soft' averages the members' probabilities; with 'hard' each gives one vote, and probabilities are "
        "shares of the votes.",
        one_of("soft", "hard"),
    ),
    "warm_start": Parameter(
        "Whether `fit` keeps the members that exist and adds more, up to `n_estimators`, instead of starting anew.",
        BOOLEAN,
    ),
    "weights": Parameter("Each member's say; None means equal.", SEQUENCE, NONE),
}


ESTIMATORS: dict[str, Any] = {}
"""The classes that a model file may name."""


def check_argument(name: str, value: Any, *forms: Form, title: str = "") -> None:
    if not (parameter := Parameter(name, *forms)).admits(value):
        remedy = advice_on_value(name, value, parameter.admits)
        raise ValueError(f"{title or name} must be {parameter.choices}, not {value!r}. {remedy}".strip())


def check_parameters(estimator: Any) -> None:
    for name, parameter in estimator._parameters.items():
        title = f"The {name!r} parameter of {type(estimator).__name__}"
        check_argument(name, getattr(estimator, name), *parameter.forms, title=title)


def with_parameters(**own: Parameter) -> Callable[[Class], Class]:
    """Give an estimator the checks and descriptions of its parameters, from the table unless given here."""

    def decorate(estimator: Any) -> Any:
        arguments = inspect.signature(estimator).parameters
        estimator._parameters = {name: own.get(name) or PARAMETERS[name] for name in arguments}
        estimator.__init__, estimator.fit = map(naming_equivalents, (estimator.__init__, estimator.fit))
        ESTIMATORS[estimator.__name__] = estimator
        lines = [inspect.cleandoc(estimator.__doc__ or ""), "", "Parameters", "----------"]
        for name, parameter in estimator._parameters.items():
            lines.append(f"{name} : {parameter.choices}, default={arguments[name].default!r}")
            lines += textwrap.wrap(parameter.meaning, 100, initial_indent="    ", subsequent_indent="    ")
        estimator.__doc__ = "\n".join(lines)
        return estimator

    return decorate


def check_coverage(coverage: Any) -> None:
    check_argument("coverage", coverage, real("(0, 1)"))


def count_of(value: float, total: int) -> int:
    """A number of rows, given as a count or as a share of `total`."""
    return int(value) if isinstance(value, numbers.Integral) else math.ceil(value * total)


def count_features(max_features: float | str | None, n_columns: int) -> int:
    if isinstance(max_features, numbers.Integral):
        return min(int(max_features), n_columns)
    if isinstance(max_features, str):
        return max(1, int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)))
    return n_columns if max_features is None else max(1, int(max_features * n_columns))


def draw_seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**62))
    if isinstance(random_state, numbers.Integral):
        return int(random_state)
    return int((random_state or np.random).randint(2**62, dtype=np.int64))
